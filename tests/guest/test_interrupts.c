/* Planted hard IRQs and softirqs, beside what the module measured of them. */
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "support/plant.h"

#ifdef __x86_64__
#define TIMER "name=local_timer"
#define CALL "name=call_function_single"
#else
#define TIMER "name=arch_timer"
#define CALL "name=IPI"
#endif

static bool times_agree(const struct planted *planted, const char *filter, const json_t *truth)
{
	return row_agrees(planted, filter, "wall_ns", truth, "wall_ns") &&
	       row_agrees(planted, filter, "self_ns", truth, "self_ns");
}

/* Under threadirqs and PREEMPT_RT the handler runs in a thread, behind a stub. */
TIMED_TEST(a_device_handler)
{
	struct planted planted = plant("device");
	bool forced = number(planted.main, "in_thread");

	assert_int_equal(total(&planted, "handled", "name=kt_device kind=handler"), PLANTED);
	assert_int_equal(total(&planted, "line_count", "name=kt_device kind=handler"), PLANTED);
	assert_int_equal(total(&planted, "count", "name=kt_device kind=irq_thread"),
			 forced * PLANTED);
	assert_at_least(sum(planted.doc, "cpus", "irq_ns", " "),
			(uint64_t)PLANTED * PLANTED_US * KT_US);
	return forced ? row_agrees(&planted, "name=kt_device kind=irq_thread", "wall_ns",
				   planted.main, "wall_ns") :
			times_agree(&planted, "name=kt_device", planted.main);
}

TIMED_TEST(two_handlers_on_a_line)
{
	struct planted planted = plant("shared");

	assert_int_equal(total(&planted, "handled", "name=kt_sharing"), PLANTED);
	assert_int_equal(total(&planted, "handled", "name=kt_quiet"), 0);
	assert_int_equal(total(&planted, "declined", "name=kt_quiet"), PLANTED);
	assert_int_equal(total(&planted, "line_count", "name=kt_quiet"), PLANTED);
	assert_int_equal(total(&planted, "line_unhandled", "name=kt_quiet"), 0);
	return times_agree(&planted, "name=kt_sharing", planted.main) &&
	       times_agree(&planted, "name=kt_quiet", planted.second);
}

TIMED_TEST(an_interrupt_that_nobody_handles)
{
	struct planted planted = plant("unhandled");

	assert_int_equal(total(&planted, "line_unhandled", "name=kt_nobody"), PLANTED);
	return times_agree(&planted, "name=kt_nobody", planted.main);
}

TIMED_TEST(a_threaded_handler)
{
	const char *thread = "name=kt_threaded kind=irq_thread class=irq";
	struct planted planted = plant("threaded");

	assert_int_equal(total(&planted, "wait.count", thread), PLANTED);
	assert_at_least(sum(planted.doc, "tasks", "behind.irq_thread_ns", " "), 1);
	return times_agree(&planted, "name=kt_threaded kind=handler", planted.main) &&
	       times_agree(&planted, thread, planted.second) &&
	       row_agrees(&planted, thread, "wait.total_ns", planted.second, "wait_ns");
}

/* Where tasklets have no tracepoint, their time is their softirq's. */
static const char *tasklet_row(const struct planted *planted, const char *own)
{
	const char *note = json_string_value(json_array_get(member(planted->doc, "notes"), 0));

	return note && strstr(note, "tasklet_entry") ? "name=TASKLET" : own;
}

TIMED_TEST(a_tasklet)
{
	struct planted planted = plant("tasklet");
	const char *row = tasklet_row(&planted, "class=tasklet name=kt_tasklet");

	assert_int_equal(total(&planted, "wait.count", "name=TASKLET"), PLANTED);
	if (strstr(row, "kt_") &&
	    !agrees("the vector", total(&planted, "self_ns", "name=TASKLET") / 10, 0, PLANTED))
		return false;
	return times_agree(&planted, row, planted.main) &&
	       row_agrees(&planted, "name=TASKLET", "wait.total_ns", planted.main, "wait_ns");
}

