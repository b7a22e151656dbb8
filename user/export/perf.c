#include "export/perf.h"

#include "analysis/replay.h"
#include "export/tracepoints.h"
#include "perfdata/writer.h"
#include "recording/host.h"

#define ROUND_BYTES (1024UL * 1024)
/* An edge keeps 40 bits of a work struct's address. */
#define KERNEL_SPACE 0xffff800000000000ULL
#define USUAL_PRIO 120

/* A begin, as its end must repeat it. */
struct begun {
	uint32_t work;
	uint64_t id;
	bool open;
};

struct thread {
	struct begun softirq;
	struct begun item;
	struct begun job;
};

struct cpu {
	uint32_t irq_depth;
	uint32_t irqs[KT_IRQ_DEPTH];
	uint64_t switched;
	size_t result_at; /* In the buffer, of a handler whose end was the CPU's last edge; or 0. */
};

struct kt_perf_export {
	const struct kt_catalog *catalog;
	const struct kt_filter *filter;
	uint64_t start;
	uint64_t time;
	struct kt_writer writer;
	struct kt_codec codec;
	struct kt_buffer records;
	struct kt_replay *replay;
	uint32_t ids[KT_TPS]; /* 0 for one that is not written. */
	struct cpu cpus[KT_NO_CPU + 1];
	uint32_t open_results;
	struct kt_map threads;
	KT_VEC(bool) named; /* By work. */
};

struct kt_perf_export *kt_perf_export_create(const char *path, const struct kt_catalog *catalog,
					     const struct kt_filter *filter, struct kt_error *error)
{
	struct kt_perf_export *export = calloc(1, sizeof(*export));

	if (export) {
		export->catalog = catalog;
		export->filter = filter;
		export->threads = KT_MAP_OF(struct thread);
		export->replay = kt_replay_create(&(struct kt_replay_options){ 0 });
	}
	if (export && export->replay ? kt_writer_open(&export->writer, path, error) :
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
	kt_map_clear(&export->threads);
	kt_vec_free(&export->named);
	free(export);
}

static bool is_written(const struct kt_perf_export *export, enum kt_exported number)
{
	static const enum kt_class classes[KT_TPS] = {
		[KT_TP_RAISE... KT_TP_SOFTIRQ_EXIT] = KT_CLASS_SOFTIRQ,
		[KT_TP_TASKLET_ENTRY... KT_TP_TASKLET_EXIT] = KT_CLASS_TASKLET,
		[KT_TP_QUEUE... KT_TP_WORK_END] = KT_CLASS_WORKQUEUE,
		[KT_TP_SWITCH... KT_TP_RUNTIME] = KT_CLASS_SCHED,
	};
	unsigned int lacks = export->catalog->lacks;

	return export->filter->classes & KT_BIT(classes[number]) &&
	       !(number == KT_TP_WAKEUP && lacks & KT_LACKS_WAKEUPS) &&
	       !(number == KT_TP_QUEUE && lacks & KT_LACKS_QUEUEING);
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
		if (!is_written(export, number))
			continue;
		attr.config = kt_exported[number].id;
		events[count++] = (struct kt_new_event){ attr, kt_exported[number].name };
		export->ids[number] = count;
	}
	export->start = start;
	kt_codec_init(&export->codec, &attr, false);
	kt_formats_write(&export->writer.features[KT_FEATURE_TRACING_DATA], kt_exported, KT_TPS);
	/* With the kernel out of their way, perf takes functions' names from our records alone. */
	kt_host_map_kernel(&export->codec, KERNEL_SPACE, KERNEL_SPACE + 1, &export->records);
	return kt_writer_begin(&export->writer, events, count, error);
}

/* A thread outside the recorder's pid namespace has only its id in the host's. */
static struct kt_tp_thread describe(const struct kt_replayed_thread *thread, uint32_t cpu)
{
	struct kt_tp_thread described = { .prio = USUAL_PRIO };

	if (thread && thread->reading.thread.kind != KT_THREAD_IDLE) {
		described.pid = (int32_t)(thread->reading.id.tid ?: thread->reading.id.serial);
		memcpy(described.comm, thread->reading.id.comm, sizeof(described.comm) - 1);
	} else {
		snprintf(described.comm, sizeof(described.comm), "swapper/%u", (uint16_t)cpu);
	}
	return described;
}

