#include "view/hotspots.h"

#define FIELD(...) KT_FIELD(struct kt_hotspot, __VA_ARGS__)

static const struct kt_field fields[] = {
	FIELD("event", "", event, KT_TEXT, KT_IF_KNOWN),
	FIELD("work", "WORK", work, KT_TEXT, KT_IF_KNOWN),
	FIELD("cpu", "CPU", cpu, KT_ID, KT_IF_KNOWN),
	FIELD("comm", "COMMAND", comm, KT_TEXT, KT_IF_KNOWN),
	FIELD("function", "FUNCTION", function, KT_TEXT, KT_IF_KNOWN),
	FIELD("object", "OBJECT", object, KT_TEXT, KT_IF_KNOWN),
	FIELD("samples", "SAMPLES", samples, KT_NUMBER, KT_ALWAYS),
	FIELD("total_samples", "", total, KT_NUMBER, KT_ALWAYS),
	FIELD("period", "", weight, KT_NUMBER, KT_ALWAYS),
	FIELD("total_period", "", total_weight, KT_NUMBER, KT_ALWAYS),
	FIELD("inferred", "INFERRED", inferred, KT_NUMBER, KT_IF_KNOWN),
	FIELD("percent", "SELF", percent, KT_PERCENT, KT_TEXT_ONLY),
	FIELD("total_percent", "TOTAL", total_percent, KT_PERCENT, KT_TEXT_ONLY),
	{ 0 },
};

const char *kt_doing_name(struct kt_catalog *catalog, uint32_t doing)
{
	const struct kt_work *work;
	char name[KT_TITLE_MAX];

	if (doing == KT_DOING_TASK)
		return "task";
	if (doing == KT_DOING_IDLE)
		return "idle";
	if (doing == KT_DOING_UNKNOWN)
		return "unknown";
	work = &catalog->works.at[doing];
	snprintf(name, sizeof(name), "%s:%s", kt_class_name(kt_form_class(work->form)), work->name);
	return kt_intern_text(&catalog->texts, name);
}

/* Equal texts are the same pointer, so the bytes of a key tell it from another. */
struct key {
	uint64_t event;
	const char *work;
	uint64_t cpu;
	const char *comm;
	struct kt_frame frame;
};

static struct kt_hotspot *line_of(struct kt_table *table, struct kt_intern *keys,
				  const struct key *key)
{
	uint32_t number = kt_intern(keys, key, sizeof(*key));
	bool fresh = number == table->count;
	struct kt_hotspot *line = number == KT_NONE ? NULL : kt_table_reach(table, number);

	if (line && fresh)
		*line = (struct kt_hotspot){ .work = key->work,
					     .cpu = key->cpu,
					     .comm = key->comm,
					     .function = key->frame.function,
					     .object = key->frame.object,
					     .last_stack = KT_NONE,
					     .event_number = key->event };
	return line;
}

static bool add_stack(struct kt_table *table, struct kt_intern *keys,
		      const struct kt_result *result, unsigned int by, uint32_t number)
{
	const struct kt_profile *profile = result->profile;
	struct kt_samples samples = profile->counts.at[number];
	uint32_t depth;
	const struct kt_stack *stack = kt_profile_stack(profile, number, &depth);
	struct key key = { .event = stack->event,
			   .cpu = by & KT_BY_CPU && stack->cpu != KT_NO_CPU ? stack->cpu :
									      KT_UNKNOWN,
			   .comm = by & KT_BY_COMM ? stack->comm : NULL };

	if (by & KT_BY_WORK) {
		key.work = kt_doing_name(result->catalog, stack->doing);
		if (!key.work)
			return false;
	}
	if (!(by & (KT_BY_FUNCTION | KT_BY_OBJECT)))
		depth = 0;
	for (uint32_t i = 0; i < MAX(depth, 1); i++) {
		struct kt_hotspot *line;

		if (depth)
			key.frame = profile->frames.frames.at[stack->frames[i]];
		key.frame.function = by & KT_BY_FUNCTION ? key.frame.function : NULL;
		line = line_of(table, keys, &key);
		if (!line)
			return false;
		line->samples += i ? 0 : samples.count;
		line->weight += i ? 0 : samples.weight;
		line->inferred += stack->inferred ? samples.count : 0;
		line->total += line->last_stack == number ? 0 : samples.count;
		line->total_weight += line->last_stack == number ? 0 : samples.weight;
		line->last_stack = number;
	}
	return true;
}

bool kt_hotspots_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern keys = { 0 };
	struct kt_profile *profile = result->profile;

	*table = KT_TABLE_OF(struct kt_hotspot, fields);
	if (by & (KT_BY_FUNCTION | KT_BY_OBJECT) && !kt_frames_name(&profile->frames))
		return false;
	for (uint32_t number = 0; number < profile->counts.count; number++)
		if ((event == KT_NONE ||
		     kt_profile_stack(profile, number, &(uint32_t){ 0 })->event == event) &&
		    !add_stack(table, &keys, result, by, number))
			return false;
	for (size_t i = 0; i < table->count; i++) {
		struct kt_hotspot *line = kt_table_line(table, i);
		uint64_t all = profile->totals.at[line->event_number].weight;

		line->event =
			profile->options.sampling.events ?
				kt_sampling_event(&profile->options.sampling, line->event_number)
					.name :
				NULL;
		line->percent = kt_percent(line->weight, all);
		line->total_percent = kt_percent(line->total_weight, all);
		line->inferred = line->inferred ? line->inferred : KT_UNKNOWN;
	}
	kt_table_sort(table, (const char *const[]){ "period", "total_period", NULL });
	return true;
}
