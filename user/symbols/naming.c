/* From numbered places to the names of their functions. */
#include <inttypes.h>
#include <limits.h>

#include "base/sort.h"
#include "symbols/demangle.h"
#include "symbols/elf.h"
#include "symbols/lines.h"

/* What is known of the space that is being named. */
struct kt_space {
	const struct kt_object *object; /* NULL unless it is one. */
	struct kt_carried_table *carried;
	struct kt_symtab symbols;
	struct kt_jit_reader jit;
	struct kt_lines lines;
	bool is_read;
	/* Neighbours mostly share their function, and so its site. */
	const char *last_function;
	uint32_t last_site;
};

static void space_clear(struct kt_space *space)
{
	kt_symtab_clear(&space->symbols);
	kt_jit_reader_deinit(&space->jit);
	kt_lines_deinit(&space->lines);
	*space = (struct kt_space){ 0 };
}

void kt_frames_drop_symbols(struct kt_frames *frames)
{
	kt_vec_each(space, &frames->spaces) {
		if (*space)
			space_clear(*space);
		free(*space);
	}
	kt_vec_free(&frames->spaces);
}

static struct kt_carried_table *carried_table(const struct kt_frames *frames,
					      const struct kt_object *object)
{
	return frames->binaries->carried ? kt_carried_find(frames->binaries->carried, object) :
					   NULL;
}

/* A mapping whose offset is its address has its symbols by address. */
static const char *find_carried(const struct kt_carried_table *table,
				const struct kt_region *region, uint64_t offset)
{
	if (table && region->offset != region->start)
		offset += table->bias - (table->from_mapping ? region->offset : 0);
	return table ? kt_symtab_find(&table->symbols, offset, NULL) : NULL;
}

static const char *find_in_kernel(struct kt_frames *frames, const struct kt_space *space,
				  uint64_t address, char module[KT_MODULE_NAME_MAX])
{
	const struct kt_tasks *tasks = &frames->binaries->tasks;
	const struct kt_carried *carried = frames->binaries->carried;
	const struct kt_region *region =
		kt_process_region(kt_tasks_process(tasks, KT_KERNEL_PID), address);
	const char *function = kt_symtab_find(
		space->carried ? &space->carried->symbols : &frames->passing, address, NULL);
	struct kt_kallsyms *kallsyms = frames->kallsyms;

	/* A recorder that may not see the modules' addresses maps them all at 0. */
	if (region && region->start &&
	    kt_module_name(kt_tasks_object(tasks, region->object)->path, module))
		function =
			function ?:
				   find_carried(carried_table(frames,
							      kt_tasks_object(tasks, region->object)),
						region, address - region->start);
	else
		memcpy(module, KT_KERNEL_OBJECT, sizeof(KT_KERNEL_OBJECT));
	function = function ?: kt_symtab_find(&frames->passing, address, NULL);
	if (function || (carried && carried->whole && !kallsyms->copy && !kallsyms->vmlinux))
		return function;
	if (carried)
		kt_kallsyms_load_or_note(kallsyms, frames->catalog);
	return kt_symtab_find(&kallsyms->table, address, NULL);
}

static void note_lacks(struct kt_frames *frames, const struct kt_space *space,
		       const struct kt_binary *binary)
{
	if (frames->binaries->out_of_descriptors)
		kt_catalog_note(frames->catalog, KT_OUT_OF_DESCRIPTORS);
	else if (frames->binaries->boot && binary->fd < 0 && kt_object_is_file(space->object) &&
		 !space->carried)
		kt_catalog_note(frames->catalog, "some programs have no symbols, as this machine "
						 "lacks the builds that were recorded; give their "
						 "root with --symfs");
	else if (!space->symbols.symbols.count && kt_binary_has_changed(binary))
		kt_catalog_note(frames->catalog,
				"%s has no symbols, as it was overwritten; ktoll record takes them "
				"at once",
				space->object->path);
	if ((frames->naming.inlined || frames->naming.lines) && kt_object_is_file(space->object) &&
	    !space->lines.units.count)
		kt_catalog_note(frames->catalog, "some programs have no lines or inlined "
						 "functions; install their debug files, or give a "
						 "folder of them with --symfs");
}

