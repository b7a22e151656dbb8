#include "view/hotspots.h"

#define FIELD(key, title, member, type, use)                               \
	{                                                                  \
		key, title, offsetof(struct kt_hotspot, member), type, use \
	}

static const struct kt_field fields[] = {
	FIELD("work", "WORK", work, KT_TEXT, KT_IF_KNOWN),
	FIELD("cpu", "CPU", cpu, KT_ID, KT_IF_KNOWN),
	FIELD("comm", "COMMAND", comm, KT_TEXT, KT_IF_KNOWN),
	FIELD("function", "FUNCTION", function, KT_TEXT, KT_IF_KNOWN),
	FIELD("object", "OBJECT", object, KT_TEXT, KT_IF_KNOWN),
	FIELD("samples", "SAMPLES", samples, KT_NUMBER, KT_ALWAYS),
	FIELD("total_samples", "", total, KT_NUMBER, KT_ALWAYS),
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
					     .last_stack = KT_NONE };
	return line;
}

static bool add_stack(struct kt_table *table, struct kt_intern *keys,
		      const struct kt_result *result, unsigned int by, uint32_t number)
{
	const struct kt_profile *profile = result->profile;
	uint64_t count = profile->counts.at[number];
	uint32_t depth;
	const struct kt_stack *stack = kt_profile_stack(profile, number, &depth);
	struct key key = { .cpu = by & KT_BY_CPU ? stack->cpu : KT_UNKNOWN,
			   .comm = by & KT_BY_COMM ? stack->comm : NULL };

	if (by & KT_BY_WORK) {
		key.work = kt_doing_name(result->catalog, stack->doing);
		if (!key.work)
			return false;
	}
	if (!(by & KT_BY_FUNCTION))
		depth = 0;
	for (uint32_t i = 0; i < MAX(depth, 1); i++) {
		struct kt_hotspot *line;

		if (depth)
			key.frame = profile->frames.frames.at[stack->frames[i]];
		line = line_of(table, keys, &key);
		if (!line)
			return false;
		line->samples += i ? 0 : count;
		line->inferred += stack->inferred ? count : 0;
		line->total += line->last_stack == number ? 0 : count;
		line->last_stack = number;
	}
	return true;
}

bool kt_hotspots_init(struct kt_table *table, const struct kt_result *result, unsigned int by)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern keys = { 0 };
	struct kt_profile *profile = result->profile;

	*table = KT_TABLE_OF(struct kt_hotspot, fields);
	if (by & KT_BY_FUNCTION && !kt_frames_name(&profile->frames))
		return false;
	for (uint32_t number = 0; number < profile->counts.count; number++)
		if (!add_stack(table, &keys, result, by, number))
			return false;
	for (size_t i = 0; i < table->count; i++) {
		struct kt_hotspot *line = kt_table_line(table, i);

		line->percent = kt_percent(line->samples, profile->samples);
		line->total_percent = kt_percent(line->total, profile->samples);
		line->inferred = line->inferred ? line->inferred : KT_UNKNOWN;
	}
	kt_table_sort(table, (const char *const[]){ "samples", "total_samples", NULL });
	return true;
}
