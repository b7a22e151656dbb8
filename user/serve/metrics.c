#include "serve/metrics.h"

#include "base/units.h"

#define OTHER_WORK "class=\"" KT_OTHER "\",kind=\"" KT_OTHER "\",name=\"" KT_OTHER "\""
#define OTHER_SOURCE "class=\"" KT_OTHER "\",source=\"" KT_OTHER "\""
#define OTHER_LINE "irq=\"" KT_OTHER "\""

struct maker {
	struct kt_sheet *sheet;
	const struct kt_totals *totals;
	struct kt_buffer scratch;
	/* Labels, by the CPU's number and by the position of a walk over the cgroups. */
	KT_VEC(uint32_t) cpus;
	uint32_t *cgroups;
};

static uint32_t cgroup_labels(struct maker *maker, const char *path_label, const char *name_label,
			      const struct kt_account *account)
{
	kt_label(&maker->scratch, path_label, account->key ?: KT_OTHER);
	kt_label(&maker->scratch, name_label, account->name ?: KT_OTHER);
	return kt_sheet_take(maker->sheet, &maker->scratch);
}

static bool make_labels(struct maker *maker)
{
	char number[KT_NUMBER_MAX];

	for (size_t cpu = 0; cpu < maker->totals->cpus.count; cpu++) {
		snprintf(number, sizeof(number), "%zu", cpu);
		if (!kt_vec_push(&maker->cpus, kt_sheet_label(maker->sheet, "cpu", number)))
			return false;
	}
	maker->cgroups = calloc(maker->totals->cgroups.seats.count + 2, sizeof(*maker->cgroups));
	if (!maker->cgroups)
		return false;
	for (struct kt_walk at = { &maker->totals->cgroups }; kt_walk_on(&at);)
		maker->cgroups[at.position] = cgroup_labels(maker, "cgroup", "name", at.account);
	return true;
}

static void add_ledger(const struct maker *maker)
{
	static const char *const columns[KT_COLUMNS] = { "task", "workqueue", "softirq", "irq",
							 "idle" };
	const struct kt_cpu_tally *cpus = maker->totals->cpus.at;
	struct kt_sheet *sheet = maker->sheet;

	kt_sheet_family(sheet, "ktoll_cpu_seconds_total", "counter",
			"Each CPU's ledger. Its columns add up to the elapsed time.");
	for (size_t cpu = 0; cpu < maker->cpus.count; cpu++)
		for (int i = 0; cpus[cpu].elapsed_ns && i < KT_COLUMNS; i++)
			kt_sheet_add(sheet, maker->cpus.at[cpu],
				     kt_sheet_label(sheet, "column", columns[i]),
				     cpus[cpu].columns[i]);
	kt_sheet_family(sheet, "ktoll_cpu_steal_seconds_total", "counter",
			"Time that a hypervisor took, which hides inside the ledger's columns.");
	for (size_t cpu = 0; cpu < maker->cpus.count; cpu++)
		if (cpus[cpu].elapsed_ns)
			kt_sheet_add(sheet, maker->cpus.at[cpu], KT_NO_LABELS, cpus[cpu].steal_ns);
}

/* Interrupts and softirqs are steered to CPUs; of other work, the CPU tells little. */
static bool is_by_cpu(const char *labels)
{
	static const char irq[] = "class=\"irq\"", softirq[] = "class=\"softirq\"";

	return !strncmp(labels, irq, strlen(irq)) || !strncmp(labels, softirq, strlen(softirq));
}

