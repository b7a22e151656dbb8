/* Cgroups of either version, throttling and starvation. */
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "support/containers.h"
#include "support/plant.h"

static struct job start_in(const char *cgroup, const char *command)
{
	return job_start("taskset -pc %d $$ >&2 && mkdir -p " CGROUPS "%s && echo $$ >" CGROUPS
			 "%s/cgroup.procs && exec %s",
			 load_cpu(), cgroup, cgroup, command);
}

static void two_cgroups_stay_apart(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job one = start_in("/one", "ktoll-load spin 1");
	struct job two = start_in("/two/deep", "sleep 0.5");
	pid_t pids[] = { one.pid, two.pid };
	json_t *doc;

	trace_follow(trace, &one);
	trace_follow(trace, &two);
	shell("rmdir " CGROUPS "/one");
	doc = trace_page(trace);
	assert_non_null(find(doc, "tasks", "tid=%d cgroup=/one", pids[0]));
	assert_non_null(find(doc, "tasks", "tid=%d cgroup=/two/deep", pids[1]));
	assert_null(find(doc, "cgroups", "path=/two"));
	assert_between(time_on_cpu(find(doc, "cgroups", "path=/one")),
		       number(job_json(&one, 0), "cpu_ns") * 0.95,
		       time_on_cpu(find(doc, "tasks", "tid=%d", pids[0])));
	assert_between(sum(doc, "cgroups", "wait_ns", "path=/two/deep"), 1,
		       sum(doc, "tasks", "wait_ns", "tid=%d", pids[1]));
}

/* More than a CPU has histograms of its own for. */
static void hundreds_of_cgroups_keep_their_waits(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job job = job_start("exec taskset -c %d sh -c 'cd " CGROUPS "; mkfifo /tmp/fifo; "
				   "mkdir "
				   "$(seq 250 | sed "
				   "s/^/many/); for group in "
				   "many*; do echo $$ "
				   ">$group/cgroup.procs; "
				   "read -t 0.01 "
				   "<>/tmp/fifo; done'",
				   load_cpu());
	int waited = 0;
	json_t *doc;

	trace_follow(trace, &job);
	doc = trace_page(trace);
	for (int i = 1; i <= 250; i++) {
		const json_t *cgroup = find(doc, "cgroups", "path=/many%d", i);

		/* A short sleep can be over before the switch, and then there is no wait. */
		if (!cgroup || !number(cgroup, "waits"))
			continue;
		assert_near(number(cgroup, "p99_wait_ns"), number(cgroup, "max_wait_ns"), 6.5);
		waited++;
	}
	assert_at_least(waited, KT_OWN_WAITS + 1);
}

/* The sleeper is in a cgroup made after the start, below the one named. Its waker is outside. */
static void a_filter_takes_in_later_children(void **state)
{
	struct job ktoll = job_start("exec ktoll top --json --cgroup " CGROUPS "/parent/");
	json_t *doc;

	job_await(&ktoll, "tracing");
	shell("mkdir -p " CGROUPS "/parent/child " CGROUPS "/parental; "
	      "(sleep 1; for i in 1 2 3 4 5 6 7 8 9; do usleep 30000; echo; done) | "
	      "sh -c 'echo $$ >" CGROUPS "/parent/child/cgroup.procs; exec cat'; "
	      "echo $$ >" CGROUPS "/parental/cgroup.procs; ktoll-load spin 0.1");
	doc = job_json(&ktoll, SIGINT);
	assert_int_equal(json_array_size(member(doc, "tasks")), 1);
	assert_int_equal(json_array_size(member(doc, "cgroups")), 1);
	assert_at_least(sum(doc, "tasks", "waits", "comm=cat"), 2);
	assert_at_least(sum(doc, "cgroups", "waits", "path=/parent/child"), 2);
}

/*
 * Old kernels can throttle a group as its last task ends, and count that while nothing waits. So
 * their figure is read as soon as the task has ended, and again after ours.
 */
struct throttled {
	json_t *doc;
	double least_ns, most_ns;
};

/* Throttling has no tracepoint: a throttled task is runnable, and so it waits. */
static struct throttled throttle(const char *limited, const char *cgroup, int quota)
{
	struct trace *trace = shared_trace(0);
	struct throttled seen;
	struct job job;
	json_t *load;

	cgroup_limit(limited, quota);
	job = start_in(cgroup, "ktoll-load spin 1.5");
	load = job_json(&job, 0);
	seen.least_ns = (double)cgroup_throttled_ns(limited);
	seen.doc = trace_page(trace);
	seen.most_ns = (double)cgroup_throttled_ns(limited);
	assert_at_least(sum(seen.doc, "cgroups", "wait_ns", "path=%s", cgroup),
			(number(load, "wall_ns") - number(load, "cpu_ns")) * 0.9);
	assert_at_least(seen.least_ns, 200 * KT_MS);
	assert_between(sum(seen.doc, "cgroups", "waited.throttled_ns", "path=%s", cgroup),
		       0.9 * seen.least_ns, 1.1 * seen.most_ns);
	return seen;
}

static void throttling_is_wait_of_its_own_kind(void **state)
{
	throttle("/slow", "/slow", 20);
}

/* A nearly full CPU makes the scheduler's load clock lose time. */
static void a_high_quota_throttles_too(void **state)
{
	throttle("/brisk", "/brisk", 75);
}

static void a_parents_quota_throttles_its_child(void **state)
{
	throttle("/strict", "/strict/child", 20);
}

