#include "view/ledger.h"

#include "view/text.h"

struct line {
	uint64_t cpu;
	struct kt_cpu_tally times;
	uint64_t kernel_ns;
	double percents[KT_COLUMNS];
	double steal;
	const char *name;
	char number[8];
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__)
#define COLUMN(key, title, column)                                           \
	FIELD(key "_ns", "", times.columns[column], KT_DURATION, KT_ALWAYS), \
		FIELD(key, title, percents[column], KT_PERCENT, KT_TEXT_ONLY)

static const struct kt_field fields[] = {
	FIELD("cpu", "", cpu, KT_ID, KT_ALWAYS),
	FIELD("name", "CPU", name, KT_TEXT, KT_TEXT_ONLY),
	COLUMN("task", "TASK", KT_COLUMN_TASK),
	COLUMN("workqueue", "WORKQUEUE", KT_COLUMN_WORKQUEUE),
	COLUMN("softirq", "SOFTIRQ", KT_COLUMN_SOFTIRQ),
	COLUMN("irq", "IRQ", KT_COLUMN_IRQ),
	COLUMN("idle", "IDLE", KT_COLUMN_IDLE),
	FIELD("steal_ns", "", times.steal_ns, KT_DURATION, KT_ALWAYS),
	FIELD("steal", "(STEAL)", steal, KT_PERCENT, KT_TEXT_ONLY),
	FIELD("elapsed_ns", "", times.elapsed_ns, KT_DURATION, KT_ALWAYS),
	FIELD("kernel_ns", "", kernel_ns, KT_DURATION, KT_TEXT_ONLY),
	FIELD("bar", "SHARES", times.columns, KT_BAR, KT_TEXT_ONLY),
	{ 0 },
};

static bool add_line(struct kt_table *table, uint64_t cpu, const struct kt_cpu_tally *times)
{
	struct line *line = kt_table_reach(table, table->count);

	if (!line)
		return false;
	line->cpu = cpu;
	line->times = *times;
	line->kernel_ns = times->columns[KT_COLUMN_WORKQUEUE] + times->columns[KT_COLUMN_SOFTIRQ] +
			  times->columns[KT_COLUMN_IRQ];
	for (int i = 0; i < KT_COLUMNS; i++)
		line->percents[i] = kt_percent(times->columns[i], times->elapsed_ns);
	line->steal = times->steal_ns == KT_UNKNOWN ?
			      NAN :
			      kt_percent(times->steal_ns, times->elapsed_ns);
	return true;
}

bool kt_ledger_init(struct kt_table *table, const struct kt_result *result)
{
	*table = KT_TABLE_OF(struct line, fields);
	for (uint32_t cpu = 0; cpu < result->tally->cpus.count; cpu++) {
		struct kt_cpu_tally times = result->tally->cpus.at[cpu];
		unsigned int lacks = result->catalog->lacks;

		times.steal_ns = lacks & KT_LACKS_STEAL ? KT_UNKNOWN : times.steal_ns;
		if (times.elapsed_ns && !(lacks & KT_LACKS_SWITCHES) &&
		    kt_cpus_select(&result->filter->cpus, cpu) && !add_line(table, cpu, &times))
			return false;
	}
	return true;
}

bool kt_ledger_print(const struct kt_page *page, struct kt_table *table, unsigned int lacks,
		     size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "name" }, { "task" },	    { "workqueue" }, { "softirq" }, { "irq" },
		{ "idle" }, { "steal", 1 }, { "bar", 2 },    { 0 },
	};
	static const unsigned int lacking[KT_COLUMNS] = { [KT_COLUMN_WORKQUEUE] = KT_LACKS_WORK,
							  [KT_COLUMN_SOFTIRQ] = KT_LACKS_SOFTIRQS,
							  [KT_COLUMN_IRQ] = KT_LACKS_IRQS };
	bool cut = table->count > limit;
	struct kt_cpu_tally all = { 0 };

	for (size_t i = 0; i < table->count; i++) {
		const struct line *line = kt_table_line(table, i);

		all.elapsed_ns += line->times.elapsed_ns;
		all.steal_ns = isnan(line->steal) ? KT_UNKNOWN :
						    all.steal_ns + line->times.steal_ns;
		for (int column = 0; column < KT_COLUMNS; column++)
			all.columns[column] += line->times.columns[column];
	}
	if (table->count > 1 && !add_line(table, KT_UNKNOWN, &all))
		return false;
	if (cut)
		kt_table_sort(table, (const char *const[]){ "kernel_ns", NULL });
	for (size_t i = 0; i < table->count; i++) {
		struct line *line = kt_table_line(table, i);

		snprintf(line->number, sizeof(line->number), "%u", (uint16_t)line->cpu);
		for (int column = 0; column < KT_COLUMNS; column++)
			line->percents[column] = lacks & lacking[column] ? NAN :
									   line->percents[column];
		line->name = line->cpu == KT_UNKNOWN ? "all" : line->number;
	}
	kt_print_table(page, "Where the time went", table, columns, cut ? limit + 1 : KT_NO_LIMIT);
	return true;
}
