/* A host for the shared rules with a clock that the test sets, and two CPUs. */
#ifndef KT_TESTS_RULES_HOST_H
#define KT_TESTS_RULES_HOST_H

#include <string.h>

#include "shared/rules/work.h"
#include "support/check.h"

enum { HANDLER, SHARER, IRQ_THREAD, VECTOR, OTHER_VECTOR, ITEM, WORK, ROWS };
enum { IDLE_0, IDLE_1, TASK, OTHER_TASK, WORKER, THREADED, KSOFTIRQD, THREADS };

#define START 1000000

struct kt_host {
	volatile uint64_t now;
	struct kt_cpu cpus[2];
	struct kt_stat stats[ROWS];
	struct kt_thread threads[THREADS];
	struct kt_bill bill;
	struct kt_queued mark;
};

KT_INLINE uint64_t kt_host_clock(struct kt_host *host)
{
	return host->now;
}

KT_INLINE struct kt_stat *kt_host_stat(struct kt_host *host, uint32_t row)
{
	return &host->stats[row];
}

KT_INLINE uint32_t kt_host_local_row(struct kt_host *host, uint32_t row)
{
	return row;
}

KT_INLINE struct kt_bill *kt_host_cgroup_bill(struct kt_host *host, uint16_t cgroup)
{
	return &host->bill;
}

KT_INLINE void kt_host_cgroup_waited(struct kt_host *host, struct kt_bill *bill, uint16_t cgroup,
				     uint64_t ns)
{
}

KT_INLINE bool kt_host_blames(const struct kt_host *host)
{
	return false;
}

KT_INLINE void kt_host_blame(struct kt_host *host, uint32_t level, uint64_t key, uint64_t ns)
{
}

KT_INLINE void kt_host_charged(struct kt_host *host, uint32_t row, uint64_t ns)
{
}

KT_INLINE void kt_host_span_ended(struct kt_host *host, const struct kt_open *span, uint64_t end)
{
}

/* CPU 0 runs `first`, and CPU 1 is idle. */
static inline void boot(struct kt_host *host, uint32_t first)
{
	memset(host, 0, sizeof(*host));
	host->now = START;
	host->threads[IDLE_0].kind = host->threads[IDLE_1].kind = KT_THREAD_IDLE;
	host->threads[WORKER].kind = KT_THREAD_WORKER;
	host->threads[KSOFTIRQD].kind = KT_THREAD_SOFTIRQ;
	for (int cpu = 0; cpu < 2; cpu++) {
		uint32_t thread = cpu ? IDLE_1 : first;

		host->cpus[cpu].number = cpu;
		host->cpus[cpu].billed = 1;
		kt_open(host, &host->cpus[cpu], &host->threads[thread], thread);
	}
}

static inline uint64_t self_of(const struct kt_host *host, uint32_t row)
{
	return host->stats[row].sums[KT_SUM_SELF_NS];
}

static inline uint64_t charge_of(const struct kt_host *host, uint32_t thread, uint32_t charge)
{
	return host->threads[thread].bill.charges[charge];
}

/* Settles a CPU, checks that its ledger holds all the time, and returns one column. */
static inline uint64_t column_of(struct kt_host *host, int number, int column)
{
	struct kt_cpu *cpu = &host->cpus[number];
	struct kt_instant at = kt_settle(host, cpu, &host->threads[cpu->thread]);
	uint64_t columns[KT_COLUMNS], all = 0;

	kt_ledger(cpu, &at, columns);
	for (int i = 0; i < KT_COLUMNS; i++)
		all += columns[i];
	assert_int_equal(all, host->now - START);
	return columns[column];
}

#endif
