/* The sum of every tally since the start, under the labels that Prometheus knows them by. */
#ifndef KT_SERVE_TOTALS_H
#define KT_SERVE_TOTALS_H

#include "model/tally.h"
#include "serve/roster.h"
#include "serve/sheet.h"

/* The counters of a work. The last two come once for each CPU. */
enum {
	KT_OF_WORK_RUN_TIMES,
	KT_OF_WORK_WAITS = KT_OF_WORK_RUN_TIMES + KT_HISTOGRAM_SIZE,
	KT_OF_WORK_CPUS = KT_OF_WORK_WAITS + KT_HISTOGRAM_SIZE,
};
enum { KT_OF_CPU_RUNS, KT_OF_CPU_SELF_NS, KT_OF_CPU };

enum { KT_OF_LINE_INTERRUPTS, KT_OF_LINE_UNHANDLED, KT_OF_LINE };

enum kt_reason {
	KT_REASON_OWN,
	KT_REASON_NEIGHBOUR,
	KT_REASON_KERNEL,
	KT_REASON_IDLE,
	KT_REASON_THROTTLED,
	KT_REASONS,
};

enum {
	KT_OF_CGROUP_SELF_NS,
	KT_OF_CGROUP_INLINE_NS,
	KT_OF_CGROUP_TOLL_NS,
	KT_OF_CGROUP_REASONS,
	KT_OF_CGROUP_WAITS = KT_OF_CGROUP_REASONS + KT_REASONS,
	KT_OF_CGROUP = KT_OF_CGROUP_WAITS + KT_HISTOGRAM_SIZE,
};

/* The rosters inside a cgroup's account. Their accounts have one counter, of nanoseconds. */
enum { KT_PART_TOLL, KT_PART_BEHIND, KT_PART_NEIGHBOURS, KT_PARTS };

/* A work's labels, as numbers of `keys`. */
struct kt_work_keys {
	uint32_t work;
	uint32_t source;
	uint32_t line; /* KT_NONE unless it is a device's. */
};

/* It must stay in place. A cgroup's key is its path, and any other key is a list of labels. */
struct kt_totals {
	struct kt_roster works;
	struct kt_roster lines;
	struct kt_roster cgroups;
	KT_VEC(struct kt_cpu_tally) cpus;
	uint64_t lost[KT_LOSSES];
	size_t live_cgroups;

	uint64_t aged;
	struct kt_roster_shape work_shape;
	struct kt_roster_shape cgroup_shape;
	struct kt_intern keys;
	KT_VEC(struct kt_work_keys) work_keys; /* By the catalog's number. */
};

void kt_totals_init(struct kt_totals *totals, uint32_t max_cgroups);
void kt_totals_deinit(struct kt_totals *totals);

/*
 * `alive` has the paths of the cgroups with threads. Every tally must have the same CPUs. Fails
 * only for lack of memory.
 */
bool kt_totals_add(struct kt_totals *totals, const struct kt_tally *tally,
		   const struct kt_catalog *catalog, const struct kt_intern *alive);
void kt_totals_mark_shown(struct kt_totals *totals, uint64_t now);

#endif
