/* Which tracepoints give edges, and what goes without each. */
#include <fnmatch.h>
#include <inttypes.h>

#include "recording/taps.h"

#define CLASS(name) KT_BIT(KT_CLASS_##name)

static const struct known {
	const char *name;
	enum kt_tap_group group;
	enum kt_edge_kind kind;
	const char *fields[KT_TAP_FIELDS];
} known[] = {
	{ "irq:irq_handler_entry", KT_TAP_HANDLERS, KT_EDGE_IRQ_BEGIN, { "irq", "name" } },
	{ "irq:irq_handler_exit", KT_TAP_HANDLERS, KT_EDGE_IRQ_END, { "ret" } },
	{ "irq_vectors:*_entry", KT_TAP_VECTORS, KT_EDGE_IRQ_BEGIN },
	{ "irq_vectors:*_exit", KT_TAP_VECTORS, KT_EDGE_IRQ_END },
	{ "irq:softirq_entry", KT_TAP_SOFTIRQS, KT_EDGE_SOFTIRQ_BEGIN, { "vec" } },
	{ "irq:softirq_exit", KT_TAP_SOFTIRQS, KT_EDGE_SOFTIRQ_END, { "vec" } },
	{ "irq:softirq_raise", KT_TAP_RAISES, KT_EDGE_RAISE, { "vec" } },
	{ "irq:tasklet_entry", KT_TAP_TASKLETS, KT_EDGE_ITEM_BEGIN, { "func" } },
	{ "irq:tasklet_exit", KT_TAP_TASKLETS, KT_EDGE_ITEM_END },
	{ "workqueue:workqueue_execute_start",
	  KT_TAP_WORK,
	  KT_EDGE_WORK_BEGIN,
	  { "work", "function" } },
	{ "workqueue:workqueue_execute_end", KT_TAP_WORK, KT_EDGE_WORK_END },
	{ "workqueue:workqueue_activate_work", KT_TAP_ACTIVATIONS, KT_EDGE_ACTIVATE, { "work" } },
	{ "workqueue:workqueue_queue_work", KT_TAP_QUEUEING, KT_EDGE_QUEUE, { "work" } },
	{ "sched:sched_switch",
	  KT_TAP_SWITCHES,
	  KT_EDGE_SWITCH,
	  { "next_pid", "next_comm", "prev_state" } },
	{ "sched:sched_wakeup", KT_TAP_WAKEUPS, KT_EDGE_WAKE, { "pid", "target_cpu" } },
	{ "sched:sched_waking", KT_TAP_WAKINGS, KT_EDGE_WAKE, { "pid", "target_cpu" } },
	{ "sched:sched_wakeup_new", KT_TAP_NEW_THREADS, KT_EDGE_WAKE, { "pid", "target_cpu" } },
};

static const struct group {
	const char *names;
	unsigned int gives;
	unsigned int bears_on;
	const char *without;
} groups[KT_TAP_GROUPS] = {
	[KT_TAP_HANDLERS] = { "irq:irq_handler_entry and _exit", CLASS(IRQ), CLASS(IRQ),
			      "interrupts count as the time of whatever they interrupt" },
	[KT_TAP_VECTORS] = { "irq_vectors:*", 0, CLASS(IRQ),
			     "x86's timer interrupts and IPIs count as the time of whatever they "
			     "interrupt" },
	[KT_TAP_SOFTIRQS] = { "irq:softirq_entry and _exit", CLASS(SOFTIRQ), CLASS(SOFTIRQ),
			      "softirqs count as the time of whatever they interrupt" },
	[KT_TAP_RAISES] = { "irq:softirq_raise", 0, CLASS(SOFTIRQ),
			    "softirq waits are unknown, and inline softirq time counts as toll" },
	[KT_TAP_TASKLETS] = { "irq:tasklet_entry and _exit", CLASS(TASKLET), CLASS(TASKLET),
			      "tasklets count as the time of their softirq" },
	[KT_TAP_WORK] = { "workqueue:workqueue_execute_start and _end", CLASS(WORKQUEUE),
			  CLASS(WORKQUEUE), "work items count as the time of their workers" },
	[KT_TAP_ACTIVATIONS] = { "workqueue:workqueue_activate_work", 0, 0, "" },
	[KT_TAP_QUEUEING] = { "workqueue:workqueue_queue_work", 0, CLASS(WORKQUEUE),
			      "a work item's wait is known only from its activation on" },
	[KT_TAP_SWITCHES] = { "sched:sched_switch of whole CPUs", CLASS(SCHED),
			      CLASS(IRQ) | CLASS(WORKQUEUE) | CLASS(SCHED),
			      "tasks and IRQ threads are not shown, and a work item's self time "
			      "can include sleep" },
	[KT_TAP_WAKEUPS] = { "sched:sched_wakeup or sched_waking", 0, CLASS(SCHED),
			     "tasks' waits are unknown" },
};

