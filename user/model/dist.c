#include "model/dist.h"

#include "base/util.h"

void kt_dist_add(struct kt_dist *dist, uint64_t ns, uint64_t end)
{
	dist->count++;
	dist->total_ns += ns;
	kt_peak_offer(&dist->peak, ns, end);
	dist->buckets[kt_bucket(ns)]++;
}

void kt_dist_merge(struct kt_dist *dist, const struct kt_dist *more)
{
	dist->count += more->count;
	dist->total_ns += more->total_ns;
	kt_peak_offer(&dist->peak, more->peak.ns, more->peak.end);
	for (int i = 0; i < KT_BUCKETS; i++)
		dist->buckets[i] += more->buckets[i];
}

void kt_dist_add_buckets(struct kt_dist *dist, const uint32_t *now, const uint32_t *before)
{
	for (int i = 0; i < KT_BUCKETS; i++)
		dist->buckets[i] += (uint32_t)(now[i] - before[i]);
}

uint64_t kt_dist_percentile(const struct kt_dist *dist, unsigned int percent)
{
	uint64_t count = 0, rank, middle;
	uint32_t bucket = 0;
	double low, high;

	for (int i = 0; i < KT_BUCKETS; i++)
		count += dist->buckets[i];
	if (!count)
		return KT_UNKNOWN;
	rank = MAX((count * percent + 99) / 100, 1);
	for (uint64_t below = 0; (below += dist->buckets[bucket]) < rank;)
		bucket++;
	if (rank == count && kt_bucket(dist->peak.ns) == bucket)
		return dist->peak.ns;
	/* The harmonic mean is as far, in proportion, from one end as from the other. */
	low = (double)kt_bucket_floor(bucket);
	high = (double)kt_bucket_floor(bucket + 1);
	middle = (uint64_t)(2 * low * high / (low + high));
	return dist->peak.ns >= (uint64_t)low ? MIN(middle, dist->peak.ns) : middle;
}
