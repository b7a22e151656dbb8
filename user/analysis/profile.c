#include "analysis/profile.h"

#include "analysis/sampled.h"

struct sleeper {
	uint64_t since;
	uint32_t stack;
};

bool kt_profile_init(struct kt_profile *profile, const struct kt_profile_options *options)
{
	uint32_t off_cpu = kt_sampling_find(&options->sampling, KT_ROLE_OFF_CPU);

	*profile = (struct kt_profile){
		.options = *options,
		.end = UINT64_MAX,
		.frames = { &profile->binaries, options->kallsyms, options->catalog,
			    options->naming },
		.timed_event = off_cpu == KT_NONE ?
				       KT_NONE :
				       kt_sampling_find(&options->sampling, KT_ROLE_CLOCK),
		.first_event = KT_NONE,
		.sleepers = KT_MAP_OF(struct sleeper),
		.scratch = malloc(sizeof(struct kt_stack) + KT_FRAMES_MAX * sizeof(uint32_t)),
	};
	if (profile->timed_event == KT_NONE)
		profile->timed_event = off_cpu;
	kt_binaries_init(&profile->binaries, options->carried ? options->kallsyms->boot : NULL,
			 options->carried, options->symfs);
	return profile->scratch;
}

void kt_profile_deinit(struct kt_profile *profile)
{
	kt_map_clear(&profile->sleepers);
	kt_profile_reset(profile);
	kt_unwinder_destroy(profile->unwinder);
	kt_frames_deinit(&profile->frames);
	kt_binaries_deinit(&profile->binaries);
	kt_vec_free(&profile->ticks);
	kt_vec_free(&profile->sites);
	free(profile->scratch);
}

static uint32_t add_stack(struct kt_profile *profile, const struct kt_stack *stack, uint32_t depth)
{
	uint32_t number =
		kt_intern(&profile->stacks, stack, sizeof(*stack) + depth * sizeof(uint32_t));

	return number != KT_NONE && kt_vec_reach(&profile->counts, number) ? number : KT_NONE;
}

static bool keep_stack(struct kt_profile *profile, const struct kt_intern *old, uint32_t *number)
{
	const struct kt_interned *stack = &old->strings.at[*number];

	*number = add_stack(profile, stack->bytes,
			    (stack->size - sizeof(struct kt_stack)) / sizeof(uint32_t));
	return *number != KT_NONE;
}

bool kt_profile_shed(struct kt_profile *profile, const struct kt_map *kept)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern old = profile->stacks;

	profile->stacks = (struct kt_intern){ 0 };
	kt_vec_free(&profile->counts);
	kt_map_each(struct sleeper, sleeper, &profile->sleepers)
		if (!keep_stack(profile, &old, &sleeper->stack))
			return false;
	kt_map_each(uint32_t, number, kept)
		if (!keep_stack(profile, &old, number))
			return false;
	return true;
}

bool kt_profile_reset(struct kt_profile *profile)
{
	profile->first_event = profile->samples ? kt_profile_first_event(profile) :
						  profile->first_event;
	kt_vec_free(&profile->totals);
	profile->taken = profile->samples = profile->inferred = 0;
	profile->marks = (struct kt_marks){ 0 };
	return kt_profile_shed(profile, &KT_MAP_OF(uint32_t));
}

uint32_t kt_profile_first_event(const struct kt_profile *profile)
{
	if (profile->first_event != KT_NONE)
		return profile->first_event;
	kt_vec_each(total, &profile->totals)
		if (total->count)
			return total - profile->totals.at;
	return 0;
}

uint32_t kt_profile_counterpart(const struct kt_profile *profile, const struct kt_profile *other)
{
	uint32_t first = kt_profile_first_event(profile), found = KT_NONE;
	const struct kt_sampled_event *event = &profile->options.sampling.events[first];

	for (uint32_t i = other->options.sampling.event_count; i--;) {
		const struct kt_sampled_event *candidate = &other->options.sampling.events[i];

		if (!kt_profile_total(other, i).count ||
		    (i == other->timed_event) != (first == profile->timed_event))
			continue;
		if (!strcmp(candidate->name, event->name))
			return i;
		found = candidate->is_cpu_time && event->is_cpu_time ? i : found;
	}
	return profile->samples && other->samples ? found : kt_profile_first_event(other);
}

