/* The sources that take too much of a CPU or go mostly unhandled, each with its tables. */
#ifndef KT_VIEW_STORMS_H
#define KT_VIEW_STORMS_H

#include "view/works.h"

#define KT_STORM_PERCENT 10.0

enum kt_storm_part {
	KT_PART_HANDLERS,
	KT_PART_CPUS,
	KT_PART_TIMELINE,
	KT_PART_CALLBACKS,
	KT_PART_POLLS,
	KT_PART_SENDERS,
	KT_PART_CAUSES,
	KT_PART_SET_OFF,
	KT_PART_WOKEN,
	KT_PART_FUNCTIONS,
	KT_PART_TASKS,
	KT_PART_CGROUPS,
	KT_PART_ADVICE,
	KT_STORM_PARTS,
};

/* A line of any part. What does not apply to it is not known. */
struct kt_storm_line {
	struct kt_work_label label;
	uint64_t cpu;
	uint64_t pid;
	uint64_t tid;
	const char *comm;
	struct kt_cgroup_label cgroup;
	const char *work;
	const char *function;
	const char *via;
	const char *device;
	uint64_t start_ns;
	uint64_t count;
	uint64_t handled;
	uint64_t packets;
	uint64_t self_ns;
	uint64_t toll_ns;
	uint64_t behind_ns;
	uint64_t lost_ns;
	double percent;
	double peak_percent;
	double share;
	const char *why;
	const char *command;
};

struct kt_storm {
	uint32_t source;
	struct kt_work_label label;
	const char *device;
	const char *driver;
	const char *interface;
	const char *affinity;
	const char *effective_affinity;
	uint64_t is_heavy;
	uint64_t is_unhandled;
	uint64_t cpu;
	double peak_percent;
	uint64_t count;
	double rate;
	double peak_rate;
	double handled_percent;
	uint64_t total_ns;
	uint64_t own_ns;
	uint64_t set_off_ns;
	uint64_t handed_off_ns;
	uint64_t handed_off_runs;
	uint64_t gap_p1_ns;
	uint64_t gap_p50_ns;
	uint64_t gap_p99_ns;
	uint64_t gap_max_ns;
	const struct kt_dist *gaps;
	uint64_t step_ns;
	struct kt_table parts[KT_STORM_PARTS];
};

struct kt_storms {
	struct kt_table table; /* The worst comes first. */
	struct kt_storm
		heaviest; /* Of the others; it has no parts, and no name if there is none. */
	double percent;
};

/* These fail only for lack of memory. */
bool kt_storms_init(struct kt_storms *storms, const struct kt_page *page,
		    const struct kt_result *result);
void kt_storms_deinit(struct kt_storms *storms);

/* Each fills its parts of a storm. The second goes by the others. */
bool kt_storm_explain(struct kt_storm *storm, const struct kt_result *result,
		      const struct kt_table *hotspots);
bool kt_storm_advise(struct kt_storm *storm, const struct kt_result *result);

struct kt_storm_line *kt_storm_add_line(struct kt_storm *storm, enum kt_storm_part part);

/* NULL if the part is empty. */
static inline const struct kt_storm_line *kt_storm_first(const struct kt_storm *storm,
							 enum kt_storm_part part)
{
	return storm->parts[part].count ? kt_table_line(&storm->parts[part], 0) : NULL;
}

#endif
