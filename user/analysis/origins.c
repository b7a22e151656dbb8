#include "analysis/origins.h"

/* Cancelled work leaves its origin behind. At this many, they start afresh. */
#define QUEUED_MAX (1U << 18)

static void *checked(struct kt_sources *sources, void *pointer)
{
	sources->out_of_memory |= !pointer;
	return pointer;
}

struct kt_origin_cpu *kt_origin_cpu(struct kt_sources *sources, uint32_t number)
{
	struct kt_origin_cpu *cpu = checked(sources, kt_vec_reach(&sources->origins->cpus, number));

	if (cpu && !cpu->ready) {
		cpu->ready = true;
		cpu->of_vector = KT_NO_ORIGIN;
		for (int i = 0; i < KT_SOFTIRQS; i++)
			cpu->raised[i] = KT_NO_ORIGIN;
	}
	return cpu;
}

bool kt_is_ipi(const struct kt_work *work)
{
	if (work->form == KT_FORM_HANDLER)
		return !strcmp(work->name, "IPI");
	return work->form == KT_FORM_VECTOR &&
	       (!strcmp(work->name, "reschedule") || strstr(work->name, "call_function"));
}

/* On arm64 the timer and the IPIs have lines, as devices do. */
static bool is_device(const struct kt_work *work)
{
	return work->irq != KT_NONE && !kt_is_ipi(work) && strcmp(work->name, "arch_timer") != 0;
}

uint32_t kt_source_of(struct kt_sources *sources, uint32_t number)
{
	const struct kt_work *work = &sources->catalog->works.at[number];
	uint32_t *known = checked(sources, kt_vec_reach(&sources->origins->of_works, number)),
		 *line;

	if (!known || *known)
		return known ? *known - 1 : KT_NONE;
	line = work->irq == KT_NONE ? known : kt_map_get(&sources->origins->of_lines, work->irq);
	if (!line || (!*line &&
		      !kt_vec_push(&sources->all, (struct kt_source){ number, is_device(work) }))) {
		sources->out_of_memory = true;
		return KT_NONE;
	}
	*known = *line = *line ?: sources->all.count;
	return *known - 1;
}

uint32_t kt_party_of(struct kt_sources *sources, const struct kt_replayed_thread *thread,
		     uint32_t work)
{
	struct kt_party party = { .id.comm = KT_OTHER, KT_NONE, work };
	uint64_t key[2] = { UINT64_MAX, work };
	const uint64_t *last;
	uint32_t number;

	if (thread && thread->reading.thread.kind != KT_THREAD_OTHER) {
		uint64_t own[2] = { kt_thread_key(&thread->reading.id), thread->reading.cgroup };

		if (sources->parties.count < KT_TALLY_THREADS ||
		    kt_intern_find(&sources->party_keys, own, sizeof(own)) != KT_NONE) {
			party = (struct kt_party){ thread->reading.id, thread->reading.cgroup,
						   work };
			memcpy(key, own, sizeof(key));
		} else {
			sources->overflows++;
		}
	}
	last = sources->recent_party < sources->party_keys.strings.count ?
		       kt_intern_at(&sources->party_keys, sources->recent_party) :
		       NULL;
	number = sources->recent_party = last && last[0] == key[0] && last[1] == key[1] ?
						 sources->recent_party :
						 kt_intern(&sources->party_keys, key, sizeof(key));
	if (!checked(sources, number == KT_NONE ? NULL : kt_vec_reach(&sources->parties, number)))
		return KT_NONE;
	sources->parties.at[number] = party;
	return number;
}

struct kt_origin kt_origin_of_run(const struct kt_sources *sources, uint32_t cpu, uint32_t work)
{
	const struct kt_origin *origin =
		kt_map_find(&sources->origins->runs, (uint64_t)work << 32 | cpu);

	return origin ? *origin : KT_NO_ORIGIN;
}