const uint32_t *kt_profile_sites(struct kt_profile *profile, uint32_t number, uint32_t *depth)
{
	const struct kt_stack *stack = kt_profile_stack(profile, number, depth);
	const struct kt_frames *frames = &profile->frames;
	uint32_t *site;

	if (!kt_vec_reserve(&profile->sites,
			    1 + *depth * (frames->naming.inlined ? KT_INLINED_MAX : 1)))
		return NULL;
	site = profile->sites.at;
	for (uint32_t i = 0; i < *depth; i++) {
		struct kt_frame frame = frames->frames.at[stack->frames[i]];

		*site++ = frame.site;
		for (; frame.outer && frames->outer_sites.at[frame.outer] != KT_NONE; frame.outer++)
			*site++ = frames->outer_sites.at[frame.outer];
	}
	*depth = site - profile->sites.at;
	return profile->sites.at;
}

static const char *mapping_at(struct kt_profile *profile, const struct kt_sample *sample)
{
	const struct kt_tasks *tasks = &profile->binaries.tasks;
	const struct kt_region *region =
		kt_process_region(kt_tasks_process(tasks, sample->pid), sample->data_address);

	return kt_intern_text(&profile->options.catalog->texts,
			      region ? kt_object_title(kt_tasks_object(tasks, region->object)) :
			      sample->data_address > INT64_MAX ? KT_KERNEL_OBJECT :
								 KT_UNNAMED);
}

enum verdict { UNWANTED, WANTED, NO_MEMORY };

/* Fills in the scratch stack but for its frames. `sample` is NULL for an inferred one. */
static enum verdict begin_stack(struct kt_profile *profile, uint32_t cpu, uint32_t doing,
				const struct kt_sample *sample)
{
	const struct kt_profile_options *options = &profile->options;
	const struct kt_filter *filter = options->filter;
	struct kt_sampled_thread thread = kt_sampled_thread(
		options->replay, &profile->binaries.tasks, &options->sampling, cpu, sample);
	struct kt_stack *stack = profile->scratch;
	char number[16] = KT_UNNAMED;

	if (!thread.comm && sample && sample->tid)
		snprintf(number, sizeof(number), ":%d", (int)sample->tid);
	thread.comm = thread.comm ?: number;
	if (!kt_cpus_select(&filter->cpus, cpu) ||
	    !kt_filter_sampled(filter, options->catalog, &thread))
		return UNWANTED;
	if (doing < KT_DOING_BLOCKED ?
		    !kt_filter_work(filter, &options->catalog->works.at[doing]) :
		    !(filter->classes & KT_BIT(KT_CLASS_SCHED)) ||
			    (filter->name && (doing == KT_DOING_IDLE || doing == KT_DOING_UNKNOWN ||
					      !kt_filter_name(filter, thread.comm))))
		return UNWANTED;
	*stack = (struct kt_stack){ kt_intern_text(&options->catalog->texts, thread.comm),
				    .doing = doing, .cpu = cpu };
	if (options->keys.threads) {
		stack->pid = thread.id.pid;
		stack->tid = thread.id.tid;
	}
	stack->cgroup = options->keys.cgroups ? thread.cgroup : KT_NONE;
	stack->data_address = sample && options->keys.data_addresses ? sample->data_address : 0;
	if (sample && options->keys.data && !(stack->data = mapping_at(profile, sample)))
		return NO_MEMORY;
	return stack->comm ? WANTED : NO_MEMORY;
}

static bool count(struct kt_profile *profile, uint32_t number, struct kt_samples samples)
{
	const struct kt_stack *stack = number == KT_NONE ? NULL :
							   kt_intern_at(&profile->stacks, number);
	struct kt_samples *total = stack ? kt_vec_reach(&profile->totals, stack->event) : NULL;

	if (!total)
		return false;
	profile->counts.at[number].count += samples.count;
	profile->counts.at[number].weight += samples.weight;
	total->count += samples.count;
	total->weight += samples.weight;
	profile->samples += samples.count;
	profile->inferred += stack->flags & KT_STACK_INFERRED ? samples.count : 0;
	return !profile->options.on_count ||
	       profile->options.on_count(profile->options.context,
					 &(struct kt_counted){ profile->now, number, samples });
}

static bool count_scratch(struct kt_profile *profile, uint32_t event, uint32_t depth,
			  struct kt_samples samples)
{
	profile->scratch->event = event;
	profile->latest = add_stack(profile, profile->scratch, depth);
	return count(profile, profile->latest, samples);
}

static bool is_in_window(const struct kt_profile *profile, uint64_t time)
{
	return time >= profile->start && time <= profile->end;
}

