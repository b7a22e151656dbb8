#include "view/hotspots.h"

#include "base/buffer.h"

#define FIELD(...) KT_FIELD(struct kt_hotspot, __VA_ARGS__)

static const struct kt_field fields[] = {
	KT_GROUP_FIELDS(struct kt_hotspot),
	FIELD("function", "FUNCTION", site.function, KT_TEXT, KT_IF_KNOWN),
	FIELD("object", "OBJECT", site.object, KT_TEXT, KT_IF_KNOWN),
	FIELD("location", "LOCATION", site.location, KT_TEXT, KT_IF_KNOWN),
	FIELD("samples", "SAMPLES", samples, KT_NUMBER, KT_ALWAYS),
	FIELD("total_samples", "", total, KT_NUMBER, KT_ALWAYS),
	FIELD("period", "", weight, KT_NUMBER, KT_ALWAYS),
	FIELD("total_period", "", total_weight, KT_NUMBER, KT_ALWAYS),
	FIELD("inferred", "INFERRED", inferred, KT_NUMBER, KT_IF_KNOWN),
	FIELD("self_ns", "TIME", self_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("total_ns", "TOTAL TIME", total_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("blocked_ns", "BLOCKED", blocked_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("percent", "SELF", percent, KT_PERCENT, KT_ALWAYS),
	FIELD("total_percent", "TOTAL", total_percent, KT_PERCENT, KT_ALWAYS),
	FIELD("old_samples", "", old_samples, KT_NUMBER, KT_IF_KNOWN),
	FIELD("old_percent", "BEFORE", old_percent, KT_PERCENT, KT_IF_KNOWN),
	FIELD("change", "CHANGE", change, KT_CHANGE, KT_IF_KNOWN),
	FIELD("size_of_change", "", size_of_change, KT_PERCENT, KT_TEXT_ONLY),
	{ 0 },
};

struct building {
	struct kt_table *table;
	struct kt_groups groups;
	struct kt_map lines; /* From a group and its code to a line's number plus one. */
	struct kt_intern objects;
};

static void building_deinit(struct building *building)
{
	kt_groups_deinit(&building->groups);
	kt_map_clear(&building->lines);
	kt_intern_clear(&building->objects);
}

/* `site` is of no account unless the lines go by code. */
static struct kt_hotspot *line_of(struct building *building, uint32_t group, uint32_t site)
{
	unsigned int by = building->groups.by & KT_BY_CODE;
	struct kt_site shown =
		by ? *kt_frames_site(&building->groups.result->profile->frames, site) :
		     (struct kt_site){ 0 };
	struct kt_hotspot *line;
	uint32_t *number;

	if (by == KT_BY_OBJECT) {
		shown = (struct kt_site){ .object = shown.object };
		site = kt_intern(&building->objects, &shown.object, sizeof(shown.object));
	}
	number = by && site == KT_NONE ?
			 NULL :
			 kt_map_get(&building->lines, (uint64_t)group << 32 | (by ? site : 0));
	line = number ? kt_table_reach(building->table,
				       *number ? *number - 1 : building->table->count) :
			NULL;
	if (line && !*number) {
		*number = building->table->count;
		*line = (struct kt_hotspot){ *kt_group(&building->groups, group), shown,
					     .last_stack = KT_NONE };
	}
	return line;
}

static bool add_stack(struct building *building, const struct kt_grouped *stack)
{
	uint32_t depth = building->groups.by & KT_BY_CODE ? stack->depth : 1;

	if (!stack->depth && kt_filter_has_code(building->groups.result->filter))
		return true;
	for (uint32_t i = 0; i < depth; i++) {
		uint32_t site = i < stack->depth ? stack->sites[i] : 0;
		struct kt_hotspot *line;

		if (!kt_groups_pass(&building->groups, site))
			continue;
		line = line_of(building, stack->group, site);
		if (!line)
			return false;
		line->samples += i ? 0 : stack->samples.count;
		line->weight += i ? 0 : stack->samples.weight;
		/* A function that calls itself is in the stack just once. */
		if (line->last_stack == stack->number)
			continue;
		line->last_stack = stack->number;
		line->total += stack->samples.count;
		line->total_weight += stack->samples.weight;
		line->inferred += stack->stack->flags & KT_STACK_INFERRED ? stack->samples.count :
									    0;
		line->blocked_ns +=
			stack->stack->doing == KT_DOING_BLOCKED ? stack->samples.weight : 0;
	}
	return true;
}

static void derive(struct kt_hotspot *line, const struct kt_profile *profile)
{
	line->percent = kt_group_percent(profile, &line->group, line->weight);
	line->total_percent = kt_group_percent(profile, &line->group, line->total_weight);
	line->self_ns = kt_group_time(profile, &line->group, line->weight);
	line->total_ns = kt_group_time(profile, &line->group, line->total_weight);
	line->blocked_ns = kt_group_time(profile, &line->group, line->blocked_ns);
	line->inferred = line->inferred ?: KT_UNKNOWN;
	line->old_samples = KT_UNKNOWN;
	line->old_percent = line->change = line->size_of_change = NAN;
}

bool kt_hotspots_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event)
{
	KT_CLEANUP(building_deinit)
	struct building building = { table, .lines = KT_MAP_OF(uint32_t) };
	struct kt_grouped stack;

	*table = KT_TABLE_OF(struct kt_hotspot, fields);
	kt_groups_init(&building.groups, result, by, event);
	while (kt_groups_next(&building.groups, &stack))
		if (!add_stack(&building, &stack))
			return false;
	for (size_t i = 0; i < table->count; i++)
		derive(kt_table_line(table, i), result->profile);
	kt_table_sort(table, (const char *const[]){ "period", "total_period", NULL });
	return !building.groups.out_of_memory;
}

/* Each recording has its own copies of the texts, and may call its event otherwise. */
static uint32_t number_by_text(struct kt_intern *keys, const struct kt_hotspot *line)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer key = { 0 };

	for (const struct kt_field *field = fields + 1; field->type != KT_NUMBER; field++)
		if (field->type == KT_TEXT)
			kt_buffer_text(&key, KT_VALUE(const char *, field, line) ?: "");
		else
			kt_buffer_number(&key, KT_VALUE(uint64_t, field, line), sizeof(uint64_t));
	return key.bad ? KT_NONE : kt_intern(keys, key.at, key.count);
}

bool kt_hotspots_compare(struct kt_table *table, const struct kt_result *result, unsigned int by,
			 bool totals)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table old = { 0 };
	KT_CLEANUP(kt_intern_clear) struct kt_intern keys = { 0 };

	if (!kt_hotspots_init(table, result, by, kt_profile_first_event(result->profile)) ||
	    !kt_hotspots_init(&old, result->baseline, by,
			      kt_profile_counterpart(result->profile, result->baseline->profile)))
		return false;
	for (size_t i = 0; i < table->count; i++) {
		struct kt_hotspot *line = kt_table_line(table, i);

		line->old_percent = (double)(line->old_samples = 0);
		if (number_by_text(&keys, line) != i)
			return false;
	}
	for (size_t i = 0; i < old.count; i++) {
		const struct kt_hotspot *before = kt_table_line(&old, i);
		uint32_t number = number_by_text(&keys, before);
		bool is_gone = number == table->count;
		struct kt_hotspot *line = number == KT_NONE ? NULL : kt_table_reach(table, number);

		if (!line)
			return false;
		if (is_gone)
			*line = (struct kt_hotspot){
				before->group,		before->site,
				.inferred = KT_UNKNOWN, .self_ns = KT_UNKNOWN,
				.total_ns = KT_UNKNOWN, .blocked_ns = KT_UNKNOWN
			};
		line->old_samples = totals ? before->total : before->samples;
		line->old_percent = totals ? before->total_percent : before->percent;
	}
	for (size_t i = 0; i < table->count; i++) {
		struct kt_hotspot *line = kt_table_line(table, i);

		line->change = (totals ? line->total_percent : line->percent) - line->old_percent;
		line->size_of_change = fabs(line->change);
	}
	kt_table_sort(table, (const char *const[]){ "size_of_change", "period", NULL });
	return true;
}
