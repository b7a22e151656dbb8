/*
 * What each CPU runs, as slices that nest: a thread's turn, its work item, a softirq, a tasklet and
 * hard IRQs. A slice is a span, or a piece of one that left the CPU or outlasted the window. They
 * come from watching the replay's state, so they follow its rules.
 */
#ifndef KT_ANALYSIS_SLICES_H
#define KT_ANALYSIS_SLICES_H

#include "analysis/filter.h"
#include "analysis/replay.h"

enum kt_depth {
	KT_DEPTH_TASK,
	KT_DEPTH_JOB,
	KT_DEPTH_SOFTIRQ,
	KT_DEPTH_ITEM,
	KT_DEPTH_IRQ,
	KT_DEPTHS = KT_DEPTH_IRQ + KT_IRQ_DEPTH,
};

/* What a slice is of. Its bytes are its key. */
struct kt_subject {
	uint32_t work; /* Or KT_DOING_TASK; or KT_DOING_UNKNOWN, where edges were lost. */
	uint32_t tid;
	char comm[sizeof((struct kt_identity){ 0 }.comm)];
};

struct kt_slice {
	uint64_t begin;
	uint64_t span_begin; /* 0 if there is no slice. */
	uint64_t wait_ns; /* Only a span's first piece has it. */
	uint32_t subject; /* KT_NONE if it is filtered out. */
	uint16_t cpu;
	uint16_t depth;
};

/* Each CPU's time by the ledger's columns, in steps that double when there are too many. */
struct kt_loads {
	uint32_t shift; /* A step is 1 << shift nanoseconds. */
	size_t most_steps;
	size_t most_cells; /* Of all CPUs. */
	size_t cells;
};

struct kt_sliced_cpu {
	struct kt_slice open[KT_DEPTHS];
	uint32_t depths; /* None is open from here on. */
	uint32_t column;
	bool is_renamed;
	uint64_t now;
	KT_VEC(struct kt_load { uint64_t ns[KT_COLUMN_IDLE]; }) loads;
};

/* The first seven are given, and the rest starts as zeros. */
struct kt_slices {
	const struct kt_catalog *catalog;
	const struct kt_filter *filter;
	const struct kt_tally *tally;
	uint64_t start; /* If it is before the recording's, it becomes that. */
	struct kt_loads loads;
	/* `end` is 0 at its beginning. False means that memory ran out. */
	bool (*on_slice)(void *context, const struct kt_slice *slice, uint64_t end);
	void *context;

	bool started;
	struct kt_intern subjects;
	/* These two hold subjects plus two, or 1 for one that is filtered out. */
	KT_VEC(uint32_t) of_works;
	KT_VEC(uint32_t) of_threads;
	KT_VEC(struct kt_sliced_cpu) cpus;
};

void kt_slices_deinit(struct kt_slices *slices);

/* Give it each event after the replay has had it. These fail only for lack of memory. */
bool kt_slices_event(struct kt_slices *slices, const struct kt_replay *replay,
		     const struct kt_event *event);
/* Ends those that are open, with the tally. */
bool kt_slices_end(struct kt_slices *slices);

static inline const struct kt_subject *kt_subject(const struct kt_slices *slices, uint32_t number)
{
	return kt_intern_at(&slices->subjects, number);
}

/* `title` is room for a work's name. */
const char *kt_subject_name(const struct kt_slices *slices, uint32_t number,
			    char title[KT_TITLE_MAX]);
/* KT_CLASSES where edges were lost. */
enum kt_class kt_subject_class(const struct kt_slices *slices, uint32_t number);

#endif
