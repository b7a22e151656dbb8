/* More than the rings and the tables hold. */
#include <signal.h>
#include <sys/resource.h>

#include "support/counters.h"
#include "support/jobs.h"

static void assert_totals_are_whole(const json_t *doc)
{
	assert_near(sum(doc, "tasks", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 0.001);
	assert_near(sum(doc, "cgroups", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 0.001);
	assert_near(sum(doc, "rows", "self_ns", " "),
		    sum(doc, "cpus", "workqueue_ns", " ") + sum(doc, "cpus", "softirq_ns", " ") +
			    sum(doc, "cpus", "irq_ns", " "),
		    0.001);
}

static void a_stopped_reader_loses_only_the_stream(void **state)
{
	json_t *before, *after, *load, *doc;
	uint64_t stopped;
	struct job ktoll, job;

	need_root();
	before = read_counters();
	ktoll = job_start("exec ktoll summary --json");
	job_await(&ktoll, "tracing");
	kill(ktoll.pid, SIGSTOP);
	stopped = kt_now();
	job = job_start("exec taskset -c %d ktoll-load udp %dx", load_cpu(),
			in_guest() ? 40000 : 500000);
	load = job_json(&job, 0);
	while (kt_now() < stopped + 5 * KT_SECOND)
		usleep(10000);
	kill(ktoll.pid, SIGCONT);
	usleep(in_guest() ? 1000000 : 300000);
	shell("exec taskset -c %d ktoll-load udp %dx", load_cpu(), in_guest() ? 5000 : 200000);
	doc = job_json(&ktoll, SIGINT);
	after = read_counters();

	assert_at_least(number(doc, "lost.ring_full"), number(load, "steps") / 4);
	/* Only an edge that the kernel skipped may leave its partner alone. */
	assert_at_most(number(doc, "lost.unmatched_edge"), number(doc, "lost.program_skipped"));
	assert_near(sum(doc, "rows", "count", "name=NET_RX cpu=%d", load_cpu()),
		    gain(before, after, "NET_RX", load_cpu()), 0.01);
	assert_totals_are_whole(doc);
	/* The stream comes back. */
	assert_at_least(sum(doc, "functions", "samples", "work=softirq:NET_RX"), 5);
}

static void short_lived_processes_lose_no_time(void **state)
{
	uint64_t processes = in_guest() ? 300 : 100000;
	struct job job;
	json_t *doc;

	need_root();
	job = job_start("exec ktoll summary --json --by comm --command-only -- taskset -c %d "
			"ktoll-load fork %lux",
			load_cpu(), processes);
	/* The reader must get its turns, whatever else the host runs. */
	job_await(&job, "tracing");
	setpriority(PRIO_PROCESS, job.pid, -10);
	doc = job_json(&job, 0);
	assert_no_loss_in_flood(doc);
	/* After a switch that the kernel hides, a child can be taken for another thread's. */
	assert_between(sum(doc, "tasks", "threads", "comm=fork"),
		       processes + 1 - number(doc, "lost.missed_switch"), processes + 1);
	assert_int_equal(json_array_size(member(doc, "tasks")), 1);
	assert_near(sum(doc, "cgroups", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 0.001);
}

/* Their last figures find no room while the reader is away, and go to one row for all. */
static void processes_that_end_unread_go_to_other(void **state)
{
	struct job ktoll;
	json_t *doc;

	need_root();
	ktoll = job_start("exec ktoll top --json");
	job_await(&ktoll, "tracing");
	kill(ktoll.pid, SIGSTOP);
	shell("exec ktoll-load fork %dx", in_guest() ? 300 : 30000);
	kill(ktoll.pid, SIGCONT);
	doc = job_json(&ktoll, SIGINT);
	assert_int_equal(number(doc, "lost.table_full") > 0, !!find(doc, "tasks", "comm=[other]"));
	assert_near(sum(doc, "tasks", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 0.001);
}

static void ten_thousand_work_structs_share_a_row(void **state)
{
	struct job job;
	json_t *doc;

	need_root();
	job = job_start("exec ktoll summary --json --by work -- ktoll-load work 1x");
	doc = job_json(&job, 0);
	assert_between(sum(doc, "rows", "count", "name=aio_poll_complete_work"),
		       10000 - number(doc, "lost.program_skipped"), 10000);
	assert_between(sum(doc, "rows", "wait.count", "name=aio_poll_complete_work"),
		       10000 - number(doc, "lost.program_skipped"), 10000);
	assert_no_loss_in_flood(doc);
	assert_totals_are_whole(doc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stopped_reader_loses_only_the_stream),
		cmocka_unit_test(short_lived_processes_lose_no_time),
		cmocka_unit_test(processes_that_end_unread_go_to_other),
		cmocka_unit_test(ten_thousand_work_structs_share_a_row),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
