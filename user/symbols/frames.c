#include "symbols/frames.h"

#include <errno.h>
#include <string.h>

#include "symbols/elf.h"

void kt_frames_deinit(struct kt_frames *frames)
{
	kt_vec_each(file, &frames->files)
		if (file->fd_plus_one)
			close(file->fd_plus_one - 1);
	kt_vec_free(&frames->files);
	kt_vec_free(&frames->frames);
	kt_intern_clear(&frames->places);
}

static uint32_t frame_at(struct kt_frames *frames, int64_t space, uint64_t offset)
{
	struct kt_place place = { space, offset };
	uint32_t number = kt_intern(&frames->places, &place, sizeof(place));

	return number != KT_NONE && kt_vec_reach(&frames->frames, number) ? number : KT_NONE;
}

uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work)
{
	return frame_at(frames, KT_SPACE_INFERRED, work);
}

static const struct kt_object *object_of(const struct kt_frames *frames, int64_t space)
{
	return kt_intern_at(&frames->tasks->objects, space);
}

static uint32_t user_frame(struct kt_frames *frames, uint32_t pid, uint64_t address)
{
	const struct kt_region *region =
		pid == KT_KERNEL_PID ? NULL : kt_tasks_region(frames->tasks, pid, address);
	size_t known = frames->frames.count;
	struct kt_hit_file *file;
	uint32_t number;

	if (!region)
		return frame_at(frames, KT_SPACE_UNMAPPED, 0);
	number = frame_at(frames, region->object, address - region->start + region->offset);
	if (number != known)
		return number;
	file = kt_vec_reach(&frames->files, region->object);
	if (!file)
		return KT_NONE;
	file->region = *region;
	if (!frames->carried && !file->fd_plus_one) {
		errno = 0;
		file->fd_plus_one = 1 + kt_elf_open(object_of(frames, region->object), pid, region);
		if (!file->fd_plus_one && errno == EMFILE)
			kt_catalog_note(frames->catalog, "some programs have no symbols: too many "
							 "open files; raise the limit with ulimit "
							 "-n");
	}
	return number;
}

uint32_t kt_frames_of_sample(struct kt_frames *frames, const struct kt_sample *sample,
			     uint32_t index)
{
	/* A return address may lie in the next function; the call before it does not. */
	uint64_t address = sample->addresses[index] - (index && index != sample->kernel_frames);

	return index < sample->kernel_frames ? frame_at(frames, KT_SPACE_KERNEL, address) :
					       user_frame(frames, sample->pid, address);
}

static int by_space(const void *a, const void *b, void *frames)
{
	return KT_ORDER(kt_frames_place(frames, *(const uint32_t *)a)->space,
			kt_frames_place(frames, *(const uint32_t *)b)->space);
}

static const struct kt_carried_table *carried_table(const struct kt_frames *frames,
						    const struct kt_object *object)
{
	return frames->carried ? kt_carried_find(frames->carried, object) : NULL;
}

/* A mapping whose offset is its address has its symbols by address. */
static const char *find_carried(const struct kt_carried_table *table,
				const struct kt_region *region, uint64_t offset)
{
	if (table && region->offset != region->start)
		offset += table->bias - (table->from_mapping ? region->offset : 0);
	return table ? kt_symtab_find(&table->symbols, offset, NULL) : NULL;
}

static const char *find_in_kernel(struct kt_frames *frames, uint64_t address,
				  char module[KT_MODULE_NAME_MAX])
{
	const struct kt_region *region = kt_tasks_region(frames->tasks, KT_KERNEL_PID, address);
	const struct kt_carried_table *table =
		carried_table(frames, &(struct kt_object){ .path = KT_KERNEL_OBJECT });
	const char *function = table ? kt_symtab_find(&table->symbols, address, NULL) : NULL;
	struct kt_kallsyms *kallsyms = frames->kallsyms;

	/* A recorder that may not see the modules' addresses maps them all at 0. */
	if (region && region->start &&
	    kt_module_name(object_of(frames, region->object)->path, module))
		function = function ?:
				      find_carried(carried_table(frames,
								 object_of(frames, region->object)),
						   region, address - region->start);
	else
		snprintf(module, KT_MODULE_NAME_MAX, KT_KERNEL_OBJECT);
	if (function ||
	    (frames->carried && frames->carried->whole && !kallsyms->copy && !kallsyms->vmlinux))
		return function;
	if (frames->carried)
		kt_kallsyms_load_or_note(kallsyms, frames->catalog);
	return kt_symtab_find(&kallsyms->table, address, NULL);
}

