#include "analysis/replay.h"

#include <string.h>

#include "shared/rules/work.h"

/* Cancelled work leaves its mark behind. At this many, the marks start afresh. */
#define MARKS_MAX (1U << 18)

struct kt_host {
	struct kt_cpu cpu;
	struct kt_replay *replay;
	uint64_t now;
	bool seeing; /* Its edges are whole. */
	bool lost_sight;
	uint64_t opened;
	uint64_t elapsed_ns;
	struct kt_replayed_thread *thread;
	KT_VEC(struct kt_stat *) stats; /* By work. */
};

struct cgroup {
	struct kt_bill bill;
	struct kt_cgroup_waits waits;
};

struct kt_replay {
	struct kt_replay_options options;
	KT_VEC(struct kt_host *) hosts;
	KT_VEC(struct kt_replayed_thread *) threads;
	KT_VEC(struct cgroup *) cgroups;
	struct kt_map marks;
	uint32_t blind_cpus;
	uint64_t latest;
	bool out_of_memory;
};

/* The object that a vector of pointers has at an index, made and zeroed at first use. */
#define object_at(replay, vec, index)                 \
	((index) < (vec)->count && (vec)->at[index] ? \
		 (vec)->at[index] :                   \
		 make_object(replay, kt_vec_reach(vec, index), sizeof(__typeof__(**(vec)->at))))

static void *make_object(struct kt_replay *replay, void *place, size_t size)
{
	void *object = place ? aligned_alloc(64, roundup(size, 64)) : NULL;

	if (!object) {
		replay->out_of_memory = true;
		return NULL;
	}
	memcpy(place, &object, sizeof(object));
	return memset(object, 0, size);
}

static void tell(struct kt_host *host, struct kt_span span)
{
	const struct kt_replay_options *options = &host->replay->options;

	span.cpu = host->cpu.number;
	span.end = host->now;
	span.thread = host->thread;
	if (options->on_span && !options->on_span(options->context, &span))
		host->replay->out_of_memory = true;
}

KT_INLINE uint64_t kt_host_clock(struct kt_host *host)
{
	return host->now;
}

KT_INLINE struct kt_stat *kt_host_stat(struct kt_host *host, uint32_t row)
{
	return object_at(host->replay, &host->stats, row);
}

KT_INLINE uint32_t kt_host_local_row(struct kt_host *host, uint32_t row)
{
	(void)host;
	return row;
}

KT_INLINE struct kt_bill *kt_host_cgroup_bill(struct kt_host *host, uint16_t number)
{
	struct cgroup *cgroup = object_at(host->replay, &host->replay->cgroups, number);

	return cgroup ? &cgroup->bill : NULL;
}

KT_INLINE void kt_host_cgroup_waited(struct kt_host *host, struct kt_bill *bill, uint16_t number,
				     uint64_t ns)
{
	(void)bill;
	host->replay->cgroups.at[number]->waits.buckets[kt_bucket(ns)]++;
}

KT_INLINE void kt_host_span_ended(struct kt_host *host, const struct kt_open *span, uint64_t end)
{
	(void)end;
	tell(host, (struct kt_span){ .work = span->row,
				     .begin = span->begin,
				     .self_ns = span->self_ns,
				     .wait_ns = span->wait_ns });
}

struct kt_replay *kt_replay_create(const struct kt_replay_options *options)
{
	struct kt_replay *replay = malloc(sizeof(*replay));

	if (replay)
		*replay = (struct kt_replay){ .options = *options,
					      .marks = KT_MAP_OF(struct kt_queued) };
	return replay;
}

#define free_objects(vec)                \
	do {                             \
		kt_vec_each(object, vec) \
			free(*object);   \
		kt_vec_free(vec);        \
	} while (0)

void kt_replay_destroy(struct kt_replay *replay)
{
	if (!replay)
		return;
	kt_vec_each(host, &replay->hosts)
		if (*host)
			free_objects(&(*host)->stats);
	free_objects(&replay->hosts);
	free_objects(&replay->threads);
	free_objects(&replay->cgroups);
	kt_map_clear(&replay->marks);
	free(replay);
}

/* Moves a thread's figures to the tally, and leaves its handle blank. */
static void retire(struct kt_replay *replay, struct kt_replayed_thread *thread)
{
	if (replay->options.tally && thread->reading.thread.kind != KT_THREAD_IDLE &&
	    !kt_tally_add_thread(replay->options.tally, &thread->reading,
				 &(struct kt_thread_reading){ 0 }, 0))
		replay->out_of_memory = true;
	*thread = (struct kt_replayed_thread){ .wait_ns = KT_UNKNOWN };
}

