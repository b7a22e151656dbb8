#include "recording/recorder.h"

#include "analysis/ongoing.h"
#include "recording/host.h"
#include "recording/lister.h"
#include "recording/samples.h"

#define CHUNK_PERIOD (500 * KT_MS)
#define CHUNK_BYTES (4UL * 1024 * 1024)
/* A size limit is met to within one chunk. */
#define CHUNKS_IN_LIMIT 8
#define SWEEP_PERIOD (2 * KT_SECOND)

struct kt_recorder {
	struct kt_recorder_options options;
	struct kt_live *live;
	struct kt_heading heading;
	struct kt_scribe scribe;
	struct kt_replay *replay;
	struct kt_sample_keeper keeper;
	struct kt_chunk *chunk;
	struct kt_edge_packer packer;
	uint64_t start;
	uint64_t sent; /* The time of the last chunk. */
	uint64_t swept;
	uint64_t gap; /* When a ring was last found full. */
	uint32_t cpus;
	struct kt_lister lister;
};

static bool note_span(void *context, const struct kt_span *span)
{
	struct kt_recorder *recorder = context;
	struct kt_chunk *chunk = recorder->chunk;

	chunk->reach =
		MIN(chunk->reach, span->begin - (span->wait_ns == KT_UNKNOWN ? 0 : span->wait_ns));
	return !recorder->options.triggers || kt_triggers_span(recorder->options.triggers, span);
}

static bool new_chunk(struct kt_recorder *recorder, uint64_t start)
{
	recorder->chunk = calloc(1, sizeof(*recorder->chunk));
	if (!recorder->chunk)
		return false;
	recorder->chunk->start = start;
	recorder->chunk->reach = KT_NEVER;
	for (uint32_t cpu = 0; cpu < recorder->cpus; cpu++) {
		uint32_t handle = kt_replay_handle(recorder->replay, cpu);

		if (handle != KT_NONE)
			kt_item_write(&recorder->chunk->items,
				      &(struct kt_item){ KT_ITEM_SEAT,
							 .seat = { recorder->sent, cpu, handle } });
	}
	return true;
}

struct kt_recorder *kt_recorder_create(const struct kt_recorder_options *options,
				       struct kt_error *error)
{
	struct kt_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		(void)kt_no_memory(error);
		return NULL;
	}
	recorder->options = *options;
	recorder->replay = kt_replay_create(
		&(struct kt_replay_options){ .on_span = note_span, .context = recorder });
	kt_sample_keeper_init(&recorder->keeper, options->filter, options->catalog,
			      recorder->replay, options->symfs);
	recorder->heading = (struct kt_heading){ options->path, options->compress,
						 options->size_limit ?: UINT64_MAX,
						 .kallsyms.copy = options->kallsyms };
	if (((recorder->replay && new_chunk(recorder, 0)) || kt_no_memory(error)) &&
	    kt_scribe_open(&recorder->scribe, &recorder->heading, error)) {
		kt_kallsyms_read_ahead(&recorder->heading.kallsyms);
		return recorder;
	}
	kt_recorder_destroy(recorder);
	return NULL;
}

void kt_recorder_destroy(struct kt_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->options.flight)
		kt_flight_stop(recorder->options.flight);
	kt_scribe_deinit(&recorder->scribe);
	kt_vec_free(&recorder->heading.events);
	kt_buffer_free(&recorder->heading.formats);
	kt_kallsyms_deinit(&recorder->heading.kallsyms);
	kt_chunk_destroy(recorder->chunk);
	kt_sample_keeper_deinit(&recorder->keeper);
	kt_replay_destroy(recorder->replay);
	kt_lister_deinit(&recorder->lister);
	free(recorder);
}

static unsigned int traits_of(const struct kt_recorder_options *options,
			      const struct kt_live_plan *plan, const struct kt_sampling *how)
{
	return options->catalog->lacks |
	       (plan->probes.command_pid && (plan->trace || how->of_command) ? KT_TRAIT_COMMAND :
									       0) |
	       (kt_filter_has_threads(options->filter) || !how->grid_ns ? KT_TRAIT_THINNED : 0) |
	       (how->of_command ? KT_TRAIT_FOLLOWED : 0) | (plan->trace ? 0 : KT_TRAIT_NO_EDGES);
}

