#include "base/map.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static size_t home(const struct kt_map *map, uint64_t stored)
{
	return (stored * 0x9e3779b97f4a7c15ULL >> 32) & (map->capacity - 1);
}

/* Where the key is, or the free place where it would go. */
static size_t place_of(const struct kt_map *map, uint64_t stored)
{
	size_t place = home(map, stored);

	while (map->keys[place] && map->keys[place] != stored)
		place = (place + 1) & (map->capacity - 1);
	return place;
}

static void *value_at(const struct kt_map *map, size_t place)
{
	return map->values + place * map->value_size;
}

static bool grow(struct kt_map *map)
{
	struct kt_map larger = *map;

	larger.capacity = map->capacity ? map->capacity * 2 : 16;
	larger.keys = calloc(larger.capacity, sizeof(*larger.keys));
	larger.values = calloc(larger.capacity, map->value_size);
	if (!larger.keys || !larger.values) {
		kt_map_clear(&larger);
		return false;
	}
	for (size_t from = 0; from < map->capacity; from++) {
		size_t to;

		if (!map->keys[from])
			continue;
		to = place_of(&larger, map->keys[from]);
		larger.keys[to] = map->keys[from];
		memcpy(value_at(&larger, to), value_at(map, from), map->value_size);
	}
	kt_map_clear(map);
	*map = larger;
	return true;
}

void kt_map_clear(struct kt_map *map)
{
	free(map->keys);
	free(map->values);
	*map = (struct kt_map){ .value_size = map->value_size };
}

void *kt_map_find(const struct kt_map *map, uint64_t key)
{
	size_t place;

	if (!map->count)
		return NULL;
	place = place_of(map, key + 1);
	return map->keys[place] ? value_at(map, place) : NULL;
}

void *kt_map_get(struct kt_map *map, uint64_t key)
{
	void *value = kt_map_find(map, key);
	size_t place;

	if (value)
		return value;
	if (map->count >= map->capacity / 4 * 3 && !grow(map))
		return NULL;
	place = place_of(map, key + 1);
	map->keys[place] = key + 1;
	map->count++;
	return memset(value_at(map, place), 0, map->value_size);
}

void kt_map_remove(struct kt_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;

	if (!kt_map_find(map, key))
		return;
	hole = place_of(map, key + 1);
	/* Later keys move up if their search would otherwise stop at the hole. */
	for (size_t place = (hole + 1) & mask; map->keys[place]; place = (place + 1) & mask) {
		if (((place - home(map, map->keys[place])) & mask) < ((place - hole) & mask))
			continue;
		map->keys[hole] = map->keys[place];
		memcpy(value_at(map, hole), value_at(map, place), map->value_size);
		hole = place;
	}
	map->keys[hole] = 0;
	map->count--;
}

void *kt_map_next(const struct kt_map *map, size_t *position)
{
	while (*position < map->capacity)
		if (map->keys[(*position)++])
			return value_at(map, *position - 1);
	return NULL;
}
