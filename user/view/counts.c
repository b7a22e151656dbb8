#include "view/counts.h"

#include "perfdata/generic.h"
#include "view/json.h"
#include "view/text.h"

struct line {
	uint64_t cpu;
	uint64_t tid;
	uint64_t number;
	const char *comm;
	const char *event;
	const char *status;
	const char *trouble; /* The status, unless it is the usual one. */
	uint64_t count;
	uint64_t raw_count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	double running_percent;
	double value;
	const char *unit;
	double rate;
	const char *rate_unit;
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__)

static const struct kt_field fields[] = {
	FIELD("cpu", "CPU", cpu, KT_ID, KT_IF_KNOWN),
	FIELD("tid", "TID", tid, KT_ID, KT_IF_KNOWN),
	FIELD("number", "", number, KT_ID, KT_TEXT_ONLY),
	FIELD("comm", "COMMAND", comm, KT_TEXT, KT_IF_KNOWN),
	FIELD("event", "EVENT", event, KT_TEXT, KT_ALWAYS),
	FIELD("status", "", status, KT_TEXT, KT_ALWAYS),
	FIELD("trouble", "STATUS", trouble, KT_TEXT, KT_TEXT_ONLY),
	FIELD("count", "COUNT", count, KT_NUMBER, KT_ALWAYS),
	FIELD("raw_count", "", raw_count, KT_NUMBER, KT_ALWAYS),
	FIELD("enabled_ns", "", enabled_ns, KT_DURATION, KT_ALWAYS),
	FIELD("running_ns", "", running_ns, KT_DURATION, KT_ALWAYS),
	FIELD("running", "RAN FOR", running_percent, KT_PERCENT, KT_TEXT_ONLY),
	FIELD("value", "VALUE", value, KT_REAL, KT_IF_KNOWN),
	FIELD("unit", "UNIT", unit, KT_TEXT, KT_IF_KNOWN),
	FIELD("rate", "RATE", rate, KT_REAL, KT_IF_KNOWN),
	FIELD("rate_unit", "OF", rate_unit, KT_TEXT, KT_IF_KNOWN),
	{ 0 },
};

struct toll {
	uint64_t self_ns, toll_ns, inline_ns, wait_ns, behind_ns;
	double percent;
};

#define TOLL(name, title) KT_FIELD(struct toll, "toll." #name, title, name, KT_DURATION, KT_ALWAYS)

static const struct kt_field toll_fields[] = {
	TOLL(self_ns, "SELF"),
	TOLL(toll_ns, "TOLL"),
	KT_FIELD(struct toll, "percent", "OF ITS CPU TIME", percent, KT_PERCENT, KT_TEXT_ONLY),
	TOLL(inline_ns, "INLINE"),
	TOLL(wait_ns, "WAIT"),
	TOLL(behind_ns, "BEHIND"),
	{ 0 },
};

/* Each CPU and thread has a line for every event, in the events' order. */
static bool add_reading(struct kt_table *table, struct kt_intern *places,
			const struct kt_readings *readings, const struct kt_reading *reading,
			unsigned int by, bool scaled)
{
	uint64_t place[] = { by & KT_BY_CPU ? reading->cpu : KT_UNKNOWN,
			     by & KT_BY_THREAD ? reading->tid : KT_UNKNOWN };
	uint32_t number = kt_intern(places, place, sizeof(place));
	size_t first = (size_t)number * readings->events.count, known = table->count;
	struct line *line;

	if (number == KT_NONE || !kt_table_reach(table, first + readings->events.count - 1))
		return false;
	for (size_t i = known; i < table->count; i++)
		*(struct line *)kt_table_line(table, i) =
			(struct line){ place[0], place[1], i - first,
				       by & KT_BY_THREAD ? reading->comm : NULL };
	line = kt_table_line(table, first + reading->event);
	line->raw_count += reading->value;
	line->enabled_ns += reading->enabled_ns;
	line->running_ns += reading->running_ns;
	line->count += scaled && reading->running_ns && reading->running_ns < reading->enabled_ns ?
			       (uint64_t)((unsigned __int128)reading->value * reading->enabled_ns /
					  reading->running_ns) :
			       reading->value;
	return true;
}

static bool is_clock(const struct kt_counted_event *event)
{
	return kt_attr_is_clock(&(struct perf_event_attr){ event->type, .config = event->config });
}

static void describe(struct line *line, const struct kt_counted_event *event)
{
	bool starved = line->enabled_ns && !line->running_ns;

	line->event = event->name;
	line->trouble = event->unsupported ? "not supported" : starved ? "not counted" : NULL;
	line->status = line->trouble ?: "counted";
	line->running_percent = line->running_ns < line->enabled_ns ?
					kt_percent(line->running_ns, line->enabled_ns) :
					NAN;
	line->value = line->rate = NAN;
	if (line->trouble) {
		line->count = line->raw_count = KT_UNKNOWN;
	} else if (is_clock(event) || event->scale || event->unit) {
		line->value = (double)line->count * (is_clock(event) ? 1.0 / KT_MS :
						     event->scale    ?:
								       1);
		line->unit = is_clock(event) ? "ms" : event->unit;
	}
}

/* What an event is a share or a multiple of. */
struct ratio {
	uint32_t type;
	uint64_t config;
	double factor;
	const char *unit;
};

