/*
 * The thread level: wake-ups, switches, and the ledger. Wake-ups and switches run under the run
 * queue's lock, which also keeps two CPUs from writing one thread at a time.
 */
#ifndef KT_SHARED_RULES_THREAD_H
#define KT_SHARED_RULES_THREAD_H

#include "shared/rules/irq.h"
#include "shared/rules/soft.h"

KT_INLINE struct kt_instant kt_instant_at(const struct kt_cpu *cpu, uint64_t now)
{
	return (struct kt_instant){ now, cpu->irq_ns, { cpu->soft_ns[0], cpu->soft_ns[1] } };
}

KT_INLINE uint64_t kt_above_threads(const struct kt_instant *at)
{
	return at->irq_ns + at->soft_ns[0] + at->soft_ns[1];
}

KT_INLINE struct kt_instant kt_thread_instant(struct kt_host *host, const struct kt_cpu *cpu)
{
	struct kt_instant at = { 0 }, after;

	for (int try = 0; try < KT_TRIES; try++) {
		KT_BARRIER();
		at = kt_instant_at(cpu, 0);
		KT_BARRIER();
		at.now = kt_host_clock(host);
		KT_BARRIER();
		after = kt_instant_at(cpu, 0);
		if (!KT_RARELY(kt_above_threads(&at) != kt_above_threads(&after)))
			break;
	}
	return at;
}

/* A thread that stands for many, or for none, has no wait and no span of its own. */
KT_INLINE bool kt_thread_is_one(const struct kt_thread *thread)
{
	return thread->kind < KT_THREAD_IDLE;
}

KT_INLINE void kt_bill_add(struct kt_thread *thread, struct kt_bill *cgroup, uint32_t charge,
			   uint64_t amount)
{
	thread->bill.charges[charge] += amount;
	cgroup->charges[charge] += amount;
}

/* Charges the running thread, or its job, up to `at`. Returns the job's row. */
KT_INLINE struct kt_stat *kt_thread_charge(struct kt_host *host, struct kt_cpu *cpu,
					   struct kt_thread *thread, const struct kt_instant *at)
{
	uint64_t self = kt_advance(&cpu->thread_mark, at->now - kt_above_threads(at));
	uint64_t toll = kt_advance(&cpu->toll_mark, at->irq_ns + at->soft_ns[0]);
	uint64_t own = kt_advance(&cpu->inline_mark, at->soft_ns[1]);
	struct kt_stat *stat = 0;
	struct kt_bill *cgroup;

	if (thread->kind == KT_THREAD_IDLE) {
		cpu->columns[KT_COLUMN_IDLE] += self;
		return 0;
	}
	/* An IRQ thread is known by its first kick, which may find it running. */
	if (KT_RARELY(thread->kind == KT_THREAD_IRQ) && !thread->job.begin)
		kt_span_resume(&thread->job, kt_host_local_row(host, thread->irq_row), at->now);
	if (KT_RARELY(thread->job.begin)) {
		if (thread->kind == KT_THREAD_IRQ)
			cpu->columns[KT_COLUMN_IRQ] += self;
		else
			cpu->columns[KT_COLUMN_WORKQUEUE] += self;
		stat = kt_span_charge(host, &thread->job, self);
		self = 0;
	}
	cpu->columns[KT_COLUMN_TASK] += self;
	if (!cpu->billed)
		return stat;
	cgroup = kt_host_cgroup_bill(host, thread->cgroup);
	if (!cgroup)
		return stat;
	kt_bill_add(thread, cgroup, KT_CHARGE_SELF_NS, self);
	if (KT_RARELY(toll | own)) {
		kt_bill_add(thread, cgroup, KT_CHARGE_TOLL_NS, toll);
		kt_bill_add(thread, cgroup, KT_CHARGE_INLINE_NS, own);
	}
	return stat;
}

KT_INLINE void kt_wait_begin(struct kt_thread *thread, const struct kt_cpu *target, uint64_t now)
{
	thread->since = now;
	thread->cpu = target->number;
	for (uint32_t i = 0; i < KT_BEHIND; i++)
		thread->behind_mark[i] = target->held.ns[i];
	if (KT_RARELY(target->held.kind))
		for (uint32_t i = 0; i < KT_BEHIND; i++)
			if (target->held.kind == i + 1)
				thread->behind_mark[i] += kt_elapsed(target->held.since, now);
	KT_BARRIER();
	thread->state = KT_WAITING;
}

/* Wake-ups also come for threads that run or wait already. Those return 0, and are no edge. */
KT_INLINE uint64_t kt_wake(struct kt_host *host, struct kt_thread *thread,
			   const struct kt_cpu *target)
{
	uint64_t now;

	if (thread->state != KT_ASLEEP || !kt_thread_is_one(thread))
		return 0;
	now = kt_host_clock(host);
	kt_wait_begin(thread, target, now);
	return now;
}

