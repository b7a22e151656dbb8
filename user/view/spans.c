#include "view/spans.h"

#define FIELD(...) KT_FIELD(struct kt_span_line, __VA_ARGS__, KT_ALWAYS)

const struct kt_field kt_span_fields[] = {
	FIELD("start_ns", "START", start, KT_TIME),
	FIELD("end_ns", "END", end, KT_TIME),
	FIELD("cpu", "CPU", cpu, KT_ID),
	KT_WORK_LABEL_FIELDS(struct kt_span_line),
	FIELD("wall_ns", "WALL", wall_ns, KT_DURATION),
	FIELD("self_ns", "SELF", self_ns, KT_DURATION),
	FIELD("wait_ns", "WAIT", wait_ns, KT_DURATION),
	FIELD("tid", "TID", tid, KT_ID),
	FIELD("comm", "ON THREAD", comm, KT_TEXT),
	KT_FIELD(struct kt_span_line, "cgroup", "", cgroup.path, KT_TEXT, KT_IF_KNOWN),
	KT_FIELD(struct kt_span_line, "cgroup_name", "CGROUP", cgroup.name, KT_TEXT, KT_IF_KNOWN),
	{ 0 },
};

/* Leaves the label without a class if the span is not wanted. */
static bool label_span(struct kt_spans *spans, const struct kt_span *span,
		       struct kt_work_label *label)
{
	const struct kt_identity *id = &span->thread->reading.id;
	const struct kt_filter *filter = spans->result->filter;
	struct kt_catalog *catalog = spans->result->catalog;
	struct kt_work_label *known;

	if (span->work == KT_DOING_TASK)
		return !(filter->classes & KT_BIT(KT_CLASS_SCHED)) ||
		       !kt_filter_name(filter, id->comm) || kt_label_thread(label, catalog, id);
	known = kt_vec_reach(&spans->labels, span->work);
	if (!known)
		return false;
	if (!known->title) {
		if (!kt_label_work(known, catalog, span->work))
			return false;
		if (!kt_filter_work(filter, &catalog->works.at[span->work]))
			known->class = NULL;
	}
	*label = *known;
	return true;
}

bool kt_spans_line(struct kt_spans *spans, const struct kt_span *span, struct kt_span_line *line)
{
	const struct kt_thread_reading *thread = &span->thread->reading;
	const struct kt_result *result = spans->result;

	*line = (struct kt_span_line){
		.start = span->begin,
		.end = span->end,
		.cpu = span->cpu,
		.wall_ns = kt_elapsed(span->begin, span->end),
		.self_ns = span->self_ns,
		.wait_ns = span->wait_ns,
		.tid = thread->id.tid ? thread->id.tid : KT_UNKNOWN,
		.comm = thread->thread.kind == KT_THREAD_IDLE ? "[idle]" : thread->id.comm,
	};

	if (MAX(line->wall_ns, line->wait_ns == KT_UNKNOWN ? 0 : line->wait_ns) < spans->least_ns ||
	    span->end < spans->start || !kt_cpus_select(&result->filter->cpus, span->cpu) ||
	    !kt_filter_thread(result->filter, result->catalog, &thread->id, thread->cgroup))
		return true;
	if (!label_span(spans, span, &line->label))
		return false;
	if (spans->with_cgroups && thread->thread.kind != KT_THREAD_IDLE)
		line->cgroup = kt_label_cgroup(result->catalog, thread->cgroup);
	return true;
}
