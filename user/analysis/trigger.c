#include "analysis/trigger.h"

#include <inttypes.h>

#include "analysis/ongoing.h"
#include "base/digits.h"
#include "base/units.h"

/* An open span fires at the second look that finds it overdue, so a short one tells its length. */
#define LOOK_PERIOD (100 * KT_MS)
/* A rate is counted over the last second, in this many slices. */
#define SLICES 20
#define SLICE_NS (KT_SECOND / SLICES)
#define SOURCE_MAX (KT_TITLE_MAX + 32)

enum overdue { NEWLY_OVERDUE, FIRED };

struct rate {
	uint64_t slice; /* The latest. */
	uint64_t sum;
	uint32_t counts[SLICES];
};

bool kt_triggers_add(struct kt_triggers *triggers, const struct kt_condition *condition)
{
	return kt_vec_push(&triggers->list,
			   (struct kt_trigger){ *condition, !*condition->name,
						.rates = KT_MAP_OF(struct rate),
						.overdue = KT_MAP_OF(enum overdue),
						.were_overdue = KT_MAP_OF(enum overdue) });
}

void kt_triggers_deinit(struct kt_triggers *triggers)
{
	kt_vec_each(trigger, &triggers->list) {
		kt_vec_free(&trigger->verdicts);
		kt_map_clear(&trigger->rates);
		kt_map_clear(&trigger->overdue);
		kt_map_clear(&trigger->were_overdue);
	}
	kt_vec_free(&triggers->list);
}

static bool wants_task(const struct kt_condition *condition, const char *comm)
{
	const char *name = condition->name;

	return condition->classes & KT_BIT(KT_CLASS_SCHED) &&
	       (!*name || kt_filter_name(&(struct kt_filter){ .name = name }, comm) ||
		kt_filter_comm(&(struct kt_filter){ .comms.list = { &name, 1 } }, comm));
}

static bool has_metric(enum kt_form form, enum kt_metric metric)
{
	return form != KT_FORM_CAUSE &&
	       (metric != KT_METRIC_WAIT || (form != KT_FORM_HANDLER && form != KT_FORM_VECTOR));
}

/* A number alone is an IRQ's. */
static bool wants_work(const struct kt_condition *condition, const struct kt_work *work)
{
	struct kt_filter filter = { condition->classes,
				    .name = *condition->name ? condition->name : NULL };
	char irq[KT_NUMBER_MAX];

	*kt_put_number(irq, work->irq) = '\0';
	if (!strcmp(irq, condition->name))
		filter.name = NULL;
	return has_metric(work->form, condition->metric) && kt_filter_work(&filter, work);
}

static bool judge_new_works(const struct kt_triggers *triggers, struct kt_trigger *trigger)
{
	while (trigger->verdicts.count < triggers->catalog->works.count) {
		bool wanted = wants_work(&trigger->condition,
					 &triggers->catalog->works.at[trigger->verdicts.count]);

		trigger->named |= wanted;
		if (!kt_vec_push(&trigger->verdicts, wanted))
			return false;
	}
	return true;
}

static bool wants(const struct kt_triggers *triggers, const struct kt_trigger *trigger,
		  const struct kt_span *span)
{
	const struct kt_thread_reading *thread = &span->thread->reading;

	if (span->work == KT_DOING_TASK ? !(trigger->condition.classes & KT_BIT(KT_CLASS_SCHED)) :
					  !trigger->verdicts.at[span->work])
		return false;
	return kt_cpus_select(&triggers->filter->cpus, span->cpu) &&
	       kt_filter_thread(triggers->filter, triggers->catalog, &thread->id, thread->cgroup) &&
	       (span->work != KT_DOING_TASK || wants_task(&trigger->condition, thread->id.comm));
}

static uint64_t measure(enum kt_metric metric, const struct kt_span *span)
{
	if (metric == KT_METRIC_RUN)
		return kt_elapsed(span->begin, span->end);
	return metric == KT_METRIC_SELF ? span->self_ns : span->wait_ns;
}

