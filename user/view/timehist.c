#include "view/timehist.h"

#include "base/text.h"
#include "view/json.h"

#define SPARE_STACKS 4096

struct sampled {
	uint32_t stack;
	uint64_t time;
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
					  .spans = { result, page->by & KT_BY_CGROUP, least_ns },
					  .samples = KT_MAP_OF(struct sampled) };
	kt_emit_init(&timehist->emit, page->out, page->format == KT_FORMAT_JSON);
	if (page->format != KT_FORMAT_TEXT)
		return;
	kt_print_head(page, result);
	fputc('\n', page->out);
	kt_layout_fixed(&timehist->layout, page, kt_span_fields, columns);
	kt_layout_titles(&timehist->layout);
}

void kt_timehist_deinit(struct kt_timehist *timehist)
{
	if (timehist->page)
		kt_emit_flush(&timehist->emit);
	kt_spans_deinit(&timehist->spans);
	kt_map_clear(&timehist->samples);
}

static uint64_t sample_key(uint32_t doing, uint32_t cpu)
{
	return (uint64_t)doing << 32 | cpu;
}

bool kt_timehist_sample(struct kt_timehist *timehist, const struct kt_event *event)
{
	struct kt_profile *profile = timehist->result->profile;
	struct sampled *latest;
	uint32_t depth;

	if (profile->latest == KT_NONE)
		return true;
	latest = kt_map_get(&timehist->samples,
			    sample_key(kt_profile_stack(profile, profile->latest, &depth)->doing,
				       event->cpu));
	if (!latest)
		return false;
	*latest = (struct sampled){ profile->latest, event->time };
	return profile->counts.count < 2 * timehist->samples.count + SPARE_STACKS ||
	       kt_profile_shed(profile, &timehist->samples);
}

static bool print(struct kt_timehist *timehist, const struct kt_span_line *line,
		  const char *const *stack, size_t depth)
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
	kt_json_fields(emit, page, kt_span_fields, line);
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

static bool print_with_stack(struct kt_timehist *timehist, const struct kt_span_line *line,
			     uint32_t number)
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

bool kt_timehist_span(struct kt_timehist *timehist, const struct kt_span *span)
{
	const struct sampled *sample;
	struct kt_span_line line;

	if (!kt_spans_line(&timehist->spans, span, &line))
		return false;
	if (!line.label.class)
		return true;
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
