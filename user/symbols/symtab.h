/* The functions of one address space. Add them in any order, finish, and then look them up. */
#ifndef KT_SYMBOLS_SYMTAB_H
#define KT_SYMBOLS_SYMTAB_H

#include <stdint.h>

#include "base/vec.h"

struct kt_symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name : 30;
	uint32_t rank : 2;
};

/* Which of several names for one address wins: the lowest. */
enum kt_symbol_rank { KT_SYMBOL_GLOBAL, KT_SYMBOL_WEAK, KT_SYMBOL_LOCAL, KT_SYMBOL_BOUNDARY };

/* All zeros is an empty table. */
struct kt_symtab {
	KT_VEC(struct kt_symbol) symbols;
	KT_VEC(char) names;
	size_t finished; /* How many symbols it had then. */
};

void kt_symtab_clear(struct kt_symtab *table);

/* A size of 0 reaches to the next symbol. A boundary only ends the symbol before it. */
bool kt_symtab_add(struct kt_symtab *table, uint64_t start, uint64_t size, const char *name,
		   enum kt_symbol_rank rank);
void kt_symtab_finish(struct kt_symtab *table);

struct kt_range {
	uint64_t start;
	uint64_t size;
};

/* The function that holds the address, or NULL. `range`, if given, gets all that finds it. */
const char *kt_symtab_find(const struct kt_symtab *table, uint64_t address, struct kt_range *range);
/* The function that starts at the address, or NULL. */
const char *kt_symtab_find_start(const struct kt_symtab *table, uint64_t address);

#endif
