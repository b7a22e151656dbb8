/* Single spans as lines of a table. */
#ifndef KT_VIEW_SPANS_H
#define KT_VIEW_SPANS_H

#include "view/works.h"

struct kt_span_line {
	struct kt_work_label label;
	uint64_t start;
	uint64_t end;
	uint64_t cpu;
	uint64_t wall_ns;
	uint64_t self_ns;
	uint64_t wait_ns;
	uint64_t tid;
	const char *comm;
	struct kt_cgroup_label cgroup;
};

extern const struct kt_field kt_span_fields[];

/* The first four are given, and the rest starts as zeros. */
struct kt_spans {
	const struct kt_result *result;
	bool with_cgroups;
	uint64_t least_ns; /* A span is wanted if it ran or waited this long. */
	uint64_t start; /* And if it ended from here on. */
	KT_VEC(struct kt_work_label) labels; /* By work. One that is filtered out has no class. */
};

static inline void kt_spans_deinit(struct kt_spans *spans)
{
	kt_vec_free(&spans->labels);
}

/*
 * Leaves the line without a class if the span is not wanted. Its `comm` is the replay's. Fails only
 * for lack of memory.
 */
bool kt_spans_line(struct kt_spans *spans, const struct kt_span *span, struct kt_span_line *line);

#endif
