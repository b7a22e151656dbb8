#include "recording/recorder.h"

#include "analysis/replay.h"
#include "perfdata/events.h"
#include "recording/host.h"
#include "recording/items.h"
#include "recording/scribe.h"

#define CHUNK_PERIOD (500 * KT_MS)
#define CHUNK_BYTES (4UL * 1024 * 1024)
/* A size limit is met to within one chunk. */
#define CHUNKS_IN_LIMIT 8

struct kt_recorder {
	struct kt_recorder_options options;
	struct kt_live *live;
	struct kt_scribe scribe;
	struct kt_codec codec;
	struct kt_replay *replay;
	struct kt_tasks tasks;
	struct kt_frames frames;
	struct kt_chunk *chunk;
	struct kt_edge_packer packer;
	uint64_t start;
	uint64_t sent; /* The time of the last chunk. */
	uint64_t gap; /* When a ring was last found full. */
	uint32_t cpus;
	uint64_t lost[KT_LOSSES];
	/* How much of the catalog and the frames is in the recording. */
	size_t works;
	size_t cgroups;
	size_t notes;
	KT_VEC(uint8_t) queues; /* By work: 1 once its queue is in, and 2 with others. */
	KT_VEC(bool) objects;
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
	kt_tasks_init(&recorder->tasks);
	recorder->frames =
		(struct kt_frames){ .tasks = &recorder->tasks, .catalog = options->catalog };
	recorder->replay = kt_replay_create(
		&(struct kt_replay_options){ .on_span = note_span, .context = recorder });
	scribe->compress = options->compress;
	scribe->size_limit = options->size_limit ?: UINT64_MAX;
	scribe->namer.symfs = options->symfs;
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
	kt_frames_deinit(&recorder->frames);
	kt_tasks_deinit(&recorder->tasks);
	kt_replay_destroy(recorder->replay);
	kt_vec_free(&recorder->queues);
	kt_vec_free(&recorder->objects);
	free(recorder);
}

bool kt_recorder_prepare(struct kt_recorder *recorder, struct kt_live *live, struct kt_error *error)
{
	struct kt_scribe *scribe = &recorder->scribe;
	struct kt_kallsyms *kallsyms = &scribe->namer.kallsyms;
	struct kt_writer *writer = &scribe->writer;
	const struct perf_event_attr *attr = kt_live_attr(live);
	unsigned int traits =
		recorder->options.catalog->lacks |
		(recorder->options.has_command ? KT_TRAIT_COMMAND : 0) |
		(kt_filter_has_threads(recorder->options.filter) ? KT_TRAIT_THINNED : 0);
	struct kt_new_event events[KT_OWN_EVENTS] = {
		[KT_OWN_SAMPLES] = { *attr, kt_sampling_event(kt_live_sampling(live), 0).name },
		[KT_OWN_BATCHES] = kt_batch_event(attr, traits),
	};

	recorder->live = live;
	kt_codec_init(&recorder->codec, attr, false);
	kt_kallsyms_load_or_note(kallsyms, recorder->options.catalog);
	kt_host_map_kernel(&recorder->codec, kallsyms->text, kallsyms->text_end,
			   &recorder->chunk->tasks);
	kt_host_describe(writer);
	kt_batch_format(&writer->features[KT_FEATURE_TRACING_DATA]);
	if (scribe->compress)
		kt_host_allow_compression(writer);
	if (kt_writer_room(writer) < KT_BATCH_MAX)
		return kt_fail(error, "the disk of %s is nearly full; name another with -o",
			       writer->path);
	return kt_writer_begin(writer, events, KT_OWN_EVENTS, error) &&
	       kt_scribe_start(scribe, &events[KT_OWN_BATCHES].attr, error);
}

