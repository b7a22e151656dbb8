/*
 * Reads the kernel's tables into a tally. Their counters only grow, so this keeps the last reading
 * of each and adds the difference.
 *
 * A reading goes: cut, take the obituaries, kt_counters_read(), take the obituaries again, and
 * kt_counters_sweep(). A thread that is gone by then and left no obituary went to "other".
 */
#ifndef KT_CAPTURE_COUNTERS_H
#define KT_CAPTURE_COUNTERS_H

#include "capture/cgroups.h"
#include "model/tally.h"

struct kt_counters {
	struct kt_probes *probes;
	struct kt_names *names;
	struct kt_census census;
	uint32_t round;
	struct kt_map stats;
	struct kt_map threads;
	struct kt_cgroups cgroups;
	KT_VEC(struct kt_cpu_tally) cpus;
	uint64_t lost[KT_LOSSES];
};

/* Just after KT_CUT_OPEN. All of these fail only for lack of memory. */
bool kt_counters_init(struct kt_counters *counters, struct kt_probes *probes,
		      struct kt_names *names);
void kt_counters_deinit(struct kt_counters *counters);

/* The part of a reading that needs no cut: loss, steal, and the names of workqueues. */
bool kt_counters_peek(struct kt_counters *counters, struct kt_tally *tally);
bool kt_counters_read(struct kt_counters *counters, struct kt_tally *tally);
bool kt_counters_bury(struct kt_counters *counters, const struct kt_obituary *obituary,
		      struct kt_tally *tally);
bool kt_counters_sweep(struct kt_counters *counters, struct kt_tally *tally);

/* Gives the works that have been met so far their workqueues. */
bool kt_counters_name_queues(const struct kt_counters *counters);

#endif
