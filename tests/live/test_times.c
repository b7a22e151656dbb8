/* ktoll's times beside the clock, and beside the scheduler's own accounting. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/file.h"
#include "support/trace.h"

static void each_ledger_adds_up_to_the_time_that_passed(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job load;
	uint64_t early, start, end, late;
	json_t *doc, *cpu;
	size_t i;

	early = kt_now();
	trace_cut(trace, false);
	start = kt_now();
	load = job_start("exec ktoll-load mix 2");
	trace_follow(trace, &load);
	end = kt_now();
	trace_cut(trace, false);
	late = kt_now();
	doc = trace_summary(trace);
	assert_at_least(json_array_size(member(doc, "cpus")), sysconf(_SC_NPROCESSORS_ONLN));
	json_array_foreach(member(doc, "cpus"), i, cpu) {
		assert_near(ledger_of(cpu), number(cpu, "elapsed_ns"), 0.01);
		assert_between(ledger_of(cpu), (end - start) * 0.999, (late - early) * 1.001);
	}
	/* Nothing is in two rows, or in none. A busy CPU moves on while its rows are read. */
	assert_near(sum(doc, "tasks", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 1);
	assert_near(sum(doc, "cgroups", "self_ns", " "), sum(doc, "cpus", "task_ns", " "), 1);
}

struct sched_times {
	uint64_t ran;
	uint64_t waited;
};

static struct sched_times sched_times_of(pid_t pid)
{
	KT_AUTO_FREE char *text = kt_read_text("/proc/%d/schedstat", pid);
	struct timespec ran;
	clockid_t clock;

	require(text && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &ran));
	return (struct sched_times){ ran.tv_sec * KT_SECOND + ran.tv_nsec,
				     strtoull(strchr(text, ' '), NULL, 10) };
}

/* Its CPU clock leaves out steal, and the toll too if the kernel accounts IRQ time. */
static void a_spinner_has_the_time_of_its_own_clock(void **state)
{
	struct job spinner = start_spinner();
	struct trace *trace = shared_trace(0);
	uint64_t early, start, end, late, steal;
	const json_t *task;
	json_t *doc;

	early = sched_times_of(spinner.pid).ran;
	trace_cut(trace, false);
	start = sched_times_of(spinner.pid).ran;
	trace_sleep(trace, 2 * KT_SECOND);
	end = sched_times_of(spinner.pid).ran;
	trace_cut(trace, false);
	late = sched_times_of(spinner.pid).ran;
	doc = trace_summary(trace);
	task = find(doc, "tasks", "tid=%d", spinner.pid);
	job_end(&spinner, SIGKILL);
	steal = sum(doc, "cpus", "steal_ns", "cpu=%d", load_cpu());
	assert_at_least(time_on_cpu(task), (end - start) * 0.99);
	assert_at_most(number(task, "self_ns"), (late - early) * 1.01 + steal);
	assert_at_least(number(task, "toll_ns"), 1);
}

static void waits_of(const struct job spinners[3], uint64_t waited[3])
{
	for (int i = 0; i < 3; i++)
		waited[i] = sched_times_of(spinners[i].pid).waited;
}

/*
 * The scheduler's figures are read just inside and just outside the window. They leave out a wait
 * that has not ended, so each bound may be off by one wait. A missed switch hides one too.
 */
static void three_spinners_wait_two_thirds_of_the_time(void **state)
{
	struct job spinners[] = { start_spinner(), start_spinner(), start_spinner() };
	struct trace *trace = shared_trace(0);
	uint64_t early[3], start[3], end[3], late[3], all = 0;
	json_t *doc;

	waits_of(spinners, early);
	trace_cut(trace, false);
	waits_of(spinners, start);
	trace_sleep(trace, 3 * KT_SECOND);
	waits_of(spinners, end);
	trace_cut(trace, false);
	waits_of(spinners, late);
	doc = trace_summary(trace);
	for (int i = 0; i < 3; i++)
		kill(spinners[i].pid, SIGKILL);
	for (int i = 0; i < 3; i++) {
		const json_t *task = find(doc, "tasks", "tid=%d", spinners[i].pid);
		double one = (double)number(task, "max_wait_ns");
		double unseen = one * (double)number(doc, "lost.missed_switch");

		assert_between(number(task, "wait_ns"),
			       0.97 * (double)(end[i] - start[i]) - one - unseen,
			       1.03 * (double)(late[i] - early[i]) + one);
		all += number(task, "wait_ns");
	}
	assert_between(all, 1.9 * number(doc, "duration_ns"), 3 * number(doc, "duration_ns"));
	assert_at_least(sum(doc, "cgroups", "wait_ns", " "), all * 0.99);
}

