#include "analysis/condition.h"

#include <ctype.h>
#include <math.h>

#include "base/units.h"
#include "shared/state.h"

#define RATE_MAX 1e9

/* A stretch of the text, with no blanks at its ends. */
struct word {
	const char *at;
	size_t size;
};

static struct word word_between(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	return (struct word){ start, end - start };
}

static struct word rest_of(const char *text)
{
	return word_between(text, text + strlen(text));
}

static bool is(struct word word, const char *name)
{
	return word.size == strlen(name) && !strncasecmp(word.at, name, word.size);
}

/* Columns count the characters of UTF-8. */
static bool expected(const struct kt_condition *condition, struct word found, const char *what,
		     struct kt_error *error)
{
	size_t column = 1;

	for (const char *at = condition->text; at < found.at; at++)
		column += (*at & 0xc0) != 0x80;
	if (!found.size)
		return kt_fail(error, "column %zu: expected %s", column, what);
	return kt_fail(error, "column %zu: expected %s; found '%.*s'", column, what,
		       (int)MIN(found.size, 40), found.at);
}

static enum kt_metric metric_of(struct word word)
{
	static const char *const names[KT_METRICS] = { "run", "self", "wait", "rate" };
	enum kt_metric metric = KT_METRIC_RUN;

	while (metric < KT_METRICS && !is(word, names[metric]) && !is(word, "wall"))
		metric++;
	return metric;
}

static unsigned int class_bit_of(struct word word)
{
	for (int number = 0; number < KT_CLASSES; number++)
		if (is(word, kt_class_name(number)))
			return KT_BIT(number);
	return 0;
}

static bool is_softirq(const char *name)
{
	for (uint32_t vector = 0; vector < KT_SOFTIRQS; vector++)
		if (!strcmp(name, kt_softirq_name(vector)))
			return true;
	return false;
}

/* It is all before the metric's colon, which is `end`. A name may hold colons of its own. */
static bool parse_source(struct kt_condition *condition, const char *end, struct kt_error *error)
{
	const char *colon = strchr(condition->text, ':');
	unsigned int class_bit = class_bit_of(word_between(condition->text, colon));
	struct word name = word_between(class_bit ? colon + 1 : condition->text, end);

	condition->classes = class_bit ?: KT_BIT(KT_CLASSES) - 1;
	if (class_bit && colon == end)
		return true;
	if (!name.size || *name.at == ':' || name.at[name.size - 1] == ':')
		return expected(condition, name,
				class_bit ? "a name before the colon" :
					    "a class or a name before the colon",
				error);
	if (name.size >= sizeof(condition->name))
		return expected(condition, name, "a shorter name", error);
	memcpy(condition->name, name.at, name.size);
	if (!class_bit && is_softirq(condition->name))
		condition->classes = KT_BIT(KT_CLASS_SOFTIRQ);
	return true;
}

static bool parse_duration(struct kt_condition *condition, struct word value, bool or_equal,
			   struct kt_error *error)
{
	const char *unit = value.at + MIN(strspn(value.at, "0123456789."), value.size);
	struct word rest = rest_of(unit);
	char text[KT_NUMBER_MAX];

	if (unit == value.at || value.size >= sizeof(text))
		return expected(condition, value, "a duration, like 5ms or 200us", error);
	*(char *)mempcpy(text, value.at, value.size) = '\0';
	if (isdigit((unsigned char)value.at[value.size - 1]) || !rest.size ||
	    !kt_parse_duration(text, &condition->least, error))
		return expected(condition, rest, "a unit, one of ns, us, ms, s, m and h, to end it",
				error);
	condition->least += !or_equal;
	return true;
}

static bool parse_rate(struct kt_condition *condition, struct word value, bool or_equal,
		       struct kt_error *error)
{
	char *end;
	long double rate = strtold(value.at, &end);
	struct word rest = rest_of(end);

	if (rest.size && strchr("kKM", *rest.at)) {
		rate = roundl(rate * (*rest.at == 'M' ? 1e6 : 1e3));
		rest = rest_of(rest.at + 1);
	}
	if (end == value.at || !(rate >= 0 && rate <= RATE_MAX))
		return expected(condition, value, "a number of runs a second, like 50000 or 50k",
				error);
	if (rest.size && !is(rest, "Hz") &&
	    !(*rest.at == '/' && (is(rest_of(rest.at + 1), "s") || is(rest_of(rest.at + 1), "se"
											    "c"))))
		return expected(condition, rest, "k, M, /s or the end", error);
	condition->least = (uint64_t)(or_equal ? ceill(rate) : floorl(rate) + 1);
	return true;
}

static bool narrow(struct kt_condition *condition, unsigned int recorded, struct kt_error *error)
{
	unsigned int wanted = condition->classes;

	if (condition->metric == KT_METRIC_WAIT)
		wanted &= ~KT_BIT(KT_CLASS_TASKLET);
	if (!wanted)
		return kt_fail(error, "it can never fire, as a tasklet's wait is unknown; use "
				      "softirq:TASKLET:wait");
	condition->classes = wanted & recorded;
	if (!condition->classes && !recorded)
		return kt_fail(error, "it can never fire, as -k none and --clockid trace no kernel "
				      "work; leave those out, or use --last and SIGUSR1");
	return condition->classes || kt_fail(error, "it can never fire with that -k; add %s to it",
					     kt_class_name(__builtin_ctz(wanted)));
}

bool kt_condition_parse(struct kt_condition *condition, const char *text, unsigned int classes,
			struct kt_error *error)
{
	const char *sign = text + strcspn(text, "<=>"), *colon = memrchr(text, ':', sign - text);
	struct word metric = word_between(colon ? colon + 1 : text, sign);
	bool or_equal = *sign && sign[1] == '=';

	*condition = (struct kt_condition){ text, KT_KERNEL_CLASSES, .metric = metric_of(metric) };
	if (colon && !parse_source(condition, colon, error))
		return false;
	if (condition->metric == KT_METRICS)
		return expected(condition, metric, "run, self, wait or rate, as in 'irq:run>5ms'",
				error);
	if (*sign != '>')
		return expected(condition, rest_of(sign),
				*sign ? "> or >=" :
					"> and a value; put the condition in quotes, or the shell "
					"takes the >",
				error);
	if (strchr(sign, ','))
		return expected(condition, rest_of(strchr(sign, ',')),
				"no comma: write 1.5ms or 50000, and a --trigger for each "
				"condition",
				error);
	return (condition->metric == KT_METRIC_RATE ? parse_rate : parse_duration)(
		       condition, rest_of(sign + 1 + or_equal), or_equal, error) &&
	       narrow(condition, classes, error);
}
