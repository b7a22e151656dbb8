/* Sorts by a number, several times sooner than qsort() on the symbols of a large program. */
#ifndef KT_BASE_SORT_H
#define KT_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Any struct of this size that starts with its key will do. */
struct __attribute__((may_alias)) kt_keyed {
	uint64_t key;
	uint64_t rest;
};

/* Upwards. Equal keys keep their order, unless memory runs out. */
void kt_sort_keyed(struct kt_keyed *items, size_t count);

#endif
