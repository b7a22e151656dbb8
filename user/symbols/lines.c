#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "symbols/root.h"

#define NESTING_MAX 128

void kt_lines_deinit(struct kt_lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared);
	elf_end(lines->elf);
	elf_end(lines->shared_elf);
	if (lines->shared_fd_plus_one)
		close(lines->shared_fd_plus_one - 1);
	kt_vec_free(&lines->units);
	*lines = (struct kt_lines){ 0 };
}

/* libdw trusts that the last string of a section ends. */
static Dwarf *begin_dwarf(Elf *elf)
{
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	for (Elf_Scn *section = NULL;
	     dwarf && (section = kt_elf_next_section(elf, section, "*debug*_str?(.dwo)"));) {
		const Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf && data->d_size &&
		    ((const char *)data->d_buf)[data->d_size - 1]) {
			dwarf_end(dwarf);
			return NULL;
		}
	}
	return dwarf;
}

/* Left to itself, libdw would open whatever the link names. */
static bool add_shared(struct kt_lines *lines, const char *symfs)
{
	const char *path;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &path, &bytes);
	struct kt_build_id id;
	int fd;

	if (size <= 0)
		return !size;
	id = kt_build_id_of(bytes, size);
	fd = kt_build_find(&id, size, path, symfs);
	fd = fd < 0 ? kt_build_check(kt_root_open(KT_OUR_ROOT, "%s", path), &id) : fd;
	if (fd < 0 && strstr(path, ".dwz/"))
		fd = kt_build_check(
			kt_root_open(KT_OUR_ROOT, "/usr/lib/debug/%s", strstr(path, ".dwz/")), &id);
	lines->shared_fd_plus_one = fd + 1;
	lines->shared_elf = kt_elf_begin(fd);
	lines->shared = begin_dwarf(lines->shared_elf);
	if (!lines->shared || dwelf_dwarf_gnu_debugaltlink(lines->shared, &path, &bytes))
		return false;
	dwarf_setalt(lines->dwarf, lines->shared);
	return true;
}

static int by_start(const void *a, const void *b)
{
	return KT_ORDER(((const struct kt_unit_range *)a)->start,
			((const struct kt_unit_range *)b)->start);
}

/* libdw's own search takes .debug_aranges, which clang does not write. */
static bool index_units(struct kt_lines *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Addr base, start, end;

		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start && start < end &&
			    !kt_vec_push(&lines->units,
					 (struct kt_unit_range){ start, end,
								 dwarf_dieoffset(&die) }))
				return false;
	}
	kt_vec_sort(&lines->units, by_start);
	return true;
}

bool kt_lines_init(struct kt_lines *lines, const struct kt_binary *binary, const char *symfs)
{
	*lines = (struct kt_lines){ .elf = kt_binary_elf(binary) };
	if (!lines->elf)
		return true;
	kt_segments_read(&lines->code, lines->elf);
	if (!kt_elf_section(lines->elf, ".debug_info")) {
		elf_end(lines->elf);
		lines->elf = kt_binary_debug_elf(binary);
	}
	lines->dwarf = begin_dwarf(lines->elf);
	return !lines->dwarf || !add_shared(lines, symfs) || index_units(lines);
}

static bool find_unit(const struct kt_lines *lines, uint64_t address, Dwarf_Die *unit)
{
	size_t low = kt_vec_up_to(&lines->units, start, address);

	return low && address < lines->units.at[low - 1].end &&
	       dwarf_offdie(lines->dwarf, lines->units.at[low - 1].unit, unit);
}

/* Finds the function, inlined or not, that lies next below `parent` and holds the address. */
static bool find_inside(Dwarf_Die *parent, uint64_t address, Dwarf_Die *found, int depth)
{
	Dwarf_Die child;

	for (int more = depth < NESTING_MAX ? dwarf_child(parent, &child) : 1; !more;
	     more = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;

		if (is_function && dwarf_haspc(&child, address) > 0) {
			*found = child;
			return true;
		}
		/* A lambda's code is described inside the function that defines it. */
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
		     tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
		     tag == DW_TAG_class_type || tag == DW_TAG_module) &&
		    find_inside(&child, address, found, depth + 1))
			return true;
	}
	return false;
}

static const char *name_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_diename(function);
}

static void find_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct kt_source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = (int)line;
}

size_t kt_lines_find(struct kt_lines *lines, uint64_t offset,
		     struct kt_source_frame frames[KT_INLINED_MAX])
{
	uint64_t address = kt_segments_address(&lines->code, offset);
	Dwarf_Die unit, nested[KT_INLINED_MAX];
	size_t count = 1;
	Dwarf_Line *line;

	frames[0] = (struct kt_source_frame){ 0 };
	if (!find_unit(lines, address, &unit))
		return 1;
	line = dwarf_getsrc_die(&unit, address);
	if (line && !dwarf_lineno(line, &frames[0].line))
		frames[0].file = dwarf_linesrc(line, NULL, NULL);
	if ((!lines->function.addr || dwarf_haspc(&lines->function, address) <= 0) &&
	    !find_inside(&unit, address, &lines->function, 0))
		return 1;
	nested[0] = lines->function;
	while (count < KT_INLINED_MAX &&
	       find_inside(&nested[count - 1], address, &nested[count], 0))
		count++;
	for (size_t i = 0; i < count; i++) {
		if (i) {
			frames[i] = (struct kt_source_frame){ 0 };
			find_call(&unit, &nested[count - i], &frames[i]);
		}
		frames[i].function = name_of(&nested[count - 1 - i]);
	}
	return count;
}