/* False if it is left out. */
static bool put(struct kt_perf_export *export, const struct kt_event *edge, enum kt_exported number,
		const void *fields, size_t size)
{
	const struct kt_replayed_thread *thread = kt_replay_thread(export->replay, edge->cpu);
	uint32_t tid = thread->reading.thread.kind == KT_THREAD_IDLE ? 0 :
		       thread->reading.id.tid			     ?:
								       thread->reading.id.serial;
	struct kt_record record = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
				    .stamp = { export->ids[number],
					       tid ? thread->reading.id.pid ?: tid : 0, tid,
					       edge->time, .cpu = edge->cpu } };
	char raw[KT_RAW_COMMON_SIZE + sizeof(struct kt_tp_handler) + 8] = "";

	if (!export->ids[number] || edge->time < export->start ||
	    !kt_cpus_select(&export->filter->cpus, edge->cpu))
		return false;
	memcpy(kt_store(kt_store(raw, kt_exported[number].id, 4, false), tid, 4, false), fields,
	       size);
	record.sample.period = 1;
	record.sample.raw_size = roundup(KT_RAW_COMMON_SIZE + size + 4, 8) - 4;
	record.sample.raw = (struct kt_bytes){ raw, record.sample.raw_size };
	kt_record_encode(&export->codec, &record, &export->records);
	return !export->records.bad;
}

static void put_other(struct kt_perf_export *export, uint64_t time, uint32_t cpu,
		      struct kt_record record)
{
	record.stamp = (struct kt_stamp){ .identifier = 1, .time = time, .cpu = cpu };
	kt_record_encode(&export->codec, &record, &export->records);
}

static void put_irq(struct kt_perf_export *export, const struct kt_event *edge, uint32_t number,
		    bool end)
{
	const struct kt_work *work = &export->catalog->works.at[number];
	struct kt_tp_handler fields = { (int32_t)work->irq, edge->flags & KT_IRQ_HANDLED };
	size_t size = offsetof(struct kt_tp_handler, name);

	for (enum kt_exported tp = KT_TP_FIRST_VECTOR; work->form == KT_FORM_VECTOR && tp < KT_TPS;
	     tp += 2) {
		const char *name = kt_exported[tp].name + strlen("irq_vectors:");

		if (!strncmp(name, work->name, strlen(work->name)) &&
		    !strcmp(name + strlen(work->name), "_entry"))
			put(export, edge, tp + end, "", 0);
	}
	if (work->form == KT_FORM_VECTOR)
		return;
	if (!end) {
		size_t length = strnlen(work->name, sizeof(fields.name) - 1) + 1;

		memcpy(fields.name, work->name, length - 1);
		fields.name_or_result = length << 16 | (KT_RAW_COMMON_SIZE + size);
		put(export, edge, KT_TP_HANDLER_ENTRY, &fields, size + length);
	} else if (put(export, edge, KT_TP_HANDLER_EXIT, &fields, size)) {
		/* Padding follows the result. */
		export->cpus[edge->cpu].result_at = export->records.count - 8;
		export->open_results++;
	}
}

static void put_function(struct kt_perf_export *export, const struct kt_event *edge,
			 const struct begun *begun, bool end)
{
	const struct kt_work *work = &export->catalog->works.at[begun->work];
	struct kt_tp_object fields = { begun->id ? KERNEL_SPACE | begun->id << 3 : 0,
				       work->function };
	bool *named = kt_vec_reach(&export->named, begun->work);

	export->records.bad |= !named;
	if (named && !*named) {
		put_other(export, edge->time, edge->cpu,
			  (struct kt_record){ PERF_RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL,
					      .body = { .address = work->function,
							.length = 1,
							.text = kt_record_text(work->name) } });
		*named = true;
	}
	put(export, edge,
	    (work->form == KT_FORM_TASKLET ? KT_TP_TASKLET_ENTRY : KT_TP_WORK_START) + end, &fields,
	    sizeof(fields));
}

static void put_switch(struct kt_perf_export *export, const struct kt_event *edge)
{
	static const uint8_t states[8] = { [KT_LEAVE_INTERRUPTIBLE] = 1,
					   [KT_LEAVE_BLOCKED] = 2,
					   [KT_LEAVE_IDLE] = 128,
					   [KT_LEAVE_DEAD] = 16 };
	struct kt_tp_switch fields = {
		describe(kt_replay_thread(export->replay, edge->cpu), edge->cpu),
		states[edge->flags],
		describe(kt_replay_thread_of(export->replay, edge->id), edge->cpu)
	};
	struct kt_tp_runtime ran = {
		fields.prev,
		kt_elapsed(MAX(export->cpus[edge->cpu].switched, export->start), edge->time)
	};

	if (fields.prev.pid)
		put(export, edge, KT_TP_RUNTIME, &ran, sizeof(ran));
	put(export, edge, KT_TP_SWITCH, &fields, sizeof(fields));
}

static void put_nested(struct kt_perf_export *export, const struct kt_event *edge,
		       struct thread *thread)
{
	bool end = edge->kind == KT_EDGE_SOFTIRQ_END || edge->kind == KT_EDGE_ITEM_END ||
		   edge->kind == KT_EDGE_WORK_END;
	struct begun *begun = edge->kind <= KT_EDGE_SOFTIRQ_END ? &thread->softirq :
			      edge->kind <= KT_EDGE_ITEM_END	? &thread->item :
								  &thread->job;

	if (end && !begun->open)
		return;
	*begun = end ? (struct begun){ begun->work, begun->id } :
		       (struct begun){ edge->arg, edge->id, true };
	if (begun == &thread->softirq)
		put(export, edge, KT_TP_SOFTIRQ_ENTRY + end, &begun->id, 4);
	else
		put_function(export, edge, begun, end);
}

