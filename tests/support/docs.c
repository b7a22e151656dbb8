#include "support/docs.h"

#include <string.h>
#include <sys/utsname.h>

#define FILTER_MAX 256

const json_t *member(const json_t *object, const char *key)
{
	const char *dot = strchr(key, '.');

	if (!dot)
		return json_object_get(object, key);
	return json_object_get(json_object_getn(object, key, dot - key), dot + 1);
}

uint64_t number(const json_t *object, const char *key)
{
	const json_t *value = member(object, key);

	if (!json_is_number(value))
		fail_msg("no number %s in %.500s", key, object ? json_dumps(object, 0) : "nothing");
	return (uint64_t)json_number_value(value);
}

static bool passes(const json_t *line, const char *filter)
{
	char words[FILTER_MAX], *rest;

	snprintf(words, sizeof(words), "%s", filter);
	for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		const json_t *value = member(line, strsep(&word, "="));

		require(word);
		if (json_is_string(value) ?
			    strcmp(json_string_value(value), word) != 0 :
			    !json_is_integer(value) ||
				    json_integer_value(value) != strtoll(word, NULL, 10))
			return false;
	}
	return true;
}

static const json_t *next_line(const json_t *doc, const char *table, const char *filter,
			       size_t *place)
{
	const json_t *lines = json_object_get(doc, table), *line;

	require(json_is_array(lines));
	while ((line = json_array_get(lines, (*place)++)) && !passes(line, filter))
		;
	return line;
}

uint64_t sum(const json_t *doc, const char *table, const char *key, const char *format, ...)
{
	char filter[FILTER_MAX];
	const json_t *line;
	uint64_t total = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(filter, sizeof(filter), format, arguments);
	va_end(arguments);
	for (size_t place = 0; (line = next_line(doc, table, filter, &place));)
		total += json_integer_value(member(line, key));
	return total;
}

const json_t *find(const json_t *doc, const char *table, const char *format, ...)
{
	char filter[FILTER_MAX];
	va_list arguments;
	size_t place = 0;

	va_start(arguments, format);
	vsnprintf(filter, sizeof(filter), format, arguments);
	va_end(arguments);
	return next_line(doc, table, filter, &place);
}

uint64_t time_on_cpu(const json_t *line)
{
	return number(line, "self_ns") + number(line, "toll_ns") + number(line, "inline_ns");
}

uint64_t ledger_of(const json_t *cpu)
{
	return number(cpu, "task_ns") + number(cpu, "workqueue_ns") + number(cpu, "softirq_ns") +
	       number(cpu, "irq_ns") + number(cpu, "idle_ns");
}

/* Each edge that the kernel skipped may leave its partner alone. */
static uint64_t lost_to_skips(const json_t *doc)
{
	uint64_t skipped = number(doc, "lost.program_skipped");

	return skipped + MIN(skipped, number(doc, "lost.unmatched_edge"));
}

static void assert_lost_only(const json_t *doc, uint64_t excused)
{
	excused += number(doc, "lost.sampler_throttled") +
		   (getenv("KTOLL_GUEST") ? 0 : number(doc, "lost.missed_switch"));
	if (number(doc, "lost.total") != excused)
		fail_msg("lost %s", json_dumps(member(doc, "lost"), 0));
}

/* From Linux 7 on, a thread that is preempted around a program keeps others from running it. */
void assert_no_loss(const json_t *doc)
{
	struct utsname host;

	require(!uname(&host));
	assert_lost_only(doc, strtol(host.release, NULL, 10) >= 7 ? lost_to_skips(doc) : 0);
}

void assert_no_loss_in_flood(const json_t *doc)
{
	if (getenv("KTOLL_GUEST"))
		assert_lost_only(doc, number(doc, "lost.ring_full") + lost_to_skips(doc));
	else
		assert_no_loss(doc);
}
