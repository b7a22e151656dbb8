#include "perfdata/record.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "base/util.h"

static void *decode_sample(struct kt_cursor *body, uint64_t sample_type, bool in_kernel,
			   uint64_t *time)
{
	uint64_t ip = kt_cursor_u64(body), count = 0;
	uint32_t pid = kt_cursor_u32(body), tid = kt_cursor_u32(body);
	struct kt_sample *sample;
	struct kt_cursor chain;
	bool kernel_part = in_kernel;

	*time = kt_cursor_u64(body);
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		count = kt_cursor_u64(body);
	chain = *body;
	if (!kt_cursor_take(body, count, sizeof(uint64_t)))
		return NULL;
	sample = malloc(sizeof(*sample) + (count + 1) * sizeof(uint64_t));
	if (!sample)
		return NULL;
	*sample = (struct kt_sample){ .pid = pid, .tid = tid };
	while (count--) {
		uint64_t address = kt_cursor_u64(&chain);

		if (address >= PERF_CONTEXT_MAX) {
			kernel_part = address == PERF_CONTEXT_KERNEL &&
				      sample->frames == sample->kernel_frames;
		} else if (address) {
			sample->addresses[sample->frames++] = address;
			sample->kernel_frames += kernel_part;
		}
	}
	if (!sample->frames) {
		sample->addresses[sample->frames++] = ip;
		sample->kernel_frames = in_kernel;
	}
	return sample;
}

static void *decode_mapping(struct kt_cursor *body)
{
	struct kt_mapping fixed = { .pid = kt_cursor_u32(body) }, *mapping;
	const char *path;
	uint32_t major;

	kt_cursor_u32(body);
	fixed.start = kt_cursor_u64(body);
	fixed.size = kt_cursor_u64(body);
	fixed.offset = kt_cursor_u64(body);
	major = kt_cursor_u32(body);
	fixed.device = makedev(major, kt_cursor_u32(body));
	fixed.inode = kt_cursor_u64(body);
	kt_cursor_take(body, 2, sizeof(uint64_t)); /* The generation, protection and flags. */
	path = kt_cursor_text(body);
	mapping = malloc(sizeof(fixed) + strlen(path) + 1);
	if (mapping) {
		*mapping = fixed;
		memcpy(mapping->path, path, strlen(path) + 1);
	}
	return mapping;
}

static void *decode_task(struct kt_cursor *body, const struct perf_event_header *record)
{
	struct kt_task_news *news = calloc(1, sizeof(*news));

	if (!news)
		return NULL;
	news->pid = kt_cursor_u32(body);
	if (record->type == PERF_RECORD_COMM) {
		news->tid = kt_cursor_u32(body);
		news->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		snprintf(news->comm, sizeof(news->comm), "%s", kt_cursor_text(body));
	} else {
		news->parent_pid = kt_cursor_u32(body);
		news->tid = kt_cursor_u32(body);
		news->parent_tid = kt_cursor_u32(body);
	}
	return news;
}

static int event_type(uint32_t record_type)
{
	switch (record_type) {
	case PERF_RECORD_SAMPLE:
		return KT_EVENT_SAMPLE;
	case PERF_RECORD_MMAP2:
		return KT_EVENT_MAPPING;
	case PERF_RECORD_COMM:
		return KT_EVENT_COMM;
	case PERF_RECORD_FORK:
		return KT_EVENT_FORK;
	case PERF_RECORD_EXIT:
		return KT_EVENT_EXIT;
	case PERF_RECORD_LOST:
		return KT_EVENT_LOST;
	case PERF_RECORD_THROTTLE:
		return KT_EVENT_THROTTLE;
	case PERF_RECORD_KSYMBOL:
		return KT_EVENT_KERNEL_CODE;
	default:
		return -1;
	}
}

enum kt_decoded kt_record_decode(const struct perf_event_header *record, uint64_t sample_type,
				 struct kt_event *event, struct kt_error *error)
{
	struct kt_cursor body = { .at = (const char *)record, .left = record->size };
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	int type = event_type(record->type);
	bool has_detail = true;

	if (type < 0)
		return KT_DECODE_SKIPPED;
	*event = (struct kt_event){ .type = type };
	kt_cursor_take(&body, 1, sizeof(*record));
	if (type != KT_EVENT_SAMPLE) {
		/* The record ends with its time. */
		struct kt_cursor trailer = body;

		kt_cursor_take(&trailer, body.left - sizeof(uint64_t), 1);
		event->time = kt_cursor_u64(&trailer);
		body.bad = trailer.bad;
	}
	switch (type) {
	case KT_EVENT_SAMPLE:
		event->detail = decode_sample(&body, sample_type, mode == PERF_RECORD_MISC_KERNEL,
					      &event->time);
		break;
	case KT_EVENT_MAPPING:
		event->detail = decode_mapping(&body);
		break;
	case KT_EVENT_COMM:
	case KT_EVENT_FORK:
	case KT_EVENT_EXIT:
		event->detail = decode_task(&body, record);
		break;
	case KT_EVENT_LOST:
		kt_cursor_u64(&body);
		event->id = kt_cursor_u64(&body);
		__attribute__((fallthrough));
	default:
		has_detail = false;
	}
	if (!body.bad && (event->detail || !has_detail))
		return KT_DECODED;
	free(event->detail);
	if (body.bad)
		kt_error_set(error, "a perf record of type %u is too short at %u bytes",
			     record->type, record->size);
	else
		(void)kt_no_memory(error);
	return KT_DECODE_FAILED;
}
