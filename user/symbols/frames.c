#include "symbols/frames.h"

#include <errno.h>
#include <string.h>

#include "symbols/elf.h"

/* Spaces that are not mapped files. */
enum { SPACE_KERNEL = -1, SPACE_UNMAPPED = -2, SPACE_INFERRED = -3 };

struct place {
	int64_t space;
	uint64_t offset;
};

void kt_frames_deinit(struct kt_frames *frames)
{
	kt_vec_each(file, &frames->files)
		if (*file)
			close(*file - 1);
	kt_vec_free(&frames->files);
	kt_vec_free(&frames->frames);
	kt_intern_clear(&frames->places);
}

static uint32_t frame_at(struct kt_frames *frames, int64_t space, uint64_t offset)
{
	struct place place = { space, offset };
	uint32_t number = kt_intern(&frames->places, &place, sizeof(place));

	return number != KT_NONE && kt_vec_reach(&frames->frames, number) ? number : KT_NONE;
}

uint32_t kt_frames_kernel(struct kt_frames *frames, uint64_t address)
{
	return frame_at(frames, SPACE_KERNEL, address);
}

uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work)
{
	return frame_at(frames, SPACE_INFERRED, work);
}

uint32_t kt_frames_user(struct kt_frames *frames, uint32_t pid, uint64_t address)
{
	const struct kt_region *region = kt_tasks_region(frames->tasks, pid, address);
	size_t known = frames->frames.count;
	uint32_t number;
	int *file;

	if (!region)
		return frame_at(frames, SPACE_UNMAPPED, 0);
	number = frame_at(frames, region->object, address - region->start + region->offset);
	file = kt_vec_reach(&frames->files, region->object);
	if (!file)
		return KT_NONE;
	if (number == known && !*file) {
		errno = 0;
		*file = 1 + kt_elf_open(kt_intern_at(&frames->tasks->objects, region->object), pid,
					region);
		if (!*file && errno == EMFILE)
			kt_catalog_note(frames->catalog, "some programs have no symbols: too many "
							 "open files; "
							 "raise the limit with ulimit -n");
	}
	return number;
}

static const struct place *place_of(const struct kt_frames *frames, uint32_t number)
{
	return kt_intern_at(&frames->places, number);
}

static int by_space(const void *a, const void *b, void *frames)
{
	return KT_ORDER(place_of(frames, *(const uint32_t *)a)->space,
			place_of(frames, *(const uint32_t *)b)->space);
}

/* Reads a space's symbols, into `table` unless they are the kernel's, and gives its name. */
static const char *enter_space(struct kt_frames *frames, int64_t space, struct kt_symtab *table)
{
	const struct kt_object *object;
	const char *slash;

	if (space == SPACE_KERNEL)
		kt_kallsyms_load_or_note(frames->kallsyms, frames->catalog);
	if (space < 0)
		return space == SPACE_UNMAPPED ? "[unknown]" : KT_KERNEL_OBJECT;
	object = kt_intern_at(&frames->tasks->objects, space);
	if (frames->files.at[space] &&
	    !kt_elf_read(table, frames->files.at[space] - 1, object->path, frames->symfs))
		return NULL;
	if (!object->path[0] || !strcmp(object->path, "//anon"))
		return "[anon]";
	slash = strrchr(object->path, '/');
	return slash ? slash + 1 : object->path;
}

static bool name_frame(struct kt_frames *frames, uint32_t number, const struct kt_symtab *table,
		       const char *object)
{
	const struct place *place = place_of(frames, number);
	struct kt_frame *frame = &frames->frames.at[number];
	const char *function;
	char made[NAME_MAX + 16];

	if (place->space == SPACE_KERNEL)
		table = &frames->kallsyms->table;
	function = kt_symtab_find(table, place->offset, NULL);
	if (place->space == SPACE_INFERRED)
		snprintf(made, sizeof(made), "%s [inferred]",
			 frames->catalog->works.at[place->offset].name);
	else if (!function)
		snprintf(made, sizeof(made), *object == '[' ? "%s" : "[%s]", object);
	frame->function = kt_intern_text(&frames->catalog->texts, function ?: made);
	frame->object = kt_intern_text(&frames->catalog->texts, object);
	return frame->function && frame->object;
}

bool kt_frames_name(struct kt_frames *frames)
{
	size_t count = frames->frames.count - frames->named;
	KT_AUTO_FREE uint32_t *order = calloc(count + 1, sizeof(*order));
	KT_CLEANUP(kt_symtab_clear) struct kt_symtab table = { 0 };
	const char *object = NULL;

	if (!order)
		return false;
	for (size_t i = 0; i < count; i++)
		order[i] = frames->named + i;
	qsort_r(order, count, sizeof(*order), by_space, frames);
	for (size_t i = 0; i < count; i++) {
		if (!i || by_space(&order[i - 1], &order[i], frames)) {
			kt_symtab_clear(&table);
			object = enter_space(frames, place_of(frames, order[i])->space, &table);
		}
		if (!object || !name_frame(frames, order[i], &table, object))
			return false;
	}
	frames->named += count;
	return true;
}
