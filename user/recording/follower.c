#include "recording/follower.h"

#include "model/tally.h"
#include "model/tasks.h"

#define OPEN (1ULL << 63)
/* What one event can become. */
#define MOST_EVENTS 8
#define MOST_NEWS 3

struct irq_thread {
	uint32_t handle; /* KT_NONE if there is none. */
	uint32_t work_plus_one;
};

bool kt_follower_init(struct kt_follower *follower, struct kt_taps *taps)
{
	*follower = (struct kt_follower){
		taps, .handles = KT_MAP_OF(uint32_t), .irq_threads = KT_MAP_OF(struct irq_thread),
		.cgroup = kt_intern(&taps->catalog->cgroups, KT_UNNAMED, strlen(KT_UNNAMED))
	};
	/* The first thread stands in when memory runs out. */
	return follower->cgroup != KT_NONE && kt_vec_reach(&follower->threads, 0) &&
	       kt_vec_reach(&follower->cpus, KT_NO_CPU) &&
	       kt_vec_reserve(&follower->events, KT_RUN_EVENTS * MOST_EVENTS) &&
	       kt_vec_reserve(&follower->news, KT_RUN_EVENTS * MOST_NEWS);
}

void kt_follower_deinit(struct kt_follower *follower)
{
	kt_vec_free(&follower->threads);
	kt_vec_free(&follower->spare);
	kt_map_clear(&follower->handles);
	kt_map_clear(&follower->irq_threads);
	kt_vec_free(&follower->cpus);
	kt_vec_free(&follower->events);
	kt_vec_free(&follower->news);
}

static bool has_switches(const struct kt_follower *follower)
{
	return follower->taps->groups & KT_BIT(KT_TAP_SWITCHES);
}

static uint32_t new_thread(struct kt_follower *follower, uint32_t tid)
{
	uint32_t handle = follower->spare.count ? follower->spare.at[--follower->spare.count] :
						  follower->threads.count;
	struct kt_followed *thread = kt_vec_reach(&follower->threads, handle);

	if (!thread) {
		follower->out_of_memory = true;
		return 0;
	}
	*thread = (struct kt_followed){
		.comm = KT_NONE,
		.news = { .cgroup = follower->cgroup,
			  .job = KT_NONE,
			  .fresh = true,
			  .kind = tid ? KT_THREAD_PLAIN : KT_THREAD_IDLE,
			  .id = { .born = ++follower->births, .tid = tid, .comm = KT_UNNAMED } }
	};
	return handle;
}

static uint32_t handle_of(struct kt_follower *follower, uint32_t tid, uint32_t cpu)
{
	uint32_t *known = tid ? kt_map_get(&follower->handles, tid) :
				&follower->cpus.at[cpu].idle_plus_one;

	follower->out_of_memory |= !known;
	if (known && !*known)
		*known = 1 + new_thread(follower, tid);
	return known ? *known - 1 : 0;
}

static void forget(struct kt_follower *follower, uint32_t tid)
{
	const uint32_t *known = kt_map_find(&follower->handles, tid);

	if (!known)
		return;
	if (!strncmp(follower->threads.at[*known - 1].news.id.comm, "irq/", 4))
		kt_map_clear(&follower->irq_threads);
	follower->out_of_memory |= !kt_vec_push(&follower->spare, *known - 1);
	kt_map_remove(&follower->handles, tid);
}

static void put_edge(struct kt_follower *follower, const struct kt_event *at,
		     enum kt_edge_kind kind, uint32_t flags, uint32_t arg, uint64_t id)
{
	*follower->out++ =
		(struct kt_event){ at->time, at->cpu, KT_EVENT_EDGE, kind, flags, arg, id };
}

static void announce(struct kt_follower *follower, const struct kt_event *at, uint32_t handle)
{
	struct kt_followed *thread = &follower->threads.at[handle];
	struct kt_thread_news *news = &follower->news.at[follower->news.count];

	if (thread->told)
		return;
	follower->news.count++;
	*news = thread->news;
	*follower->out++ = (struct kt_event){ at->time, at->cpu, KT_EVENT_THREAD, .id = handle,
					      .thread = news };
	thread->told = true;
	thread->news.fresh = false;
}