KT_INLINE void kt_wait_end(struct kt_host *host, const struct kt_cpu *cpu, struct kt_thread *thread,
			   uint64_t now)
{
	struct kt_bill *cgroup = kt_host_cgroup_bill(host, thread->cgroup);
	uint64_t ns = kt_elapsed(thread->since, now);

	if (!cgroup)
		return;
	kt_bill_add(thread, cgroup, KT_CHARGE_WAIT_NS, ns);
	kt_bill_add(thread, cgroup, KT_CHARGE_WAITS, 1);
	kt_peak_offer(&thread->bill.wait_peak[cpu->bank & 1], ns, now);
	kt_peak_offer(&cgroup->wait_peak[cpu->bank & 1], ns, now);
	kt_host_cgroup_waited(host, cgroup, thread->cgroup, ns);
	/* The marks of a thread that moved while it waited are another CPU's. */
	if (KT_RARELY(cpu->held.since > thread->since) && thread->cpu == cpu->number)
		for (uint32_t i = 0; i < KT_BEHIND; i++)
			kt_bill_add(thread, cgroup, KT_CHARGE_BEHIND_NS + i,
				    kt_elapsed(thread->behind_mark[i], cpu->held.ns[i]));
}

KT_INLINE void kt_job_end(struct kt_host *host, const struct kt_cpu *cpu, struct kt_thread *thread,
			  struct kt_stat *stat, uint64_t now)
{
	kt_span_end(host, cpu, &thread->job, stat, now, thread->job_off_cpu_ns);
	thread->job_off_cpu_ns = 0;
}

/*
 * No tracepoint marks a threaded handler. Its span lasts from the thread's arrival on a CPU to its
 * rest, and covers one run for each fresh kick. A secondary thread has no kicks of its own.
 */
KT_INLINE void kt_job_leave(struct kt_host *host, const struct kt_cpu *cpu,
			    struct kt_thread *thread, struct kt_stat *stat, uint32_t leave,
			    uint64_t now)
{
	thread->job_left = now;
	if (thread->kind != KT_THREAD_IRQ) {
		/* A worker names its item for a moment after the end's tracepoint. */
		if (thread->job.cut && leave == KT_LEAVE_IDLE)
			kt_job_end(host, cpu, thread, 0, now);
	} else if (leave == KT_LEAVE_INTERRUPTIBLE || leave == KT_LEAVE_DEAD) {
		uint16_t kicks = KT_READ(thread->kicks);
		uint16_t runs = thread->kicked ? kicks - thread->kicks_taken : 1;

		thread->kicks_taken = kicks;
		if (stat && runs)
			stat->sums[KT_SUM_MERGED] += runs - !thread->job.cut;
		kt_job_end(host, cpu, thread, runs ? stat : 0, now);
	}
}

KT_INLINE void kt_job_arrive(struct kt_host *host, const struct kt_cpu *cpu,
			     struct kt_thread *thread, uint64_t now)
{
	if (thread->job.begin) {
		thread->job.row = kt_host_local_row(host, thread->job.row);
		if (thread->job_left)
			thread->job_off_cpu_ns += kt_elapsed(thread->job_left, now);
	} else if (thread->kind == KT_THREAD_IRQ) {
		bool kicked = thread->kicks != thread->kicks_taken;

		kt_span_begin(host, cpu, &thread->job, kt_host_local_row(host, thread->irq_row),
			      now, kicked ? kt_elapsed(thread->kicked, now) : KT_UNKNOWN);
	}
}

KT_INLINE void kt_hold(struct kt_cpu *cpu, uint32_t kind, uint64_t now)
{
	for (uint32_t i = 0; i < KT_BEHIND; i++)
		if (cpu->held.kind == i + 1)
			cpu->held.ns[i] += kt_elapsed(cpu->held.since, now);
	cpu->held.kind = kind;
	cpu->held.since = now;
}

KT_INLINE void kt_thread_seat(struct kt_cpu *cpu, struct kt_thread *thread, uint32_t handle,
			      uint64_t now)
{
	uint32_t holder = thread->kind <= KT_BEHIND ? thread->kind : KT_THREAD_PLAIN;

	if (KT_RARELY(holder | cpu->held.kind))
		kt_hold(cpu, holder, now);
	cpu->thread = handle;
	cpu->thread_kind = thread->kind;
	cpu->switched = now;
}

/* Charges the upper levels' open spans. Nothing else may run on the CPU if one is open. */
KT_INLINE struct kt_instant kt_settle_above(struct kt_host *host, struct kt_cpu *cpu, uint64_t now)
{
	if (KT_RARELY(cpu->irq_depth))
		kt_irq_charge(host, cpu, now);
	if (KT_RARELY(cpu->soft.vector.begin)) {
		struct kt_instant at = kt_instant_at(cpu, now);

		kt_soft_charge(host, cpu, kt_soft_innermost(cpu), &at);
	}
	return kt_instant_at(cpu, now);
}

