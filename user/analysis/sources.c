#include "analysis/origins.h"

#define FIRST_STEP (10 * KT_MS)
/* A long span is charged in pieces, so that each falls into its own step and window. */
#define SETTLE_EVERY (5 * KT_MS)
/* The timer of cpu-clock, which is ktoll's own doing. */
#define SAMPLER_CALLBACK "perf_swevent_hrtimer"

void kt_sources_reset(struct kt_sources *sources, uint64_t start)
{
	sources->start = start;
	sources->now = sources->now ? MAX(sources->now, start) : 0;
	sources->step_ns = FIRST_STEP;
	sources->overflows = 0;
	kt_vec_each(source, &sources->all)
		*source = (struct kt_source){ source->work, source->is_device };
	kt_origins_forget_parties(sources->origins);
	kt_intern_clear(&sources->tie_keys);
	kt_intern_clear(&sources->party_keys);
	kt_vec_free(&sources->ties);
	kt_vec_free(&sources->parties);
}

void kt_sources_destroy(struct kt_sources *sources)
{
	struct kt_origins *origins = sources ? sources->origins : NULL;

	if (!sources)
		return;
	kt_sources_reset(sources, 0);
	kt_vec_free(&sources->all);
	kt_vec_free(&origins->of_works);
	kt_vec_free(&origins->cpus);
	kt_map_clear(&origins->of_lines);
	kt_map_clear(&origins->queued);
	kt_map_clear(&origins->runs);
	kt_map_clear(&origins->waiters);
	free(origins);
	free(sources);
}

/* Adds to a tie. It is lent until the next call, and NULL once memory has run out. */
static struct kt_tie *tie(struct kt_sources *sources, struct kt_tie_key key, uint64_t count,
			  uint64_t ns)
{
	uint32_t *recent = &sources->recent_ties[(key.source * 29 + key.what * 8 + key.kind) %
						 KT_COUNT(sources->recent_ties)];
	struct kt_tie *found = *recent < sources->ties.count ? &sources->ties.at[*recent] : NULL;

	if (sources->out_of_memory)
		return NULL;
	if (!found || found->key.source != key.source || found->key.kind != key.kind ||
	    found->key.what != key.what || found->key.other != key.other) {
		*recent =
			kt_intern(&sources->tie_keys,
				  &(struct kt_tie_key){ key.source, key.kind, key.what, key.other },
				  sizeof(key));
		found = *recent == KT_NONE ? NULL : kt_vec_reach(&sources->ties, *recent);
		sources->out_of_memory = !found;
		if (!found)
			return NULL;
		found->key = key;
	}
	found->count += count;
	found->ns += ns;
	return found;
}

static bool counts(const struct kt_sources *sources, uint32_t cpu)
{
	return sources->now >= sources->start && kt_cpus_select(sources->cpus, cpu);
}

/* The steps grow longer with the page. */
static void fit_steps(struct kt_sources *sources)
{
	while (kt_elapsed(sources->start, sources->now) / sources->step_ns >= KT_SOURCE_STEPS) {
		sources->step_ns *= 2;
		kt_vec_each(each, &sources->all) {
			for (size_t i = 1; i < KT_SOURCE_STEPS; i++) {
				each->steps[i / 2].arrivals += each->steps[i].arrivals;
				each->steps[i / 2].ns += each->steps[i].ns;
				each->steps[i] = (struct kt_source_step){ 0 };
			}
		}
	}
}

static struct kt_source_step *step_of(struct kt_sources *sources, uint32_t source)
{
	fit_steps(sources);
	return &sources->all.at[source].steps[(sources->now - sources->start) / sources->step_ns];
}

/* An interrupt that has come for the sampler alone is ktoll's doing, and no source's. */
static bool is_our_own(const struct kt_sources *sources, uint32_t number)
{
	const struct kt_origins *origins = sources->origins;

	return number < origins->cpus.count && origins->cpus.at[number].sampler_ns &&
	       !origins->cpus.at[number].has_others && kt_replay_irq(sources->replay, number);
}

static void arrive(struct kt_sources *sources, uint32_t number, uint32_t cpu, uint64_t time)
{
	struct kt_tie *on = tie(sources, (struct kt_tie_key){ number, KT_TIE_CPU, cpu }, 1, 0);
	struct kt_source *source;

	if (!on)
		return;
	source = &sources->all.at[number];
	source->arrivals++;
	step_of(sources, number)->arrivals++;
	if (on->cpu.arrived)
		kt_dist_add(&source->gaps, kt_elapsed(on->cpu.arrived, time), time);
	on->cpu.arrived = time;
}

