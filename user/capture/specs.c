#include "capture/specs.h"

#include <fnmatch.h>

#include "base/file.h"
#include "capture/offer.h"
#include "capture/terms.h"
#include "model/sampling.h"

#define MODIFIERS "ukhIGHpPSDe"
#define BLANKS " \t\r\n"
#define EVENTS_MAX 4096
#define WORD_MAX 512

struct parser {
	struct kt_specs *specs;
	struct kt_error *error;
	int tracefs;
	bool in_group;
	size_t group_start;
	char group_modifiers[WORD_MAX];
};

/* One event, taken apart. */
struct words {
	const char *whole;
	char *base;
	char *terms; /* NULL if it has no slashes. */
	const char *modifiers;
};

void kt_specs_deinit(struct kt_specs *specs)
{
	kt_vec_free(&specs->list);
	kt_intern_clear(&specs->texts);
}

bool kt_spec_counts_on(const struct kt_spec *spec, uint32_t cpu)
{
	struct kt_cpus cpus = { 0 };
	struct kt_error ignored;

	return !spec->cpus ||
	       (kt_cpus_parse(&cpus, spec->cpus, &ignored) && kt_cpus_has(&cpus, cpu));
}

static bool modify(struct kt_spec *spec, const char *letters, struct kt_error *error)
{
	struct perf_event_attr *attr = &spec->attr;
	unsigned int precision = 0;

	if (letters[strspn(letters, MODIFIERS)])
		return kt_fail(error, "'%s' are not modifiers; choose from the letters " MODIFIERS,
			       letters);
	for (const char *letter = letters; *letter; letter++)
		precision += *letter == 'p';
	if (precision > 3)
		return kt_fail(error, "the highest precision is ppp");
	spec->chose_rings = strpbrk(letters, "ukh");
	attr->exclude_user = spec->chose_rings && !strchr(letters, 'u');
	attr->exclude_kernel = spec->chose_rings && !strchr(letters, 'k');
	attr->exclude_hv = spec->chose_rings && !strchr(letters, 'h');
	attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	attr->exclude_guest = strpbrk(letters, "HpP") && !strchr(letters, 'G');
	attr->exclude_idle = strchr(letters, 'I') != NULL;
	attr->pinned = strchr(letters, 'D') && !spec->follows;
	attr->exclusive = strchr(letters, 'e') && !spec->follows;
	spec->most_precise = strchr(letters, 'P');
	attr->precise_ip = spec->most_precise ? 3 : precision;
	spec->reads = strchr(letters, 'S');
	return true;
}

/* It shows those of its group's modifiers that change what is counted. */
static const char *name_of(struct parser *parser, const struct words *words)
{
	char name[3 * WORD_MAX], *end = stpcpy(name, words->whole);
	bool needs_colon = !words->terms && !*words->modifiers;

	for (const char *letter = parser->group_modifiers; *letter; letter++)
		if (strchr("ukhIGH", *letter)) {
			end += sprintf(end, "%s%c", needs_colon ? ":" : "", *letter);
			needs_colon = false;
		}
	return kt_intern_text(&parser->specs->texts, name);
}

static bool add(struct parser *parser, struct kt_spec *spec, const struct words *words,
		const char *pmu)
{
	struct kt_specs *specs = parser->specs;
	char text[2 * WORD_MAX];

	spec->follows = parser->in_group && specs->list.count > parser->group_start;
	spec->name = spec->name ?: name_of(parser, words);
	if (spec->is_off_cpu && (parser->in_group || *words->modifiers || words->terms))
		return kt_fail(parser->error, KT_OFF_CPU_EVENT " takes no modifiers, terms or "
							       "group");
	if (specs->list.count == EVENTS_MAX)
		return kt_fail(parser->error, "that is over %d events, which is the limit",
			       EVENTS_MAX);
	snprintf(text, sizeof(text), "%s", words->terms ?: "");
	if (!kt_terms_apply(spec, &specs->texts, pmu, text, parser->error))
		return false;
	snprintf(text, sizeof(text), "%s%s", words->modifiers, parser->group_modifiers);
	return modify(spec, text, parser->error) &&
	       ((spec->name && kt_vec_push(&specs->list, *spec)) || kt_no_memory(parser->error));
}

