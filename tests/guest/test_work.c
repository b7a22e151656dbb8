/* Planted work items, beside what the module measured of them. */
#include "support/plant.h"

static bool item_agrees(const struct planted *planted, const char *name)
{
	char filter[128];

	snprintf(filter, sizeof(filter), "class=workqueue name=kt_%s workqueue=kt_%s_wq", name,
		 name);
	assert_int_equal(total(planted, "wait.count", filter), number(planted->main, "count"));
	return row_agrees(planted, filter, "wall_ns", planted->main, "wall_ns") &&
	       row_agrees(planted, filter, "self_ns", planted->main, "self_ns") &&
	       row_agrees(planted, filter, "wait.total_ns", planted->main, "wait_ns");
}

static bool plain_item_agrees(const char *name)
{
	struct planted planted = plant(name);

	assert_int_equal(number(planted.main, "count"), PLANTED);
	return item_agrees(&planted, name);
}

TIMED_TEST(bound)
{
	return plain_item_agrees("bound");
}

TIMED_TEST(unbound)
{
	return plain_item_agrees("unbound");
}

TIMED_TEST(queued_from_another_cpu)
{
	struct planted planted = plant("cross");

	assert_null(find(planted.doc, "rows", "name=kt_cross cpu=%d", load_cpu()));
	return item_agrees(&planted, "cross");
}

TIMED_TEST(sleeping)
{
	struct planted planted = plant_many(shared_trace(0), "sleeping", PLANTED, 3 * PLANTED_US);

	return item_agrees(&planted, "sleeping") &&
	       row_agrees(&planted, "name=kt_sleeping", "off_cpu_ns", planted.main, "asleep_ns");
}

TIMED_TEST(migrating)
{
	struct planted planted = plant_many(shared_trace(0), "migrating", PLANTED, 2 * PLANTED_US);

	assert_at_least(sum(planted.doc, "rows", "self_ns", "name=kt_migrating cpu=%d", load_cpu()),
			number(planted.main, "self_ns") / 100);
	return item_agrees(&planted, "migrating");
}

TIMED_TEST(requeueing_itself)
{
	return plain_item_agrees("requeueing");
}

TIMED_TEST(freeing_its_struct)
{
	return plain_item_agrees("freeing");
}

/* Its flush also runs a barrier, which has no queueing and is no loss. */
TIMED_TEST(cancelled_and_queued_again)
{
	return plain_item_agrees("cancelled");
}

TIMED_TEST(held_by_max_active)
{
	struct planted planted = plant("held");

	return item_agrees(&planted, "held") &&
	       row_agrees(&planted, "name=kt_held", "wait.held_ns", planted.main, "held_ns");
}

TIMED_TEST(in_a_softirq)
{
	struct planted planted = plant("bh");

	assert_int_equal(total(&planted, "count", "name=kt_bh kind=bh_work"), PLANTED);
	assert_at_least(sum(planted.doc, "cpus", "softirq_ns", " "), number(planted.main, "self_"
											  "ns"));
	return item_agrees(&planted, "bh");
}

/* The wait starts when the timer fires. */
TIMED_TEST(delayed)
{
	struct planted planted = plant_many(shared_trace(0), "delayed", 3, PLANTED_US);

	assert_int_equal(total(&planted, "wait.count", "name=kt_delayed"), 3);
	return total(&planted, "wait.total_ns", "name=kt_delayed") <
	       number(planted.main, "wait_ns") / 10;
}

static void never_finishing(void **state)
{
	struct trace *trace = shared_trace(0);
	uint64_t start = kt_now();
	const json_t *hung, *held;
	json_t *doc, *later;
	struct job job;

	play(trace, "hang", 1, PLANTED_US);
	trace_sleep(trace, 300 * KT_MS);
	doc = trace_page(trace);
	job = job_start("exec ktoll report -d 0.3 --json");
	trace_follow(trace, &job);
	later = job_json(&job, 0);
	play(trace, "release", 1, PLANTED_US);

	hung = find(doc, "unfinished", "name=kt_gatekeeper state=off_cpu");
	held = find(doc, "unfinished", "name=kt_behind_hung state=held");
	assert_between(number(hung, "age_ns"), 250 * KT_MS, kt_now() - start);
	assert_between(number(held, "age_ns"), 300 * KT_MS, kt_now() - start);
	assert_null(find(doc, "unfinished", "name=kt_given_up"));
	/* A trace that starts later has no edge of it at all. */
	hung = find(later, "unfinished", "name=kt_gatekeeper state=off_cpu");
	assert_true(json_is_true(member(hung, "began_earlier")));
	assert_int_equal(number(hung, "age_ns"), number(later, "duration_ns"));
	assert_null(find(trace_page(trace), "unfinished", "name=kt_gatekeeper"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bound),
		cmocka_unit_test(unbound),
		cmocka_unit_test(queued_from_another_cpu),
		cmocka_unit_test(sleeping),
		cmocka_unit_test(migrating),
		cmocka_unit_test(requeueing_itself),
		cmocka_unit_test(freeing_its_struct),
		cmocka_unit_test(cancelled_and_queued_again),
		cmocka_unit_test(held_by_max_active),
		cmocka_unit_test(in_a_softirq),
		cmocka_unit_test(delayed),
		cmocka_unit_test(never_finishing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