uint32_t kt_owner_of_run(struct kt_sources *sources, uint32_t cpu, uint32_t work)
{
	uint32_t asker = kt_origin_of_run(sources, cpu, work).source;

	return asker != KT_NONE && sources->all.at[asker].is_device ? asker :
								      kt_source_of(sources, work);
}

uint32_t kt_innermost(const struct kt_sources *sources, uint32_t cpu)
{
	const struct kt_open *irq = kt_replay_irq(sources->replay, cpu);

	return irq ? irq->row : kt_replay_doing(sources->replay, cpu);
}

/* A softirq that raises itself again goes on with what the thread behind it asked for. */
static struct kt_origin asker(struct kt_sources *sources, uint32_t cpu)
{
	const struct kt_replayed_thread *thread = kt_replay_thread(sources->replay, cpu);
	uint32_t work = kt_innermost(sources, cpu);
	struct kt_origin origin = KT_NO_ORIGIN;

	if (work < sources->catalog->works.count) {
		origin.source = kt_owner_of_run(sources, cpu, work);
		if (sources->catalog->works.at[work].form == KT_FORM_SOFTIRQ)
			origin.party = kt_origin_of_run(sources, cpu, work).party;
	} else if (work == KT_DOING_TASK && thread->reading.thread.kind == KT_THREAD_PLAIN) {
		origin.party = kt_party_of(sources, thread, KT_NONE);
	}
	return origin;
}

static void keep(struct kt_sources *sources, struct kt_map *map, uint64_t key,
		 struct kt_origin origin)
{
	struct kt_origin *place = checked(sources, kt_map_get(map, key));

	if (place)
		*place = origin;
}

static struct kt_origin take_queued(struct kt_origins *origins, uint64_t id)
{
	const struct kt_origin *queued = kt_map_find(&origins->queued, id);
	struct kt_origin origin = queued ? *queued : KT_NO_ORIGIN;

	kt_map_remove(&origins->queued, id);
	return origin;
}

void kt_origins_edge(struct kt_sources *sources, struct kt_origin_cpu *cpu,
		     const struct kt_event *edge)
{
	struct kt_origins *origins = sources->origins;
	uint64_t run = (uint64_t)edge->arg << 32 | edge->cpu;
	uint32_t vector = edge->arg % KT_SOFTIRQS;

	if (edge->kind == KT_EDGE_RAISE && !(cpu->pending & KT_BIT(vector))) {
		cpu->pending |= KT_BIT(vector);
		cpu->raised[vector] = asker(sources, edge->cpu);
	} else if (edge->kind == KT_EDGE_QUEUE) {
		if (origins->queued.count >= QUEUED_MAX)
			kt_map_clear(&origins->queued);
		keep(sources, &origins->queued, edge->id, asker(sources, edge->cpu));
	} else if (edge->kind == KT_EDGE_SOFTIRQ_BEGIN) {
		cpu->vector = edge->id % KT_SOFTIRQS;
		cpu->pending &= ~KT_BIT(cpu->vector);
		cpu->of_vector = cpu->raised[cpu->vector];
		keep(sources, &origins->runs, run, cpu->of_vector);
	} else if (edge->kind == KT_EDGE_ITEM_BEGIN && !(edge->flags & KT_START_QUEUED)) {
		keep(sources, &origins->runs, run, cpu->of_vector);
	} else if (edge->kind == KT_EDGE_ITEM_BEGIN || edge->kind == KT_EDGE_WORK_BEGIN) {
		keep(sources, &origins->runs, run, take_queued(origins, edge->id));
	}
}

void kt_origins_forget_parties(struct kt_origins *origins)
{
	kt_map_each(struct kt_origin, origin, &origins->queued)
		origin->party = KT_NONE;
	kt_map_each(struct kt_origin, origin, &origins->runs)
		origin->party = KT_NONE;
	kt_vec_each(cpu, &origins->cpus) {
		cpu->of_vector.party = KT_NONE;
		for (int i = 0; i < KT_SOFTIRQS; i++)
			cpu->raised[i].party = KT_NONE;
	}
}
