#include "base/intern.h"

#include <string.h>

static uint64_t hash_of(const char *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (size - at >= sizeof(word))
			memcpy(&word, bytes + at, sizeof(word));
		else
			memcpy(&word, bytes + at, size - at);
		hash = (hash ^ word) * 0xff51afd7ed558ccdULL;
		hash ^= hash >> 29;
	}
	return hash >> 1;
}

void kt_intern_clear(struct kt_intern *set)
{
	kt_vec_each(string, &set->strings)
		free(string->bytes);
	kt_vec_free(&set->strings);
	kt_map_clear(&set->by_hash);
}

static uint32_t search(const struct kt_intern *set, uint32_t next, const void *bytes, size_t size)
{
	for (; next; next = set->strings.at[next - 1].same_hash) {
		const struct kt_interned *string = &set->strings.at[next - 1];

		if (string->size == size && !memcmp(string->bytes, bytes, size))
			break;
	}
	return next - 1;
}

uint32_t kt_intern_find(const struct kt_intern *set, const void *bytes, size_t size)
{
	const uint32_t *newest = kt_map_find(&set->by_hash, hash_of(bytes, size));

	return newest ? search(set, *newest, bytes, size) : KT_NONE;
}

uint32_t kt_intern(struct kt_intern *set, const void *bytes, size_t size)
{
	uint32_t *newest, known;
	char *copy;

	set->by_hash.value_size = sizeof(*newest);
	newest = kt_map_get(&set->by_hash, hash_of(bytes, size));
	if (!newest)
		return KT_NONE;
	known = search(set, *newest, bytes, size);
	if (known != KT_NONE)
		return known;
	copy = malloc(size + 1);
	if (!copy || !kt_vec_push(&set->strings, (struct kt_interned){ copy, size, *newest })) {
		free(copy);
		return KT_NONE;
	}
	*(char *)mempcpy(copy, bytes, size) = '\0';
	*newest = set->strings.count;
	return *newest - 1;
}

const char *kt_intern_text(struct kt_intern *set, const char *text)
{
	uint32_t number = kt_intern(set, text, strlen(text));

	return number == KT_NONE ? NULL : kt_intern_at(set, number);
}
