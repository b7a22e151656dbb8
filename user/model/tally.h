/*
 * The figures of one stretch of time, which every view reads. The kernel's tables and the replay of
 * a stream both fill it, by adding what their counters gained.
 */
#ifndef KT_MODEL_TALLY_H
#define KT_MODEL_TALLY_H

#include "model/catalog.h"
#include "model/dist.h"
#include "shared/tables.h"

enum kt_loss {
	KT_LOSS_RING_FULL,
	KT_LOSS_SAMPLE_RING_FULL,
	KT_LOSS_TABLE_FULL,
	KT_LOSS_SKIPPED,
	KT_LOSS_UNMATCHED,
	KT_LOSS_SWITCH,
	KT_LOSS_LATE,
	KT_LOSS_THROTTLED,
	KT_LOSSES,
};

/* Threads that have a row each. The rest share "other". */
#define KT_TALLY_THREADS 131072

struct kt_work_tally {
	uint32_t work;
	uint32_t cpu;
	uint64_t sums[KT_SUMS];
	struct kt_dist wall;
	struct kt_dist wait;
};

struct kt_thread_tally {
	struct kt_identity id;
	uint32_t cgroup;
	bool other;
	uint64_t runs;
	uint64_t wall_ns;
	uint64_t charges[KT_CHARGES];
	struct kt_peak run_peak;
	struct kt_peak wait_peak;
};

struct kt_cgroup_tally {
	uint32_t cgroup;
	uint64_t charges[KT_CHARGES];
	struct kt_dist wait; /* Of the waits that have ended. */
};

/* Time that a cgroup lost to one cause. Of waits, only those that have ended are in it. */
struct kt_blamed {
	uint32_t cgroup;
	enum kt_blame blame;
	uint32_t taker; /* A work or a cgroup of the catalog, or 0 where there is none. */
	uint64_t ns;
};

struct kt_cpu_tally {
	uint64_t elapsed_ns; /* 0 for a CPU that was not traced. */
	uint64_t columns[KT_COLUMNS];
	uint64_t steal_ns;
};

enum kt_unfinished_state { KT_STILL_RUNNING, KT_STILL_OFF_CPU, KT_STILL_WAITING, KT_STILL_HELD };

/* A span or a wait that the end cut short. */
struct kt_unfinished {
	uint32_t work; /* KT_NONE for a thread's own wait. */
	uint32_t cpu;
	struct kt_identity thread; /* All zeros if there is none. */
	uint32_t cgroup;
	enum kt_unfinished_state state;
	uint64_t age_ns;
	bool older; /* It began before tracing did. */
};

struct kt_tally {
	uint64_t start;
	uint64_t end;
	uint64_t lost[KT_LOSSES];
	struct kt_map work_index;
	struct kt_map thread_index;
	KT_VEC(struct kt_work_tally) works;
	KT_VEC(struct kt_thread_tally) threads;
	struct kt_map cgroups;
	struct kt_map blames; /* Of struct kt_blamed. */
	KT_VEC(struct kt_cpu_tally) cpus;
	KT_VEC(struct kt_unfinished) unfinished;
};

void kt_tally_init(struct kt_tally *tally);
/* Frees everything, and leaves the tally empty and usable. */
void kt_tally_clear(struct kt_tally *tally);

const char *kt_loss_name(enum kt_loss loss);
const char *kt_loss_meaning(enum kt_loss loss);
uint64_t kt_tally_lost(const struct kt_tally *tally);

/* Adds the tally's loss to `lost`, and leaves it none. */
void kt_tally_move_losses(struct kt_tally *tally, uint64_t lost[KT_LOSSES]);

static inline uint64_t kt_thread_key(const struct kt_identity *id)
{
	return (id->born << 22 | id->serial) & INT64_MAX;
}

/* A thread's counters at some time. A wait in progress counts as far as it has come. */
struct kt_thread_reading {
	struct kt_identity id;
	struct kt_thread thread;
	uint64_t open_wait_ns;
	uint32_t cgroup;
};

/* Each adds `now` less `before`, and the peaks of `now`. They fail only for lack of memory. */
bool kt_tally_add_stat(struct kt_tally *tally, uint32_t work, uint32_t cpu,
		       const struct kt_stat *now, const struct kt_stat *before, uint32_t bank);
bool kt_tally_add_thread(struct kt_tally *tally, const struct kt_thread_reading *now,
			 const struct kt_thread_reading *before, uint32_t bank);
struct kt_cgroup_tally *kt_tally_add_bill(struct kt_tally *tally, uint32_t cgroup,
					  const struct kt_bill *now, const struct kt_bill *before,
					  uint32_t bank);

bool kt_tally_add_blame(struct kt_tally *tally, struct kt_blamed more);

/*
 * Call it before the figures are read. A wait in progress is added and later taken back, which can
 * leave a sum below zero if its thread moved to another row in between.
 */
void kt_tally_finish(struct kt_tally *tally);

void kt_thread_tally_merge(struct kt_thread_tally *sum, const struct kt_thread_tally *more);

/* Lists what the thread has in progress at `now`. `job` is the work of its job, if it has one. */
bool kt_tally_add_unfinished(struct kt_tally *tally, const struct kt_thread_reading *reading,
			     uint32_t job, uint64_t now);

#endif