static void add_work_counter(const struct maker *maker, int counter, const char *name,
			     const char *help)
{
	struct kt_sheet *sheet = maker->sheet;

	kt_sheet_family(sheet, name, "counter", help);
	for (struct kt_walk at = { &maker->totals->works }; kt_walk_on(&at);) {
		uint32_t labels = kt_sheet_text(sheet, at.account->key ?: OTHER_WORK);
		bool by_cpu = at.account->key && is_by_cpu(at.account->key);
		uint64_t sum = 0;

		for (size_t cpu = 0; cpu < maker->cpus.count; cpu++) {
			uint64_t value =
				at.account->values[KT_OF_WORK_CPUS + KT_OF_CPU * cpu + counter];

			sum += value;
			if (by_cpu && value)
				kt_sheet_add(sheet, labels, maker->cpus.at[cpu], value);
		}
		if (!by_cpu)
			kt_sheet_add(sheet, labels, KT_NO_LABELS, sum);
	}
}

static void add_work_histogram(const struct maker *maker, int first, const char *name,
			       const char *help)
{
	struct kt_sheet *sheet = maker->sheet;

	kt_sheet_family(sheet, name, "histogram", help);
	for (struct kt_walk at = { &maker->totals->works }; kt_walk_on(&at);)
		if (at.account->values[first + KT_HISTOGRAM_SUM])
			kt_sheet_add_histogram(sheet,
					       kt_sheet_text(sheet, at.account->key ?: OTHER_WORK),
					       at.account->values + first);
}

static void add_line_counter(const struct maker *maker, int counter, const char *name,
			     const char *help)
{
	struct kt_sheet *sheet = maker->sheet;

	kt_sheet_family(sheet, name, "counter", help);
	for (struct kt_walk at = { &maker->totals->lines }; kt_walk_on(&at);)
		kt_sheet_add(sheet, kt_sheet_text(sheet, at.account->key ?: OTHER_LINE),
			     KT_NO_LABELS, at.account->values[counter]);
}

static void add_kernel_work(const struct maker *maker)
{
	add_work_counter(maker, KT_OF_CPU_RUNS, "ktoll_work_runs_total",
			 "Runs of a handler, vector, softirq, tasklet or work function.");
	add_work_counter(maker, KT_OF_CPU_SELF_NS, "ktoll_work_self_seconds_total",
			 "Its time as the innermost thing on a CPU.");
	add_work_histogram(maker, KT_OF_WORK_RUN_TIMES, "ktoll_work_run_seconds",
			   "From the begin of a run to its end.");
	add_work_histogram(maker, KT_OF_WORK_WAITS, "ktoll_work_wait_seconds",
			   "From being raised, queued or woken to the begin of the run.");
	add_line_counter(maker, KT_OF_LINE_INTERRUPTS, "ktoll_line_interrupts_total",
			 "Interrupts on a line, however many handlers share it.");
	add_line_counter(maker, KT_OF_LINE_UNHANDLED, "ktoll_line_unhandled_total",
			 "Interrupts on a line that every handler declined.");
}

static void add_cgroup_counter(const struct maker *maker, int counter, const char *name,
			       const char *help)
{
	kt_sheet_family(maker->sheet, name, "counter", help);
	for (struct kt_walk at = { &maker->totals->cgroups }; kt_walk_on(&at);)
		kt_sheet_add(maker->sheet, maker->cgroups[at.position], KT_NO_LABELS,
			     at.account->values[counter]);
}

static void add_cgroup_waits(const struct maker *maker)
{
	static const char *const reasons[KT_REASONS] = { "own", "neighbour", "kernel", "idle",
							 "throttled" };
	struct kt_sheet *sheet = maker->sheet;

	kt_sheet_family(sheet, "ktoll_cgroup_wait_seconds", "histogram",
			"Waits of a cgroup's tasks, from becoming runnable to running.");
	for (struct kt_walk at = { &maker->totals->cgroups }; kt_walk_on(&at);)
		kt_sheet_add_histogram(sheet, maker->cgroups[at.position],
				       at.account->values + KT_OF_CGROUP_WAITS);
	kt_sheet_family(sheet, "ktoll_cgroup_reason_wait_seconds_total", "counter",
			"That wait by what had the CPU, or by the cgroup's own quota.");
	for (int i = 0; i < KT_REASONS; i++) {
		uint32_t reason = kt_sheet_label(sheet, "reason", reasons[i]);

		for (struct kt_walk at = { &maker->totals->cgroups }; kt_walk_on(&at);)
			kt_sheet_add(sheet, maker->cgroups[at.position], reason,
				     at.account->values[KT_OF_CGROUP_REASONS + i]);
	}
}

