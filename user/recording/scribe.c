#include "recording/scribe.h"

#include "base/thread.h"
#include "recording/host.h"
#include "recording/items.h"

#define QUEUED_MAX (128UL * 1024 * 1024)
#define LEVEL 1
/* For the records that end a recording early, and one more entry of the index. */
#define ENDING_SIZE 1024

static void add_items(struct kt_scribe *scribe, const struct kt_buffer *items, uint64_t time)
{
	struct kt_cursor cursor = kt_cursor_on(kt_buffer_bytes(items), false);

	scribe->records.bad |= items->bad;
	while (cursor.left && !items->bad) {
		struct kt_batch batch = { KT_BATCH_ITEMS, time, { cursor.at, 0 } };

		for (struct kt_cursor ahead = cursor; ahead.left; cursor = ahead) {
			kt_item_read(&ahead, &(struct kt_item){ 0 });
			if (ahead.at - batch.bytes.at > KT_BATCH_MAX)
				break;
		}
		batch.bytes.size = cursor.at - batch.bytes.at;
		kt_batch_write(scribe->zstd, &scribe->batch_codec, scribe->heading->events.count,
			       &batch, &(uint32_t){ 0 }, &scribe->records);
	}
}

static void add_tool_record(struct kt_scribe *scribe, uint32_t type, struct kt_bytes body)
{
	kt_record_encode(&scribe->batch_codec, &(struct kt_record){ type, .rest = body },
			 &scribe->records);
}

/* Each frame holds whole records, so that a reader can start at any chunk. */
static void add_records(struct kt_scribe *scribe, const struct kt_buffer *records)
{
	scribe->records.bad |= records->bad;
	if (!scribe->heading->compress)
		kt_buffer_add(&scribe->records, records->at, records->count);
	for (size_t start = 0, end = 0;
	     scribe->heading->compress && !records->bad && start < records->count; start = end) {
		char packed[KT_RECORD_MAX - KT_RECORD_HEADER_SIZE];
		size_t size;

		do
			end += kt_record_size(records->at + end, false);
		while (end < records->count &&
		       end + kt_record_size(records->at + end, false) - start <= KT_BATCH_MAX);
		size = ZSTD_compress2(scribe->zstd, packed, sizeof(packed), records->at + start,
				      end - start);
		if (ZSTD_isError(size))
			kt_buffer_add(&scribe->records, records->at + start, end - start);
		else
			add_tool_record(scribe, KT_RECORD_COMPRESSED,
					(struct kt_bytes){ packed, size });
	}
}

static enum kt_stop write_chunk(struct kt_scribe *scribe, struct kt_chunk *chunk,
				struct kt_error *error)
{
	struct kt_writer *writer = &scribe->writer;
	struct kt_index_entry entry = { chunk->time, chunk->reach, writer->size };
	uint64_t needed;

	scribe->records.count = scribe->items.count = 0;
	kt_buffer_append(&scribe->items, &chunk->names);
	scribe->records.bad = !kt_namer_name(&scribe->namer, chunk, &scribe->items, writer);
	kt_buffer_append(&scribe->items, &chunk->items);
	kt_buffer_append(&scribe->items, &chunk->leavings.ending);
	add_records(scribe, &chunk->tasks);
	add_items(scribe, &scribe->items, chunk->time);
	entry.names_end = writer->size + scribe->records.count;
	add_records(scribe, &chunk->samples);
	kt_vec_each(packed, &chunk->edges)
		kt_batch_write(scribe->zstd, &scribe->batch_codec, scribe->heading->events.count,
			       &(struct kt_batch){ KT_BATCH_EDGES,
						   (*packed)->time,
						   { (*packed)->bytes, (*packed)->size } },
			       (*packed)->parts, &scribe->records);
	add_tool_record(scribe, KT_RECORD_FINISHED_ROUND, (struct kt_bytes){ 0 });

	needed = scribe->records.count + kt_writer_tail(writer) + ENDING_SIZE;
	if (writer->size + needed > scribe->heading->size_limit)
		return KT_STOP_SIZE_LIMIT;
	if (needed > kt_output_room(&writer->output))
		return KT_STOP_DISK;
	if (!kt_writer_add(writer, &scribe->records, error))
		return KT_STOP_FAILED;
	scribe->start = scribe->start ?: chunk->start;
	scribe->time = chunk->time;
	scribe->totals = chunk->totals;
	if (!writer->output.is_pipe)
		kt_buffer_add(&writer->features[KT_FEATURE_KTOLL_INDEX], &entry, sizeof(entry));
	return KT_STOP_NOT;
}

static void *run(void *context)
{
	struct kt_scribe *scribe = context;

	pthread_mutex_lock(&scribe->lock);
	while (scribe->first || !scribe->closing) {
		struct kt_chunk *chunk = scribe->first;
		enum kt_stop stop = scribe->stop;

		if (!chunk) {
			pthread_cond_wait(&scribe->changed, &scribe->lock);
			continue;
		}
		scribe->first = chunk->next;
		if (!scribe->first)
			scribe->last = &scribe->first;
		scribe->queued_bytes -= kt_chunk_size(chunk);
		pthread_cond_signal(&scribe->changed);
		pthread_mutex_unlock(&scribe->lock);
		stop = stop ?: write_chunk(scribe, chunk, &scribe->error);
		if (!stop && !kt_output_publish(&scribe->writer.output, &scribe->error))
			stop = KT_STOP_FAILED;
		kt_chunk_destroy(chunk);
		pthread_mutex_lock(&scribe->lock);
		scribe->stop = stop;
	}
	pthread_mutex_unlock(&scribe->lock);
	return NULL;
}