/* Reads what this machine has of the space. */
static bool enter_space(struct kt_frames *frames, int32_t number, struct kt_space *space)
{
	struct kt_binaries *binaries = frames->binaries;
	bool needs_source = frames->naming.inlined || frames->naming.lines;
	const struct kt_opened *opened;

	if (number == KT_SPACE_KERNEL) {
		space->carried =
			carried_table(frames, &(struct kt_object){ .path = KT_KERNEL_OBJECT });
		kt_symtab_finish(&frames->passing);
		if (!binaries->carried)
			kt_kallsyms_load_or_note(frames->kallsyms, frames->catalog);
	}
	if (number < 0)
		return true;
	space->object = kt_tasks_object(&binaries->tasks, number);
	space->carried = carried_table(frames, space->object);
	if (binaries->carried && binaries->carried->whole && !binaries->symfs && !needs_source)
		return true;
	opened = kt_binaries_open(binaries, frames->files.at[number].pid,
				  &frames->files.at[number].region);
	if (!opened || !kt_jit_read(&space->jit, &opened->jit))
		return false;
	if (space->is_read)
		return true;
	space->is_read = true;
	if (!kt_elf_read(&space->symbols, &opened->binary) ||
	    (needs_source && !kt_lines_init(&space->lines, &opened->binary, binaries->symfs)))
		return false;
	note_lacks(frames, space, &opened->binary);
	return true;
}

/* `passing` is for a space that is not kept. NULL when memory runs out. */
static struct kt_space *find_space(struct kt_frames *frames, int32_t number,
				   struct kt_space *passing)
{
	struct kt_space **kept;

	space_clear(passing);
	if (!frames->naming.often || number < 0)
		return passing;
	kept = kt_vec_reach(&frames->spaces, number);
	if (!kept || (!*kept && !(*kept = calloc(1, sizeof(**kept)))))
		return NULL;
	(*kept)->last_function = NULL;
	return *kept;
}

const char *kt_object_title(const struct kt_object *object)
{
	return !*object->path || !strcmp(object->path, "//anon") ? "[anon]" :
								   basename(object->path);
}

static const char *find_compiled(struct kt_space *space, uint64_t address, uint64_t time)
{
	return (space->carried ? kt_jit_table_find(&space->carried->jit, address, time) : NULL) ?:
		       kt_jit_table_find(&space->jit.table, address, time);
}

static const char *find_in_object(const struct kt_frames *frames, struct kt_space *space,
				  uint32_t number)
{
	const struct kt_place *place = kt_frames_place(frames, number);
	const char *function =
		find_carried(space->carried, &frames->files.at[place->space].region, place->offset);
	const struct kt_sampled_times *times;

	if (function || !space->object->is_jit)
		return function ?: kt_symtab_find(&space->symbols, place->offset, NULL);
	times = kt_map_find(&frames->times, number);
	function = find_compiled(space, place->offset, times ? times->last : 0);
	return !times || function == find_compiled(space, place->offset, times->first) ? function :
											 NULL;
}

/* `function` and `location` may be NULL. */
static uint32_t add_site(struct kt_frames *frames, const char *function, const char *object,
			 const char *location)
{
	struct kt_intern *texts = &frames->catalog->texts;
	char made[KT_TEXT_MAX];
	struct kt_site site;

	if (!function)
		snprintf(made, sizeof(made), *object == '[' ? "%s" : "[%s]", object);
	else if (!frames->naming.mangled)
		function = kt_demangle(function, made);
	site = (struct kt_site){ kt_intern_text(texts, function ?: made),
				 kt_intern_text(texts, object),
				 location ? kt_intern_text(texts, location) : NULL };
	return site.function && site.object && (site.location || !location) ?
		       kt_intern(&frames->sites, &site, sizeof(site)) :
		       KT_NONE;
}

static uint32_t add_source_site(struct kt_frames *frames, const struct kt_place *place,
				const char *object, const struct kt_source_frame *source)
{
	char location[NAME_MAX + 32] = "";

	if (frames->naming.addresses && place->space >= KT_SPACE_KERNEL)
		snprintf(location, sizeof(location), "%s+0x%" PRIx64, object, place->offset);
	else if (frames->naming.lines && source->file)
		snprintf(location, sizeof(location), "%s:%d", basename(source->file), source->line);
	return add_site(frames, source->function, object, *location ? location : NULL);
}

