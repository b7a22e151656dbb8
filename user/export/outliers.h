/*
 * Keeps all slices while they are few. Past that, each subject gets a fair share of the room for
 * its longest runs and waits; and each kind of kernel work, the slices around its very longest.
 */
#ifndef KT_EXPORT_OUTLIERS_H
#define KT_EXPORT_OUTLIERS_H

#include "analysis/slices.h"

#define KT_OUTLIERS_ALL 400000
#define KT_AROUND 64

enum kt_measure { KT_RUN, KT_WAIT, KT_MEASURES };

struct kt_ended {
	struct kt_slice slice;
	uint64_t end;
};

struct kt_ring_of_slices {
	uint64_t count;
	struct kt_ended at[KT_AROUND];
};

/* All zeros is an empty set. */
struct kt_outliers {
	uint64_t seen;
	KT_VEC(struct kt_ended) kept;
	KT_VEC(struct kt_standing {
		uint64_t bars[KT_MEASURES]; /* A slice is kept if it passes one. */
		uint64_t records[KT_MEASURES];
		uint32_t scenes[KT_MEASURES]; /* Plus one. */
	})
	subjects;
	KT_VEC(struct kt_ring_of_slices) scenes;
	KT_VEC(struct kt_recent {
		struct kt_ring_of_slices ring;
		uint32_t awaited[KT_AROUND]; /* The scene that is due at that place, plus one. */
	})
	cpus;
};

void kt_outliers_deinit(struct kt_outliers *outliers);

/* These fail only for lack of memory. */
bool kt_outliers_add(struct kt_outliers *outliers, const struct kt_slice *slice, uint64_t end);
/* Leaves `kept` in the order of CPU, depth and time. */
bool kt_outliers_finish(struct kt_outliers *outliers);

#endif
