#include "analysis/slices.h"

#include "analysis/replay_state.h"

/* These begin and end nothing. */
#define IDLE_KINDS                                                                     \
	(KT_BIT(KT_EDGE_KICK) | KT_BIT(KT_EDGE_RAISE) | KT_BIT(KT_EDGE_QUEUE) |        \
	 KT_BIT(KT_EDGE_ACTIVATE) | KT_BIT(KT_EDGE_WAKE) | KT_BIT(KT_EDGE_THROTTLED) | \
	 KT_BIT(KT_EDGE_CALLBACK) | KT_BIT(KT_EDGE_SEND) | KT_BIT(KT_EDGE_POLL))
#define UNWANTED 1

void kt_slices_deinit(struct kt_slices *slices)
{
	kt_vec_each(cpu, &slices->cpus)
		kt_vec_free(&cpu->loads);
	kt_vec_free(&slices->cpus);
	kt_vec_free(&slices->of_works);
	kt_vec_free(&slices->of_threads);
	kt_intern_clear(&slices->subjects);
}

const char *kt_subject_name(const struct kt_slices *slices, uint32_t number,
			    char title[KT_TITLE_MAX])
{
	const struct kt_subject *subject = kt_subject(slices, number);

	if (subject->work == KT_DOING_UNKNOWN)
		return "[edges lost]";
	return subject->work == KT_DOING_TASK ?
		       subject->comm :
		       kt_work_title(&slices->catalog->works.at[subject->work], title);
}

enum kt_class kt_subject_class(const struct kt_slices *slices, uint32_t number)
{
	uint32_t work = kt_subject(slices, number)->work;

	return work == KT_DOING_UNKNOWN ? KT_CLASSES :
	       work == KT_DOING_TASK	? KT_CLASS_SCHED :
					  kt_form_class(slices->catalog->works.at[work].form);
}

static void double_steps(struct kt_slices *slices)
{
	slices->loads.shift++;
	slices->loads.cells = 0;
	kt_vec_each(cpu, &slices->cpus) {
		struct kt_load *loads = cpu->loads.at;

		for (size_t step = 1; step < cpu->loads.count; step++)
			for (int i = 0; i < KT_COLUMN_IDLE; i++)
				loads[step / 2].ns[i] =
					loads[step].ns[i] + (step % 2 ? loads[step / 2].ns[i] : 0);
		cpu->loads.count = howmany(cpu->loads.count, 2);
		slices->loads.cells += cpu->loads.count;
	}
}

/* The times count from the start. */
static __attribute__((noinline)) bool spread(struct kt_slices *slices, struct kt_sliced_cpu *cpu,
					     uint64_t from, uint64_t to)
{
	struct kt_loads *loads = &slices->loads;
	size_t last;

	while ((last = (to - 1) >> loads->shift) >= loads->most_steps ||
	       loads->cells - cpu->loads.count + last >= loads->most_cells)
		double_steps(slices);
	loads->cells += last + 1 - cpu->loads.count;
	if (!kt_vec_reach(&cpu->loads, last))
		return false;
	for (uint64_t next; from < to; from = next) {
		next = MIN(to - 1, from | ((1ULL << loads->shift) - 1)) + 1;
		cpu->loads.at[from >> loads->shift].ns[cpu->column] += next - from;
	}
	return true;
}

KT_INLINE bool pass_time(struct kt_slices *slices, struct kt_sliced_cpu *cpu, uint64_t time)
{
	uint64_t from = cpu->now - slices->start, to = time - slices->start;
	size_t step = from >> slices->loads.shift;

	if (time <= cpu->now)
		return true;
	cpu->now = time;
	if (!slices->started || cpu->column == KT_COLUMN_IDLE)
		return true;
	if (KT_RARELY(step >= cpu->loads.count || to >> slices->loads.shift != step))
		return spread(slices, cpu, from, to);
	cpu->loads.at[step].ns[cpu->column] += to - from;
	return true;
}

/* As `of_works` holds it, or 0 when memory runs out. */
static uint32_t add_subject(struct kt_slices *slices, const struct kt_subject *subject)
{
	uint32_t number = kt_intern(&slices->subjects, subject, sizeof(*subject));

	return number == KT_NONE ? 0 : number + 2;
}

KT_INLINE uint32_t subject_of_work(struct kt_slices *slices, uint32_t work)
{
	uint32_t *known = kt_vec_reach(&slices->of_works, work);

	if (KT_RARELY(known && !*known))
		*known = kt_filter_work(slices->filter, &slices->catalog->works.at[work]) ?
				 add_subject(slices, &(struct kt_subject){ work }) :
				 UNWANTED;
	return known ? *known : 0;
}