static bool is_end(enum kt_edge_kind kind)
{
	return kind == KT_EDGE_IRQ_END || kind == KT_EDGE_SOFTIRQ_END || kind == KT_EDGE_ITEM_END ||
	       kind == KT_EDGE_WORK_END || kind == KT_EDGE_SWITCH;
}

static bool find_field(const struct kt_tracepoint *tracepoint, const char *name,
		       struct kt_raw_field *to)
{
	const struct kt_raw_field *field = kt_tracepoint_field(tracepoint, name);
	bool is_text = !strcmp(name, "name") || !strcmp(name, "next_comm");

	if (field)
		*to = *field;
	return field && is_text == (field->place != KT_RAW_ALONE);
}

static void bind(struct kt_tap *tap, const struct kt_attr *attr)
{
	const uint64_t needed = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
	const struct kt_tracepoint *tracepoint = attr->tracepoint;
	const struct known *one = known;

	if (!tracepoint || (attr->codec.attr.sample_type & needed) != needed)
		return;
	while (one < known + KT_COUNT(known) && fnmatch(one->name, tracepoint->name, 0))
		one++;
	if (one == known + KT_COUNT(known))
		return;
	*tap = (struct kt_tap){ .ends = is_end(one->kind),
				.kind = one->kind,
				.group = one->group,
				.least_size = tracepoint->least_size };
	tap->on = find_field(tracepoint, "common_pid", &tap->thread);
	for (int i = 0; i < KT_TAP_FIELDS && one->fields[i]; i++)
		tap->on &= find_field(tracepoint, one->fields[i], &tap->fields[i]);
	tap->of_softirq = one->group == KT_TAP_SOFTIRQS || one->group == KT_TAP_RAISES;
	tap->on &= tap->thread.size == 4 && (!tap->of_softirq || tap->fields[0].size == 4);
}

/* The format lists the states as { BIT, "LETTER" }, and their bits changed in Linux 4.14. */
static void learn_states(struct kt_taps *taps, const char *format)
{
	static const uint64_t usual[] = { [KT_LEAVE_INTERRUPTIBLE] = 0x01,
					  [KT_LEAVE_BLOCKED] = 0x4e,
					  [KT_LEAVE_IDLE] = 0x80,
					  [KT_LEAVE_DEAD] = 0x30 };

	for (char *at = (char *)format; (at = strstr(at, "{ "));) {
		uint64_t bit = strtoull(at + 2, &at, 0);
		const char *letter = at + strspn(at, " ,\"");

		if (*letter == 'S')
			taps->states[KT_LEAVE_INTERRUPTIBLE] |= bit;
		else if (*letter == 'I' || *letter == 'N')
			taps->states[KT_LEAVE_IDLE] |= bit;
		else if (*letter == 'X' || *letter == 'Z' || *letter == 'x')
			taps->states[KT_LEAVE_DEAD] |= bit;
		else
			taps->states[KT_LEAVE_BLOCKED] |= bit;
	}
	if (!taps->states[KT_LEAVE_INTERRUPTIBLE])
		memcpy(taps->states, usual, sizeof(usual));
}

/* What a begin's and its end's names have in common. */
static size_t stem_of(const char *name)
{
	return strrchr(name, '_') - name;
}

/* A begin is of no use without its end, and a tracepoint that was recorded twice counts once. */
static bool is_of_use(const struct kt_taps *taps, const struct kt_file *file, size_t number)
{
	const struct kt_tap *tap = &taps->by_attr.at[number];
	const char *name = file->attrs.all.at[number]->tracepoint->name;
	bool paired = tap->group == KT_TAP_SWITCHES ||
		      (!groups[tap->group].gives && tap->group != KT_TAP_VECTORS);

	for (size_t i = 0; i < taps->by_attr.count; i++) {
		const struct kt_tap *other = &taps->by_attr.at[i];
		const char *other_name = other->on ? file->attrs.all.at[i]->tracepoint->name : "";

		if ((i < number && !strcmp(name, other_name)) ||
		    (other->on && other->group == KT_TAP_WAKEUPS && tap->group == KT_TAP_WAKINGS))
			return false;
		paired |= other->on && other->group == tap->group && other->ends != tap->ends &&
			  stem_of(name) == stem_of(other_name) &&
			  !strncmp(name, other_name, stem_of(name));
	}
	return paired;
}

static bool name_vector(struct kt_taps *taps, struct kt_tap *tap, const char *tracepoint)
{
	const char *start = strchr(tracepoint, ':') + 1;
	KT_AUTO_FREE char *name = strndup(start, stem_of(start));

	tap->work =
		name ? kt_catalog_add_work(taps->catalog,
					   &(struct kt_work){ KT_FORM_VECTOR, KT_NONE, 0, name }) :
		       KT_NONE;
	return tap->work != KT_NONE;
}

