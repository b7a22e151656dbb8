/*
 * Events as perf spells them: cycles:u, L1-dcache-load-misses, r1a8, sched:sched_*, msr/tsc/,
 * cpu/event=0x3c,period=1000/, and groups such as {cpu-clock,faults}:S.
 */
#ifndef KT_CAPTURE_SPECS_H
#define KT_CAPTURE_SPECS_H

#include "base/cpus.h"
#include "base/intern.h"
#include "perfdata/generic.h"

struct kt_spec {
	const char *name;
	struct perf_event_attr attr; /* What it counts, and any rate of its own. */
	bool follows; /* It is in the group of the event before it. */
	bool reads; /* Its samples carry the counters of its group. */
	bool chose_rings; /* It says whether to count user or kernel code. */
	bool most_precise;
	bool is_off_cpu;
	const char *cpus; /* Those that its PMU counts on, or NULL for all. */
	bool only_whole_cpus;
	double scale; /* From a count to its unit; 0 if it has none. */
	const char *unit;
	const char *tracepoint; /* Its own name and its format, or NULL. */
	const char *format;
};

/* All zeros is an empty list. */
struct kt_specs {
	KT_VEC(struct kt_spec) list;
	struct kt_intern texts;
};

void kt_specs_deinit(struct kt_specs *specs);
/* Adds the events of a list with commas. */
bool kt_specs_parse(struct kt_specs *specs, const char *text, struct kt_error *error);

bool kt_spec_counts_on(const struct kt_spec *spec, uint32_t cpu);

#endif
