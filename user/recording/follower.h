/*
 * Completes the edges of another tool's recording, in time order, to what the BPF programs would
 * have streamed: it gives threads their handles and names, opens and closes the CPUs' streams,
 * finds the threads of handlers, and tells BH work from a worker's.
 */
#ifndef KT_RECORDING_FOLLOWER_H
#define KT_RECORDING_FOLLOWER_H

#include "recording/taps.h"

struct kt_followed {
	struct kt_thread_news news;
	uint32_t comm; /* The taps' number of its name, or KT_NONE. */
	bool told;
	bool in_job;
	bool in_softirq;
	bool kicked; /* Since it last came to a CPU. */
};

struct kt_followed_cpu {
	uint64_t on; /* The running thread's id, under a top bit; 0 while the CPU's stream is
			closed. */
	uint64_t last;
	uint32_t handle;
	uint32_t idle_plus_one;
};

struct kt_follower {
	struct kt_taps *taps;
	uint64_t start; /* Of the recording; 0 if each CPU starts with its first edge. */
	uint32_t cgroup;
	KT_VEC(struct kt_followed) threads;
	KT_VEC(uint32_t) spare;
	struct kt_map handles;
	struct kt_map irq_threads; /* By handler. */
	uint64_t births;
	KT_VEC(struct kt_followed_cpu) cpus;
	KT_VEC(struct kt_event) events;
	KT_VEC(struct kt_thread_news) news;
	struct kt_event *out;
	bool out_of_memory;
};

/* These fail only for lack of memory. */
bool kt_follower_init(struct kt_follower *follower, struct kt_taps *taps);
void kt_follower_deinit(struct kt_follower *follower);

/* Replaces the events, at most KT_RUN_EVENTS, with others that last until the next call, if any
 * must change. */
bool kt_follower_follow(struct kt_follower *follower, struct kt_event **events, size_t *count);
/* Ends each CPU at its last edge, since a file that is cut has more of some CPUs than of others. */
void kt_follower_close(struct kt_follower *follower, struct kt_event **events, size_t *count);

#endif