/* The neighbour has the CPU all through the throttling too, and is not to blame for that part. */
static void a_quota_is_told_from_a_neighbour(void **state)
{
	struct job rival = start_spinner();
	struct throttled seen = throttle("/crowded", "/crowded", 20);
	double waited = (double)sum(seen.doc, "cgroups", "wait_ns", "path=/crowded");

	job_end(&rival, SIGKILL);
	assert_between(sum(seen.doc, "neighbours", "wait_ns", "cgroup=/crowded neighbour=/"),
		       0.8 * (waited - seen.most_ns), 1.2 * (waited - seen.least_ns));
}

static void a_busy_bystander_pays_nothing_for_a_storm(void **state)
{
	struct job victim = start_in("/hit", "sh -c 'echo ready >&2; exec ktoll-load spin 200'");
	struct job bystander = start_in("/spared", "taskset -c 0 sh -c 'echo ready >&2; exec "
						   "ktoll-load spin 200'");
	struct planted planted;

	job_await(&victim, "ready");
	job_await(&bystander, "ready");
	/* On x86 a line's first interrupt still lands where the line was. */
	play(NULL, "device_storm", 2, 100);
	planted = plant_many(shared_trace(0), "device_storm", 40, 10000);
	job_end(&victim, SIGKILL);
	job_end(&bystander, SIGKILL);
	assert_at_least(sum(planted.doc, "cgroups", "self_ns", "path=/spared"),
			number(planted.main, "wall_ns") / 2);
	assert_int_equal(sum(planted.doc, "tolls", "toll_ns", "cgroup=/spared name=kt_storm"), 0);
	assert_at_least(sum(planted.doc, "tolls", "toll_ns", "cgroup=/hit name=kt_storm"),
			number(planted.main, "wall_ns") / 2);
}

static bool had_all_of_its_cpu(const json_t *doc, const json_t *task)
{
	double share = (double)time_on_cpu(task) /
		       (double)sum(doc, "cpus", "elapsed_ns", "cpu=%d", load_cpu());

	return !number(task, "runs") && share > 0.99 && share < 1.01;
}

/*
 * This may need tries. The kernel takes the CPU from a real-time task about once a second, and the
 * emulator can stall the reader between a cut and its reading of the threads.
 */
static void a_task_that_never_switches_out_is_there(void **state)
{
	struct job spinner = start_spinner();
	struct trace *trace = shared_trace(0);
	const json_t *task = NULL;
	json_t *doc = NULL;

	require(!sched_setscheduler(spinner.pid, SCHED_FIFO, &(struct sched_param){ 99 }));
	for (int try = 0; try < 200 && !(task && had_all_of_its_cpu(doc, task)); try++) {
		trace_cut(trace, false);
		usleep(20000);
		doc = trace_page(trace);
		task = find(doc, "tasks", "tid=%d", spinner.pid);
	}
	job_end(&spinner, SIGKILL);
	assert_true(had_all_of_its_cpu(doc, task));
}

/* A real-time hog leaves a lesser one no turn, from before the start to the end. */
static void a_starved_task_is_listed(void **state)
{
	struct job victim = start_spinner(), hog = start_spinner(), ktoll;
	const json_t *open;
	pid_t tid = victim.pid;
	json_t *doc;

	require(!sched_setscheduler(hog.pid, SCHED_FIFO, &(struct sched_param){ 2 }));
	require(!sched_setscheduler(tid, SCHED_FIFO, &(struct sched_param){ 1 }));
	ktoll = job_start("exec taskset -c 0 ktoll top -d 100ms --json");
	doc = job_json(&ktoll, 0);
	open = find(doc, "unfinished", "tid=%d state=waiting", tid);
	job_end(&hog, SIGKILL);
	job_end(&victim, SIGKILL);
	assert_true(json_is_true(member(open, "began_earlier")));
	assert_int_equal(number(open, "age_ns"), number(doc, "duration_ns"));
	assert_int_equal(sum(doc, "tasks", "wait_ns", "tid=%d", tid), number(doc, "duration_ns"));
}

static void a_preempted_task_waits_whatever_its_state(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job rival = start_spinner();
	struct planted planted = plant_many(trace, "dozing", 1000, 1000);

	job_end(&rival, SIGKILL);
	assert_at_least(sum(planted.doc, "tasks", "wait_ns", "comm=sh"), KT_SECOND / 4);
}

/* Each also waits once before its first turn, which only sched_wakeup_new tells of. */
static void reused_ids_are_other_threads(void **state)
{
	struct trace *trace = shared_trace(0);
	size_t i, threads = 0;
	json_t *doc, *task;

	shell("echo 350 >/proc/sys/kernel/pid_max");
	trace_load(trace, "fork 400x");
	shell("echo 32768 >/proc/sys/kernel/pid_max");
	doc = trace_page(trace);
	json_array_foreach(member(doc, "tasks"), i, task)
		if (!strcmp(json_string_value(member(task, "comm")), "fork"))
			threads += number(task, "waits") > 0;
	assert_int_equal(threads, 401);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_cgroups_stay_apart),
		cmocka_unit_test(hundreds_of_cgroups_keep_their_waits),
		cmocka_unit_test(a_filter_takes_in_later_children),
		cmocka_unit_test(throttling_is_wait_of_its_own_kind),
		cmocka_unit_test(a_high_quota_throttles_too),
		cmocka_unit_test(a_parents_quota_throttles_its_child),
		cmocka_unit_test(a_quota_is_told_from_a_neighbour),
		cmocka_unit_test(a_busy_bystander_pays_nothing_for_a_storm),
		cmocka_unit_test(a_task_that_never_switches_out_is_there),
		cmocka_unit_test(a_starved_task_is_listed),
		cmocka_unit_test(a_preempted_task_waits_whatever_its_state),
		cmocka_unit_test(reused_ids_are_other_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
