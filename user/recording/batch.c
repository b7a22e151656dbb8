#include "recording/batch.h"

#include "base/util.h"
#include "shared/compiler.h"

#define NAME "ktoll:batch"
/* Far above any id that a kernel gives out. */
#define TRACEPOINT_ID 0xfff0
/* "ktoll", under the version. */
#define MARK 0x6c6c6f746bULL
#define MARK_BITS 48
#define HEAD_SIZE 20
#define PACKED_MAX ZSTD_COMPRESSBOUND(KT_BATCH_MAX + 1024)

struct kt_new_event kt_batch_event(const struct perf_event_attr *of_samples, unsigned int traits)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = TRACEPOINT_ID,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_RAW,
		.read_format = of_samples->read_format,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = of_samples->clockid,
		.config1 = MARK | (uint64_t)KT_FORMAT_VERSION << MARK_BITS,
		.config2 = traits,
	};

	return (struct kt_new_event){ attr, NAME };
}

struct kt_new_tracepoint kt_batch_format(void)
{
	return (struct kt_new_tracepoint){
		NAME, TRACEPOINT_ID,
		KT_FORMAT_FIELD("u32 kind", 8, 4, 0) KT_FORMAT_FIELD("u32 size", 12, 4, 0)
			KT_FORMAT_FIELD("__data_loc u8[] data", 16, 4, 0),
		"\"kind=%u size=%u\", REC->kind, REC->size"
	};
}

unsigned int kt_batch_version(const struct perf_event_attr *attr)
{
	bool marked = attr->type == PERF_TYPE_TRACEPOINT && attr->config == TRACEPOINT_ID &&
		      (attr->config1 ^ MARK) << (64 - MARK_BITS) == 0;

	return marked ? attr->config1 >> MARK_BITS : 0;
}

unsigned int kt_batch_traits(const struct perf_event_attr *attr)
{
	return attr->config2;
}

/* Returns the packed size, or 0. */
static size_t pack(ZSTD_CCtx *zstd, struct kt_bytes bytes, const uint32_t *parts, char *to)
{
	ZSTD_outBuffer out = { to, PACKED_MAX, 0 };
	ZSTD_inBuffer in = { bytes.at, 0, 0 };

	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(zstd, bytes.size);
	for (; *parts; parts++) {
		in.size = *parts;
		if (ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush))
			return 0;
	}
	in.size = bytes.size;
	return ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_end) ? 0 : out.pos;
}

void kt_batch_write(ZSTD_CCtx *zstd, const struct kt_codec *codec, uint64_t id,
		    const struct kt_batch *batch, const uint32_t *parts, struct kt_buffer *records)
{
	struct kt_record record = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
				    .stamp = { .identifier = id, .time = batch->time } };
	char raw[HEAD_SIZE + PACKED_MAX + 8] = "", *at = raw;
	size_t size = pack(zstd, batch->bytes, parts, raw + HEAD_SIZE);

	at = kt_store(at, TRACEPOINT_ID, KT_RAW_COMMON_SIZE, false);
	at = kt_store(at, batch->kind, 4, false);
	at = kt_store(at, batch->bytes.size, 4, false);
	kt_store(at, size << 16 | HEAD_SIZE, 4, false);
	record.sample.period = 1;
	record.sample.raw_size = roundup(HEAD_SIZE + size + 4, 8) - 4;
	record.sample.raw = (struct kt_bytes){ raw, record.sample.raw_size };
	records->bad |= !size;
	kt_record_encode(codec, &record, records);
}

bool kt_batch_read(ZSTD_DCtx *zstd, const struct kt_record *record, char room[KT_BATCH_MAX],
		   struct kt_batch *batch, struct kt_error *error)
{
	struct kt_cursor raw = kt_cursor_on(record->sample.raw, false);
	uint32_t kind, size;
	struct kt_bytes packed;
	size_t result;

	kt_cursor_take(&raw, 1, KT_RAW_COMMON_SIZE);
	kind = kt_cursor_u32(&raw);
	size = kt_cursor_u32(&raw);
	packed = kt_cursor_bytes(&raw, kt_cursor_u32(&raw) >> 16, 1);
	if (raw.bad || kind > KT_BATCH_EDGES || record->stamp.time > KT_NEVER)
		return kt_fail(error, "a batch has a damaged head");
	result = ZSTD_decompressDCtx(zstd, room, KT_BATCH_MAX, packed.at, packed.size);
	if (result != size)
		return kt_fail(error, "a batch does not unpack: %s",
			       ZSTD_isError(result) ? ZSTD_getErrorName(result) :
						      "its size is wrong");
	*batch = (struct kt_batch){ kind, record->stamp.time, { room, size } };
	return true;
}
