/*
 * perf records. Each type has one description, a list of parts, which decoding, encoding and
 * printing all follow. A decoded record keeps every byte, so encoding it gives the same bytes back.
 */
#ifndef KT_PERFDATA_RECORD_H
#define KT_PERFDATA_RECORD_H

#include "base/buffer.h"
#include "base/error.h"
#include "perfdata/abi.h"

/* Where and when. A sample has these among its fields, and other kernel records as a trailer. */
struct kt_stamp {
	uint64_t identifier, pid, tid, time, id, stream_id, cpu, reserved;
};

/* The bytes point into the record, and stay in its byte order. */
struct kt_record {
	uint32_t type;
	uint16_t misc;
	struct kt_stamp stamp;
	struct kt_bytes rest; /* What follows the parts that are known. */
	union {
		struct {
			uint64_t ip, addr, period, depth, raw_size, branch_count, hw_index,
				user_abi, server_count, stack_size, stack_used, weight, data_src,
				transaction, intr_abi, phys_addr, cgroup, data_page_size,
				code_page_size, aux_size;
			struct kt_bytes values, chain, raw, branches, branch_counters, user_regs,
				servers, stack, intr_regs, aux;
		} sample;
		struct {
			uint64_t pid, tid, ppid, ptid, time, id, stream_id, address, length, offset,
				major, minor, inode, generation, prot, flags, kind, count, count2,
				cpu, index, reserved;
			struct kt_bytes
				text; /* It has a NUL. For encoding, one without is padded. */
			struct kt_bytes data, data2;
		} body;
	};
};

enum kt_shape {
	KT_SHAPE_NUMBER,
	KT_SHAPE_SIGNED,
	KT_SHAPE_HEX,
	KT_SHAPE_COUNT, /* Of the elements in the parts that follow. It is not shown. */
	KT_SHAPE_PADDING,
	/* The rest are struct kt_bytes. */
	KT_SHAPE_TEXT,
	KT_SHAPE_LETTERS, /* Text that need not have a NUL. */
	KT_SHAPE_BYTES,
	KT_SHAPE_SECRET, /* Bytes of which only the number is shown. */
	KT_SHAPE_NUMBERS, /* Of 64 bits, as are the next three. */
	KT_SHAPE_ADDRESSES,
	KT_SHAPE_BRANCHES,
	KT_SHAPE_VALUES, /* Counters, by the attr's read_format. */
};

/* A list of parts ends with an empty name. */
struct kt_part {
	char name[24];
	uint8_t name_length;
	uint16_t member; /* Its offset in struct kt_record. */
	uint8_t shape;
	uint8_t size; /* Of a number or an element. */
	uint8_t extent;
	uint8_t condition;
	uint64_t sample_bits; /* If not 0, it is there only with one of these in sample_type. */
};

#define KT_SAMPLE_PARTS 40
#define KT_TRAILER_PARTS 10

/* The descriptions, narrowed to one attr. */
struct kt_codec {
	struct perf_event_attr attr;
	bool swap;
	struct kt_part sample[KT_SAMPLE_PARTS];
	struct kt_part trailer[KT_TRAILER_PARTS];
	size_t trailer_size;
	/*
	 * Offsets from a sample's header, or 0: of those fields, and of the first of
	 * varying size.
	 */
	uint8_t id_at, pid_at, time_at, cpu_at, varying_at;
	uint8_t id_from_end; /* In the other kernel records. */
};

void kt_codec_init(struct kt_codec *codec, const struct perf_event_attr *attr, bool swap);

static inline uint32_t kt_record_type(const char *bytes, bool swap)
{
	return kt_load(bytes, 4, swap);
}

static inline size_t kt_record_size(const char *bytes, bool swap)
{
	return kt_load(bytes + 6, 2, swap);
}

/* NULL for a type that is not known. */
const char *kt_record_name(uint32_t type);
const struct kt_part *kt_record_parts(const struct kt_codec *codec, uint32_t type);
bool kt_record_has_trailer(const struct kt_codec *codec, uint32_t type);
bool kt_record_has_part(const struct kt_record *record, const struct kt_part *part);

#define KT_PART(type, record, part) (*(type *)((char *)(record) + (part)->member))

/* `bytes` holds as many as its header says, and at least that header. */
bool kt_record_decode(const struct kt_codec *codec, const char *bytes, struct kt_record *record,
		      struct kt_error *error);
/*
 * A sample's raw data, much sooner than decoding would give it. It is empty if that takes decoding
 * after all. The sample has its fields of fixed size, and its event has raw data.
 */
static inline struct kt_bytes kt_sample_raw(const struct kt_codec *codec, const char *bytes,
					    size_t size)
{
	struct kt_cursor rest = { bytes + codec->varying_at, size - codec->varying_at,
				  codec->swap };

	rest.bad = codec->attr.sample_type & PERF_SAMPLE_READ;
	if (codec->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		kt_cursor_take(&rest, kt_cursor_u64(&rest), 8);
	return kt_cursor_bytes(&rest, kt_cursor_u32(&rest), 1);
}

/* Adds it to the buffer. It must fit in KT_RECORD_MAX bytes. */
void kt_record_encode(const struct kt_codec *codec, const struct kt_record *record,
		      struct kt_buffer *buffer);

static inline struct kt_bytes kt_record_text(const char *text)
{
	return (struct kt_bytes){ text, strlen(text) };
}

/* One counter of a KT_SHAPE_VALUES part. What read_format leaves out is 0. */
struct kt_counter {
	uint64_t value, enabled_ns, running_ns, id, lost;
};

/* False past the last. */
bool kt_record_counter(const struct kt_codec *codec, struct kt_bytes values, size_t index,
		       struct kt_counter *counter);
/* Changes the value and the id of one that is there. The format has ids. */
void kt_record_set_counter(const struct kt_codec *codec, char *values, size_t index,
			   const struct kt_counter *counter);

#endif
