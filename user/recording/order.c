#include "recording/order.h"

#include "shared/compiler.h"

#define HELD_BYTES_MAX (16UL * 1024 * 1024)

bool kt_order_init(struct kt_order *order, struct kt_file *file)
{
	*order = (struct kt_order){ .file = file };
	return kt_vec_reach(&order->parts, file->data.count - 1);
}

void kt_order_deinit(struct kt_order *order)
{
	kt_vec_each(part, &order->parts)
		kt_vec_free(&part->floors);
	kt_vec_free(&order->parts);
}

void kt_order_round(struct kt_order *order)
{
	if (order->parts.count > 1)
		return;
	order->complete = MAX(order->complete, order->last_round);
	order->last_round = order->newest;
	order->held_bytes = 0;
}

/* 0 if it has none. */
static uint64_t time_of(struct kt_file *file, const char *bytes)
{
	const struct kt_attr *attr = kt_attrs_of(&file->attrs, bytes);
	uint32_t type = kt_record_type(bytes, file->swap);
	struct kt_record record;
	struct kt_error ignored;

	if (!attr || type >= KT_RECORD_ATTR)
		return 0;
	if (type != PERF_RECORD_SAMPLE)
		return kt_record_decode(&attr->codec, bytes, &record, &ignored) ?
			       record.stamp.time :
			       0;
	if (!attr->codec.time_at || kt_record_size(bytes, file->swap) < attr->codec.varying_at)
		return 0;
	return kt_load(bytes + attr->codec.time_at, 8, file->swap);
}

/* Damage ends the survey, and is reported when the reading gets there. */
static bool survey(struct kt_file *file, const struct kt_data *data, struct kt_order_part *part)
{
	KT_CLEANUP(kt_records_deinit) struct kt_records records;
	struct kt_error ignored;
	const char *bytes;

	kt_records_init(&records, data->records.fd, true, file->swap, data->start,
			data->records.end);
	for (uint64_t count = 0; (bytes = kt_records_next(&records, &ignored)); count++) {
		uint64_t time = time_of(file, bytes), *floor;

		if (count % KT_ORDER_BLOCK == 0 && !kt_vec_push(&part->floors, KT_NEVER))
			return false;
		floor = &part->floors.at[count / KT_ORDER_BLOCK];
		*floor = time ? MIN(*floor, time) : *floor;
	}
	for (size_t block = part->floors.count; block-- > 1;)
		part->floors.at[block - 1] =
			MIN(part->floors.at[block - 1], part->floors.at[block]);
	return true;
}

/* All that the part has yet to give is later than this. */
static uint64_t bound_of(const struct kt_order *order, const struct kt_order_part *part)
{
	uint64_t block = part->records / KT_ORDER_BLOCK;

	if (part->done)
		return UINT64_MAX;
	return order->surveyed && block < part->floors.count ? part->floors.at[block] - 1 : 0;
}

bool kt_order_choose(struct kt_order *order, uint32_t *chosen)
{
	const struct kt_file *file = order->file;
	uint64_t lowest = UINT64_MAX;

	if (!order->surveyed && order->held_bytes > HELD_BYTES_MAX &&
	    file->data.at[0].records.seekable) {
		order->surveyed = true;
		for (size_t i = 0; i < order->parts.count; i++)
			if (!survey(order->file, &file->data.at[i], &order->parts.at[i]))
				return false;
	}
	*chosen = KT_NONE;
	for (uint32_t i = 0; i < order->parts.count; i++) {
		uint64_t bound = bound_of(order, &order->parts.at[i]);

		if (bound < lowest) {
			lowest = bound;
			*chosen = i;
		}
	}
	order->complete = MAX(order->complete, lowest);
	return true;
}
