/* A hash map from 64-bit keys to values of one size. Adding or removing a key moves the values. */
#ifndef KT_BASE_MAP_H
#define KT_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct kt_map {
	size_t value_size;
	size_t count;
	size_t capacity;
	uint64_t *keys; /* Each is stored plus one, so UINT64_MAX cannot be a key. */
	char *values;
};

#define KT_MAP_OF(type) ((struct kt_map){ .value_size = sizeof(type) })

/* Leaves the map empty and usable. */
void kt_map_clear(struct kt_map *map);

void *kt_map_find(const struct kt_map *map, uint64_t key);
/* Finds the key, or adds it with a zeroed value. NULL when memory runs out. */
void *kt_map_get(struct kt_map *map, uint64_t key);
void kt_map_remove(struct kt_map *map, uint64_t key);

/* The next value, or NULL. Start with *position at 0. */
void *kt_map_next(const struct kt_map *map, size_t *position);

/* The key of the value that kt_map_next() has just given. */
static inline uint64_t kt_map_key(const struct kt_map *map, size_t position)
{
	return map->keys[position - 1] - 1;
}

#define kt_map_each(type, value, map)                           \
	for (size_t position_ = 0, once_ = 1; once_; once_ = 0) \
		for (type * value; (value = kt_map_next(map, &position_));)

#endif