/* Reads the symbols of the space's file, if this machine has it. */
static bool enter_space(struct kt_frames *frames, int64_t space, struct kt_symtab *table)
{
	const struct kt_object *object = space < 0 ? NULL : object_of(frames, space);
	KT_AUTO_CLOSE int found = -1;
	int fd;

	if (space == KT_SPACE_KERNEL && !frames->carried)
		kt_kallsyms_load_or_note(frames->kallsyms, frames->catalog);
	if (!object || (frames->carried && frames->carried->whole && !frames->symfs))
		return true;
	if (frames->carried)
		found = kt_elf_find(object, frames->kallsyms->boot, frames->symfs);
	fd = frames->carried ? found : frames->files.at[space].fd_plus_one - 1;
	if (fd < 0 && frames->carried && kt_elf_is_file(object) && !carried_table(frames, object))
		kt_catalog_note(frames->catalog, "some programs have no symbols, as this machine "
						 "lacks the builds that were recorded; give their "
						 "root with --symfs");
	return fd < 0 || kt_elf_read(table, fd, object->path, frames->symfs);
}

static const char *short_name(const char *path)
{
	return !*path || !strcmp(path, "//anon") ? "[anon]" : basename(path);
}

static bool name_frame(struct kt_frames *frames, uint32_t number, const struct kt_symtab *table)
{
	const struct kt_place *place = kt_frames_place(frames, number);
	struct kt_frame *frame = &frames->frames.at[number];
	const char *function = NULL, *object = KT_UNNAMED;
	char made[NAME_MAX + 16], module[KT_MODULE_NAME_MAX];

	if (place->space == KT_SPACE_KERNEL) {
		function = find_in_kernel(frames, place->offset, module);
		object = module;
	} else if (place->space == KT_SPACE_INFERRED) {
		snprintf(made, sizeof(made), "%s [inferred]",
			 frames->catalog->works.at[place->offset].name);
		function = made;
		object = KT_KERNEL_OBJECT;
	} else if (place->space >= 0) {
		function = find_carried(carried_table(frames, object_of(frames, place->space)), &frames->files.at[place->space].region, place->offset) ?:
				   kt_symtab_find(table, place->offset, NULL);
		object = short_name(object_of(frames, place->space)->path);
	}
	if (!function)
		snprintf(made, sizeof(made), *object == '[' ? "%s" : "[%s]", object);
	frame->function = kt_intern_text(&frames->catalog->texts, function ?: made);
	frame->object = kt_intern_text(&frames->catalog->texts, object);
	return frame->function && frame->object;
}

bool kt_frames_name(struct kt_frames *frames)
{
	KT_CLEANUP(kt_symtab_clear) struct kt_symtab table = { 0 };
	size_t count = frames->frames.count - frames->named;
	KT_AUTO_FREE uint32_t *order = count ? calloc(count, sizeof(*order)) : NULL;

	if (!order)
		return !count;
	for (size_t i = 0; i < count; i++)
		order[i] = frames->named + i;
	qsort_r(order, count, sizeof(*order), by_space, frames);
	for (size_t i = 0; i < count; i++) {
		if (!i || by_space(&order[i - 1], &order[i], frames)) {
			kt_symtab_clear(&table);
			if (!enter_space(frames, kt_frames_place(frames, order[i])->space, &table))
				return false;
		}
		if (!name_frame(frames, order[i], &table))
			return false;
	}
	frames->named += count;
	return true;
}
