/* The tables that explain one storm. */
#include "view/hotspots.h"
#include "view/storms.h"

#define FIELD(...) KT_FIELD(struct kt_storm_line, __VA_ARGS__, KT_IF_KNOWN)

static const struct kt_field fields[] = {
	FIELD("class", "CLASS", label.class, KT_TEXT),
	FIELD("name", "", label.name, KT_TEXT),
	KT_FIELD(struct kt_storm_line, "title", "NAME", label.title, KT_TEXT, KT_TEXT_ONLY),
	FIELD("kind", "", label.form, KT_TEXT),
	FIELD("irq", "", label.irq, KT_ID),
	FIELD("cpu", "CPU", cpu, KT_ID),
	FIELD("pid", "PID", pid, KT_ID),
	FIELD("tid", "TID", tid, KT_ID),
	FIELD("comm", "COMMAND", comm, KT_TEXT),
	FIELD("cgroup", "", cgroup.path, KT_TEXT),
	FIELD("cgroup_name", "CGROUP", cgroup.name, KT_TEXT),
	FIELD("work", "WORK", work, KT_TEXT),
	FIELD("function", "FUNCTION", function, KT_TEXT),
	FIELD("via", "VIA", via, KT_TEXT),
	FIELD("device", "DEVICE", device, KT_TEXT),
	FIELD("start_ns", "", start_ns, KT_TIME),
	FIELD("count", "COUNT", count, KT_NUMBER),
	FIELD("handled", "HANDLED", handled, KT_NUMBER),
	FIELD("packets", "PACKETS", packets, KT_NUMBER),
	FIELD("self_ns", "TIME", self_ns, KT_DURATION),
	FIELD("toll_ns", "TOLL", toll_ns, KT_DURATION),
	FIELD("behind_ns", "BEHIND", behind_ns, KT_DURATION),
	FIELD("lost_ns", "LOST", lost_ns, KT_DURATION),
	FIELD("percent", "%CPU", percent, KT_PERCENT),
	FIELD("peak_percent", "PEAK", peak_percent, KT_PERCENT),
	FIELD("share", "SHARE", share, KT_PERCENT),
	FIELD("why", "", why, KT_TEXT),
	FIELD("command", "", command, KT_TEXT),
	{ 0 },
};

struct building {
	struct kt_storm *storm;
	const struct kt_result *result;
	const struct kt_sources *sources;
	struct kt_map lines; /* From a part and a key to a line's number plus one. */
};

static void building_deinit(struct building *building)
{
	kt_map_clear(&building->lines);
}

struct kt_storm_line *kt_storm_add_line(struct kt_storm *storm, enum kt_storm_part part)
{
	struct kt_storm_line *line = kt_table_reach(&storm->parts[part], storm->parts[part].count);

	if (line)
		kt_line_clear(fields, line);
	return line;
}

/* For parts whose lines are sums. A new one has no known count. */
static struct kt_storm_line *line_for(struct building *building, enum kt_storm_part part,
				      uint32_t key)
{
	size_t *number = kt_map_get(&building->lines, (uint64_t)part << 32 | key);

	if (!number || (!*number && !kt_storm_add_line(building->storm, part)))
		return NULL;
	*number = *number ?: building->storm->parts[part].count;
	return kt_table_line(&building->storm->parts[part], *number - 1);
}

static void add_to(uint64_t *sum, uint64_t more)
{
	*sum = *sum == KT_UNKNOWN ? more : *sum + more;
}

static void add_time(const struct building *building, struct kt_storm_line *line, uint64_t count,
		     uint64_t ns)
{
	add_to(&line->count, count);
	add_to(&line->self_ns, ns);
	line->percent = kt_percent(line->self_ns, kt_result_duration(building->result));
}

static bool add_handlers(struct building *building)
{
	const struct kt_result *result = building->result;

	kt_vec_each(row, &result->tally->works) {
		const struct kt_work *work = &result->catalog->works.at[row->work];
		struct kt_storm_line *line;

		if (work->irq != building->storm->label.irq ||
		    !kt_cpus_select(&result->filter->cpus, row->cpu))
			continue;
		line = line_for(building, KT_PART_HANDLERS, row->work);
		if (!line || !kt_label_work(&line->label, result->catalog, row->work))
			return false;
		add_time(building, line, row->wall.count + row->sums[KT_SUM_MERGED],
			 row->sums[KT_SUM_SELF_NS]);
		if (work->form == KT_FORM_HANDLER)
			add_to(&line->handled, row->sums[KT_SUM_HANDLED]);
	}
	return true;
}