/* Beside another spinner, one of the idle class gets a turn about once a second. */
static void a_wait_from_before_the_start_counts(void **state)
{
	struct job hog = start_spinner(), victim = start_spinner();
	const json_t *task;
	struct job ktoll;
	json_t *doc;

	need_root();
	require(!sched_setscheduler(victim.pid, SCHED_IDLE, &(struct sched_param){ 0 }));
	ktoll = job_start("exec ktoll top -d 2 --json");
	doc = job_json(&ktoll, 0);
	task = find(doc, "tasks", "tid=%d", victim.pid);
	job_end(&hog, SIGKILL);
	job_end(&victim, SIGKILL);
	/* A switch that the kernel did not report ends the waits on its CPU. */
	assert_between(time_on_cpu(task) + number(task, "wait_ns"),
		       number(doc, "lost.missed_switch") ? 1 : number(doc, "duration_ns") * 0.98,
		       number(doc, "duration_ns") * 1.02);
}

/* This process sleeps, but for its polls. Only a guest is known to run nothing else. */
static void sleep_and_idleness_are_no_waits(void **state)
{
	struct trace *trace = shared_trace(0);
	uint64_t early = sched_times_of(getpid()).waited;
	json_t *doc, *row;
	size_t i;

	trace_cut(trace, false);
	trace_sleep(trace, KT_SECOND);
	doc = trace_page(trace);
	assert_null(find(doc, "tasks", "comm=swapper/0"));
	assert_at_most(sum(doc, "tasks", "wait_ns", "tid=%d", getpid()),
		       sched_times_of(getpid()).waited - early + number(doc, "duration_ns") / 4);
	if (in_guest())
		assert_at_most(sum(doc, "tasks", "wait_ns", " "),
			       sum(doc, "cpus", "elapsed_ns", " ") -
				       sum(doc, "cpus", "idle_ns", " ") / 2);
	json_array_foreach(member(doc, "rows"), i, row)
		if (json_is_integer(member(row, "max_wall_ns")) && !member(row, "off_cpu_ns") &&
		    !member(row, "tid"))
			assert_at_most(number(row, "max_wall_ns"), number(doc, "duration_ns") / 2);
}

/* Ten thousand items queued at once wait far longer than one does. */
static void a_spike_is_in_one_interval_only(void **state)
{
	static const char *const loads[] = { "item 3x", "work 1x", "item 3x", "item 3x" };
	struct trace *trace = shared_trace(0);

	for (size_t i = 0; i < KT_COUNT(loads); i++) {
		uint64_t start, count = 0;
		json_t *doc, *row;
		size_t place;

		trace_load(trace, loads[i]);
		doc = trace_page(trace);
		start = number(doc, "start_ns");
		json_array_foreach(member(doc, "rows"), place, row) {
			if (strcmp(json_string_value(member(row, "name")), "aio_poll_complete_"
									   "work") != 0)
				continue;
			count += number(row, "wait.count");
			assert_between(number(row, "wait.max_end_ns"), start,
				       start + number(doc, "duration_ns"));
			assert_between(number(row, "wait.max_ns"),
				       number(row, "wait.total_ns") / number(row, "wait.count"),
				       number(row, "wait.total_ns"));
		}
		assert_between(i == 1 ? 10000 : 3, count,
			       count + number(doc, "lost.program_skipped"));
	}
}

static void *exec_load(void *unused)
{
	execlp("ktoll-load", "ktoll-load", "spin", "0.3", NULL);
	return NULL;
}

/* The thread takes over its leader's id. */
static void exec_in_a_thread_keeps_its_time(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job job = { .out = tmpfile(), .err = tmpfile() };
	pid_t pid = job.pid = fork();
	pthread_t thread;
	json_t *load;

	if (!pid) {
		dup2(fileno(job.out), STDOUT_FILENO);
		pthread_create(&thread, NULL, exec_load, NULL);
		pause();
	}
	trace_follow(trace, &job);
	load = job_json(&job, 0);
	assert_at_least(time_on_cpu(find(trace_page(trace), "tasks", "tid=%d comm=spin", pid)),
			number(load, "cpu_ns") * 0.95);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_ledger_adds_up_to_the_time_that_passed),
		cmocka_unit_test(sleep_and_idleness_are_no_waits),
		cmocka_unit_test(a_spinner_has_the_time_of_its_own_clock),
		cmocka_unit_test(three_spinners_wait_two_thirds_of_the_time),
		cmocka_unit_test(a_wait_from_before_the_start_counts),
		cmocka_unit_test(a_spike_is_in_one_interval_only),
		cmocka_unit_test(exec_in_a_thread_keeps_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
