/* Which BPF programs a run needs, and what is lost without each tracepoint. */
#ifndef KT_CAPTURE_PROGRAMS_H
#define KT_CAPTURE_PROGRAMS_H

#include "capture/features.h"
#include "model/catalog.h"

struct bpf_object;

/* Self time needs the spans of every level, so those are always traced. These are extra. */
enum kt_need {
	KT_NEED_RAISES = 1,
	KT_NEED_QUEUEING = 2,
	KT_NEED_SWITCHES = 4, /* For work items and IRQ threads. */
	KT_NEED_TASKS = 8, /* Every thread and cgroup, and the ledger. */
	KT_NEED_WAKEUPS = 16,
	KT_NEED_TURNS = 32, /* The wall time of threads' turns on a CPU. */
	KT_NEED_BLAME = 64, /* What each cgroup's toll and wait were due to. */
	KT_NEED_ALL = 127,
	KT_NEED_CAUSES = 128, /* Callbacks, IPIs' senders and NAPI polls, in the stream. */
};

/* What it takes to show these classes' times and waits. */
unsigned int kt_needs_of_classes(unsigned int classes);

/*
 * Turns on the programs for `needs`. A missing tracepoint is a note, or a failure if it
 * is vital.
 */
bool kt_programs_select(struct bpf_object *object, const struct kt_features *features,
			unsigned int needs, struct kt_catalog *catalog, struct kt_error *error);

#endif