/* Only its name tells what kind of thread it is. */
static void rename_thread(struct kt_follower *follower, struct kt_followed *thread,
			  const char *name)
{
	struct kt_thread_news *news = &thread->news;

	if (!strncmp(news->id.comm, name, sizeof(news->id.comm) - 1) ||
	    news->kind == KT_THREAD_IDLE)
		return;
	snprintf(news->id.comm, sizeof(news->id.comm), "%.15s", name);
	thread->told = false;
	if (!strncmp(name, "irq/", 4))
		kt_map_clear(&follower->irq_threads);
	if (!strncmp(name, "kworker/", 8) || !strncmp(name, "ksoftirqd/", 10)) {
		news->kind = name[1] == 'w' ? KT_THREAD_WORKER : KT_THREAD_SOFTIRQ;
		news->fresh = true;
	}
}

/* Without switches, this is the only way to learn of another thread, and no loss. */
static void seat(struct kt_follower *follower, struct kt_followed_cpu *cpu,
		 const struct kt_event *at, uint32_t tid, uint32_t pid)
{
	uint32_t handle = handle_of(follower, tid, at->cpu);
	struct kt_followed *thread = &follower->threads.at[handle];

	if (pid && !thread->news.id.pid) {
		thread->news.id.pid = pid;
		thread->told = false;
	}
	announce(follower, at, handle);
	if (!cpu->on) {
		put_edge(follower, at, KT_EDGE_OPEN, 0, 0, handle);
		follower->out[-1].time = cpu->last || !follower->start ? at->time : follower->start;
	} else if (has_switches(follower)) {
		thread->in_softirq = follower->threads.at[cpu->handle].in_softirq;
		follower->threads.at[cpu->handle].in_softirq = false;
		put_edge(follower, at, KT_EDGE_FOUND, 0, 0, handle);
	} else {
		/* A worker that is back has run its item since the last edge; else the other thread
		 * has run. */
		if (!thread->in_job)
			put_edge(follower, at, KT_EDGE_SETTLE, 0, 0, 0);
		put_edge(follower, at, KT_EDGE_FOUND, KT_FOUND_OFFLINE, 0, handle);
	}
	cpu->on = OPEN | tid;
	cpu->handle = handle;
}

static void follow_switch(struct kt_follower *follower, struct kt_followed_cpu *cpu,
			  const struct kt_event *edge)
{
	uint32_t tid = edge->id, handle = handle_of(follower, tid, edge->cpu);
	struct kt_followed *next = &follower->threads.at[handle];

	if (next->comm != edge->arg) {
		next->comm = edge->arg;
		rename_thread(follower, next, kt_intern_at(&follower->taps->comms, edge->arg));
	}
	next->kicked = false;
	announce(follower, edge, handle);
	put_edge(follower, edge, KT_EDGE_SWITCH, edge->flags, 0, handle);
	if (edge->flags == KT_LEAVE_DEAD && edge->on.tid != tid)
		forget(follower, edge->on.tid);
	cpu->on = OPEN | tid;
	cpu->handle = handle;
}

static const struct irq_thread *thread_of_handler(struct kt_follower *follower, uint32_t handler)
{
	struct irq_thread *found = kt_map_get(&follower->irq_threads, handler);
	struct kt_work work = follower->taps->catalog->works.at[handler];
	char comm[KT_TITLE_MAX];

	if (!found || found->work_plus_one)
		return found;
	snprintf(comm, sizeof(comm), "irq/%u-%s", work.irq, work.name);
	kt_trim_comm(comm);
	work.form = KT_FORM_IRQ_THREAD;
	*found = (struct irq_thread){ KT_NONE,
				      1 + kt_catalog_add_work(follower->taps->catalog, &work) };
	kt_map_each(const uint32_t, known, &follower->handles)
		if (!strcmp(follower->threads.at[*known - 1].news.id.comm, comm))
			found->handle = *known - 1;
	return found->work_plus_one ? found : NULL;
}