/* The row also has the system's own interrupts of that kind, which are short. */
static bool holds_the_planted_time(const struct planted *planted, const char *filter)
{
	assert_at_least(total(planted, "count", filter), PLANTED);
	return total(planted, "self_ns", filter) >= number(planted->main, "self_ns") &&
	       agrees(filter, total(planted, "self_ns", filter), number(planted->main, "wall_ns"),
		      3 * total(planted, "count", filter));
}

TIMED_TEST(an_hrtimer)
{
	struct planted planted = plant_many(shared_trace(0), "hrtimer", PLANTED, 10000);
	char filter[64];

	snprintf(filter, sizeof(filter), TIMER " cpu=%d", load_cpu());
	return holds_the_planted_time(&planted, filter);
}

TIMED_TEST(an_ipi)
{
	struct planted planted = plant_many(shared_trace(0), "ipi", PLANTED, 10000);

	return holds_the_planted_time(&planted, CALL);
}

TIMED_TEST(an_interrupt_in_a_softirq_in_a_work_item)
{
	struct planted planted = plant_many(shared_trace(0), "nested", PLANTED, 2 * PLANTED_US);

	return times_agree(&planted, "name=kt_nested", planted.main) &&
	       times_agree(&planted, tasklet_row(&planted, "name=kt_nesting_tasklet"),
			   planted.second) &&
	       times_agree(&planted, "name=kt_nesting_work", planted.third);
}

static __attribute__((noreturn)) void preempt_now_and_then(void)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(load_cpu(), &only);
	sched_setaffinity(0, sizeof(only), &only);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 90 });
	for (;;) {
		usleep(10000);
		for (uint64_t end = kt_now() + 10 * KT_MS; kt_now() < end;)
			;
	}
}

TIMED_TEST(a_preempted_softirq)
{
	struct trace *trace;
	struct planted planted;
	struct job rival = { 0 };

	if (access("/sys/kernel/realtime", F_OK))
		skip();
	trace = shared_trace(0);
	rival.pid = fork();
	if (!rival.pid)
		preempt_now_and_then();
	planted = plant_many(trace, "long_tasklet", 5, 50000);
	job_end(&rival, SIGKILL);
	assert_at_least(total(&planted, "off_cpu_ns", "name=TASKLET"), 10 * KT_MS);
	return times_agree(&planted, "name=kt_long_tasklet", planted.main);
}

/* cpu-clock cannot fire in the handler, and takes those samples in the victim just after it. */
TIMED_TEST(the_samplers_blind_spot)
{
	struct trace *trace = trace_start(997);
	struct planted planted;
	uint64_t period, inferred, of_tasks, task_ns;

	trace_sleep(trace, 200 * KT_MS);
	trace_page(trace);
	trace->filter.cpus =
		(struct kt_cpus){ .bits = { 1ULL << load_cpu() }, .end = load_cpu() + 1 };
	planted = plant_many(trace, "blind_spot", 400, PLANTED_US);
	trace_destroy(trace);
	if (strcmp(json_string_value(member(planted.doc, "sampling.event")), "cpu-clock") != 0)
		skip();
	period = KT_SECOND / 997;
	task_ns = sum(planted.doc, "cpus", "task_ns", " ");
	inferred = sum(planted.doc, "functions", "inferred", "work=irq:kt_blind");
	of_tasks = sum(planted.doc, "functions", "samples", "work=task");
	assert_int_equal(inferred, sum(planted.doc, "functions", "samples", "work=irq:kt_blind"));
	return agrees("inferred", inferred * period, number(planted.main, "wall_ns"), 400) &&
	       /* The emulator skips some ticks of its own, so there may be fewer. */
	       of_tasks * period <= task_ns * 11 / 10 && of_tasks * period >= task_ns / 3;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_device_handler),
		cmocka_unit_test(two_handlers_on_a_line),
		cmocka_unit_test(an_interrupt_that_nobody_handles),
		cmocka_unit_test(a_threaded_handler),
		cmocka_unit_test(a_tasklet),
		cmocka_unit_test(an_hrtimer),
		cmocka_unit_test(an_ipi),
		cmocka_unit_test(an_interrupt_in_a_softirq_in_a_work_item),
		cmocka_unit_test(a_preempted_softirq),
		cmocka_unit_test(the_samplers_blind_spot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
