/*
 * The state that the accounting rules work on.
 *
 * A CPU runs on three levels: hard IRQ, soft (softirqs, with tasklets and BH work inside them) and
 * thread (tasks, with work items and threaded handlers inside them). A level's clock is real time
 * less all that the levels above it have been charged, so it stands still while they run. Each
 * edge charges the time since its level's mark to whatever was innermost there, and moves the
 * mark. No field is written from two levels that can interrupt each other, so none needs an atomic.
 */
#ifndef KT_SHARED_STATE_H
#define KT_SHARED_STATE_H

#include "shared/stat.h"

#define KT_SOFTIRQS 10
#define KT_IRQ_DEPTH 4 /* A demultiplexing handler calls the handlers of other lines. */
#define KT_PARKED 4 /* Softirqs preempted on one CPU at a time, under PREEMPT_RT. */

enum kt_thread_kind {
	KT_THREAD_PLAIN,
	/* Other threads wait "behind" these three. */
	KT_THREAD_IRQ,
	KT_THREAD_SOFTIRQ,
	KT_THREAD_WORKER,
	KT_THREAD_IDLE,
	KT_THREAD_OTHER, /* Stands for all the threads that found no room in the table. */
};
#define KT_BEHIND 3

enum kt_thread_state { KT_ASLEEP, KT_WAITING, KT_RUNNING };

/* How a thread left its CPU. */
enum kt_leave {
	KT_LEAVE_RUNNABLE,
	KT_LEAVE_INTERRUPTIBLE, /* Where an IRQ thread rests between interrupts. */
	KT_LEAVE_BLOCKED,
	KT_LEAVE_IDLE, /* Where a worker rests between items. */
	KT_LEAVE_DEAD,
};

/* A span in progress. */
struct kt_open {
	uint64_t begin; /* 0 when there is none. */
	uint64_t self_ns;
	uint64_t wait_ns;
	uint32_t row;
	uint32_t
		cut; /* It began before tracing did: it has self time, and no count or wall time. */
};

enum kt_charge {
	KT_CHARGE_SELF_NS,
	KT_CHARGE_WAIT_NS,
	KT_CHARGE_WAITS,
	KT_CHARGE_TOLL_NS,
	KT_CHARGE_INLINE_NS,
	KT_CHARGE_BEHIND_NS, /* One for each of the KT_BEHIND kinds. */
	KT_CHARGES = KT_CHARGE_BEHIND_NS + KT_BEHIND,
};

/* What a stretch of toll or of wait was due to. */
enum kt_blame {
	KT_BLAME_TOLL, /* The taker is a row: a hard IRQ, or a softirq that one raised. */
	KT_BLAME_WORK, /* A wait behind a row, in an IRQ thread, ksoftirqd or a worker. */
	KT_BLAME_CGROUP, /* A wait behind a cgroup's tasks, which may be its own. */
	KT_BLAME_IDLE, /* A wait while its CPU was idle. It has no taker, and nor has the next. */
	KT_BLAME_QUOTA, /* A wait while the cgroup, or one above it, was throttled. */
	KT_BLAMES,
};

/* It is never 0. Its low half is the taker. */
KT_INLINE uint64_t kt_blame_key(uint64_t cgroup, uint64_t blame, uint32_t taker)
{
	return (blame + 1) << 48 | cgroup << 32 | taker;
}

#define KT_BLAME_OF(key) ((uint32_t)((key) >> 48) - 1)
#define KT_BLAMED_CGROUP(key) ((uint16_t)((key) >> 32))

#define KT_TENURES 32

struct kt_tenure {
	uint64_t since;
	uint32_t blame;
	uint32_t taker;
};

/* What a thread, or a cgroup on one CPU, has used and paid. */
struct kt_bill {
	struct kt_peak wait_peak[2];
	uint64_t charges[KT_CHARGES];
};

struct kt_thread {
	uint8_t kind;
	uint8_t state;
	uint16_t cpu; /* Where it runs or waits. */
	uint16_t cgroup;
	uint16_t worked; /* A work item's edge was seen, so the next must match it. */
	uint64_t first_seen;
	uint64_t since; /* When its wait began. */
	uint64_t behind_mark[KT_BEHIND];
	uint64_t runs;
	uint64_t wall_ns;
	struct kt_peak run_peak[2];
	struct kt_bill bill;
	struct kt_open job; /* Its work item, or its run as an IRQ thread. */
	uint64_t job_off_cpu_ns;
	uint64_t job_left;
	/* An IRQ thread's top half writes the first three, and the thread's switches the last. */
	uint64_t kicked;
	uint32_t irq_row;
	uint16_t kicks;
	uint16_t kicks_taken;
};

