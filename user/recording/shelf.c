#include "recording/shelf.h"

#include "perfdata/abi.h"

#define BLOCK (2 * (KT_RECORD_MAX + 1UL))

void kt_shelf_deinit(struct kt_shelf *shelf)
{
	kt_vec_each(block, &shelf->blocks)
		free(block->bytes);
	while (shelf->spare.count)
		free(shelf->spare.at[--shelf->spare.count]);
	kt_vec_free(&shelf->blocks);
	kt_vec_free(&shelf->spare);
}

bool kt_shelf_open_block(struct kt_shelf *shelf)
{
	size_t count = shelf->blocks.count;
	char *bytes;

	if (!kt_vec_reserve(&shelf->blocks, count + 1) ||
	    !kt_vec_reserve(&shelf->spare, count + shelf->spare.count + 1))
		return false;
	bytes = shelf->spare.count ? shelf->spare.at[--shelf->spare.count] : malloc(BLOCK);
	if (!bytes)
		return false;
	if (count)
		shelf->blocks.at[count - 1].newest = shelf->newest;
	shelf->blocks.at[shelf->blocks.count++] = (struct kt_shelf_block){ bytes };
	shelf->room = bytes;
	shelf->room_size = BLOCK;
	shelf->newest = 0;
	shelf->bytes += BLOCK;
	return true;
}

void kt_shelf_release(struct kt_shelf *shelf, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < shelf->blocks.count; i++)
		if (i + 1 == shelf->blocks.count || shelf->blocks.at[i].newest > time)
			shelf->blocks.at[kept++] = shelf->blocks.at[i];
		else
			shelf->spare.at[shelf->spare.count++] = shelf->blocks.at[i].bytes;
	shelf->blocks.count = kept;
	shelf->bytes = kept * BLOCK;
}
