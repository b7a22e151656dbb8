/*
 * Work items. Queueing pairs with a start by the struct's address, on any CPU; a start pairs with
 * its end by the worker, which may sleep and migrate in between.
 *
 * Two queueings with no start between mean either that the first was cancelled, which has no
 * tracepoint, or that the second slipped in just before the first one's start. The struct's
 * pending bit at that start tells which.
 */
#ifndef KT_SHARED_RULES_WORK_H
#define KT_SHARED_RULES_WORK_H

#include "shared/rules/thread.h"

KT_INLINE uint64_t kt_work_queue(struct kt_host *host, struct kt_queued *mark)
{
	uint64_t now = kt_host_clock(host);

	mark->older_active = mark->active;
	mark->older_queued = mark->queued;
	KT_BARRIER();
	mark->queued = now;
	mark->active = 0;
	return now;
}

KT_INLINE uint64_t kt_work_activate(struct kt_host *host, struct kt_queued *mark)
{
	mark->active = kt_host_clock(host);
	return mark->active;
}

/* Takes the queueing that a start at `now` answers, and returns the wait. */
KT_INLINE uint64_t kt_work_take(struct kt_host *host, struct kt_queued *mark, uint32_t row,
				uint32_t start, uint64_t now)
{
	uint64_t queued, active;
	struct kt_stat *stat;

	if (!mark)
		return KT_UNKNOWN;
	active = KT_READ(mark->active);
	queued = KT_READ(mark->queued);
	if (queued > now || (start & KT_START_PENDING && mark->older_queued > mark->taken)) {
		queued = mark->older_queued;
		active = mark->older_active;
	}
	if (queued <= mark->taken)
		return KT_UNKNOWN;
	mark->taken = queued;
	stat = kt_host_stat(host, row);
	if (stat && active <= now)
		stat->sums[KT_SUM_HELD_NS] += kt_elapsed(queued, active);
	return kt_elapsed(queued, now);
}

KT_INLINE uint64_t kt_bh_work_begin(struct kt_host *host, struct kt_cpu *cpu, uint32_t row,
				    struct kt_queued *mark, uint32_t start)
{
	struct kt_instant at = kt_soft_instant(host, cpu);

	kt_item_begin(host, cpu, row, &at, kt_work_take(host, mark, row, start, at.now));
	return at.now;
}

KT_INLINE uint64_t kt_work_begin(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *worker,
				 uint32_t row, struct kt_queued *mark, uint32_t start)
{
	struct kt_instant at = kt_thread_instant(host, cpu);

	if (KT_RARELY(!kt_thread_is_one(worker)))
		return at.now;
	if (KT_RARELY(worker->job.begin) && !worker->job.cut)
		cpu->unmatched[KT_LEVEL_THREAD]++;
	kt_thread_charge(host, cpu, worker, &at);
	worker->kind = KT_THREAD_WORKER;
	worker->worked = 1;
	worker->job_off_cpu_ns = 0;
	kt_tenure_of_work(host, cpu, row, at.now);
	kt_span_begin(host, cpu, &worker->job, row, at.now,
		      kt_work_take(host, mark, row, start, at.now));
	return at.now;
}

KT_INLINE uint64_t kt_work_end(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *worker)
{
	struct kt_instant at = kt_thread_instant(host, cpu);

	if (KT_RARELY(!worker->job.begin))
		cpu->unmatched[KT_LEVEL_THREAD] += worker->worked;
	else
		kt_job_end(host, cpu, worker, kt_thread_charge(host, cpu, worker, &at), at.now);
	worker->worked = kt_thread_is_one(worker);
	return at.now;
}

#endif
