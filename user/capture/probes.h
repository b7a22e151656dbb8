/*
 * The loaded BPF programs, and their tables mapped for reading in place. Nothing is pinned, so the
 * kernel detaches everything when the process ends, however it ends.
 */
#ifndef KT_CAPTURE_PROBES_H
#define KT_CAPTURE_PROBES_H

#include "base/cpus.h"
#include "capture/programs.h"
#include "shared/tables.h"

struct kt_probe_plan {
	unsigned int needs;
	bool stream;
	bool stream_only; /* The kernel keeps no figures of work, threads or cgroups. */
	bool no_threads; /* Tallies have no threads, and no waits that are still open. */
	uint32_t command_pid;
	struct kt_cpus billed_cpus; /* Where threads' time counts; empty for everywhere. */
};

struct kt_mapped {
	void *address;
	size_t size;
};

/* All zeros is the state before loading. */
struct kt_probes {
	struct ktoll_bpf *skeleton;
	KT_VEC(struct bpf_link *) links;
	KT_VEC(struct kt_mapped) mapped;
	struct kt_settings settings;
	struct kt_cpus present;
	uint32_t cpus; /* The highest present CPU plus one. */
	uint32_t all_slots;
	uint32_t bank; /* The one that the kernel is filling. */

	struct kt_core *cores;
	struct kt_row *rows;
	struct kt_slot *slots;
	struct kt_cgroup_name *cgroup_names;
	struct kt_cgroup_bill *cgroup_bills;
	struct kt_cgroup_waits *cgroup_waits;
	struct kt_blame_sum *blame_sums;
	struct kt_edge *edges;
	int notices_fd;
	int clues_fd;
	int marks_fd; /* -1 if queueing is not traced. */
	struct bpf_link *stalled_threads; /* An iterator, or NULL. */
};

/* Attaches the programs. They account for nothing until KT_CUT_OPEN. */
bool kt_probes_load(struct kt_probes *probes, const struct kt_probe_plan *plan,
		    struct kt_catalog *catalog, struct kt_error *error);
void kt_probes_deinit(struct kt_probes *probes);

bool kt_probes_cut_cpu(struct kt_probes *probes, enum kt_cut cut, uint32_t cpu,
		       struct kt_error *error);
bool kt_probes_cut(struct kt_probes *probes, enum kt_cut cut, struct kt_error *error);

/* What the kernel says of the programs. */
struct kt_program_counts {
	uint64_t skipped; /* Because one was running already. */
	uint64_t run_ns; /* It counts only while kernel.bpf_stats_enabled is set. */
};

/* What the programs have counted, on all CPUs. */
struct kt_probe_counts {
	uint64_t notices_dropped;
	uint64_t clues_dropped;
	uint64_t cgroups_claimed;
};

struct kt_program_counts kt_probes_of_programs(const struct kt_probes *probes);
struct kt_probe_counts kt_probes_counts(const struct kt_probes *probes);
/* The bytes of the maps. */
uint64_t kt_probes_memory(const struct kt_probes *probes);

/* Whether the marked struct is still on a list of work to do. If so, names its function. */
bool kt_probes_is_queued(const struct kt_probes *probes, const struct kt_work_mark *mark,
			 struct kt_row_name *work);

/* Only a peak that is set is written, to stay off the cache lines of quiet rows. */
static inline void kt_clear_peak(struct kt_peak *peak)
{
	if (peak->ns)
		*peak = (struct kt_peak){ 0 };
}

/* Copies a slot as it was at one moment. False if it holds no thread. */
bool kt_probes_read_slot(const struct kt_probes *probes, uint32_t handle, struct kt_slot *copy);

#endif
