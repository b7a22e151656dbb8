/* Copies of records, kept in place for as long as the merge holds their events. */
#ifndef KT_RECORDING_SHELF_H
#define KT_RECORDING_SHELF_H

#include "base/util.h"
#include "base/vec.h"
#include "shared/compiler.h"

struct kt_shelf_block {
	char *bytes;
	uint64_t newest;
};

/* All zeros is an empty shelf. */
struct kt_shelf {
	char *room;
	size_t room_size;
	uint64_t newest; /* In the block that has the room, which is the last. */
	KT_VEC(struct kt_shelf_block) blocks;
	KT_VEC(char *) spare;
	size_t bytes;
};

void kt_shelf_deinit(struct kt_shelf *shelf);

bool kt_shelf_open_block(struct kt_shelf *shelf);
/* Says that no record up to that time is needed any more. */
void kt_shelf_release(struct kt_shelf *shelf, uint64_t time);

/* The copy, or NULL when memory runs out. */
static inline const char *kt_shelf_put(struct kt_shelf *shelf, const char *record, size_t size,
				       uint64_t time)
{
	if (KT_RARELY(size > shelf->room_size) && !kt_shelf_open_block(shelf))
		return NULL;
	shelf->room += size;
	shelf->room_size -= size;
	shelf->newest = MAX(shelf->newest, time);
	return memcpy(shelf->room - size, record, size);
}

#endif
