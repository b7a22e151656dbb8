/* From a source's events to the user's: tracepoints out of edges, spans, and samples' stacks. */
#include "lib/reader.h"
#include "view/groups.h"

/* Without statistics a profile only numbers stacks, and is emptied at this many. */
#define STACKS_KEPT 65536

static struct kt_pending *enqueue(struct ktoll *reader)
{
	return kt_vec_reserve(&reader->queue, reader->queue.count + 1) ?
		       &reader->queue.at[reader->queue.count++] :
		       NULL;
}

static bool take_hit(void *context, const struct kt_hit *hit)
{
	struct ktoll *reader = context;
	const struct ktoll_type *type = reader->schema->hits[hit->number];
	struct kt_pending *queued;

	if (!type || hit->edge->time < reader->quiet_until)
		return true;
	queued = enqueue(reader);
	if (!queued)
		return false;
	queued->event = (struct ktoll_event){ type,
					      hit->edge->time,
					      hit->edge->cpu,
					      (int32_t)hit->pid,
					      (int32_t)hit->tid,
					      .raw.size = hit->size,
					      .comm = *hit->comm ? hit->comm : NULL };
	memcpy(queued->raw, hit->raw, sizeof(queued->raw));
	return true;
}

static bool take_span(void *context, const struct kt_span *span)
{
	const struct kt_thread_reading *thread = &span->thread->reading;
	bool has_ids = thread->id.tid || thread->thread.kind == KT_THREAD_IDLE;
	struct ktoll *reader = context;
	struct kt_pending *queued;

	if (span->end < reader->quiet_until)
		return true;
	queued = enqueue(reader);
	if (!queued || !kt_spans_line(&reader->spans, span, &queued->span))
		return false;
	if (!queued->span.label.class) {
		reader->queue.count--;
		return true;
	}
	queued->span.comm = kt_intern_text(&reader->schema->catalog.texts, queued->span.comm);
	queued->event = (struct ktoll_event){ reader->schema->span,
					      span->end,
					      (int32_t)span->cpu,
					      has_ids ? (int32_t)thread->id.pid : -1,
					      has_ids ? (int32_t)thread->id.tid : -1,
					      .cells.size = sizeof(queued->span),
					      .comm = queued->span.comm };
	return queued->span.comm;
}

static bool add_types(struct ktoll *reader)
{
	struct kt_schema *schema = reader->schema;
	bool given[KT_TPS];

	for (enum kt_exported number = 0; reader->expander.replay && number < KT_TPS; number++)
		given[number] = kt_expander_gives(&reader->expander, number);
	if (reader->expander.replay)
		kt_schema_add_hits(schema, given);
	if (reader->wants & KTOLL_RECORDS)
		kt_schema_add_records(schema);
	if (reader->wants & KTOLL_SPANS)
		schema->span = kt_schema_add_table(schema, "span", kt_span_fields);
	schema->listed = schema->types.count;
	return !schema->bad;
}

bool kt_stages_init(struct ktoll *reader, const struct kt_stages *stages)
{
	struct kt_catalog *catalog = &reader->schema->catalog;
	bool tallies = stages->carried && reader->wants & KT_WANTS_TALLY;
	bool expands = stages->has_own_edges && reader->wants & KTOLL_EDGES;
	bool replays = expands || tallies || reader->wants & (KTOLL_SPANS | KTOLL_STACKS);
	struct kt_replay_options replay = { tallies ? &reader->tally : NULL,
					    tallies ? &reader->filter.cpus : NULL,
					    reader->wants & KTOLL_SPANS ? take_span : NULL, reader,
					    tallies && reader->wants & KTOLL_STATS &&
						    !(catalog->lacks & KT_LACKS_CGROUPS) };
	struct kt_profile_options profile = { .filter = &reader->sample_filter,
					      catalog,
					      &reader->kallsyms,
					      stages->carried,
					      .symfs = reader->symfs,
					      .naming.often = reader->wants & KTOLL_RECORDS,
					      .keys = { .threads = true, .cgroups = true } };

	if (stages->sampling)
		profile.sampling = *stages->sampling;
	kt_tasks_init(&reader->tasks);
	if (!kt_pipeline_init(&reader->pipeline, replays && stages->has_edges ? &replay : NULL,
			      stages->sampling && reader->wants & KTOLL_STACKS ? &profile : NULL))
		return false;
	reader->result = (struct kt_result){ "", &reader->tally, catalog, &reader->filter,
					     reader->pipeline.profile };
	reader->spans = (struct kt_spans){ &reader->result, .with_cgroups = true };
	if (expands)
		reader->expander = (struct kt_expander){ catalog, &reader->filter,
							 reader->pipeline.replay, take_hit,
							 reader };
	return reader->schema->listed || add_types(reader);
}

