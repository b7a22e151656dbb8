/* Planted storms, each with a victim that spins on the CPU that they hit. */
#include <signal.h>
#include <string.h>

#include "support/plant.h"

#define RUNS 200
#define RUN_US 4000
#define PACKETS 800 /* The backlog holds 1,000. */
#define STORM "ktoll storm --json "

#ifdef __x86_64__
#define TIMER "local_timer"
#define CALL "call_function_single"
#else
#define TIMER "arch_timer"
#define CALL "IPI"
#endif

struct scene {
	json_t *doc;
	const json_t *storm; /* The first. */
	const json_t *truth;
	pid_t victim;
};

static const char *text(const json_t *object, const char *key)
{
	if (!object)
		fail_msg("there is no storm");
	return json_string_value(member(object, key)) ?: "";
}

static const json_t *first(const json_t *object, const char *table)
{
	const json_t *line = json_array_get(member(object, table), 0);

	if (!line)
		fail_msg("%s is empty: %.3000s", table, json_dumps(object, 0));
	return line;
}

/* It spins only for the scene, as a busy CPU starves the others while ktoll starts and ends. */
static struct job start_victim(const char *command)
{
	struct job victim = job_start("mkdir -p /sys/fs/cgroup/victim; echo $$ "
				      ">/sys/fs/cgroup/victim/cgroup.procs; echo ready >&2; exec "
				      "taskset -c %d ktoll-load spin 500",
				      load_cpu());

	job_await(&victim, "ready");
	shell("until grep -q spin /proc/%d/comm; do sleep 0.01; done; kill -STOP %d; cat "
	      ">/tmp/scene <<'END'\nkill -CONT %d\n%s\nkill -STOP %d\nEND",
	      victim.pid, victim.pid, victim.pid, command, victim.pid);
	return victim;
}

/* `tracer` runs the command as its own, and prints the page. */
static struct scene watch(const char *tracer, const char *command)
{
	struct job victim = start_victim(command), ktoll;
	struct scene scene = { .victim = victim.pid };

	ktoll = job_start("exec taskset -c 1 sh -c '%s'", tracer);
	job_end(&ktoll, 0);
	job_end(&victim, SIGKILL);
	scene.doc = job_json(&ktoll, 0);
	scene.storm = json_array_get(member(scene.doc, "storms"), 0);
	scene.truth = json_array_get(json_load_file("/proc/ktplant", 0, NULL), 0);
	return scene;
}

#define LIVE STORM "-- sh /tmp/scene"
#define RECORDED "ktoll record --causes -o /tmp/storm -- sh /tmp/scene && " STORM "-i /tmp/storm"

static struct scene plant_storm(const char *tracer, const char *scenario, int cpu)
{
	char command[256];

	snprintf(command, sizeof(command),
		 "taskset -c %d sh -c 'echo %s_storm %d %d >/proc/ktplant'", cpu, scenario, RUNS,
		 RUN_US);
	return watch(tracer, command);
}

/* The victim has the CPU for nearly all of the storm. */
static void assert_victim(const struct scene *scene, const char *key)
{
	const json_t *task = first(scene->storm, "tasks");

	assert_int_equal(number(task, "tid"), scene->victim);
	assert_at_least(number(task, key), number(scene->truth, "self_ns") * 3 / 4);
	assert_at_most(number(task, key), number(scene->storm, "total_ns") * 3 / 2);
	assert_string_equal(text(first(scene->storm, "cgroups"), "cgroup"), "/victim");
}

static void assert_advice(const struct scene *scene, const char *part)
{
	assert_has(json_dumps(member(scene->storm, "advice"), 0), part);
}

static bool has_note(const struct scene *scene, const char *part)
{
	return strstr(json_dumps(member(scene->doc, "notes"), 0), part);
}

static void a_device(void **state)
{
	struct scene scene = plant_storm(LIVE, "device", load_cpu());
	uint64_t irq = number(scene.storm, "irq");
	char words[64];

	assert_string_equal(text(scene.storm, "name"), "kt_storm");
	assert_string_equal(text(scene.storm, "device"), "0000:00:09.0");
	assert_string_equal(text(scene.storm, "driver"), "ktplant");
	assert_int_equal(strtol(text(scene.storm, "affinity"), NULL, 10), load_cpu());
	assert_int_equal(number(scene.storm, "cpu"), load_cpu());
	assert_int_equal(number(scene.storm, "count"), RUNS);
	assert_int_equal(sum(scene.storm, "timeline", "count", " "), RUNS);
	assert_int_equal(sum(scene.storm, "handlers", "handled", " "), RUNS);
	assert_at_least(number(scene.storm, "gap.p50_ns"), RUN_US * KT_US);
	assert_at_least(number(scene.storm, "self_ns"), number(scene.truth, "self_ns"));
	assert_victim(&scene, "toll_ns");
	snprintf(words, sizeof(words), " > /proc/irq/%d/smp_affinity_list", (int)irq);
	assert_advice(&scene, words);
}

static void a_shared_line_that_nobody_handles(void **state)
{
	struct scene scene = plant_storm(RECORDED, "unhandled", load_cpu());

	assert_true(json_is_true(member(scene.storm, "unhandled")));
	assert_true(json_number_value(member(scene.storm, "handled_percent")) == 0);
	assert_int_equal(number(scene.storm, "count"), RUNS);
	assert_int_equal(sum(scene.storm, "handlers", "count", "name=kt_deaf"), RUNS);
	assert_int_equal(sum(scene.storm, "handlers", "count", "name=kt_innocent"), RUNS);
	assert_has(text(scene.storm, "device"), "0000:00:04.0 0000:00:08.0");
	assert_victim(&scene, "toll_ns");
	assert_advice(&scene, "lspci -vv -s 0000:00:08.0");
	/* That is reason enough, however little time it takes. */
	assert_has(shell("ktoll storm -i /tmp/storm --threshold 100"), "went unhandled");
}

