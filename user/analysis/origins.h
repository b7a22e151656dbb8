/* Which source each run of kernel work is due to. It goes by the raise or the queueing that asked.
 */
#ifndef KT_ANALYSIS_ORIGINS_H
#define KT_ANALYSIS_ORIGINS_H

#include "analysis/sources.h"

/* Who asked. Either may be KT_NONE. */
struct kt_origin {
	uint32_t source;
	uint32_t party;
};

#define KT_NO_ORIGIN ((struct kt_origin){ KT_NONE, KT_NONE })

/* How long threads have run each softirq by their own call on a CPU. */
struct kt_inline_clocks {
	uint64_t ns[KT_SOFTIRQS];
};

struct kt_origin_cpu {
	bool ready;

	uint32_t pending;
	uint32_t vector; /* The one that began last. */
	struct kt_origin raised[KT_SOFTIRQS];
	struct kt_origin of_vector;
	/* Of the open interrupt: the time in our sampler's callback, and whether others ran. */
	uint64_t sampler_ns;
	bool has_others;
	struct kt_inline_clocks clocks;
	uint32_t clock_sources[KT_SOFTIRQS];
};

struct kt_waiter {
	uint32_t cpu;
	struct kt_inline_clocks clocks;
};

struct kt_origins {
	KT_VEC(uint32_t) of_works; /* A source plus one, or 0. */
	struct kt_map of_lines; /* The same. */
	KT_VEC(struct kt_origin_cpu) cpus;
	struct kt_map queued; /* Of struct kt_origin, by work struct. */
	struct kt_map runs; /* The same for the latest run, by work and CPU. */
	struct kt_map waiters; /* By handle. */
};

/* These give NULL or KT_NONE when memory runs out, and mark that in `sources`. */
struct kt_origin_cpu *kt_origin_cpu(struct kt_sources *sources, uint32_t cpu);
uint32_t kt_source_of(struct kt_sources *sources, uint32_t work);
uint32_t kt_party_of(struct kt_sources *sources, const struct kt_replayed_thread *thread,
		     uint32_t work);

struct kt_origin kt_origin_of_run(const struct kt_sources *sources, uint32_t cpu, uint32_t work);
/* The source whose time the work's latest run on that CPU is. */
uint32_t kt_owner_of_run(struct kt_sources *sources, uint32_t cpu, uint32_t work);
/* The innermost work of the CPU, or one of KT_DOING_... */
uint32_t kt_innermost(const struct kt_sources *sources, uint32_t cpu);

/* Takes raises, queueings and beginnings. */
void kt_origins_edge(struct kt_sources *sources, struct kt_origin_cpu *cpu,
		     const struct kt_event *edge);
/* The numbers of parties are about to lose their meaning. */
void kt_origins_forget_parties(struct kt_origins *origins);

#endif
