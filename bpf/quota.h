/*
 * Throttling has no tracepoint, but a group's run queue has a clock of how long it, or a group
 * above it, has been throttled. That is read as a wait begins and as it ends.
 */
#ifndef KT_BPF_QUOTA_H
#define KT_BPF_QUOTA_H

#include "host.h"

#define DIRECT(pointer, field) ((pointer)->field)
#define PROBED(pointer, field) BPF_CORE_READ(pointer, field)

/* The first clock is real time. The others stand in on kernels that lack it. */
#define THROTTLED_CLOCK(queue, READ)                                                        \
	({                                                                                  \
		struct cfs_rq___old *old_ = (void *)(queue);                                \
		uint64_t ns_;                                                               \
                                                                                            \
		if (bpf_core_field_exists((queue)->throttled_clock_self_time)) {            \
			uint64_t since_ = READ(queue, throttled_clock_self);                \
                                                                                            \
			ns_ = READ(queue, throttled_clock_self_time);                       \
			if (KT_RARELY(since_))                                              \
				ns_ += kt_elapsed(since_, BPF_CORE_READ(queue, rq, clock)); \
		} else if (bpf_core_field_exists((queue)->throttled_clock_pelt_time)) {     \
			ns_ = READ(queue, throttled_clock_pelt_time);                       \
			if (KT_RARELY(READ(queue, throttle_count)))                         \
				ns_ += kt_elapsed(READ(queue, throttled_clock_pelt),        \
						  BPF_CORE_READ(queue, rq, clock_pelt) -    \
							  BPF_CORE_READ(queue, rq,          \
									lost_idle_time));   \
		} else {                                                                    \
			ns_ = READ(old_, throttled_clock_task_time);                        \
			if (KT_RARELY(READ(queue, throttle_count)))                         \
				ns_ += kt_elapsed(READ(old_, throttled_clock_task),         \
						  BPF_CORE_READ(queue, rq, clock_task));    \
		}                                                                           \
		ns_;                                                                        \
	})

KT_INLINE bool has_quotas(void)
{
	return settings.blames && bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count);
}

/* The task pointers must be ones whose type the verifier knows. */
KT_INLINE void mark_quota(struct kt_slot *slot, struct task_struct *task)
{
	struct cfs_rq *queue;

	if (!has_quotas())
		return;
	queue = task->se.cfs_rq;
	slot->run_queue = (uint64_t)queue;
	slot->throttled_mark = THROTTLED_CLOCK(queue, DIRECT);
}

KT_ONCE uint64_t throttled_clock_of(uint64_t run_queue)
{
	struct cfs_rq *queue = (struct cfs_rq *)run_queue;

	return has_quotas() ? THROTTLED_CLOCK(queue, PROBED) : 0;
}

/* A thread is often moved to another CPU once its queue is let go. */
KT_INLINE uint64_t throttled_since_mark(const struct kt_slot *slot, struct task_struct *task)
{
	struct cfs_rq *queue;

	if (!has_quotas() || task->prio < MAX_RT_PRIO)
		return 0;
	queue = task->se.cfs_rq;
	return kt_elapsed(slot->throttled_mark, slot->run_queue == (uint64_t)queue ?
							THROTTLED_CLOCK(queue, DIRECT) :
							throttled_clock_of(slot->run_queue));
}

#endif