static bool meets(const struct kt_triggers *triggers, const struct kt_trigger *trigger,
		  const struct kt_span *span)
{
	uint64_t ns = measure(trigger->condition.metric, span);

	return ns >= trigger->condition.least && ns != KT_UNKNOWN && wants(triggers, trigger, span);
}

/* It also tells a span from the others, while it is open and when it ends. */
static uint64_t start_of(const struct kt_trigger *trigger, const struct kt_span *span)
{
	return span->begin - (trigger->condition.metric == KT_METRIC_WAIT ? span->wait_ns : 0);
}

static const char *name_source(const struct kt_triggers *triggers, const struct kt_span *span,
			       char out[SOURCE_MAX])
{
	const struct kt_identity *id = &span->thread->reading.id;
	const struct kt_work *work;
	char title[KT_TITLE_MAX];

	if (span->work == KT_DOING_TASK) {
		snprintf(out, SOURCE_MAX, "task %.16s (%u)", id->comm, id->tid);
		return out;
	}
	work = &triggers->catalog->works.at[span->work];
	snprintf(out, SOURCE_MAX, "%s %s", kt_class_name(kt_form_class(work->form)),
		 kt_work_title(work, title));
	return out;
}

static bool is_resting(struct kt_trigger *trigger, uint64_t time)
{
	trigger->held += time < trigger->rests_until;
	return time < trigger->rests_until;
}

static bool fire(struct kt_triggers *triggers, struct kt_trigger *trigger,
		 const struct kt_span *span, struct kt_firing *firing, const char *deed)
{
	char source[SOURCE_MAX], time[KT_NUMBER_MAX];

	firing->trigger = trigger - triggers->list.at;
	firing->time = span->end;
	firing->of_task = span->work == KT_DOING_TASK;
	*kt_put_time(time, firing->begin, 6) = '\0';
	snprintf(firing->text, sizeof(firing->text), "'%.100s': %s %.100s, from %.24s s",
		 trigger->condition.text, name_source(triggers, span, source), deed, time);
	trigger->rests_until = span->end + triggers->rest_ns;
	return triggers->fire(triggers->context, firing);
}

static bool fire_span(struct kt_triggers *triggers, struct kt_trigger *trigger,
		      const struct kt_span *span, bool is_open)
{
	static const char *const verbs[KT_METRICS] = { "ran", "had a self time of", "waited" };
	enum kt_metric metric = trigger->condition.metric;
	char duration[KT_NUMBER_MAX], deed[2 * KT_NUMBER_MAX];
	bool grows = is_open && (metric != KT_METRIC_WAIT || span->work == KT_DOING_TASK);

	if (is_resting(trigger, span->end))
		return true;
	snprintf(deed, sizeof(deed), "%s %.24s%s on CPU %u", verbs[metric],
		 kt_format_duration(duration, measure(metric, span)), grows ? " so far" : "",
		 span->cpu);
	return fire(triggers, trigger, span,
		    &(struct kt_firing){ .begin = start_of(trigger, span),
					 .cpu = is_open ? KT_NONE : span->cpu },
		    deed);
}

static void slide(struct rate *rate, uint64_t slice)
{
	if (slice >= rate->slice + SLICES)
		*rate = (struct rate){ slice };
	while (rate->slice < slice) {
		uint32_t *count = &rate->counts[++rate->slice % SLICES];

		rate->sum -= *count;
		*count = 0;
	}
}

/* Counting starts afresh each time that the condition is met. */
static bool count(struct kt_triggers *triggers, struct kt_trigger *trigger,
		  const struct kt_span *span)
{
	struct rate *rate =
		kt_map_get(&trigger->rates, span->work == KT_DOING_TASK ?
						    kt_thread_key(&span->thread->reading.id) :
						    span->work);
	char duration[KT_NUMBER_MAX], deed[2 * KT_NUMBER_MAX];
	uint64_t first, sum;

	if (!rate)
		return false;
	slide(rate, span->end / SLICE_NS);
	rate->counts[rate->slice % SLICES]++;
	sum = ++rate->sum;
	if (sum < trigger->condition.least)
		return true;
	for (first = kt_elapsed(SLICES - 1, rate->slice); !rate->counts[first % SLICES];)
		first++;
	*rate = (struct rate){ rate->slice };
	if (is_resting(trigger, span->end))
		return true;
	snprintf(deed, sizeof(deed), "ran %" PRIu64 " times within %.24s", sum,
		 kt_format_duration(duration, kt_elapsed(first * SLICE_NS, span->end)));
	return fire(triggers, trigger, span,
		    &(struct kt_firing){ .begin = first * SLICE_NS, .cpu = KT_NONE }, deed);
}

