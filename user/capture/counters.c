#include "capture/counters.h"

#include <string.h>

#include "capture/blames.h"

struct seen_thread {
	struct kt_thread_reading reading;
	uint32_t round;
};

/* Steal is the eighth figure on a CPU's line. An offline CPU has no line, and keeps its last. */
static void read_steal(struct kt_cpu_tally *cpus, uint32_t count)
{
	KT_AUTO_FCLOSE FILE *stat = fopen("/proc/stat", "re");
	char line[512];

	while (stat && fgets(line, sizeof(line), stat) && !strncmp(line, "cpu", 3)) {
		char *at = line + 3;
		uint64_t cpu = *at == ' ' ? count : strtoul(at, &at, 10), ticks = 0;

		for (int field = 0; field < 8; field++)
			ticks = strtoull(at, &at, 10);
		if (cpu < count)
			cpus[cpu].steal_ns = ticks * (KT_SECOND / sysconf(_SC_CLK_TCK));
	}
}

bool kt_counters_init(struct kt_counters *counters, struct kt_probes *probes,
		      struct kt_names *names)
{
	*counters = (struct kt_counters){
		.probes = probes,
		.names = names,
		.stats = KT_MAP_OF(struct kt_stat),
		.threads = KT_MAP_OF(struct seen_thread),
	};
	kt_cgroups_init(&counters->cgroups, names);
	if (!kt_vec_reach(&counters->cpus, probes->cpus - 1))
		return false;
	read_steal(counters->cpus.at, probes->cpus);
	return true;
}

void kt_counters_deinit(struct kt_counters *counters)
{
	kt_census_deinit(&counters->census);
	kt_map_clear(&counters->stats);
	kt_map_clear(&counters->threads);
	kt_cgroups_deinit(&counters->cgroups);
	kt_vec_free(&counters->cpus);
}

/* The bank that the kernel has just left. */
static uint32_t full_bank(const struct kt_counters *counters)
{
	return counters->probes->bank ^ 1;
}

static bool read_row(struct kt_counters *counters, uint32_t index, struct kt_tally *tally)
{
	struct kt_row *row = &counters->probes->rows[index];
	uint32_t bank = full_bank(counters), work;
	struct kt_stat now, *before;

	if (!row->stat.sums[KT_SUM_SELF_NS] && !row->stat.wall.count && !row->stat.wait.count)
		return true;
	now = row->stat;
	kt_clear_peak(&row->stat.wall.peak[bank]);
	kt_clear_peak(&row->stat.wait.peak[bank]);
	work = kt_names_work(counters->names, index);
	before = kt_map_get(&counters->stats, index);
	if (work == KT_NONE || !before ||
	    !kt_tally_add_stat(tally, work, index / counters->probes->settings.rows, &now, before,
			       bank))
		return false;
	*before = now;
	return true;
}

bool kt_counters_name_queues(const struct kt_counters *counters)
{
	const struct kt_names *names = counters->names;

	for (size_t index = 0; index < names->works.count; index++) {
		const struct kt_row *row = &counters->probes->rows[index];

		if (names->works.at[index] && row->queue && row->id.key &&
		    !kt_catalog_add_queue(names->catalog, names->works.at[index] - 1, row->id.queue,
					  row->other_queues))
			return false;
	}
	return true;
}

