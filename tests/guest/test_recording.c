/* Planted work, as a recording of it reads. */
#include <string.h>

#include "capture/oracle.h"
#include "support/plant.h"

#define FILE_NAME "/var/tmp/planted.data"

static struct planted record(const char *scenario)
{
	struct job view;
	json_t *truth, *doc;

	shell("ktoll record -F 97 -o " FILE_NAME " -- taskset -c %d sh -c 'echo %s %d %d "
	      ">/proc/ktplant'",
	      load_cpu(), scenario, PLANTED, PLANTED_US);
	view = job_start("exec ktoll summary --json -i " FILE_NAME);
	doc = job_json(&view, 0);
	truth = json_load_file("/proc/ktplant", 0, NULL);
	require(truth);
	assert_no_loss(doc);
	return (struct planted){ doc, json_array_get(truth, 0), json_array_get(truth, 1) };
}

TIMED_TEST(a_work_item_from_another_cpu)
{
	const char *filter = "class=workqueue name=kt_cross workqueue=kt_cross_wq";
	struct planted planted = record("cross");

	assert_int_equal(total(&planted, "wait.count", filter), PLANTED);
	return row_agrees(&planted, filter, "wall_ns", planted.main, "wall_ns") &&
	       row_agrees(&planted, filter, "wait.total_ns", planted.main, "wait_ns");
}

TIMED_TEST(a_threaded_handler_and_its_export)
{
	const char *thread = "name=kt_threaded kind=irq_thread";
	struct planted planted = record("threaded");
	struct job view = job_start("ktoll export --format perf -i " FILE_NAME " -o - | ktoll "
				    "report --json -i "
				    "-");
	json_t *exported = job_json(&view, 0);

	assert_int_equal(total(&planted, "handled", "name=kt_threaded kind=handler"), PLANTED);
	assert_int_equal(sum(exported, "rows", "count", "%s", thread), PLANTED);
	assert_int_equal(sum(exported, "rows", "wall_ns", "%s", thread),
			 total(&planted, "wall_ns", thread));
	return row_agrees(&planted, thread, "wall_ns", planted.second, "wall_ns");
}

static void a_modules_function_is_named_only_where_the_boot_had_the_module(void **state)
{
	uint64_t address = strtoull(shell("grep -m1 -w kt_cross /proc/kallsyms"), NULL, 16);
	KT_CLEANUP(kt_boot_deinit) struct kt_boot boot = { 0 };
	struct oracle_bpf *oracle = kt_oracle_open();

	if (!oracle && !strncmp(shell("uname -r"), "5.10.", 5))
		skip();
	require(oracle && kt_vec_push(&boot.modules, (struct kt_module){ "[other]", address, 64 }));
	assert_null(kt_oracle_ask(oracle, &boot, address));
	require(kt_vec_push(&boot.modules, (struct kt_module){ "[ktplant]", address, 64 }));
	assert_has(kt_oracle_ask(oracle, &boot, address), "kt_cross");
	assert_null(kt_oracle_ask(oracle, &boot, address + 4));
	assert_null(kt_oracle_ask(oracle, &boot, 1));
	kt_oracle_close(oracle);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_work_item_from_another_cpu),
		cmocka_unit_test(a_threaded_handler_and_its_export),
		cmocka_unit_test(a_modules_function_is_named_only_where_the_boot_had_the_module),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
