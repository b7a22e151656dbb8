#include "view/branches.h"

struct line {
	struct kt_group group;
	struct kt_site ends[2];
	uint64_t count;
	uint64_t mispredicted;
	double percent;
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__)

static const struct kt_field fields[] = {
	KT_GROUP_FIELDS(struct line),
	FIELD("from.function", "FROM", ends[0].function, KT_TEXT, KT_IF_KNOWN),
	FIELD("from.object", "FROM OBJECT", ends[0].object, KT_TEXT, KT_ALWAYS),
	FIELD("from.location", "FROM LOCATION", ends[0].location, KT_TEXT, KT_IF_KNOWN),
	FIELD("to.function", "TO", ends[1].function, KT_TEXT, KT_IF_KNOWN),
	FIELD("to.object", "TO OBJECT", ends[1].object, KT_TEXT, KT_ALWAYS),
	FIELD("to.location", "TO LOCATION", ends[1].location, KT_TEXT, KT_IF_KNOWN),
	FIELD("branches", "BRANCHES", count, KT_NUMBER, KT_ALWAYS),
	FIELD("mispredicted", "MISPREDICTED", mispredicted, KT_NUMBER, KT_ALWAYS),
	FIELD("percent", "SHARE", percent, KT_PERCENT, KT_ALWAYS),
	{ 0 },
};

bool kt_branches_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern keys = { 0 };
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups;
	const struct kt_frames *frames = &result->profile->frames;
	struct kt_grouped branch;

	*table = KT_TABLE_OF(struct line, fields);
	kt_groups_init(&groups, result, by & KT_BY_CODE ? by : by | KT_BY_FUNCTION, event);
	while (kt_groups_next(&groups, &branch)) {
		struct line key = { *kt_group(&groups, branch.group) }, *line;
		bool passes = false;
		uint32_t number;

		for (int end = 0; end < 2; end++) {
			uint32_t site = frames->frames.at[branch.stack->frames[end]].site;

			passes |= kt_groups_pass(&groups, site);
			key.ends[end] = *kt_frames_site(frames, site);
			if ((by & KT_BY_CODE) == KT_BY_OBJECT)
				key.ends[end].function = NULL;
		}
		if (!passes)
			continue;
		number = kt_intern(&keys, &key, offsetof(struct line, count));
		line = number == KT_NONE ? NULL : kt_table_reach(table, number);
		if (!line)
			return false;
		key.count = line->count + branch.samples.count;
		key.mispredicted =
			line->mispredicted +
			(branch.stack->flags & KT_STACK_MISPREDICTED ? branch.samples.count : 0);
		key.percent = kt_group_percent(result->profile, &key.group, key.count);
		*line = key;
	}
	kt_table_sort(table, (const char *const[]){ "branches", NULL });
	return !groups.out_of_memory;
}