static double window_share(const struct kt_tie *on, uint64_t least_ns)
{
	uint64_t length = MAX(kt_elapsed(on->cpu.window_start, on->cpu.window_end), least_ns);

	return MIN((double)on->cpu.window_ns / (double)MAX(length, 1), 1);
}

double kt_tie_peak(const struct kt_tie *cpu, uint64_t page_ns)
{
	return MAX(cpu->cpu.peak, window_share(cpu, MIN(page_ns, KT_SOURCE_WINDOW)));
}

static void spend(struct kt_sources *sources, uint32_t source, const struct kt_span *span,
		  uint64_t ns)
{
	struct kt_tie *on =
		tie(sources, (struct kt_tie_key){ source, KT_TIE_CPU, span->cpu }, 0, ns);

	if (!on)
		return;
	step_of(sources, source)->ns += ns;
	if (!on->cpu.window_start || span->begin >= on->cpu.window_start + KT_SOURCE_WINDOW) {
		on->cpu.peak = kt_tie_peak(on, KT_SOURCE_WINDOW);
		on->cpu.window_start = span->begin;
		on->cpu.window_ns = 0;
	}
	on->cpu.window_ns += ns;
	on->cpu.window_end = span->end;
}

static void pay(struct kt_sources *sources, uint32_t source,
		const struct kt_replayed_thread *thread, uint64_t toll_ns, uint64_t behind_ns)
{
	uint8_t kind = thread->reading.thread.kind;
	struct kt_tie *paid;

	/* These only serve kernel work. */
	if (kind == KT_THREAD_IRQ || kind == KT_THREAD_SOFTIRQ)
		return;
	paid = tie(sources,
		   (struct kt_tie_key){ source, KT_TIE_PAID,
					kt_party_of(sources, thread, KT_NONE) },
		   0, toll_ns);
	if (paid)
		paid->behind_ns += behind_ns;
}

static bool on_blame(void *context, const struct kt_replayed_thread *thread, uint32_t cpu,
		     const struct kt_blamed *blamed)
{
	struct kt_sources *sources = context;
	bool is_toll = blamed->blame == KT_BLAME_TOLL;

	if (counts(sources, cpu) && !(is_toll && is_our_own(sources, cpu)))
		pay(sources, kt_owner_of_run(sources, cpu, blamed->taker), thread,
		    is_toll ? blamed->ns : 0, is_toll ? 0 : blamed->ns);
	return !sources->out_of_memory;
}

/* A softirq that a task runs by its own call holds up whoever waits for that CPU. */
static void start_waiting(struct kt_sources *sources, uint64_t handle, uint32_t number)
{
	const struct kt_origin_cpu *cpu = kt_origin_cpu(sources, number);
	struct kt_waiter *waiter = kt_map_get(&sources->origins->waiters, handle);

	if (cpu && waiter)
		*waiter = (struct kt_waiter){ number, cpu->clocks };
	sources->out_of_memory |= !waiter;
}

static void end_waiting(struct kt_sources *sources, uint64_t handle)
{
	const struct kt_replayed_thread *thread = kt_replay_thread_of(sources->replay, handle);
	struct kt_waiter *waiter = kt_map_find(&sources->origins->waiters, handle);
	const struct kt_origin_cpu *cpu;

	if (!thread || !waiter || thread->reading.thread.state != KT_WAITING ||
	    !counts(sources, waiter->cpu))
		return;
	cpu = &sources->origins->cpus.at[waiter->cpu];
	for (int i = 0; i < KT_SOFTIRQS; i++)
		if (cpu->clocks.ns[i] != waiter->clocks.ns[i])
			pay(sources, cpu->clock_sources[i], thread, 0,
			    cpu->clocks.ns[i] - waiter->clocks.ns[i]);
}

static void tie_to_askers(struct kt_sources *sources, uint32_t cpu, uint32_t work, uint64_t count,
			  uint64_t ns)
{
	struct kt_origin origin = kt_origin_of_run(sources, cpu, work);

	if (origin.source != KT_NONE && origin.source != kt_source_of(sources, work))
		tie(sources, (struct kt_tie_key){ origin.source, KT_TIE_SET_OFF, work }, count, ns);
	if (origin.party != KT_NONE)
		tie(sources,
		    (struct kt_tie_key){ kt_owner_of_run(sources, cpu, work), KT_TIE_CAUSED,
					 origin.party },
		    count, ns);
}