static bool open_tracefs(struct parser *parser)
{
	if (parser->tracefs < 0)
		parser->tracefs = kt_tracefs_open(parser->error);
	return parser->tracefs >= 0;
}

static bool refuse(struct parser *parser, const char *name)
{
	KT_CLEANUP(kt_offer_deinit) struct kt_offer offer = { 0 };
	char nearest[256];

	if (!kt_offer_add_counters(&offer) ||
	    (open_tracefs(parser) && !kt_offer_add_tracepoints(&offer, parser->tracefs, "*")))
		return kt_no_memory(parser->error);
	kt_offer_nearest(&offer, name, nearest, sizeof(nearest));
	return kt_fail(parser->error, "there is no event '%.100s'; %s%s%sktoll list shows them all",
		       name, *nearest ? "the nearest: " : "", nearest, *nearest ? "; " : "");
}

static bool add_tracepoint(struct parser *parser, const struct words *words, const char *name)
{
	struct kt_intern *texts = &parser->specs->texts;
	int length = (int)strcspn(name, ":");
	KT_AUTO_FREE char *format = kt_read_text("/proc/self/fd/%d/events/%.*s/%s/format",
						 parser->tracefs, length, name, name + length + 1);
	const char *id = format ? strstr(format, "\nID: ") : NULL;
	struct kt_spec spec = { .attr.type = PERF_TYPE_TRACEPOINT };
	KT_AUTO_FREE char *whole = NULL;
	struct words one = *words;
	char title[WORD_MAX];

	if (!id)
		return kt_fail(parser->error,
			       "cannot read the format of %s in tracefs; run ktoll with sudo",
			       name);
	spec.attr.config = strtoull(id + 5, NULL, 10);
	spec.tracepoint = kt_intern_text(texts, name);
	if (asprintf(&whole, "%s\n", format) < 0)
		return whole = NULL, kt_no_memory(parser->error);
	spec.format = kt_intern_text(texts, whole);
	if (strpbrk(words->base, "*?[")) {
		snprintf(title, sizeof(title), "%.255s%s%.200s", name, *words->modifiers ? ":" : "",
			 words->modifiers);
		one.whole = title;
	}
	return ((spec.tracepoint && spec.format) || kt_no_memory(parser->error)) &&
	       add(parser, &spec, &one, NULL);
}

static bool add_tracepoints(struct parser *parser, const struct words *words)
{
	KT_CLEANUP(kt_offer_deinit) struct kt_offer offer = { 0 };
	size_t before = parser->specs->list.count;
	char systems[WORD_MAX];

	snprintf(systems, sizeof(systems), "%.*s", (int)strcspn(words->base, ":"), words->base);
	if (!open_tracefs(parser))
		return false;
	if (!kt_offer_add_tracepoints(&offer, parser->tracefs, systems))
		return kt_no_memory(parser->error);
	kt_vec_each(event, &offer.events)
		if (!fnmatch(words->base, event->name, 0) &&
		    !add_tracepoint(parser, words, event->name))
			return false;
	return parser->specs->list.count > before || refuse(parser, words->base);
}

static bool find_generic(const char *name, struct kt_spec *spec)
{
	struct kt_generic_event event;

	spec->is_off_cpu = !strcasecmp(name, KT_OFF_CPU_EVENT) || !strcasecmp(name, "off-cpu");
	spec->name = spec->is_off_cpu ? KT_OFF_CPU_EVENT : NULL;
	if (kt_generic_named(spec->is_off_cpu ? "cs" : name, &event)) {
		spec->attr = (struct perf_event_attr){ event.type, .config = event.config };
		return true;
	}
	spec->attr = (struct perf_event_attr){ PERF_TYPE_RAW };
	return kt_terms_raw_code(name, &spec->attr.config);
}

