/*
 * Counts sampled stacks, each under the work that the CPU was doing. The label comes from the time
 * alone, by way of the replay, and never from the stack.
 */
#ifndef KT_ANALYSIS_PROFILE_H
#define KT_ANALYSIS_PROFILE_H

#include "analysis/filter.h"
#include "analysis/replay.h"
#include "analysis/ticks.h"
#include "model/sampling.h"
#include "symbols/frames.h"

struct kt_stack {
	const char *comm;
	uint32_t doing; /* As kt_replay_doing() gives it. */
	uint16_t cpu;
	uint16_t event : 15;
	uint16_t inferred : 1;
	uint32_t frames[]; /* From the leaf to the root. */
};

/* A sample weighs its period: the cycles, nanoseconds or other events that it stands for. */
struct kt_samples {
	uint64_t count;
	uint64_t weight;
};

struct kt_profile_options {
	struct kt_sampling sampling;
	const struct kt_filter *filter;
	struct kt_catalog *catalog;
	struct kt_kallsyms *kallsyms;
	struct kt_carried *carried; /* NULL when live. */
	const struct kt_replay *replay; /* NULL when kernel work is not traced. */
	const char *symfs;
	uint32_t max_frames;
};

struct kt_profile {
	struct kt_profile_options options;
	uint64_t start; /* Samples outside these times are not counted. */
	uint64_t end;
	struct kt_tasks tasks;
	struct kt_frames frames;
	struct kt_intern stacks;
	KT_VEC(struct kt_samples) counts; /* By stack. */
	KT_VEC(struct kt_samples) totals; /* By event. */
	uint64_t taken; /* Before the filters. */
	uint64_t samples;
	uint64_t inferred;
	KT_VEC(struct kt_ticks) ticks;
	struct kt_stack *scratch;
	uint32_t latest; /* The stack of the last event, if that was a sample and counted. */
};

/* The profile must stay in place. All of these fail only for lack of memory. */
bool kt_profile_init(struct kt_profile *profile, const struct kt_profile_options *options);
void kt_profile_deinit(struct kt_profile *profile);

/* Give it each event but the edges, after the replay has had it, and each span of the replay. */
bool kt_profile_event(struct kt_profile *profile, const struct kt_event *event);
bool kt_profile_span(struct kt_profile *profile, const struct kt_span *span);

/* The first event that has samples, or 0. */
uint32_t kt_profile_first_event(const struct kt_profile *profile);

/* Forgets the stacks, for a new interval. */
void kt_profile_reset(struct kt_profile *profile);

static inline const struct kt_stack *kt_profile_stack(const struct kt_profile *profile,
						      uint32_t number, uint32_t *depth)
{
	*depth = (profile->stacks.strings.at[number].size - sizeof(struct kt_stack)) /
		 sizeof(uint32_t);
	return kt_intern_at(&profile->stacks, number);
}

#endif
