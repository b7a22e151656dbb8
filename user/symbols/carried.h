/* The symbols that a recording brings with it, by the file that they are of. */
#ifndef KT_SYMBOLS_CARRIED_H
#define KT_SYMBOLS_CARRIED_H

#include "model/tasks.h"
#include "symbols/jit.h"
#include "symbols/symtab.h"

#define KT_KERNEL_OBJECT "[kernel]"

struct kt_carried_table {
	struct kt_symtab symbols;
	uint64_t bias; /* From an offset in the file to a symbol's address. */
	bool from_mapping; /* Offsets count from the mapping's start, and not from the file's. */
	struct kt_jit_table jit;
	struct kt_build_id build_id;
};

/* All zeros carries none. */
struct kt_carried {
	struct kt_intern keys;
	KT_VEC(struct kt_carried_table) tables;
	bool whole; /* The recorder put in every name that it could find. */
};

void kt_carried_deinit(struct kt_carried *carried);

#define KT_ANY_GENERATION UINT64_MAX

/* The number of the file's table, or KT_NONE when memory runs out. An inode of 0 stands for any. */
uint32_t kt_carried_add(struct kt_carried *carried, const struct kt_object *object);
/* Ready for lookups until more is added; or NULL. */
struct kt_carried_table *kt_carried_find(struct kt_carried *carried,
					 const struct kt_object *object);

#endif