/* The kernel's own flag is not in the file, so a thread gets one more run for each turn at most. */
static void kick(struct kt_follower *follower, const struct kt_event *edge)
{
	const struct irq_thread *found = thread_of_handler(follower, edge->arg);
	struct kt_followed *thread;

	follower->out_of_memory |= !found;
	if (!found || found->handle == KT_NONE)
		return;
	thread = &follower->threads.at[found->handle];
	announce(follower, edge, found->handle);
	put_edge(follower, edge, KT_EDGE_KICK, thread->kicked ? 0 : KT_KICK_FRESH,
		 found->work_plus_one - 1, found->handle);
	thread->kicked = true;
}

static void follow_work(struct kt_follower *follower, struct kt_followed *thread,
			const struct kt_event *edge)
{
	struct kt_event *out = follower->out++;

	*out = *edge;
	if (!thread->in_softirq) {
		thread->in_job = edge->kind == KT_EDGE_WORK_BEGIN;
	} else if (edge->kind == KT_EDGE_WORK_END) {
		out->kind = KT_EDGE_ITEM_END;
	} else {
		out->kind = KT_EDGE_ITEM_BEGIN;
		out->arg = kt_taps_function(follower->taps, KT_FORM_BH_WORK,
					    follower->taps->catalog->works.at[edge->arg].function);
		follower->out_of_memory |= out->arg == KT_NONE;
	}
}

static void follow_rare_edge(struct kt_follower *follower, struct kt_followed_cpu *cpu,
			     const struct kt_event *edge)
{
	uint32_t handle;

	switch (edge->kind) {
	case KT_EDGE_SWITCH:
		follow_switch(follower, cpu, edge);
		return;
	case KT_EDGE_WAKE:
		handle = handle_of(follower, edge->id, edge->cpu);
		announce(follower, edge, handle);
		if (has_switches(follower))
			put_edge(follower, edge, KT_EDGE_WAKE, 0, edge->arg, handle);
		return;
	case KT_EDGE_WORK_BEGIN:
	case KT_EDGE_WORK_END:
		follow_work(follower, &follower->threads.at[cpu->handle], edge);
		return;
	case KT_EDGE_ACTIVATE:
		if (!(follower->taps->groups & KT_BIT(KT_TAP_QUEUEING)))
			put_edge(follower, edge, KT_EDGE_QUEUE, 0, 0, edge->id);
		break;
	}
	*follower->out++ = *edge;
	if (edge->kind == KT_EDGE_IRQ_END && edge->flags & KT_IRQ_WOKE_THREAD &&
	    has_switches(follower))
		kick(follower, edge);
}

static void follow_task(struct kt_follower *follower, const struct kt_event *event)
{
	const struct kt_task_news *task = event->task;
	const uint32_t *parent = event->type == KT_EVENT_FORK ?
					 kt_map_find(&follower->handles, task->parent_tid) :
					 NULL;
	struct kt_followed *thread;
	char comm[KT_COMM_SIZE];
	uint32_t handle;
	bool told;

	snprintf(comm, sizeof(comm), "%s",
		 parent ? follower->threads.at[*parent - 1].news.id.comm : task->comm);
	kt_trim_comm(comm);
	handle = handle_of(follower, task->tid, event->cpu);
	thread = &follower->threads.at[handle];
	told = thread->told;
	thread->told &= thread->news.id.pid == task->pid;
	thread->news.id.pid = task->pid;
	thread->comm = KT_NONE;
	if (*comm)
		rename_thread(follower, thread, comm);
	if (told)
		announce(follower, event, handle);
}

