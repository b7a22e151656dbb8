/* Statistics: the views' tables, copied so that each row is an event that needs only the schema. */
#include "lib/reader.h"
#include "view/groups.h"
#include "view/ledger.h"
#include "view/payers.h"
#include "view/unfinished.h"

struct rows {
	KT_VEC(struct ktoll_event) events;
	struct kt_buffer cells;
};

struct ktoll_stats {
	struct kt_schema *schema;
	uint64_t start;
	uint64_t end;
	uint64_t lost[KT_LOSSES];
	const struct ktoll_type *types[KT_TABLES];
	struct rows tables[KT_TABLES];
};

struct stack_line {
	struct kt_group group;
	struct kt_samples samples;
	uint64_t lists[2];
};

#define FIELD(key, member, type) KT_FIELD(struct stack_line, key, "", member, type, KT_ALWAYS)

static const struct kt_field stack_fields[] = {
	FIELD("event", group.event, KT_TEXT),
	FIELD("work", group.work, KT_TEXT),
	FIELD("cpu", group.cpu, KT_ID),
	FIELD("pid", group.pid, KT_ID),
	FIELD("tid", group.tid, KT_ID),
	FIELD("comm", group.comm, KT_TEXT),
	FIELD("cgroup", group.cgroup, KT_TEXT),
	FIELD("samples", samples.count, KT_NUMBER),
	FIELD("period", samples.weight, KT_NUMBER),
	{ 0 },
};

static bool add_type(struct ktoll_stats *stats, enum ktoll_table table,
		     const struct kt_field *fields)
{
	static const char *const names[KT_TABLES] = { "works",	    "cpus",   "tasks",
						      "cgroups",    "tolls",  "neighbours",
						      "unfinished", "profile" };
	struct kt_schema *schema = stats->schema;

	if (!schema->tables[table]) {
		struct ktoll_type *type = kt_schema_add_table(schema, names[table], fields);

		if (type && table == KTOLL_TABLE_PROFILE) {
			kt_type_add_texts(type, "stack", offsetof(struct stack_line, lists[0]));
			kt_type_add_texts(type, "objects", offsetof(struct stack_line, lists[1]));
		}
		schema->tables[table] = type;
	}
	stats->types[table] = schema->tables[table];
	return !schema->bad;
}

/* Its cells are the last in the buffer, from `start` on. */
static bool add_row(struct ktoll_stats *stats, enum ktoll_table table, size_t start)
{
	struct rows *rows = &stats->tables[table];

	return !rows->cells.bad &&
	       kt_vec_push(&rows->events,
			   (struct ktoll_event){ stats->types[table], stats->end, -1, -1, -1,
						 .cells.size = rows->cells.count - start });
}

static uint64_t own_cell(struct ktoll_stats *stats, struct kt_buffer *cells, size_t start,
			 const struct kt_field *field, const void *line)
{
	const char *text;

	if (!kt_field_is_known(field, line))
		return KT_UNKNOWN;
	if (field->type == KT_HISTOGRAM) {
		size_t offset = cells->count - start;

		kt_buffer_add(cells, KT_VALUE(const struct kt_dist *, field, line)->buckets,
			      KT_BUCKETS * sizeof(uint64_t));
		return kt_list_cell(offset, KT_BUCKETS);
	}
	text = kt_intern_text(&stats->schema->catalog.texts, KT_VALUE(const char *, field, line));
	cells->bad |= !text;
	return (uintptr_t)text;
}

static bool add_table(struct ktoll_stats *stats, enum ktoll_table number,
		      const struct kt_table *table)
{
	struct kt_buffer *cells = &stats->tables[number].cells;
	bool ok = add_type(stats, number, table->fields);

	for (size_t i = 0; ok && i < table->count; i++) {
		const void *line = kt_table_line(table, i);
		size_t start = cells->count;

		kt_buffer_add(cells, line, table->line_size);
		for (const struct kt_field *field = table->fields; field->key; field++)
			if (kt_field_is_shown(field) &&
			    (field->type == KT_TEXT || field->type == KT_HISTOGRAM)) {
				uint64_t cell = own_cell(stats, cells, start, field, line);

				if (!cells->bad)
					kt_store(cells->at + start + field->offset, cell, 8, false);
			}
		ok = add_row(stats, number, start);
	}
	return ok;
}

