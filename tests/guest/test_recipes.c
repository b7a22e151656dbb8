/* Runs the commands of docs/recipes.md, each beside the fault that its recipe is for. */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "support/containers.h"
#include "support/ids.h"
#include "support/plant.h"

#define FOLDER "/var/tmp/recipes"
#define ON_LAST_CPU(order) "taskset -c 2 sh -c 'echo " order " >/proc/ktplant'"
#define FLOOD                                                      \
	"cd /sys/class/net/lo/queues/rx-0; echo 4 >rps_cpus; "     \
	"echo packets_storm 800 1000 >/proc/ktplant & sleep 0.1; " \
	"taskset -c 1 ktoll-load flood 800x; wait; echo 0 >rps_cpus"

/* What is left of the recipe's text. */
static char *recipe;

static void open_recipe(const char *heading)
{
	char *end;

	recipe = strstr(kt_read_text("/docs/recipes.md"), heading);
	require(recipe);
	if ((end = strstr(recipe, "\n## ")))
		*end = '\0';
}

/* Or NULL. */
static const char *next_command(void)
{
	for (char *line; (line = strsep(&recipe, "\n"));)
		if (!strncmp(line, "sudo ", 5) || !strncmp(line, "ktoll ", 6))
			return line;
	return NULL;
}

/* A command without sudo runs as nobody, with no /proc. A scene plays once it traces. */
static const char *run_next(const char *scene, int signal)
{
	const char *command = next_command();
	struct job job;
	char *output;

	require(command);
	job = strncmp(command, "sudo ", 5) != 0 ? job_start("cd " FOLDER "; exec unshare -m sh -c "
							    "'umount -l /proc; "
							    "su nobody -c \"%s\"'",
							    command) :
						  job_start("cd " FOLDER "; exec %s", command + 5);
	if (scene) {
		job_await(&job, "tracing");
		shell("%s", scene);
	}
	job_end(&job, signal);
	require(asprintf(&output, "%s%s", text_of(job.err), text_of(job.out)) >= 0);
	printf("# $ %s\n", command);
	for (char *rest = strndup(output, 6000), *line; (line = strsep(&rest, "\n"));)
		printf("# %s\n", line);
	assert_int_equal(job.status, 0);
	return output;
}

static void an_unhandled_interrupt(void **state)
{
	const char *page;

	open_recipe("## Nobody handles");
	page = run_next(ON_LAST_CPU("unhandled_storm 200 1000"), 0);
	assert_has(page, "went unhandled");
	assert_has(page, "lspci -vv -s 0000:00:08.0");
	page = run_next(ON_LAST_CPU("unhandled_storm 200 1000"), 0);
	assert_has(page, "kt_deaf");
	assert_has(page, "kt_innocent");
	assert_null(next_command());
}

static void a_container_with_a_bad_p99(void **state)
{
	struct container web, batch;
	const char *page;

	open_recipe("## A container's p99");
	shell("D=/var/lib/docker/containers/" ID "; mkdir -p $D; "
	      "echo '{\"Name\":\"/web\"}' >$D/config.v2.json");
	web = container_start("/docker/" ID, 2, 45, "exec ktoll-load spin 200");
	batch = container_start("/system.slice/batch.service", 2, 0, "exec ktoll-load spin 200");
	page = run_next(FLOOD, 0);
	assert_has(page, "NET_RX");
	assert_has(page, "batch.service");
	assert_has(page, "THROTTLED");
	page = run_next(FLOOD, 0);
	container_end(&web);
	container_end(&batch);
	assert_has(page, "Storm 1: softirq NET_RX");
	assert_null(next_command());
}

static struct job start_control_loop(void)
{
	struct job job = { .pid = fork() };

	if (job.pid)
		return job;
	prctl(PR_SET_NAME, "control");
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }))
		_exit(1);
	for (;;)
		usleep(1000);
}

static void one_late_wake_up(void **state)
{
	struct job control = start_control_loop();
	const char *page;

	open_recipe("## One late wake-up");
	/* A line moves to its new CPU only with its first interrupt. */
	page = run_next("sleep 3; " ON_LAST_CPU("device_storm 2 2000"), 0);
	job_end(&control, SIGKILL);
	assert_has(page, "irq kt_storm:");
	assert_null(strstr(page, "nothing named"));
	assert_null(next_command());
	require(asprintf(&recipe, "sudo %s", strstr(page, "ktoll timehist")) > 0);
	assert_has(run_next(NULL, 0), "kt_storm");
}

static void perf_kworks_commands(void **state)
{
	const char *load = "taskset -c 2 ktoll-load udp 100x";

	open_recipe("## Commands from");
	assert_has(run_next(load, 0), "perf.data");
	for (int view = 0; view < 2; view++) {
		assert_has(run_next(NULL, 0), "NET_RX");
		assert_has(run_next(load, SIGINT), "NET_RX");
	}
	assert_has(run_next(NULL, 0), "NET_RX");
	assert_has(run_next(NULL, 0), " udp ");
	assert_has(run_next(load, SIGINT), " udp ");
	assert_has(run_next(load, SIGINT), "-i perf.data");
	assert_null(next_command());
}

static void a_recording_without_root_or_programs(void **state)
{
	open_recipe("## Someone hands");
	run_next("cp /bin/ktoll-load /tmp/gone; taskset -c 2 /tmp/gone spin 1.5 & " ON_LAST_CPU(
			 "deferring_storm 200 3000") "; wait; rm /tmp/gone",
		 0);
	run_next(NULL, 0);
	assert_has(run_next(NULL, 0), "kt_storm_work");
	assert_has(run_next(NULL, 0), "0000:00:09.0");
	assert_has(run_next(NULL, 0), "spin_leaf");
	run_next(NULL, 0);
	assert_has(shell("grep -o kt_deferring " FOLDER "/storm.html"), "kt_deferring");
	assert_null(next_command());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unhandled_interrupt),
		cmocka_unit_test(a_container_with_a_bad_p99),
		cmocka_unit_test(one_late_wake_up),
		cmocka_unit_test(perf_kworks_commands),
		cmocka_unit_test(a_recording_without_root_or_programs),
	};

	/* Another busy CPU would take its turns inside the interrupts of this one. */
	shell("taskset -p 4 %d", getpid());
	shell("mkdir -p /etc; mkdir -m 777 " FOLDER "; echo nobody:x:65534:65534::/:/bin/sh "
	      ">/etc/passwd");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