/* One tracepoint may be sampled in several ways. */
static bool describe_events(struct kt_recorder *recorder, const struct kt_live_plan *plan)
{
	const struct kt_sampler *sampler = kt_live_sampler(recorder->live);
	size_t count = sampler->events.count, format_count = 0;
	KT_AUTO_FREE struct kt_new_tracepoint *formats = calloc(count + 1, sizeof(*formats));
	struct kt_new_event *events;

	if (!formats || !kt_vec_reach(&recorder->heading.events, count))
		return false;
	events = recorder->heading.events.at;
	for (size_t i = 0; i < count; i++) {
		const struct kt_spec *spec = sampler->events.at[i].spec;
		bool is_new = spec->format;

		events[i] = (struct kt_new_event){
			kt_sample_keeper_attr(sampler, kt_live_feed(recorder->live), i),
			kt_intern_text(&recorder->options.catalog->texts, spec->name)
		};
		if (!events[i].name)
			return false;
		kt_item_write(&recorder->chunk->names,
			      &(struct kt_item){ KT_ITEM_EVENT, spec->name, .event = i });
		for (size_t j = 0; is_new && j < format_count; j++)
			is_new = formats[j].text != spec->format;
		if (is_new)
			formats[format_count++] =
				(struct kt_new_tracepoint){ spec->tracepoint,
							    .text = spec->format };
	}
	events[count] =
		kt_batch_event(&events->attr, traits_of(&recorder->options, plan, &sampler->how));
	formats[format_count] = kt_batch_format();
	kt_formats_write(&recorder->heading.formats, formats, format_count + 1);
	return true;
}

bool kt_recorder_prepare(struct kt_recorder *recorder, const struct kt_live_plan *plan,
			 struct kt_live *live, struct kt_error *error)
{
	struct kt_kallsyms *kallsyms = &recorder->heading.kallsyms;

	recorder->live = live;
	recorder->keeper.feed = kt_live_feed(live);
	recorder->keeper.sampling = &kt_live_sampler(live)->how;
	kt_kallsyms_load_or_note(kallsyms, recorder->options.catalog);
	kt_host_map_kernel(&recorder->keeper.feed->layouts.at->given, kallsyms->text,
			   kallsyms->text_end, &recorder->chunk->tasks);
	if (!describe_events(recorder, plan))
		return kt_no_memory(error);
	if (!kt_scribe_begin(&recorder->scribe, error))
		return false;
	if (!recorder->options.flight)
		return kt_scribe_start(&recorder->scribe, error);
	/* That was a trial: nobody wants to learn at the trigger that no file can be written. */
	kt_scribe_deinit(&recorder->scribe);
	recorder->scribe = (struct kt_scribe){ 0 };
	return kt_flight_start(recorder->options.flight, &recorder->heading) || kt_no_memory(error);
}

/* A recording with another clock than ours has no edges, and just these times to convert. */
static uint64_t in_its_clock(const struct kt_recorder *recorder, uint64_t time)
{
	return time + recorder->keeper.feed->shift;
}

void kt_recorder_start(struct kt_recorder *recorder, uint64_t start)
{
	recorder->start = start;
	recorder->chunk->start = in_its_clock(recorder, start);
	kt_item_write(&recorder->chunk->names,
		      &(struct kt_item){ KT_ITEM_START, .time = recorder->chunk->start });
}

static void add_thread(struct kt_recorder *recorder, const struct kt_event *event)
{
	const struct kt_thread_news *news = event->thread;

	kt_item_write(&recorder->chunk->items,
		      &(struct kt_item){ KT_ITEM_THREAD, news->id.comm,
					 .thread = { event->time, event->cpu, event->id,
						     kt_listed_cgroup(news->cgroup), news->job,
						     news->kind, news->fresh,
						     kt_item_of_identity(&news->id) } });
}

bool kt_recorder_event(struct kt_recorder *recorder, const struct kt_event *event, uint64_t end)
{
	if (event->type == KT_EVENT_RECORD)
		return kt_sample_keeper_add(&recorder->keeper, recorder->chunk, event,
					    event->time >= recorder->start && event->time <= end);
	if (event->type == KT_EVENT_THREAD)
		add_thread(recorder, event);
	else if (!kt_edge_packer_add(&recorder->packer, event) &&
		 !kt_chunk_seal_edges(recorder->chunk, &recorder->packer))
		return false;
	if (event->type == KT_EVENT_EDGE && event->kind == KT_EDGE_GAP)
		recorder->gap = event->time;
	recorder->cpus = MAX(recorder->cpus, event->cpu + 1U);
	return kt_replay_event(recorder->replay, event) &&
	       (!recorder->options.triggers ||
		kt_triggers_event(recorder->options.triggers, recorder->replay, event));
}

/* A reader finds unmatched edges and missed switches in the edges themselves. */
static void add_figures(struct kt_recorder *recorder, const struct kt_tally *tally, uint64_t time)
{
	struct kt_buffer *items = &recorder->chunk->items;

	for (uint64_t cause = 0; cause < KT_LOSSES; cause++) {
		recorder->keeper.totals.lost[cause] += tally->lost[cause];
		if (tally->lost[cause] && cause != KT_LOSS_UNMATCHED && cause != KT_LOSS_SWITCH)
			kt_item_write(
				items,
				&(struct kt_item){
					KT_ITEM_LOSS,
					.loss = { cause == KT_LOSS_RING_FULL &&
								  recorder->gap > recorder->sent ?
							  recorder->gap :
							  time,
						  cause, tally->lost[cause] } });
	}
	for (uint64_t cpu = 0; cpu < tally->cpus.count; cpu++)
		if (tally->cpus.at[cpu].steal_ns)
			kt_item_write(items, &(struct kt_item){
						     KT_ITEM_STEAL,
						     .steal = { time, cpu,
								tally->cpus.at[cpu].steal_ns } });
}