/* After a switch that was missed, an open softirq is the CPU's still. */
static void move_softirq(struct kt_perf_export *export, const struct kt_event *edge)
{
	struct thread *to = kt_map_get(&export->threads, edge->id);
	struct thread *from =
		kt_map_find(&export->threads, kt_replay_handle(export->replay, edge->cpu));

	if (!to || !from || from == to)
		return;
	to->softirq = from->softirq;
	to->item = from->item;
	from->softirq.open = from->item.open = false;
}

static void put_edge(struct kt_perf_export *export, const struct kt_event *edge, struct cpu *cpu)
{
	struct thread *thread;

	switch (edge->kind) {
	case KT_EDGE_IRQ_BEGIN:
		cpu->irqs[cpu->irq_depth++ % KT_IRQ_DEPTH] = edge->arg;
		put_irq(export, edge, edge->arg, false);
		break;
	case KT_EDGE_IRQ_END:
		if (cpu->irq_depth)
			put_irq(export, edge, cpu->irqs[--cpu->irq_depth % KT_IRQ_DEPTH], true);
		break;
	case KT_EDGE_RAISE:
		put(export, edge, KT_TP_RAISE, &edge->arg, 4);
		break;
	case KT_EDGE_QUEUE:
	case KT_EDGE_ACTIVATE:
		put(export, edge, edge->kind == KT_EDGE_QUEUE ? KT_TP_QUEUE : KT_TP_ACTIVATE,
		    &(uint64_t){ KERNEL_SPACE | edge->id << 3 }, 8);
		break;
	case KT_EDGE_WAKE:
		put(export, edge, KT_TP_WAKEUP,
		    &(struct kt_tp_wakeup){
			    describe(kt_replay_thread_of(export->replay, edge->id), edge->arg),
			    (int32_t)edge->arg },
		    sizeof(struct kt_tp_wakeup));
		break;
	case KT_EDGE_SWITCH:
		put_switch(export, edge);
		break;
	case KT_EDGE_FOUND:
		move_softirq(export, edge);
		break;
	case KT_EDGE_GAP:
		put_other(export, edge->time, edge->cpu,
			  (struct kt_record){ PERF_RECORD_LOST, .body.id = 1 });
		cpu->irq_depth = 0;
		break;
	case KT_EDGE_SOFTIRQ_BEGIN ... KT_EDGE_ITEM_END:
	case KT_EDGE_WORK_BEGIN:
	case KT_EDGE_WORK_END:
		thread = kt_map_get(&export->threads, kt_replay_handle(export->replay, edge->cpu));
		export->records.bad |= !thread;
		if (thread)
			put_nested(export, edge, thread);
		break;
	}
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
	for (uint32_t cpu = 0; export->open_results && cpu < KT_NO_CPU; cpu++)
		export->cpus[cpu].result_at = 0;
	export->open_results = 0;
	put_other(export, 0, 0, (struct kt_record){ KT_RECORD_FINISHED_ROUND });
	if (export->records.count > kt_writer_room(&export->writer))
		return kt_fail(error, "the disk of %s is nearly full", export->writer.path);
	if (!kt_writer_add(&export->writer, &export->records, error))
		return false;
	export->records.count = 0;
	return true;
}

bool kt_perf_export_event(struct kt_perf_export *export, const struct kt_event *event,
			  struct kt_error *error)
{
	struct cpu *cpu = &export->cpus[event->cpu];

	if (event->type == KT_EVENT_THREAD)
		put_name(export, event);
	if (event->type == KT_EVENT_EDGE && kt_replay_thread(export->replay, event->cpu)) {
		/* Only the edge after a handler's end shows that it asked for its thread. */
		if (cpu->result_at && event->kind == KT_EDGE_KICK)
			kt_store(export->records.at + cpu->result_at, KT_WAKE_THREAD, 4, false);
		export->open_results -= !!cpu->result_at;
		cpu->result_at = 0;
		put_edge(export, event, cpu);
		export->time = event->time;
	}
	if (event->type == KT_EVENT_EDGE && event->kind >= KT_EDGE_SWITCH &&
	    event->kind <= KT_EDGE_OPEN)
		cpu->switched = event->time;
	if (export->records.bad || !kt_replay_event(export->replay, event))
		return kt_no_memory(error);
	return export->records.count < (export->open_results ? 8 : 1) * ROUND_BYTES ||
	       end_round(export, error);
}

bool kt_perf_export_finish(struct kt_perf_export *export, uint64_t lost, struct kt_error *error)
{
	if (lost)
		put_other(export, export->time, KT_NONE,
			  (struct kt_record){ PERF_RECORD_LOST,
					      .body = { .id = 1, .count = lost } });
	return end_round(export, error) && kt_writer_finish(&export->writer, error) &&
	       kt_writer_publish(&export->writer, error);
}