static bool has_fired(const struct kt_trigger *trigger, const struct kt_span *span)
{
	const enum overdue *state = kt_map_find(&trigger->overdue, start_of(trigger, span));

	return state && *state == FIRED;
}

static bool take_ended(struct kt_triggers *triggers, struct kt_trigger *trigger,
		       const struct kt_span *span)
{
	if (!judge_new_works(triggers, trigger))
		return false;
	if (trigger->condition.metric == KT_METRIC_RATE)
		return !wants(triggers, trigger, span) || count(triggers, trigger, span);
	return !meets(triggers, trigger, span) || has_fired(trigger, span) ||
	       fire_span(triggers, trigger, span, false);
}

bool kt_triggers_span(struct kt_triggers *triggers, const struct kt_span *span)
{
	kt_vec_each(trigger, &triggers->list)
		if ((span->work != KT_DOING_TASK || trigger->condition.metric != KT_METRIC_WAIT) &&
		    !take_ended(triggers, trigger, span))
			return false;
	return true;
}

/* A task's wait ends at the switch to it, long before the span of its turn may. */
bool kt_triggers_event(struct kt_triggers *triggers, const struct kt_replay *replay,
		       const struct kt_event *event)
{
	const struct kt_replayed_thread *next = event->type == KT_EVENT_EDGE &&
								event->kind == KT_EDGE_SWITCH ?
							kt_replay_thread(replay, event->cpu) :
							NULL;

	if (!next && event->type != KT_EVENT_THREAD)
		return true;
	kt_vec_each(trigger, &triggers->list) {
		if (!next)
			trigger->named = trigger->named ||
					 wants_task(&trigger->condition, event->thread->id.comm);
		else if (trigger->condition.metric == KT_METRIC_WAIT &&
			 !take_ended(triggers, trigger,
				     &(struct kt_span){ .work = KT_DOING_TASK,
							.cpu = event->cpu,
							.begin = event->time,
							.end = event->time,
							.wait_ns = next->wait_ns,
							.thread = next }))
			return false;
	}
	return true;
}

static bool take_open(void *context, const struct kt_span *span)
{
	struct kt_triggers *triggers = context;

	kt_vec_each(trigger, &triggers->list) {
		const enum overdue *before;
		enum overdue *state;

		if (trigger->condition.metric == KT_METRIC_RATE || !meets(triggers, trigger, span))
			continue;
		before = kt_map_find(&trigger->were_overdue, start_of(trigger, span));
		state = kt_map_get(&trigger->overdue, start_of(trigger, span));
		if (!state ||
		    (before && *before != FIRED && !fire_span(triggers, trigger, span, true)))
			return false;
		*state = before ? FIRED : NEWLY_OVERDUE;
	}
	return true;
}

/* A removal may move a later key to the same place. */
static void forget_quiet_sources(struct kt_map *rates, uint64_t now)
{
	const struct rate *rate;

	for (size_t position = 0; (rate = kt_map_next(rates, &position));)
		if (rate->slice + SLICES <= now / SLICE_NS)
			kt_map_remove(rates, kt_map_key(rates, position--));
}

bool kt_triggers_look(struct kt_triggers *triggers, struct kt_replay *replay, uint64_t now)
{
	if (now < triggers->looked + LOOK_PERIOD)
		return true;
	triggers->looked = now;
	kt_vec_each(trigger, &triggers->list) {
		if (!judge_new_works(triggers, trigger))
			return false;
		forget_quiet_sources(&trigger->rates, now);
		kt_map_clear(&trigger->were_overdue);
		trigger->were_overdue = trigger->overdue;
		trigger->overdue = KT_MAP_OF(enum overdue);
	}
	return kt_ongoing_each(replay, now, take_open, triggers);
}