KT_INLINE uint64_t kt_switch(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *prev,
			     uint32_t leave, struct kt_thread *next, uint32_t next_handle)
{
	uint64_t now = kt_host_clock(host);
	struct kt_instant at;
	struct kt_stat *stat;
	bool waited;

	if (KT_RARELY(cpu->irq_depth)) {
		cpu->unmatched[KT_LEVEL_IRQ] += cpu->irq_depth;
		cpu->irq_depth = 0;
	}
	at = kt_settle_above(host, cpu, now);
	if (KT_RARELY(cpu->soft.vector.begin))
		kt_soft_park(cpu, now);
	stat = kt_thread_charge(host, cpu, prev, &at);
	prev->runs += cpu->billed;
	if (KT_RARELY(cpu->times_turns)) {
		uint64_t ns = kt_elapsed(cpu->switched, now);

		prev->wall_ns += ns;
		kt_peak_offer(&prev->run_peak[cpu->bank & 1], ns, now);
	}
	if (KT_RARELY(prev->job.begin))
		kt_job_leave(host, cpu, prev, stat, leave, now);

	kt_thread_seat(cpu, next, next_handle, now);
	if (KT_RARELY(cpu->parked_count))
		kt_soft_unpark(cpu, now);
	if (leave == KT_LEAVE_RUNNABLE && kt_thread_is_one(prev))
		kt_wait_begin(prev, cpu, now);
	else
		prev->state = KT_ASLEEP;

	/* The state changes first, or a reader could count one wait as both open and over. */
	waited = kt_is_waiting(next, cpu);
	next->state = KT_RUNNING;
	KT_BARRIER();
	if (waited && cpu->billed)
		kt_wait_end(host, cpu, next, now);
	next->cpu = cpu->number;
	if (KT_RARELY(next->kind != KT_THREAD_PLAIN))
		kt_job_arrive(host, cpu, next, now);
	return now;
}

/* For a thread that no switch has brought. */
KT_INLINE void kt_seat_found(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *thread,
			     uint32_t handle, uint64_t now)
{
	kt_thread_seat(cpu, thread, handle, now);
	thread->state = KT_RUNNING;
	thread->cpu = cpu->number;
	if (thread->job.begin)
		thread->job.row = kt_host_local_row(host, thread->job.row);
	kt_tenure_of_thread(host, cpu, thread, now);
}

/*
 * The CPU turns out to run `thread` and not `believed`: the kernel did not report a switch. When
 * that was is not known, so the time that has yet to be charged goes to the thread that is there.
 */
KT_INLINE uint64_t kt_found(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *believed,
			    struct kt_thread *thread, uint32_t handle, uint32_t flags)
{
	uint64_t now = kt_host_clock(host);

	if (believed->state == KT_RUNNING && believed->cpu == cpu->number)
		believed->state = KT_ASLEEP;
	cpu->found = now;
	cpu->missed_switches += !(flags & KT_FOUND_OFFLINE);
	kt_seat_found(host, cpu, thread, handle, now);
	return now;
}

/* Starts to account for a CPU that runs `thread`, forgetting whatever was open on it. */
KT_INLINE uint64_t kt_open(struct kt_host *host, struct kt_cpu *cpu, struct kt_thread *thread,
			   uint32_t handle)
{
	struct kt_instant at = kt_instant_at(cpu, kt_host_clock(host));

	cpu->irq_depth = cpu->irq_seen = cpu->soft_seen = cpu->parked_count = 0;
	cpu->soft.vector.begin = cpu->soft.item.begin = 0;
	for (int i = 0; i < KT_PARKED; i++)
		cpu->parked[i].left = 0;
	cpu->thread_mark = at.now - kt_above_threads(&at);
	cpu->toll_mark = at.irq_ns + at.soft_ns[0];
	cpu->inline_mark = at.soft_ns[1];
	kt_seat_found(host, cpu, thread, handle, at.now);
	return at.now;
}

/*
 * Charges every open span up to now. It runs either on the thread level, or with interrupts off
 * at a moment when no other edge is under way on the CPU.
 */
KT_INLINE struct kt_instant kt_settle(struct kt_host *host, struct kt_cpu *cpu,
				      struct kt_thread *thread)
{
	struct kt_instant at = kt_thread_instant(host, cpu);

	if (cpu->irq_depth || cpu->soft.vector.begin)
		at = kt_settle_above(host, cpu, at.now);
	kt_thread_charge(host, cpu, thread, &at);
	if (kt_host_blames(host))
		kt_blame_own_waits(host, cpu);
	return at;
}

/* The CPU's ledger, given the instant that kt_settle() returned. */
KT_INLINE void kt_ledger(const struct kt_cpu *cpu, const struct kt_instant *at,
			 uint64_t columns[KT_COLUMNS])
{
	for (int i = 0; i < KT_COLUMNS; i++)
		columns[i] = cpu->columns[i];
	columns[KT_COLUMN_IRQ] += at->irq_ns;
	columns[KT_COLUMN_SOFTIRQ] += at->soft_ns[0] + at->soft_ns[1];
}

#endif