static void add_ending(struct kt_recorder *recorder, const struct kt_tally *tally, uint64_t time)
{
	struct kt_buffer *items = &recorder->chunk->leavings.ending;

	kt_vec_each(open, &tally->unfinished)
		kt_item_write(
			items,
			&(struct kt_item){ KT_ITEM_UNFINISHED, open->thread.comm,
					   .unfinished = { open->work, open->cpu,
							   kt_listed_cgroup(open->cgroup),
							   open->state, open->age_ns, open->older,
							   kt_item_of_identity(&open->thread) } });
	kt_item_write(items,
		      &(struct kt_item){ KT_ITEM_END, .time = in_its_clock(recorder, time) });
}

static bool send_to_flight(struct kt_recorder *recorder, struct kt_chunk *chunk)
{
	struct kt_flight *flight = recorder->options.flight;
	bool ok = kt_sample_keeper_part(&recorder->keeper, chunk);

	kt_flight_add(flight, chunk);
	if (!ok || recorder->sent - recorder->swept < SWEEP_PERIOD)
		return ok;
	recorder->swept = recorder->sent;
	return kt_sample_keeper_sweep(&recorder->keeper, kt_flight_chunks(flight));
}

static bool send_chunk(struct kt_recorder *recorder, const struct kt_tally *tally, uint64_t time)
{
	struct kt_chunk *chunk = recorder->chunk;
	uint64_t shifted = in_its_clock(recorder, time);

	add_figures(recorder, tally, shifted);
	if (!kt_chunk_seal_edges(recorder->chunk, &recorder->packer) ||
	    !kt_lister_list(&recorder->lister, recorder->options.catalog, &chunk->names) ||
	    !kt_sample_keeper_seal(&recorder->keeper, chunk))
		return false;
	recorder->sent = time;
	chunk->time = shifted;
	chunk->reach = MIN(chunk->reach, kt_replay_oldest(recorder->replay));
	recorder->chunk = NULL;
	if (!recorder->options.flight)
		kt_scribe_send(&recorder->scribe, chunk);
	else if (!send_to_flight(recorder, chunk))
		return false;
	return new_chunk(recorder, shifted);
}

static bool is_due(const struct kt_recorder *recorder, uint64_t time)
{
	const struct kt_flight *flight = recorder->options.flight;

	return time - recorder->sent >= CHUNK_PERIOD ||
	       kt_chunk_size(recorder->chunk) >=
		       MIN(CHUNK_BYTES, recorder->heading.size_limit / CHUNKS_IN_LIMIT) ||
	       (flight && kt_flight_wants(flight, in_its_clock(recorder, time)));
}

/* Any chunk of a flight recorder may turn out to be a file's last. */
static bool close_chunk(struct kt_recorder *recorder, uint64_t time)
{
	KT_CLEANUP(kt_tally_clear) struct kt_tally tally;

	kt_tally_init(&tally);
	if (!kt_live_peek(recorder->live, &tally))
		return false;
	if (recorder->options.flight) {
		if (!kt_ongoing_list(recorder->replay, time, &tally))
			return false;
		add_ending(recorder, &tally, time);
	}
	return send_chunk(recorder, &tally, time);
}

bool kt_recorder_tick(struct kt_recorder *recorder, bool *enough, struct kt_error *error)
{
	const struct kt_recorder_options *options = &recorder->options;
	uint64_t time = kt_live_complete(recorder->live);

	if (time > MAX(recorder->start, recorder->sent) &&
	    ((options->triggers && !kt_triggers_look(options->triggers, recorder->replay, time)) ||
	     (is_due(recorder, time) && !close_chunk(recorder, time))))
		return kt_no_memory(error);
	if (options->flight)
		return kt_flight_tick(options->flight, enough, error);
	*enough = kt_scribe_stop(&recorder->scribe);
	return true;
}

uint64_t kt_recorder_now(const struct kt_recorder *recorder)
{
	return in_its_clock(recorder, kt_now());
}

bool kt_recorder_finish(struct kt_recorder *recorder, const struct kt_tally *last,
			struct kt_recorded *recorded, struct kt_error *error)
{
	add_ending(recorder, last, last->end);
	if (!send_chunk(recorder, last, last->end))
		return kt_no_memory(error);
	return recorder->options.flight ? kt_flight_finish(recorder->options.flight, error) :
					  kt_scribe_finish(&recorder->scribe, recorded, error);
}