/* An event of a PMU may be named without it. */
static bool add_by_bare_name(struct parser *parser, const struct words *words)
{
	KT_CLEANUP(kt_offer_deinit) struct kt_offer offer = { 0 };
	size_t before = parser->specs->list.count;
	char ending[WORD_MAX + 2], terms[2 * WORD_MAX], pmu[WORD_MAX], title[WORD_MAX];

	snprintf(ending, sizeof(ending), "/%s/", words->base);
	snprintf(terms, sizeof(terms), "%s,%s", words->base, words->terms ?: "");
	if (!kt_offer_add_counters(&offer))
		return kt_no_memory(parser->error);
	kt_vec_each(event, &offer.events) {
		struct kt_spec spec = { 0 };

		snprintf(pmu, sizeof(pmu), "%.*s", (int)strcspn(event->name, "/"), event->name);
		snprintf(title, sizeof(title), "%.255s%.200s", event->name, words->modifiers);
		if (event->kind == KT_KIND_PMU && strstr(event->name, ending) &&
		    kt_terms_pmu(&spec, &parser->specs->texts, pmu) &&
		    !add(parser, &spec, &(struct words){ title, pmu, terms, words->modifiers },
			 pmu))
			return false;
	}
	return parser->specs->list.count > before ||
	       refuse(parser, words->terms ? words->whole : words->base);
}

static bool add_event(struct parser *parser, const char *whole)
{
	struct words words = { whole, .modifiers = "" };
	char copy[WORD_MAX], *rest = copy, *colon;
	struct kt_spec spec = { 0 };

	snprintf(copy, sizeof(copy), "%s", whole);
	words.base = strsep(&rest, "/");
	words.terms = strsep(&rest, "/");
	if (words.terms && !rest)
		return kt_fail(parser->error, "'%s' lacks its closing slash", whole);
	colon = words.terms ? NULL : strrchr(copy, ':');
	if (rest)
		words.modifiers = rest + (*rest == ':');
	if (colon) {
		*colon = '\0';
		if (strchr(copy, ':') || !colon[1 + strspn(colon + 1, MODIFIERS)] ||
		    find_generic(copy, &spec))
			words.modifiers = colon + 1;
		else
			*colon = ':';
	}
	if (strchr(words.base, ':'))
		return add_tracepoints(parser, &words);
	if (find_generic(words.base, &spec))
		return add(parser, &spec, &words, NULL);
	if (words.terms && kt_terms_pmu(&spec, &parser->specs->texts, words.base))
		return add(parser, &spec, &words, words.base);
	return add_by_bare_name(parser, &words);
}

/* Takes up to the next comma or brace that is not between slashes, and leaves out blanks. */
static bool take_word(const char **text, char out[WORD_MAX], struct kt_error *error)
{
	bool in_terms = false;
	size_t length = 0;

	for (; **text && (in_terms || !strchr(",{}", **text)); ++*text) {
		in_terms ^= **text == '/';
		if (length == WORD_MAX - 1)
			return kt_fail(error, "an event has at most %d letters", WORD_MAX - 1);
		if (!strchr(BLANKS, **text))
			out[length++] = **text;
	}
	out[length] = '\0';
	return true;
}

static bool add_list(struct parser *parser, const char **text)
{
	char word[WORD_MAX], modifiers[WORD_MAX];

	for (; take_word(text, word, parser->error); ++*text) {
		const char *after = strchr(*text, '}');

		if (*word && !add_event(parser, word))
			return false;
		if (!**text)
			return true;
		if (**text == ',')
			continue;
		if (parser->in_group == (**text == '{') || !after)
			return kt_fail(parser->error, "the braces do not pair up; a group is "
						      "{a,b}");
		after++;
		if (!take_word(&after, modifiers, parser->error))
			return false;
		parser->in_group = **text == '{';
		parser->group_start = parser->specs->list.count;
		snprintf(parser->group_modifiers, WORD_MAX, "%s",
			 parser->in_group ? modifiers + (*modifiers == ':') : "");
		*text = parser->in_group ? *text : after - 1;
	}
	return false;
}

bool kt_specs_parse(struct kt_specs *specs, const char *text, struct kt_error *error)
{
	struct parser parser = { specs, error, -1 };
	size_t before = specs->list.count;
	bool ok = add_list(&parser, &text);

	kt_close_at(&parser.tracefs);
	return ok && (specs->list.count > before || kt_fail(error, "no event is named"));
}