static bool on_charge(void *context, const struct kt_span *span)
{
	struct kt_sources *sources = context;
	struct kt_origin_cpu *cpu = kt_origin_cpu(sources, span->cpu);
	uint8_t thread_kind = span->thread->reading.thread.kind;
	uint64_t ns = span->self_ns;
	struct kt_source *source;
	uint32_t own, owner;
	enum kt_form form;
	bool is_soft;

	if (!cpu || !counts(sources, span->cpu) || is_our_own(sources, span->cpu))
		return cpu;
	own = kt_source_of(sources, span->work);
	owner = kt_owner_of_run(sources, span->cpu, span->work);
	if (sources->out_of_memory)
		return false;

	source = &sources->all.at[owner];
	form = sources->catalog->works.at[span->work].form;
	is_soft = form >= KT_FORM_SOFTIRQ && form <= KT_FORM_BH_WORK;
	if (kt_replay_irq(sources->replay, span->cpu))
		ns = kt_elapsed(cpu->sampler_ns, ns);
	*(owner == own ? &source->own_ns : &source->set_off_ns) += ns;
	if (is_soft && thread_kind == KT_THREAD_SOFTIRQ) {
		source->handed_off_ns += ns;

	} else if (is_soft && thread_kind == KT_THREAD_PLAIN &&
		   kt_replay_is_inline(sources->replay, span->cpu)) {
		cpu->clocks.ns[cpu->vector] += ns;
		cpu->clock_sources[cpu->vector] = owner;
	}
	spend(sources, owner, span, ns);
	tie_to_askers(sources, span->cpu, span->work, 0, ns);
	return !sources->out_of_memory;
}

static void send_ipi(struct kt_sources *sources, const struct kt_event *edge, uint32_t work)
{
	const struct kt_replayed_thread *thread = kt_replay_thread(sources->replay, edge->cpu);
	uint32_t party;

	/* A softirq that a task runs by its own call is that task's doing. */
	if (work == KT_DOING_TASK || (!kt_replay_irq(sources->replay, edge->cpu) &&
				      kt_replay_is_inline(sources->replay, edge->cpu) &&
				      thread->reading.thread.kind == KT_THREAD_PLAIN))
		party = kt_party_of(sources, thread, KT_NONE);
	else if (work < sources->catalog->works.count)
		party = kt_party_of(sources, NULL, work);
	else
		return;
	tie(sources, (struct kt_tie_key){ KT_NONE, KT_TIE_SENT, party, edge->arg }, 1, 0);
}

/* What the running work does is its owner's. */
static void act(struct kt_sources *sources, struct kt_origin_cpu *cpu, const struct kt_event *edge,
		uint32_t work)
{
	const struct kt_replayed_thread *woken;
	struct kt_tie_key key = { kt_owner_of_run(sources, edge->cpu, work), .what = edge->arg };
	struct kt_tie *poll;

	if (edge->kind == KT_EDGE_WAKE || edge->kind == KT_EDGE_KICK) {
		woken = kt_replay_thread_of(sources->replay, edge->id);
		if (!woken)
			return;
		key.kind = KT_TIE_WOKE;
		key.what = kt_party_of(sources, woken, KT_NONE);
		tie(sources, key, 1, 0);
	} else if (edge->kind == KT_EDGE_POLL) {
		key.kind = KT_TIE_POLL;
		poll = tie(sources, key, 1, 0);
		if (poll)
			poll->packets += edge->id;
	} else if (!strcmp(sources->catalog->works.at[edge->arg].name, SAMPLER_CALLBACK)) {
		cpu->sampler_ns += edge->id;
	} else {
		cpu->has_others = true;
		key.kind = KT_TIE_CALLBACK;
		key.other = edge->flags % KT_CALLBACKS;
		tie(sources, key, 1, edge->id);
	}
}

static void begin_run(struct kt_sources *sources, const struct kt_event *edge)
{
	uint8_t thread_kind = kt_replay_thread(sources->replay, edge->cpu)->reading.thread.kind;
	uint32_t owner = kt_owner_of_run(sources, edge->cpu, edge->arg);

	if (owner == kt_source_of(sources, edge->arg))
		arrive(sources, owner, edge->cpu, edge->time);
	if (owner != KT_NONE && edge->kind == KT_EDGE_SOFTIRQ_BEGIN &&
	    thread_kind == KT_THREAD_SOFTIRQ)
		sources->all.at[owner].handed_off_runs++;
	tie_to_askers(sources, edge->cpu, edge->arg, 1, 0);
}

