/* Edges: the things that happen, in the form in which the BPF programs stream them. */
#ifndef KT_SHARED_EDGE_H
#define KT_SHARED_EDGE_H

#include "shared/compiler.h"

enum kt_edge_kind {
	/* Kind                   arg     id       flags */
	KT_EDGE_IRQ_BEGIN, /*     row */
	KT_EDGE_IRQ_END, /*                        kt_irq_result */
	KT_EDGE_KICK, /*          row     thread   KT_KICK_FRESH */
	KT_EDGE_RAISE, /*         vector */
	KT_EDGE_SOFTIRQ_BEGIN, /* row     vector */
	KT_EDGE_SOFTIRQ_END,
	KT_EDGE_ITEM_BEGIN, /*    row     work     kt_start */
	KT_EDGE_ITEM_END,
	KT_EDGE_QUEUE, /*                 work */
	KT_EDGE_ACTIVATE, /*              work */
	KT_EDGE_WORK_BEGIN, /*    row     work     kt_start */
	KT_EDGE_WORK_END,
	KT_EDGE_WAKE, /*          CPU     thread */
	KT_EDGE_SWITCH, /*                next     kt_leave */
	KT_EDGE_FOUND, /*                 thread   KT_FOUND_OFFLINE: a switch to it was not seen */
	KT_EDGE_OPEN, /*                  thread   The CPU's edges are whole from here on. */
	KT_EDGE_RESUME, /*        row              kt_resume: a span found open at KT_EDGE_OPEN */
	KT_EDGE_SETTLE, /* Open spans are charged up to here. */
	KT_EDGE_INTERVAL, /* The same, and a new interval starts. */
	KT_EDGE_CLOSE, /* The CPU's edges stop: tracing ended. */
	KT_EDGE_GAP, /* The CPU's edges stop: a ring was full. */
	KT_EDGE_THROTTLED, /*             ns       Of the wait that the next switch ends. */
	/* These three are of no span. Their `arg` is a function or a device. */
	KT_EDGE_CALLBACK, /*      cause   ns       kt_callback_kind: it has just returned */
	KT_EDGE_SEND, /*          cause   CPU      kt_send */
	KT_EDGE_POLL, /*          cause   packets */
	KT_EDGE_KINDS,
};

enum kt_callback_kind { KT_CALLBACK_HRTIMER, KT_CALLBACK_TIMER, KT_CALLBACK_CALL, KT_CALLBACKS };

enum kt_send { KT_SEND_CALL, KT_SEND_RESCHEDULE };

enum kt_irq_result {
	KT_IRQ_HANDLED = 1,
	KT_IRQ_LAST = 2, /* No further handler shares the line. */
	KT_IRQ_WOKE_THREAD = 4,
};

/* The kick asks for one more run of the handler; others join a run that has yet to start. */
#define KT_KICK_FRESH 1

/* No tracepoint fires on a CPU that is going offline, so that switch is no loss. */
#define KT_FOUND_OFFLINE 1

enum kt_start {
	KT_START_QUEUED = 1, /* A work item, whose queueing can be looked up; else a tasklet. */
	KT_START_PENDING = 2, /* It had been queued anew by the time that it started. */
};

enum kt_resume { KT_RESUME_ITEM = 1, KT_RESUME_OWN = 2 };

#define KT_EDGE_ARG_LIMIT (1U << 13)
#define KT_EDGE_ID_MASK ((1ULL << 40) - 1)

struct kt_edge {
	uint64_t stamp; /* The time, under a top bit that flips with each lap of the ring. */
	uint64_t word;
};

#define KT_EDGE_LAP (1ULL << 63)

KT_INLINE uint64_t kt_edge_word(uint64_t kind, uint64_t flags, uint64_t arg, uint64_t id)
{
	return kind | flags << 6 | arg << 11 | id << 24;
}

#define KT_EDGE_KIND(word) ((word)&63)
#define KT_EDGE_FLAGS(word) ((word) >> 6 & 31)
#define KT_EDGE_ARG(word) ((word) >> 11 & (KT_EDGE_ARG_LIMIT - 1))
#define KT_EDGE_ID(word) ((word) >> 24)

#endif
