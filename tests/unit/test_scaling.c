/* Scaling and rates, on readings such as a PMU with too few counters gives. */
#include <linux/perf_event.h>

#include "support/docs.h"
#include "view/counts.h"

enum { CLOCK, CYCLES, INSTRUCTIONS, BRANCHES, MISSES, LOADS, LOAD_MISSES, ENERGY };

static struct kt_counted_event events[] = {
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "loads", PERF_TYPE_HW_CACHE, 0 },
	{ "load-misses", PERF_TYPE_HW_CACHE, 1 << 16 },
	{ "energy", 77, 2, 0, 0.5, "Joules" },
};

static struct kt_reading list[] = {
	{ CLOCK, 0, .value = 500, 1000, 1000 },
	{ CLOCK, 1, .value = 500, 1000, 1000 },
	{ CYCLES, 0, .value = 500, 1000, 500 },
	{ CYCLES, 1, .value = 500, 1000, 250 },
	{ INSTRUCTIONS, 0, .value = 6000, 1000, 1000 },
	{ BRANCHES, 0, .value = 0, 1000, 0 },
	{ MISSES, 0, .value = 5, 1000, 1000 },
	{ LOADS, 0, .value = 1ULL << 50, 1ULL << 40, 1ULL << 39 },
	{ LOAD_MISSES, 0, .value = 1ULL << 49, 1000, 1000 },
	{ ENERGY, 0, .value = 7, 1000, 1000 },
};

static json_t *page_of(unsigned int by, bool scaled)
{
	struct kt_readings readings = { { events, KT_COUNT(events) }, { list, KT_COUNT(list) } };
	struct kt_result result = { "", &(struct kt_tally){ .end = 2000 },
				    &(struct kt_catalog){ .lacks = 0 } };
	KT_AUTO_FCLOSE FILE *out = tmpfile();

	require(out && kt_view_counts(&(struct kt_page){ out, .format = KT_FORMAT_JSON, .by = by },
				      &result, &readings, scaled));
	rewind(out);
	return json_loadf(out, 0, NULL);
}

static double real(const json_t *doc, const char *event, const char *key)
{
	return json_number_value(member(find(doc, "counters", "event=%s", event), key));
}

static void each_counter_is_scaled_by_its_own_time(void **state)
{
	json_t *doc = page_of(0, true);

	assert_int_equal(sum(doc, "counters", "count", "event=cycles"), 3000);
	assert_int_equal(sum(doc, "counters", "raw_count", "event=cycles"), 1000);
	assert_int_equal(sum(doc, "counters", "count", "event=loads"), 1ULL << 51);
	assert_int_equal(sum(page_of(KT_BY_CPU, true), "counters", "count", "event=cycles cpu=1"),
			 2000);
	assert_int_equal(sum(page_of(0, false), "counters", "count", "event=cycles"), 1000);
}

static void one_that_never_ran_has_no_count(void **state)
{
	const json_t *line = find(page_of(0, true), "counters", "event=branches");

	assert_true(json_is_null(member(line, "count")));
	assert_string_equal(json_string_value(member(line, "status")), "not counted");
}

static void rates_come_from_the_scaled_counts(void **state)
{
	json_t *doc = page_of(0, true);

	assert_near(real(doc, "task-clock", "rate"), 0.5, 0.001);
	assert_near(real(doc, "cycles", "rate"), 3, 0.001);
	assert_near(real(doc, "instructions", "rate"), 2, 0.001);
	assert_near(real(doc, "load-misses", "rate"), 25, 0.001);
	assert_near(real(doc, "branch-misses", "rate"), 5e6, 0.001);
	assert_near(real(doc, "energy", "value"), 3.5, 0.001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_counter_is_scaled_by_its_own_time),
		cmocka_unit_test(one_that_never_ran_has_no_count),
		cmocka_unit_test(rates_come_from_the_scaled_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
