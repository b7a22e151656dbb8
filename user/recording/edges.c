#include "recording/edges.h"

#include "base/util.h"

enum { NUMBER_LOW, NUMBER_HIGH, STEP_LOW, STEP_HIGH };

#define HEAD_SIZE 20
/* The step is then the next of the long ones, which may also go back. */
#define LONG_STEP 0xffff
#define MOST_FOR_ONE (KT_EDGE_PLANES + sizeof(uint64_t) + sizeof(struct kt_distinct))

_Static_assert(KT_EDGE_KINDS == 25 && KT_EDGE_SWITCH == 13, "recordings hold the kinds' numbers");

static size_t size_of(const struct kt_edge_packer *packer)
{
	return HEAD_SIZE + packer->count * KT_EDGE_PLANES + packer->long_count * sizeof(uint64_t) +
	       packer->distinct_count * sizeof(struct kt_distinct);
}

static uint32_t number_of(struct kt_edge_packer *packer, const struct kt_event *edge)
{
	struct kt_distinct key = { edge->id, edge->arg | (uint64_t)edge->cpu << 32 |
						     (uint64_t)edge->kind << 48 |
						     (uint64_t)edge->flags << 56 };
	size_t place = ((key.id * 0xff51afd7ed558ccdULL) ^ key.rest) * 0x9e3779b97f4a7c15ULL >> 51;

	for (;; place = (place + 1) % KT_DISTINCT_PLACES) {
		uint32_t known = packer->places[place];

		if (!known) {
			packer->distinct[packer->distinct_count++] = key;
			known = packer->places[place] = packer->distinct_count;
		}
		if (!memcmp(&packer->distinct[known - 1], &key, sizeof(key)))
			return known - 1;
	}
}

bool kt_edge_packer_add(struct kt_edge_packer *packer, const struct kt_event *edge)
{
	uint32_t number = number_of(packer, edge), at = packer->count++;
	uint64_t step;

	if (!at)
		packer->first = packer->last = edge->time;
	step = edge->time - packer->last;
	packer->last = edge->time;
	packer->latest = MAX(packer->latest, edge->time);
	if (step >= LONG_STEP) {
		packer->longs[packer->long_count++] = step;
		step = LONG_STEP;
	}
	packer->planes[NUMBER_LOW][at] = number;
	packer->planes[NUMBER_HIGH][at] = number >> 8;
	packer->planes[STEP_LOW][at] = step;
	packer->planes[STEP_HIGH][at] = step >> 8;
	return size_of(packer) + MOST_FOR_ONE <= KT_BATCH_MAX;
}

void kt_edge_packer_take(struct kt_edge_packer *packer, struct kt_packed_edges *packed)
{
	char *at = kt_store(packed->bytes, packer->first, 8, false);

	at = kt_store(at, packer->count, 4, false);
	at = kt_store(at, packer->long_count, 4, false);
	at = kt_store(at, packer->distinct_count, 4, false);
	for (int plane = 0; plane < KT_EDGE_PLANES; plane++) {
		at = mempcpy(at, packer->planes[plane], packer->count);
		packed->parts[plane] = at - packed->bytes;
	}
	packed->parts[KT_EDGE_PLANES] = 0;
	at = mempcpy(at, packer->longs, packer->long_count * sizeof(uint64_t));
	memcpy(at, packer->distinct, packer->distinct_count * sizeof(struct kt_distinct));
	packed->size = size_of(packer);
	packed->time = packer->latest;
	memset(packer, 0, offsetof(struct kt_edge_packer, planes));
}

bool kt_edge_unpacker_start(struct kt_edge_unpacker *unpacker, struct kt_bytes bytes)
{
	struct kt_cursor cursor = kt_cursor_on(bytes, false);
	uint32_t count, long_count;

	unpacker->time = kt_cursor_u64(&cursor);
	count = kt_cursor_u32(&cursor);
	long_count = kt_cursor_u32(&cursor);
	unpacker->distinct_count = kt_cursor_u32(&cursor);
	unpacker->planes = kt_cursor_take(&cursor, count, KT_EDGE_PLANES);
	unpacker->longs =
		kt_cursor_on(kt_cursor_bytes(&cursor, long_count, sizeof(uint64_t)), false);
	unpacker->next = unpacker->count = 0;
	if (cursor.bad ||
	    cursor.left != (size_t)unpacker->distinct_count * sizeof(struct kt_distinct))
		return false;
	for (uint32_t i = 0; i < unpacker->distinct_count; i++) {
		uint64_t id = kt_cursor_u64(&cursor), rest = kt_cursor_u64(&cursor);

		unpacker->distinct[i] = (struct kt_event){ .id = id,
							   .arg = (uint32_t)rest,
							   .cpu = rest >> 32,
							   .kind = rest >> 48,
							   .flags = rest >> 56 };
	}
	unpacker->count = count;
	return true;
}

bool kt_edge_unpacker_read(struct kt_edge_unpacker *unpacker, struct kt_event *edges, size_t *count)
{
	const uint8_t *at = unpacker->planes + unpacker->next;
	size_t plane = unpacker->count, taken = MIN(*count, unpacker->count - unpacker->next);
	uint64_t time = unpacker->time, all_times = 0;
	uint32_t distinct_count = unpacker->distinct_count;

	for (size_t i = 0; i < taken; i++, at++) {
		uint32_t number = at[NUMBER_LOW * plane] | at[NUMBER_HIGH * plane] << 8;
		uint64_t step = at[STEP_LOW * plane] | at[STEP_HIGH * plane] << 8;

		if (KT_RARELY(number >= distinct_count))
			return false;
		time += KT_RARELY(step == LONG_STEP) ? kt_cursor_u64(&unpacker->longs) : step;
		all_times |= time;
		edges[i] = unpacker->distinct[number];
		edges[i].time = time;
	}
	unpacker->time = time;
	unpacker->next += taken;
	*count = taken;
	return all_times <= KT_NEVER && !unpacker->longs.bad;
}