/* One softirq vector on one CPU. A raise writes all but the last two fields. */
struct kt_raise {
	uint64_t first; /* The vector is pending while this is later than `entered`. */
	uint64_t since; /* Where the pending run's wait starts. */
	uint64_t again; /* The first raise to come once a pass had taken the pending one. */
	uint64_t last;
	uint32_t own; /* The running thread raised it, and no interrupt did. */
	uint32_t last_own;
	uint64_t entered;
	uint64_t served; /* The raise that the latest entry answered. */
	uint64_t unused;
};

/* One work struct. Queueing writes all but `taken`. */
struct kt_queued {
	uint64_t queued;
	uint64_t active;
	uint64_t older_queued;
	uint64_t older_active;
	uint64_t taken;
};

struct kt_soft {
	struct kt_open vector;
	struct kt_open item; /* A tasklet or a BH work item. */
	uint64_t off_cpu_ns;
	uint32_t own; /* It runs by the thread's own call: inline time, and no toll. */
};

struct kt_parked {
	struct kt_soft soft;
	uint64_t left; /* 0 when the place is free. */
	uint32_t thread;
};

enum kt_column {
	KT_COLUMN_TASK,
	KT_COLUMN_WORKQUEUE,
	KT_COLUMN_SOFTIRQ,
	KT_COLUMN_IRQ,
	KT_COLUMN_IDLE,
	KT_COLUMNS,
};

enum kt_level { KT_LEVEL_IRQ, KT_LEVEL_SOFT, KT_LEVEL_THREAD, KT_LEVELS };

struct kt_cpu {
	uint32_t bank;
	uint16_t number;
	uint8_t billed; /* Threads and cgroups are charged for their time on this CPU. */
	uint8_t times_turns; /* Also the wall time of their turns, and the longest. */

	uint32_t irq_depth;
	uint8_t irq_seen;
	uint8_t line_handled;
	uint8_t soft_seen;
	uint64_t irq_ns;
	uint64_t irq_mark;

	uint64_t soft_ns[2]; /* By kt_soft.own. */
	uint64_t soft_mark;
	uint64_t soft_entered;
	struct kt_soft soft;

	uint32_t thread; /* The host's handle of the running thread. */
	uint16_t thread_kind;
	uint16_t parked_count;
	uint64_t switched;
	/* Cgroups plus one, or 0: the one that pays toll, and the one whose tenure it is. */
	uint32_t payer;
	uint32_t tenant;
	uint64_t tenure_since;
	uint64_t own_wait_ns; /* The tenant's waits within its tenure, yet to be booked. */
	uint64_t found; /* When a switch last turned out to have been missed. */
	uint64_t missed_switches;
	uint64_t thread_mark;
	uint64_t toll_mark;
	uint64_t inline_mark;
	uint64_t columns[KT_COLUMNS]; /* The thread level's part of the ledger. */
	uint64_t unmatched[KT_LEVELS];

	struct kt_open irq[KT_IRQ_DEPTH];
	struct kt_parked parked[KT_PARKED];
	struct kt_raise raises[KT_SOFTIRQS] KT_CACHE_LINE;

	/* How long kernel threads have held this CPU. Wakers read it, under the run queue's lock.
	 */
	struct {
		uint64_t ns[KT_BEHIND];
		uint64_t since;
		uint32_t kind; /* KT_THREAD_PLAIN while none does. */
	} held KT_CACHE_LINE;

	uint64_t tenure KT_CACHE_LINE; /* The number of the latest. */
	struct kt_tenure tenures[KT_TENURES];
};

/* A wait that began before a missed switch on its CPU may have ended unseen. */
KT_INLINE bool kt_is_waiting(const struct kt_thread *thread, const struct kt_cpu *cpu)
{
	return thread->state == KT_WAITING && thread->since >= cpu->found;
}

KT_INLINE uint64_t kt_waiting_since(const struct kt_thread *thread, const struct kt_cpu *cpu)
{
	return kt_is_waiting(thread, cpu) ? thread->since : KT_NEVER;
}

KT_INLINE uint64_t kt_open_wait(const struct kt_thread *thread, const struct kt_cpu *cpu,
				uint64_t now)
{
	return cpu->billed && kt_is_waiting(thread, cpu) ? kt_elapsed(thread->since, now) : 0;
}

#endif
