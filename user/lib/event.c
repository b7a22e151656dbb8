#include "lib/event.h"

static bool names_its_thread(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_READ ||
	       type == PERF_RECORD_NAMESPACES || type == PERF_RECORD_ITRACE_START;
}

/* Tools leave the trailers of the records that they make up at zero. */
void kt_event_describe_slowly(struct ktoll_event *event)
{
	uint64_t has = event->codec->attr.sample_type;
	struct kt_record record;
	struct kt_error ignored;

	if (!kt_record_decode(event->codec, event->record, &record, &ignored))
		return;
	if (record.type == PERF_RECORD_SAMPLE) {
		event->raw = record.sample.raw;
		return;
	}
	if (!kt_record_has_trailer(event->codec, record.type) ||
	    (has & PERF_SAMPLE_TIME && !record.stamp.time))
		has = 0;
	event->cpu = has & PERF_SAMPLE_CPU ? (int32_t)record.stamp.cpu : -1;
	if (names_its_thread(record.type)) {
		event->pid = (int32_t)record.body.pid;
		event->tid = (int32_t)record.body.tid;
	} else if (has & PERF_SAMPLE_TID) {
		event->pid = (int32_t)record.stamp.pid;
		event->tid = (int32_t)record.stamp.tid;
	}
}

const struct ktoll_type *ktoll_event_type(const struct ktoll_event *event)
{
	return event ? event->type : NULL;
}

uint64_t ktoll_event_time(const struct ktoll_event *event)
{
	return event ? event->time : 0;
}

/* The counter is perf's own clock run backwards, which no other clock is. */
int ktoll_event_cycles(const struct ktoll_event *event, uint64_t *cycles)
{
	const struct kt_cycle_clock *clock;

	if (!event || !event->type || !cycles)
		return KTOLL_ERROR_USAGE;
	clock = &event->type->schema->cycle_clock;
	if (!clock->mult || !event->time)
		return KTOLL_ERROR_UNKNOWN;
	*cycles = ((unsigned __int128)(event->time - clock->zero) << clock->shift) / clock->mult;
	return KTOLL_OK;
}

int ktoll_event_cpu(const struct ktoll_event *event)
{
	return event && event->type ? event->cpu : -1;
}

int ktoll_event_pid(const struct ktoll_event *event)
{
	return event && event->type ? event->pid : -1;
}

int ktoll_event_tid(const struct ktoll_event *event)
{
	return event && event->type ? event->tid : -1;
}

const char *ktoll_event_comm(const struct ktoll_event *event)
{
	if (!event || !event->tasks)
		return event ? event->comm : NULL;
	if (event->pid == -1)
		return NULL;
	return event->tid ? kt_tasks_comm(event->tasks, event->tid) : KT_IDLE_COMM;
}

const char *ktoll_event_host(const struct ktoll_event *event)
{
	return event && event->type ? event->type->schema->host : NULL;
}

static struct kt_bytes record_of(const struct ktoll_event *event)
{
	return (struct kt_bytes){
		event->record, event->record ? kt_record_size(event->record, event->codec->swap) : 0
	};
}

static const void *give(struct kt_bytes bytes, size_t *size)
{
	if (size)
		*size = bytes.size;
	return bytes.size ? bytes.at : NULL;
}

const void *ktoll_event_raw(const struct ktoll_event *event, size_t *size)
{
	return give(event ? event->raw : (struct kt_bytes){ 0 }, size);
}

const void *ktoll_event_record(const struct ktoll_event *event, size_t *size)
{
	return give(event ? record_of(event) : (struct kt_bytes){ 0 }, size);
}

struct kt_event_extent kt_event_measure(const struct ktoll_event *event)
{
	const char *comm = ktoll_event_comm(event);

	return (struct kt_event_extent){ comm, event->cells.size +
						       (event->record ? record_of(event).size :
									event->raw.size) +
						       (comm ? strlen(comm) + 1 : 0) };
}

void kt_event_copy(struct ktoll_event *copy, const struct ktoll_event *event,
		   struct kt_event_extent extent, char *room)
{
	struct kt_bytes bytes = event->record ? record_of(event) : event->raw;

	*copy = *event;
	copy->is_kept = false;
	copy->tasks = NULL;
	copy->cells.at = room;
	if (event->cells.size)
		room = mempcpy(room, event->cells.at, event->cells.size);
	copy->record = event->record ? room : NULL;
	copy->raw.at = event->raw.size ? room + (event->raw.at - bytes.at) : NULL;
	if (bytes.size)
		room = mempcpy(room, bytes.at, bytes.size);
	copy->comm = extent.comm ? memcpy(room, extent.comm,
					  extent.size - event->cells.size - bytes.size) :
				   NULL;
}

struct ktoll_event *ktoll_event_keep(const struct ktoll_event *event)
{
	struct kt_event_extent extent;
	struct ktoll_event *kept;

	if (!event || !event->type)
		return NULL;
	extent = kt_event_measure(event);
	kept = malloc(sizeof(*kept) + extent.size);
	if (!kept)
		return NULL;
	kt_event_copy(kept, event, extent, (char *)(kept + 1));
	kept->is_kept = true;
	kt_schema_hold(event->type->schema);
	return kept;
}

void ktoll_event_free(struct ktoll_event *kept)
{
	if (!kept || !kept->is_kept)
		return;
	kt_schema_release(kept->type->schema);
	free(kept);
}
