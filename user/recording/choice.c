/* Which of a recording's events give samples, and what those mean. */
#include <fnmatch.h>

#include "perfdata/events.h"
#include "recording/intake.h"

#define NAME_MAX_BYTES 512

/* perf adds modifiers after a colon, and a tracepoint may be given without its system. */
static bool has_name(const struct kt_attr *attr, const char *wanted)
{
	const char *name = kt_attr_name(attr), *colon = strchr(name, ':');
	const char *known[] = { name, attr->name, colon && attr->tracepoint ? colon + 1 : NULL,
				NULL, NULL };
	struct kt_generic_event generic;
	size_t length = strlen(wanted);

	if (kt_describe_event(&attr->codec.attr, name).role == KT_ROLE_OFF_CPU)
		known[3] = KT_OFF_CPU_EVENT, known[4] = "off-cpu";
	else if (kt_generic_named(attr->made_name, &generic))
		known[3] = generic.name, known[4] = generic.alias;
	for (size_t i = 0; i < KT_COUNT(known); i++)
		if (known[i] &&
		    (!fnmatch(wanted, known[i], 0) ||
		     (!strncmp(known[i], wanted, length) &&
		      (!known[i][length] || (known[i][length] == ':' && !attr->tracepoint)))))
			return true;
	return false;
}

/* Takes the list's next name, and passes over groups' braces and modifiers. False past the last. */
static bool next_name(const char **list, char name[NAME_MAX_BYTES])
{
	const char *start;

	do {
		bool in_terms = false;

		start = *list += strspn(*list, ",{} ");
		for (; **list && (in_terms || !strchr(",{} ", **list)); ++*list)
			in_terms ^= **list == '/';
	} while (*start == ':');
	snprintf(name, NAME_MAX_BYTES, "%.*s", (int)(*list - start), start);
	return *name;
}

static bool is_listed(const struct kt_attr *attr, const char *list)
{
	char name[NAME_MAX_BYTES];

	while (next_name(&list, name))
		if (has_name(attr, name))
			return true;
	return false;
}

static bool has_switch_records(const struct kt_attrs *attrs)
{
	kt_vec_each(attr, &attrs->all)
		if ((*attr)->codec.attr.context_switch)
			return true;
	return false;
}

/* In another tool's recording, samples of task switches mean just that unless the user says more.
 */
static enum kt_event_role role_of(const struct kt_recording *recording, const struct kt_attr *attr)
{
	struct perf_event_attr of = attr->codec.attr;

	if (!recording->own)
		of.context_switch = recording->plan.off_cpu &&
				    has_switch_records(&recording->file->attrs);
	if (of.context_switch && !of.freq && of.sample_period == 1 &&
	    !strcmp(kt_attr_name(attr), "sched:sched_switch"))
		return KT_ROLE_OFF_CPU;
	return kt_describe_event(&of, "").role;
}

/*
 * `first` is the first event that is no tracepoint. Each kind of core may have its own
 * copy of it.
 */
static uint32_t sampled_as(const struct kt_recording *recording, const struct kt_attr *attr,
			   const struct kt_attr **first)
{
	const struct kt_recording_plan *plan = &recording->plan;
	const struct perf_event_attr *of = &attr->codec.attr;
	bool is_off_cpu = role_of(recording, attr) == KT_ROLE_OFF_CPU;

	if (!plan->samples || attr->number == recording->batches ||
	    kt_attr_is_software(of, PERF_COUNT_SW_DUMMY) ||
	    (plan->events && !is_listed(attr, plan->events) && !(is_off_cpu && plan->off_cpu)))
		return KT_NONE;
	if (plan->samples == KT_ALL_SAMPLES)
		return attr->number;
	if (of->type == PERF_TYPE_TRACEPOINT || is_off_cpu) {
		const struct kt_tap *tap =
			recording->own ? NULL : &recording->taps.by_attr.at[attr->number];

		return plan->samples == KT_SPAN_SAMPLES && tap && tap->on && tap->ends &&
				       of->sample_type & PERF_SAMPLE_CALLCHAIN ?
			       attr->number :
			       KT_NONE;
	}
	*first = *first ?: attr;
	return of->type == (*first)->codec.attr.type &&
			       (uint32_t)of->config == (uint32_t)(*first)->codec.attr.config ?
		       (*first)->number :
		       KT_NONE;
}

static bool check_event(const struct kt_recording *recording, const char *name,
			struct kt_error *error)
{
	char names[300] = "";

	kt_vec_each(attr, &recording->file->attrs.all)
		if (has_name(*attr, name))
			return true;

	for (size_t i = 0; i < MIN(recording->events.count, recording->batches); i++)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			 *names ? ", " : "", recording->events.at[i].name);
	return kt_fail(error, "it has no event '%.100s', only %s", name, names);
}

bool kt_choose_samples(struct kt_recording *recording, struct kt_error *error)
{
	struct kt_sampling *sampling = &recording->sampling;
	const struct kt_attr *first = NULL;
	char name[NAME_MAX_BYTES];

	kt_vec_each(attr, &recording->file->attrs.all) {
		const struct perf_event_attr *of = &(*attr)->codec.attr;
		uint32_t event = sampled_as(recording, *attr, &first);
		struct kt_sampled_event described = kt_describe_event(
			of, kt_intern_text(&recording->catalog->texts, kt_attr_name(*attr)));

		described.role = event == KT_NONE ? KT_ROLE_NONE : role_of(recording, *attr);
		if (event != KT_NONE) {
			recording->contents.sampling = sampling;
			sampling->has_data_addresses |= !!(of->sample_type & PERF_SAMPLE_ADDR) &&
							of->mmap_data;
			sampling->has_branches |= !!(of->sample_type & PERF_SAMPLE_BRANCH_STACK);
		}
		/* Its samples may carry the counters of those that are wanted. */
		if (recording->plan.samples == KT_ALL_SAMPLES &&
		    of->sample_type & PERF_SAMPLE_READ && of->read_format & PERF_FORMAT_ID)
			event = (*attr)->number;
		if (!described.name || !kt_vec_push(&recording->sampled_as, event) ||
		    !kt_vec_push(&recording->events, described))
			return kt_no_memory(error);
	}
	sampling->stacks = true;
	sampling->events = recording->events.at;
	sampling->event_count = MIN(recording->events.count, recording->batches);
	if (recording->own) {
		recording->own->events = recording->events.at;
		recording->own->event_count = sampling->event_count;
	}
	for (const char *list = recording->plan.events ?: ""; next_name(&list, name);)
		if (!check_event(recording, name, error))
			return false;
	return !recording->plan.off_cpu || kt_sampling_find(sampling, KT_ROLE_OFF_CPU) != KT_NONE ||
	       kt_fail(error, "it does not tell the time off the CPU; record with --off-cpu");
}
