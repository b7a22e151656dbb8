/*
 * The recorder's part that takes perf records. It keeps the samples that are wanted, and lists the
 * places and files that they hit, for the namer.
 */
#ifndef KT_RECORDING_SAMPLES_H
#define KT_RECORDING_SAMPLES_H

#include "capture/sampler.h"
#include "recording/chunk.h"

struct kt_sample_keeper {
	const struct kt_filter *filter;
	const struct kt_replay *replay;
	const struct kt_feed *feed; /* These two must be set before the first record. */
	const struct kt_sampling *sampling;
	struct kt_binaries binaries;
	struct kt_frames frames;
	size_t places; /* How many are in chunks. */
	KT_VEC(uint64_t) listed; /* By object: the number of the last chunk that lists it, or 0. */
	uint64_t chunks; /* How many are sealed. */
	uint64_t forgotten; /* What chunks up to this number list is to be listed again. */
	KT_VEC(uint64_t) sums; /* By event: the gains in the samples that were kept. */
	struct kt_map sleepers; /* The threads whose last switch was kept. */
	struct kt_totals totals;
};

/* It must stay in place. */
void kt_sample_keeper_init(struct kt_sample_keeper *keeper, const struct kt_filter *filter,
			   struct kt_catalog *catalog, const struct kt_replay *replay,
			   const char *symfs);
void kt_sample_keeper_deinit(struct kt_sample_keeper *keeper);

/* An event's attr as a recording states it. */
struct perf_event_attr kt_sample_keeper_attr(const struct kt_sampler *sampler,
					     const struct kt_feed *feed, size_t number);

/* It takes a KT_EVENT_RECORD, and may change it. These fail only for lack of memory. */
bool kt_sample_keeper_add(struct kt_sample_keeper *keeper, struct kt_chunk *chunk,
			  const struct kt_event *whole, bool in_window);
/* Adds what is new to a chunk that is about to be sent. */
bool kt_sample_keeper_seal(struct kt_sample_keeper *keeper, struct kt_chunk *chunk);
/* Then adds its leavings, and lets the next chunk list all that its own samples hit. */
bool kt_sample_keeper_part(struct kt_sample_keeper *keeper, struct kt_chunk *chunk);
/* Just after that: closes the files that none of the last `chunks` lists, and forgets dead ones. */
bool kt_sample_keeper_sweep(struct kt_sample_keeper *keeper, uint64_t chunks);

#endif
