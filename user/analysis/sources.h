/*
 * Follows each source of kernel work through the stream: when it came, what it set off, who was
 * behind it and who paid.
 *
 * A device's line is one source, with all its handlers and their threads. The softirqs that it
 * raises and the work that it queues count as its own time. Any other work is a source by itself,
 * since a timer or an IPI only delivers what something else has asked for.
 */
#ifndef KT_ANALYSIS_SOURCES_H
#define KT_ANALYSIS_SOURCES_H

#include "analysis/replay.h"

#define KT_SOURCE_STEPS 64
/* A source's share of a CPU is judged over stretches of this length. */
#define KT_SOURCE_WINDOW KT_SECOND

struct kt_source {
	uint32_t work; /* The first of its works to be met. */
	bool is_device;
	uint64_t arrivals;
	uint64_t own_ns;
	uint64_t set_off_ns;
	uint64_t handed_off_ns; /* The part of those that ksoftirqd ran. */
	uint64_t handed_off_runs;
	struct kt_dist gaps; /* Between arrivals on one CPU. */
	struct kt_source_step {
		uint64_t arrivals;
		uint64_t ns;
	} steps[KT_SOURCE_STEPS];
};

enum kt_tie_kind {
	/* Kind             what    other     */
	KT_TIE_CPU, /*      CPU */
	KT_TIE_SET_OFF, /*  work */
	KT_TIE_WOKE, /*     party */
	KT_TIE_CALLBACK, /* cause   kt_callback_kind */
	KT_TIE_POLL, /*     cause */
	KT_TIE_SENT, /*     party   cause; its source is KT_NONE */
	KT_TIE_CAUSED, /*   party */
	KT_TIE_PAID, /*     party */
};

/* What a source has to do with one CPU, work, cause or party. */
struct kt_tie {
	struct kt_tie_key {
		uint32_t source;
		uint32_t kind;
		uint32_t what;
		uint32_t other;
	} key;
	uint64_t count;
	uint64_t ns; /* Of a party that paid, the toll. */
	union {
		uint64_t behind_ns;
		uint64_t packets;
		struct {
			uint64_t arrived;
			uint64_t window_start;
			uint64_t window_end;
			uint64_t window_ns;
			double peak;
		} cpu;
	};
};

/* A thread while it was in one cgroup; or kernel work, which may send IPIs. */
struct kt_party {
	struct kt_identity id;
	uint32_t cgroup;
	uint32_t work; /* KT_NONE for a thread. */
};

struct kt_sources {
	const struct kt_catalog *catalog;
	const struct kt_replay *replay;
	const struct kt_cpus *cpus; /* Where time counts. */
	uint64_t start; /* Of the page; 0 until the first edge. */
	uint64_t step_ns;
	uint64_t now;
	uint64_t settled;
	uint64_t overflows;
	KT_VEC(struct kt_source) all;
	struct kt_intern tie_keys;
	KT_VEC(struct kt_tie) ties;
	uint32_t recent_ties[251]; /* Guesses, which spare most lookups. */
	struct kt_intern party_keys;
	KT_VEC(struct kt_party) parties;
	uint32_t recent_party;
	struct kt_origins *origins;
	struct kt_replay_watcher watcher;
	bool out_of_memory;
};

/* Set `replay`, and give that the watcher. All of these fail only for lack of memory. */
struct kt_sources *kt_sources_create(const struct kt_catalog *catalog, const struct kt_cpus *cpus,
				     uint64_t start);
void kt_sources_destroy(struct kt_sources *sources);

/* Give it each edge before the replay has it. */
bool kt_sources_edge(struct kt_sources *sources, const struct kt_event *edge);
/* Before the figures are read: adds the time of the spans that are still open. */
bool kt_sources_settle(struct kt_sources *sources, uint64_t end);
/* Forgets the figures, for a new page. */
void kt_sources_reset(struct kt_sources *sources, uint64_t start);

/* The most of that CPU that it took in one window, or in the page if that is shorter; from 0 to 1.
 */
double kt_tie_peak(const struct kt_tie *cpu, uint64_t page_ns);
/* The function call or rescheduling interrupts, of either machine. */
bool kt_is_ipi(const struct kt_work *work);

#endif
