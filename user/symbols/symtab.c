#include "symbols/symtab.h"

#include <string.h>

#include "base/sort.h"
#include "base/util.h"

/* No function is longer; it keeps the last one before a hole from claiming the hole. */
#define UNSIZED_MAX (256 * 1024)
#define NAMES_MAX (1U << 30)

_Static_assert(sizeof(struct kt_symbol) == sizeof(struct kt_keyed), "symbols are sorted as such");

void kt_symtab_clear(struct kt_symtab *table)
{
	kt_vec_free(&table->symbols);
	kt_vec_free(&table->names);
	table->finished = 0;
}

bool kt_symtab_add(struct kt_symtab *table, uint64_t start, uint64_t size, const char *name,
		   enum kt_symbol_rank rank)
{
	size_t length = rank == KT_SYMBOL_BOUNDARY ? 0 : strlen(name) + 1;
	size_t at = table->names.count;

	if (at + length >= NAMES_MAX || !kt_vec_reserve(&table->names, at + length) ||
	    !kt_vec_push(&table->symbols,
			 (struct kt_symbol){ start, MIN(size, UINT32_MAX), at, rank }))
		return false;
	if (length)
		memcpy(table->names.at + at, name, length);
	table->names.count += length;
	return true;
}

/* Of two aliases, people know the one with the fewer leading underscores. */
static bool is_better(const struct kt_symtab *table, const struct kt_symbol *a,
		      const struct kt_symbol *b)
{
	size_t under_a, under_b;

	if (a->rank == KT_SYMBOL_BOUNDARY || b->rank == KT_SYMBOL_BOUNDARY)
		return a->rank < b->rank;
	under_a = strspn(table->names.at + a->name, "_");
	under_b = strspn(table->names.at + b->name, "_");
	if (under_a != under_b || a->rank != b->rank)
		return under_a != under_b ? under_a < under_b : a->rank < b->rank;
	/* A symtab has a symbol's version in its name, and a dynsym does not. */
	return strchr(table->names.at + b->name, '@') && !strchr(table->names.at + a->name, '@');
}

void kt_symtab_finish(struct kt_symtab *table)
{
	struct kt_symbol *symbols = table->symbols.at;
	size_t kept = 0;

	if (table->finished == table->symbols.count)
		return;
	kt_sort_keyed((struct kt_keyed *)symbols, table->symbols.count);
	kt_vec_each(symbol, &table->symbols) {
		if (!kept || symbols[kept - 1].start != symbol->start)
			symbols[kept++] = *symbol;
		else if (is_better(table, symbol, &symbols[kept - 1]))
			symbols[kept - 1] = *symbol;
	}
	table->symbols.count = table->finished = kept;
}

const char *kt_symtab_find(const struct kt_symtab *table, uint64_t address, struct kt_range *range)
{
	size_t low = kt_vec_up_to(&table->symbols, start, address);
	const struct kt_symbol *symbol;
	uint64_t size;

	if (!low)
		return NULL;
	symbol = &table->symbols.at[low - 1];
	size = symbol->size ? symbol->size : UNSIZED_MAX;
	if (symbol->rank == KT_SYMBOL_BOUNDARY || address - symbol->start >= size)
		return NULL;
	if (low < table->symbols.count)
		size = MIN(size, symbol[1].start - symbol->start);
	if (range)
		*range = (struct kt_range){ symbol->start, size };
	return table->names.at + symbol->name;
}

const char *kt_symtab_find_start(const struct kt_symtab *table, uint64_t address)
{
	struct kt_range range;
	const char *name = kt_symtab_find(table, address, &range);

	return name && range.start == address ? name : NULL;
}