static void count_edge(struct kt_sources *sources, struct kt_origin_cpu *cpu,
		       const struct kt_event *edge)
{
	const struct kt_open *irq;
	uint32_t work;

	switch (edge->kind) {
	case KT_EDGE_IRQ_END:
		irq = kt_replay_irq(sources->replay, edge->cpu);
		/* The last handler of a shared line counts for all. */
		if (irq && !is_our_own(sources, edge->cpu) &&
		    (edge->flags & KT_IRQ_LAST ||
		     sources->catalog->works.at[irq->row].irq == KT_NONE))
			arrive(sources, kt_source_of(sources, irq->row), edge->cpu, irq->begin);
		break;
	case KT_EDGE_SOFTIRQ_BEGIN:
	case KT_EDGE_ITEM_BEGIN:
	case KT_EDGE_WORK_BEGIN:
		begin_run(sources, edge);
		break;
	case KT_EDGE_KICK:
		/* The kernel wakes the thread once the handler's span has ended. */
		if (edge->flags & KT_KICK_FRESH)
			act(sources, cpu, edge, edge->arg);
		break;
	case KT_EDGE_WAKE:
	case KT_EDGE_POLL:
	case KT_EDGE_CALLBACK:
		work = kt_innermost(sources, edge->cpu);
		if (work < sources->catalog->works.count)
			act(sources, cpu, edge, work);
		break;
	}
}

bool kt_sources_settle(struct kt_sources *sources, uint64_t end)
{
	sources->start = sources->start ?: end;
	sources->now = MAX(sources->now, end);
	kt_replay_settle_all(sources->replay, end);
	fit_steps(sources);
	return !sources->out_of_memory;
}

bool kt_sources_edge(struct kt_sources *sources, const struct kt_event *edge)
{
	struct kt_origin_cpu *cpu = kt_origin_cpu(sources, edge->cpu);

	sources->start = sources->start ?: edge->time;
	if (sources->now < sources->start && edge->time >= sources->start)
		kt_replay_settle_all(sources->replay, sources->start);
	sources->now = MAX(sources->now, edge->time);
	if (sources->now - sources->settled >= SETTLE_EVERY)
		kt_replay_settle_all(sources->replay, sources->settled = sources->now);
	if (!cpu || !kt_replay_thread(sources->replay, edge->cpu))
		return cpu;
	kt_origins_edge(sources, cpu, edge);
	if (counts(sources, edge->cpu))
		count_edge(sources, cpu, edge);
	if (edge->kind == KT_EDGE_IRQ_BEGIN) {
		cpu->sampler_ns = 0;
		cpu->has_others = false;
	} else if (edge->kind == KT_EDGE_SEND) {
		if (counts(sources, (uint32_t)edge->id))
			send_ipi(sources, edge, kt_innermost(sources, edge->cpu));
	} else if (edge->kind == KT_EDGE_WAKE) {
		start_waiting(sources, edge->id, edge->arg);
	} else if (edge->kind == KT_EDGE_SWITCH) {
		end_waiting(sources, edge->id);
		if (edge->flags == KT_LEAVE_RUNNABLE)
			start_waiting(sources, kt_replay_handle(sources->replay, edge->cpu),
				      edge->cpu);
	}
	return !sources->out_of_memory;
}

struct kt_sources *kt_sources_create(const struct kt_catalog *catalog, const struct kt_cpus *cpus,
				     uint64_t start)
{
	struct kt_sources *sources = malloc(sizeof(*sources));
	struct kt_origins *origins = malloc(sizeof(*origins));

	if (!sources || !origins) {
		free(sources);
		free(origins);
		return NULL;
	}
	*origins = (struct kt_origins){ .of_lines = KT_MAP_OF(uint32_t),
					.queued = KT_MAP_OF(struct kt_origin),
					.runs = KT_MAP_OF(struct kt_origin),
					.waiters = KT_MAP_OF(struct kt_waiter) };
	*sources = (struct kt_sources){ catalog, NULL, cpus, .origins = origins,
					.watcher = { on_charge, on_blame, sources } };
	kt_sources_reset(sources, start);
	return sources;
}
