/*
 * Many spans of one key. Every counter only grows, and a reader subtracts what it saw last.
 *
 * A maximum cannot be subtracted, so it has two banks. Writers fill the bank of the current
 * interval while the reader takes and clears the other one.
 */
#ifndef KT_SHARED_STAT_H
#define KT_SHARED_STAT_H

#include "shared/compiler.h"

/* Eight buckets an octave from 64 ns to 137 s, and steps of 8 ns below. */
#define KT_BUCKETS 256

/* A wait whose start was not seen. */
#define KT_UNKNOWN UINT64_MAX

struct kt_peak {
	uint64_t ns;
	uint64_t end;
};

struct kt_spread {
	uint64_t count;
	uint64_t total_ns;
	struct kt_peak peak[2];
	uint32_t buckets[KT_BUCKETS]; /* They wrap; readers come back within 2^32 spans. */
};

enum kt_sum {
	KT_SUM_SELF_NS,
	KT_SUM_HANDLED, /* Calls in which a device handler claimed the interrupt. */
	KT_SUM_LINE, /* Interrupts on the line, booked to its last handler. */
	KT_SUM_LINE_UNHANDLED, /* Those of them that every handler declined. */
	KT_SUM_MERGED, /* Runs of an IRQ thread that followed another with no sleep between. */
	KT_SUM_HELD_NS, /* The part of work items' wait that came before activation. */
	KT_SUM_OFF_CPU_NS, /* The part of wall time spent asleep or preempted. */
	KT_SUMS,
};

struct kt_stat {
	uint64_t sums[KT_SUMS];
	struct kt_spread wall;
	struct kt_spread wait;
};

/* BPF cannot count leading zeros, and a branch on a duration's bits is often mispredicted. */
KT_INLINE void kt_halve(uint64_t *top, uint64_t *bucket, uint64_t bits)
{
	uint64_t shift = kt_sign_mask((8ULL << bits) - 1 - *top) & bits;

	*top >>= shift;
	*bucket += 8 * shift;
}

KT_INLINE uint32_t kt_bucket(uint64_t ns)
{
	uint64_t top = ns >> 3;
	uint64_t bucket = 0;

	if (KT_RARELY(top >> 11)) {
		if (top >> 34)
			return KT_BUCKETS - 1;
		kt_halve(&top, &bucket, 16);
		kt_halve(&top, &bucket, 8);
	}
	kt_halve(&top, &bucket, 4);
	kt_halve(&top, &bucket, 2);
	kt_halve(&top, &bucket, 1);
	bucket += top;
	KT_OPAQUE(bucket);
	return bucket & (KT_BUCKETS - 1);
}

/* The least value in a bucket. KT_BUCKETS gives the end of the last one. */
KT_INLINE uint64_t kt_bucket_floor(uint32_t bucket)
{
	if (bucket < 16)
		return (uint64_t)bucket << 3;
	return (uint64_t)(8 + bucket % 8) << (bucket / 8 + 2);
}

KT_INLINE void kt_peak_offer(struct kt_peak *peak, uint64_t ns, uint64_t end)
{
	if (KT_RARELY(ns > peak->ns)) {
		peak->ns = ns;
		peak->end = end;
	}
}

KT_INLINE void kt_spread_add(struct kt_spread *spread, uint32_t bank, uint64_t ns, uint64_t end)
{
	spread->count++;
	spread->total_ns += ns;
	kt_peak_offer(&spread->peak[bank & 1], ns, end);
	spread->buckets[kt_bucket(ns)]++;
}

#endif
