/* Reads the replay's state. It owns its counters, so a cut empties them into the tally. */
#include <string.h>

#include "analysis/replay_state.h"

void kt_replay_tally_thread(struct kt_replay *replay, struct kt_replayed_thread *known)
{
	struct kt_thread *thread = &known->reading.thread;

	if (thread->kind != KT_THREAD_IDLE &&
	    !kt_tally_add_thread(
		    replay->options.tally, &known->reading,
		    &(struct kt_thread_reading){ .open_wait_ns = known->tallied_wait_ns }, 0))
		replay->out_of_memory = true;
	known->tallied_wait_ns = known->reading.open_wait_ns;
	known->self_mark -= thread->bill.charges[KT_CHARGE_SELF_NS];
	thread->bill = (struct kt_bill){ 0 };
	thread->run_peak[0] = (struct kt_peak){ 0 };
	thread->runs = thread->wall_ns = 0;
}

static bool tally_cpu(struct kt_host *host, struct kt_tally *tally)
{
	struct kt_cpu_tally *row = kt_vec_reach(&tally->cpus, host->cpu.number);
	static const struct kt_stat nothing;
	uint64_t columns[KT_COLUMNS];

	if (!row)
		return false;
	kt_replay_settle(host, tally->end, columns);
	for (int i = 0; i < KT_COLUMNS; i++) {
		row->columns[i] += columns[i] - host->tallied[i];
		host->tallied[i] = columns[i];
	}
	row->elapsed_ns += host->elapsed_ns;
	/* The count of a gap's edges has one time, and the gap may reach into other windows. */
	tally->lost[KT_LOSS_RING_FULL] = MAX(tally->lost[KT_LOSS_RING_FULL], host->was_blind);
	host->was_blind = host->lost_sight;
	tally->lost[KT_LOSS_SWITCH] += host->cpu.missed_switches;
	host->elapsed_ns = host->cpu.missed_switches = 0;
	for (int level = 0; level < KT_LEVELS; level++) {
		tally->lost[KT_LOSS_UNMATCHED] += host->cpu.unmatched[level];
		host->cpu.unmatched[level] = 0;
	}
	for (uint32_t work = 0; work < host->stats.count; work++) {
		struct kt_stat *stat = host->stats.at[work];

		if (!stat)
			continue;
		if (!kt_tally_add_stat(tally, work, host->cpu.number, stat, &nothing, 0))
			return false;
		*stat = nothing;
	}
	return true;
}

static bool is_waiting(const struct kt_replay *replay, const struct kt_thread *thread)
{
	return thread->state == KT_WAITING &&
	       kt_is_waiting(thread, &replay->hosts.at[thread->cpu]->cpu);
}

static bool tally_thread(struct kt_replay *replay, struct kt_replayed_thread *known,
			 struct kt_tally *tally)
{
	struct kt_thread_reading *reading = &known->reading;

	reading->open_wait_ns = is_waiting(replay, &reading->thread) ?
					kt_open_wait(&reading->thread,
						     &replay->hosts.at[reading->thread.cpu]->cpu,
						     tally->end) :
					0;
	kt_replay_tally_thread(replay, known);
	return kt_tally_add_unfinished(tally, reading, reading->thread.job.row, tally->end);
}

static bool tally_cgroup(struct kt_replayed_cgroup *cgroup, uint32_t number, struct kt_tally *tally)
{
	static const struct kt_replayed_cgroup nothing;
	struct kt_cgroup_tally *row =
		kt_tally_add_bill(tally, number, &cgroup->bill, &nothing.bill, 0);

	if (row)
		kt_dist_add_buckets(&row->wait, cgroup->waits.buckets, nothing.waits.buckets);
	*cgroup = nothing;
	return row;
}

void kt_replay_settle_all(const struct kt_replay *replay, uint64_t time)
{
	uint64_t columns[KT_COLUMNS];

	kt_vec_each(host, &replay->hosts)
		if (*host)
			kt_replay_settle(*host, time, columns);
}

bool kt_replay_cut(struct kt_replay *replay)
{
	struct kt_tally *tally = replay->options.tally;
	bool ok = true;

	replay->last_cut = tally->end;
	tally->unfinished.count = 0;
	kt_vec_each(host, &replay->hosts)
		ok = ok && (!*host || tally_cpu(*host, tally));
	kt_vec_each(known, &replay->threads)
		ok = ok && (!*known || tally_thread(replay, *known, tally));
	for (uint32_t number = 0; number < replay->cgroups.count; number++)
		ok = ok && (!replay->cgroups.at[number] ||
			    tally_cgroup(replay->cgroups.at[number], number, tally));
	return ok && !replay->out_of_memory;
}

static uint64_t with_its_wait(uint64_t begin, uint64_t wait_ns)
{
	return begin ? kt_elapsed(wait_ns == KT_UNKNOWN ? 0 : wait_ns, begin) : KT_NEVER;
}

static uint64_t start_of(const struct kt_open *span)
{
	return with_its_wait(span->begin, span->wait_ns);
}

static uint64_t oldest_on(const struct kt_host *host)
{
	const struct kt_cpu *cpu = &host->cpu;
	uint64_t oldest = MIN(start_of(&cpu->soft.vector), start_of(&cpu->soft.item));

	if (cpu->irq_depth)
		oldest = MIN(oldest, cpu->irq[0].begin);
	if (host->thread->reading.thread.kind != KT_THREAD_IDLE)
		oldest = MIN(oldest, with_its_wait(cpu->switched, host->thread->wait_ns));
	for (const struct kt_raise *raise = cpu->raises; raise < cpu->raises + KT_SOFTIRQS; raise++)
		if (raise->first > raise->entered)
			oldest = MIN(oldest, raise->since);
	for (const struct kt_parked *parked = cpu->parked; parked < cpu->parked + KT_PARKED;
	     parked++)
		if (parked->left)
			oldest = MIN(oldest, start_of(&parked->soft.vector));
	return oldest;
}

uint64_t kt_replay_oldest(const struct kt_replay *replay)
{
	uint64_t oldest = KT_NEVER;

	kt_vec_each(host, &replay->hosts)
		if (*host && ((*host)->seeing || (*host)->lost_sight))
			oldest = MIN(oldest, (*host)->seeing ? oldest_on(*host) : (*host)->counted);
	kt_vec_each(known, &replay->threads) {
		const struct kt_thread *thread = *known ? &(*known)->reading.thread : NULL;

		if (!thread)
			continue;
		oldest = MIN(oldest, start_of(&thread->job));
		if (is_waiting(replay, thread))
			oldest = MIN(oldest, thread->since);
		if (thread->kicks != thread->kicks_taken)
			oldest = MIN(oldest, thread->kicked);
	}
	return oldest;
}