static bool add_tables(struct ktoll_stats *stats, const struct kt_result *result)
{
	static const char *const heaviest[] = { "self_ns", NULL };
	KT_CLEANUP(kt_table_deinit) struct kt_table ledger = { 0 }, open = { 0 };
	KT_CLEANUP(kt_payers_deinit) struct kt_payers payers = { 0 };
	KT_CLEANUP(kt_works_deinit) struct kt_works works = { 0 };

	if (!kt_works_init(&works, result, KT_BY_CLASS | KT_BY_WORK | KT_BY_CPU) ||
	    !kt_ledger_init(&ledger, result) || !kt_payers_init(&payers, result, 0, heaviest) ||
	    !kt_unfinished_init(&open, &(struct kt_page){ .format = KT_FORMAT_JSON }, result,
				result->filter->classes))
		return false;
	kt_table_sort(&works.table, heaviest);
	return add_table(stats, KTOLL_TABLE_WORKS, &works.table) &&
	       add_table(stats, KTOLL_TABLE_CPUS, &ledger) &&
	       add_table(stats, KTOLL_TABLE_TASKS, &payers.tasks) &&
	       add_table(stats, KTOLL_TABLE_CGROUPS, &payers.cgroups) &&
	       add_table(stats, KTOLL_TABLE_TOLLS, &payers.blames.tolls) &&
	       add_table(stats, KTOLL_TABLE_NEIGHBOURS, &payers.blames.neighbours) &&
	       add_table(stats, KTOLL_TABLE_UNFINISHED, &open);
}

/* Stacks through different addresses of the same functions share a row. */
struct stack_rows {
	struct kt_intern keys; /* Each is a group's number, and its sites. */
	KT_VEC(struct kt_samples) samples;
	KT_VEC(uint32_t) key;
};

static void stack_rows_deinit(struct stack_rows *rows)
{
	kt_intern_clear(&rows->keys);
	kt_vec_free(&rows->samples);
	kt_vec_free(&rows->key);
}

static bool count_stack(struct stack_rows *rows, const struct kt_grouped *grouped)
{
	struct kt_samples *samples;
	uint32_t number;

	if (!kt_vec_reach(&rows->key, grouped->depth))
		return false;
	*rows->key.at = grouped->group;
	memcpy(rows->key.at + 1, grouped->sites, grouped->depth * sizeof(uint32_t));
	number = kt_intern(&rows->keys, rows->key.at, (1 + grouped->depth) * sizeof(uint32_t));
	samples = number == KT_NONE ? NULL : kt_vec_reach(&rows->samples, number);
	if (samples)
		*samples = (struct kt_samples){ samples->count + grouped->samples.count,
						samples->weight + grouped->samples.weight };
	return samples;
}

static bool add_profile(struct ktoll_stats *stats, const struct kt_result *result)
{
	struct kt_buffer *cells = &stats->tables[KTOLL_TABLE_PROFILE].cells;
	KT_CLEANUP(stack_rows_deinit) struct stack_rows rows = { 0 };
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups;
	struct kt_grouped grouped;
	bool ok = true;

	kt_groups_init(&groups, result, kt_by_every_label(result->catalog), KT_NONE);
	while (ok && kt_groups_next(&groups, &grouped))
		ok = count_stack(&rows, &grouped);
	for (uint32_t number = 0; ok && number < rows.samples.count; number++) {
		const uint32_t *key = kt_intern_at(&rows.keys, number);
		struct stack_line line = { *kt_group(&groups, *key), rows.samples.at[number] };
		size_t start = cells->count;

		line.group.event = kt_intern_text(
			&result->catalog->texts,
			result->profile->options.sampling.events[line.group.event_number].name);
		kt_buffer_add(cells, NULL, sizeof(line));
		kt_cells_add_stack(cells, start, &result->profile->frames, key + 1,
				   rows.keys.strings.at[number].size / sizeof(*key) - 1,
				   line.lists);
		ok = line.group.event && add_row(stats, KTOLL_TABLE_PROFILE, start);
		if (ok)
			memcpy(cells->at + start, &line, sizeof(line));
	}
	return ok && !groups.out_of_memory;
}

