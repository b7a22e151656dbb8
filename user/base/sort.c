#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

#include "base/util.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

static int by_key(const void *a, const void *b)
{
	return KT_ORDER(((const struct kt_keyed *)a)->key, ((const struct kt_keyed *)b)->key);
}

static void sort_by_digit(const struct kt_keyed *from, struct kt_keyed *to, size_t count, int shift)
{
	size_t places[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void kt_sort_keyed(struct kt_keyed *items, size_t count)
{
	KT_AUTO_FREE struct kt_keyed *spare = NULL;
	struct kt_keyed *from = items;
	uint64_t differing = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= items[i].key ^ items[0].key;
		is_sorted &= items[i - 1].key <= items[i].key;
	}
	if (is_sorted)
		return;
	spare = malloc(count * sizeof(*spare));
	if (!spare) {
		qsort(items, count, sizeof(*items), by_key);
		return;
	}
	for (int shift = 0; shift < 64; shift += DIGIT_BITS)
		if ((differing >> shift) % DIGITS) {
			sort_by_digit(from, from == items ? spare : items, count, shift);
			from = from == items ? spare : items;
		}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
}
