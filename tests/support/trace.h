/*
 * A live trace with both streams inside the test's own process, so that a test can cut at exact
 * moments, and many tests can share one loading of the programs.
 */
#ifndef KT_TESTS_TRACE_H
#define KT_TESTS_TRACE_H

#include "analysis/pipeline.h"
#include "capture/live.h"
#include "support/jobs.h"

struct trace {
	struct kt_catalog catalog;
	struct kt_kallsyms kallsyms;
	struct kt_filter filter;
	struct kt_live *live;
	struct kt_pipeline pipeline;
	struct kt_tally tally;
	struct kt_tally replayed;
};

/* A `hz` of 0 takes no samples. Skips the test without privilege. */
struct trace *trace_start(uint32_t hz);
void trace_destroy(struct trace *trace);

/* The one that all of a program's tests use, started at first use and cut just now. */
struct trace *shared_trace(uint32_t hz);

void trace_sleep(struct trace *trace, uint64_t ns);
/* Keeps reading until the job ends. */
void trace_follow(struct trace *trace, struct job *job);
/* Runs `ktoll-load ARGUMENTS` on load_cpu(), and gives what that measured. */
json_t *trace_load(struct trace *trace, const char *arguments);

/* Cuts trace->tally, at once. */
void trace_cut(struct trace *trace, bool last);
/* The JSON summary of that tally, once its events are in. */
json_t *trace_summary(struct trace *trace);
/* Both. */
json_t *trace_page(struct trace *trace);

#endif
