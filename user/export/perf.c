#include "export/perf.h"

#include "perfdata/writer.h"
#include "recording/expander.h"
#include "recording/host.h"

#define ROUND_BYTES (1024UL * 1024)

struct kt_perf_export {
	uint64_t time;
	struct kt_writer writer;
	struct kt_codec codec;
	struct kt_buffer records;
	struct kt_replay *replay;
	struct kt_expander expander;
	uint32_t ids[KT_TPS];
	KT_VEC(bool) named; /* By work. */
};

static void put_other(struct kt_perf_export *export, uint64_t time, uint32_t cpu,
		      struct kt_record record)
{
	record.stamp = (struct kt_stamp){ .identifier = 1, .time = time, .cpu = cpu };
	kt_record_encode(&export->codec, &record, &export->records);
}

static bool name_function(struct kt_perf_export *export, const struct kt_hit *hit)
{
	const struct kt_work *work = &export->expander.catalog->works.at[hit->function];
	bool *named = kt_vec_reach(&export->named, hit->function);

	if (named && !*named) {
		put_other(export, hit->edge->time, hit->edge->cpu,
			  (struct kt_record){ PERF_RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL,
					      .body = { .address = work->function,
							.length = 1,
							.text = kt_record_text(work->name) } });
		*named = true;
	}
	return named;
}

static bool put_hit(void *context, const struct kt_hit *hit)
{
	struct kt_perf_export *export = context;
	struct kt_record record = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
				    .stamp = { export->ids[hit->number], hit->pid, hit->tid,
					       hit->edge->time, .cpu = hit->edge->cpu } };

	if (hit->function != KT_NONE && !name_function(export, hit))
		return false;
	record.sample.period = 1;
	record.sample.raw_size = roundup(hit->size + 4, 8) - 4;
	record.sample.raw = (struct kt_bytes){ hit->raw, record.sample.raw_size };
	kt_record_encode(&export->codec, &record, &export->records);
	return !export->records.bad;
}

struct kt_perf_export *kt_perf_export_create(const char *path, const struct kt_catalog *catalog,
					     const struct kt_filter *filter, struct kt_error *error)
{
	struct kt_perf_export *export = calloc(1, sizeof(*export));

	if (export) {
		export->replay = kt_replay_create(&(struct kt_replay_options){ 0 });
		export->expander =
			(struct kt_expander){ catalog, filter, export->replay, put_hit, export };
	}
	if (export && export->replay ? kt_output_open(&export->writer.output, path, false, error) :
				       kt_no_memory(error))
		return export;
	kt_perf_export_destroy(export);
	return NULL;
}

void kt_perf_export_destroy(struct kt_perf_export *export)
{
	if (!export)
		return;
	kt_writer_deinit(&export->writer);
	kt_buffer_free(&export->records);
	kt_replay_destroy(export->replay);
	kt_expander_deinit(&export->expander);
	kt_vec_free(&export->named);
	free(export);
}

bool kt_perf_export_begin(struct kt_perf_export *export, uint64_t start, struct kt_error *error)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_RAW,
		.sample_id_all = 1,
	};
	struct kt_new_event events[KT_TPS];
	uint32_t count = 0;

	for (enum kt_exported number = 0; number < KT_TPS; number++) {
		if (!kt_expander_gives(&export->expander, number))
			continue;
		attr.config = kt_exported[number].id;
		events[count++] = (struct kt_new_event){ attr, kt_exported[number].name };
		export->ids[number] = count;
	}
	export->expander.start = start;
	kt_codec_init(&export->codec, &attr, false);
	kt_formats_write(&export->writer.features[KT_FEATURE_TRACING_DATA], kt_exported, KT_TPS);
	/* With the kernel out of their way, perf takes functions' names from our records alone. */
	kt_host_map_kernel(&export->codec, KT_KERNEL_SPACE, KT_KERNEL_SPACE + 1, &export->records);
	return kt_writer_begin(&export->writer, events, count, error);
}

static void put_name(struct kt_perf_export *export, const struct kt_event *event)
{
	const struct kt_identity *id = &event->thread->id;
	uint32_t tid = id->tid ?: id->serial;

	if (tid && event->thread->kind < KT_THREAD_IDLE)
		put_other(export, event->time, event->cpu % KT_NO_CPU,
			  (struct kt_record){ PERF_RECORD_COMM,
					      .body = { .pid = id->pid ?: tid,
							.tid = tid,
							.text = kt_record_text(id->comm) } });
}

static bool end_round(struct kt_perf_export *export, struct kt_error *error)
{
	put_other(export, 0, 0, (struct kt_record){ KT_RECORD_FINISHED_ROUND });
	if (export->records.count > kt_output_room(&export->writer.output))
		return kt_fail(error, "the disk of %s is nearly full", export->writer.output.path);
	if (!kt_writer_add(&export->writer, &export->records, error))
		return false;
	export->records.count = 0;
	return true;
}

bool kt_perf_export_event(struct kt_perf_export *export, const struct kt_event *event,
			  struct kt_error *error)
{
	if (event->type == KT_EVENT_THREAD)
		put_name(export, event);
	if (event->type == KT_EVENT_EDGE) {
		if (event->kind == KT_EDGE_GAP)
			put_other(export, event->time, event->cpu,
				  (struct kt_record){ PERF_RECORD_LOST, .body.id = 1 });
		export->records.bad |= !kt_expander_edge(&export->expander, event);
		export->time = event->time;
	}
	if (export->records.bad || !kt_replay_event(export->replay, event))
		return kt_no_memory(error);
	return export->records.count < ROUND_BYTES || end_round(export, error);
}

bool kt_perf_export_finish(struct kt_perf_export *export, uint64_t lost, struct kt_error *error)
{
	if (lost)
		put_other(export, export->time, KT_NONE,
			  (struct kt_record){ PERF_RECORD_LOST,
					      .body = { .id = 1, .count = lost } });
	return end_round(export, error) && kt_writer_finish(&export->writer, error) &&
	       kt_output_publish(&export->writer.output, error);
}
