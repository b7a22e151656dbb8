/*
 * The soft level. A raise runs with interrupts off; a hard IRQ can land anywhere in the others.
 *
 * The kernel takes the whole pending mask at the start of a pass, out of any tracepoint's sight,
 * and then runs the vectors in order. A raise that comes after that, but before its vector's
 * entry, looks as if it joined the pending run, and in truth asks for the next one. It is kept
 * aside, and answers the next entry if that has no raise of its own or follows without a break.
 */
#ifndef KT_SHARED_RULES_SOFT_H
#define KT_SHARED_RULES_SOFT_H

#include "shared/rules/blame.h"

KT_INLINE uint64_t kt_raise(struct kt_host *host, struct kt_cpu *cpu, struct kt_raise *raise)
{
	uint64_t now = kt_host_clock(host);
	bool in_softirq = cpu->soft.vector.begin;
	uint32_t own = !cpu->irq_depth && (!in_softirq || cpu->soft.own);

	if (raise->first <= raise->entered) {
		raise->since = now;
		raise->own = own;
		if (KT_RARELY(raise->last > raise->entered)) {
			/* That one came after the entry's clock reading and before its stores. */
			raise->since = raise->last;
			raise->own = raise->last_own;
		} else if (KT_RARELY(raise->again > raise->served) && in_softirq) {
			raise->since = raise->again;
		}
		raise->first = now;
		raise->again = 0;
	} else if (!raise->again && cpu->soft_entered > raise->first) {
		raise->again = now;
	}
	raise->last = now;
	raise->last_own = own;
	return now;
}

/* The time of the raise that an entry answers, or 0. */
KT_INLINE uint64_t kt_raise_answered(const struct kt_raise *raise, uint32_t *own)
{
	if (raise->first > raise->entered) {
		*own = raise->own;
		return raise->since;
	}
	*own = raise->last_own;
	if (raise->last > raise->entered)
		return raise->last;
	if (raise->served >= raise->first && raise->served != raise->since)
		return 0;
	if (raise->again > raise->served)
		return raise->again;
	return raise->last > raise->first ? raise->last : 0;
}

KT_INLINE struct kt_instant kt_soft_instant(struct kt_host *host, const struct kt_cpu *cpu)
{
	struct kt_instant at = { 0 };

	for (int try = 0; try < KT_TRIES; try++) {
		at.irq_ns = KT_READ(cpu->irq_ns);
		at.now = kt_host_clock(host);
		if (!KT_RARELY(at.irq_ns != KT_READ(cpu->irq_ns)))
			break;
	}
	return at;
}

/* A vector must be open. */
KT_INLINE struct kt_stat *kt_soft_charge(struct kt_host *host, struct kt_cpu *cpu,
					 struct kt_open *innermost, const struct kt_instant *at)
{
	uint64_t ns = kt_advance(&cpu->soft_mark, at->now - at->irq_ns);

	cpu->soft_ns[cpu->soft.own & 1] += ns;
	if (kt_host_blames(host) && !cpu->soft.own)
		kt_blame_toll(host, cpu, KT_LEVEL_SOFT, innermost->row, ns);
	return kt_span_charge(host, innermost, ns);
}

KT_INLINE struct kt_open *kt_soft_innermost(struct kt_cpu *cpu)
{
	return cpu->soft.item.begin ? &cpu->soft.item : &cpu->soft.vector;
}

KT_INLINE uint64_t kt_softirq_begin(struct kt_host *host, struct kt_cpu *cpu,
				    struct kt_raise *raise, uint32_t row)
{
	uint64_t irq_ns = 0, now = 0, raised = 0;
	uint32_t own = 0;

	for (int try = 0; try < KT_TRIES; try++) {
		irq_ns = KT_READ(cpu->irq_ns);
		KT_BARRIER();
		raised = kt_raise_answered(raise, &own);
		KT_BARRIER();
		now = kt_host_clock(host);
		if (!KT_RARELY(irq_ns != KT_READ(cpu->irq_ns)))
			break;
	}
	if (raised)
		raise->served = raised;
	KT_BARRIER();
	KT_WRITE(raise->entered, now);
	cpu->soft_entered = now;

