/*
 * Turns the samples of the kernel's tracepoints into edges, in the file's order. Such an edge still
 * names threads by their ids; the follower, which sees the edges in time order, completes it.
 *
 *   kind          arg              id
 *   IRQ_END       the handler      1 if it asked for its thread
 *   WAKE          the target CPU   the thread's id
 *   SWITCH        the next's name  its id
 */
#ifndef KT_RECORDING_TAPS_H
#define KT_RECORDING_TAPS_H

#include "model/catalog.h"
#include "model/merge.h"
#include "perfdata/file.h"

#define KT_TAP_FIELDS 3
#define KT_TAP_RECENT 256

enum kt_tap_group {
	KT_TAP_HANDLERS,
	KT_TAP_VECTORS,
	KT_TAP_SOFTIRQS,
	KT_TAP_RAISES,
	KT_TAP_TASKLETS,
	KT_TAP_WORK,
	KT_TAP_ACTIVATIONS,
	KT_TAP_QUEUEING,
	KT_TAP_SWITCHES,
	KT_TAP_WAKEUPS,
	KT_TAP_WAKINGS,
	KT_TAP_NEW_THREADS,
	KT_TAP_GROUPS,
};

/* How one event's samples become edges. */
struct kt_tap {
	bool on;
	bool ends; /* It is the end of a span. */
	bool of_softirq;
	uint8_t kind;
	uint8_t group;
	uint32_t work; /* Of a vector. */
	size_t least_size;
	struct kt_raw_field thread;
	struct kt_raw_field fields[KT_TAP_FIELDS];
};

/* A handler's end waits here until it is known whether another handler of the line follows. */
struct kt_line {
	bool held;
	uint32_t first; /* The line's first handler, while its handlers are being called. */
	uint32_t current;
	struct kt_event end;
};

struct kt_taps {
	struct kt_catalog *catalog;
	struct kt_merge *merge;
	bool swap;
	bool follows_tasks;
	unsigned int groups; /* Those that the file has. */
	unsigned int classes;
	KT_VEC(struct kt_tap) by_attr;
	uint32_t softirqs[KT_SOFTIRQS];
	uint32_t recent_handlers[KT_TAP_RECENT];
	struct kt_map functions;
	struct kt_intern comms;
	struct {
		char bytes[16];
		uint32_t number_plus_one;
	} recent_comms[KT_TAP_RECENT];
	uint64_t states[KT_LEAVE_DEAD + 1]; /* The bits of prev_state for each way to leave. */
	KT_VEC(struct kt_line) lines; /* By CPU. */
	uint32_t held;
};

/* Sets what the catalog lacks. All of these fail only for lack of memory. */
bool kt_taps_init(struct kt_taps *taps, const struct kt_file *file, struct kt_catalog *catalog,
		  struct kt_merge *merge);
void kt_taps_deinit(struct kt_taps *taps);

/* Where and when a tracepoint was hit. It is passed in registers. */
struct kt_hit {
	uint64_t time;
	uint32_t tid;
	uint32_t pid;
};

/* Does all that takes more than a lookup. */
bool kt_taps_add_slowly(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw,
			uint32_t cpu, struct kt_hit hit);

/* A copy of a whole event that was just put together would stall on its small fields. */
KT_INLINE bool kt_taps_put(struct kt_taps *taps, uint32_t cpu, struct kt_hit hit, uint32_t kind,
			   uint32_t flags, uint32_t arg, uint64_t id)
{
	struct kt_event *edge = kt_merge_place(taps->merge, hit.time);

	if (!edge)
		return false;
	edge->time = hit.time;
	edge->cpu = cpu;
	edge->type = KT_EVENT_EDGE;
	edge->kind = kind;
	edge->flags = flags;
	edge->arg = arg;
	edge->id = id;
	edge->on.tid = hit.tid;
	edge->on.pid = hit.pid;
	return true;
}

KT_INLINE bool kt_taps_add_softirq(struct kt_taps *taps, const struct kt_tap *tap, uint32_t cpu,
				   struct kt_hit hit, uint64_t vector)
{
	return vector >= KT_SOFTIRQS ||
	       kt_taps_put(taps, cpu, hit, tap->kind, 0,
			   tap->kind == KT_EDGE_RAISE ? vector : taps->softirqs[vector], vector);
}

/* `raw` has at least the tap's least size. `ids` are the sample's pid, and over it its tid. */
KT_INLINE bool kt_taps_add(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw,
			   bool swap, uint64_t time, uint32_t cpu, uint64_t ids)
{
	uint32_t thread = kt_load(raw.at + tap->thread.offset, 4, swap);
	/*
	 * The sample's ids are of the recorder's pid namespace, and the tracepoint's of
	 * the host's.
	 */
	struct kt_hit hit = { time, thread, ids >> 32 == thread ? ids : 0 };

	if (KT_RARELY(!tap->of_softirq || taps->held))
		return kt_taps_add_slowly(taps, tap, raw, cpu, hit);
	return kt_taps_add_softirq(taps, tap, cpu, hit,
				   kt_load(raw.at + tap->fields[0].offset, 4, swap));
}

/* Call it before the merge gives out the events up to `complete`. */
bool kt_taps_release(struct kt_taps *taps, uint64_t complete);
/* It is named by its address. KT_NONE when memory runs out. */
uint32_t kt_taps_function(struct kt_taps *taps, enum kt_form form, uint64_t address);

/* Notes each missing tracepoint that bears on those classes. */
void kt_taps_note_missing(const struct kt_taps *taps, unsigned int classes);
/* Lists the tracepoints that would give the classes which the file lacks. Returns `out`. */
const char *kt_taps_missing(const struct kt_taps *taps, unsigned int classes, char *out,
			    size_t size);

#endif
