#include "recording/recorder.h"

#include "recording/host.h"
#include "recording/items.h"
#include "recording/samples.h"
#include "recording/scribe.h"

#define CHUNK_PERIOD (500 * KT_MS)
#define CHUNK_BYTES (4UL * 1024 * 1024)
/* A size limit is met to within one chunk. */
#define CHUNKS_IN_LIMIT 8

struct kt_recorder {
	struct kt_recorder_options options;
	struct kt_live *live;
	struct kt_scribe scribe;
	struct kt_replay *replay;
	struct kt_sample_keeper keeper;
	struct kt_chunk *chunk;
	struct kt_edge_packer packer;
	uint64_t start;
	uint64_t shifted_start;
	uint64_t sent; /* The time of the last chunk. */
	uint64_t gap; /* When a ring was last found full. */
	uint32_t cpus;
	/* How much of the catalog is in the recording. */
	size_t works;
	size_t cgroups;
	size_t notes;
	size_t facts;
	KT_VEC(uint8_t) queues; /* By work: 1 once its queue is in, and 2 with others. */
};

static bool note_span(void *context, const struct kt_span *span)
{
	struct kt_chunk *chunk = ((struct kt_recorder *)context)->chunk;

	chunk->reach =
		MIN(chunk->reach, span->begin - (span->wait_ns == KT_UNKNOWN ? 0 : span->wait_ns));
	return true;
}

static bool new_chunk(struct kt_recorder *recorder)
{
	recorder->chunk = calloc(1, sizeof(*recorder->chunk));
	if (!recorder->chunk)
		return false;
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
	struct kt_scribe *scribe;

	if (!recorder) {
		(void)kt_no_memory(error);
		return NULL;
	}
	scribe = &recorder->scribe;
	recorder->options = *options;
	recorder->replay = kt_replay_create(
		&(struct kt_replay_options){ .on_span = note_span, .context = recorder });
	kt_sample_keeper_init(&recorder->keeper, options->filter, options->catalog,
			      recorder->replay, options->symfs);
	scribe->compress = options->compress;
	scribe->size_limit = options->size_limit ?: UINT64_MAX;
	scribe->namer.kallsyms.copy = options->kallsyms;
	if (((recorder->replay && new_chunk(recorder)) || kt_no_memory(error)) &&
	    kt_writer_open(&scribe->writer, options->path, error)) {
		kt_kallsyms_read_ahead(&scribe->namer.kallsyms);
		return recorder;
	}
	kt_recorder_destroy(recorder);
	return NULL;
}

