#include "view/timehist.h"

#include "base/text.h"
#include "view/json.h"

struct line {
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

struct sampled {
	uint64_t time;
	uint32_t stack;
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__, KT_ALWAYS)

static const struct kt_field fields[] = {
	FIELD("start_ns", "START", start, KT_TIME),
	FIELD("end_ns", "END", end, KT_TIME),
	FIELD("cpu", "CPU", cpu, KT_ID),
	KT_WORK_LABEL_FIELDS(struct line),
	FIELD("wall_ns", "WALL", wall_ns, KT_DURATION),
	FIELD("self_ns", "SELF", self_ns, KT_DURATION),
	FIELD("wait_ns", "WAIT", wait_ns, KT_DURATION),
	FIELD("tid", "TID", tid, KT_ID),
	FIELD("comm", "ON THREAD", comm, KT_TEXT),
	KT_FIELD(struct line, "cgroup", "", cgroup.path, KT_TEXT, KT_IF_KNOWN),
	KT_FIELD(struct line, "cgroup_name", "CGROUP", cgroup.name, KT_TEXT, KT_IF_KNOWN),
	{ 0 },
};

void kt_timehist_init(struct kt_timehist *timehist, const struct kt_page *page,
		      const struct kt_result *result, uint64_t least_ns)
{
	const struct kt_text_column columns[] = {
		{ "start_ns", 0, 15 },
		{ "end_ns", 5, 15 },
		{ "cpu", 0, 3 },
		{ "class", 2, 9 },
		{ "title", 0, 28 },
		{ "wall_ns", 0, 7 },
		{ "self_ns", 1, 7 },
		{ "wait_ns", 0, 7 },
		{ "tid", 4, 7 },
		{ "comm", 3, 15 },
		{ page->by & KT_BY_CGROUP ? "cgroup_name" : NULL, 0, 32 },
		{ 0 },
	};

	*timehist = (struct kt_timehist){ .page = page,
					  .result = result,
					  .least_ns = least_ns,
					  .samples = KT_MAP_OF(struct sampled) };
	kt_emit_init(&timehist->emit, page->out, page->format == KT_FORMAT_JSON);
	if (page->format != KT_FORMAT_TEXT)
		return;
	kt_print_head(page, result);
	fputc('\n', page->out);
	kt_layout_fixed(&timehist->layout, page, fields, columns);
	kt_layout_titles(&timehist->layout);
}

void kt_timehist_deinit(struct kt_timehist *timehist)
{
	if (timehist->page)
		kt_emit_flush(&timehist->emit);
	kt_vec_free(&timehist->labels);
	kt_map_clear(&timehist->samples);
}

static uint64_t sample_key(uint32_t doing, uint32_t cpu)
{
	return (uint64_t)doing << 32 | cpu;
}

bool kt_timehist_sample(struct kt_timehist *timehist, const struct kt_event *event)
{
	const struct kt_profile *profile = timehist->result->profile;
	struct sampled *latest;
	uint32_t depth;

	if (profile->latest == KT_NONE)
		return true;
	latest = kt_map_get(&timehist->samples,
			    sample_key(kt_profile_stack(profile, profile->latest, &depth)->doing,
				       event->cpu));
	if (latest)
		*latest = (struct sampled){ event->time, profile->latest };
	return latest;
}

static bool print(struct kt_timehist *timehist, const struct line *line, const char *const *stack,
		  size_t depth)
{
	const struct kt_page *page = timehist->page;
	struct kt_emit *emit = &timehist->emit;

	if (page->format != KT_FORMAT_JSON) {
		kt_layout_line(&timehist->layout, emit, line);
		for (size_t i = 0; i < depth; i++) {
			kt_emit_room(emit);
			kt_emit_plain(emit, "    ");
			kt_text_printable(emit->at, stack[i], "", MAX(page->width, 16) - 4);
			emit->at += strlen(emit->at);
			kt_emit_end_line(emit);
		}
		return true;
	}
	kt_emit_begin_line(emit);
	kt_json_fields(emit, page, fields, line);
	if (stack) {
		kt_emit_key(emit, "stack");
		kt_emit_open(emit, '[');
		for (size_t i = 0; i < depth; i++) {
			kt_emit_item(emit);
			kt_emit_text(emit, stack[i], SIZE_MAX);
		}
		kt_emit_close(emit, ']');
	}
	kt_emit_end_line(emit);
	return !emit->out_of_memory;
}

static bool print_with_stack(struct kt_timehist *timehist, const struct line *line, uint32_t number)
{
	struct kt_profile *profile = timehist->result->profile;
	uint32_t depth;
	const struct kt_stack *stack = kt_profile_stack(profile, number, &depth);
	KT_AUTO_FREE const char **names = calloc(depth + 1, sizeof(*names));

	if (!names || !kt_frames_name(&profile->frames))
		return false;
	for (uint32_t i = 0; i < depth; i++)
		names[i] = kt_frames_site(&profile->frames,
					  profile->frames.frames.at[stack->frames[i]].site)
				   ->function;
	return print(timehist, line, names, depth);
}

/* Leaves the label without a class if the span is not wanted. */
static bool label_span(struct kt_timehist *timehist, const struct kt_span *span,
		       struct kt_work_label *label)
{
	const struct kt_identity *id = &span->thread->reading.id;
	const struct kt_filter *filter = timehist->result->filter;
	struct kt_catalog *catalog = timehist->result->catalog;
	struct kt_work_label *known;

