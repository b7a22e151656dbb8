#include "perfdata/events.h"

#include <sys/sysmacros.h>

#include "base/util.h"
#include "model/tally.h"
#include "model/tasks.h"
#include "perfdata/generic.h"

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

/* The kernel stops at its limit and does not say so. */
static bool is_at_limit(const struct kt_codec *codec, const struct kt_sample *sample)
{
	return (int)sample->frames == (codec->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH) &&
	       !codec->attr.exclude_callchain_user &&
	       !kt_is_stack_mark(sample->addresses[sample->frames - 1]);
}

static char *add_counts(struct kt_sample *sample, const struct kt_codec *codec,
			struct kt_bytes values, char *room)
{
	struct kt_counter counter;

	sample->counts = (struct kt_count *)room;
	while (kt_record_counter(codec, values, sample->count_count, &counter))
		sample->counts[sample->count_count++] =
			(struct kt_count){ counter.id, counter.value, counter.id - 1 };
	return (char *)(sample->counts + sample->count_count);
}

static char *add_branches(struct kt_sample *sample, const struct kt_codec *codec,
			  struct kt_bytes bytes, char *room)
{
	sample->branches = (struct kt_branch *)room;
	for (struct kt_cursor cursor = kt_cursor_on(bytes, codec->swap); cursor.left;) {
		struct kt_branch *branch = &sample->branches[sample->branch_count];

		branch->from = kt_cursor_u64(&cursor);
		branch->to = kt_cursor_u64(&cursor);
		branch->flags = kt_cursor_u64(&cursor) >> (codec->swap ? 63 : 0);
		/* Hardware leaves the entries that it has not filled at zero. */
		sample->branch_count += branch->from || branch->to;
	}
	return (char *)(sample->branches + sample->branch_count);
}

/* Tools that unwind as they record leave the registers, and put their frames in the chain. */
static bool is_to_unwind(const struct kt_codec *codec, const struct kt_record *record)
{
	return codec->attr.sample_type & PERF_SAMPLE_STACK_USER && record->sample.user_abi &&
	       !codec->swap;
}

static void add_copy(struct kt_sample *sample, const struct kt_codec *codec,
		     const struct kt_record *record, size_t size, char *room)
{
	if (!size && codec->attr.exclude_callchain_user &&
	    sample->frames > sample->kernel_frames + !sample->kernel_frames)
		return;
	sample->copy = (struct kt_stack_copy *)room;
	sample->copy->abi = record->sample.user_abi;
	sample->copy->mask = codec->attr.sample_regs_user;
	sample->copy->size = size;
	sample->copy->full = size == record->sample.stack.size;
	memcpy(sample->copy->registers, record->sample.user_regs.at, record->sample.user_regs.size);
	memcpy(sample->copy->bytes, record->sample.stack.at, size);
}

static void *make_sample(const struct kt_codec *codec, const struct kt_record *record)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t has = codec->attr.sample_type;
	bool has_counts = has & PERF_SAMPLE_READ && codec->attr.read_format & PERF_FORMAT_ID;
	/* With the sampled address and a mark. A counter takes at least 16 bytes in a record. */
	size_t head = sizeof(struct kt_sample) + record->sample.chain.size + 2 * sizeof(uint64_t);
	size_t copied = MIN(record->sample.stack_used, record->sample.stack.size);
	struct kt_sample *sample =
		malloc(head + record->sample.values.size / 16 * sizeof(struct kt_count) +
		       record->sample.branches.size +
		       (is_to_unwind(codec, record) ? sizeof(struct kt_stack_copy) + copied : 0));
	char *room;

	if (!sample)
		return NULL;
	*sample = (struct kt_sample){
		.pid = has & PERF_SAMPLE_TID ? record->stamp.pid : KT_NONE,
		.tid = has & PERF_SAMPLE_TID ? record->stamp.tid : KT_NONE,
		.period = has & PERF_SAMPLE_PERIOD ? record->sample.period :
			  codec->attr.freq	   ? 1 :
						     codec->attr.sample_period,
		.data_address = record->sample.addr,
	};
	room = (char *)sample + head;
	if (has_counts)
		room = add_counts(sample, codec, record->sample.values, room);
	/* A guest's addresses mean nothing in the host's mappings. */
	if (mode > PERF_RECORD_MISC_USER) {
		add_frame(sample, 0, false);
		return sample;
	}
	room = add_branches(sample, codec, record->sample.branches, room);
	if (has & PERF_SAMPLE_IP)
		add_frame(sample, record->sample.ip, mode == PERF_RECORD_MISC_KERNEL);
	add_chain(sample, codec, record->sample.chain, mode == PERF_RECORD_MISC_KERNEL);
	if (!sample->frames)
		add_frame(sample, 0, false);
	if (is_to_unwind(codec, record))
		add_copy(sample, codec, record, copied, room);
	else if (is_at_limit(codec, sample))
		add_frame(sample, KT_STACK_CUT, false);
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
		.is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA,
		.start = record->body.address,
		.size = MIN(record->body.length, UINT64_MAX - record->body.address),
		.offset = record->body.prot & PROT_JIT_SYMBOLS ? record->body.address :
								 record->body.offset,
		.device = makedev(record->body.major, record->body.minor),
		.inode = record->body.inode,
		.generation = record->body.generation,
	};
	if (record->type == PERF_RECORD_KSYMBOL &&
	    record->body.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		mapping->size = 0;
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
		event->detail = make_mapping(record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
		    !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
			return KT_MADE_NONE;
		event->type = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? KT_EVENT_PREEMPTED :
									   KT_EVENT_BACK_ON_CPU;
		event->id = record->stamp.tid;
		return KT_MADE;
	default:
		return KT_MADE_NONE;
	}
	return event->detail ? KT_MADE : KT_MADE_NO_MEMORY;
}

bool kt_count_gain(struct kt_map *last, const struct kt_codec *codec, uint64_t id, uint32_t tid,
		   uint64_t *value)
{
	uint64_t *before, now = *value;

	/* Each heir of an event counts for itself, under the same id. */
	last->value_size = sizeof(*before);
	before = kt_map_get(last, (id << 24 ^ (codec->attr.inherit ? tid : 0)) & INT64_MAX);
	if (!before)
		return false;
	*value -= now >= *before ? *before : 0;
	*before = now;
	return true;
}

struct kt_sampled_event kt_describe_event(const struct perf_event_attr *attr, const char *name)
{
	struct kt_sampled_event event = { name, attr->freq ? attr->sample_freq : 0,
					  kt_attr_is_clock(attr) ? KT_ROLE_CLOCK :
								   KT_ROLE_COUNTER };

	event.is_cpu_time = attr->sample_period &&
			    (event.role == KT_ROLE_CLOCK ||
			     (attr->type == PERF_TYPE_HARDWARE &&
			      (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES));
	if (kt_attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) && attr->context_switch &&
	    !attr->freq && attr->sample_period == 1)
		event.role = KT_ROLE_OFF_CPU;
	return event;
}

uint64_t kt_grid_of(const struct perf_event_attr *attr)
{
	if (!kt_attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || !attr->sample_period ||
	    attr->exclude_user || attr->exclude_kernel || attr->exclude_idle ||
	    attr->sample_type & PERF_SAMPLE_READ)
		return 0;
	return attr->freq ? KT_SECOND / attr->sample_freq : attr->sample_period;
}
