/* The flight recorder, on planted stalls. */
#include <signal.h>
#include <string.h>

#include "support/plant.h"

#define OUTPUT "/var/tmp/flight"
#define RECORD "exec ktoll record -F 299 -o " OUTPUT " "
#define STALL_US 20000
#define LOAD_S 60
#define STALL_AT_S 45

static json_t *view(const char *words)
{
	struct job job = job_start("exec ktoll %s --json", words);

	return job_json(&job, 0);
}

static struct job start_recorder(const char *words)
{
	struct job recorder = job_start("rm -f " OUTPUT ".*; " RECORD "%s", words);

	job_await(&recorder, "kill -USR1");
	return recorder;
}

static void assert_stacks_of_the_load(uint64_t from, uint64_t to)
{
	const char *folded = shell("ktoll profile --format folded --by work -i " OUTPUT ".1 --time "
				   "%lluns,%"
				   "lluns",
				   from + 0ULL, to + 0ULL);

	assert_has(folded, "softirq:NET_RX;udp;");
	assert_has(folded, ";net_rx_action");
	assert_has(folded, ";main;");
}

static void one_stall_in_a_minute_of_load(void **state)
{
	struct job recorder = start_recorder("--last 3 --after 1.5 --trigger 'irq:kt_*:run>10ms' "
					     "--trigger 'softirq:wait>10s'");
	struct job load = job_start("while :; do taskset -c %d ktoll-load udp 0.05; sleep 0.3; "
				    "done "
				    ">/dev/null",
				    load_cpu());
	uint64_t start = kt_now(), begin, end;
	const json_t *truth, *row;
	const char *said, *command;
	json_t *doc, *span;

	/* Short runs of the same handler are no stall. */
	play(NULL, "device", PLANTED, 200);
	sleep(STALL_AT_S);
	assert_string_equal(shell("ls /var/tmp | grep flight || true"), "");
	play(NULL, "device", 1, STALL_US);
	truth = json_array_get(json_load_file("/proc/ktplant", 0, NULL), 0);
	job_await(&recorder, "see it with: ");
	while (kt_now() < start + LOAD_S * KT_SECOND)
		sleep(1);
	job_end(&load, SIGTERM);
	job_end(&recorder, SIGINT);
	assert_int_equal(recorder.status, 0);
	assert_string_equal(shell("ls /var/tmp | grep flight"), "flight.1\n");

	doc = view("summary -i " OUTPUT ".1");
	assert_no_loss(doc);
	assert_between(number(doc, "duration_ns"), 4.5 * KT_SECOND, 7 * KT_SECOND);
	row = find(doc, "rows", "name=kt_device cpu=%d", load_cpu());
	assert_int_equal(number(row, "count"), 1);
	assert_true(agrees("the stall", number(row, "wall_ns"), number(truth, "wall_ns"), 1));
	assert_at_least(sum(doc, "functions", "samples", "work=irq:kt_device"), 4);

	said = text_of(recorder.err);
	assert_has(said, "set off by 'irq:kt_*:run>10ms': irq kt_device:");
	command = strstr(said, "ktoll timehist");
	require(command);
	span = json_loads(shell("%.*s --json -n kt_device", (int)strcspn(command, "\n"), command),
			  JSON_DISABLE_EOF_CHECK, NULL);
	begin = number(span, "start_ns");
	end = number(span, "end_ns");
	assert_int_equal(end - begin, number(row, "wall_ns"));
	assert_at_least(begin - number(doc, "start_ns"), 3 * KT_SECOND - (end - begin));
	assert_stacks_of_the_load(number(doc, "start_ns"), begin);
	assert_stacks_of_the_load(end, end + 2 * KT_SECOND);
}

static void a_work_item_that_never_ends(void **state)
{
	struct job recorder = start_recorder("--last 1 --cooldown 0 --after 0 --trigger "
					     "'workqueue:kt_gatekeeper:run>300ms'");
	const json_t *hung;
	json_t *doc;

	play(NULL, "hang", 1, PLANTED_US);
	job_await(&recorder, "so far on CPU");
	sleep(3);
	kill(recorder.pid, SIGUSR1);
	job_await(&recorder, "set off by SIGUSR1");
	play(NULL, "release", 1, PLANTED_US);
	job_end(&recorder, SIGINT);
	assert_string_equal(shell("ls /var/tmp | grep flight"), "flight.1\nflight.2\n");

	hung = find(view("report -i " OUTPUT ".1"), "unfinished",
		    "name=kt_gatekeeper state=off_cpu");
	assert_at_least(number(hung, "age_ns"), 300 * KT_MS);
	/* It began before this file does. */
	doc = view("report -i " OUTPUT ".2");
	assert_no_loss(doc);
	assert_at_least(number(find(doc, "unfinished", "name=kt_gatekeeper"), "age_ns"),
			3 * KT_SECOND);
}

static void the_wait_of_an_irq_thread(void **state)
{
	struct job recorder = start_recorder("--last 1 --max-files 1 --trigger "
					     "'kt_threaded:wait>1ms'");
	json_t *doc;

	sleep(2);
	play(NULL, "threaded", 1, STALL_US);
	job_end(&recorder, 0);
	assert_has(text_of(recorder.err), " (thread) waited ");
	doc = view("latency -i " OUTPUT ".1");
	assert_no_loss(doc);
	assert_at_least(sum(doc, "rows", "wait.max_ns", "name=kt_threaded kind=irq_thread"), KT_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_stall_in_a_minute_of_load),
		cmocka_unit_test(a_work_item_that_never_ends),
		cmocka_unit_test(the_wait_of_an_irq_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
