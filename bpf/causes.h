/*
 * What lies behind a vector or a softirq: callbacks, the senders of IPIs, and NAPI polls. These
 * fire on any level, also inside our other programs, so they share a ring buffer and touch no
 * account.
 */
#ifndef KT_BPF_CAUSES_H
#define KT_BPF_CAUSES_H

#include "host.h"

KT_INLINE void tell_cause(const struct kt_core *core, struct kt_clue *clue)
{
	clue->cpu = core->cpu.number;
	if (bpf_ringbuf_output(&clues, clue, sizeof(*clue), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&clues_dropped, 1);
}

/* An hrtimer runs in a hard IRQ or in a softirq, and the one may interrupt the other. */
KT_INLINE struct kt_callback *callback_of(struct kt_core *core, uint32_t kind)
{
	return core->cpu.irq_depth ? &core->callbacks[kind][1] : &core->callbacks[kind][0];
}

KT_INLINE int callback_begin(uint32_t kind, void *function)
{
	struct kt_core *core = live_core();

	if (core)
		*callback_of(core, kind) =
			(struct kt_callback){ (uint64_t)function,
					      bpf_ktime_get_ns() - core->cpu.irq_ns };
	return 0;
}

KT_INLINE int callback_end(uint32_t kind)
{
	struct kt_clue clue = { .kind = KT_EDGE_CALLBACK, .flags = kind };
	struct kt_core *core = live_core();
	struct kt_callback *callback;

	if (!core)
		return 0;
	callback = callback_of(core, kind);
	if (!callback->function)
		return 0;
	clue.time = bpf_ktime_get_ns();
	clue.function = callback->function;
	clue.id = kt_elapsed(callback->mark, clue.time - core->cpu.irq_ns);
	callback->function = 0;
	tell_cause(core, &clue);
	return 0;
}

/* The verifier lets no program load an argument that points to a function. */
KT_INLINE void *function_at(const unsigned long long *argument)
{
	void *function = 0;

	bpf_probe_read_kernel(&function, sizeof(uint64_t), argument);
	return function;
}

#define KT_CALLBACK_PROGRAMS(name, kind, function)     \
	SEC("tp_btf/" #name "_entry")                  \
	int kt_##name##_entry(unsigned long long *ctx) \
	{                                              \
		return callback_begin(kind, function); \
	}                                              \
	SEC("tp_btf/" #name "_exit")                   \
	int kt_##name##_exit(void *ctx)                \
	{                                              \
		return callback_end(kind);             \
	}

KT_CALLBACK_PROGRAMS(hrtimer_expire, KT_CALLBACK_HRTIMER, ((struct hrtimer *)ctx[0])->function)
KT_CALLBACK_PROGRAMS(timer_expire, KT_CALLBACK_TIMER, ((struct timer_list *)ctx[0])->function)
KT_CALLBACK_PROGRAMS(csd_function, KT_CALLBACK_CALL, function_at(&ctx[0]))

KT_INLINE int send(uint32_t cpu, uint32_t kind, uint64_t function)
{
	struct kt_clue clue = { .kind = KT_EDGE_SEND, .flags = kind, .id = cpu };
	struct kt_core *core = live_core();

	if (!core)
		return 0;
	clue.time = bpf_ktime_get_ns();
	clue.function = function;
	tell_cause(core, &clue);
	return 0;
}

SEC("tp_btf/csd_queue_cpu")
int kt_csd_queue_cpu(unsigned long long *ctx)
{
	return send(ctx[0], KT_SEND_CALL, (uint64_t)function_at(&ctx[2]));
}

/* One that has a callback is told of where its call is queued. */
SEC("tp_btf/ipi_send_cpu")
int kt_ipi_send_cpu(unsigned long long *ctx)
{
	return ctx[2] ? 0 : send(ctx[0], KT_SEND_RESCHEDULE, 0);
}

SEC("tp_btf/napi_poll")
int BPF_PROG(kt_napi_poll, struct napi_struct *napi, int packets)
{
	struct kt_clue clue = { .kind = KT_EDGE_POLL, .id = (uint32_t)packets };
	struct kt_core *core = live_core();

	if (!core)
		return 0;
	clue.time = bpf_ktime_get_ns();
	if (napi->dev)
		bpf_core_read_str(clue.device, sizeof(clue.device), &napi->dev->name);
	tell_cause(core, &clue);
	return 0;
}

#endif
