/* Turns edges into hits of the kernel's own tracepoints. */
#ifndef KT_RECORDING_EXPANDER_H
#define KT_RECORDING_EXPANDER_H

#include "analysis/filter.h"
#include "analysis/replay.h"
#include "recording/tracepoints.h"

#define KT_HIT_RAW_MAX (KT_RAW_COMMON_SIZE + sizeof(struct kt_tp_handler) + 8)
/* An edge keeps 40 bits of a work struct's address. */
#define KT_KERNEL_SPACE 0xffff800000000000ULL

struct kt_hit {
	const struct kt_event *edge;
	enum kt_exported number;
	uint32_t pid;
	uint32_t tid;
	const char *comm; /* It lasts until the replay hears of another thread. */
	uint32_t function; /* The work whose function it gives, or KT_NONE. */
	size_t size;
	char raw[KT_HIT_RAW_MAX]; /* Zeros follow it. */
};

struct kt_expanded_cpu {
	uint32_t irq_depth;
	uint32_t irqs[KT_IRQ_DEPTH];
	uint64_t switched;
};

/* The first six are given, and the rest starts as zeros. */
struct kt_expander {
	const struct kt_catalog *catalog;
	const struct kt_filter *filter; /* Its classes and CPUs apply. */
	const struct kt_replay *replay;
	/* False means that memory ran out. */
	bool (*on_hit)(void *context, const struct kt_hit *hit);
	void *context;
	uint64_t start; /* Edges from before it are left out. */

	KT_VEC(struct kt_expanded_cpu) cpus;
	struct kt_map threads;
	bool out_of_memory;
};

void kt_expander_deinit(struct kt_expander *expander);

/* Whether the tracepoint can have hits. */
bool kt_expander_gives(const struct kt_expander *expander, enum kt_exported number);
/* Give it each edge before the replay has it. Fails only for lack of memory. */
bool kt_expander_edge(struct kt_expander *expander, const struct kt_event *edge);

#endif
