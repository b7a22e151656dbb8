#include "view/table.h"

#include <string.h>

#include "base/util.h"
#include "base/vec.h"

void kt_table_deinit(struct kt_table *table)
{
	free(table->lines);
	table->lines = NULL;
	table->count = table->capacity = 0;
}

void *kt_table_reach(struct kt_table *table, size_t index)
{
	return kt_vec_element(&table->lines, &table->count, &table->capacity, index,
			      table->line_size);
}

void kt_line_clear(const struct kt_field *fields, void *line)
{
	for (const struct kt_field *field = fields; field->key; field++)
		if (field->type >= KT_ID && field->type <= KT_FLAG)
			*(uint64_t *)((char *)line + field->offset) = KT_UNKNOWN;
		else if (field->type >= KT_PERCENT && field->type <= KT_REAL)
			*(double *)((char *)line + field->offset) = NAN;
}

const struct kt_field *kt_field_find(const struct kt_field *fields, const char *key)
{
	for (; fields->key; fields++)
		if (!strcmp(fields->key, key))
			return fields;
	return NULL;
}

static int compare_field(const struct kt_field *field, const void *a, const void *b)
{
	bool known = kt_field_is_known(field, a);

	if (known != kt_field_is_known(field, b))
		return known ? -1 : 1;
	if (!known)
		return 0;
	switch (field->type) {
	case KT_TEXT:
		return strcmp(KT_VALUE(const char *, field, a), KT_VALUE(const char *, field, b));
	case KT_ID:
		return KT_ORDER(KT_VALUE(uint64_t, field, a), KT_VALUE(uint64_t, field, b));
	case KT_PERCENT:
	case KT_CHANGE:
	case KT_REAL:
		return KT_ORDER(KT_VALUE(double, field, b), KT_VALUE(double, field, a));
	default:
		return KT_ORDER(KT_VALUE(uint64_t, field, b), KT_VALUE(uint64_t, field, a));
	}
}

struct order {
	const struct kt_field *by[2 * KT_SORT_KEYS];
	size_t count;
};

static int compare_lines(const void *a, const void *b, void *context)
{
	const struct order *order = context;
	int result = 0;

	for (size_t i = 0; !result && i < order->count; i++)
		result = compare_field(order->by[i], a, b);
	return result;
}

void kt_table_sort(struct kt_table *table, const char *const *keys)
{
	struct order order = { 0 };

	for (; *keys && order.count < KT_SORT_KEYS; keys++) {
		order.by[order.count] = kt_field_find(table->fields, *keys);
		order.count += !!order.by[order.count];
	}
	for (const struct kt_field *field = table->fields; field->key; field++)
		if (field->type <= KT_ID && order.count < KT_COUNT(order.by))
			order.by[order.count++] = field;
	if (table->count)
		qsort_r(table->lines, table->count, table->line_size, compare_lines, &order);
}
