/* The least that a tracer can do on the tracepoints that report uses: read the clock. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define READ_CLOCK(tracepoint)         \
	SEC("tp_btf/" #tracepoint)     \
	int on_##tracepoint(void *ctx) \
	{                              \
		bpf_ktime_get_ns();    \
		return 0;              \
	}

READ_CLOCK(softirq_raise)
READ_CLOCK(softirq_entry)
READ_CLOCK(softirq_exit)
READ_CLOCK(irq_handler_entry)
READ_CLOCK(irq_handler_exit)
#ifdef __TARGET_ARCH_x86
READ_CLOCK(local_timer_entry)
READ_CLOCK(local_timer_exit)
#endif

/* A switch between two user threads is none of report's business, and needs no clock. */
SEC("tp_btf/sched_switch")
int on_sched_switch(void *ctx)
{
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
