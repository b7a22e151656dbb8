/* The replay's state, which its rules fill and its cuts read. */
#ifndef KT_ANALYSIS_REPLAY_STATE_H
#define KT_ANALYSIS_REPLAY_STATE_H

#include "analysis/replay.h"

struct kt_host {
	struct kt_cpu cpu;
	struct kt_replay *replay;
	uint64_t now;
	bool seeing; /* Its edges are whole. */
	bool lost_sight;
	bool blames;
	uint32_t blamed_cpu;
	uint64_t throttled_ns; /* Of the wait that the next switch ends. */
	bool was_blind; /* At some time since the last cut. */
	uint64_t opened;
	uint64_t counted; /* Its elapsed time is known up to here. */
	uint64_t elapsed_ns;
	uint64_t tallied[KT_COLUMNS];
	struct kt_replayed_thread *thread;
	struct kt_replayed_thread *previous;
	KT_VEC(struct kt_stat *) stats; /* By work. */
};

struct kt_replayed_cgroup {
	struct kt_bill bill;
	struct kt_cgroup_waits waits;
};

struct kt_replay {
	struct kt_replay_options options;
	KT_VEC(struct kt_host *) hosts;
	KT_VEC(struct kt_replayed_thread *) threads;
	KT_VEC(struct kt_replayed_cgroup *) cgroups;
	struct kt_map marks;
	uint32_t blind_cpus;
	uint64_t last_cut;
	uint64_t bytes;
	bool out_of_memory;
};

/* Charges the CPU's open spans up to `time`, and gives its ledger. */
void kt_replay_settle(struct kt_host *host, uint64_t time, uint64_t columns[KT_COLUMNS]);
/* Moves what the thread's counters gained to the tally. */
void kt_replay_tally_thread(struct kt_replay *replay, struct kt_replayed_thread *thread);

#endif
