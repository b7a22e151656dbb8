/* A distribution of durations: its count, total, maximum and histogram. */
#ifndef KT_MODEL_DIST_H
#define KT_MODEL_DIST_H

#include "shared/stat.h"

struct kt_dist {
	uint64_t count;
	uint64_t total_ns;
	struct kt_peak peak;
	uint64_t buckets[KT_BUCKETS];
};

void kt_dist_add(struct kt_dist *dist, uint64_t ns, uint64_t end);
void kt_dist_merge(struct kt_dist *dist, const struct kt_dist *more);

/* Adds what wrapping counters gained since `before`. */
void kt_dist_add_buckets(struct kt_dist *dist, const uint32_t *now, const uint32_t *before);

/* The least value that `percent` of all do not exceed, within 6%; KT_UNKNOWN if there are none. */
uint64_t kt_dist_percentile(const struct kt_dist *dist, unsigned int percent);

#endif
