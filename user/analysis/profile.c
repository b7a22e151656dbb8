#include "analysis/profile.h"

#include <string.h>

bool kt_profile_init(struct kt_profile *profile, const struct kt_profile_options *options)
{
	*profile = (struct kt_profile){
		.options = *options,
		.end = UINT64_MAX,
		.frames = { .tasks = &profile->tasks,
			    .kallsyms = options->kallsyms,
			    .carried = options->carried,
			    .catalog = options->catalog,
			    .symfs = options->symfs },
		.scratch = malloc(sizeof(struct kt_stack) + options->max_frames * sizeof(uint32_t)),
	};
	kt_tasks_init(&profile->tasks);
	return profile->scratch;
}

void kt_profile_deinit(struct kt_profile *profile)
{
	kt_profile_reset(profile);
	kt_frames_deinit(&profile->frames);
	kt_tasks_deinit(&profile->tasks);
	kt_vec_free(&profile->ticks);
	free(profile->scratch);
}

void kt_profile_reset(struct kt_profile *profile)
{
	kt_intern_clear(&profile->stacks);
	kt_vec_free(&profile->counts);
	kt_vec_free(&profile->totals);
	profile->taken = profile->samples = profile->inferred = 0;
}

uint32_t kt_profile_first_event(const struct kt_profile *profile)
{
	kt_vec_each(total, &profile->totals)
		if (total->count)
			return total - profile->totals.at;
	return 0;
}

static const struct kt_replayed_thread *thread_on(const struct kt_profile *profile, uint32_t cpu)
{
	return profile->options.replay ? kt_replay_thread(profile->options.replay, cpu) : NULL;
}

/* perf gives the id 0 to the idle task, and also to any thread outside our pid namespace. */
static const char *comm_of(const struct kt_profile *profile, uint32_t cpu,
			   const struct kt_sample *sample)
{
	const struct kt_replayed_thread *thread = thread_on(profile, cpu);
	const char *comm = sample ? kt_tasks_comm(&profile->tasks, sample->tid) : NULL;
	char number[16] = KT_UNNAMED;

	if (!comm &&
	    (thread ? thread->reading.thread.kind == KT_THREAD_IDLE : sample && !sample->tid))
		comm = "swapper";
	if (!comm && thread && *thread->reading.id.comm)
		comm = thread->reading.id.comm;
	if (!comm && sample && sample->tid)
		snprintf(number, sizeof(number), ":%d", (int)sample->tid);
	return kt_intern_text(&profile->options.catalog->texts, comm ?: number);
}

/* `sample` is NULL for an inferred one. */
static bool is_wanted(const struct kt_profile *profile, uint32_t cpu, uint32_t doing,
		      const struct kt_sample *sample)
{
	const struct kt_replayed_thread *thread = thread_on(profile, cpu);
	const struct kt_catalog *catalog = profile->options.catalog;
	const struct kt_filter *filter = profile->options.filter;
	struct kt_identity id = { .of_command = profile->options.sampling.pid };

	if (thread)
		id = thread->reading.id;
	else if (sample)
		id.pid = sample->pid, id.tid = sample->tid;
	if (!kt_cpus_select(&filter->cpus, cpu) ||
	    !kt_filter_thread(filter, catalog, &id, thread ? thread->reading.cgroup : KT_NONE))
		return false;
	if (doing < KT_DOING_UNKNOWN)
		return kt_filter_work(filter, &catalog->works.at[doing]);
	return filter->classes & KT_BIT(KT_CLASS_SCHED) &&
	       (!filter->name || (doing == KT_DOING_TASK &&
				  kt_filter_name(filter, comm_of(profile, cpu, sample) ?: "")));
}

/* The frames are in the scratch stack already. */
static bool count_stack(struct kt_profile *profile, const struct kt_stack *head, uint32_t depth,
			struct kt_samples samples)
{
	struct kt_samples *count, *total;

	*profile->scratch = *head;
	profile->latest = kt_intern(&profile->stacks, profile->scratch,
				    sizeof(*head) + depth * sizeof(uint32_t));
	if (!head->comm || profile->latest == KT_NONE)
		return false;
	count = kt_vec_reach(&profile->counts, profile->latest);
	total = kt_vec_reach(&profile->totals, head->event);
	if (!count || !total)
		return false;
	count->count += samples.count;
	count->weight += samples.weight;
	total->count += samples.count;
	total->weight += samples.weight;
	profile->samples += samples.count;
	profile->inferred += head->inferred ? samples.count : 0;
	return true;
}

static bool is_in_window(const struct kt_profile *profile, uint64_t time)
{
	return time >= profile->start && time <= profile->end;
}