static uint32_t subject_of_thread(struct kt_slices *slices, const struct kt_host *host)
{
	const struct kt_thread_reading *thread = &host->thread->reading;
	const struct kt_filter *filter = slices->filter;
	struct kt_subject subject = { KT_DOING_TASK, thread->id.tid };
	uint32_t *known;

	if (!host->seeing)
		return add_subject(slices, &(struct kt_subject){ KT_DOING_UNKNOWN });
	known = kt_vec_reach(&slices->of_threads, host->cpu.thread);
	if (!known || *known)
		return known ? *known : 0;
	memcpy(subject.comm, thread->id.comm, strnlen(thread->id.comm, sizeof(subject.comm) - 1));
	return *known = filter->classes & KT_BIT(KT_CLASS_SCHED) &&
					kt_filter_name(filter, subject.comm) &&
					kt_filter_thread(filter, slices->catalog, &thread->id,
							 thread->cgroup) ?
				add_subject(slices, &subject) :
				UNWANTED;
}

KT_INLINE bool tell(struct kt_slices *slices, const struct kt_slice *slice, uint64_t end)
{
	return !slice->span_begin || slice->subject == KT_NONE || !slices->started ||
	       slices->on_slice(slices->context, slice, end);
}

KT_INLINE bool close_from(struct kt_slices *slices, struct kt_sliced_cpu *cpu, uint32_t depth)
{
	while (cpu->depths > depth) {
		struct kt_slice *slice = &cpu->open[--cpu->depths];

		if (!tell(slices, slice, cpu->now))
			return false;
		slice->span_begin = 0;
	}
	return true;
}

/* Returns how many depths there are. */
KT_INLINE uint32_t find_spans(const struct kt_slices *slices, const struct kt_host *host,
			      struct kt_open *turn, const struct kt_open *spans[KT_DEPTHS])
{
	uint32_t depths = KT_DEPTH_IRQ + MIN(host->cpu.irq_depth, KT_IRQ_DEPTH);

	spans[KT_DEPTH_TASK] = turn;
	*turn = (struct kt_open){ host->lost_sight, .wait_ns = KT_UNKNOWN };
	if (!host->seeing)
		return 1;
	if (host->thread->reading.thread.kind != KT_THREAD_IDLE &&
	    !(slices->catalog->lacks & KT_LACKS_SWITCHES))
		*turn = (struct kt_open){ host->cpu.switched, .wait_ns = host->thread->wait_ns };
	spans[KT_DEPTH_JOB] = &host->thread->reading.thread.job;
	spans[KT_DEPTH_SOFTIRQ] = &host->cpu.soft.vector;
	spans[KT_DEPTH_ITEM] = &host->cpu.soft.item;
	for (uint32_t depth = KT_DEPTH_IRQ; depth < depths; depth++)
		spans[depth] = &host->cpu.irq[depth - KT_DEPTH_IRQ];
	return depths;
}

KT_INLINE uint32_t column_of(const struct kt_host *host, const struct kt_sliced_cpu *cpu)
{
	if (cpu->depths > KT_DEPTH_SOFTIRQ)
		return cpu->depths > KT_DEPTH_IRQ ? KT_COLUMN_IRQ : KT_COLUMN_SOFTIRQ;
	if (cpu->depths > KT_DEPTH_JOB)
		return host->cpu.thread_kind == KT_THREAD_IRQ ? KT_COLUMN_IRQ : KT_COLUMN_WORKQUEUE;
	return cpu->depths && host->seeing ? KT_COLUMN_TASK : KT_COLUMN_IDLE;
}

static bool has_work(const struct kt_open *const spans[KT_DEPTHS], uint32_t depths)
{
	while (depths > 1 && !spans[depths - 1]->begin)
		depths--;
	return depths > 1;
}

/* The lowest depth of interrupts, if its slice goes on; or else 0. */
static uint32_t lasting_interrupt(const struct kt_sliced_cpu *cpu,
				  const struct kt_open *const spans[KT_DEPTHS], uint32_t depths)
{
	for (uint32_t depth = KT_DEPTH_SOFTIRQ; depth < depths; depth++)
		if (cpu->open[depth].span_begin)
			return spans[depth]->begin == cpu->open[depth].span_begin ? depth : 0;
	return 0;
}

