/*
 * Numbers distinct byte strings from 0 up. A string's copy stays in place until the set is
 * cleared, is aligned to 8 bytes, and is followed by a NUL. All zeros is an empty set.
 */
#ifndef KT_BASE_INTERN_H
#define KT_BASE_INTERN_H

#include "base/map.h"
#include "base/util.h"
#include "base/vec.h"

struct kt_interned {
	void *bytes;
	uint32_t size;
	uint32_t hash;
};

struct kt_intern {
	KT_VEC(struct kt_interned) strings;
	uint64_t *slots; /* Each is a hash above a string's number plus one, or 0. */
	size_t slot_count;
	KT_VEC(char *) blocks; /* The copies lie in these. */
	char *room;
	size_t room_size;
};

void kt_intern_clear(struct kt_intern *set);

/* KT_NONE when memory runs out. */
uint32_t kt_intern(struct kt_intern *set, const void *bytes, size_t size);
/* KT_NONE if it is not there. */
uint32_t kt_intern_find(const struct kt_intern *set, const void *bytes, size_t size);
/* The set's copy of the text, or NULL when memory runs out. */
const char *kt_intern_text(struct kt_intern *set, const char *text);

static inline const void *kt_intern_at(const struct kt_intern *set, uint32_t number)
{
	return set->strings.at[number].bytes;
}

#endif
