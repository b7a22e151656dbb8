#include "symbols/carried.h"

#include <limits.h>

struct key {
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
	char path[PATH_MAX];
};

/* Returns its size. */
static size_t make_key(struct key *key, const struct kt_object *object)
{
	size_t length = strnlen(object->path, sizeof(key->path));

	key->device = object->device;
	key->inode = object->inode;
	key->generation = object->inode ? object->generation : KT_ANY_GENERATION;
	memcpy(key->path, object->path, length);
	return offsetof(struct key, path) + length;
}

void kt_carried_deinit(struct kt_carried *carried)
{
	kt_vec_each(table, &carried->tables) {
		kt_symtab_clear(&table->symbols);
		kt_jit_table_clear(&table->jit);
	}
	kt_vec_free(&carried->tables);
	kt_intern_clear(&carried->keys);
}

uint32_t kt_carried_add(struct kt_carried *carried, const struct kt_object *object)
{
	struct key key;
	uint32_t number = kt_intern(&carried->keys, &key, make_key(&key, object));

	return number != KT_NONE && kt_vec_reach(&carried->tables, number) ? number : KT_NONE;
}

struct kt_carried_table *kt_carried_find(struct kt_carried *carried, const struct kt_object *object)
{
	struct key key;
	size_t size = make_key(&key, object);
	uint32_t number = kt_intern_find(&carried->keys, &key, size);

	key.generation = KT_ANY_GENERATION;
	if (number == KT_NONE)
		number = kt_intern_find(&carried->keys, &key, size);
	key.device = key.inode = 0;
	if (number == KT_NONE)
		number = kt_intern_find(&carried->keys, &key, size);
	if (number >= carried->tables.count)
		return NULL;
	kt_symtab_finish(&carried->tables.at[number].symbols);
	return &carried->tables.at[number];
}