bool kt_scribe_open(struct kt_scribe *scribe, struct kt_heading *heading, struct kt_error *error)
{
	scribe->heading = heading;
	scribe->namer.kallsyms = &heading->kallsyms;
	return kt_output_open(&scribe->writer.output, heading->path, false, error);
}

bool kt_scribe_begin(struct kt_scribe *scribe, struct kt_error *error)
{
	const struct kt_heading *heading = scribe->heading;
	struct kt_writer *writer = &scribe->writer;

	kt_codec_init(&scribe->batch_codec, &heading->events.at[heading->events.count - 1].attr,
		      false);
	scribe->zstd = ZSTD_createCCtx();
	if (!scribe->zstd)
		return kt_no_memory(error);
	ZSTD_CCtx_setParameter(scribe->zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(scribe->zstd, ZSTD_c_checksumFlag, true);
	kt_host_describe(writer);
	kt_buffer_append(&writer->features[KT_FEATURE_TRACING_DATA], &heading->formats);
	if (heading->compress)
		kt_host_allow_compression(writer);
	if (kt_output_room(&writer->output) < KT_BATCH_MAX)
		return kt_fail(error, "the disk of %s is nearly full; name another with -o",
			       writer->output.path);
	return kt_writer_begin(writer, heading->events.at, heading->events.count, error);
}

bool kt_scribe_write(struct kt_scribe *scribe, struct kt_chunk *chunk)
{
	scribe->stop = scribe->stop ?: write_chunk(scribe, chunk, &scribe->error);
	return !scribe->stop;
}

bool kt_scribe_start(struct kt_scribe *scribe, struct kt_error *error)
{
	pthread_mutex_init(&scribe->lock, NULL);
	pthread_cond_init(&scribe->changed, NULL);
	scribe->last = &scribe->first;
	scribe->started = kt_thread_start(&scribe->thread, run, scribe);
	return scribe->started || kt_fail(error, KT_NO_THREAD);
}

void kt_scribe_send(struct kt_scribe *scribe, struct kt_chunk *chunk)
{
	pthread_mutex_lock(&scribe->lock);
	while (scribe->queued_bytes > QUEUED_MAX)
		pthread_cond_wait(&scribe->changed, &scribe->lock);
	scribe->queued_bytes += kt_chunk_size(chunk);
	*scribe->last = chunk;
	scribe->last = &chunk->next;
	pthread_cond_signal(&scribe->changed);
	pthread_mutex_unlock(&scribe->lock);
}

enum kt_stop kt_scribe_stop(struct kt_scribe *scribe)
{
	enum kt_stop stop;

	pthread_mutex_lock(&scribe->lock);
	stop = scribe->stop;
	pthread_mutex_unlock(&scribe->lock);
	return stop;
}

static void join(struct kt_scribe *scribe)
{
	if (!scribe->started)
		return;
	pthread_mutex_lock(&scribe->lock);
	scribe->closing = true;
	pthread_cond_signal(&scribe->changed);
	pthread_mutex_unlock(&scribe->lock);
	pthread_join(scribe->thread, NULL);
	scribe->started = false;
}

static bool end_early(struct kt_scribe *scribe, struct kt_error *error)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer items = { 0 };

	kt_item_write(&items, &(struct kt_item){ KT_ITEM_NOTE, scribe->stop == KT_STOP_DISK ?
								       "the recording stopped "
								       "early, as the disk was "
								       "nearly full" :
								       "the recording stopped at "
								       "its size limit" });
	kt_item_write(&items, &(struct kt_item){ KT_ITEM_END, .time = scribe->time });
	scribe->records.count = 0;
	add_items(scribe, &items, scribe->time);
	add_tool_record(scribe, KT_RECORD_FINISHED_ROUND, (struct kt_bytes){ 0 });
	return kt_writer_add(&scribe->writer, &scribe->records, error);
}

bool kt_scribe_finish(struct kt_scribe *scribe, struct kt_recorded *recorded,
		      struct kt_error *error)
{
	join(scribe);
	if (scribe->stop == KT_STOP_FAILED) {
		*error = scribe->error;
		return false;
	}
	if (scribe->stop && !scribe->time)
		return kt_fail(error, "%s",
			       scribe->stop == KT_STOP_DISK ? "the disk has no room for a "
							      "recording; name another with -o" :
							      "--max-size is too small for this "
							      "host's names and mappings; give "
							      "more");
	if ((scribe->stop && !end_early(scribe, error)) ||
	    !kt_writer_finish(&scribe->writer, error))
		return false;
	*recorded = (struct kt_recorded){ scribe->writer.size,
					  kt_elapsed(scribe->start, scribe->time),
					  .totals = scribe->totals };
	if (scribe->stop)
		recorded->why_early = scribe->stop == KT_STOP_DISK ? "the disk is nearly full" :
								     "that is the size limit";
	return true;
}

void kt_scribe_deinit(struct kt_scribe *scribe)
{
	join(scribe);
	kt_writer_deinit(&scribe->writer);
	kt_namer_deinit(&scribe->namer);
	kt_buffer_free(&scribe->records);
	kt_buffer_free(&scribe->items);
	ZSTD_freeCCtx(scribe->zstd);
}
