#include "view/folded.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "view/hotspots.h"

struct line {
	const char *text;
	uint64_t count;
};

static const struct kt_field fields[] = {
	{ "text", "", offsetof(struct line, text), KT_TEXT, KT_ALWAYS },
	{ 0 },
};

struct folding {
	uint32_t event;
	KT_VEC(char) text;
	struct kt_intern texts;
	struct kt_table lines;
};

static void folding_deinit(struct folding *folding)
{
	kt_vec_free(&folding->text);
	kt_intern_clear(&folding->texts);
	kt_table_deinit(&folding->lines);
}

static bool append(struct folding *folding, const char *name)
{
	char *end;

	if (!name || !kt_vec_reserve(&folding->text, folding->text.count + 1 + KT_TEXT_MAX))
		return false;
	end = folding->text.at + folding->text.count;
	if (folding->text.count)
		*end++ = ';';
	kt_text_printable(end, name, ";", KT_NO_LIMIT);
	folding->text.count = end + strlen(end) - folding->text.at;
	return true;
}

static bool fold(struct folding *folding, const struct kt_result *result, unsigned int by,
		 uint32_t number)
{
	const struct kt_profile *profile = result->profile;
	uint32_t depth, place;
	const struct kt_stack *stack = kt_profile_stack(profile, number, &depth);
	struct line *line;
	char cpu[16];

	if (stack->event != folding->event) {
		kt_catalog_note(result->catalog,
				"these are the stacks of %s alone; -e chooses another of the "
				"recording's events",
				kt_sampling_event(&profile->options.sampling, folding->event).name);
		return true;
	}
	snprintf(cpu, sizeof(cpu), stack->cpu == KT_NO_CPU ? "cpu?" : "cpu%u", stack->cpu);
	folding->text.count = 0;
	if ((by & KT_BY_CPU && !append(folding, cpu)) ||
	    (by & KT_BY_WORK && !append(folding, kt_doing_name(result->catalog, stack->doing))) ||
	    !append(folding, stack->comm))
		return false;
	while (depth--)
		if (!append(folding, profile->frames.frames.at[stack->frames[depth]].function))
			return false;
	place = kt_intern(&folding->texts, folding->text.at, folding->text.count);
	line = place == KT_NONE ? NULL : kt_table_reach(&folding->lines, place);
	if (!line)
		return false;
	line->text = kt_intern_at(&folding->texts, place);
	line->count += profile->counts.at[number].count;
	return true;
}

bool kt_folded_print(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(folding_deinit)
	struct folding folding = { kt_profile_first_event(result->profile),
				   .lines = KT_TABLE_OF(struct line, fields) };

	if (!kt_frames_name(&result->profile->frames))
		return false;
	for (uint32_t number = 0; number < result->profile->counts.count; number++)
		if (!fold(&folding, result, page->by, number))
			return false;
	kt_table_sort(&folding.lines, (const char *const[]){ NULL });
	for (size_t i = 0; i < folding.lines.count; i++) {
		const struct line *line = kt_table_line(&folding.lines, i);

		fprintf(page->out, "%s %" PRIu64 "\n", line->text, line->count);
	}
	return true;
}