/* With `anew`, the thread may be another than the open slice is of. */
KT_INLINE bool look(struct kt_slices *slices, const struct kt_host *host, uint64_t time, bool anew)
{
	struct kt_sliced_cpu *cpu = &slices->cpus.at[host->cpu.number];
	const struct kt_open *spans[KT_DEPTHS];
	struct kt_open turn;
	uint32_t depths = find_spans(slices, host, &turn, spans), depth = 0;

	/* A new name waits for the slices that lie on the thread's. */
	if (KT_RARELY(cpu->is_renamed) && (anew || !has_work(spans, depths))) {
		cpu->is_renamed = false;
		anew = true;
	}
	/* So does a switch that was missed, if it comes to light in an interrupt. */
	if (KT_RARELY(!anew && turn.begin != cpu->open->span_begin))
		depth = lasting_interrupt(cpu, spans, depths);
	if (!anew || (turn.begin && cpu->open->subject == subject_of_thread(slices, host) - 2))
		while (depth < depths && spans[depth]->begin == cpu->open[depth].span_begin)
			depth++;
	if (!pass_time(slices, cpu, time) || !close_from(slices, cpu, depth))
		return false;
	for (; depth < depths; depth++) {
		const struct kt_open *span = spans[depth];
		uint32_t subject;

		if (!span->begin)
			continue;
		subject = depth ? subject_of_work(slices, span->row) :
				  subject_of_thread(slices, host);
		cpu->open[depth] =
			(struct kt_slice){ cpu->now,
					   span->begin,
					   span->begin == cpu->now ? span->wait_ns : KT_UNKNOWN,
					   subject - 2,
					   host->cpu.number,
					   depth };
		cpu->depths = depth + 1;
		if (!subject || !tell(slices, &cpu->open[depth], 0))
			return false;
	}
	while (cpu->depths && !cpu->open[cpu->depths - 1].span_begin)
		cpu->depths--;
	cpu->column = column_of(host, cpu);
	return true;
}

static bool start(struct kt_slices *slices)
{
	slices->started = true;
	kt_vec_each(cpu, &slices->cpus) {
		cpu->now = slices->start;
		for (struct kt_slice *slice = cpu->open; slice < cpu->open + cpu->depths; slice++) {
			slice->begin = slices->start;
			slice->wait_ns = KT_UNKNOWN;
			if (!tell(slices, slice, 0))
				return false;
		}
	}
	return true;
}

static __attribute__((noinline)) bool prepare(struct kt_slices *slices, uint32_t cpu, uint64_t time)
{
	/* A recording starts at the mean of the times at which its CPUs did. */
	if (!slices->started && time && slices->start < slices->tally->start)
		slices->start = MAX(slices->start, MIN(time, slices->tally->start));
	if (!slices->started && slices->start && time >= slices->start && !start(slices))
		return false;
	while (slices->cpus.count <= cpu)
		if (!kt_vec_push(&slices->cpus,
				 (struct kt_sliced_cpu){ .column = KT_COLUMN_IDLE,
							 .now = slices->started * slices->start }))
			return false;
	return true;
}

/* A thread that gets another name gets another slice. */
static bool rename_thread(struct kt_slices *slices, const struct kt_replay *replay,
			  const struct kt_event *event)
{
	if (event->id >= slices->of_threads.count || !slices->of_threads.at[event->id])
		return true;
	slices->of_threads.at[event->id] = 0;
	kt_vec_each(place, &replay->hosts) {
		const struct kt_host *host = *place;

		if (host && host->seeing && host->cpu.thread == event->id &&
		    kt_cpus_select(&slices->filter->cpus, host->cpu.number)) {
			if (!prepare(slices, host->cpu.number, event->time))
				return false;
			slices->cpus.at[host->cpu.number].is_renamed = true;
			return look(slices, host, event->time, false);
		}
	}
	return true;
}

bool kt_slices_event(struct kt_slices *slices, const struct kt_replay *replay,
		     const struct kt_event *event)
{
	const struct kt_host *host;

	if (event->type != KT_EVENT_EDGE)
		return event->type != KT_EVENT_THREAD || rename_thread(slices, replay, event);
	host = event->cpu < replay->hosts.count ? replay->hosts.at[event->cpu] : NULL;
	if (KT_BIT(event->kind) & IDLE_KINDS || !host || !host->thread ||
	    !kt_cpus_select(&slices->filter->cpus, event->cpu))
		return true;
	if (KT_RARELY(!slices->started || event->cpu >= slices->cpus.count) &&
	    !prepare(slices, event->cpu, event->time))
		return false;
	return look(slices, host, event->time, event->kind == KT_EDGE_SWITCH);
}

bool kt_slices_end(struct kt_slices *slices)
{
	slices->start = slices->started ? slices->start : MAX(slices->start, slices->tally->start);
	if (!slices->started && !start(slices))
		return false;
	kt_vec_each(cpu, &slices->cpus)
		if (!pass_time(slices, cpu, slices->tally->end) || !close_from(slices, cpu, 0))
			return false;
	return true;
}
