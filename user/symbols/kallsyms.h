/* The kernel's functions, from /proc/kallsyms or a copy of it, read when first needed. */
#ifndef KT_SYMBOLS_KALLSYMS_H
#define KT_SYMBOLS_KALLSYMS_H

#include "base/error.h"
#include "model/catalog.h"
#include "symbols/symtab.h"

/* All zeros stands for the running kernel's. */
struct kt_kallsyms {
	const char *copy;
	struct kt_symtab table;
	bool loaded;
	char *modules; /* Those that were loaded at the time of reading. */
};

void kt_kallsyms_deinit(struct kt_kallsyms *kallsyms);

/*
 * Reads the file, unless the table is still good. After a failure the table is empty and counts as
 * loaded: addresses then have no name, which is better than a false one.
 */
bool kt_kallsyms_load(struct kt_kallsyms *kallsyms, struct kt_error *error);

/* For callers that go on without names: a failure becomes a note. */
void kt_kallsyms_load_or_note(struct kt_kallsyms *kallsyms, struct kt_catalog *catalog);

/* The running kernel's code has changed. */
static inline void kt_kallsyms_expire(struct kt_kallsyms *kallsyms)
{
	if (!kallsyms->copy)
		kallsyms->loaded = false;
}

#endif
