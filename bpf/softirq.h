/* Softirqs and tasklets. */
#ifndef KT_BPF_SOFTIRQ_H
#define KT_BPF_SOFTIRQ_H

#include "host.h"

SEC("tp_btf/softirq_raise")
int kt_softirq_raise(unsigned long long *ctx)
{
	struct kt_core *core = live_core();
	uint64_t vector = ctx[0], now;

	if (!core || vector >= KT_SOFTIRQS)
		return 0;
	now = kt_raise(HOST(core), &core->cpu, &core->cpu.raises[vector]);
	emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_RAISE, 0, vector, 0));
	return 0;
}

KT_INLINE void on_softirq_entry(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();
	uint64_t vector = ctx[0], now;

	if (!core || vector >= KT_SOFTIRQS || !enter(core, KT_LEVEL_SOFT))
		return;
	now = kt_softirq_begin(HOST(core), &core->cpu, &core->cpu.raises[vector],
			       first_row(core) + vector);
	emit(core, KT_LEVEL_SOFT, now, kt_edge_word(KT_EDGE_SOFTIRQ_BEGIN, 0, vector, vector));
	leave(core, KT_LEVEL_SOFT);
}
KT_PREEMPTIBLE_PROGRAM(softirq_entry)

KT_INLINE void on_softirq_exit(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();

	if (!core || !enter(core, KT_LEVEL_SOFT))
		return;
	emit(core, KT_LEVEL_SOFT, kt_softirq_end(HOST(core), &core->cpu), KT_EDGE_SOFTIRQ_END);
	leave(core, KT_LEVEL_SOFT);
}
KT_PREEMPTIBLE_PROGRAM(softirq_exit)

KT_INLINE void on_tasklet_entry(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();
	uint64_t now;
	uint32_t row;

	if (!core || !enter(core, KT_LEVEL_SOFT))
		return;
	row = function_row(core, KT_ROW_TASKLET, as_number(core, (void *)ctx[1]), 0);
	now = kt_tasklet_begin(HOST(core), &core->cpu, row);
	emit(core, KT_LEVEL_SOFT, now,
	     kt_edge_word(KT_EDGE_ITEM_BEGIN, 0, row - first_row(core), 0));
	leave(core, KT_LEVEL_SOFT);
}
KT_PREEMPTIBLE_PROGRAM(tasklet_entry)

KT_INLINE void item_end(struct kt_core *core)
{
	if (!enter(core, KT_LEVEL_SOFT))
		return;
	emit(core, KT_LEVEL_SOFT, kt_item_end(HOST(core), &core->cpu), KT_EDGE_ITEM_END);
	leave(core, KT_LEVEL_SOFT);
}

KT_INLINE void on_tasklet_exit(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();

	if (core)
		item_end(core);
}
KT_PREEMPTIBLE_PROGRAM(tasklet_exit)

#endif
