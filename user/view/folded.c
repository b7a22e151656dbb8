/*
 * Each name is escaped once, and stacks are sorted and joined as lists of names' numbers. A line
 * keeps the text that it shares with the one before.
 */
#include "view/folded.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/digits.h"
#include "base/text.h"
#include "view/groups.h"

#define FLUSH_SIZE 65536

struct line {
	size_t first; /* In `words`. */
	uint32_t length;
	bool is_old;
	uint64_t amount;
};

struct folding {
	struct kt_intern names;
	KT_VEC(uint32_t) words;
	KT_VEC(struct line) lines;
	KT_VEC(uint32_t) by_rank; /* Names in the order of their texts. */
	KT_VEC(uint32_t) ranks;
	/* These two hold names' numbers, for one profile at a time. */
	KT_VEC(uint32_t) by_site; /* Plus one. */
	struct kt_map by_text;
	KT_VEC(size_t) ends; /* Of each word in `text`. */
	struct kt_buffer text;
	struct kt_buffer out;
	/* Of the profile and of its baseline. */
	uint64_t units[2];
	uint64_t totals[2];
};

static void folding_deinit(struct folding *folding)
{
	kt_intern_clear(&folding->names);
	kt_vec_free(&folding->words);
	kt_vec_free(&folding->lines);
	kt_vec_free(&folding->by_rank);
	kt_vec_free(&folding->ranks);
	kt_vec_free(&folding->by_site);
	kt_map_clear(&folding->by_text);
	kt_vec_free(&folding->ends);
	kt_buffer_free(&folding->text);
	kt_buffer_free(&folding->out);
}

static uint32_t name_of(struct folding *folding, const char *text)
{
	char safe[KT_TEXT_MAX];

	kt_text_printable(safe, text, ";", KT_NO_LIMIT);
	return kt_intern(&folding->names, safe, strlen(safe));
}

static bool add_name(struct folding *folding, uint32_t name)
{
	return name != KT_NONE && kt_vec_push(&folding->words, name);
}

/* The text stays in place, and may be NULL. */
static bool add_text(struct folding *folding, const char *text)
{
	uint32_t *name = text ? kt_map_get(&folding->by_text, (uintptr_t)text) : NULL;

	if (name && !*name)
		*name = name_of(folding, text) + 1;
	return !text || (name && add_name(folding, *name - 1));
}

static bool add_number(struct folding *folding, const char *label, uint64_t number)
{
	char text[48];

	if (number == KT_UNKNOWN)
		return true;
	snprintf(text, sizeof(text), *label ? "%s%" PRIu64 : "%s%#" PRIx64, label, number);
	return add_name(folding, name_of(folding, text));
}

static uint32_t name_of_site(struct folding *folding, const struct kt_site *site, unsigned int by)
{
	char text[KT_TEXT_MAX];

	if (!site->location)
		return name_of(folding,
			       (by & KT_BY_CODE) == KT_BY_OBJECT ? site->object : site->function);
	snprintf(text, sizeof(text), "%.3500s (%s)", site->function, site->location);
	return name_of(folding, text);
}

static bool add_stack(struct folding *folding, struct kt_groups *groups,
		      const struct kt_grouped *stack, unsigned int by)
{
	const struct kt_group *group = kt_group(groups, stack->group);

	if ((by & KT_BY_CPU && group->cpu == KT_UNKNOWN && !add_text(folding, "cpu?")) ||
	    !add_number(folding, "cpu", group->cpu) || !add_text(folding, group->work) ||
	    !add_text(folding, group->cgroup_name) || !add_number(folding, "pid", group->pid) ||
	    !add_number(folding, "tid", group->tid) || !add_text(folding, group->comm) ||
	    !kt_vec_reserve(&folding->words, folding->words.count + stack->depth))
		return false;
	for (uint32_t i = stack->depth; i--;) {
		uint32_t *name = &folding->by_site.at[stack->sites[i]];

		if (KT_RARELY(!*name) &&
		    !(*name = 1 + name_of_site(folding,
					       kt_frames_site(&groups->result->profile->frames,
							      stack->sites[i]),
					       by)))
			return false;
		folding->words.at[folding->words.count++] = *name - 1;
	}
	return add_text(folding, group->data) && add_number(folding, "", group->data_address);
}

static bool has_wanted_site(struct kt_groups *groups, const struct kt_grouped *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (kt_groups_pass(groups, stack->sites[i]))
			return true;
	return !kt_filter_has_code(groups->result->filter);
}