void kt_stages_deinit(struct ktoll *reader)
{
	kt_expander_deinit(&reader->expander);
	kt_spans_deinit(&reader->spans);
	kt_pipeline_deinit(&reader->pipeline);
	kt_tasks_deinit(&reader->tasks);
	kt_tally_move_losses(&reader->tally, reader->lost);
	kt_tally_clear(&reader->tally);
	kt_vec_free(&reader->queue);
	kt_buffer_free(&reader->stack);
	reader->expander = (struct kt_expander){ 0 };
	reader->pipeline = (struct kt_pipeline){ 0 };
	reader->event = (struct ktoll_event){ 0 };
	reader->at = reader->end = NULL;
	reader->given = 0;
}

void kt_cells_add_stack(struct kt_buffer *cells, size_t start, const struct kt_frames *frames,
			const uint32_t *sites, uint32_t depth, uint64_t lists[2])
{
	lists[0] = kt_list_cell(cells->count - start, depth);
	for (uint32_t i = 0; i < depth; i++)
		kt_buffer_number(cells, (uintptr_t)kt_frames_site(frames, sites[i])->function, 8);
	lists[1] = kt_list_cell(cells->count - start, depth);
	for (uint32_t i = 0; i < depth; i++)
		kt_buffer_number(cells, (uintptr_t)kt_frames_site(frames, sites[i])->object, 8);
}

static bool name_stack(struct ktoll *reader, uint64_t time)
{
	struct kt_profile *profile = reader->pipeline.profile;
	const uint32_t *sites;
	uint64_t lists[2];
	const char *work;
	uint32_t depth;

	reader->stack.count = 0;
	reader->stack_time = time;
	if (profile->latest == KT_NONE || time < reader->quiet_until ||
	    !(reader->wants & KTOLL_RECORDS))
		return true;
	work = kt_doing_name(&reader->schema->catalog,
			     kt_profile_stack(profile, profile->latest, &depth)->doing);
	sites = kt_frames_name(&profile->frames) ?
			kt_profile_sites(profile, profile->latest, &depth) :
			NULL;
	if (!work || !sites)
		return false;
	kt_buffer_add(&reader->stack, NULL, sizeof(struct kt_stack_cells));
	kt_cells_add_stack(&reader->stack, 0, &profile->frames, sites, depth, lists);
	if (!reader->stack.bad)
		*(struct kt_stack_cells *)reader->stack.at =
			(struct kt_stack_cells){ work, lists[0], lists[1] };
	return !reader->stack.bad;
}

static bool take_sample(struct ktoll *reader, const struct kt_event *event)
{
	struct kt_profile *profile = reader->pipeline.profile;

	return !profile || (name_stack(reader, event->time) &&
			    (reader->wants & KTOLL_STATS || profile->counts.count < STACKS_KEPT ||
			     kt_profile_reset(profile)));
}

static bool take_record(struct ktoll *reader, const struct kt_event *held)
{
	struct kt_bytes stack = kt_buffer_bytes(&reader->stack);
	struct kt_pending *queued;

	reader->stack.count = 0;
	if (held->time < reader->quiet_until)
		return true;
	queued = enqueue(reader);
	if (!queued)
		return false;
	kt_event_of_record(&queued->event, reader->schema, held->arg, kt_event_held(held),
			   held->time, &reader->tasks);
	if (queued->event.type->event && held->time == reader->stack_time)
		queued->event.cells = stack;
	if (queued->event.cpu >= 0 && !kt_cpus_select(&reader->filter.cpus, queued->event.cpu))
		reader->queue.count--;
	return true;
}

static bool take_steal(struct ktoll *reader, const struct kt_event *event)
{
	struct kt_cpu_tally *cpu = kt_vec_reach(&reader->tally.cpus, event->cpu);

	if (cpu)
		cpu->steal_ns += event->id;
	return cpu;
}

static bool take_other(struct ktoll *reader, const struct kt_event *event)
{
	if (!kt_pipeline_event(&reader->pipeline, event))
		return false;
	if (event->type == KT_EVENT_SAMPLE)
		return take_sample(reader, event);
	if (event->type == KT_EVENT_STEAL)
		return take_steal(reader, event);
	if (event->type == KT_EVENT_LOST)
		reader->tally.lost[event->arg] += event->id;
	return event->type == KT_EVENT_MAPPING || kt_tasks_apply(&reader->tasks, event);
}

bool kt_stages_take(struct ktoll *reader, uint64_t until)
{
	const struct kt_event *event = reader->at;
	size_t count = 1;
	bool ok;

	if (event->type == KT_EVENT_HELD) {
		ok = take_record(reader, event);
	} else if (event->type != KT_EVENT_EDGE) {
		ok = take_other(reader, event);
	} else if (reader->expander.replay || !reader->pipeline.replay ||
		   reader->wants & KTOLL_SPANS) {
		ok = (!reader->expander.replay || kt_expander_edge(&reader->expander, event)) &&
		     kt_pipeline_event(&reader->pipeline, event);
	} else {
		count = reader->end - event;
		ok = kt_replay_edges(reader->pipeline.replay, event, &count, until - 1);
	}
	reader->at += count;
	reader->now = MAX(reader->now, reader->at[-1].time);
	return ok;
}