static void learn_thread(struct kt_replay *replay, const struct kt_event *event)
{
	struct kt_replayed_thread *known = object_at(replay, &replay->threads, event->id);
	const struct kt_thread_news *news = event->thread;
	struct kt_thread *thread;

	if (!known)
		return;
	thread = &known->reading.thread;
	if (kt_thread_key(&known->reading.id) != kt_thread_key(&news->id))
		retire(replay, known);
	known->reading.id = news->id;
	known->reading.cgroup = thread->cgroup = news->cgroup;
	if (!news->fresh)
		return;
	/* An IRQ thread is of no use without its row, which its next kick brings. */
	if (news->kind != KT_THREAD_IRQ)
		thread->kind = news->kind;
	if (news->kind == KT_THREAD_WORKER && news->job != KT_NONE && !thread->job.begin)
		kt_span_resume(&thread->job, news->job, event->time);
}

/* Any thread may have run, and any work item started or ended, on a CPU that was blind. */
static void forget_pairings(struct kt_replay *replay)
{
	kt_vec_each(known, &replay->threads) {
		struct kt_thread *thread = *known ? &(*known)->reading.thread : NULL;

		if (!thread)
			continue;
		thread->job.begin = thread->worked = 0;
		thread->kicks_taken = thread->kicks;
		if (thread->state == KT_WAITING)
			thread->state = KT_ASLEEP;
	}
	kt_map_clear(&replay->marks);
}

static void start_turn(struct kt_host *host, struct kt_replayed_thread *thread, uint64_t wait_ns)
{
	host->thread = thread;
	thread->wait_ns = wait_ns;
	thread->self_mark = thread->reading.thread.bill.charges[KT_CHARGE_SELF_NS];
}

static void open_cpu(struct kt_host *host, struct kt_replayed_thread *thread, uint32_t handle)
{
	if (host->lost_sight) {
		host->lost_sight = false;
		host->replay->blind_cpus--;
		memset(host->cpu.raises, 0, sizeof(host->cpu.raises));
		forget_pairings(host->replay);
	}
	host->cpu.billed = host->cpu.times_turns = 1;
	host->seeing = true;
	host->opened = kt_open(host, &host->cpu, &thread->reading.thread, handle);
	start_turn(host, thread, KT_UNKNOWN);
}

static void find(struct kt_host *host, struct kt_replayed_thread *thread,
		 const struct kt_event *edge)
{
	kt_found(host, &host->cpu, &host->thread->reading.thread, &thread->reading.thread, edge->id,
		 edge->flags);
	start_turn(host, thread, KT_UNKNOWN);
}

static void close_cpu(struct kt_host *host, bool lost_sight)
{
	kt_settle(host, &host->cpu, &host->thread->reading.thread);
	host->elapsed_ns += kt_elapsed(host->opened, host->now);
	host->seeing = false;
	host->lost_sight = lost_sight;
	host->replay->blind_cpus += lost_sight;
	if (lost_sight)
		host->thread->reading.thread.state = KT_ASLEEP;
}

static void resume(struct kt_host *host, const struct kt_event *edge)
{
	struct kt_cpu *cpu = &host->cpu;

	if (edge->flags & KT_RESUME_ITEM) {
		kt_span_resume(&cpu->soft.item, edge->arg, host->now);
		return;
	}
	kt_span_resume(&cpu->soft.vector, edge->arg, host->now);
	cpu->soft.own = !!(edge->flags & KT_RESUME_OWN);
	cpu->soft_mark = host->now - cpu->irq_ns;
}

static void switch_to(struct kt_host *host, const struct kt_event *edge,
		      struct kt_replayed_thread *next)
{
	struct kt_replayed_thread *prev = host->thread;
	struct kt_thread *from = &prev->reading.thread, *to = &next->reading.thread;
	uint64_t begin = host->cpu.switched, wait_ns = KT_UNKNOWN;

	/* It may have had its turn on the blind CPU. */
	if (host->replay->blind_cpus)
		to->state = KT_ASLEEP;
	if (kt_is_waiting(to, &host->cpu))
		wait_ns = kt_elapsed(to->since, host->now);
	kt_switch(host, &host->cpu, from, edge->flags, to, edge->id);
	if (from->kind != KT_THREAD_IDLE && begin != host->opened && begin != host->cpu.found)
		tell(host, (struct kt_span){ .work = KT_DOING_TASK,
					     .begin = begin,
					     .self_ns = from->bill.charges[KT_CHARGE_SELF_NS] -
							prev->self_mark,
					     .wait_ns = prev->wait_ns });
	if (edge->flags == KT_LEAVE_DEAD && kt_thread_is_one(from))
		retire(host->replay, prev);
	start_turn(host, next, wait_ns);
}