	if (span->work == KT_DOING_TASK)
		return !(filter->classes & KT_BIT(KT_CLASS_SCHED)) ||
		       !kt_filter_name(filter, id->comm) || kt_label_thread(label, catalog, id);
	known = kt_vec_reach(&timehist->labels, span->work);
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

bool kt_timehist_span(struct kt_timehist *timehist, const struct kt_span *span)
{
	const struct kt_thread_reading *thread = &span->thread->reading;
	const struct kt_result *result = timehist->result;
	const struct sampled *sample;
	struct line line = {
		.start = span->begin,
		.end = span->end,
		.cpu = span->cpu,
		.wall_ns = kt_elapsed(span->begin, span->end),
		.self_ns = span->self_ns,
		.wait_ns = span->wait_ns,
		.tid = thread->id.tid ? thread->id.tid : KT_UNKNOWN,
		.comm = thread->thread.kind == KT_THREAD_IDLE ? "[idle]" : thread->id.comm,
	};

	if (MAX(line.wall_ns, line.wait_ns == KT_UNKNOWN ? 0 : line.wait_ns) < timehist->least_ns ||
	    span->end < timehist->start || !kt_cpus_select(&result->filter->cpus, span->cpu) ||
	    !kt_filter_thread(result->filter, result->catalog, &thread->id, thread->cgroup))
		return true;
	if (!label_span(timehist, span, &line.label))
		return false;
	if (!line.label.class)
		return true;
	if (timehist->page->by & KT_BY_CGROUP && thread->thread.kind != KT_THREAD_IDLE)
		line.cgroup = kt_label_cgroup(result->catalog, thread->cgroup);
	sample = kt_map_find(&timehist->samples, sample_key(span->work, span->cpu));
	if (sample && sample->time >= span->begin)
		return print_with_stack(timehist, &line, sample->stack);
	return print(timehist, &line, NULL, 0);
}

bool kt_timehist_end(struct kt_timehist *timehist)
{
	const struct kt_page *page = timehist->page;

	kt_emit_flush(&timehist->emit);
	if (page->format == KT_FORMAT_JSON)
		return (!kt_tally_lost(timehist->result->tally) && !timehist->result->truncated) ||
		       (kt_json_head(page, timehist->result) && kt_json_end(page));
	kt_print_foot(page, timehist->result);
	return true;
}