static void follow_other(struct kt_follower *follower, struct kt_followed_cpu *cpu,
			 const struct kt_event *event)
{
	if ((event->type == KT_EVENT_COMM || event->type == KT_EVENT_FORK) && event->task->tid) {
		follow_task(follower, event);
	} else if (event->type == KT_EVENT_EXIT && !has_switches(follower)) {
		forget(follower, event->task->tid);
	} else if (event->type == KT_EVENT_LOST && event->arg == KT_LOSS_RING_FULL && cpu->on) {
		put_edge(follower, &(struct kt_event){ cpu->last, event->cpu }, KT_EDGE_GAP, 0, 0,
			 0);
		follower->threads.at[cpu->handle].in_softirq = false;
		cpu->on = 0;
	} else if (event->type == KT_EVENT_SAMPLE && event->cpu != KT_NO_CPU &&
		   event->sample->tid != KT_NONE && event->time >= cpu->last &&
		   (!cpu->on ||
		    (!has_switches(follower) && cpu->on != (OPEN | event->sample->tid)))) {
		seat(follower, cpu, event, event->sample->tid, event->sample->pid);
		cpu->last = event->time;
	}
	*follower->out++ = *event;
}

#define COMMON_KINDS \
	(KT_BIT(KT_EDGE_RAISE) | KT_BIT(KT_EDGE_SOFTIRQ_BEGIN) | KT_BIT(KT_EDGE_SOFTIRQ_END))

/* Follows the edges that need no change, and returns the first event that does. */
static const struct kt_event *pass(struct kt_follower *follower, const struct kt_event *event,
				   const struct kt_event *end)
{
	struct kt_followed_cpu *cpus = follower->cpus.at;
	struct kt_followed *threads = follower->threads.at;

	for (; event < end && event->type == KT_EVENT_EDGE && KT_BIT(event->kind) & COMMON_KINDS;
	     event++) {
		struct kt_followed_cpu *cpu = &cpus[event->cpu];

		if (KT_RARELY(event->time < cpu->last || cpu->on != (OPEN | event->on.tid)))
			break;
		cpu->last = event->time;
		if (event->kind != KT_EDGE_RAISE)
			threads[cpu->handle].in_softirq = event->kind == KT_EDGE_SOFTIRQ_BEGIN;
	}
	return event;
}

/* False if it has only made way for the event. */
static bool follow(struct kt_follower *follower, const struct kt_event *event)
{
	struct kt_followed_cpu *cpu = &follower->cpus.at[event->cpu];

	if (event->type != KT_EVENT_EDGE) {
		follow_other(follower, cpu, event);
	} else if (event->time < cpu->last) {
		*follower->out++ = (struct kt_event){ cpu->last, KT_NO_CPU, KT_EVENT_LOST,
						      .arg = KT_LOSS_LATE, .id = 1 };
	} else if (cpu->on != (OPEN | event->on.tid)) {
		seat(follower, cpu, event, event->on.tid, event->on.pid);
		return false;
	} else {
		cpu->last = event->time;
		follow_rare_edge(follower, cpu, event);
	}
	return true;
}

bool kt_follower_follow(struct kt_follower *follower, struct kt_event **events, size_t *count)
{
	const struct kt_event *event = *events, *end = event + *count;

	follower->out = follower->events.at;
	follower->news.count = 0;
	while (event < end) {
		const struct kt_event *next = pass(follower, event, end);

		if (next == end && follower->out == follower->events.at && event == *events)
			return true;
		while (event < next)
			*follower->out++ = *event++;
		event += event < end && follow(follower, event);
	}
	*events = follower->events.at;
	*count = follower->out - follower->events.at;
	return !follower->out_of_memory;
}

void kt_follower_close(struct kt_follower *follower, struct kt_event **events, size_t *count)
{
	_Static_assert(KT_NO_CPU <= KT_RUN_EVENTS * MOST_EVENTS, "room for an edge of each CPU");

	follower->out = *events = follower->events.at;
	for (uint16_t number = 0; number < KT_NO_CPU; number++) {
		struct kt_followed_cpu *cpu = &follower->cpus.at[number];

		if (cpu->on)
			put_edge(follower, &(struct kt_event){ cpu->last, number }, KT_EDGE_CLOSE,
				 0, 0, 0);
		cpu->on = 0;
	}
	*count = follower->out - *events;
}
