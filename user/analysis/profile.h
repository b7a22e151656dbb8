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
#include "symbols/unwind.h"

enum { KT_STACK_INFERRED = 1, KT_STACK_MISPREDICTED = 2 };

/* Its bytes are its key. What the profile does not keep apart is 0. */
struct kt_stack {
	const char *comm;
	const char *data; /* The mapping that holds the data address. */
	uint64_t data_address;
	uint32_t pid;
	uint32_t tid;
	uint32_t cgroup;
	uint32_t doing; /* As kt_replay_doing() gives it, or KT_DOING_BLOCKED. */
	uint16_t cpu;
	uint16_t event;
	uint32_t flags;
	uint32_t frames[]; /* From the leaf to the root; of a branch, its source and its target. */
};

/* A sample weighs its period: the cycles, nanoseconds or other events that it stands for. */
struct kt_samples {
	uint64_t count;
	uint64_t weight;
};

struct kt_counted {
	uint64_t time;
	uint32_t stack;
	struct kt_samples samples;
};

/* What else sets stacks apart. Each costs memory, so it is kept only if it will be shown. */
struct kt_profile_keys {
	bool threads;
	bool cgroups;
	bool data;
	bool data_addresses;
	bool branches; /* They are counted in place of the stacks. */
};

struct kt_profile_options {
	struct kt_sampling sampling;
	const struct kt_filter *filter;
	struct kt_catalog *catalog;
	struct kt_kallsyms *kallsyms;
	struct kt_carried *carried; /* NULL when live. */
	const struct kt_replay *replay; /* NULL when kernel work is not traced. */
	const char *symfs;
	uint32_t max_frames; /* 0 unless the user chose to see fewer. */
	struct kt_naming naming;
	struct kt_profile_keys keys;
	/* Hears of samples as they are counted. It may be NULL. False means that memory ran out. */
	bool (*on_count)(void *context, const struct kt_counted *counted);
	void *context;
};

/* How many stacks were not whole. */
struct kt_marks {
	uint64_t cut;
	uint64_t broken;
};

struct kt_profile {
	struct kt_profile_options options;
	uint64_t start; /* Samples outside these times are not counted. */
	uint64_t end;
	uint64_t now;
	struct kt_binaries binaries;
	struct kt_frames frames;
	struct kt_unwinder *unwinder; /* NULL until a sample needs it. */
	struct kt_intern stacks;
	KT_VEC(struct kt_samples) counts; /* By stack. One may have none. */
	KT_VEC(struct kt_samples) totals; /* By event. */
	uint64_t taken; /* Before the filters. */
	uint64_t samples;
	uint64_t inferred;
	struct kt_marks marks;
	KT_VEC(struct kt_ticks) ticks;
	/* The event that time off the CPU counts for, which is a timer's if there is one; or
	 * KT_NONE. */
	uint32_t timed_event;
	uint32_t first_event; /* Of an earlier interval, or KT_NONE. */
	struct kt_map sleepers;
	struct kt_stack *scratch;
	KT_VEC(uint32_t) sites;
	uint32_t latest; /* The stack of the last event, if that was a sample and counted. */
};

/* The profile must stay in place. All of these fail only for lack of memory. */
bool kt_profile_init(struct kt_profile *profile, const struct kt_profile_options *options);
void kt_profile_deinit(struct kt_profile *profile);

/* Give it each event but the edges, after the replay has had it, and each span of the replay. */
bool kt_profile_event(struct kt_profile *profile, const struct kt_event *event);
bool kt_profile_span(struct kt_profile *profile, const struct kt_span *span);
/* Before the counts are read: adds the time of the threads that are still blocked. */
bool kt_profile_settle(struct kt_profile *profile, uint64_t time);
/* Forgets the stacks, for a new interval. */
bool kt_profile_reset(struct kt_profile *profile);
/* Forgets only stacks and their counts. Each value of `kept` starts with the number of one to keep.
 */
bool kt_profile_shed(struct kt_profile *profile, const struct kt_map *kept);

/* The first event that has had samples, or 0. */
uint32_t kt_profile_first_event(const struct kt_profile *profile);
/* The event of `other` that measures what the profile's first does, or KT_NONE. */
uint32_t kt_profile_counterpart(const struct kt_profile *profile, const struct kt_profile *other);

static inline struct kt_samples kt_profile_total(const struct kt_profile *profile, uint32_t event)
{
	return event < profile->totals.count ? profile->totals.at[event] : (struct kt_samples){ 0 };
}

static inline const struct kt_stack *kt_profile_stack(const struct kt_profile *profile,
						      uint32_t number, uint32_t *depth)
{
	*depth = (profile->stacks.strings.at[number].size - sizeof(struct kt_stack)) /
		 sizeof(uint32_t);
	return kt_intern_at(&profile->stacks, number);
}

/* A stack's sites from the leaf up, once the frames are named. They are lent until the next call.
 */
const uint32_t *kt_profile_sites(struct kt_profile *profile, uint32_t number, uint32_t *depth);

static inline void kt_marks_count(struct kt_marks *marks, const struct kt_sample *sample)
{
	uint64_t last = sample->frames ? sample->addresses[sample->frames - 1] : 0;

	marks->cut += last == KT_STACK_CUT;
	marks->broken += last == KT_STACK_BROKEN;
}

#endif
