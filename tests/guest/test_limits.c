/* Hosts that hide things: right results, or a message that names the cause. Never a false name. */
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "support/plant.h"

#define PLANT "sh -c 'echo bound 5 20000 >/proc/ktplant'"

static void assert_five_ran(const json_t *doc, const char *filter)
{
	assert_between(sum(doc, "rows", "count", "%s", filter),
		       5 - (double)number(doc, "lost.program_skipped"), 5);
}

static bool has_note(const json_t *doc, const char *word)
{
	return strstr(json_dumps(member(doc, "notes"), 0), word);
}

/* With no addresses, only the kernel itself can name a work function. Before 5.13 it cannot. */
static void assert_no_false_name(const json_t *doc)
{
	const char *name =
		json_string_value(member(find(doc, "rows", "workqueue=kt_bound_wq"), "name"));
	const json_t *line;
	size_t i;

	require(name);
	assert_five_ran(doc, "workqueue=kt_bound_wq");
	assert_true(!strcmp(name, "kt_bound") || !strcmp(name, "[unknown]"));
	assert_true(has_note(doc, "kptr_restrict"));
	json_array_foreach(member(doc, "functions"), i, line)
		if (member(line, "function"))
			assert_has(json_string_value(member(line, "function")), "[");
}

static void with_hidden_addresses(void **state)
{
	struct job job = job_start("echo 2 >/proc/sys/kernel/kptr_restrict; "
				   "ktoll summary --json -- " PLANT "; "
				   "echo 0 >/proc/sys/kernel/kptr_restrict");

	assert_no_false_name(job_json(&job, 0));
}

/* Linux 5.10 charges BPF's memory to the limit of locked memory, which only root can raise. */
static void with_two_capabilities(void **state)
{
	struct job job = { .out = tmpfile(), .err = tmpfile() };

	shell("echo 2 >/proc/sys/kernel/perf_event_paranoid");
	job.pid = fork();
	if (!job.pid) {
		dup2(fileno(job.out), STDOUT_FILENO);
		dup2(fileno(job.err), STDERR_FILENO);
		for (int capability = 0; capability < 64; capability++)
			if (capability != CAP_BPF && capability != CAP_PERFMON)
				prctl(PR_CAPBSET_DROP, capability);
		execl("/bin/sh", "sh", "-c", "exec ktoll summary --json -- " PLANT, NULL);
		_exit(127);
	}
	job_end(&job, 0);
	if (job.status)
		assert_has(text_of(job.err), "ulimit -l");
	else
		assert_no_false_name(job_json(&job, 0));
}

static void in_a_pid_namespace(void **state)
{
	struct job outsider = job_start("exec ktoll-load timer 200");
	struct job job = job_start("exec unshare -pf --mount-proc ktoll top --json -- "
				   "ktoll-load spin 0.5");
	json_t *doc = job_json(&job, 0), *task;
	size_t i, with_pids = 0;

	job = job_start("exec unshare -pf --mount-proc sh -c 'ktoll-load spin 200 & "
			"exec ktoll profile -d 1 -p $! --by comm --json'");
	job_end(&job, 0);
	job_end(&outsider, SIGKILL);
	assert_non_null(find(doc, "tasks", "comm=ktoll pid=1"));
	assert_non_null(find(doc, "tasks", "comm=spin pid=2"));
	assert_true(json_is_null(member(find(doc, "tasks", "comm=timer"), "pid")));
	json_array_foreach(member(doc, "tasks"), i, task)
		with_pids += !json_is_null(member(task, "pid"));
	assert_int_equal(with_pids, 2);
	doc = job_json(&job, 0);
	assert_int_equal(json_array_size(member(doc, "rows")), 1);
	assert_non_null(find(doc, "rows", "comm=spin"));
}

/* No library or locale is there. */
static void the_static_binary_alone(void **state)
{
	struct job job = job_start("mkdir -p /alone/sys /alone/proc; cp /bin/ktoll-static /alone; "
				   "mount -o rbind /sys /alone/sys; mount -t proc none "
				   "/alone/proc; "
				   "exec chroot /alone /ktoll-static summary --json");
	json_t *doc;

	job_await(&job, "tracing");
	shell(PLANT);
	doc = job_json(&job, SIGINT);
	assert_five_ran(doc, "name=kt_bound");
	assert_at_least(sum(doc, "functions", "samples", "work=workqueue:kt_bound"), 1);
}

static void in_lockdown(void **state)
{
	struct job job = job_start("echo integrity >/sys/kernel/security/lockdown && "
				   "exec ktoll report --json -- " PLANT);

	assert_five_ran(job_json(&job, 0), "name=kt_bound");
	job = job_start("echo confidentiality >/sys/kernel/security/lockdown && "
			"exec ktoll report -d 1");
	job_end(&job, 0);
	assert_int_not_equal(job.status, 0);
	assert_has(text_of(job.err), "lockdown=integrity");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_hidden_addresses), cmocka_unit_test(with_two_capabilities),
		cmocka_unit_test(in_a_pid_namespace),	 cmocka_unit_test(the_static_binary_alone),
		cmocka_unit_test(in_lockdown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
