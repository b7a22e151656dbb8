/* What real containers paid, and to whom. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "support/containers.h"
#include "support/ids.h"
#include "support/plant.h"

#define SPIN "exec ktoll-load spin 200"
#define AFAR 0 /* The CPU that the module's interrupts from afar land on. */
#define DOCKER "/var/lib/docker/containers/" ID
#define RECORDING "/var/tmp/names.data"
#define COMING_AND_GOING 2500

static uint64_t of_cgroup(const json_t *doc, const char *path, const char *key)
{
	return number(find(doc, "cgroups", "path=%s", path), key);
}

/* The parts add up to the waits that ended, which leaves out at most one period of a quota. */
static void assert_waited_mostly(const json_t *doc, const char *path, const char *part)
{
	const json_t *waited = member(find(doc, "cgroups", "path=%s", path), "waited"), *ns;
	uint64_t all = 0;
	const char *key;

	json_object_foreach((json_t *)waited, key, ns)
		all += json_integer_value(ns);
	assert_near(all, of_cgroup(doc, path, "wait_ns"), 10);
	assert_at_least(number(waited, part), 0.95 * (double)all);
}

static json_t *watch(void)
{
	struct trace *trace = shared_trace(0);
	json_t *doc;

	trace_sleep(trace, 2 * KT_SECOND);
	doc = trace_page(trace);
	assert_no_loss(doc);
	return doc;
}

/* The emulator runs the victim's CPU inside the bystander's ticks, so those are left out. */
static void the_victim_pays_and_the_bystander_does_not(void **state)
{
	struct container bystander = container_start("/bystander", AFAR, 0,
						     "mkfifo /dev/f; while :; do read -t 0.1 "
						     "<>/dev/f; done");
	struct container victim = container_start("/victim", load_cpu(), 0, SPIN);
	struct planted planted = plant_many(shared_trace(0), "device_storm", 100, 20000);
	uint64_t ns = number(planted.main, "wall_ns");
	const json_t *doc = planted.doc;

	container_end(&victim);
	container_end(&bystander);
	assert_near(sum(doc, "tolls", "toll_ns", "name=kt_storm"), ns, 5);
	assert_near(sum(doc, "tolls", "toll_ns", "cgroup=/victim class=irq name=kt_storm"), ns, 10);
	assert_near(of_cgroup(doc, "/victim", "toll_ns"), ns, 10);
	assert_near(sum(doc, "tolls", "toll_ns", "cgroup=/victim"),
		    of_cgroup(doc, "/victim", "toll_ns"), 2);
	assert_at_least(of_cgroup(doc, "/bystander", "waits"), 5);
	assert_int_equal(sum(doc, "tolls", "toll_ns", "cgroup=/bystander name=kt_storm"), 0);
	assert_at_most(sum(doc, "tolls", "toll_ns", "cgroup=/bystander") -
			       sum(doc, "tolls", "toll_ns", "cgroup=/bystander name=local_timer"),
		       ns / 50);
}

