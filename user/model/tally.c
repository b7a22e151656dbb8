#include "model/tally.h"

#include <string.h>

void kt_tally_init(struct kt_tally *tally)
{
	*tally = (struct kt_tally){
		.work_index = KT_MAP_OF(uint32_t),
		.thread_index = KT_MAP_OF(uint32_t),
		.cgroups = KT_MAP_OF(struct kt_cgroup_tally),
		.blames = KT_MAP_OF(struct kt_blamed),
	};
}

void kt_tally_clear(struct kt_tally *tally)
{
	kt_map_clear(&tally->work_index);
	kt_map_clear(&tally->thread_index);
	kt_map_clear(&tally->cgroups);
	kt_map_clear(&tally->blames);
	kt_vec_free(&tally->works);
	kt_vec_free(&tally->threads);
	kt_vec_free(&tally->cpus);
	kt_vec_free(&tally->unfinished);
	kt_tally_init(tally);
}

static const struct {
	const char *name;
	const char *meaning;
} losses[KT_LOSSES] = {
	{ "ring_full", "edges that the reader was too late for" },
	{ "sample_ring_full", "samples that the kernel dropped; try a larger -m" },
	{ "table_full", "times that a key went to " KT_OTHER },
	{ "program_skipped", "tracepoint hits that the kernel held back" },
	{ "unmatched_edge", "begins or ends without their partner" },
	{ "missed_switch", "task switches that the kernel did not report" },
	{ "late_event", "events that came after their turn in the merge" },
	{ "sampler_throttled", "times that the kernel paused the sampling" },
};

const char *kt_loss_name(enum kt_loss loss)
{
	return losses[loss].name;
}

const char *kt_loss_meaning(enum kt_loss loss)
{
	return losses[loss].meaning;
}

void kt_tally_move_losses(struct kt_tally *tally, uint64_t lost[KT_LOSSES])
{
	for (int i = 0; i < KT_LOSSES; i++) {
		lost[i] += tally->lost[i];
		tally->lost[i] = 0;
	}
}

uint64_t kt_tally_lost(const struct kt_tally *tally)
{
	uint64_t total = 0;

	for (int i = 0; i < KT_LOSSES; i++)
		total += tally->lost[i];
	return total;
}

static void add_peak(struct kt_peak *peak, const struct kt_peak *other)
{
	kt_peak_offer(peak, other->ns, other->end);
}

static void add_gains(uint64_t *sums, const uint64_t *now, const uint64_t *before, int count)
{
	for (int i = 0; i < count; i++)
		sums[i] += now[i] - before[i];
}

static void add_spread(struct kt_dist *dist, const struct kt_spread *now,
		       const struct kt_spread *before, uint32_t bank)
{
	dist->count += now->count - before->count;
	dist->total_ns += now->total_ns - before->total_ns;
	add_peak(&dist->peak, &now->peak[bank]);
	kt_dist_add_buckets(dist, now->buckets, before->buckets);
}

bool kt_tally_add_stat(struct kt_tally *tally, uint32_t work, uint32_t cpu,
		       const struct kt_stat *now, const struct kt_stat *before, uint32_t bank)
{
	struct kt_work_tally *row;
	uint32_t *place;

	if (!memcmp(now->sums, before->sums, sizeof(now->sums)) && !now->wall.peak[bank].ns &&
	    !now->wait.peak[bank].ns && now->wall.count == before->wall.count &&
	    now->wait.count == before->wait.count)
		return true;
	place = kt_map_get(&tally->work_index, (uint64_t)work << 32 | cpu);
	if (!place)
		return false;
	if (!*place) {
		if (!kt_vec_push(&tally->works, (struct kt_work_tally){ .work = work, .cpu = cpu }))
			return false;
		*place = tally->works.count;
	}
	row = &tally->works.at[*place - 1];
	add_gains(row->sums, now->sums, before->sums, KT_SUMS);
	add_spread(&row->wall, &now->wall, &before->wall, bank);
	add_spread(&row->wait, &now->wait, &before->wait, bank);
	return true;
}

static struct kt_cgroup_tally *cgroup_row(struct kt_tally *tally, uint32_t cgroup)
{
	struct kt_cgroup_tally *row = kt_map_get(&tally->cgroups, cgroup);

	if (row)
		row->cgroup = cgroup;
	return row;
}

static struct kt_thread_tally *thread_row(struct kt_tally *tally,
					  const struct kt_thread_reading *reading)
{
	uint64_t key = kt_thread_key(&reading->id);
	bool other = reading->thread.kind == KT_THREAD_OTHER;
	struct kt_thread_tally *row;
	uint32_t *place;

	if (!other && tally->threads.count >= KT_TALLY_THREADS &&
	    !kt_map_find(&tally->thread_index, key)) {
		tally->lost[KT_LOSS_TABLE_FULL]++;
		other = true;
	}
	place = kt_map_get(&tally->thread_index, other ? 0 : key);
	if (!place)
		return NULL;
	if (!*place) {
		if (!kt_vec_push(&tally->threads,
				 (struct kt_thread_tally){ .id.comm = KT_OTHER, .other = other }))
			return NULL;
		*place = tally->threads.count;
	}
	row = &tally->threads.at[*place - 1];
	if (!other)
		row->id = reading->id;
	row->cgroup = other ? KT_NONE : reading->cgroup;
	return row;
}

