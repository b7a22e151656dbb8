#include "base/intern.h"

#include <string.h>

#define BLOCK_LEAST 512UL
#define BLOCK_DOUBLINGS 11

static uint64_t mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product =
		(unsigned __int128)(a ^ 0xff51afd7ed558ccdULL) * (b ^ 0x9e3779b97f4a7c15ULL);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_of(const char *bytes, size_t size)
{
	uint64_t hash = size, words[2] = { 0 };

	if (size < sizeof(words))
		memcpy(words, bytes, size);
	for (size_t at = 0; size >= sizeof(words) && at < size; at += sizeof(words)) {
		hash = mix(words[0] ^ hash, words[1]);
		/* The last piece may overlap the one before. */
		memcpy(words, bytes + MIN(at, size - sizeof(words)), sizeof(words));
	}
	return mix(mix(words[0] ^ hash, words[1]), size);
}

void kt_intern_clear(struct kt_intern *set)
{
	kt_vec_each(block, &set->blocks)
		free(*block);
	kt_vec_free(&set->blocks);
	kt_vec_free(&set->strings);
	free(set->slots);
	*set = (struct kt_intern){ 0 };
}

/* Its slot, or the free one where it would go. */
static uint64_t *search(const struct kt_intern *set, uint32_t hash, const void *bytes, size_t size)
{
	for (size_t place = hash;; place++) {
		uint64_t *slot = &set->slots[place & (set->slot_count - 1)];
		const struct kt_interned *string =
			*slot && *slot >> 32 == hash ? &set->strings.at[(uint32_t)*slot - 1] : NULL;

		if (!*slot ||
		    (string && string->size == size && !memcmp(string->bytes, bytes, size)))
			return slot;
	}
}

uint32_t kt_intern_find(const struct kt_intern *set, const void *bytes, size_t size)
{
	return set->slots ? (uint32_t)*search(set, hash_of(bytes, size), bytes, size) - 1 : KT_NONE;
}

static bool grow(struct kt_intern *set)
{
	size_t count = MAX(2 * set->slot_count, 16);
	uint64_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	for (size_t number = 0; number < set->strings.count; number++) {
		uint64_t hash = set->strings.at[number].hash, place = hash;

		while (slots[place & (count - 1)])
			place++;
		slots[place & (count - 1)] = hash << 32 | (number + 1);
	}
	free(set->slots);
	set->slots = slots;
	set->slot_count = count;
	return true;
}

static char *take_room(struct kt_intern *set, size_t size)
{
	if (size > set->room_size) {
		size_t block_size =
			MAX(size, BLOCK_LEAST << MIN(set->blocks.count, BLOCK_DOUBLINGS));
		char *block = malloc(block_size);

		if (!block || !kt_vec_push(&set->blocks, block)) {
			free(block);
			return NULL;
		}
		set->room = block;
		set->room_size = block_size;
	}
	set->room_size -= size;
	return (set->room += size) - size;
}

uint32_t kt_intern(struct kt_intern *set, const void *bytes, size_t size)
{
	uint32_t hash = hash_of(bytes, size);
	uint64_t *slot;
	char *copy;

	if (set->strings.count >= set->slot_count / 2 && !grow(set))
		return KT_NONE;
	slot = search(set, hash, bytes, size);
	if (*slot)
		return (uint32_t)*slot - 1;
	copy = take_room(set, roundup(size + 1, 8));
	if (!copy || !kt_vec_push(&set->strings, (struct kt_interned){ copy, size, hash }))
		return KT_NONE;
	*(char *)mempcpy(copy, bytes, size) = '\0';
	*slot = (uint64_t)hash << 32 | set->strings.count;
	return set->strings.count - 1;
}

const char *kt_intern_text(struct kt_intern *set, const char *text)
{
	uint32_t number = kt_intern(set, text, strlen(text));

	return number == KT_NONE ? NULL : kt_intern_at(set, number);
}
