/* The hard IRQ level. Its edges run with interrupts off. Each rule returns its edge's time. */
#ifndef KT_SHARED_RULES_IRQ_H
#define KT_SHARED_RULES_IRQ_H

#include "shared/rules/blame.h"

/* The innermost hard IRQ that has a slot; there must be one. */
KT_INLINE struct kt_open *kt_irq_top(struct kt_cpu *cpu)
{
	uint64_t top = cpu->irq_depth < KT_IRQ_DEPTH ? cpu->irq_depth - 1 : KT_IRQ_DEPTH - 1;

	KT_OPAQUE(top);
	return &cpu->irq[top & (KT_IRQ_DEPTH - 1)];
}

KT_INLINE struct kt_stat *kt_irq_charge(struct kt_host *host, struct kt_cpu *cpu, uint64_t now)
{
	uint64_t ns = kt_advance(&cpu->irq_mark, now);

	cpu->irq_ns += ns;
	kt_blame_toll(host, cpu, KT_LEVEL_IRQ, kt_irq_top(cpu)->row, ns);
	return kt_span_charge(host, kt_irq_top(cpu), ns);
}

KT_INLINE uint64_t kt_irq_begin(struct kt_host *host, struct kt_cpu *cpu, uint32_t row)
{
	uint64_t now = kt_host_clock(host);

	if (KT_RARELY(cpu->irq_depth))
		kt_irq_charge(host, cpu, now);
	cpu->irq_mark = now;
	cpu->irq_seen = 1;
	if (++cpu->irq_depth <= KT_IRQ_DEPTH)
		kt_span_begin(host, cpu, kt_irq_top(cpu), row, now, KT_UNKNOWN);
	return now;
}

KT_INLINE void kt_irq_result(struct kt_cpu *cpu, struct kt_stat *stat, uint32_t result)
{
	uint8_t handled = 1 << (cpu->irq_depth & (KT_IRQ_DEPTH - 1));

	if (result & KT_IRQ_HANDLED) {
		stat->sums[KT_SUM_HANDLED]++;
		cpu->line_handled |= handled;
	}
	if (result & KT_IRQ_LAST) {
		stat->sums[KT_SUM_LINE]++;
		if (!(cpu->line_handled & handled))
			stat->sums[KT_SUM_LINE_UNHANDLED]++;
		cpu->line_handled &= ~handled;
	}
}

KT_INLINE uint64_t kt_irq_end(struct kt_host *host, struct kt_cpu *cpu, uint32_t result)
{
	uint64_t now = kt_host_clock(host);
	struct kt_stat *stat;

	if (KT_RARELY(!cpu->irq_depth)) {
		cpu->unmatched[KT_LEVEL_IRQ] += cpu->irq_seen;
		cpu->irq_seen = 1;
		return now;
	}
	stat = kt_irq_charge(host, cpu, now);
	if (KT_RARELY(cpu->irq_depth > KT_IRQ_DEPTH)) {
		cpu->unmatched[KT_LEVEL_IRQ]++;
	} else if (stat) {
		kt_irq_result(cpu, stat, result);
		kt_span_end(host, cpu, kt_irq_top(cpu), stat, now, 0);
	}
	cpu->irq_depth--;
	return now;
}

/* A top half has just ended, and asks for its thread, whose row is `row`. */
KT_INLINE uint64_t kt_irq_kick(struct kt_host *host, struct kt_thread *thread, uint32_t row,
			       uint32_t flags)
{
	uint64_t now = kt_host_clock(host);

	if (thread->kind == KT_THREAD_OTHER)
		return now;
	thread->irq_row = row;
	thread->kind = KT_THREAD_IRQ;
	if (flags & KT_KICK_FRESH) {
		if (thread->kicks == thread->kicks_taken)
			thread->kicked = now;
		thread->kicks++;
	}
	return now;
}

#endif