void kt_recorder_start(struct kt_recorder *recorder, uint64_t start)
{
	recorder->start = start;
	kt_item_write(&recorder->chunk->names, &(struct kt_item){ KT_ITEM_START, .time = start });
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

static bool wants_sample(const struct kt_recorder *recorder, const struct kt_event *event)
{
	const struct kt_replayed_thread *thread = kt_replay_thread(recorder->replay, event->cpu);
	struct kt_identity id = { .pid = event->sample->pid, .tid = event->sample->tid };

	return event->time >= recorder->start &&
	       kt_filter_thread(recorder->options.filter, recorder->options.catalog,
				thread ? &thread->reading.id : &id,
				thread ? thread->reading.cgroup : KT_NONE);
}

static bool add_frames(struct kt_recorder *recorder, const struct kt_sample *sample)
{
	for (uint32_t i = 0; i < sample->frames; i++)
		if (kt_frames_of_sample(&recorder->frames, sample, i) == KT_NONE)
			return false;
	return true;
}

/* Each CPU's event has an id of its own, and a new one after hotplug; the file has one for all. */
static bool add_record(struct kt_recorder *recorder, const char *bytes, uint64_t end)
{
	struct kt_event event = { .type = KT_EVENT_RECORD };
	struct kt_chunk *chunk = recorder->chunk;
	KT_AUTO_FREE void *detail = NULL;
	struct kt_record record;
	struct kt_error ignored;

	if (!kt_record_decode(&recorder->codec, bytes, &record, &ignored) ||
	    kt_record_event(&recorder->codec, &record, &event) == KT_MADE_NO_MEMORY)
		return false;
	detail = event.detail;
	record.stamp.identifier = KT_OWN_SAMPLES + 1;
	if (record.type == PERF_RECORD_SAMPLE) {
		if (event.time > end || !wants_sample(recorder, &event))
			return true;
		kt_record_encode(&recorder->codec, &record, &chunk->samples);
		return add_frames(recorder, detail);
	}
	if (event.type == KT_EVENT_LOST)
		recorder->lost[event.arg] += event.id;
	if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_THROTTLE ||
	    record.type == PERF_RECORD_UNTHROTTLE)
		record.body.id = record.body.stream_id = record.stamp.identifier;
	chunk->kernel_changed |= event.type == KT_EVENT_KERNEL_CODE;
	kt_record_encode(&recorder->codec, &record, &chunk->tasks);
	return kt_tasks_apply(&recorder->tasks, &event);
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
		return add_record(recorder, event->detail, end);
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
	return true;
}

static bool add_places(struct kt_recorder *recorder)
{
	struct kt_frames *frames = &recorder->frames;
	struct kt_chunk *chunk = recorder->chunk;

	for (; frames->named < frames->frames.count; frames->named++) {
		const struct kt_place *place = kt_frames_place(frames, frames->named);
		struct kt_hit_object hit = { .number = place->space };
		bool *known;

		if (!kt_vec_push(&chunk->places, *place))
			return false;
		if (place->space < 0 || !frames->files.at[hit.number].fd_plus_one)
			continue;
		hit.object = *(const struct kt_object *)kt_intern_at(&recorder->tasks.objects,
								     hit.number);
		hit.fd = frames->files.at[hit.number].fd_plus_one - 1;
		known = kt_vec_reach(&recorder->objects, hit.number);
		if (!known || (!*known && !kt_vec_push(&chunk->objects, hit)))
			return false;
		*known = true;
	}
	return true;
}

/* A reader finds unmatched edges and missed switches in the edges themselves. */
static void add_figures(struct kt_recorder *recorder, const struct kt_tally *tally, uint64_t time)
{
	struct kt_buffer *items = &recorder->chunk->items;

	for (uint64_t cause = 0; cause < KT_LOSSES; cause++) {
		recorder->lost[cause] += tally->lost[cause];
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

	add_figures(recorder, tally, time);
	if (!seal_edges(recorder) || !add_names(recorder) || !add_places(recorder))
		return false;
	chunk->time = recorder->sent = time;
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
	kt_item_write(items, &(struct kt_item){ KT_ITEM_END, .time = last->end });
	if (!send_chunk(recorder, last, last->end))
		return kt_no_memory(error);
	if (!kt_scribe_finish(scribe, error))
		return false;
	*recorded = (struct kt_recorded){ scribe->writer.size,
					  kt_elapsed(recorder->start, scribe->time) };
	if (scribe->stop)
		recorded->why_early = scribe->stop == KT_STOP_DISK ? "the disk is nearly full" :
								     "that is the size limit";
	memcpy(recorded->lost, recorder->lost, sizeof(recorded->lost));
	return true;
}
