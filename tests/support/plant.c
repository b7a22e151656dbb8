#include "support/plant.h"

#include <string.h>

#define TRIES 10
#define PROBES_NS (40 * KT_US)

void play(struct trace *trace, const char *scenario, int count, int us)
{
	struct job job = job_start("exec taskset -c %d sh -c 'echo %s %d %d >/proc/ktplant'",
				   load_cpu(), scenario, count, us);

	if (trace)
		trace_follow(trace, &job);
	job_end(&job, 0);
	if (strstr(text_of(job.err), "not supported"))
		skip();
	if (job.status)
		fail_msg("%s: %s", scenario, text_of(job.err));
}

struct planted plant_many(struct trace *trace, const char *scenario, int count, int us)
{
	json_t *doc, *truth;
	int tries = TRIES;

	/* Counts can be exact only if the kernel skipped no program. */
	do {
		play(trace, scenario, count, us);
		doc = trace_page(trace);
		assert_no_loss(doc);
	} while (number(doc, "lost.program_skipped") && --tries);
	truth = json_load_file("/proc/ktplant", 0, NULL);
	require(truth);
	return (struct planted){ doc, json_array_get(truth, 0), json_array_get(truth, 1),
				 json_array_get(truth, 2) };
}

struct planted plant(const char *scenario)
{
	return plant_many(shared_trace(0), scenario, PLANTED, PLANTED_US);
}

uint64_t total(const struct planted *planted, const char *key, const char *filter)
{
	return sum(planted->doc, "rows", key, "%s", filter);
}

bool agrees(const char *what, uint64_t measured, uint64_t truth, uint64_t spans)
{
	uint64_t off = MAX(measured, truth) - MIN(measured, truth);
	bool near = off <= truth / 20 + spans * PROBES_NS;

	if (!near)
		printf("# %s: %llu us beside %llu us, too far\n", what, measured / KT_US,
		       truth / KT_US);
	return near;
}

bool row_agrees(const struct planted *planted, const char *filter, const char *key,
		const json_t *truth, const char *truth_key)
{
	char what[256];

	snprintf(what, sizeof(what), "%s %s", filter, key);
	assert_at_least(number(truth, "count"), 1);
	assert_int_equal(total(planted, "count", filter), number(truth, "count"));
	return agrees(what, total(planted, key, filter), number(truth, truth_key),
		      number(truth, "count"));
}

void within_tries(bool (*try)(void))
{
	for (int i = 0; i < TRIES; i++)
		if (try())
			return;
	fail_msg("the times were off in each of %d tries", TRIES);
}
