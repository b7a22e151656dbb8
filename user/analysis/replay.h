/*
 * Runs the kernel's own accounting rules over a stream of events. It knows what each CPU is doing
 * at the time of the last event, tells of each span as it ends, and can fill a tally.
 */
#ifndef KT_ANALYSIS_REPLAY_H
#define KT_ANALYSIS_REPLAY_H

#include "model/event.h"
#include "model/tally.h"

/* What a CPU is doing is a work's number in the catalog, or one of these. */
#define KT_DOING_TASK (KT_NONE - 1)
#define KT_DOING_IDLE (KT_NONE - 2)
#define KT_DOING_UNKNOWN (KT_NONE - 3) /* Its edges were lost. */

struct kt_replayed_thread {
	struct kt_thread_reading reading;
	uint64_t wait_ns; /* Before its present turn on a CPU. */
	uint64_t self_mark;
};

struct kt_span {
	uint32_t work; /* KT_DOING_TASK for a thread's turn on a CPU. */
	uint32_t cpu;
	uint64_t begin;
	uint64_t end;
	uint64_t self_ns;
	uint64_t wait_ns;
	const struct kt_replayed_thread *thread; /* The one that was on the CPU. */
};

struct kt_replay_options {
	struct kt_tally *tally; /* NULL if no figures are wanted. */
	/* May be NULL. False means that memory ran out. */
	bool (*on_span)(void *context, const struct kt_span *span);
	void *context;
};

struct kt_replay;

/* These fail only for lack of memory. */
struct kt_replay *kt_replay_create(const struct kt_replay_options *options);
void kt_replay_destroy(struct kt_replay *replay);
bool kt_replay_event(struct kt_replay *replay, const struct kt_event *event);
/* Completes the tally, once, after the last event. */
bool kt_replay_finish(struct kt_replay *replay);

/* What the CPU does below the hard IRQ level. */
uint32_t kt_replay_doing(const struct kt_replay *replay, uint32_t cpu);
/* Its innermost hard IRQ and its thread. Either may be NULL. */
const struct kt_open *kt_replay_irq(const struct kt_replay *replay, uint32_t cpu);
const struct kt_replayed_thread *kt_replay_thread(const struct kt_replay *replay, uint32_t cpu);

#endif
