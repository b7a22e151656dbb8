/* The source lines of a binary's code, and the functions that were inlined there, from its DWARF.
 */
#ifndef KT_SYMBOLS_LINES_H
#define KT_SYMBOLS_LINES_H

#include <elfutils/libdw.h>

#include "symbols/frames.h"

/* The texts last as long as the lines, and are NULL if not known. */
struct kt_source_frame {
	const char *function;
	const char *file;
	int line;
};

struct kt_unit_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Off unit;
};

/* All zeros knows of no code. */
struct kt_lines {
	Elf *elf;
	Dwarf *dwarf;
	/* What several debug files have in common may lie in a further one. */
	int shared_fd_plus_one;
	Elf *shared_elf;
	Dwarf *shared;
	struct kt_segments code;
	KT_VEC(struct kt_unit_range) units;
	Dwarf_Die function; /* That of the last lookup, or all zeros. */
};

/* Only lack of memory is a failure. `symfs` may be NULL. */
bool kt_lines_init(struct kt_lines *lines, const struct kt_binary *binary, const char *symfs);
void kt_lines_deinit(struct kt_lines *lines);

/*
 * Gives the frames at an offset in the file, from the innermost inlined one to the function that
 * holds them, and returns their number. Lookups in rising order are the quickest.
 */
size_t kt_lines_find(struct kt_lines *lines, uint64_t offset,
		     struct kt_source_frame frames[KT_INLINED_MAX]);

#endif
