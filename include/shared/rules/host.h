/*
 * What the rules need from whoever runs them: the BPF programs, the replay of a stream, or a test.
 * The host defines struct kt_host and these functions. A lookup may answer NULL.
 */
#ifndef KT_SHARED_RULES_HOST_H
#define KT_SHARED_RULES_HOST_H

#include "shared/edge.h"
#include "shared/state.h"

struct kt_host;

KT_INLINE uint64_t kt_host_clock(struct kt_host *host);
KT_INLINE struct kt_stat *kt_host_stat(struct kt_host *host, uint32_t row);
/* This CPU's row for the key that `row`, perhaps another CPU's, stands for. */
KT_INLINE uint32_t kt_host_local_row(struct kt_host *host, uint32_t row);
KT_INLINE struct kt_bill *kt_host_cgroup_bill(struct kt_host *host, uint16_t cgroup);
KT_INLINE void kt_host_cgroup_waited(struct kt_host *host, struct kt_bill *bill, uint16_t cgroup,
				     uint64_t ns);
/* Whether toll and waits are booked to their causes, and what books them. */
KT_INLINE bool kt_host_blames(const struct kt_host *host);
KT_INLINE void kt_host_blame(struct kt_host *host, uint32_t level, uint64_t key, uint64_t ns);
KT_INLINE void kt_host_charged(struct kt_host *host, uint32_t row, uint64_t ns);
KT_INLINE void kt_host_span_ended(struct kt_host *host, const struct kt_open *span, uint64_t end);

/* A time, and how much the upper levels had been charged by then. */
struct kt_instant {
	uint64_t now;
	uint64_t irq_ns;
	uint64_t soft_ns[2];
};

/*
 * An edge that runs with interrupts on reads the clock again if one came in between. In a storm
 * that lets no reading through, the last try stands: time then moves between two neighbouring
 * spans of a level, and kt_advance() still conserves it.
 */
#define KT_TRIES 3

/* Moves a level's mark up to its clock, and returns the time in between. */
KT_INLINE uint64_t kt_advance(uint64_t *mark, uint64_t clock)
{
	uint64_t ns = kt_elapsed(*mark, clock);

	*mark += ns;
	return ns;
}

KT_INLINE void kt_span_begin(struct kt_host *host, const struct kt_cpu *cpu, struct kt_open *span,
			     uint32_t row, uint64_t now, uint64_t wait_ns)
{
	*span = (struct kt_open){ .begin = now, .wait_ns = wait_ns, .row = row };
	if (wait_ns != KT_UNKNOWN) {
		struct kt_stat *stat = kt_host_stat(host, row);

		if (stat)
			kt_spread_add(&stat->wait, cpu->bank, wait_ns, now);
	}
}

KT_INLINE void kt_span_resume(struct kt_open *span, uint32_t row, uint64_t now)
{
	*span = (struct kt_open){ .begin = now, .wait_ns = KT_UNKNOWN, .row = row, .cut = 1 };
}

/* Self time goes to the row as it is spent, so a long span shows in each interval that it fills. */
KT_INLINE struct kt_stat *kt_span_charge(struct kt_host *host, struct kt_open *span, uint64_t ns)
{
	struct kt_stat *stat = kt_host_stat(host, span->row);

	span->self_ns += ns;
	kt_host_charged(host, span->row, ns);
	if (stat)
		stat->sums[KT_SUM_SELF_NS] += ns;
	return stat;
}

KT_INLINE void kt_span_end(struct kt_host *host, const struct kt_cpu *cpu, struct kt_open *span,
			   struct kt_stat *stat, uint64_t now, uint64_t off_cpu_ns)
{
	if (stat && !KT_RARELY(span->cut)) {
		kt_spread_add(&stat->wall, cpu->bank, kt_elapsed(span->begin, now), now);
		if (KT_RARELY(off_cpu_ns))
			stat->sums[KT_SUM_OFF_CPU_NS] += off_cpu_ns;
		kt_host_span_ended(host, span, now);
	}
	span->begin = 0;
}

#endif
