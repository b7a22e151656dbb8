/*
 * A typed table: an array of flat structs, and a description of their fields that sorting, text
 * and JSON all read. A number of KT_UNKNOWN, a NAN or a NULL text is a value that is not known.
 */
#ifndef KT_VIEW_TABLE_H
#define KT_VIEW_TABLE_H

#include <math.h>
#include <stddef.h>

#include "model/dist.h"

enum kt_type {
	KT_TEXT, /* const char * */
	KT_ID, /* uint64_t, as are the next five. It sorts upwards. */
	KT_NUMBER,
	KT_DURATION,
	KT_TIME,
	KT_ADDRESS,
	KT_FLAG,
	KT_PERCENT, /* double, as are the next two. */
	KT_CHANGE, /* Of a percentage. */
	KT_REAL,
	KT_HISTOGRAM, /* const struct kt_dist * */
	KT_BAR, /* uint64_t[KT_COLUMNS] */
};

enum kt_field_use {
	KT_ALWAYS,
	KT_IF_KNOWN, /* JSON leaves it out where it would be null. */
	KT_TEXT_ONLY,
};

/* A key of "a.b" is the member b of the JSON object a. A list of fields ends with a NULL key. */
struct kt_field {
	const char *key;
	const char *title;
	size_t offset;
	enum kt_type type;
	enum kt_field_use use;
};

#define KT_FIELD(line, key, title, member, type, use)         \
	{                                                     \
		key, title, offsetof(line, member), type, use \
	}

struct kt_table {
	const struct kt_field *fields;
	size_t line_size;
	size_t count;
	size_t capacity;
	char *lines;
};

#define KT_TABLE_OF(type, its_fields) \
	((struct kt_table){ .fields = (its_fields), .line_size = sizeof(type) })

void kt_table_deinit(struct kt_table *table);

/* The line at `index`, after adding zeroed ones up to it. NULL when memory runs out. */
void *kt_table_reach(struct kt_table *table, size_t index);

static inline void *kt_table_line(const struct kt_table *table, size_t index)
{
	return table->lines + index * table->line_size;
}

/* Marks every number of a zeroed line as not known. */
void kt_line_clear(const struct kt_field *fields, void *line);

/* NULL if there is none. */
const struct kt_field *kt_field_find(const struct kt_field *fields, const char *key);
#define KT_VALUE(type, field, line) (*(type const *)((const char *)(line) + (field)->offset))

static inline bool kt_field_is_known(const struct kt_field *field, const void *line)
{
	switch (field->type) {
	case KT_TEXT:
	case KT_HISTOGRAM:
		return KT_VALUE(const void *, field, line);
	case KT_PERCENT:
	case KT_CHANGE:
	case KT_REAL:
		return !isnan(KT_VALUE(double, field, line));
	case KT_BAR:
		return true;
	default:
		return KT_VALUE(uint64_t, field, line) != KT_UNKNOWN;
	}
}

/*
 * Sorts by those of the keys that the table has; their list ends with NULL. Amounts go downwards,
 * texts and ids upwards, and what is not known goes last. The table's own texts and ids break ties.
 */
#define KT_SORT_KEYS 8
void kt_table_sort(struct kt_table *table, const char *const *keys);

static inline double kt_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline uint64_t kt_mean(uint64_t total, uint64_t count)
{
	return count ? total / count : KT_UNKNOWN;
}

#endif