static void queue_work(struct kt_host *host, uint64_t id)
{
	struct kt_map *marks = &host->replay->marks;
	struct kt_queued *mark;

	if (marks->count >= MARKS_MAX)
		kt_map_clear(marks);
	mark = kt_map_get(marks, id);
	if (mark)
		kt_work_queue(host, mark);
	else
		host->replay->out_of_memory = true;
}

static void work_edge(struct kt_host *host, const struct kt_event *edge)
{
	struct kt_queued *mark = kt_map_find(&host->replay->marks, edge->id);

	if (edge->kind == KT_EDGE_ACTIVATE) {
		if (mark)
			kt_work_activate(host, mark);
		return;
	}
	if (edge->kind == KT_EDGE_ITEM_BEGIN)
		kt_bh_work_begin(host, &host->cpu, edge->arg, mark, edge->flags);
	else
		kt_work_begin(host, &host->cpu, &host->thread->reading.thread, edge->arg, mark,
			      edge->flags);
	if (mark && mark->queued <= mark->taken)
		kt_map_remove(&host->replay->marks, edge->id);
}

static struct kt_host *host_of(struct kt_replay *replay, uint32_t cpu)
{
	struct kt_host *host = object_at(replay, &replay->hosts, cpu);

	if (host) {
		host->replay = replay;
		host->cpu.number = cpu;
	}
	return host;
}

static void thread_edge(struct kt_host *host, const struct kt_event *edge)
{
	struct kt_replay *replay = host->replay;
	struct kt_replayed_thread *thread = object_at(replay, &replay->threads, edge->id);
	const struct kt_host *target;

	if (!thread)
		return;
	if (edge->kind == KT_EDGE_OPEN)
		open_cpu(host, thread, edge->id);
	else if (edge->kind == KT_EDGE_SWITCH)
		switch_to(host, edge, thread);
	else if (edge->kind == KT_EDGE_FOUND)
		find(host, thread, edge);
	else if (edge->kind == KT_EDGE_KICK)
		kt_irq_kick(host, &thread->reading.thread, edge->arg, edge->flags);
	else if ((target = host_of(replay, edge->arg)))
		kt_wake(host, &thread->reading.thread, &target->cpu);
}

static void apply_edge(struct kt_host *host, const struct kt_event *edge)
{
	struct kt_cpu *cpu = &host->cpu;

	switch ((enum kt_edge_kind)edge->kind) {
	case KT_EDGE_IRQ_BEGIN:
		kt_irq_begin(host, cpu, edge->arg);
		break;
	case KT_EDGE_IRQ_END:
		kt_irq_end(host, cpu, edge->flags);
		break;
	case KT_EDGE_RAISE:
		kt_raise(host, cpu, &cpu->raises[edge->arg % KT_SOFTIRQS]);
		break;
	case KT_EDGE_SOFTIRQ_BEGIN:
		kt_softirq_begin(host, cpu, &cpu->raises[edge->id % KT_SOFTIRQS], edge->arg);
		break;
	case KT_EDGE_SOFTIRQ_END:
		kt_softirq_end(host, cpu);
		break;
	case KT_EDGE_ITEM_BEGIN:
		if (edge->flags & KT_START_QUEUED)
			work_edge(host, edge);
		else
			kt_tasklet_begin(host, cpu, edge->arg);
		break;
	case KT_EDGE_ITEM_END:
		kt_item_end(host, cpu);
		break;
	case KT_EDGE_QUEUE:
		queue_work(host, edge->id);
		break;
	case KT_EDGE_ACTIVATE:
	case KT_EDGE_WORK_BEGIN:
		work_edge(host, edge);
		break;
	case KT_EDGE_WORK_END:
		kt_work_end(host, cpu, &host->thread->reading.thread);
		break;
	case KT_EDGE_KICK:
	case KT_EDGE_WAKE:
	case KT_EDGE_SWITCH:
	case KT_EDGE_FOUND:
	case KT_EDGE_OPEN:
		thread_edge(host, edge);
		break;
	case KT_EDGE_RESUME:
		resume(host, edge);
		break;
	case KT_EDGE_SETTLE:
	case KT_EDGE_INTERVAL:
		kt_settle(host, cpu, &host->thread->reading.thread);
		break;
	case KT_EDGE_CLOSE:
	case KT_EDGE_GAP:
		close_cpu(host, edge->kind == KT_EDGE_GAP);
		break;
	case KT_EDGE_KINDS:
		break;
	}
}