bool kt_tally_add_thread(struct kt_tally *tally, const struct kt_thread_reading *now,
			 const struct kt_thread_reading *before, uint32_t bank)
{
	const struct kt_bill *bill = &now->thread.bill;
	uint64_t open_wait = now->open_wait_ns - before->open_wait_ns;
	struct kt_thread_tally *row;

	if (!open_wait && now->thread.runs == before->thread.runs &&
	    !memcmp(bill->charges, before->thread.bill.charges, sizeof(bill->charges)))
		return true;
	row = thread_row(tally, now);
	if (!row)
		return false;
	row->runs += now->thread.runs - before->thread.runs;
	row->wall_ns += now->thread.wall_ns - before->thread.wall_ns;
	add_gains(row->charges, bill->charges, before->thread.bill.charges, KT_CHARGES);
	add_peak(&row->run_peak, &now->thread.run_peak[bank]);
	add_peak(&row->wait_peak, &bill->wait_peak[bank]);
	if (open_wait) {
		struct kt_cgroup_tally *cgroup = cgroup_row(tally, now->cgroup);

		if (!cgroup)
			return false;
		row->charges[KT_CHARGE_WAIT_NS] += open_wait;
		cgroup->charges[KT_CHARGE_WAIT_NS] += open_wait;
	}
	return true;
}

void kt_thread_tally_merge(struct kt_thread_tally *sum, const struct kt_thread_tally *more)
{
	sum->runs += more->runs;
	sum->wall_ns += more->wall_ns;
	for (int i = 0; i < KT_CHARGES; i++)
		sum->charges[i] += more->charges[i];
	add_peak(&sum->run_peak, &more->run_peak);
	add_peak(&sum->wait_peak, &more->wait_peak);
}

static void clamp(uint64_t *sums, int count)
{
	for (int i = 0; i < count; i++)
		if ((int64_t)sums[i] < 0)
			sums[i] = 0;
}

void kt_tally_finish(struct kt_tally *tally)
{
	kt_vec_each(thread, &tally->threads) {
		clamp(thread->charges, KT_CHARGES);
		clamp(&thread->runs, 1);
		clamp(&thread->wall_ns, 1);
	}
	kt_map_each(struct kt_cgroup_tally, cgroup, &tally->cgroups)
		clamp(cgroup->charges, KT_CHARGES);
}

struct kt_cgroup_tally *kt_tally_add_bill(struct kt_tally *tally, uint32_t cgroup,
					  const struct kt_bill *now, const struct kt_bill *before,
					  uint32_t bank)
{
	struct kt_cgroup_tally *row = cgroup_row(tally, cgroup);

	if (row) {
		add_gains(row->charges, now->charges, before->charges, KT_CHARGES);
		row->wait.count += now->charges[KT_CHARGE_WAITS] - before->charges[KT_CHARGE_WAITS];
		row->wait.total_ns +=
			now->charges[KT_CHARGE_WAIT_NS] - before->charges[KT_CHARGE_WAIT_NS];
		add_peak(&row->wait.peak, &now->wait_peak[bank]);
	}
	return row;
}

bool kt_tally_add_blame(struct kt_tally *tally, struct kt_blamed more)
{
	struct kt_blamed *row =
		kt_map_get(&tally->blames,
			   (uint64_t)more.blame << 60 | (uint64_t)more.cgroup << 30 | more.taker);

	if (!row)
		return false;
	more.ns += row->ns;
	*row = more;
	return true;
}

bool kt_tally_add_unfinished(struct kt_tally *tally, const struct kt_thread_reading *reading,
			     uint32_t job, uint64_t now)
{
	const struct kt_thread *thread = &reading->thread;
	struct kt_unfinished span = {
		.work = job,
		.cpu = thread->cpu,
		.thread = reading->id,
		.cgroup = reading->cgroup,
		.state = thread->state == KT_RUNNING ? KT_STILL_RUNNING : KT_STILL_OFF_CPU,
		.age_ns = kt_elapsed(thread->job.begin, now),
		.older = thread->job.cut,
	};
	struct kt_unfinished wait = {
		.work = KT_NONE,
		.cpu = thread->cpu,
		.thread = reading->id,
		.cgroup = reading->cgroup,
		.state = KT_STILL_WAITING,
		.age_ns = reading->open_wait_ns,
	};

	return (!thread->job.begin || !span.age_ns || kt_vec_push(&tally->unfinished, span)) &&
	       (!wait.age_ns || kt_vec_push(&tally->unfinished, wait));
}
