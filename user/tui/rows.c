#include "tui/rows.h"

#include <inttypes.h>

#include "view/payers.h"
#include "view/works.h"

#define FIELD(key, title, member, type) \
	KT_FIELD(struct kt_row_line, key, title, member, type, KT_ALWAYS)

/* The keys are those that -s sorts by. */
const struct kt_field kt_row_fields[] = {
	FIELD("class", "CLASS", class, KT_TEXT),
	FIELD("name", "NAME", name, KT_TEXT),
	FIELD("pid", "PID", pid, KT_ID),
	FIELD("tid", "TID", tid, KT_ID),
	FIELD("cgroup", "CGROUP", cgroup, KT_TEXT),
	FIELD("trend", "TREND", trend, KT_TEXT),
	FIELD("rate", "RUNS/S", rate, KT_NUMBER),
	FIELD("p50_ns", "P50", p50_ns, KT_DURATION),
	FIELD("p99_ns", "P99", p99_ns, KT_DURATION),
	FIELD("max_ns", "MAX", max_ns, KT_DURATION),
	FIELD("p99_wait_ns", "WAIT P99", wait_p99_ns, KT_DURATION),
	FIELD("max_wait_ns", "WAIT MAX", wait_max_ns, KT_DURATION),
	FIELD("self_ns", "%CPU", self, KT_PERCENT),
	FIELD("toll_ns", "TOLL", toll, KT_PERCENT),
	FIELD("inline_ns", "INLINE", inlined, KT_PERCENT),
	FIELD("wait_ns", "WAIT", wait, KT_PERCENT),
	FIELD("behind_ns", "BEHIND", behind, KT_PERCENT),
	FIELD("throttled_ns", "THROTTLED", throttled, KT_PERCENT),
	{ 0 },
};

#define COLUMNS(...)                    \
	(const struct kt_text_column[]) \
	{                               \
		__VA_ARGS__,            \
		{                       \
			0               \
		}                       \
	}

const struct kt_text_column *const kt_row_columns[KT_TABS] = {
	COLUMNS({ "class", 1, 9 }, { "name", 0, 32 }, { "rate", 0, 7 }, { "self_ns", 0, 7 },
		{ "p50_ns", 3, 7 }, { "p99_ns", 0, 7 }, { "max_ns", 2, 7 }, { "p99_wait_ns" },
		{ "max_wait_ns", 4 }, { "trend", 0, KT_TREND }),
	COLUMNS({ "pid", 4, 7 }, { "tid", 0, 7 }, { "name", 0, 15 }, { "rate", 0, 7 },
		{ "self_ns", 0, 7 }, { "toll_ns", 0, 7 }, { "inline_ns", 5, 7 },
		{ "wait_ns", 0, 8 }, { "behind_ns", 6, 7 }, { "max_wait_ns", 1 },
		{ "trend", 0, KT_TREND }, { "cgroup", 2, 32 }),
	COLUMNS({ "name", 0, 40 }, { "rate", 1, 7 }, { "self_ns", 0, 8 }, { "toll_ns", 0, 7 },
		{ "inline_ns", 4, 7 }, { "wait_ns", 0, 8 }, { "behind_ns", 5, 7 },
		{ "throttled_ns", 2 }, { "p99_wait_ns" }, { "max_wait_ns", 3 },
		{ "trend", 0, KT_TREND }),
};

void kt_rows_deinit(struct kt_rows *rows)
{
	for (int tab = 0; tab < KT_TABS; tab++)
		kt_table_deinit(&rows->tables[tab]);
	kt_vec_free(&rows->cpus);
	kt_intern_clear(&rows->copies);
	kt_intern_clear(&rows->keys);
	kt_vec_free(&rows->histories);
}

const char *kt_row_key(char out[KT_TEXT_MAX], enum kt_tab tab, const struct kt_row_line *line)
{
	bool has_id = line->pid != KT_UNKNOWN || line->tid != KT_UNKNOWN;

	snprintf(out, KT_TEXT_MAX, "%d %" PRIx64 " %" PRIx64 " %s %s", tab, line->pid, line->tid,
		 line->class ?: "",
		 has_id		       ? "" :
		 tab == KT_TAB_CGROUPS ? line->cgroup :
					 line->name);
	return out;
}

struct update {
	struct kt_rows *rows;
	const struct kt_rows *last;
	bool has_blocks;
	bool out_of_memory;
	/* The view's line that is being taken over. */
	const struct kt_field *fields;
	const void *from;
};

static const void *copy(struct update *update, const void *bytes, size_t size)
{
	uint32_t number = kt_intern(&update->rows->copies, bytes, size);

	update->out_of_memory |= number == KT_NONE;
	return number == KT_NONE ? NULL : kt_intern_at(&update->rows->copies, number);
}

static uint64_t number(const struct update *update, const char *key)
{
	const struct kt_field *field = kt_field_find(update->fields, key);

	return field ? KT_VALUE(uint64_t, field, update->from) : KT_UNKNOWN;
}

static const void *pointee(struct update *update, const char *key)
{
	const struct kt_field *field = kt_field_find(update->fields, key);
	const void *value = field ? KT_VALUE(const void *, field, update->from) : NULL;

	return value ? copy(update, value,
			    field->type == KT_TEXT ? strlen(value) : sizeof(struct kt_dist)) :
		       NULL;
}

static double share(const struct update *update, const char *key)
{
	uint64_t ns = number(update, key);

	return ns == KT_UNKNOWN ? NAN : kt_percent(ns, update->rows->duration_ns);
}

