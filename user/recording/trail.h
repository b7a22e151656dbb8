/*
 * What the chunks that a flight recorder has let go have left behind: names, threads and mappings.
 * It makes a chunk that stands for them all, after which the next one reads as it would have.
 */
#ifndef KT_RECORDING_TRAIL_H
#define KT_RECORDING_TRAIL_H

#include "recording/items.h"
#include "recording/scribe.h"

struct kt_trailed_thread {
	bool known;
	struct kt_item item;
	struct kt_identity id;
};

struct kt_trail {
	KT_VEC(struct kt_codec) codecs; /* By event. */
	struct kt_buffer names;
	struct kt_buffer kernel_maps;
	struct kt_tasks tasks;
	size_t compacted; /* How many objects that left. */
	KT_VEC(struct kt_trailed_thread) threads; /* By handle. */
	bool kernel_changed;
	struct kt_chunk *latest; /* NULL until one has come. */
};

/* These fail only for lack of memory. */
bool kt_trail_init(struct kt_trail *trail, const struct kt_heading *heading);
void kt_trail_deinit(struct kt_trail *trail);

/* Takes the chunk, even when it fails. */
bool kt_trail_add(struct kt_trail *trail, struct kt_chunk *chunk);
/* A chunk of no length to go before `next`, which follows the latest; or NULL. */
struct kt_chunk *kt_trail_base(struct kt_trail *trail, const struct kt_chunk *next);
/* Copies samples, with their counters as if they had started after the latest chunk. */
void kt_trail_rebase(const struct kt_trail *trail, const struct kt_buffer *samples,
		     struct kt_buffer *copy);

#endif
