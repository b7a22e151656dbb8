#include <string.h>

#include "analysis/replay_state.h"
#include "shared/rules/work.h"

/* Cancelled work leaves its mark behind. At this many, the marks start afresh. */
#define MARKS_MAX (1U << 18)

bool kt_replay_is_full(const struct kt_replay *replay)
{
	return replay->bytes > KT_REPLAY_BYTES_MAX;
}

/* `added` is how many places its vector gained for it. */
static __attribute__((cold, noinline)) void *make_object(struct kt_replay *replay, void *place,
							 size_t added, size_t size)
{
	void *object = place && !kt_replay_is_full(replay) ? aligned_alloc(64, roundup(size, 64)) :
							     NULL;

	/* The tally and the views each take twice as much again. */
	replay->bytes += 5 * size + added * sizeof(void *);
	if (!object) {
		replay->out_of_memory = true;
		return NULL;
	}
	memcpy(place, &object, sizeof(object));
	return memset(object, 0, size);
}

/* The object that a vector of pointers has at an index, made and zeroed at first use. */
#define object_at(replay, vec, index)                                                              \
	({                                                                                         \
		size_t count_ = (vec)->count;                                                      \
		KT_RARELY((index) >= count_ || !(vec)->at[index]) ?                                \
			make_object(replay, kt_vec_reach(vec, index), MAX(index, count_) - count_, \
				    sizeof(__typeof__(**(vec)->at))) :                             \
			(vec)->at[index];                                                          \
	})

KT_INLINE void tell(struct kt_host *host, struct kt_span span)
{
	const struct kt_replay_options *options = &host->replay->options;

	if (!options->on_span)
		return;
	span.cpu = host->cpu.number;
	span.end = host->now;
	span.thread = host->thread;
	if (!options->on_span(options->context, &span))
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
	struct kt_replayed_cgroup *cgroup = object_at(host->replay, &host->replay->cgroups, number);

	return cgroup ? &cgroup->bill : NULL;
}

KT_INLINE void kt_host_cgroup_waited(struct kt_host *host, struct kt_bill *bill, uint16_t number,
				     uint64_t ns)
{
	(void)bill;
	host->replay->cgroups.at[number]->waits.buckets[kt_bucket(ns)]++;
}

KT_INLINE bool kt_host_blames(const struct kt_host *host)
{
	return KT_RARELY(host->blames);
}

static __attribute__((noinline)) void book_blame(struct kt_host *host, uint64_t key, uint64_t ns)
{
	const struct kt_replay_options *options = &host->replay->options;
	struct kt_blamed blamed = { KT_BLAMED_CGROUP(key), KT_BLAME_OF(key), (uint32_t)key, ns };

	if ((options->tally && !kt_tally_add_blame(options->tally, blamed)) ||
	    (options->watcher && blamed.blame <= KT_BLAME_WORK &&
	     !options->watcher->on_blame(options->watcher->context, host->thread, host->blamed_cpu,
					 &blamed)))
		host->replay->out_of_memory = true;
}

KT_INLINE void kt_host_blame(struct kt_host *host, uint32_t level, uint64_t key, uint64_t ns)
{
	(void)level;
	book_blame(host, key, ns);
}

static __attribute__((noinline)) void tell_watcher(struct kt_host *host, uint32_t work, uint64_t ns)
{
	const struct kt_replay_watcher *watcher = host->replay->options.watcher;
	struct kt_span stretch = {
		work,	    host->cpu.number, kt_elapsed(ns, host->now), host->now, ns,
		KT_UNKNOWN, host->thread
	};

	if (watcher && watcher->on_charge && ns && !watcher->on_charge(watcher->context, &stretch))
		host->replay->out_of_memory = true;
}