static bool add_timeline(struct building *building)
{
	const struct kt_sources *sources = building->sources;
	const struct kt_source_step *steps = sources->all.at[building->storm->source].steps;

	for (uint64_t i = 0, start = sources->start;
	     i < KT_SOURCE_STEPS && (start < building->result->tally->end || steps[i].arrivals);
	     i++, start += sources->step_ns) {
		struct kt_storm_line *line = kt_storm_add_line(building->storm, KT_PART_TIMELINE);

		if (!line)
			return false;
		line->start_ns = start;
		line->count = steps[i].arrivals;
		line->self_ns = steps[i].ns;
	}
	return true;
}

static bool name_party(const struct building *building, struct kt_storm_line *line, uint32_t number)
{
	const struct kt_party *party = &building->sources->parties.at[number];

	if (party->work != KT_NONE)
		return kt_label_work(&line->label, building->result->catalog, party->work);
	line->pid = party->id.pid ?: KT_UNKNOWN;
	line->tid = party->id.tid ?: KT_UNKNOWN;
	line->comm = party->id.comm;
	line->cgroup = kt_label_cgroup(building->result->catalog, party->cgroup);
	return true;
}

static const struct kt_tie *find_tie(const struct building *building, enum kt_tie_kind kind,
				     uint32_t what, uint32_t other)
{
	struct kt_tie_key key = { building->storm->source, kind, what, other };
	uint32_t number = kt_intern_find(&building->sources->tie_keys, &key, sizeof(key));

	return number == KT_NONE ? NULL : &building->sources->ties.at[number];
}

static void add_loss(const struct building *building, struct kt_storm_line *line,
		     const struct kt_tie *paid)
{
	add_to(&line->toll_ns, paid->ns);
	if (!(building->result->catalog->lacks & KT_LACKS_WAKEUPS))
		add_to(&line->behind_ns, paid->behind_ns);
	add_to(&line->lost_ns, paid->ns + paid->behind_ns);
	line->percent = kt_percent(line->lost_ns, kt_result_duration(building->result));
}

/* One that asked for more of the work than it lost to it is a cause, and no victim. */
static bool add_payer(struct building *building, const struct kt_tie *paid)
{
	const struct kt_result *result = building->result;
	const struct kt_party *party = &building->sources->parties.at[paid->key.what];
	const struct kt_tie *caused = find_tie(building, KT_TIE_CAUSED, paid->key.what, 0);
	struct kt_storm_line *line;

	if (result->catalog->lacks & KT_LACKS_SWITCHES ||
	    (caused && caused->ns >= paid->ns + paid->behind_ns) ||
	    !kt_filter_thread(result->filter, result->catalog, &party->id, party->cgroup))
		return true;
	line = kt_storm_add_line(building->storm, KT_PART_TASKS);
	if (!line || !name_party(building, line, paid->key.what))
		return false;
	add_loss(building, line, paid);
	if (!line->cgroup.path)
		return true;
	line = line_for(building, KT_PART_CGROUPS, party->cgroup);
	if (!line)
		return false;
	line->cgroup = kt_label_cgroup(result->catalog, party->cgroup);
	add_loss(building, line, paid);
	return true;
}

/* Whether the IPI is this storm's, or raised its softirq on behalf of the sender. */
static bool is_sent_for(const struct building *building, const struct kt_tie *sent)
{
	const struct kt_work *works = building->result->catalog->works.at;
	const struct kt_work *work =
		&works[building->sources->all.at[building->storm->source].work];
	const char *function = works[sent->key.other].name;

	if (work->form == KT_FORM_SOFTIRQ)
		return !strcmp(work->name, "NET_RX") && !strcmp(function, "rps_trigger_softirq");
	return kt_is_ipi(work) &&
	       (find_tie(building, KT_TIE_CALLBACK, sent->key.other, KT_CALLBACK_CALL) ||
		!strcmp(function, work->name));
}

