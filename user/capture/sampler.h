/*
 * Samples events into one ring for each CPU, on whole CPUs or on some tasks. An event of its own
 * reports tasks and mappings, on every CPU, and also while the others are paused.
 */
#ifndef KT_CAPTURE_SAMPLER_H
#define KT_CAPTURE_SAMPLER_H

#include "capture/feed.h"
#include "capture/ring.h"
#include "capture/settings.h"
#include "model/sampling.h"

struct kt_open_event {
	int fd;
	uint32_t number; /* KT_NONE for one that tracks. */
};

struct kt_sampled_cpu {
	uint32_t cpu;
	KT_VEC(struct kt_open_event)
	open; /* None while the CPU is offline. The first has the ring. */
	struct kt_ring ring;
	bool heard; /* A record came since the last check. */
	uint64_t enabled_ns;
	uint64_t lost_in_records;
	uint64_t lost; /* Also those that no record has yet had room to tell of. */
};

/* All zeros is the state before opening. */
struct kt_sampler {
	struct kt_sampler_plan plan;
	struct kt_catalog *catalog;
	struct kt_specs added; /* The events that the plan leaves to us. */
	KT_VEC(struct kt_opening) events;
	struct kt_opening tracker;
	KT_VEC(struct kt_sampled_event) described;
	struct kt_sampling how;
	struct kt_task_list tasks;
	KT_VEC(struct kt_sampled_cpu) cpus;
	uint64_t ring_bytes;
	int poller_plus_one;
	struct kt_map numbers; /* From the kernel's ids. */
	struct kt_map last_counts;
	uint64_t checked;
	uint64_t scratch[KT_RECORD_WORDS];
	uint64_t values[KT_RECORD_WORDS];
};

/* Starts to sample, and sets the feed up for the records. `symfs` may be NULL. */
bool kt_sampler_open(struct kt_sampler *sampler, const struct kt_sampler_plan *plan,
		     struct kt_feed *feed, const char *symfs, struct kt_catalog *catalog,
		     struct kt_error *error);
void kt_sampler_deinit(struct kt_sampler *sampler);

void kt_sampler_pause(struct kt_sampler *sampler, bool paused);
/* Opens the events of a CPU. An offline one is no failure. */
bool kt_sampler_open_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu,
			 struct kt_error *error);

/* Also takes up CPUs that have come back online. */
bool kt_sampler_drain(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error);
/* Stops, and drains for the last time. */
bool kt_sampler_stop(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error);

/* It becomes readable each time that half a ring has been written. */
static inline int kt_sampler_fd(const struct kt_sampler *sampler)
{
	return sampler->poller_plus_one - 1;
}

#endif