static bool add_profile(struct folding *folding, const struct kt_result *result, unsigned int by,
			uint32_t event, bool is_old)
{
	const struct kt_profile *profile = result->profile;
	bool by_samples = event != profile->timed_event &&
			  profile->options.sampling.events[event].is_cpu_time;
	struct kt_samples total = kt_profile_total(profile, event);
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups;
	struct kt_grouped stack;

	folding->units[is_old] = event == profile->timed_event ? KT_US : 1;
	folding->totals[is_old] = by_samples ? total.count : total.weight;
	if (total.count < profile->samples)
		kt_catalog_note(result->catalog,
				"these are the stacks of %s alone; -e chooses another of the "
				"recording's events",
				profile->options.sampling.events[event].name);
	kt_groups_init(&groups, result, by | KT_BY_COMM | KT_BY_FUNCTION, event);
	folding->by_site.count = 0;
	if (!kt_vec_reach(&folding->by_site, profile->frames.sites.strings.count))
		return false;
	while (kt_groups_next(&groups, &stack)) {
		struct line line = { folding->words.count, 0, is_old,
				     by_samples ? stack.samples.count : stack.samples.weight };

		if (!has_wanted_site(&groups, &stack))
			continue;
		if (!add_stack(folding, &groups, &stack, by))
			return false;
		line.length = folding->words.count - line.first;
		if (!kt_vec_push(&folding->lines, line))
			return false;
	}
	return !groups.out_of_memory;
}

static int by_text(const void *a, const void *b, void *names)
{
	return strcmp(kt_intern_at(names, *(const uint32_t *)a),
		      kt_intern_at(names, *(const uint32_t *)b));
}

/* From here on, words are ranks. */
static bool rank_names(struct folding *folding)
{
	size_t count = folding->names.strings.count;

	if (!kt_vec_reach(&folding->by_rank, count) || !kt_vec_reach(&folding->ranks, count))
		return false;
	for (size_t i = 0; i < count; i++)
		folding->by_rank.at[i] = i;
	qsort_r(folding->by_rank.at, count, sizeof(uint32_t), by_text, &folding->names);
	for (size_t i = 0; i < count; i++)
		folding->ranks.at[folding->by_rank.at[i]] = i;
	kt_vec_each(word, &folding->words)
		*word = folding->ranks.at[*word];
	return true;
}

static uint32_t shared_length(const uint32_t *words, const struct line *a, const struct line *b)
{
	uint32_t length = 0, most = MIN(a->length, b->length);

	while (length + 4 <= most &&
	       !memcmp(words + a->first + length, words + b->first + length, 4 * sizeof(*words)))
		length += 4;
	while (length < most && words[a->first + length] == words[b->first + length])
		length++;
	return length;
}

static int by_words(const void *left, const void *right, void *context)
{
	const struct line *a = left, *b = right;
	const uint32_t *words = context;
	uint32_t length = shared_length(words, a, b);

	if (length == a->length || length == b->length)
		return KT_ORDER(a->length, b->length);
	return KT_ORDER(words[a->first + length], words[b->first + length]);
}

static bool set_text(struct folding *folding, const struct line *line, uint32_t shared)
{
	if (!kt_vec_reserve(&folding->ends, line->length))
		return false;
	folding->text.count = shared ? folding->ends.at[shared - 1] : 0;
	for (uint32_t i = shared; i < line->length; i++) {
		const struct kt_interned *name =
			&folding->names.strings
				 .at[folding->by_rank.at[folding->words.at[line->first + i]]];

		kt_buffer_add(&folding->text, ";", i != 0);
		kt_buffer_add(&folding->text, name->bytes, name->size);
		folding->ends.at[i] = folding->text.count;
	}
	return !folding->text.bad;
}

static void add_amount(struct kt_buffer *out, uint64_t amount, uint64_t unit)
{
	char text[32] = " ";

	kt_buffer_add(out, text, kt_put_number(text + 1, amount / unit + !!(amount % unit)) - text);
}

static bool print_lines(struct folding *folding, const struct kt_page *page,
			const struct kt_result *result)
{
	const struct line *line = folding->lines.at, *end = line + folding->lines.count;
	struct kt_buffer *out = &folding->out;

	for (uint32_t shared = 0; line < end && !out->bad;) {
		const struct line *first = line;
		uint64_t amounts[2] = { 0 };

		if (!set_text(folding, line, shared))
			return false;
		do
			amounts[line->is_old] += line->amount;
		while (++line < end &&
		       (shared = shared_length(folding->words.at, first, line)) == line->length);
		if (fmax(kt_percent(amounts[false], folding->totals[false]),
			 kt_percent(amounts[true], folding->totals[true])) < page->least_percent)
			continue;
		if (out->count >= FLUSH_SIZE) {
			fwrite_unlocked(out->at, 1, out->count, page->out);
			out->count = 0;
		}
		kt_buffer_add(out, folding->text.at, folding->text.count);
		if (result->baseline)
			add_amount(out, amounts[true], folding->units[true]);
		add_amount(out, amounts[false], folding->units[false]);
		kt_buffer_add(out, "\n", 1);
	}
	if (out->count)
		fwrite_unlocked(out->at, 1, out->count, page->out);
	return !out->bad;
}

bool kt_folded_print(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(folding_deinit) struct folding folding = { .by_text = KT_MAP_OF(uint32_t) };

	if (!add_profile(&folding, result, page->by, kt_profile_first_event(result->profile),
			 false) ||
	    (result->baseline &&
	     !add_profile(&folding, result->baseline, page->by,
			  kt_profile_counterpart(result->profile, result->baseline->profile),
			  true)) ||
	    !rank_names(&folding))
		return false;
	if (!folding.lines.count)
		return true;
	qsort_r(folding.lines.at, folding.lines.count, sizeof(struct line), by_words,
		folding.words.at);
	return print_lines(&folding, page, result);
}