static bool infer(struct kt_profile *profile, uint64_t time, uint32_t cpu, uint32_t work,
		  uint32_t samples)
{
	enum verdict verdict = samples && is_in_window(profile, time) ?
				       begin_stack(profile, cpu, work, NULL) :
				       UNWANTED;

	if (verdict != WANTED)
		return verdict == UNWANTED;
	profile->now = time;
	profile->scratch->flags = KT_STACK_INFERRED;
	profile->scratch->frames[0] = kt_frames_inferred(&profile->frames, work);
	return profile->scratch->frames[0] != KT_NONE &&
	       count_scratch(profile, 0, 1,
			     (struct kt_samples){ samples,
						  samples * profile->options.sampling.grid_ns });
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
		     kt_ticks_irq(&profile->ticks.at[span->cpu], profile->options.sampling.grid_ns,
				  span->begin, span->end));
}

static enum kt_event_role role_of(const struct kt_profile *profile, const struct kt_sample *sample)
{
	return profile->options.sampling.events[sample->event].role;
}

/* A sample is stamped inside the interrupt that takes it, and shows what that interrupted. */
static uint32_t label(const struct kt_profile *profile, uint32_t cpu,
		      const struct kt_sample *sample)
{
	const struct kt_replay *replay = profile->options.replay;
	const struct kt_open *irq;

	if (role_of(profile, sample) == KT_ROLE_OFF_CPU)
		return KT_DOING_BLOCKED;
	/* The kernel counts a switch after its tracepoint. */
	if (!replay || kt_replay_sampled(replay, cpu, sample->tid) != kt_replay_thread(replay, cpu))
		return sample->tid ? KT_DOING_TASK : KT_DOING_IDLE;
	irq = kt_replay_irq(replay, cpu);
	/* Cycles come by NMI, which is no span; but on Arm they come by an ordinary handler. */
	if (irq && role_of(profile, sample) == KT_ROLE_COUNTER &&
	    strcmp(profile->options.catalog->works.at[irq->row].name, "arm-pmu") != 0)
		return irq->row;
	return kt_replay_doing(replay, cpu);
}

/* Returns the depth of the scratch stack, or KT_NONE when memory runs out. */
static uint32_t add_frames(struct kt_profile *profile, const struct kt_sample *sample)
{
	const struct kt_profile_options *options = &profile->options;
	uint32_t most = !options->sampling.stacks ?
				1 :
				MIN(options->max_frames ?: KT_FRAMES_MAX, KT_FRAMES_MAX),
		 depth;

	if (sample->copy && most > 1 && !options->sampling.kernel_frames_only) {
		profile->unwinder = profile->unwinder ?: kt_unwinder_create(&profile->binaries);
		sample = profile->unwinder ? kt_unwind(profile->unwinder, sample) : NULL;
		if (!sample)
			return KT_NONE;
	}
	depth = MIN(options->sampling.kernel_frames_only ? sample->kernel_frames : sample->frames,
		    most);
	if (depth == sample->frames)
		kt_marks_count(&profile->marks, sample);
	if (!kt_frames_of_sample(&profile->frames, sample, depth, profile->scratch->frames))
		return KT_NONE;
	if (depth == KT_FRAMES_MAX && sample->frames > depth) {
		profile->marks.cut++;
		profile->scratch->frames[depth - 1] =
			kt_frames_mark(&profile->frames, KT_STACK_CUT);
	}
	return depth && profile->scratch->frames[depth - 1] == KT_NONE ? KT_NONE : depth;
}

static bool add_branches(struct kt_profile *profile, const struct kt_sample *sample)
{
	for (const struct kt_branch *branch = sample->branches;
	     branch < sample->branches + sample->branch_count; branch++) {
		profile->scratch->flags =
			branch->flags & KT_BRANCH_MISPREDICTED ? KT_STACK_MISPREDICTED : 0;
		if (!kt_frames_of_branch(&profile->frames, sample->pid, branch,
					 profile->scratch->frames) ||
		    !count_scratch(profile, sample->event, 2, (struct kt_samples){ 1, 1 }))
			return false;
	}
	return true;
}

/* One that has not changed since the last sample has no part in this one. */
static bool add_counts(struct kt_profile *profile, const struct kt_sample *sample, uint32_t depth)
{
	for (const struct kt_count *one = sample->counts;
	     one < sample->counts + sample->count_count; one++)
		if (one->gain && one->event != KT_NONE &&
		    !count_scratch(profile, one->event, depth, (struct kt_samples){ 1, one->gain }))
			return false;
	return true;
}

static bool fall_asleep(struct kt_profile *profile, const struct kt_event *event, uint32_t depth)
{
	struct sleeper *sleeper;
	uint32_t stack;

	profile->scratch->event = profile->timed_event;
	stack = add_stack(profile, profile->scratch, depth);
	sleeper = stack == KT_NONE ? NULL : kt_map_get(&profile->sleepers, event->sample->tid);
	if (sleeper)
		*sleeper = (struct sleeper){ event->time, stack };
	profile->latest = stack;
	return sleeper;
}