static uint64_t rate(const struct update *update, const char *key)
{
	return isnan(share(update, key)) ? KT_UNKNOWN :
					   (uint64_t)llround(share(update, key) / 100 * KT_SECOND);
}

/* Moves the key's history on by a page. NULL when memory runs out. */
static struct kt_history *carry_on(struct update *update, const char *key)
{
	uint32_t last = kt_intern_find(&update->last->keys, key, strlen(key));
	uint32_t next = kt_intern(&update->rows->keys, key, strlen(key));
	struct kt_history *history = next == KT_NONE ? NULL :
						       kt_vec_reach(&update->rows->histories, next);

	if (history && last != KT_NONE)
		memcpy(history->self, update->last->histories.at[last].self + 1,
		       sizeof(history->self) - sizeof(*history->self));
	update->out_of_memory |= !history;
	return history;
}

static float peak_of(const struct kt_history *history)
{
	float most = 0;

	for (int i = 0; i < KT_TREND; i++)
		most = MAX(most, history->self[i]);
	return most;
}

static const char *trend_of(struct update *update, const struct kt_history *history)
{
	static const char *const heights[][9] = {
		{ " ", "_", ".", ":", "-", "=", "+", "*", "#" },
		{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "▇" },
	};
	float most = peak_of(history) ?: 1;
	char text[4 * KT_TREND], *at = text;

	for (int i = 0; i < KT_TREND; i++)
		at = stpcpy(
			at,
			heights[update->has_blocks][lroundf(ceilf(history->self[i] / most * 8))]);
	return copy(update, text, at - text);
}

static struct kt_row_line line_of(struct update *update, enum kt_tab tab)
{
	static const char *const keys[KT_TABS][6] = {
		{ "title", "", "count", "wait.p99_ns", "wait.max_ns", "wait.histogram" },
		{ "comm", "cgroup_name", "runs", "", "max_wait_ns", "" },
		{ "name", "path", "waits", "p99_wait_ns", "max_wait_ns", "wait_histogram" },
	};

	return (struct kt_row_line){
		.class = pointee(update, "class"),
		.name = pointee(update, keys[tab][0]),
		.cgroup = pointee(update, keys[tab][1]),
		.pid = number(update, "pid"),
		.tid = number(update, "tid"),
		.rate = rate(update, keys[tab][2]),
		.p50_ns = number(update, "p50_ns"),
		.p99_ns = number(update, "p99_ns"),
		.max_ns = number(update, "max_wall_ns"),
		.wait_p99_ns = number(update, keys[tab][3]),
		.wait_max_ns = number(update, keys[tab][4]),
		.self = share(update, "self_ns"),
		.toll = share(update, "toll_ns"),
		.inlined = share(update, "inline_ns"),
		.wait = share(update, "wait_ns"),
		.behind = share(update, "behind_ns"),
		.throttled = share(update, "waited.throttled_ns"),
		.runs = pointee(update, "histogram"),
		.waits = pointee(update, keys[tab][5]),
	};
}

static bool add_table(struct update *update, enum kt_tab tab, const struct kt_table *from)
{
	struct kt_table *table = &update->rows->tables[tab];
	char key[KT_TEXT_MAX];

	*table = KT_TABLE_OF(struct kt_row_line, kt_row_fields);
	update->fields = from->fields;
	for (size_t i = 0; i < from->count; i++) {
		struct kt_row_line *line = kt_table_reach(table, i);
		struct kt_history *history;

		if (!line)
			return false;
		update->from = kt_table_line(from, i);
		*line = line_of(update, tab);
		if (update->out_of_memory ||
		    !(history = carry_on(update, kt_row_key(key, tab, line))))
			return false;
		history->self[KT_TREND - 1] = (float)line->self;
		line->key = copy(update, key, strlen(key));
		line->trend = trend_of(update, history);
	}
	return !update->out_of_memory;
}

static bool fill(struct update *update, const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_payers_deinit) struct kt_payers payers = { 0 };
	KT_CLEANUP(kt_works_deinit) struct kt_works works = { 0 };
	const struct kt_rows *last = update->last;

	for (uint32_t cpu = 0; cpu < result->tally->cpus.count; cpu++)
		if (result->tally->cpus.at[cpu].elapsed_ns &&
		    kt_cpus_select(&result->filter->cpus, cpu) &&
		    !kt_vec_push(&update->rows->cpus,
				 (struct kt_cpu_line){ cpu, result->tally->cpus.at[cpu] }))
			return false;
	if (!kt_works_init_of_kernel(&works, result) ||
	    !kt_payers_init(&payers, result, page->by, page->sort) ||
	    !add_table(update, KT_TAB_WORKS, &works.table) ||
	    !add_table(update, KT_TAB_TASKS, &payers.tasks) ||
	    !add_table(update, KT_TAB_CGROUPS, &payers.cgroups))
		return false;
	for (uint32_t key = 0; key < last->histories.count; key++)
		if (peak_of(&last->histories.at[key]))
			carry_on(update, kt_intern_at(&last->keys, key));
	return !update->out_of_memory;
}

bool kt_rows_update(struct kt_rows *rows, const struct kt_page *page,
		    const struct kt_result *result, bool has_blocks)
{
	KT_CLEANUP(kt_rows_deinit) struct kt_rows last = *rows;

	*rows = (struct kt_rows){ kt_result_duration(result) };
	return fill(&(struct update){ rows, &last, has_blocks }, page, result);
}