static bool has(const struct kt_taps *taps, enum kt_tap_group group)
{
	return taps->groups & KT_BIT(group);
}

static bool turn_on(struct kt_taps *taps, struct kt_tap *tap,
		    const struct kt_tracepoint *tracepoint)
{
	taps->groups |= KT_BIT(tap->group == KT_TAP_WAKINGS ? KT_TAP_WAKEUPS : tap->group);
	taps->classes |= tap->group == KT_TAP_VECTORS ? CLASS(IRQ) : groups[tap->group].gives;
	if (tap->group == KT_TAP_SWITCHES)
		learn_states(taps, tracepoint->text);
	return tap->group != KT_TAP_VECTORS || name_vector(taps, tap, tracepoint->name);
}

bool kt_taps_init(struct kt_taps *taps, const struct kt_file *file, struct kt_catalog *catalog,
		  struct kt_merge *merge)
{
	size_t count = file->attrs.all.count;

	*taps = (struct kt_taps){ catalog, merge, file->formats.swap, file->follows_tasks,
				  .functions = KT_MAP_OF(uint32_t) };
	if (!kt_vec_reach(&taps->by_attr, count))
		return false;
	for (size_t i = 0; i < count; i++)
		bind(&taps->by_attr.at[i], file->attrs.all.at[i]);
	for (size_t i = 0; i < count; i++) {
		const struct perf_event_attr *of = &file->attrs.all.at[i]->codec.attr;
		struct kt_tap *tap = &taps->by_attr.at[i];

		/* The switches of some tasks say nothing of how long the others ran. */
		tap->on = tap->on && !(taps->follows_tasks && tap->group >= KT_TAP_SWITCHES) &&
			  is_of_use(taps, file, i);
		if (tap->on && (of->freq || of->sample_period > 1))
			kt_catalog_note(catalog, "the tracepoints were sampled, so any figure may "
						 "fall short; record them without perf's -F and "
						 "-c");
		if (tap->on && !turn_on(taps, tap, file->attrs.all.at[i]->tracepoint))
			return false;
	}
	for (uint32_t vector = 0; vector < KT_SOFTIRQS; vector++) {
		taps->softirqs[vector] =
			kt_catalog_add_work(catalog, &(struct kt_work){ KT_FORM_SOFTIRQ, KT_NONE, 0,
									kt_softirq_name(vector) });
		if (taps->softirqs[vector] == KT_NONE)
			return false;
	}
	catalog->lacks = KT_LACKS_CGROUPS | KT_LACKS_STEAL |
			 (has(taps, KT_TAP_SWITCHES) ? 0 : KT_LACKS_SWITCHES) |
			 (has(taps, KT_TAP_WAKEUPS) ? 0 : KT_LACKS_WAKEUPS) |
			 (has(taps, KT_TAP_QUEUEING) ? 0 : KT_LACKS_QUEUEING) |
			 (taps->classes & CLASS(IRQ) ? 0 : KT_LACKS_IRQS) |
			 (taps->classes & CLASS(SOFTIRQ) ? 0 : KT_LACKS_SOFTIRQS) |
			 (taps->classes & CLASS(WORKQUEUE) ? 0 : KT_LACKS_WORK);
	return true;
}

void kt_taps_deinit(struct kt_taps *taps)
{
	kt_vec_free(&taps->by_attr);
	kt_vec_free(&taps->lines);
	kt_map_clear(&taps->functions);
	kt_intern_clear(&taps->comms);
}

void kt_taps_note_missing(const struct kt_taps *taps, unsigned int classes)
{
	if (taps->follows_tasks)
		kt_catalog_note(taps->catalog, "the recording has only the work that ran on top of "
					       "some tasks; perf records all of it with -a");
	for (enum kt_tap_group i = 0; i < KT_TAP_GROUPS; i++) {
		/* Once a class is said to be missing, its details go without saying. */
		unsigned int asked = classes & (groups[i].gives ? ~0U : taps->classes);

		if (!has(taps, i) && groups[i].bears_on & asked)
			kt_catalog_note(taps->catalog, "the recording lacks %s, so %s",
					groups[i].names, groups[i].without);
	}
}

const char *kt_taps_missing(const struct kt_taps *taps, unsigned int classes, char *out,
			    size_t size)
{
	*out = '\0';
	for (enum kt_tap_group i = 0; i < KT_TAP_GROUPS; i++)
		if (!has(taps, i) && groups[i].gives & classes)
			snprintf(out + strlen(out), size - strlen(out), "%s%s", *out ? ", " : "",
				 groups[i].names);
	return out;
}
