/* The BPF programs as a host of the shared rules, and the rings that they stream edges into. */
#ifndef KT_BPF_HOST_H
#define KT_BPF_HOST_H

#include "blame.h"
#include "rows.h"
#include "shared/rules/work.h"

/* The rules only hand the pointer back, so the CPU's own entry serves as the host. */
#define HOST(core) ((struct kt_host *)(core))
#define CORE(host) ((struct kt_core *)(host))

KT_INLINE uint64_t kt_host_clock(struct kt_host *host)
{
	return bpf_ktime_get_ns();
}

KT_INLINE struct kt_stat *kt_host_stat(struct kt_host *host, uint32_t index)
{
	struct kt_row *row = settings.figures ? element(&rows, index) : 0;

	return row ? &row->stat : 0;
}

KT_INLINE uint32_t kt_host_local_row(struct kt_host *host, uint32_t row)
{
	return row - first_row(CORE(host)) < settings.rows ?
		       row :
		       import_row(CORE(host)->cpu.number, row);
}

KT_INLINE struct kt_bill *kt_host_cgroup_bill(struct kt_host *host, uint16_t cgroup)
{
	if (!settings.figures)
		return 0;
	return element(&cgroup_bills, CORE(host)->cpu.number * KT_CGROUPS + cgroup);
}

KT_INLINE void kt_host_cgroup_waited(struct kt_host *host, struct kt_bill *bill, uint16_t cgroup,
				     uint64_t ns)
{
	struct kt_cgroup_bill *whole = (struct kt_cgroup_bill *)bill;
	struct kt_core *core = CORE(host);
	struct kt_cgroup_waits *waits;

	if (KT_RARELY(!whole->waits))
		whole->waits =
			core->own_waits < KT_OWN_WAITS ?
				KT_CGROUPS + core->cpu.number * KT_OWN_WAITS + core->own_waits++ :
				cgroup;
	waits = element(&cgroup_waits, whole->waits);
	if (waits)
		__sync_fetch_and_add(&waits->buckets[kt_bucket(ns)], 1);
}

KT_INLINE bool kt_host_blames(const struct kt_host *host)
{
	return settings.blames;
}

KT_INLINE void kt_host_blame(struct kt_host *host, uint32_t level, uint64_t key, uint64_t ns)
{
	if (settings.figures)
		book_blame(CORE(host)->cpu.number, level, key, ns);
}

KT_INLINE void kt_host_charged(struct kt_host *host, uint32_t row, uint64_t ns)
{
}

KT_INLINE void kt_host_span_ended(struct kt_host *host, const struct kt_open *span, uint64_t end)
{
}

KT_INLINE struct kt_core *this_core(void)
{
	return element(&cores, bpf_get_smp_processor_id());
}

/* For an edge that runs with interrupts off. */
KT_INLINE struct kt_core *live_core(void)
{
	struct kt_core *core = this_core();

	return core && core->live ? core : 0;
}

/* For any other edge. Until leave(), a cut that interrupts it gives up and is tried again. */
KT_INLINE bool enter(struct kt_core *core, uint32_t level)
{
	KT_WRITE(core->busy[level], 1);
	KT_BARRIER();
	if (KT_READ(core->live))
		return true;
	KT_WRITE(core->busy[level], 0);
	return false;
}

KT_INLINE void leave(struct kt_core *core, uint32_t level)
{
	KT_BARRIER();
	KT_WRITE(core->busy[level], 0);
}

KT_INLINE bool interrupted_an_edge(const struct kt_core *core)
{
	return core->busy[KT_LEVEL_SOFT] || core->busy[KT_LEVEL_THREAD];
}

KT_INLINE void put_edge(struct kt_core *core, uint32_t level, uint64_t time, uint64_t word)
{
	uint64_t head = core->heads[level];
	uint32_t size = settings.ring_edges[level];
	struct kt_edge *edge =
		element(&edges, core->cpu.number * settings.cpu_edges + settings.ring_start[level] +
					((uint32_t)head & (size - 1)));

	if (!edge)
		return;
	KT_WRITE(edge->word, word);
	KT_WRITE(edge->stamp, head & size ? time : time | KT_EDGE_LAP);
	core->heads[level] = head + 1;
}

/* The edges that stop and restart a stream always find room. */
#define RING_RESERVE 8

/* One lost edge spoils those around it, so a full ring stops all three until the reader is back. */
KT_INLINE void emit(struct kt_core *core, uint32_t level, uint64_t time, uint64_t word)
{
	if (!settings.cpu_edges)
		return;
	if (KT_RARELY(!KT_READ(core->streaming))) {
		core->dropped[level]++;
		return;
	}
	if (KT_RARELY(core->heads[level] - KT_READ(core->tails[level]) >=
		      settings.ring_edges[level] - RING_RESERVE)) {
		core->streaming = 0;
		core->dropped[level]++;
		word = KT_EDGE_GAP;
	}
	put_edge(core, level, time, word);
}

/* See KT_CALL_PIN. */
#define KT_PREEMPTIBLE_PROGRAM(tracepoint)           \
	SEC("tp_btf/" #tracepoint)                   \
	int kt_##tracepoint(unsigned long long *ctx) \
	{                                            \
		((void (*)(void))KT_CALL_PIN)();     \
		on_##tracepoint(ctx);                \
		((void (*)(void))KT_CALL_UNPIN)();   \
		return 0;                            \
	}

#endif