static void a_handler_that_is_a_thread(void **state)
{
	struct scene scene = plant_storm(LIVE, "threaded", load_cpu());

	assert_string_equal(text(scene.storm, "name"), "kt_slow");
	assert_int_equal(sum(scene.storm, "handlers", "count", "kind=irq_thread"), RUNS);
	assert_has(text(first(scene.storm, "woken"), "comm"), "irq/");
	assert_victim(&scene, "behind_ns");
}

static void a_device_that_defers_its_work(void **state)
{
	struct scene scene = plant_storm(LIVE, "deferring", load_cpu());

	assert_string_equal(text(scene.storm, "name"), "kt_deferring");
	assert_int_equal(sum(scene.storm, "set_off", "count", "name=kt_storm_work"), RUNS);
	assert_at_least(sum(scene.storm, "set_off", "count", "name=TASKLET"), RUNS);
	/* The work spins by the clock, so what lands in it comes out of its self time. */
	assert_at_least(number(scene.storm, "set_off_ns"), 0.9 * RUNS * RUN_US * KT_US);
	assert_null(find(scene.doc, "storms", "name=kt_storm_work"));
	assert_victim(&scene, "lost_ns");
}

static void an_hrtimer(void **state)
{
	struct scene scene = plant_storm(RECORDED, "hrtimer", load_cpu());
	const json_t *callback = first(scene.storm, "callbacks");

	assert_string_equal(text(scene.storm, "name"), TIMER);
	assert_string_equal(text(callback, "function"), "kt_storm_timer");
	assert_int_equal(number(callback, "count"), RUNS);
	assert_at_least(number(callback, "self_ns"), number(scene.truth, "self_ns"));
	assert_victim(&scene, "toll_ns");
	assert_advice(&scene, "kt_storm_timer /proc/timer_list");
}

static void an_ipi(void **state)
{
	struct scene scene = plant_storm(LIVE, "ipi", 1);

	assert_string_equal(text(scene.storm, "name"), CALL);
	assert_int_equal(number(scene.storm, "cpu"), load_cpu());
	assert_victim(&scene, "toll_ns");
	if (has_note(&scene, "csd_function_entry"))
		return;
	assert_string_equal(text(first(scene.storm, "callbacks"), "function"), "kt_storm_call");
	assert_at_least(sum(scene.storm, "senders", "count", "comm=sh function=kt_storm_call"),
			RUNS);
}

static uint64_t received(void)
{
	return strtoull(shell("cat /sys/class/net/lo/statistics/rx_packets"), NULL, 10);
}

/* The packets are steered to the victim's CPU, as a card's would be. */
static void a_flood_of_packets(void **state)
{
	uint64_t before = received();
	char command[320];
	struct scene scene;

	/* There the backlog is polled by a thread of its own, and no softirq runs. */
	if (!access("/sys/kernel/realtime", F_OK))
		skip();
	snprintf(command, sizeof(command),
		 "cd /sys/class/net/lo/queues/rx-0; echo %x >rps_cpus; "
		 "echo packets_storm %d %d >/proc/ktplant & "
		 "sleep 0.1; ktoll-load flood %dx; wait; echo 0 >rps_cpus",
		 1 << load_cpu(), PACKETS, RUNS * RUN_US / PACKETS, PACKETS);
	scene = watch(LIVE, command);
	assert_string_equal(text(scene.storm, "name"), "NET_RX");
	assert_int_equal(number(scene.storm, "cpu"), load_cpu());
	assert_string_equal(text(first(scene.storm, "polls"), "device"), "[backlog]");
	assert_int_equal(number(first(scene.storm, "polls"), "packets"), received() - before);
	assert_victim(&scene, "lost_ns");
}

static void a_sender_that_runs_its_own_softirqs_is_a_cause(void **state)
{
	char command[256];
	struct scene scene;

	snprintf(command, sizeof(command), "taskset -c %d ktoll-load flood 2", load_cpu());
	scene = watch(STORM "-k softirq --threshold 1 -- sh /tmp/scene", command);
	assert_string_equal(text(scene.storm, "name"), "NET_RX");
	assert_string_equal(text(first(scene.storm, "causes"), "comm"), "flood");
	assert_null(find(scene.storm, "tasks", "comm=flood"));
	assert_int_equal(number(first(scene.storm, "tasks"), "tid"), scene.victim);
}

static void assert_calm(const json_t *page)
{
	assert_string_equal(json_dumps(member(page, "storms"), 0), "[]");
}

static void an_idle_host_has_none(void **state)
{
	struct job ktoll = job_start("exec " STORM "-d 1.5");

	assert_calm(job_json(&ktoll, 0));
}

/* The emulator runs the busy CPU inside the timer interrupts of the idle ones. */
static void a_busy_cpu_has_none(void **state)
{
	char tracer[128];

	snprintf(tracer, sizeof(tracer), STORM "-C %d -- sh /tmp/scene", load_cpu());
	assert_calm(watch(tracer, "sleep 1.5").doc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_device),
		cmocka_unit_test(a_shared_line_that_nobody_handles),
		cmocka_unit_test(a_handler_that_is_a_thread),
		cmocka_unit_test(a_device_that_defers_its_work),
		cmocka_unit_test(an_hrtimer),
		cmocka_unit_test(an_ipi),
		cmocka_unit_test(a_flood_of_packets),
		cmocka_unit_test(a_sender_that_runs_its_own_softirqs_is_a_cause),
		cmocka_unit_test(an_idle_host_has_none),
		cmocka_unit_test(a_busy_cpu_has_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
