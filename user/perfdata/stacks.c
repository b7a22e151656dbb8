#include "perfdata/stacks.h"

#include <inttypes.h>

#include "base/util.h"

#define ADDRESS_BITS 40
#define NUMBER_BITS 23
#define LOW(bits) ((1ULL << (bits)) - 1)
#define DEPTH_MAX 8192

static uint64_t key_of(uint32_t pid, uint64_t number)
{
	return (uint64_t)pid << NUMBER_BITS | (number & LOW(NUMBER_BITS));
}

bool kt_stack_table_read(struct kt_stack_table *table, struct kt_file *file, struct kt_error *error)
{
	struct kt_cursor cursor = kt_file_feature(file, KT_FEATURE_HIPERF_STACKS);

	table->nodes = KT_MAP_OF(uint64_t);
	if (!cursor.left || file->swap)
		return true;
	for (uint32_t processes = kt_cursor_u32(&cursor); processes && !cursor.bad; processes--) {
		uint32_t pid = kt_cursor_u32(&cursor);

		kt_cursor_u32(&cursor);
		for (uint32_t nodes = kt_cursor_u32(&cursor); nodes && !cursor.bad; nodes--) {
			uint64_t *node =
				kt_map_get(&table->nodes, key_of(pid, kt_cursor_u32(&cursor)));

			if (!node)
				return kt_no_memory(error);
			*node = kt_cursor_u64(&cursor);
		}
	}
	return !cursor.bad || kt_fail(error,
				      "at byte %" PRIu64 ": the table of stacks is shorter than "
				      "its contents",
				      file->features[KT_FEATURE_HIPERF_STACKS].offset);
}

void kt_stack_table_deinit(struct kt_stack_table *table)
{
	kt_map_clear(&table->nodes);
	kt_buffer_free(&table->chain);
}

void kt_stack_table_expand(struct kt_stack_table *table, struct kt_record *record)
{
	uint64_t number, depth;

	if (!table->nodes.count || record->sample.depth || record->rest.size != sizeof(number))
		return;
	number = kt_load(record->rest.at, sizeof(number), false);
	depth = MIN(number >> NUMBER_BITS, DEPTH_MAX);
	for (table->chain.count = 0; depth && number & LOW(NUMBER_BITS); depth--) {
		const uint64_t *node =
			kt_map_find(&table->nodes, key_of(record->stamp.pid, number));

		if (!node)
			break;
		/* The top bit stands for all the high bits of a kernel address. */
		kt_buffer_number(
			&table->chain,
			*node >> 63 ? *node | ~LOW(ADDRESS_BITS) : *node & LOW(ADDRESS_BITS), 8);
		number = *node >> ADDRESS_BITS;
	}
	record->sample.chain = kt_buffer_bytes(&table->chain);
	record->sample.depth = table->chain.count / 8;
	record->rest.size = 0;
}