/* The test and what it starts would be neighbours of a container there. */
static int keep_off_afar(void **state)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return -1;
	CPU_CLR(AFAR, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

static int roam(void **state)
{
	cpu_set_t cpus;

	memset(&cpus, 0xff, sizeof(cpus));
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void a_wait_behind_an_irq_thread_is_booked_to_it(void **state)
{
	struct container victim = container_start("/victim", AFAR, 0, SPIN);
	struct planted planted = plant_many(shared_trace(0), "threaded_afar", 50, 5000);
	const char *source = "cgroup=/victim class=irq name=kt_threaded";

	container_end(&victim);
	assert_near(sum(planted.doc, "tolls", "behind_ns", "%s", source),
		    number(planted.second, "wall_ns"), 10);
	assert_near(sum(planted.doc, "tolls", "toll_ns", "%s", source),
		    number(planted.main, "wall_ns"), 10);
	assert_waited_mostly(planted.doc, "/victim", "kernel_ns");
}

static void a_noisy_neighbour_is_named(void **state)
{
	struct container quiet = container_start("/quiet", load_cpu(), 0, "exec sleep 1000");
	struct container victim = container_start("/victim", load_cpu(), 0, SPIN);
	struct container noisy = container_start("/noisy", load_cpu(), 0, SPIN);
	json_t *doc = watch();

	container_end(&victim);
	container_end(&noisy);
	container_end(&quiet);
	assert_waited_mostly(doc, "/victim", "neighbours_ns");
	assert_int_equal(of_cgroup(doc, "/victim", "waited.throttled_ns"), 0);
	assert_at_least(of_cgroup(doc, "/noisy", "self_ns"), number(doc, "duration_ns") / 3);
	assert_near(sum(doc, "neighbours", "wait_ns", "cgroup=/victim neighbour=/noisy"),
		    time_on_cpu(find(doc, "cgroups", "path=/noisy")), 10);
	assert_null(find(doc, "neighbours", "neighbour=/quiet"));
}

static void its_own_tasks_are_no_neighbours(void **state)
{
	struct container crowd =
		container_start("/crowd", load_cpu(), 0, "ktoll-load spin 200 & " SPIN);
	json_t *doc = watch();

	container_end(&crowd);
	assert_waited_mostly(doc, "/crowd", "own_ns");
	assert_near(of_cgroup(doc, "/crowd", "waited.own_ns"), number(doc, "duration_ns"), 10);
	assert_null(find(doc, "neighbours", "neighbour=/crowd cgroup=/crowd"));
}

static void a_quota_is_no_neighbour(void **state)
{
	struct container limited = container_start("/limited", load_cpu(), 30, SPIN);
	struct trace *trace = shared_trace(0);
	uint64_t throttled = cgroup_throttled_ns("/limited");
	json_t *doc;

	trace_sleep(trace, 3 * KT_SECOND);
	throttled = cgroup_throttled_ns("/limited") - throttled;
	doc = trace_page(trace);
	container_end(&limited);
	assert_waited_mostly(doc, "/limited", "throttled_ns");
	assert_near(of_cgroup(doc, "/limited", "waited.throttled_ns"), throttled, 10);
	assert_near(throttled, 0.7 * number(doc, "duration_ns"), 10);
}

/* A task that runs can be charged between the readings of its cgroup and of itself. */
static void halt(const struct container *container)
{
	shell("kill -STOP %d; until grep -q stopped /proc/%d/status; do sleep 0.01; done; sleep "
	      "0.1",
	      container->pid, container->pid);
}

/* It has its CPU to itself, so no switch tells of the move. */
static void a_task_that_moves_is_billed_where_it_is(void **state)
{
	struct container mover = container_start("/before", load_cpu(), 0, SPIN);
	uint64_t early, late, start;
	struct trace *trace;
	json_t *doc;

	halt(&mover);
	trace = shared_trace(0);
	start = kt_now();
	kill(mover.pid, SIGCONT);
	trace_sleep(trace, 500 * KT_MS);
	early = kt_now();
	shell("mkdir " CGROUPS "/after && echo %d >" CGROUPS "/after/cgroup.procs", mover.pid);
	late = kt_now();
	trace_sleep(trace, KT_SECOND);
	halt(&mover);
	doc = trace_page(trace);
	container_end(&mover);
	assert_at_least(time_on_cpu(find(doc, "cgroups", "path=/before")),
			0.9 * (double)(early - start));
	assert_at_most(of_cgroup(doc, "/before", "self_ns"), late - start);
	assert_near(of_cgroup(doc, "/before", "self_ns") + of_cgroup(doc, "/after", "self_ns"),
		    sum(doc, "tasks", "self_ns", "tid=%d", mover.pid), 0.1);
	assert_non_null(find(doc, "tasks", "tid=%d cgroup=/after", mover.pid));
}

static void run_briefly(const char *cgroup)
{
	struct container container =
		container_start(cgroup, load_cpu(), 0, "exec ktoll-load spin 0.1");

	job_json(&container.job, 0);
}

static void a_filter_takes_in_containers_made_later(void **state)
{
	struct job ktoll = job_start("exec ktoll top --json --cgroup /kubepods");
	json_t *doc;

	job_await(&ktoll, "tracing");
	run_briefly("/kubepods/besteffort/pod" UID "/" ID);
	run_briefly("/kubepodsless");
	doc = job_json(&ktoll, SIGINT);
	assert_int_equal(json_array_size(member(doc, "cgroups")), 1);
	assert_at_least(sum(doc, "cgroups", "self_ns", "name=" POD "/container:" SHORT),
			90 * KT_MS);
}

static void assert_names_are_short(const json_t *doc)
{
	assert_non_null(find(doc, "cgroups", "name=docker:web path=/docker/" ID));
	assert_non_null(find(doc, "cgroups", "name=" POD "/crio:" OTHER_SHORT));
	assert_non_null(find(doc, "cgroups", "name=nginx.service"));
}

/* The runtime's files are gone by the time that the recording is read. */
static void names_are_short_live_and_in_a_recording(void **state)
{
	struct job ktoll = job_start("exec ktoll record -F 19 -o " RECORDING);
	struct trace *trace;

	job_await(&ktoll, "tracing");
	trace = shared_trace(0);
	shell("mkdir -p " DOCKER "; echo '{\"Name\":\"/web\"}' >" DOCKER "/config.v2.json");
	run_briefly("/docker/" ID);
	run_briefly(POD_SLICE "/crio-" OTHER_ID ".scope");
	run_briefly("/system.slice/nginx.service");
	job_end(&ktoll, SIGINT);
	assert_names_are_short(trace_page(trace));
	ktoll = job_start("rm -r " DOCKER "; exec ktoll top --json -i " RECORDING);
	assert_names_are_short(job_json(&ktoll, 0));
	assert_has(shell("ktoll top --by cgroup -i " RECORDING), "docker:web");
}

/* A process lives and dies in a cgroup of its own. A container would take a hundred times as long.
 */
static void visit(int number)
{
	char folder[128], file[160];
	struct job job;

	snprintf(folder, sizeof(folder), "%s/brief%d", getenv("KTOLL_CGROUPS"), number);
	snprintf(file, sizeof(file), "%s/cgroup.procs", folder);
	require(!mkdir(folder, 0700));
	job = (struct job){ .pid = fork() };
	if (!job.pid)
		_exit(write(open(file, O_WRONLY), "0", 1) != 1 || usleep(1000));
	job_end(&job, 0);
	require(!job.status && !rmdir(folder));
}

static void cgroups_that_come_and_go_fill_no_table(void **state)
{
	struct job ktoll = job_start("exec ktoll top --json");
	json_t *doc;

	job_await(&ktoll, "tracing");
	for (int i = 0; i < COMING_AND_GOING; i++)
		visit(i);
	doc = job_json(&ktoll, SIGINT);
	assert_no_loss(doc);
	assert_null(find(doc, "cgroups", "path=[other]"));
	for (int i = 0; i < COMING_AND_GOING; i++)
		assert_non_null(find(doc, "cgroups", "path=/brief%d", i));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_victim_pays_and_the_bystander_does_not),
		cmocka_unit_test_setup_teardown(a_wait_behind_an_irq_thread_is_booked_to_it,
						keep_off_afar, roam),
		cmocka_unit_test(a_noisy_neighbour_is_named),
		cmocka_unit_test(its_own_tasks_are_no_neighbours),
		cmocka_unit_test(a_quota_is_no_neighbour),
		cmocka_unit_test(a_task_that_moves_is_billed_where_it_is),
		cmocka_unit_test(names_are_short_live_and_in_a_recording),
		cmocka_unit_test(a_filter_takes_in_containers_made_later),
		cmocka_unit_test(cgroups_that_come_and_go_fill_no_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