static bool add_tie(struct building *building, const struct kt_tie *tie)
{
	static const enum kt_storm_part parts[] = {
		[KT_TIE_CPU] = KT_PART_CPUS,	  [KT_TIE_SET_OFF] = KT_PART_SET_OFF,
		[KT_TIE_WOKE] = KT_PART_WOKEN,	  [KT_TIE_CALLBACK] = KT_PART_CALLBACKS,
		[KT_TIE_POLL] = KT_PART_POLLS,	  [KT_TIE_SENT] = KT_PART_SENDERS,
		[KT_TIE_CAUSED] = KT_PART_CAUSES,
	};
	static const char *const callers[KT_CALLBACKS] = { "hrtimer", "timer", "call" };
	struct kt_storm_line *line = kt_storm_add_line(building->storm, parts[tie->key.kind]);
	struct kt_catalog *catalog = building->result->catalog;

	if (!line)
		return false;
	line->count = tie->count;
	if (tie->ns)
		add_time(building, line, 0, tie->ns);
	switch (tie->key.kind) {
	case KT_TIE_CPU:
		line->cpu = tie->key.what;
		line->peak_percent = 100 * kt_tie_peak(tie, kt_result_duration(building->result));
		return true;
	case KT_TIE_SET_OFF:
		return kt_label_work(&line->label, catalog, tie->key.what);
	case KT_TIE_CALLBACK:
		line->function = catalog->works.at[tie->key.what].name;
		line->via = callers[tie->key.other];
		return true;
	case KT_TIE_POLL:
		line->device = catalog->works.at[tie->key.what].name;
		line->packets = tie->packets;
		return true;
	case KT_TIE_SENT:
		line->function = catalog->works.at[tie->key.other].name;
		return name_party(building, line, tie->key.what);
	default:
		return name_party(building, line, tie->key.what);
	}
}

/* A profile calls a work CLASS:NAME. */
static bool is_named(const struct kt_work_label *label, const char *work)
{
	size_t length = strlen(label->class);

	return !strncmp(work, label->class, length) && work[length] == ':' &&
	       !strcmp(work + length + 1, label->name);
}

static bool has_work(const struct kt_table *part, const char *work)
{
	for (size_t i = 0; i < part->count; i++) {
		const struct kt_storm_line *line = kt_table_line(part, i);

		if (is_named(&line->label, work))
			return true;
	}
	return false;
}

static bool add_functions(struct building *building, const struct kt_table *hotspots)
{
	struct kt_storm *storm = building->storm;
	bool is_device = building->sources->all.at[storm->source].is_device;

	for (size_t i = 0; i < hotspots->count; i++) {
		const struct kt_hotspot *spot = kt_table_line(hotspots, i);
		const char *work = spot->group.work;
		struct kt_storm_line *line;

		if (!spot->samples ||
		    !(is_named(&storm->label, work) ||
		      has_work(&storm->parts[KT_PART_HANDLERS], work) ||
		      (is_device && has_work(&storm->parts[KT_PART_SET_OFF], work))))
			continue;
		line = kt_storm_add_line(storm, KT_PART_FUNCTIONS);
		if (!line)
			return false;
		line->work = work;
		line->function = spot->site.function;
		line->count = spot->samples;
	}
	return true;
}

/* Gives each line its share of the part's sum of that key. */
static void share_out(struct kt_table *part, const char *key)
{
	const struct kt_field *field = kt_field_find(fields, key);
	uint64_t all = 0;

	for (size_t i = 0; i < part->count; i++)
		all += KT_VALUE(uint64_t, field, kt_table_line(part, i));
	for (size_t i = 0; i < part->count; i++) {
		struct kt_storm_line *line = kt_table_line(part, i);

		line->share = kt_percent(KT_VALUE(uint64_t, field, line), all);
	}
}

bool kt_storm_explain(struct kt_storm *storm, const struct kt_result *result,
		      const struct kt_table *hotspots)
{
	KT_CLEANUP(building_deinit)
	struct building building = { storm, result, result->sources, KT_MAP_OF(size_t) };

	for (int part = 0; part < KT_STORM_PARTS; part++)
		storm->parts[part] = KT_TABLE_OF(struct kt_storm_line, fields);
	kt_vec_each(tie, &result->sources->ties)
		if ((tie->key.kind == KT_TIE_SENT ? is_sent_for(&building, tie) :
						    tie->key.source == storm->source) &&
		    !(tie->key.kind == KT_TIE_PAID ? add_payer : add_tie)(&building, tie))
			return false;
	if (!add_handlers(&building) || !add_timeline(&building) ||
	    !add_functions(&building, hotspots))
		return false;
	share_out(&storm->parts[KT_PART_TASKS], "lost_ns");
	share_out(&storm->parts[KT_PART_CGROUPS], "lost_ns");
	share_out(&storm->parts[KT_PART_FUNCTIONS], "count");
	share_out(&storm->parts[KT_PART_SENDERS], "count");
	for (int part = 0; part < KT_STORM_PARTS; part++)
		if (part != KT_PART_TIMELINE)
			kt_table_sort(&storm->parts[part],
				      (const char *const[]){ "lost_ns", "self_ns", "count", NULL });
	return true;
}
