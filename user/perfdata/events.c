#include "perfdata/events.h"

#include <sys/sysmacros.h>

#include "base/util.h"
#include "model/tally.h"
#include "model/tasks.h"

/* simpleperf maps compiled code under this protection, and gives its symbols by address. */
#define PROT_JIT_SYMBOLS 0x4000

static void add_frame(struct kt_sample *sample, uint64_t address, bool in_kernel)
{
	sample->kernel_frames += in_kernel && sample->frames == sample->kernel_frames;
	sample->addresses[sample->frames++] = address;
}

/* A chain starts at the sampled address, unless it leaves out that part of the stack. */
static void add_chain(struct kt_sample *sample, const struct kt_codec *codec, struct kt_bytes bytes,
		      bool in_kernel)
{
	struct kt_cursor chain = kt_cursor_on(bytes, codec->swap);
	bool at_leaf = sample->frames, leaf_in_kernel = in_kernel, in_guest = false;

	while (chain.left) {
		uint64_t address = kt_cursor_u64(&chain);
		bool is_leaf;

		if (address >= PERF_CONTEXT_MAX) {
			in_kernel = address == PERF_CONTEXT_KERNEL;
			in_guest = address != PERF_CONTEXT_KERNEL && address != PERF_CONTEXT_USER;
			continue;
		}
		is_leaf = at_leaf && (address == sample->addresses[0] ||
				      (codec->attr.precise_ip && in_kernel == leaf_in_kernel));
		at_leaf = false;
		if (address && !is_leaf && !in_guest)
			add_frame(sample, address, in_kernel);
	}
}

static void *make_sample(const struct kt_codec *codec, const struct kt_record *record)
{
	struct kt_sample *sample =
		malloc(sizeof(*sample) + record->sample.chain.size + sizeof(uint64_t));
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t has = codec->attr.sample_type;

	if (!sample)
		return NULL;
	*sample = (struct kt_sample){
		.pid = has & PERF_SAMPLE_TID ? record->stamp.pid : KT_NONE,
		.tid = has & PERF_SAMPLE_TID ? record->stamp.tid : KT_NONE,
		.period = has & PERF_SAMPLE_PERIOD ? record->sample.period :
			  codec->attr.freq	   ? 1 :
						     codec->attr.sample_period,
	};
	/* A guest's addresses mean nothing in the host's mappings. */
	if (mode > PERF_RECORD_MISC_USER) {
		add_frame(sample, 0, false);
		return sample;
	}
	if (has & PERF_SAMPLE_IP)
		add_frame(sample, record->sample.ip, mode == PERF_RECORD_MISC_KERNEL);
	add_chain(sample, codec, record->sample.chain, mode == PERF_RECORD_MISC_KERNEL);
	if (!sample->frames)
		add_frame(sample, 0, false);
	return sample;
}

static void *make_mapping(const struct kt_record *record)
{
	size_t size = strlen(record->body.text.at) + 1;
	struct kt_mapping *mapping = malloc(sizeof(*mapping) + size);
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	if (!mapping)
		return NULL;
	*mapping = (struct kt_mapping){
		.pid = in_kernel ? KT_KERNEL_PID : record->body.pid,
		.start = record->body.address,
		.size = MIN(record->body.length, UINT64_MAX - record->body.address),
		.offset = record->body.prot & PROT_JIT_SYMBOLS ? record->body.address :
								 record->body.offset,
		.device = makedev(record->body.major, record->body.minor),
		.inode = record->body.inode,
	};
	if (record->body.data.size)
		mapping->build_id = kt_build_id_of(record->body.data.at, record->body.count);
	memcpy(mapping->path, record->body.text.at, size);
	return mapping;
}

static void *make_task(const struct kt_record *record)
{
	struct kt_task_news *news = malloc(sizeof(*news));

	if (!news)
		return NULL;
	*news = (struct kt_task_news){ record->body.pid, record->body.tid, record->body.ppid,
				       record->body.ptid };
	if (record->type == PERF_RECORD_COMM) {
		news->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		memcpy(news->comm, record->body.text.at,
		       strnlen(record->body.text.at, sizeof(news->comm) - 1));
	}
	return news;
}

enum kt_made kt_record_event(const struct kt_codec *codec, const struct kt_record *record,
			     struct kt_event *event)
{
	bool stamped = record->type == PERF_RECORD_SAMPLE || codec->trailer_size;
	bool has_cpu = stamped && codec->attr.sample_type & PERF_SAMPLE_CPU &&
		       record->stamp.cpu < KT_MAX_CPUS;

	*event = (struct kt_event){ .time = record->stamp.time > KT_NEVER ? 0 : record->stamp.time,
				    .cpu = has_cpu ? record->stamp.cpu : KT_NO_CPU };
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		event->type = KT_EVENT_SAMPLE;
		event->detail = make_sample(codec, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
			return KT_MADE_NONE;
		event->type = KT_EVENT_MAPPING;
		event->detail = make_mapping(record);
		break;
	case PERF_RECORD_COMM:
		event->type = KT_EVENT_COMM;
		event->detail = make_task(record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->type = record->type == PERF_RECORD_FORK ? KT_EVENT_FORK : KT_EVENT_EXIT;
		event->detail = make_task(record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
		event->type = KT_EVENT_LOST;
		event->arg = record->type == PERF_RECORD_THROTTLE ? KT_LOSS_THROTTLED :
								    KT_LOSS_SAMPLE_RING_FULL;
		event->id = record->type == PERF_RECORD_THROTTLE ? 1 : record->body.count;
		return KT_MADE;
	case PERF_RECORD_KSYMBOL:
		event->type = KT_EVENT_KERNEL_CODE;
		return KT_MADE;
	default:
		return KT_MADE_NONE;
	}
	return event->detail ? KT_MADE : KT_MADE_NO_MEMORY;
}