/* The symbol names the function that holds the code, as it does when no source is asked for. */
static bool name_by_source(struct kt_frames *frames, struct kt_space *space,
			   const struct kt_place *place, const char *function, const char *object,
			   struct kt_frame *frame)
{
	struct kt_source_frame sources[KT_INLINED_MAX];
	size_t count = kt_lines_find(&space->lines, place->offset, sources);

	function = function ?: sources[count - 1].function;
	count = frames->naming.inlined ? count : 1;
	sources[count - 1].function = function;
	frame->site = add_source_site(frames, place, object, &sources[0]);
	if (count == 1)
		return frame->site != KT_NONE;
	if (!kt_vec_reach(&frames->outer_sites, 0))
		return false;
	frame->outer = frames->outer_sites.count;
	for (size_t i = 1; i < count; i++) {
		uint32_t site = add_source_site(frames, place, object, &sources[i]);

		if (site == KT_NONE || !kt_vec_push(&frames->outer_sites, site))
			return false;
	}
	return frame->site != KT_NONE && kt_vec_push(&frames->outer_sites, KT_NONE);
}

static bool name_frame(struct kt_frames *frames, uint32_t number, struct kt_space *space)
{
	const struct kt_place *place = kt_frames_place(frames, number);
	const struct kt_naming *naming = &frames->naming;
	struct kt_frame *frame = &frames->frames.at[number];
	const char *function = NULL, *object = KT_UNNAMED;
	char made[KT_TITLE_MAX + 16], module[KT_MODULE_NAME_MAX];

	if (place->space == KT_SPACE_KERNEL) {
		function = find_in_kernel(frames, space, place->offset, module);
		object = module;
	} else if (place->space == KT_SPACE_INFERRED) {
		snprintf(made, sizeof(made), "%.*s [inferred]", KT_TITLE_MAX,
			 frames->catalog->works.at[place->offset].name);
		frame->site = add_site(frames, made, KT_KERNEL_OBJECT, NULL);
		return frame->site != KT_NONE;
	} else if (place->space == KT_SPACE_MARK) {
		object = place->offset == KT_STACK_CUT	  ? "[cut]" :
			 place->offset == KT_STACK_BROKEN ? "[broken]" :
							    "[blocked earlier]";
	} else if (space->object) {
		function = find_in_object(frames, space, number);
		object = kt_object_title(space->object);
	}
	if (naming->inlined || naming->lines || naming->addresses)
		return name_by_source(frames, space, place, function, object, frame);
	if (!function || function != space->last_function)
		space->last_site = add_site(frames, function, object, NULL);
	space->last_function = function;
	frame->site = space->last_site;
	return frame->site != KT_NONE;
}

bool kt_frames_name(struct kt_frames *frames)
{
	KT_CLEANUP(space_clear) struct kt_space passing = { 0 };
	struct kt_space *space = NULL;
	size_t named = frames->frames.count, count = frames->places.strings.count - named;
	KT_AUTO_FREE struct kt_keyed *order = count ? calloc(count, sizeof(*order)) : NULL;

	if (!order || !kt_vec_reach(&frames->frames, named + count - 1))
		return !count;
	for (size_t i = 0; i < count; i++)
		order[i] =
			(struct kt_keyed){ kt_frames_place(frames, named + i)->offset, named + i };
	kt_sort_keyed(order, count);
	/* The kernel's symbols may still be on their way, and its space sorts after the objects. */
	for (size_t i = 0; i < count; i++)
		order[i].key = (uint32_t)kt_frames_place(frames, order[i].rest)->space;
	kt_sort_keyed(order, count);
	for (size_t i = 0; i < count; i++) {
		if (!i || order[i - 1].key != order[i].key) {
			space = find_space(frames, (int32_t)order[i].key, &passing);
			if (!space || !enter_space(frames, (int32_t)order[i].key, space))
				return false;
		}
		if (!name_frame(frames, order[i].rest, space))
			return false;
	}
	return true;
}
