/* Device handlers, their threads, and the x86 system vectors. */
#ifndef KT_BPF_IRQ_H
#define KT_BPF_IRQ_H

#include "cut.h"

KT_INLINE void irq_begin(struct kt_core *core, uint32_t row)
{
	uint64_t now = kt_irq_begin(HOST(core), &core->cpu, row);

	emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_IRQ_BEGIN, 0, row - first_row(core), 0));
}

KT_INLINE void irq_end(struct kt_core *core, uint32_t result)
{
	uint64_t now = kt_irq_end(HOST(core), &core->cpu, result);

	emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_IRQ_END, result, 0, 0));
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(kt_irq_handler_entry, int irq, struct irqaction *action)
{
	struct kt_core *core = live_core();

	if (core)
		irq_begin(core, handler_row(core, KT_ROW_HANDLER, irq, action));
	return 0;
}

KT_INLINE void kick(struct kt_core *core, int irq, struct irqaction *action, uint32_t flags)
{
	uint64_t task = as_number(core, action->thread), now;
	uint32_t handle, row;
	struct kt_slot *slot;

	if (!task)
		return;
	row = handler_row(core, KT_ROW_IRQ_THREAD, irq, action);
	slot = find_slot(core, task, false, &handle);
	if (!slot)
		return;
	now = kt_irq_kick(HOST(core), &slot->thread, row, flags);
	emit(core, KT_LEVEL_IRQ, now,
	     kt_edge_word(KT_EDGE_KICK, flags, row - first_row(core), handle));
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(kt_irq_handler_exit, int irq, struct irqaction *action, int result)
{
	struct kt_core *core = live_core();

	if (!core)
		return 0;
	irq_end(core, (result ? KT_IRQ_HANDLED : 0) | (action->next ? 0 : KT_IRQ_LAST) |
			      (result == IRQ_WAKE_THREAD ? KT_IRQ_WOKE_THREAD : 0));
	if (KT_RARELY(result == IRQ_WAKE_THREAD)) {
		kick(core, irq, action,
		     action->thread_flags & IRQTF_RUNTHREAD_MASK ? 0 : KT_KICK_FRESH);
		/* Forced threading gives a handler that had a thread already a second one. */
		if (action->secondary)
			kick(core, irq, action->secondary, 0);
	}
	follow_moves(core);
	return 0;
}

#define KT_VECTOR_PROGRAMS(name)                                             \
	SEC("tp_btf/" #name "_entry")                                        \
	int kt_##name##_entry(void *ctx)                                     \
	{                                                                    \
		struct kt_core *core = live_core();                          \
                                                                             \
		if (!core)                                                   \
			return 0;                                            \
		if (KT_ROW_##name == KT_ROW_local_timer && settings.bills && \
		    !interrupted_an_edge(core))                              \
			check_running(core, bpf_get_current_task(), true);   \
		irq_begin(core, first_row(core) + KT_ROW_##name);            \
		return 0;                                                    \
	}                                                                    \
	SEC("tp_btf/" #name "_exit")                                         \
	int kt_##name##_exit(void *ctx)                                      \
	{                                                                    \
		struct kt_core *core = live_core();                          \
                                                                             \
		if (!core)                                                   \
			return 0;                                            \
		irq_end(core, 0);                                            \
		if (KT_ROW_##name == KT_ROW_local_timer)                     \
			follow_moves(core);                                  \
		return 0;                                                    \
	}
KT_VECTORS(KT_VECTOR_PROGRAMS)

#endif