static void add_takers(struct maker *maker, uint32_t labels, const struct kt_roster *takers)
{
	for (struct kt_walk at = { takers }; kt_walk_on(&at);)
		kt_sheet_add(maker->sheet, labels,
			     takers->shape->mortal ?
				     cgroup_labels(maker, "neighbour", "neighbour_name",
						   at.account) :
				     kt_sheet_text(maker->sheet, at.account->key ?: OTHER_SOURCE),
			     at.account->values[0]);
}

static void add_cgroup_part(struct maker *maker, int part, const char *name, const char *help)
{
	kt_sheet_family(maker->sheet, name, "counter", help);
	for (struct kt_walk at = { &maker->totals->cgroups }; kt_walk_on(&at);)
		add_takers(maker, maker->cgroups[at.position], &at.account->parts[part]);
}

static void add_cgroups(struct maker *maker)
{
	struct kt_sheet *sheet = maker->sheet;

	add_cgroup_counter(maker, KT_OF_CGROUP_SELF_NS, "ktoll_cgroup_cpu_seconds_total",
			   "CPU time of a cgroup's own tasks, less kernel work.");
	add_cgroup_counter(maker, KT_OF_CGROUP_INLINE_NS, "ktoll_cgroup_inline_seconds_total",
			   "Softirqs that its tasks ran by their own call.");
	add_cgroup_counter(maker, KT_OF_CGROUP_TOLL_NS, "ktoll_cgroup_toll_seconds_total",
			   "Hard IRQs that landed on its tasks, and the softirqs that those "
			   "raised.");
	add_cgroup_part(maker, KT_PART_TOLL, "ktoll_cgroup_source_toll_seconds_total",
			"That toll by source.");
	add_cgroup_waits(maker);
	add_cgroup_part(maker, KT_PART_BEHIND, "ktoll_cgroup_source_wait_seconds_total",
			"The wait behind IRQ threads, ksoftirqd and workers, by source.");
	add_cgroup_part(maker, KT_PART_NEIGHBOURS, "ktoll_cgroup_neighbour_wait_seconds_total",
			"The wait behind other cgroups' tasks, by cgroup.");
	kt_sheet_family(sheet, "ktoll_live_cgroups", "gauge", "Cgroups that have a thread.");
	kt_sheet_add(sheet, KT_NO_LABELS, KT_NO_LABELS, maker->totals->live_cgroups);
	kt_sheet_family(sheet, "ktoll_listed_cgroups", "gauge",
			"Cgroups with series of their own, which --max-cgroups limits.");
	kt_sheet_add(sheet, KT_NO_LABELS, KT_NO_LABELS, maker->totals->cgroups.placed);
}

void kt_metrics_add(struct kt_sheet *sheet, const struct kt_totals *totals)
{
	struct maker maker = { sheet, totals };

	if (make_labels(&maker)) {
		add_ledger(&maker);
		add_kernel_work(&maker);
		add_cgroups(&maker);
	} else {
		sheet->bad = true;
	}
	kt_sheet_family(sheet, "ktoll_lost_total", "counter", "What was not counted, by cause.");
	for (int i = 0; i < KT_LOSSES; i++)
		kt_sheet_add(sheet, kt_sheet_label(sheet, "cause", kt_loss_name(i)), KT_NO_LABELS,
			     totals->lost[i]);
	kt_buffer_free(&maker.scratch);
	kt_vec_free(&maker.cpus);
	free(maker.cgroups);
}
