/*
 * What a cgroup's toll and wait were due to.
 *
 * Toll is booked as it is spent. A wait is split when it ends, by the latest tenures of the CPU
 * that it began on. A tenure lasts while one cgroup, one piece of kernel work or idleness has the
 * CPU, so switches within a cgroup start none, and need just one sum.
 */
#ifndef KT_SHARED_RULES_BLAME_H
#define KT_SHARED_RULES_BLAME_H

#include "shared/rules/host.h"

#define KT_STRETCH_BITS 10

KT_INLINE void kt_blame_toll(struct kt_host *host, const struct kt_cpu *cpu, uint32_t level,
			     uint32_t row, uint64_t ns)
{
	if (kt_host_blames(host) && cpu->payer && ns)
		kt_host_blame(host, level, kt_blame_key(cpu->payer - 1, KT_BLAME_TOLL, row), ns);
}

KT_INLINE void kt_blame_own_waits(struct kt_host *host, struct kt_cpu *cpu)
{
	uint32_t cgroup = cpu->tenant - 1;

	if (cpu->own_wait_ns && cpu->billed)
		kt_host_blame(host, KT_LEVEL_THREAD, kt_blame_key(cgroup, KT_BLAME_CGROUP, cgroup),
			      cpu->own_wait_ns);
	cpu->own_wait_ns = 0;
}

KT_INLINE uint64_t kt_tenure_place(uint64_t number)
{
	KT_OPAQUE(number);
	return number & (KT_TENURES - 1);
}

KT_INLINE void kt_tenure_add(struct kt_cpu *cpu, uint32_t blame, uint32_t taker, uint64_t now)
{
	cpu->tenures[kt_tenure_place(cpu->tenure + 1)] = (struct kt_tenure){ now, blame, taker };
	KT_BARRIER();
	cpu->tenure++;
	cpu->tenure_since = now;
}

/* The thread has got the CPU, or has moved to another cgroup while it runs. */
KT_INLINE void kt_tenure_of_thread(struct kt_host *host, struct kt_cpu *cpu,
				   const struct kt_thread *thread, uint64_t now)
{
	uint32_t blame = KT_BLAME_CGROUP, taker = thread->cgroup;

	if (!kt_host_blames(host))
		return;
	kt_blame_own_waits(host, cpu);
	cpu->payer = cpu->billed ? thread->cgroup + 1 : 0;
	cpu->tenant = thread->kind == KT_THREAD_PLAIN ? thread->cgroup + 1 : 0;
	if (thread->kind == KT_THREAD_IDLE) {
		blame = KT_BLAME_IDLE;
		cpu->payer = taker = 0;
	} else if (thread->job.begin) {
		blame = KT_BLAME_WORK;
		taker = thread->job.row;
	}
	kt_tenure_add(cpu, blame, taker, now);
}

/* A worker or ksoftirqd begins some work. Its way there since the switch counts as part of that. */
KT_INLINE void kt_tenure_of_work(struct kt_host *host, struct kt_cpu *cpu, uint32_t row,
				 uint64_t now)
{
	struct kt_tenure *latest = &cpu->tenures[kt_tenure_place(cpu->tenure)];

	if (!kt_host_blames(host))
		return;
	if (latest->blame == KT_BLAME_CGROUP && !cpu->tenant)
		*latest = (struct kt_tenure){ latest->since, KT_BLAME_WORK, row };
	else if (latest->blame != KT_BLAME_WORK || latest->taker != row)
		kt_tenure_add(cpu, KT_BLAME_WORK, row, now);
}

/*
 * After a switch to `next`, which had waited since `since` on the CPU `waited_on`. False if that
 * is more than a change of threads within a tenure: the host then calls kt_blame_wait() and
 * kt_tenure_of_thread(). A throttled cgroup loses the CPU, so no such wait passes here.
 */
KT_INLINE bool kt_tenure_goes_on(struct kt_cpu *cpu, const struct kt_thread *next, uint64_t since,
				 uint32_t waited_on)
{
	if (KT_RARELY(next->cgroup + 1U != cpu->tenant || next->kind != KT_THREAD_PLAIN ||
		      since < cpu->tenure_since || waited_on != cpu->number))
		return false;
	cpu->own_wait_ns += kt_elapsed(since, cpu->switched);
	return true;
}

/*
 * Throttling is taken to come first. If the rest reaches back past the tenures that are kept, it is
 * shared out in their proportions.
 */
KT_INLINE void kt_blame_wait(struct kt_host *host, const struct kt_cpu *waited_on, uint32_t cgroup,
			     uint64_t ns, uint64_t throttled_ns, uint64_t end)
{
	uint64_t latest = KT_READ(waited_on->tenure), stretch = 1 << KT_STRETCH_BITS;
	uint64_t kept = kt_elapsed(waited_on->tenures[kt_tenure_place(latest + 1)].since, end);
	uint64_t left = kt_elapsed(throttled_ns, ns);

	if (left != ns)
		kt_host_blame(host, KT_LEVEL_THREAD, kt_blame_key(cgroup, KT_BLAME_QUOTA, 0),
			      ns - left);
	if (left > kept && kept)
		stretch = (left << KT_STRETCH_BITS) / kept;
	KT_NO_UNROLL
	for (uint64_t age = 0; age < KT_TENURES && left; age++) {
		struct kt_tenure tenure = waited_on->tenures[kt_tenure_place(latest - age)];
		uint64_t length = kt_elapsed(tenure.since, end);
		uint64_t rest = age == KT_TENURES - 1 ?
					0 :
					kt_elapsed(length * stretch >> KT_STRETCH_BITS, left);

		/* A place that has had no tenure is from before the CPU was traced. */
		if (rest != left)
			kt_host_blame(host, KT_LEVEL_THREAD,
				      kt_blame_key(cgroup, tenure.blame ?: KT_BLAME_IDLE,
						   tenure.taker),
				      left - rest);
		left = rest;
		end -= length;
	}
}

#endif