	if (KT_RARELY(cpu->soft.vector.begin)) {
		cpu->unmatched[KT_LEVEL_SOFT]++;
		cpu->soft.item.begin = 0;
	}
	cpu->soft_seen = 1;
	cpu->soft_mark = now - irq_ns;
	cpu->soft.off_cpu_ns = 0;
	cpu->soft.own = (own && raised >= cpu->switched) || cpu->thread_kind == KT_THREAD_SOFTIRQ;
	if (kt_host_blames(host) && KT_RARELY(cpu->thread_kind == KT_THREAD_SOFTIRQ))
		kt_tenure_of_work(host, cpu, row, now);
	kt_span_begin(host, cpu, &cpu->soft.vector, row, now,
		      raised ? kt_elapsed(raised, now) : KT_UNKNOWN);
	return now;
}

KT_INLINE uint64_t kt_softirq_end(struct kt_host *host, struct kt_cpu *cpu)
{
	struct kt_instant at = kt_soft_instant(host, cpu);
	struct kt_open *vector = &cpu->soft.vector;

	if (KT_RARELY(!vector->begin)) {
		cpu->unmatched[KT_LEVEL_SOFT] += cpu->soft_seen;
		cpu->soft_seen = 1;
		return at.now;
	}
	if (KT_RARELY(cpu->soft.item.begin)) {
		cpu->unmatched[KT_LEVEL_SOFT]++;
		cpu->soft.item.begin = 0;
	}
	kt_span_end(host, cpu, vector, kt_soft_charge(host, cpu, vector, &at), at.now,
		    cpu->soft.off_cpu_ns);
	return at.now;
}

KT_INLINE void kt_item_begin(struct kt_host *host, struct kt_cpu *cpu, uint32_t row,
			     const struct kt_instant *at, uint64_t wait_ns)
{
	if (KT_RARELY(!cpu->soft.vector.begin)) {
		cpu->unmatched[KT_LEVEL_SOFT] += cpu->soft_seen;
		return;
	}
	if (KT_RARELY(cpu->soft.item.begin))
		cpu->unmatched[KT_LEVEL_SOFT]++;
	kt_soft_charge(host, cpu, kt_soft_innermost(cpu), at);
	kt_span_begin(host, cpu, &cpu->soft.item, row, at->now, wait_ns);
}

KT_INLINE uint64_t kt_tasklet_begin(struct kt_host *host, struct kt_cpu *cpu, uint32_t row)
{
	struct kt_instant at = kt_soft_instant(host, cpu);

	kt_item_begin(host, cpu, row, &at, KT_UNKNOWN);
	return at.now;
}

KT_INLINE uint64_t kt_item_end(struct kt_host *host, struct kt_cpu *cpu)
{
	struct kt_instant at = kt_soft_instant(host, cpu);
	struct kt_open *item = &cpu->soft.item;

	if (KT_RARELY(!item->begin))
		cpu->unmatched[KT_LEVEL_SOFT] += cpu->soft_seen;
	else
		kt_span_end(host, cpu, item, kt_soft_charge(host, cpu, item, &at), at.now, 0);
	return at.now;
}

/* Under PREEMPT_RT a softirq leaves the CPU with its thread, and comes back to the same CPU. */
KT_INLINE void kt_soft_park(struct kt_cpu *cpu, uint64_t now)
{
	bool parked = false;

	for (int i = 0; i < KT_PARKED && !parked; i++) {
		struct kt_parked *place = &cpu->parked[i];

		if (place->left)
			continue;
		place->soft = cpu->soft;
		place->left = now;
		place->thread = cpu->thread;
		cpu->parked_count++;
		parked = true;
	}
	cpu->unmatched[KT_LEVEL_SOFT] += !parked;
	cpu->soft.vector.begin = 0;
	cpu->soft.item.begin = 0;
}

KT_INLINE void kt_soft_unpark(struct kt_cpu *cpu, uint64_t now)
{
	for (int i = 0; i < KT_PARKED; i++) {
		struct kt_parked *place = &cpu->parked[i];

		if (!place->left || place->thread != cpu->thread)
			continue;
		cpu->soft = place->soft;
		cpu->soft.off_cpu_ns += kt_elapsed(place->left, now);
		cpu->soft_mark = now - cpu->irq_ns;
		cpu->parked_count--;
		place->left = 0;
		return;
	}
}

#endif