static bool read_slot(struct kt_counters *counters, uint32_t handle, struct kt_tally *tally)
{
	struct kt_probes *probes = counters->probes;
	uint32_t bank = full_bank(counters), job = KT_NONE;
	struct kt_thread_reading now;
	struct seen_thread *seen;
	struct kt_slot slot;

	if (!kt_probes_read_slot(probes, handle, &slot) || slot.thread.kind == KT_THREAD_IDLE)
		return true;
	now = (struct kt_thread_reading){ .id = slot.id, .thread = slot.thread };
	now.cgroup = kt_names_cgroup(counters->names, slot.thread.cgroup);
	now.open_wait_ns =
		kt_open_wait(&slot.thread, &probes->cores[slot.thread.cpu].cpu, tally->end);
	if (slot.thread.job.begin)
		job = kt_names_work(counters->names, slot.thread.job.row);
	if (!kt_census_forget(&counters->census, &now, tally) ||
	    !kt_tally_add_unfinished(tally, &now, job, tally->end))
		return false;
	if (!probes->settings.bills)
		return true;
	kt_clear_peak(&probes->slots[handle].thread.run_peak[bank]);
	kt_clear_peak(&probes->slots[handle].thread.bill.wait_peak[bank]);
	seen = kt_map_get(&counters->threads,
			  handle < probes->settings.slots ? kt_thread_key(&slot.id) : handle);
	if (now.cgroup == KT_NONE || !seen ||
	    !kt_tally_add_thread(tally, &now, &seen->reading, bank))
		return false;
	*seen = (struct seen_thread){ now, counters->round };
	return true;
}

bool kt_counters_bury(struct kt_counters *counters, const struct kt_obituary *obituary,
		      struct kt_tally *tally)
{
	struct kt_thread_reading now = { .id = obituary->notice.id, .thread = obituary->thread };
	const struct seen_thread *seen = kt_map_find(&counters->threads, kt_thread_key(&now.id));
	const struct kt_thread_reading *before = seen ? &seen->reading :
							&(struct kt_thread_reading){ 0 };
	const struct kt_peak *run = &now.thread.run_peak[1], *wait = &now.thread.bill.wait_peak[1];

	kt_peak_offer(&now.thread.run_peak[0], run->ns, run->end);
	kt_peak_offer(&now.thread.bill.wait_peak[0], wait->ns, wait->end);
	now.cgroup = kt_names_cgroup(counters->names, now.thread.cgroup);
	if (now.cgroup == KT_NONE || !kt_census_forget(&counters->census, &now, tally) ||
	    !kt_tally_add_thread(tally, &now, before, 0))
		return false;
	kt_map_remove(&counters->threads, kt_thread_key(&now.id));
	return true;
}

bool kt_counters_sweep(struct kt_counters *counters, struct kt_tally *tally)
{
	KT_VEC(uint64_t) gone = { 0 };
	bool ok = true;

	/* "other" gained such a thread's whole life, and part of that was counted before. */
	kt_map_each(struct seen_thread, seen, &counters->threads) {
		struct kt_thread_reading nothing = { .thread.kind = KT_THREAD_OTHER,
						     .cgroup = seen->reading.cgroup };

		if (seen->round != counters->round)
			ok = ok && kt_tally_add_thread(tally, &nothing, &seen->reading, 0) &&
			     kt_vec_push(&gone, kt_thread_key(&seen->reading.id));
	}
	kt_vec_each(key, &gone)
		kt_map_remove(&counters->threads, *key);
	kt_vec_free(&gone);
	if (counters->probes->settings.bills)
		kt_cgroups_retire(&counters->cgroups, &counters->census);
	return ok;
}

static bool read_ledger(struct kt_counters *counters, struct kt_tally *tally)
{
	const struct kt_probes *probes = counters->probes;
	KT_AUTO_FREE struct kt_cpu_tally *now = calloc(probes->cpus, sizeof(*now));

	if (!now || !kt_vec_reach(&tally->cpus, probes->cpus - 1))
		return false;
	memcpy(now, counters->cpus.at, probes->cpus * sizeof(*now));
	read_steal(now, probes->cpus);
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++) {
		const struct kt_core *core = &probes->cores[cpu];
		struct kt_cpu_tally *row = &tally->cpus.at[cpu], *before = &counters->cpus.at[cpu];

		now[cpu].elapsed_ns = kt_elapsed(core->open_time, core->cut_time);
		memcpy(now[cpu].columns, core->cut_columns, sizeof(core->cut_columns));
		row->elapsed_ns += now[cpu].elapsed_ns - before->elapsed_ns;
		row->steal_ns += kt_elapsed(before->steal_ns, now[cpu].steal_ns);
		for (int i = 0; i < KT_COLUMNS; i++)
			row->columns[i] += now[cpu].columns[i] - before->columns[i];
		*before = now[cpu];
	}
	return true;
}