/* The cells have stopped moving by now. */
static void point_to_cells(struct rows *rows)
{
	const char *at = rows->cells.at;

	kt_vec_each(event, &rows->events) {
		event->cells.at = at;
		at += event->cells.size;
	}
}

static bool gather(struct ktoll_stats *stats, struct ktoll *reader)
{
	struct kt_profile *profile = reader->pipeline.profile;

	kt_schema_hold(stats->schema = reader->schema);
	stats->start = reader->tally.start;
	stats->end = reader->tally.end;
	for (int i = 0; i < KT_LOSSES; i++) {
		stats->lost[i] = reader->lost[i] - reader->lost_before[i];
		reader->lost_before[i] = reader->lost[i];
	}
	kt_tally_finish(&reader->tally);
	if (!add_tables(stats, &reader->result) ||
	    !add_type(stats, KTOLL_TABLE_PROFILE, stack_fields) ||
	    (profile && (!kt_profile_settle(profile, reader->ended ? stats->end : reader->now) ||
			 !add_profile(stats, &reader->result) || !kt_profile_reset(profile))))
		return false;
	for (int table = 0; table < KT_TABLES; table++)
		point_to_cells(&stats->tables[table]);
	kt_tally_clear(&reader->tally);
	reader->tally.start = stats->end;
	return true;
}

struct ktoll_stats *ktoll_cut(struct ktoll *reader, struct ktoll_error *error)
{
	struct ktoll_stats *stats;
	struct kt_error cause;

	if (kt_reader_check(reader, error))
		return NULL;
	if (!(reader->wants & KTOLL_STATS)) {
		kt_refuse(error, KTOLL_ERROR_USAGE, "the reader was opened without statistics");
		return NULL;
	}
	if (reader->is_seeking && ktoll_skip(reader, reader->from, KTOLL_FOREVER, error) < 0)
		return NULL;
	stats = calloc(1, sizeof(*stats));
	if ((stats || kt_no_memory(&cause)) && reader->origin->cut(reader, &cause) &&
	    (gather(stats, reader) || kt_no_memory(&cause)))
		return stats;
	kt_reader_fail(reader, &cause, error);
	ktoll_stats_free(stats);
	return NULL;
}

void ktoll_stats_free(struct ktoll_stats *stats)
{
	if (!stats)
		return;
	for (struct rows *rows = stats->tables; rows < stats->tables + KT_TABLES; rows++) {
		kt_vec_free(&rows->events);
		kt_buffer_free(&rows->cells);
	}
	kt_schema_release(stats->schema);
	free(stats);
}

uint64_t ktoll_stats_start(const struct ktoll_stats *stats)
{
	return stats ? stats->start : 0;
}

uint64_t ktoll_stats_end(const struct ktoll_stats *stats)
{
	return stats ? stats->end : 0;
}

uint64_t ktoll_stats_lost(const struct ktoll_stats *stats, const char *cause)
{
	return stats ? kt_lost_by(stats->lost, cause) : 0;
}

const struct ktoll_type *ktoll_stats_type(const struct ktoll_stats *stats, int table)
{
	return stats && table >= 0 && table < KT_TABLES ? stats->types[table] : NULL;
}

const struct ktoll_event *ktoll_stats_row(const struct ktoll_stats *stats, int table, size_t index)
{
	return ktoll_stats_type(stats, table) && index < stats->tables[table].events.count ?
		       &stats->tables[table].events.at[index] :
		       NULL;
}

uint64_t ktoll_bucket_floor(size_t bucket)
{
	return kt_bucket_floor(MIN(bucket, KT_BUCKETS));
}
