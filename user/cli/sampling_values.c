/* The values of the options for events, stacks and profiles. */
#include <math.h>

#include "base/units.h"
#include "cli/values.h"

#define RING_MAX (1ULL << 30)

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct choice {
	const char *name;
	uint64_t value;
};

/* The list ends with a NULL name. */
static bool choose(const struct choice *choices, const char *word, uint64_t *value,
		   struct kt_error *error)
{
	char all[CLI_CHOICES_MAX] = "";

	for (const struct choice *choice = choices; choice->name; choice++) {
		*value = choice->value;
		if (!strcasecmp(word, choice->name))
			return true;
		cli_add_choice(all, choice->name);
	}
	return kt_fail(error, "'%.100s' is none of %s", word, all);
}

TAKER(events)
{
	char *joined;

	if (!cli_has_words(value, error))
		return false;
	if (asprintf(&joined, "%s%s%s", request->events ?: "", request->events ? "," : "", value) <
	    0)
		return kt_no_memory(error);
	free(request->events);
	request->events = joined;
	return true;
}

TAKER(call_graph)
{
	enum { NONE, FP, DWARF };
	static const struct choice ways[] = {
		{ "fp", FP }, { "dwarf", DWARF }, { "none", NONE }, { 0 }
	};
	uint64_t way, size = KT_USUAL_COPY;

	if (!choose(ways, strsep(&value, ","), &way, error) ||
	    (value && !kt_parse_size(value, &size, error)))
		return false;
	if (value && way != DWARF)
		return kt_fail(error, "only dwarf takes a size; --max-stack limits the frames");
	if (!size || size > KT_COPY_MAX + 8)
		return kt_fail(error, "a copy of the stack has from 8 to %d bytes", KT_COPY_MAX);
	request->call_chains = request->sampling.stacks = way != NONE;
	request->sampling.copy_size = way == DWARF ? MIN(roundup(size, 8), KT_COPY_MAX) : 0;
	return true;
}

TAKER(frequency)
{
	request->sampling.period = 0;
	request->sampling.hz = KT_HIGHEST_HZ;
	return !strcasecmp(value, "max") ||
	       cli_take_count(request, &request->sampling.hz, value, error);
}

TAKER(sample_period)
{
	char *end;

	request->sampling.hz = 0;
	request->sampling.period = strtoull(value, &end, 10);
	return (request->sampling.period - 1 < INT64_MAX && !end[strspn(end, " \t\r\n")]) ||
	       kt_fail(error, "'%s' is not a whole number above 0", value);
}

/* As for perf, a bare number is of pages. */
TAKER(ring)
{
	uint64_t *bytes = member, page = getpagesize();

	if (!kt_parse_size(value, bytes, error))
		return false;
	*bytes = value[strspn(value, " \t\r\n0123456789")] ? *bytes : MIN(*bytes, RING_MAX) * page;
	if (!*bytes || *bytes > RING_MAX)
		return kt_fail(error, "a ring has from one page to 1G");
	*bytes = kt_power_of_two(MAX(*bytes, page));
	return true;
}

TAKER(clock)
{
	static const struct choice clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
		{ "mono", CLOCK_MONOTONIC },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "real", CLOCK_REALTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ 0 },
	};
	uint64_t clock;

	if (!choose(clocks, value + (strncasecmp(value, "CLOCK_", 6) ? 0 : 6), &clock, error))
		return false;
	request->sampling.clock = (int)clock;
	request->sampling.other_clock = clock != CLOCK_MONOTONIC;
	return true;
}

TAKER(branches)
{
#define BRANCH(name, bit)                      \
	{                                      \
		name, PERF_SAMPLE_BRANCH_##bit \
	}
	static const struct choice filters[] = {
		BRANCH("any", ANY),
		BRANCH("any_call", ANY_CALL),
		BRANCH("any_ret", ANY_RETURN),
		BRANCH("ind_call", IND_CALL),
		BRANCH("ind_jmp", IND_JUMP),
		BRANCH("call", CALL),
		BRANCH("cond", COND),
		BRANCH("u", USER),
		BRANCH("k", KERNEL),
		BRANCH("hv", HV),
		BRANCH("in_tx", IN_TX),
		BRANCH("no_tx", NO_TX),
		BRANCH("abort_tx", ABORT_TX),
		BRANCH("save_type", TYPE_SAVE),
		BRANCH("no_flags", NO_FLAGS),
		BRANCH("no_cycles", NO_CYCLES),
		{ 0 },
	};
	uint64_t *branches = member, bit;

	if (value)
		each_word(word, value) {
			if (!choose(filters, word, &bit, error))
				return false;
			*branches |= bit;
		}
	if (!(*branches & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*branches |= PERF_SAMPLE_BRANCH_ANY;
	return true;
}

/* As for perf, a bare number is of milliseconds. */
TAKER(milliseconds)
{
	char text[KT_NUMBER_MAX];

	snprintf(text, sizeof(text), "%s%s", value,
		 value[strspn(value, " 0123456789.")] ? "" : "ms");
	return cli_take_period(request, member, text, error);
}

TAKER(delay)
{
	request->sampling.paused = strcmp(value, "0") != 0;
	return !request->sampling.paused || !strcmp(value, "-1") ||
	       cli_take_milliseconds(request, member, value, error);
}

/* A comma inside brackets is part of a C++ name. */
TAKER(patterns)
{
	struct kt_patterns *patterns = member;
	int depth = 0;

	if (!cli_has_words(value, error))
		return false;
	for (char *start = value, *at = value; start; at++) {
		const char *word = start + strspn(start, " \t");

		depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
		if (*at && (*at != ',' || depth))
			continue;
		start = *at ? at + 1 : NULL;
		*at = '\0';
		if (*word && !kt_vec_push(&patterns->list, word))
			return kt_no_memory(error);
	}
	return true;
}

TAKER(excluded)
{
	struct kt_patterns *comms = &request->filter.excluded_comms;
	size_t kept = comms->list.count;

	if (!value)
		return kt_vec_push(&request->filter.excluded_ids.list, getpid()) ||
		       kt_no_memory(error);
	if (!cli_take_patterns(request, comms, value, error))
		return false;
	for (size_t i = kept; i < comms->list.count; i++) {
		char *word = (char *)comms->list.at[i];

		if (word[strspn(word, "0123456789 ")])
			comms->list.at[kept++] = word;
		else if (!cli_take_ids(request, &request->filter.excluded_ids, word, error))
			return false;
	}
	comms->list.count = kept;
	return true;
}

TAKER(tree)
{
	static const struct choice orders[] = {
		{ "top-down", KT_TOP_DOWN },
		{ "bottom-up", KT_BOTTOM_UP },
		{ "caller", KT_TOP_DOWN },
		{ "callee", KT_BOTTOM_UP },
		{ 0 },
	};
	uint64_t order;

	if (!choose(orders, value, &order, error))
		return false;
	request->page.tree = order;
	return true;
}

TAKER(percent)
{
	char *end;
	double percent = strtod(value, &end);

	*(double *)member = percent;
	return (end > value && !end[strspn(end, "% \t\r\n")] && percent >= 0 && percent <= 100) ||
	       kt_fail(error, "'%s' is not a percentage from 0 to 100", value);
}

TAKER(children)
{
	return cli_take_sort(request, NULL, (char[]){ "total,self" }, error);
}

TAKER(per_cpu)
{
	request->page.by |= KT_BY_CPU;
	return true;
}

TAKER(per_thread)
{
	request->page.by |= KT_BY_THREAD;
	return true;
}
