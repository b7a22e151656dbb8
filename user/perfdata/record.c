#include "perfdata/record.h"

#include <stddef.h>

#include "base/util.h"

/* How many elements a part of bytes has. */
enum extent { ONE, COUNTED, TO_END, AS_READ_FORMAT, AS_USER_REGS, AS_INTR_REGS, AS_BOTH_COUNTS };

enum condition { ALWAYS, WITH_INODE, WITH_BUILD_ID, WITH_STACK, WITH_HW_INDEX, WITH_COUNTERS };

#define PART(name, member, shape, size, ...)                                                  \
	{                                                                                     \
		name, sizeof(name) - 1, offsetof(struct kt_record, member), KT_SHAPE_##shape, \
			size, __VA_ARGS__                                                     \
	}
#define STAMP(name, shape, size, bit) \
	PART(#name, stamp.name, shape, size, .sample_bits = PERF_SAMPLE_##bit)
#define SAMPLE(name, shape, size, bits, ...) \
	PART(#name, sample.name, shape, size, .sample_bits = (bits), __VA_ARGS__)
#define BODY(name, shape, size, ...) PART(#name, body.name, shape, size, __VA_ARGS__)
#define NAMED(name, member, shape, size, ...) PART(name, body.member, shape, size, __VA_ARGS__)
#define TEXT(name) NAMED(name, text, TEXT, 1, TO_END)
#define THREAD BODY(pid, SIGNED, 4), BODY(tid, SIGNED, 4)
#define RANGE BODY(address, HEX, 8), BODY(length, HEX, 8), BODY(offset, HEX, 8)
#define PARTS(...) ((const struct kt_part[]){ __VA_ARGS__, { "" } })

static const struct kt_part sample_parts[] = {
	STAMP(identifier, NUMBER, 8, IDENTIFIER),
	SAMPLE(ip, HEX, 8, PERF_SAMPLE_IP),
	STAMP(pid, SIGNED, 4, TID),
	STAMP(tid, SIGNED, 4, TID),
	STAMP(time, NUMBER, 8, TIME),
	SAMPLE(addr, HEX, 8, PERF_SAMPLE_ADDR),
	STAMP(id, NUMBER, 8, ID),
	STAMP(stream_id, NUMBER, 8, STREAM_ID),
	STAMP(cpu, SIGNED, 4, CPU),
	STAMP(reserved, PADDING, 4, CPU),
	SAMPLE(period, NUMBER, 8, PERF_SAMPLE_PERIOD),
	SAMPLE(values, VALUES, 8, PERF_SAMPLE_READ, .extent = AS_READ_FORMAT),
	SAMPLE(depth, COUNT, 8, PERF_SAMPLE_CALLCHAIN),
	SAMPLE(chain, ADDRESSES, 8, PERF_SAMPLE_CALLCHAIN, .extent = COUNTED),
	SAMPLE(raw_size, COUNT, 4, PERF_SAMPLE_RAW),
	SAMPLE(raw, BYTES, 1, PERF_SAMPLE_RAW, .extent = COUNTED),
	SAMPLE(branch_count, COUNT, 8, PERF_SAMPLE_BRANCH_STACK),
	SAMPLE(hw_index, SIGNED, 8, PERF_SAMPLE_BRANCH_STACK, .condition = WITH_HW_INDEX),
	SAMPLE(branches, BRANCHES, 24, PERF_SAMPLE_BRANCH_STACK, .extent = COUNTED),
	SAMPLE(branch_counters, NUMBERS, 8, PERF_SAMPLE_BRANCH_STACK, .extent = COUNTED,
	       .condition = WITH_COUNTERS),
	SAMPLE(user_abi, NUMBER, 8, PERF_SAMPLE_REGS_USER),
	SAMPLE(user_regs, ADDRESSES, 8, PERF_SAMPLE_REGS_USER, .extent = AS_USER_REGS),
	SAMPLE(server_count, COUNT, 8, KT_SAMPLE_SERVER_PID),
	PART("server_pids", sample.servers, NUMBERS, 8, COUNTED, ALWAYS, KT_SAMPLE_SERVER_PID),
	SAMPLE(stack_size, COUNT, 8, PERF_SAMPLE_STACK_USER),
	PART("stack_bytes", sample.stack, SECRET, 1, COUNTED, ALWAYS, PERF_SAMPLE_STACK_USER),
	SAMPLE(stack_used, NUMBER, 8, PERF_SAMPLE_STACK_USER, .condition = WITH_STACK),
	SAMPLE(weight, NUMBER, 8, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT),
	SAMPLE(data_src, HEX, 8, PERF_SAMPLE_DATA_SRC),
	SAMPLE(transaction, HEX, 8, PERF_SAMPLE_TRANSACTION),
	SAMPLE(intr_abi, NUMBER, 8, PERF_SAMPLE_REGS_INTR),
	SAMPLE(intr_regs, ADDRESSES, 8, PERF_SAMPLE_REGS_INTR, .extent = AS_INTR_REGS),
	SAMPLE(phys_addr, HEX, 8, PERF_SAMPLE_PHYS_ADDR),
	SAMPLE(cgroup, NUMBER, 8, PERF_SAMPLE_CGROUP),
	SAMPLE(data_page_size, NUMBER, 8, PERF_SAMPLE_DATA_PAGE_SIZE),
	SAMPLE(code_page_size, NUMBER, 8, PERF_SAMPLE_CODE_PAGE_SIZE),
	SAMPLE(aux_size, COUNT, 8, PERF_SAMPLE_AUX),
	PART("aux_bytes", sample.aux, SECRET, 1, COUNTED, ALWAYS, PERF_SAMPLE_AUX),
	{ "" },
};

static const struct kt_part trailer_parts[] = {
	STAMP(pid, SIGNED, 4, TID),
	STAMP(tid, SIGNED, 4, TID),
	STAMP(time, NUMBER, 8, TIME),
	STAMP(id, NUMBER, 8, ID),
	STAMP(stream_id, NUMBER, 8, STREAM_ID),
	STAMP(cpu, SIGNED, 4, CPU),
	STAMP(reserved, PADDING, 4, CPU),
	STAMP(identifier, NUMBER, 8, IDENTIFIER),
	{ "" },
};

_Static_assert(KT_COUNT(sample_parts) <= KT_SAMPLE_PARTS, "room for a sample's parts");
_Static_assert(KT_COUNT(trailer_parts) <= KT_TRAILER_PARTS, "room for a trailer's parts");

static const struct kt_part task_parts[] = {
	BODY(pid, SIGNED, 4),  BODY(ppid, SIGNED, 4), BODY(tid, SIGNED, 4),
	BODY(ptid, SIGNED, 4), BODY(time, NUMBER, 8), { "" },
};

static const struct kt_part throttle_parts[] = {
	BODY(time, NUMBER, 8),
	BODY(id, NUMBER, 8),
	BODY(stream_id, NUMBER, 8),
	{ "" },
};

struct description {
	const char *name;
	const struct kt_part *parts;
};

#define KERNEL(type, ...) [PERF_RECORD_##type] = { #type, __VA_ARGS__ }
#define TOOL(type, ...) [KT_RECORD_##type] = { #type, __VA_ARGS__ }

static const struct description descriptions[] = {
	KERNEL(MMAP, PARTS(THREAD, RANGE, TEXT("path"))),
	KERNEL(LOST, PARTS(BODY(id, NUMBER, 8), NAMED("lost", count, NUMBER, 8))),
	KERNEL(COMM, PARTS(THREAD, TEXT("comm"))),
	KERNEL(EXIT, task_parts),
	KERNEL(THROTTLE, throttle_parts),
	KERNEL(UNTHROTTLE, throttle_parts),
	KERNEL(FORK, task_parts),
	KERNEL(READ, PARTS(THREAD, NAMED("values", data, VALUES, 8, AS_READ_FORMAT))),
	KERNEL(SAMPLE),
	KERNEL(MMAP2, PARTS(THREAD, RANGE, BODY(major, NUMBER, 4, ONE, WITH_INODE),
			    BODY(minor, NUMBER, 4, ONE, WITH_INODE),
			    BODY(inode, NUMBER, 8, ONE, WITH_INODE),
			    BODY(generation, NUMBER, 8, ONE, WITH_INODE),
			    NAMED("build_id_size", count, NUMBER, 1, ONE, WITH_BUILD_ID),
			    BODY(reserved, PADDING, 1, ONE, WITH_BUILD_ID),
			    NAMED("reserved", index, PADDING, 2, ONE, WITH_BUILD_ID),
			    NAMED("build_id", data, BYTES, KT_BUILD_ID_MAX, ONE, WITH_BUILD_ID),
			    BODY(prot, NUMBER, 4), BODY(flags, HEX, 4), TEXT("path"))),
	KERNEL(AUX, PARTS(BODY(offset, HEX, 8), BODY(length, HEX, 8), BODY(flags, HEX, 8))),
	KERNEL(ITRACE_START, PARTS(THREAD)),
	KERNEL(LOST_SAMPLES, PARTS(NAMED("lost", count, NUMBER, 8))),
	KERNEL(SWITCH),
	KERNEL(SWITCH_CPU_WIDE,
	       PARTS(NAMED("other_pid", pid, SIGNED, 4), NAMED("other_tid", tid, SIGNED, 4))),
	KERNEL(NAMESPACES, PARTS(THREAD, BODY(count, COUNT, 8),
				 NAMED("devices_and_inodes", data, NUMBERS, 16, COUNTED))),
	KERNEL(KSYMBOL, PARTS(BODY(address, HEX, 8), BODY(length, NUMBER, 4), BODY(kind, NUMBER, 2),
			      BODY(flags, HEX, 2), TEXT("name"))),
	KERNEL(BPF_EVENT, PARTS(BODY(kind, NUMBER, 2), BODY(flags, HEX, 2), BODY(id, NUMBER, 4),
				NAMED("tag", data, BYTES, 8))),
	KERNEL(CGROUP, PARTS(BODY(id, NUMBER, 8), TEXT("path"))),
	KERNEL(TEXT_POKE, PARTS(BODY(address, HEX, 8), NAMED("old_size", count, NUMBER, 2),
				NAMED("new_size", count2, NUMBER, 2),
				NAMED("bytes", data, BYTES, 1, AS_BOTH_COUNTS))),
	KERNEL(AUX_OUTPUT_HW_ID, PARTS(NAMED("hw_id", id, NUMBER, 8))),
	TOOL(ATTR),
	TOOL(EVENT_TYPE, PARTS(BODY(id, NUMBER, 8), NAMED("name", data, LETTERS, 1, TO_END))),
	TOOL(TRACING_DATA, PARTS(BODY(length, NUMBER, 4))),
	TOOL(BUILD_ID, PARTS(BODY(pid, SIGNED, 4), NAMED("build_id", data, BYTES, KT_BUILD_ID_MAX),
			     NAMED("build_id_size", count, NUMBER, 1), BODY(reserved, PADDING, 1),
			     NAMED("reserved", index, PADDING, 2), TEXT("path"))),
	TOOL(FINISHED_ROUND),
	TOOL(ID_INDEX),
	TOOL(AUXTRACE_INFO, PARTS(BODY(kind, NUMBER, 4))),
	TOOL(AUXTRACE,
	     PARTS(BODY(length, NUMBER, 8), BODY(offset, HEX, 8), NAMED("reference", id, HEX, 8),
		   BODY(index, NUMBER, 4), BODY(tid, SIGNED, 4), BODY(cpu, SIGNED, 4))),
	TOOL(AUXTRACE_ERROR),
	TOOL(THREAD_MAP),
	TOOL(CPU_MAP),
	TOOL(STAT_CONFIG),
	TOOL(STAT),
	TOOL(STAT_ROUND),
	TOOL(EVENT_UPDATE, PARTS(BODY(kind, NUMBER, 8), BODY(id, NUMBER, 8))),
	TOOL(TIME_CONV, PARTS(NAMED("shift", count, NUMBER, 8), NAMED("mult", count2, NUMBER, 8),
			      NAMED("zero", time, NUMBER, 8))),
	TOOL(FEATURE, PARTS(NAMED("feature", id, NUMBER, 8))),
	TOOL(COMPRESSED),
	TOOL(FINISHED_INIT),
	TOOL(COMPRESSED2,
	     PARTS(BODY(length, COUNT, 8), NAMED("packed_bytes", data, SECRET, 1, COUNTED))),
};

const char *kt_record_name(uint32_t type)
{
	static const char *const of_simpleperf[] = {
		"KERNEL_SYMBOL",
		"DSO",
		"SYMBOL",
		"SPLIT",
		"SPLIT_END",
		"EVENT_ID",
		"CALLCHAIN",
		"UNWINDING_RESULT",
		"SIMPLEPERF_TRACING_DATA",
		"DEBUG",
	};

	if (type - KT_RECORD_SIMPLEPERF_KALLSYMS < KT_COUNT(of_simpleperf))
		return of_simpleperf[type - KT_RECORD_SIMPLEPERF_KALLSYMS];
	return type < KT_COUNT(descriptions) ? descriptions[type].name : NULL;
}

const struct kt_part *kt_record_parts(const struct kt_codec *codec, uint32_t type)
{
	static const struct kt_part none = { "" };

	if (type == PERF_RECORD_SAMPLE)
		return codec->sample;
	return type < KT_COUNT(descriptions) && descriptions[type].parts ?
		       descriptions[type].parts :
		       &none;
}

bool kt_record_has_trailer(const struct kt_codec *codec, uint32_t type)
{
	return codec->trailer_size && type != PERF_RECORD_SAMPLE && type < KT_RECORD_ATTR &&
	       descriptions[type].name;
}

static void narrow(const struct perf_event_attr *attr, const struct kt_part *all,
		   struct kt_part *to)
{
	for (; all->name_length; all++)
		if (attr->sample_type & all->sample_bits &&
		    (all->condition != WITH_HW_INDEX ||
		     attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) &&
		    (all->condition != WITH_COUNTERS ||
		     attr->branch_sample_type & KT_BRANCH_COUNTERS))
			*to++ = *all;
}

#define IS(part, name) ((part)->member == offsetof(struct kt_record, stamp.name))

void kt_codec_init(struct kt_codec *codec, const struct perf_event_attr *attr, bool swap)
{
	size_t at = KT_RECORD_HEADER_SIZE, id_at = 0;

	*codec = (struct kt_codec){ .attr = *attr, .swap = swap };
	narrow(attr, sample_parts, codec->sample);
	for (const struct kt_part *part = codec->sample;
	     part->name_length && part->sample_bits != PERF_SAMPLE_RAW &&
	     part->shape != KT_SHAPE_COUNT && part->shape < KT_SHAPE_TEXT && at < UINT8_MAX - 8;
	     at += part++->size) {
		if (IS(part, identifier) || (IS(part, id) && !codec->id_at))
			codec->id_at = at;
		codec->pid_at = IS(part, pid) ? at : codec->pid_at;
		codec->time_at = IS(part, time) ? at : codec->time_at;
		codec->cpu_at = IS(part, cpu) ? at : codec->cpu_at;
	}
	codec->varying_at = at;
	if (attr->sample_id_all)
		narrow(attr, trailer_parts, codec->trailer);
	for (const struct kt_part *part = codec->trailer; part->name_length; part++) {
		id_at = IS(part, id) || IS(part, identifier) ? codec->trailer_size + 1 : id_at;
		codec->trailer_size += part->size;
	}
	codec->id_from_end = id_at ? codec->trailer_size + 1 - id_at : 0;
}

bool kt_record_has_part(const struct kt_record *record, const struct kt_part *part)
{
	if (part->condition == WITH_STACK)
		return record->sample.stack_size;
	if (part->condition == WITH_INODE || part->condition == WITH_BUILD_ID)
		return !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ==
		       (part->condition == WITH_INODE);
	return true;
}

static size_t count_bits(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define TAGS (PERF_FORMAT_ID | PERF_FORMAT_LOST)

static size_t count_elements(const struct kt_codec *codec, const struct kt_record *record,
			     const struct kt_part *part, struct kt_cursor cursor, uint64_t count)
{
	uint64_t format = codec->attr.read_format;

	switch ((enum extent)part->extent) {
	case ONE:
		break;
	case COUNTED:
		return count;
	case TO_END:
		return cursor.left;
	case AS_READ_FORMAT:
		count = format & PERF_FORMAT_GROUP ? kt_cursor_u64(&cursor) : 1;
		return !!(format & PERF_FORMAT_GROUP) + count_bits(format & TIMES) +
		       MIN(count, KT_RECORD_MAX) * (1 + count_bits(format & TAGS));
	case AS_USER_REGS:
		return record->sample.user_abi ? count_bits(codec->attr.sample_regs_user) : 0;
	case AS_INTR_REGS:
		return record->sample.intr_abi ? count_bits(codec->attr.sample_regs_intr) : 0;
	case AS_BOTH_COUNTS:
		return record->body.count + record->body.count2;
	}
	return 1;
}

bool kt_record_counter(const struct kt_codec *codec, struct kt_bytes values, size_t index,
		       struct kt_counter *counter)
{
	struct kt_cursor cursor = kt_cursor_on(values, codec->swap);
	uint64_t format = codec->attr.read_format, first = kt_cursor_u64(&cursor);

	*counter = (struct kt_counter){ .value = first };
	counter->enabled_ns = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? kt_cursor_u64(&cursor) : 0;
	counter->running_ns = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? kt_cursor_u64(&cursor) : 0;
	if (format & PERF_FORMAT_GROUP) {
		kt_cursor_take(&cursor, index, 8 + 8 * count_bits(format & TAGS));
		counter->value = kt_cursor_u64(&cursor);
	}
	counter->id = format & PERF_FORMAT_ID ? kt_cursor_u64(&cursor) : 0;
	counter->lost = format & PERF_FORMAT_LOST ? kt_cursor_u64(&cursor) : 0;
	return index < (format & PERF_FORMAT_GROUP ? first : 1);
}

void kt_record_set_counter(const struct kt_codec *codec, char *values, size_t index,
			   const struct kt_counter *counter)
{
	uint64_t format = codec->attr.read_format;
	char *id = values + 8 + 8 * count_bits(format & TIMES);

	if (format & PERF_FORMAT_GROUP) {
		values = id + index * (8 + 8 * count_bits(format & TAGS));
		id = values + 8;
	}
	kt_store(values, counter->value, 8, codec->swap);
	kt_store(id, counter->id, 8, codec->swap);
}

/* Returns the part that does not fit, or NULL. */
static const struct kt_part *decode_parts(const struct kt_codec *codec, const struct kt_part *part,
					  struct kt_cursor *from, struct kt_record *record)
{
	struct kt_cursor cursor = *from;
	uint64_t count = 0;

	for (; part->name_length; part++) {
		if (part->condition && !kt_record_has_part(record, part))
			continue;
		if (part->shape < KT_SHAPE_TEXT) {
			uint64_t number = kt_cursor_number(&cursor, part->size);

			KT_PART(uint64_t, record, part) = number;
			count = part->shape == KT_SHAPE_COUNT ? number : count;
		} else {
			struct kt_bytes bytes = kt_cursor_bytes(
				&cursor, count_elements(codec, record, part, cursor, count),
				part->size);

			KT_PART(struct kt_bytes, record, part) = bytes;
			cursor.bad |= part->shape == KT_SHAPE_TEXT &&
				      !memchr(bytes.at, '\0', bytes.size);
		}
		if (cursor.bad)
			return part;
	}
	*from = cursor;
	return NULL;
}

bool kt_record_decode(const struct kt_codec *codec, const char *bytes, struct kt_record *record,
		      struct kt_error *error)
{
	static const struct kt_record blank;
	size_t size = kt_record_size(bytes, codec->swap);
	struct kt_cursor body = { bytes + KT_RECORD_HEADER_SIZE, size - KT_RECORD_HEADER_SIZE,
				  codec->swap };
	const struct kt_part *misfit = NULL;

	*record = blank;
	record->type = kt_record_type(bytes, codec->swap);
	record->misc = kt_load(bytes + 4, 2, codec->swap);
	if (kt_record_has_trailer(codec, record->type)) {
		struct kt_cursor trailer = body;

		body.left -= MIN(body.left, codec->trailer_size);
		kt_cursor_take(&trailer, body.left, 1);
		misfit = decode_parts(codec, codec->trailer, &trailer, record);
	}
	misfit = misfit ?: decode_parts(codec, kt_record_parts(codec, record->type), &body, record);
	record->rest = (struct kt_bytes){ body.at, body.left };
	return !misfit || kt_fail(error, "this %s record of %zu bytes has no room for its %s",
				  kt_record_name(record->type), size, misfit->name);
}

static void encode_parts(const struct kt_codec *codec, const struct kt_part *part,
			 const struct kt_record *record, struct kt_buffer *buffer)
{
	for (; part->name_length; part++) {
		struct kt_bytes bytes;
		char number[8];

		if (!kt_record_has_part(record, part))
			continue;
		if (part->shape < KT_SHAPE_TEXT) {
			kt_store(number, KT_PART(const uint64_t, record, part), part->size,
				 codec->swap);
			bytes = (struct kt_bytes){ number, part->size };
		} else {
			bytes = KT_PART(const struct kt_bytes, record, part);
		}
		kt_buffer_add(buffer, bytes.at, bytes.size);
		if (part->shape == KT_SHAPE_TEXT && !memchr(bytes.at, '\0', bytes.size))
			kt_buffer_add(buffer, NULL, 8 - bytes.size % 8);
	}
}

void kt_record_encode(const struct kt_codec *codec, const struct kt_record *record,
		      struct kt_buffer *buffer)
{
	size_t start = buffer->count;
	char *header;

	kt_buffer_add(buffer, NULL, KT_RECORD_HEADER_SIZE);
	encode_parts(codec, kt_record_parts(codec, record->type), record, buffer);
	kt_buffer_add(buffer, record->rest.at, record->rest.size);
	if (kt_record_has_trailer(codec, record->type))
		encode_parts(codec, codec->trailer, record, buffer);
	if (buffer->bad)
		return;
	header = kt_store(buffer->at + start, record->type, 4, codec->swap);
	header = kt_store(header, record->misc, 2, codec->swap);
	kt_store(header, buffer->count - start, 2, codec->swap);
}