static void read_losses(struct kt_counters *counters, struct kt_tally *tally)
{
	const struct kt_probes *probes = counters->probes;
	struct kt_probe_counts counts = kt_probes_counts(probes);
	uint64_t now[KT_LOSSES] = { [KT_LOSS_SKIPPED] = kt_probes_of_programs(probes).skipped,
				    [KT_LOSS_RING_FULL] =
					    counts.notices_dropped + counts.clues_dropped };

	for (const struct kt_core *core = probes->cores; core < probes->cores + probes->cpus;
	     core++) {
		now[KT_LOSS_TABLE_FULL] += core->table_full;
		now[KT_LOSS_SWITCH] += core->cpu.missed_switches;
		for (int level = 0; level < KT_LEVELS; level++) {
			now[KT_LOSS_RING_FULL] += core->dropped[level];
			now[KT_LOSS_UNMATCHED] += core->cpu.unmatched[level];
		}
	}
	for (int i = 0; i < KT_LOSSES; i++) {
		tally->lost[i] += now[i] - counters->lost[i];
		counters->lost[i] = now[i];
	}
}

static bool add_unfinished(struct kt_counters *counters, struct kt_tally *tally, uint32_t row,
			   enum kt_unfinished_state state, uint64_t since)
{
	struct kt_unfinished span = { .cpu = row / counters->probes->settings.rows,
				      .state = state,
				      .age_ns = kt_elapsed(since, tally->end) };

	if (!since || !span.age_ns)
		return true;
	span.work = kt_names_work(counters->names, row);
	return span.work != KT_NONE && kt_vec_push(&tally->unfinished, span);
}

static bool read_soft_level(struct kt_counters *counters, uint32_t number, struct kt_tally *tally)
{
	const struct kt_cpu cpu = counters->probes->cores[number].cpu;
	uint32_t first_row = number * counters->probes->settings.rows;
	bool ok = add_unfinished(counters, tally, cpu.soft.vector.row, KT_STILL_RUNNING,
				 cpu.soft.vector.begin) &&
		  add_unfinished(counters, tally, cpu.soft.item.row, KT_STILL_RUNNING,
				 cpu.soft.item.begin);

	for (const struct kt_parked *parked = cpu.parked; parked < cpu.parked + KT_PARKED; parked++)
		if (parked->left)
			ok = ok && add_unfinished(counters, tally, parked->soft.vector.row,
						  KT_STILL_OFF_CPU, parked->soft.vector.begin);
	for (uint32_t vector = 0; vector < KT_SOFTIRQS; vector++)
		if (cpu.raises[vector].first > cpu.raises[vector].entered)
			ok = ok && add_unfinished(counters, tally, first_row + vector,
						  KT_STILL_WAITING, cpu.raises[vector].since);
	return ok;
}

bool kt_counters_peek(struct kt_counters *counters, struct kt_tally *tally)
{
	read_losses(counters, tally);
	return read_ledger(counters, tally) && kt_counters_name_queues(counters);
}

bool kt_counters_read(struct kt_counters *counters, struct kt_tally *tally)
{
	const struct kt_probes *probes = counters->probes;
	bool ok = true, has_threads = !probes->settings.bills || probes->settings.obituaries;

	counters->round++;
	tally->unfinished.count = 0;
	for (uint32_t row = 0; row < probes->cpus * probes->settings.rows; row++)
		ok = ok && read_row(counters, row, tally);
	for (uint32_t handle = 0; has_threads && handle < probes->all_slots; handle++)
		ok = ok && read_slot(counters, handle, tally);
	if (probes->settings.bills)
		ok = ok && kt_cgroups_read(&counters->cgroups, tally) &&
		     kt_blames_read(counters->names, tally);
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		ok = ok && read_soft_level(counters, cpu, tally);
	return ok && kt_counters_peek(counters, tally);
}