static bool charge_sleep(struct kt_profile *profile, struct sleeper *sleeper, uint64_t time)
{
	uint64_t ns = kt_elapsed(MAX(sleeper->since, profile->start), MIN(time, profile->end));

	profile->now = time;
	sleeper->since = MAX(sleeper->since, time);
	return !ns || count(profile, sleeper->stack, (struct kt_samples){ 1, ns });
}

bool kt_profile_settle(struct kt_profile *profile, uint64_t time)
{
	kt_map_each(struct sleeper, sleeper, &profile->sleepers)
		if (!charge_sleep(profile, sleeper, time))
			return false;
	return true;
}

/* `*genuine` is false if all that the sample stands for fell in hard IRQs. */
static bool follow_grid(struct kt_profile *profile, const struct kt_event *event, bool *genuine)
{
	struct kt_ticks *ticks = kt_vec_reach(&profile->ticks, event->cpu);
	const struct kt_open *timer = kt_replay_irq(profile->options.replay, event->cpu);
	uint32_t held;

	if (!ticks)
		return false;
	held = kt_ticks_sample(ticks, profile->options.sampling.grid_ns,
			       timer ? timer->begin : event->time, event->time, genuine);
	if (timer && !infer(profile, event->time, event->cpu, timer->row, held))
		return false;
	profile->latest = KT_NONE;
	return true;
}

static bool add_sample(struct kt_profile *profile, const struct kt_event *event)
{
	const struct kt_sample *sample = event->sample;
	bool leaves = role_of(profile, sample) == KT_ROLE_OFF_CPU,
	     counts = leaves || is_in_window(profile, event->time), genuine = true;
	enum verdict verdict;
	uint32_t depth;

	profile->taken += is_in_window(profile, event->time);
	/* It has run, whatever became of the record that said so. Other events can hit as it
	 * leaves. */
	if (leaves || role_of(profile, sample) == KT_ROLE_CLOCK)
		kt_map_remove(&profile->sleepers, sample->tid);
	if (profile->options.replay && profile->options.sampling.grid_ns && !sample->event &&
	    !follow_grid(profile, event, &genuine))
		return false;
	if (!genuine || !counts ||
	    (leaves && (!sample->tid || sample->tid == KT_NONE ||
			kt_tasks_has_exited(&profile->binaries.tasks, sample->tid))))
		return true;
	verdict = begin_stack(profile, event->cpu, label(profile, event->cpu, sample), sample);
	if (verdict != WANTED)
		return verdict == UNWANTED;
	if (profile->options.keys.branches)
		return add_branches(profile, sample);
	depth = add_frames(profile, sample);
	if (depth == KT_NONE)
		return false;
	if (leaves)
		return fall_asleep(profile, event, depth);
	return sample->count_count ? add_counts(profile, sample, depth) :
				     count_scratch(profile, sample->event, depth,
						   (struct kt_samples){ 1, sample->period });
}

static bool follow_switch(struct kt_profile *profile, const struct kt_event *event)
{
	struct sleeper *sleeper = kt_map_find(&profile->sleepers, event->id);
	bool ok = !sleeper || event->type == KT_EVENT_PREEMPTED ||
		  charge_sleep(profile, sleeper, event->time);

	kt_map_remove(&profile->sleepers, event->id);
	return ok;
}

bool kt_profile_event(struct kt_profile *profile, const struct kt_event *event)
{
	profile->latest = KT_NONE;
	profile->now = event->time;
	if (!kt_frames_event(&profile->frames, event))
		return false;
	if (event->type == KT_EVENT_SAMPLE)
		return add_sample(profile, event);
	if (event->type == KT_EVENT_BACK_ON_CPU || event->type == KT_EVENT_PREEMPTED)
		return follow_switch(profile, event);
	if (event->type == KT_EVENT_EXIT)
		kt_map_remove(&profile->sleepers, event->task->tid);
	if (event->type == KT_EVENT_LOST && event->cpu < profile->ticks.count)
		profile->ticks.at[event->cpu] = (struct kt_ticks){ 0 };
	if (event->type != KT_EVENT_LOST || event->arg != KT_LOSS_SAMPLE_RING_FULL)
		return true;
	/* Any of them may have woken unseen, so their time ends here. A pause is a loss of 0. */
	if (!kt_profile_settle(profile, event->time))
		return false;
	kt_map_clear(&profile->sleepers);
	return true;
}
