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
#define KT_DOING_BLOCKED (KT_NONE - 4) /* Of a thread that is on no CPU. */

struct kt_replayed_thread {
	struct kt_thread_reading reading;
	uint64_t wait_ns; /* Before its present turn on a CPU. */
	uint64_t self_mark;
	uint64_t tallied_wait_ns; /* Of the wait that was open at the last cut. */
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

/* Hears of time as it is spent, also in spans that never end. False means that memory ran out. */
struct kt_replay_watcher {
	/* A stretch of some work's self time. It is taken to be in one piece. May be NULL. */
	bool (*on_charge)(void *context, const struct kt_span *stretch);
	/* A thread's toll, or its wait behind kernel work, on that CPU. */
	bool (*on_blame)(void *context, const struct kt_replayed_thread *thread, uint32_t cpu,
			 const struct kt_blamed *blamed);
	void *context;
};

struct kt_replay_options {
	struct kt_tally *tally; /* NULL if no figures are wanted. */
	const struct kt_cpus *billed_cpus; /* Where threads' time counts; NULL for everywhere. */
	/* May be NULL. False means that memory ran out. */
	bool (*on_span)(void *context, const struct kt_span *span);
	void *context;
	bool blames; /* The tally gets what cgroups' toll and waits were due to. */
	const struct kt_replay_watcher *watcher; /* It needs `blames`. May be NULL. */
};

struct kt_replay;

/* Its tables may take this much, which no recording of a real host comes near. */
#define KT_REPLAY_BYTES_MAX (1024ULL * 1024 * 1024)
#define KT_REPLAY_IS_FULL \
	"its CPUs, threads and kinds of work would take over 1 GiB, which is the limit"
/* Histogram buckets are 32 bits wide. */
#define KT_EVENTS_A_CUT (1ULL << 31)

/* These fail only for lack of memory. */
struct kt_replay *kt_replay_create(const struct kt_replay_options *options);
void kt_replay_destroy(struct kt_replay *replay);
bool kt_replay_event(struct kt_replay *replay, const struct kt_event *event);
/* Takes events while they are edges of up to that time, and sets `*count` to how many it took. */
bool kt_replay_edges(struct kt_replay *replay, const struct kt_event *events, size_t *count,
		     uint64_t until);
/* Adds all since the last cut to the tally, as of the tally's end. No later event may have come. */
bool kt_replay_cut(struct kt_replay *replay);

/* Charges every open span up to that time, which no event has passed. */
void kt_replay_settle_all(const struct kt_replay *replay, uint64_t time);

bool kt_replay_is_full(const struct kt_replay *replay);
/* When the oldest span or wait that is still open began, or KT_NEVER. Queued work is left out. */
uint64_t kt_replay_oldest(const struct kt_replay *replay);
/* The handle of the CPU's thread, or KT_NONE. */
uint32_t kt_replay_handle(const struct kt_replay *replay, uint32_t cpu);
/* NULL if no event has named that handle. */
const struct kt_replayed_thread *kt_replay_thread_of(const struct kt_replay *replay,
						     uint64_t handle);

/* What the CPU does below the hard IRQ level. */
uint32_t kt_replay_doing(const struct kt_replay *replay, uint32_t cpu);
/* Whether the open softirq runs by its thread's own call, or in ksoftirqd. */
bool kt_replay_is_inline(const struct kt_replay *replay, uint32_t cpu);
/* Its innermost hard IRQ and its thread. Either may be NULL. */
const struct kt_open *kt_replay_irq(const struct kt_replay *replay, uint32_t cpu);
const struct kt_replayed_thread *kt_replay_thread(const struct kt_replay *replay, uint32_t cpu);

/* Its thread, or the one before if that is `tid`: a switch is sampled after its edge. */
const struct kt_replayed_thread *kt_replay_sampled(const struct kt_replay *replay, uint32_t cpu,
						   uint32_t tid);

#endif
