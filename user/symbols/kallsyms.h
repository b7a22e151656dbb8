/*
 * The kernel's functions, read when first needed: from /proc/kallsyms, a copy of it, or a vmlinux.
 * For a recording, only a source that fits its boot is used.
 */
#ifndef KT_SYMBOLS_KALLSYMS_H
#define KT_SYMBOLS_KALLSYMS_H

#include <pthread.h>

#include "base/cursor.h"
#include "base/error.h"
#include "model/catalog.h"
#include "symbols/boot.h"
#include "symbols/symtab.h"

/* All zeros stands for the running kernel's. The first of the three sources that is set is used. */
struct kt_kallsyms {
	const char *copy;
	const char *vmlinux;
	struct kt_bytes carried_copy;
	const struct kt_boot *boot; /* NULL when live. */

	struct kt_symtab table;
	uint64_t text; /* The addresses of _text, _etext and the boot's mark, or 0. */
	uint64_t text_end;
	uint64_t mark;
	bool loaded;
	struct kt_error failure;
	char *modules; /* Those that were loaded at the time of reading. */
	bool reading_ahead;
	pthread_t reader;
};

void kt_kallsyms_deinit(struct kt_kallsyms *kallsyms);

/* Starts to read on another thread. Touch neither it nor its boot until it is loaded. */
void kt_kallsyms_read_ahead(struct kt_kallsyms *kallsyms);
void kt_kallsyms_wait(struct kt_kallsyms *kallsyms);

/*
 * Reads the file, unless the table is still good. After a failure the table is empty and counts as
 * loaded: addresses then have no name, which is better than a false one.
 */
bool kt_kallsyms_load(struct kt_kallsyms *kallsyms, struct kt_error *error);

/* For callers that go on without names: a failure becomes a note. */
void kt_kallsyms_load_or_note(struct kt_kallsyms *kallsyms, struct kt_catalog *catalog);

/* For a recording. It is quick, and loads nothing. */
bool kt_kallsyms_are_the_running_kernels(const struct kt_kallsyms *kallsyms);

/* The running kernel's code has changed. */
static inline void kt_kallsyms_expire(struct kt_kallsyms *kallsyms)
{
	if (!kallsyms->copy)
		kallsyms->loaded = false;
}

#endif