void kt_recorder_destroy(struct kt_recorder *recorder)
{
	if (!recorder)
		return;
	kt_scribe_deinit(&recorder->scribe);
	kt_chunk_destroy(recorder->chunk);
	kt_sample_keeper_deinit(&recorder->keeper);
	kt_replay_destroy(recorder->replay);
	kt_vec_free(&recorder->queues);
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

/* Returns how many `formats` there are. One tracepoint may be sampled in several ways. */
static size_t describe_events(struct kt_recorder *recorder, const struct kt_live_plan *plan,
			      struct kt_new_event *events, struct kt_new_tracepoint *formats)
{
	const struct kt_sampler *sampler = kt_live_sampler(recorder->live);
	size_t count = sampler->events.count, format_count = 0;

	for (size_t i = 0; i < count; i++) {
		const struct kt_spec *spec = sampler->events.at[i].spec;
		bool is_new = spec->format;

		events[i] = (struct kt_new_event){
			kt_sample_keeper_attr(sampler, kt_live_feed(recorder->live), i), spec->name
		};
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
	return format_count + 1;
}

bool kt_recorder_prepare(struct kt_recorder *recorder, const struct kt_live_plan *plan,
			 struct kt_live *live, struct kt_error *error)
{
	struct kt_scribe *scribe = &recorder->scribe;
	struct kt_kallsyms *kallsyms = &scribe->namer.kallsyms;
	struct kt_writer *writer = &scribe->writer;
	size_t count = kt_live_sampler(live)->events.count + 1;
	KT_AUTO_FREE struct kt_new_event *events = calloc(count, sizeof(*events));
	KT_AUTO_FREE struct kt_new_tracepoint *formats = calloc(count, sizeof(*formats));

	if (!events || !formats)
		return kt_no_memory(error);
	recorder->live = live;
	recorder->keeper.feed = kt_live_feed(live);
	recorder->keeper.sampling = &kt_live_sampler(live)->how;
	kt_kallsyms_load_or_note(kallsyms, recorder->options.catalog);
	kt_host_map_kernel(&recorder->keeper.feed->layouts.at->given, kallsyms->text,
			   kallsyms->text_end, &recorder->chunk->tasks);
	kt_host_describe(writer);
	kt_formats_write(&writer->features[KT_FEATURE_TRACING_DATA], formats,
			 describe_events(recorder, plan, events, formats));
	if (scribe->compress)
		kt_host_allow_compression(writer);
	if (kt_writer_room(writer) < KT_BATCH_MAX)
		return kt_fail(error, "the disk of %s is nearly full; name another with -o",
			       writer->path);
	return kt_writer_begin(writer, events, count, error) &&
	       kt_scribe_start(scribe, &events[count - 1].attr, count, error);
}

/* A recording with another clock than ours has no edges, and just these times to convert. */
static uint64_t in_its_clock(const struct kt_recorder *recorder, uint64_t time)
{
	return time + recorder->keeper.feed->shift;
}

void kt_recorder_start(struct kt_recorder *recorder, uint64_t start)
{
	recorder->start = start;
	recorder->shifted_start = in_its_clock(recorder, start);
	kt_item_write(&recorder->chunk->names,
		      &(struct kt_item){ KT_ITEM_START, .time = recorder->shifted_start });
}

static bool seal_edges(struct kt_recorder *recorder)
{
	struct kt_packed_edges *packed;

	if (!recorder->packer.count)
		return true;
	packed = malloc(sizeof(*packed));
	if (!packed || !kt_vec_push(&recorder->chunk->edges, packed)) {
		free(packed);
		return false;
	}
	kt_edge_packer_take(&recorder->packer, packed);
	return true;
}

static void add_thread(struct kt_recorder *recorder, const struct kt_event *event)
{
	const struct kt_thread_news *news = event->thread;

	kt_item_write(&recorder->chunk->items,
		      &(struct kt_item){ KT_ITEM_THREAD, news->id.comm,
					 .thread = { event->time, event->cpu, event->id,
						     news->cgroup, news->job, news->kind,
						     news->fresh,
						     kt_item_of_identity(&news->id) } });
}

bool kt_recorder_event(struct kt_recorder *recorder, const struct kt_event *event, uint64_t end)
{
	if (event->type == KT_EVENT_RECORD)
		return kt_sample_keeper_add(&recorder->keeper, recorder->chunk, event,
					    event->time >= recorder->start && event->time <= end);
	if (event->type == KT_EVENT_THREAD)
		add_thread(recorder, event);
	else if (!kt_edge_packer_add(&recorder->packer, event) && !seal_edges(recorder))
		return false;
	if (event->type == KT_EVENT_EDGE && event->kind == KT_EDGE_GAP)
		recorder->gap = event->time;
	recorder->cpus = MAX(recorder->cpus, event->cpu + 1U);
	return kt_replay_event(recorder->replay, event);
}

static void add_texts(struct kt_buffer *items, enum kt_item_kind kind,
		      const struct kt_intern *texts, size_t *written)
{
	for (; *written < texts->strings.count; ++*written)
		kt_item_write(items, &(struct kt_item){ kind, kt_intern_at(texts, *written) });
}

static bool add_names(struct kt_recorder *recorder)
{
	const struct kt_catalog *catalog = recorder->options.catalog;
	struct kt_buffer *names = &recorder->chunk->names;

	for (uint32_t number = 0; number < catalog->works.count; number++) {
		const struct kt_work *work = &catalog->works.at[number];
		uint8_t *written = kt_vec_reach(&recorder->queues, number);

		if (!written)
			return false;
		if (number >= recorder->works)
			kt_item_write(names, &(struct kt_item){ KT_ITEM_WORK, work->name,
								.work = { work->form, work->irq,
									  work->function } });
		if (work->queue && *written != 1 + work->other_queues) {
			kt_item_write(names,
				      &(struct kt_item){ KT_ITEM_QUEUE, work->queue,
							 .queue = { number, work->other_queues } });
			*written = 1 + work->other_queues;
		}
	}
	recorder->works = catalog->works.count;
	add_texts(names, KT_ITEM_CGROUP, &catalog->cgroups, &recorder->cgroups);
	add_texts(names, KT_ITEM_NOTE, &catalog->notes, &recorder->notes);
	for (; recorder->facts < catalog->facts.all.strings.count; recorder->facts++) {
		const struct kt_fact *fact = kt_intern_at(&catalog->facts.all, recorder->facts);

		kt_item_write(names, &(struct kt_item){ KT_ITEM_FACT, fact->text,
							.fact = { fact->kind, fact->subject } });
	}
	return true;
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

static bool send_chunk(struct kt_recorder *recorder, const struct kt_tally *tally, uint64_t time)
{
	struct kt_chunk *chunk = recorder->chunk;

	add_figures(recorder, tally, in_its_clock(recorder, time));
	if (!seal_edges(recorder) || !add_names(recorder) ||
	    !kt_sample_keeper_seal(&recorder->keeper, chunk))
		return false;
	recorder->sent = time;
	chunk->time = in_its_clock(recorder, time);
	chunk->reach = MIN(chunk->reach, kt_replay_oldest(recorder->replay));
	recorder->chunk = NULL;
	kt_scribe_send(&recorder->scribe, chunk);
	return new_chunk(recorder);
}

bool kt_recorder_tick(struct kt_recorder *recorder, bool *enough, struct kt_error *error)
{
	KT_CLEANUP(kt_tally_clear) struct kt_tally tally;
	uint64_t time = kt_live_complete(recorder->live);

	kt_tally_init(&tally);
	*enough = kt_scribe_stop(&recorder->scribe);
	if (time <= recorder->start ||
	    (time - recorder->sent < CHUNK_PERIOD &&
	     kt_chunk_size(recorder->chunk) <
		     MIN(CHUNK_BYTES, recorder->scribe.size_limit / CHUNKS_IN_LIMIT)))
		return true;
	return (kt_live_peek(recorder->live, &tally) && send_chunk(recorder, &tally, time)) ||
	       kt_no_memory(error);
}

bool kt_recorder_finish(struct kt_recorder *recorder, const struct kt_tally *last,
			struct kt_recorded *recorded, struct kt_error *error)
{
	struct kt_scribe *scribe = &recorder->scribe;
	struct kt_buffer *items = &recorder->chunk->items;

	kt_vec_each(open, &last->unfinished)
		kt_item_write(
			items,
			&(struct kt_item){ KT_ITEM_UNFINISHED, open->thread.comm,
					   .unfinished = { open->work, open->cpu, open->cgroup,
							   open->state, open->age_ns, open->older,
							   kt_item_of_identity(&open->thread) } });
	kt_item_write(items,
		      &(struct kt_item){ KT_ITEM_END, .time = in_its_clock(recorder, last->end) });
	if (!send_chunk(recorder, last, last->end))
		return kt_no_memory(error);
	if (!kt_scribe_finish(scribe, error))
		return false;
	*recorded = (struct kt_recorded){ scribe->writer.size,
					  kt_elapsed(recorder->shifted_start, scribe->time),
					  .totals = scribe->totals };
	if (scribe->stop)
		recorded->why_early = scribe->stop == KT_STOP_DISK ? "the disk is nearly full" :
								     "that is the size limit";
	return true;
}