static struct ratio ratio_of(const struct kt_counted_event *event)
{
	static const struct ratio of_hardware[] = {
		[PERF_COUNT_HW_INSTRUCTIONS] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1,
						 "instructions a cycle" },
		[PERF_COUNT_HW_CACHE_MISSES] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES,
						 100, "% of cache references" },
		[PERF_COUNT_HW_BRANCH_MISSES] = { PERF_TYPE_HARDWARE,
						  PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
						  "% of branches" },
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = { PERF_TYPE_HARDWARE,
							    PERF_COUNT_HW_CPU_CYCLES, 100,
							    "% of cycles" },
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = { PERF_TYPE_HARDWARE,
							   PERF_COUNT_HW_CPU_CYCLES, 100,
							   "% of cycles" },
	};

	if (event->type == PERF_TYPE_HW_CACHE &&
	    event->config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS)
		return (struct ratio){ PERF_TYPE_HW_CACHE, event->config & 0xffff, 100,
				       "% of accesses" };
	return event->type == PERF_TYPE_HARDWARE && event->config < KT_COUNT(of_hardware) ?
		       of_hardware[event->config] :
		       (struct ratio){ 0 };
}

/* `lines` are those of its CPU and thread. As in perf, a second is one of CPU time if that is
 * counted. */
static void derive(struct line *line, const struct line *lines, const struct kt_readings *readings,
		   uint64_t elapsed_ns)
{
	const struct kt_counted_event *event = &readings->events.at[line->number];
	struct ratio ratio = ratio_of(event);
	uint64_t cpu_ns = 0, base = 0;

	kt_vec_each(other, &readings->events) {
		uint64_t count = lines[other - readings->events.at].count;

		if (count != KT_UNKNOWN && is_clock(other))
			cpu_ns = count;
		if (count != KT_UNKNOWN && other->type == ratio.type &&
		    other->config == ratio.config && other->exclusions == event->exclusions)
			base = count;
	}
	if (line->trouble || !elapsed_ns)
		return;
	if (is_clock(event))
		ratio = (struct ratio){ .factor = 1, "CPUs" }, base = elapsed_ns;
	else if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES &&
		 cpu_ns)
		ratio = (struct ratio){ .factor = 1, "GHz" }, base = cpu_ns;
	else if (!ratio.unit || !base)
		ratio = (struct ratio){ .factor = KT_SECOND * (event->scale ?: 1),
					cpu_ns ? "a CPU second" : "a second" },
		base = cpu_ns ?: elapsed_ns;
	line->rate = (double)line->count * ratio.factor / (double)base;
	line->rate_unit = ratio.unit;
}

static bool build(struct kt_table *table, const struct kt_page *page,
		  const struct kt_result *result, const struct kt_readings *readings, bool scaled)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern places = { 0 };

	kt_vec_each(reading, &readings->list)
		if (!add_reading(table, &places, readings, reading, page->by, scaled))
			return false;
	for (size_t i = 0; i < table->count; i++)
		describe(kt_table_line(table, i), &readings->events.at[i % readings->events.count]);
	for (size_t i = 0; i < table->count; i++)
		derive(kt_table_line(table, i),
		       kt_table_line(table, i - i % readings->events.count), readings,
		       kt_elapsed(readings->paused_ns, kt_result_duration(result)));
	kt_table_sort(table, (const char *const[]){ NULL });
	return true;
}

static struct toll sum_toll(const struct kt_result *result)
{
	struct toll toll = { 0 };

	kt_vec_each(thread, &result->tally->threads) {
		if (!kt_filter_thread(result->filter, result->catalog, &thread->id, thread->cgroup))
			continue;
		toll.self_ns += thread->charges[KT_CHARGE_SELF_NS];
		toll.toll_ns += thread->charges[KT_CHARGE_TOLL_NS];
		toll.inline_ns += thread->charges[KT_CHARGE_INLINE_NS];
		toll.wait_ns += thread->charges[KT_CHARGE_WAIT_NS];
		for (int i = 0; i < KT_BEHIND; i++)
			toll.behind_ns += thread->charges[KT_CHARGE_BEHIND_NS + i];
	}
	toll.percent = kt_percent(toll.toll_ns, toll.self_ns + toll.toll_ns + toll.inline_ns);
	return toll;
}

static bool print_json(const struct kt_page *page, const struct kt_result *result,
		       const struct kt_table *table, const struct toll *toll)
{
	struct kt_emit emit;

	if (!kt_json_head(page, result) || !kt_json_table(page, "counters", table))
		return false;
	kt_emit_init(&emit, page->out, true);
	emit.first = false;
	if (toll)
		kt_json_fields(&emit, page, toll_fields, toll);
	return kt_emit_flush(&emit) && kt_json_end(page);
}

bool kt_view_counts(const struct kt_page *page, const struct kt_result *result,
		    const struct kt_readings *readings, bool scaled)
{
	static const struct kt_text_column columns[] = { { "cpu" },	     { "tid" },
							 { "comm", 1 },	     { "count" },
							 { "event" },	     { "value", 3 },
							 { "unit", 3 },	     { "rate", 2 },
							 { "rate_unit", 2 }, { "running" },
							 { "trouble" },	     { 0 } },
					   of_toll[] = { { "toll.self_ns" },
							 { "toll.toll_ns" },
							 { "percent" },
							 { "toll.inline_ns" },
							 { "toll.wait_ns" },
							 { "toll.behind_ns" },
							 { 0 } };
	KT_CLEANUP(kt_table_deinit) struct kt_table table = KT_TABLE_OF(struct line, fields);
	bool is_traced = result->tally->cpus.count;
	struct toll toll = sum_toll(result);

	if (!build(&table, page, result, readings, scaled))
		return false;
	if (page->format == KT_FORMAT_JSON)
		return print_json(page, result, &table, is_traced ? &toll : NULL);
	kt_print_head(page, result);
	kt_print_table(page, NULL, &table, columns, KT_NO_LIMIT);
	if (is_traced)
		kt_print_table(page, "The toll that was paid",
			       &(struct kt_table){ toll_fields, sizeof(toll), 1, 1, (char *)&toll },
			       of_toll, 1);
	kt_print_foot(page, result);
	return true;
}
