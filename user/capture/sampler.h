/* Samples with one perf event and one ring on each CPU, stamped with the edges' own clock. */
#ifndef KT_CAPTURE_SAMPLER_H
#define KT_CAPTURE_SAMPLER_H

#include "base/cpus.h"
#include "capture/feed.h"
#include "capture/ring.h"
#include "model/catalog.h"
#include "model/sampling.h"

struct kt_sampled_cpu {
	uint32_t cpu;
	int fd; /* -1 while the CPU is offline. */
	struct kt_ring ring;
	bool heard; /* A record came since the last check. */
	uint64_t enabled_ns;
	uint64_t lost_in_records;
	uint64_t lost; /* Also those that no record has yet had room to tell of. */
};

/* All zeros is the state before opening. */
struct kt_sampler {
	struct kt_sampling how;
	struct kt_cpus selection;
	struct perf_event_attr attr;
	KT_VEC(struct kt_sampled_cpu) cpus;
	uint64_t checked;
	uint64_t scratch[KT_RECORD_WORDS];
};

/*
 * Starts to sample the selected CPUs, in the best way that this host allows, which goes into
 * sampler->how. The other CPUs still report forks and mappings.
 */
bool kt_sampler_open(struct kt_sampler *sampler, const struct kt_sampling *wanted,
		     const struct kt_cpus *selection, struct kt_catalog *catalog,
		     struct kt_error *error);
void kt_sampler_deinit(struct kt_sampler *sampler);

/* Also takes up CPUs that have come back online. */
bool kt_sampler_drain(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error);
/* Stops, and drains for the last time. */
bool kt_sampler_stop(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error);

#endif