static uint64_t period_of(const struct kt_profile *profile)
{
	return KT_SECOND / profile->options.sampling.hz;
}

static bool infer(struct kt_profile *profile, uint64_t time, uint32_t cpu, uint32_t work,
		  uint32_t samples)
{
	if (!samples || !is_in_window(profile, time) || !is_wanted(profile, cpu, work, NULL))
		return true;
	profile->scratch->frames[0] = kt_frames_inferred(&profile->frames, work);
	return profile->scratch->frames[0] != KT_NONE &&
	       count_stack(profile,
			   &(struct kt_stack){ comm_of(profile, cpu, NULL), work, cpu,
					       .inferred = 1 },
			   1, (struct kt_samples){ samples, samples * period_of(profile) });
}

/* A timer that follows a thread stops and starts with it, and keeps to no grid. */
static bool has_grid(const struct kt_profile *profile)
{
	return profile->options.replay && !profile->options.sampling.hardware &&
	       !profile->options.sampling.pid && !profile->options.sampling.events &&
	       !profile->options.sampling.thinned;
}

bool kt_profile_span(struct kt_profile *profile, const struct kt_span *span)
{
	enum kt_form form;

	if (span->work == KT_DOING_TASK || span->cpu >= profile->ticks.count)
		return true;
	form = profile->options.catalog->works.at[span->work].form;
	if (form != KT_FORM_HANDLER && form != KT_FORM_VECTOR)
		return true;
	return infer(profile, span->end, span->cpu, span->work,
		     kt_ticks_irq(&profile->ticks.at[span->cpu], period_of(profile), span->begin,
				  span->end));
}

/* A sample is stamped inside the interrupt that takes it, and shows what that interrupted. */
static uint32_t label(const struct kt_profile *profile, uint32_t cpu,
		      const struct kt_sample *sample)
{
	const struct kt_replay *replay = profile->options.replay;
	const struct kt_open *irq;

	if (!replay)
		return sample->tid ? KT_DOING_TASK : KT_DOING_IDLE;
	irq = kt_replay_irq(replay, cpu);
	/* Cycles come by NMI, which is no span; but on Arm they come by an ordinary handler. */
	if (irq && kt_sampling_event(&profile->options.sampling, sample->event).exact &&
	    strcmp(profile->options.catalog->works.at[irq->row].name, "arm-pmu") != 0)
		return irq->row;
	return kt_replay_doing(replay, cpu);
}

static bool add_frames(struct kt_profile *profile, const struct kt_sample *sample, uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++) {
		uint32_t frame = kt_frames_of_sample(&profile->frames, sample, i);

		if (frame == KT_NONE)
			return false;
		profile->scratch->frames[i] = frame;
	}
	return true;
}

static bool add_sample(struct kt_profile *profile, const struct kt_event *event)
{
	uint32_t depth = MIN(profile->options.sampling.kernel_frames_only ?
				     event->sample->kernel_frames :
				     event->sample->frames,
			     profile->options.sampling.stacks ? profile->options.max_frames : 1);
	uint32_t cpu = event->cpu, doing = label(profile, cpu, event->sample);
	bool genuine = true;

	profile->taken += is_in_window(profile, event->time);

	if (has_grid(profile)) {
		struct kt_ticks *ticks = kt_vec_reach(&profile->ticks, cpu);
		const struct kt_open *timer = kt_replay_irq(profile->options.replay, cpu);
		uint32_t held;

		if (!ticks)
			return false;
		held = kt_ticks_sample(ticks, period_of(profile),
				       timer ? timer->begin : event->time, event->time, &genuine);
		if (timer && !infer(profile, event->time, cpu, timer->row, held))
			return false;
		profile->latest = KT_NONE;
	}
	if (!genuine || !is_in_window(profile, event->time) ||
	    !is_wanted(profile, cpu, doing, event->sample))
		return true;
	return add_frames(profile, event->sample, depth) &&
	       count_stack(profile,
			   &(struct kt_stack){ comm_of(profile, cpu, event->sample), doing, cpu,
					       event->sample->event },
			   depth, (struct kt_samples){ 1, event->sample->period });
}

bool kt_profile_event(struct kt_profile *profile, const struct kt_event *event)
{
	profile->latest = KT_NONE;
	if (event->type == KT_EVENT_SAMPLE)
		return add_sample(profile, event);
	if (event->type == KT_EVENT_LOST && event->cpu < profile->ticks.count)
		profile->ticks.at[event->cpu] = (struct kt_ticks){ 0 };
	return kt_tasks_apply(&profile->tasks, event);
}
