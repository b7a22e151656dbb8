/* CPUs that go and come. CPU 1 lies between two others, so it leaves a gap in the numbers. */
#include "support/trace.h"

static void set_online(struct trace *trace, int online)
{
	struct job job = job_start("echo %d >/sys/devices/system/cpu/cpu1/online", online);

	if (trace)
		trace_follow(trace, &job);
	job_end(&job, 0);
	assert_int_equal(job.status, 0);
}

static void assert_ledgers_are_whole(const json_t *doc)
{
	const json_t *cpu;
	size_t i;

	assert_no_loss(doc);
	json_array_foreach(member(doc, "cpus"), i, cpu)
		assert_near(ledger_of(cpu), number(cpu, "elapsed_ns"), 0.1);
}

static void assert_cpu_is_traced_and_sampled(struct trace *trace, int cpu)
{
	struct job job = job_start("sleep 0.6; exec taskset -c %d ktoll-load udp 3000x", cpu);
	json_t *doc;

	trace_follow(trace, &job);
	doc = trace_page(trace);
	assert_ledgers_are_whole(doc);
	assert_int_equal(sum(doc, "rows", "count", "name=NET_RX cpu=%d", cpu), 3000);
	assert_at_least(sum(doc, "functions", "samples", "work=softirq:NET_RX"), 1);
}

static void cpus_go_and_come(void **state)
{
	struct trace *trace;
	json_t *doc;

	set_online(NULL, 0);
	trace = trace_start(499);
	assert_cpu_is_traced_and_sampled(trace, 2);
	set_online(trace, 1);
	assert_cpu_is_traced_and_sampled(trace, 1);
	set_online(trace, 0);
	assert_ledgers_are_whole(trace_page(trace));
	trace_sleep(trace, 200 * KT_MS);
	doc = trace_page(trace);
	assert_int_equal(sum(doc, "cpus", "idle_ns", "cpu=1"),
			 sum(doc, "cpus", "elapsed_ns", "cpu=1"));
	set_online(trace, 1);
	assert_cpu_is_traced_and_sampled(trace, 1);
	/* Too fast for the sampler to see it offline. */
	shell("cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online");
	assert_cpu_is_traced_and_sampled(trace, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(cpus_go_and_come) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
