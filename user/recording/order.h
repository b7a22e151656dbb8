/*
 * Knows up to what time a file's records have all been read, which bounds what the merge must hold.
 *
 * perf ends a round when it has emptied every ring, so nothing after a round is older than the
 * newest record of the round before. Where rounds are missing or far apart, as in a directory, the
 * file is surveyed once for the oldest time that follows each block of records.
 */
#ifndef KT_RECORDING_ORDER_H
#define KT_RECORDING_ORDER_H

#include "perfdata/file.h"

#define KT_ORDER_BLOCK 4096

struct kt_order_part {
	uint64_t records; /* How many have been read. */
	bool done;
	KT_VEC(uint64_t) floors; /* By block. */
};

struct kt_order {
	struct kt_file *file;
	KT_VEC(struct kt_order_part) parts; /* As the file's data. */
	bool surveyed;
	uint64_t newest;
	uint64_t last_round;
	uint64_t held_bytes; /* Read since the last round. */
	uint64_t complete;
};

/* These fail only for lack of memory. */
bool kt_order_init(struct kt_order *order, struct kt_file *file);
void kt_order_deinit(struct kt_order *order);

void kt_order_round(struct kt_order *order);
/* Brings `complete` up to date, and gives the data to read next; KT_NONE when all is read. */
bool kt_order_choose(struct kt_order *order, uint32_t *part);

#endif