KT_INLINE void kt_host_charged(struct kt_host *host, uint32_t row, uint64_t ns)
{
	if (kt_host_blames(host))
		tell_watcher(host, row, ns);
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

static struct kt_host *seeing_host(const struct kt_replay *replay, uint32_t cpu)
{
	struct kt_host *host = cpu < replay->hosts.count ? replay->hosts.at[cpu] : NULL;

	return host && host->seeing ? host : NULL;
}

/* Moves a thread's figures to the tally, and leaves its handle blank. */
static void retire(struct kt_replay *replay, struct kt_replayed_thread *thread)
{
	thread->reading.open_wait_ns = 0;
	if (replay->options.tally)
		kt_replay_tally_thread(replay, thread);
	*thread = (struct kt_replayed_thread){ .wait_ns = KT_UNKNOWN };
}

/* As the kernel does, where a thread turns out to have moved. */
static void move_to_cgroup(struct kt_replay *replay, struct kt_replayed_thread *known,
			   uint32_t cgroup, uint64_t time)
{
	struct kt_thread *thread = &known->reading.thread;
	struct kt_host *host = seeing_host(replay, thread->cpu);
	bool moves = thread->cgroup != cgroup;

	known->reading.cgroup = thread->cgroup = cgroup;
	if (moves && host && host->thread == known)
		kt_tenure_of_thread(host, &host->cpu, thread, time);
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
	move_to_cgroup(replay, known, news->cgroup, event->time);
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
	const struct kt_cpus *billed = host->replay->options.billed_cpus;

	if (host->lost_sight) {
		host->lost_sight = false;
		host->replay->blind_cpus--;
		memset(host->cpu.raises, 0, sizeof(host->cpu.raises));
		forget_pairings(host->replay);
	}
	host->now = MAX(host->now, MAX(host->counted, host->replay->last_cut));
	host->cpu.billed = host->cpu.times_turns = !billed ||
						   kt_cpus_select(billed, host->cpu.number);
	host->seeing = true;
	host->opened = host->counted = kt_open(host, &host->cpu, &thread->reading.thread, handle);
	start_turn(host, thread, KT_UNKNOWN);
}

static void find(struct kt_host *host, struct kt_replayed_thread *thread,
		 const struct kt_event *edge)
{
	kt_found(host, &host->cpu, &host->thread->reading.thread, &thread->reading.thread, edge->id,
		 edge->flags);
	start_turn(host, thread, KT_UNKNOWN);
}

void kt_replay_settle(struct kt_host *host, uint64_t time, uint64_t columns[KT_COLUMNS])
{
	struct kt_instant at;

	if (host->seeing) {
		host->now = MAX(MAX(time, host->now), host->counted);
		kt_settle(host, &host->cpu, &host->thread->reading.thread);
		host->elapsed_ns += host->now - host->counted;
		host->counted = host->now;
	}
	at = kt_instant_at(&host->cpu, host->now);
	kt_ledger(&host->cpu, &at, columns);
}

static void close_cpu(struct kt_host *host, bool lost_sight)
{
	uint64_t columns[KT_COLUMNS];

	kt_replay_settle(host, host->now, columns);
	host->seeing = false;
	host->lost_sight = lost_sight;
	host->was_blind |= lost_sight;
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

static void blame_switch(struct kt_host *host, uint64_t since, uint32_t waited_on)
{
	struct kt_thread *thread = &host->thread->reading.thread;
	struct kt_cpu *cpu = &host->cpu;
	uint64_t throttled_ns = host->throttled_ns;

	host->throttled_ns = 0;
	if (kt_tenure_goes_on(cpu, thread, since, waited_on))
		return;
	host->blamed_cpu = waited_on;
	if (since != KT_NEVER && cpu->billed)
		kt_blame_wait(host, &host->replay->hosts.at[waited_on]->cpu, thread->cgroup,
			      kt_elapsed(since, host->now), throttled_ns, host->now);
	host->blamed_cpu = cpu->number;
	kt_tenure_of_thread(host, cpu, thread, host->now);
}

static void switch_to(struct kt_host *host, const struct kt_event *edge,
		      struct kt_replayed_thread *next)
{
	struct kt_replayed_thread *prev = host->thread;
	struct kt_thread *from = &prev->reading.thread, *to = &next->reading.thread;
	uint64_t begin = host->cpu.switched, since;
	uint32_t waited_on = to->cpu;

	host->previous = prev;
	/* It may have had its turn on the blind CPU. */
	if (host->replay->blind_cpus)
		to->state = KT_ASLEEP;
	since = kt_waiting_since(to, &host->cpu);
	kt_switch(host, &host->cpu, from, edge->flags, to, edge->id);
	if (from->kind != KT_THREAD_IDLE && begin != host->opened && begin != host->cpu.found)
		tell(host, (struct kt_span){ .work = KT_DOING_TASK,
					     .begin = begin,
					     .self_ns = from->bill.charges[KT_CHARGE_SELF_NS] -
							prev->self_mark,
					     .wait_ns = prev->wait_ns });
	if (edge->flags == KT_LEAVE_DEAD && kt_thread_is_one(from))
		retire(host->replay, prev);
	start_turn(host, next, since == KT_NEVER ? KT_UNKNOWN : kt_elapsed(since, host->now));
	if (host->blames)
		blame_switch(host, since, waited_on);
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
		host->blames = replay->options.blames;
		host->blamed_cpu = host->cpu.number = cpu;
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

KT_INLINE void apply_edge(struct kt_host *host, const struct kt_event *edge)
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
	case KT_EDGE_THROTTLED:
		host->throttled_ns = edge->id;
		break;
	case KT_EDGE_CALLBACK:
	case KT_EDGE_SEND:
	case KT_EDGE_POLL:
	case KT_EDGE_KINDS:
		break;
	}
}

bool kt_replay_edges(struct kt_replay *replay, const struct kt_event *events, size_t *count,
		     uint64_t until)
{
	const struct kt_event *edge = events, *end = events + *count;

	for (; edge < end && edge->type == KT_EVENT_EDGE && edge->time <= until; edge++) {
		struct kt_host *host =
			edge->cpu < replay->hosts.count ? replay->hosts.at[edge->cpu] : NULL;

		if (KT_RARELY(!host || !host->seeing)) {
			host = edge->kind == KT_EDGE_OPEN ? host_of(replay, edge->cpu) : NULL;
			if (!host)
				continue;
		}
		host->now = edge->time;
		apply_edge(host, edge);
	}
	*count = edge - events;
	return !replay->out_of_memory;
}

bool kt_replay_event(struct kt_replay *replay, const struct kt_event *event)
{
	if (event->type == KT_EVENT_EDGE)
		return kt_replay_edges(replay, event, &(size_t){ 1 }, UINT64_MAX);
	if (event->type == KT_EVENT_THREAD)
		learn_thread(replay, event);
	return !replay->out_of_memory;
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

bool kt_replay_is_inline(const struct kt_replay *replay, uint32_t cpu)
{
	const struct kt_host *host = seeing_host(replay, cpu);

	return host && host->cpu.soft.vector.begin && host->cpu.soft.own;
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

const struct kt_replayed_thread *kt_replay_sampled(const struct kt_replay *replay, uint32_t cpu,
						   uint32_t tid)
{
	const struct kt_host *host = seeing_host(replay, cpu);

	if (host && host->previous && host->thread->reading.id.tid != tid &&
	    host->previous->reading.id.tid == tid)
		return host->previous;
	return host ? host->thread : NULL;
}

uint32_t kt_replay_handle(const struct kt_replay *replay, uint32_t cpu)
{
	const struct kt_host *host = seeing_host(replay, cpu);

	return host ? host->cpu.thread : KT_NONE;
}

const struct kt_replayed_thread *kt_replay_thread_of(const struct kt_replay *replay,
						     uint64_t handle)
{
	return handle < replay->threads.count ? replay->threads.at[handle] : NULL;
}