bool kt_replay_event(struct kt_replay *replay, const struct kt_event *event)
{
	if (event->type == KT_EVENT_EDGE) {
		struct kt_host *host = host_of(replay, event->cpu);

		if (host && (host->seeing || event->kind == KT_EDGE_OPEN)) {
			replay->latest = host->now = event->time;
			apply_edge(host, event);
		}
	} else if (event->type == KT_EVENT_THREAD) {
		learn_thread(replay, event);
	}
	return !replay->out_of_memory;
}

static bool tally_cpu(struct kt_host *host, struct kt_tally *tally)
{
	struct kt_cpu_tally *row = kt_vec_reach(&tally->cpus, host->cpu.number);
	struct kt_instant at = kt_instant_at(&host->cpu, host->now);
	static const struct kt_stat nothing;

	if (!row)
		return false;
	row->elapsed_ns = host->elapsed_ns;
	tally->lost[KT_LOSS_SWITCH] += host->cpu.missed_switches;
	kt_ledger(&host->cpu, &at, row->columns);
	for (int level = 0; level < KT_LEVELS; level++)
		tally->lost[KT_LOSS_UNMATCHED] += host->cpu.unmatched[level];
	for (uint32_t work = 0; work < host->stats.count; work++)
		if (host->stats.at[work] && !kt_tally_add_stat(tally, work, host->cpu.number,
							       host->stats.at[work], &nothing, 0))
			return false;
	return true;
}

bool kt_replay_finish(struct kt_replay *replay)
{
	static const struct cgroup nothing;
	struct kt_tally *tally = replay->options.tally;

	kt_vec_each(host, &replay->hosts) {
		if (*host && (*host)->seeing) {
			(*host)->now = replay->latest;
			close_cpu(*host, false);
		}
		if (*host && !tally_cpu(*host, tally))
			return false;
	}
	kt_vec_each(known, &replay->threads) {
		struct kt_thread_reading *reading = *known ? &(*known)->reading : NULL;

		if (!reading)
			continue;
		if (reading->thread.state == KT_WAITING)
			reading->open_wait_ns = kt_open_wait(
				&reading->thread, &replay->hosts.at[reading->thread.cpu]->cpu,
				tally->end);
		if (!kt_tally_add_unfinished(tally, reading, reading->thread.job.row, tally->end))
			return false;
		retire(replay, *known);
	}
	for (uint32_t number = 0; number < replay->cgroups.count; number++) {
		const struct cgroup *cgroup = replay->cgroups.at[number];
		struct kt_cgroup_tally *row;

		if (!cgroup)
			continue;
		row = kt_tally_add_bill(tally, number, &cgroup->bill, &nothing.bill, 0);
		if (!row)
			return false;
		kt_dist_add_buckets(&row->wait, cgroup->waits.buckets, nothing.waits.buckets);
	}
	return !replay->out_of_memory;
}

static struct kt_host *seeing_host(const struct kt_replay *replay, uint32_t cpu)
{
	struct kt_host *host = cpu < replay->hosts.count ? replay->hosts.at[cpu] : NULL;

	return host && host->seeing ? host : NULL;
}

uint32_t kt_replay_doing(const struct kt_replay *replay, uint32_t cpu)
{
	struct kt_host *host = seeing_host(replay, cpu);
	const struct kt_thread *thread;

	if (!host)
		return KT_DOING_UNKNOWN;
	if (host->cpu.soft.vector.begin)
		return kt_soft_innermost(&host->cpu)->row;
	thread = &host->thread->reading.thread;
	if (thread->job.begin)
		return thread->job.row;
	if (thread->kind == KT_THREAD_IRQ)
		return thread->irq_row;
	return thread->kind == KT_THREAD_IDLE ? KT_DOING_IDLE : KT_DOING_TASK;
}

const struct kt_open *kt_replay_irq(const struct kt_replay *replay, uint32_t cpu)
{
	struct kt_host *host = seeing_host(replay, cpu);

	return host && host->cpu.irq_depth ? kt_irq_top(&host->cpu) : NULL;
}

const struct kt_replayed_thread *kt_replay_thread(const struct kt_replay *replay, uint32_t cpu)
{
	const struct kt_host *host = seeing_host(replay, cpu);

	return host ? host->thread : NULL;
}
