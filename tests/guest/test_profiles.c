/* Unwinding on each kernel and machine, and the names of programs in containers. */
#include <fnmatch.h>
#include <signal.h>
#include <string.h>

#include "support/jobs.h"

#define PROFILE "ktoll profile -k none -F 199 --call-graph dwarf --format folded "
/* It has only the libraries, and /bin/ktoll-stacks is the other build, which is stripped. */
#define CONTAINER                                                               \
	"mkdir -p /c; unshare -m -p -f sh -ec 'mount -t tmpfs none /c; cd /c; " \
	"mkdir bin lib tmp; mount --bind /lib lib; ln -s lib lib64; "           \
	"cp /builds/other bin/ktoll-stacks; %s; exec chroot /c /bin/ktoll-stacks %s 0.4'"

/* The percentage of the samples whose folded stacks fit the pattern. */
static double share(const char *folded, const char *pattern)
{
	KT_AUTO_FREE char *copy = strdup(folded);
	double all = 0, fitting = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && *line;) {
		double count = strtod(strrchr(line, ' '), NULL);

		all += count;
		fitting += fnmatch(pattern, line, 0) ? 0 : count;
	}
	assert_at_least(all, 10);
	return 100 * fitting / all;
}

/* An emulated program takes long to start. */
static double scene_share(const char *scene, const char *pattern)
{
	return share(shell(PROFILE "-- ktoll-stacks %s 0.4", scene), pattern);
}

static void stacks_reach_main(void **state)
{
	assert_at_least(scene_share("split", "*;_start;*;main;split;*;leaf*"), 50);
	assert_at_least(scene_share("forks", "*;_start;*;main;forks;in_child;split;*"), 50);
	assert_at_least(scene_share("vdso", "*;_start;*;main;vdso;clocks;*clock_gettime;*"), 15);
	assert_at_least(scene_share("signals", "*;_start;*;main;signals;*;handler;ten;leaf*"), 30);
	assert_at_least(scene_share("library", "*;_start;*;main;library;*tgamma*"), 30);
	assert_at_least(scene_share("deep", "*;\\[cut];recurse;*"), 20);
}

static void a_recording_has_the_time_off_the_cpu(void **state)
{
	const char *folded = shell("ktoll record -F 199 --off-cpu --call-graph dwarf -o /tmp/naps "
				   "--command-only -- ktoll-stacks naps 0.4; "
				   "ktoll profile -i /tmp/naps --format folded --by work");

	assert_between(share(folded, "blocked;*;main;naps;long_nap;*"), 20, 55);
	assert_between(share(folded, "task;*;main;naps;split;*"), 10, 50);
}

static const char *contained(const char *before, const char *setup, const char *scene)
{
	shell("cat >/tmp/script <<\"END\"\n%s\n" CONTAINER "\nEND", before, setup, scene);
	return shell(PROFILE "--comms ktoll-stacks -- sh /tmp/script");
}

static void two_programs_at_one_path_and_a_debug_file_inside(void **state)
{
	const char *folded = contained("ktoll-stacks split 0.4",
				       "mkdir -p usr/lib/debug/bin; cp /builds/other.debug "
				       "usr/lib/debug/bin",
				       "split");

	assert_between(share(folded, "*;main;split;*;leaf*"), 25, 75);
	assert_between(share(folded, "*;main;split;*;other_leaf*"), 25, 75);
}

static void no_link_leads_out_of_a_container_and_no_fifo_holds_it_up(void **state)
{
	const char *folded = contained("",
				       "ln -s /builds/other.debug bin; mkdir bin/.debug; ln -s "
				       "../../../builds/other.debug bin/.debug; "
				       "mkdir -p usr/lib/debug/bin; mkfifo "
				       "usr/lib/debug/bin/other.debug",
				       "split");

	assert_int_equal(share(folded, "*leaf*"), 0);
	assert_at_least(share(folded, "*;\\[ktoll-stacks];\\[ktoll-stacks] *"), 50);
}

static void a_jit_has_its_own_pid_and_tmp(void **state)
{
	const char *folded = contained("echo '0 ffffff decoy' >/tmp/perf-1.map", ":", "perf_map");

	assert_at_least(share(folded, "*;JS:compiled loop*"), 50);
}

static void a_cgroup_is_counted_and_sampled_by_itself(void **state)
{
	struct job load = job_start("cd /sys/fs/cgroup; mkdir -p counted/inner; echo $$ "
				    ">counted/inner/cgroup.procs; exec ktoll-stacks split 100");
	struct job other = job_start("exec ktoll-load spin 100"), view;
	json_t *doc;

	view = job_start("sleep 0.3; exec ktoll stat -k none --cgroup counted -e "
			 "syscalls:sys_enter_clock_gettime,syscalls:sys_enter_ppoll -d 0.5 --json");
	doc = job_json(&view, 0);
	assert_at_least(sum(doc, "counters", "count", "event=syscalls:sys_enter_clock_gettime"), 1);
	assert_int_equal(sum(doc, "counters", "count", "event=syscalls:sys_enter_ppoll"), 0);
	view = job_start("exec ktoll profile -F 199 --call-graph dwarf --cgroup counted --by "
			 "cgroup,function -d 1 --json");
	doc = job_json(&view, 0);
	assert_at_least(sum(doc, "rows", "total_samples", "cgroup=/counted/inner function=split"),
			5);
	assert_int_equal(sum(doc, "rows", "samples", "cgroup=/"), 0);
	job_end(&load, SIGKILL);
	job_end(&other, SIGKILL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_reach_main),
		cmocka_unit_test(a_recording_has_the_time_off_the_cpu),
		cmocka_unit_test(two_programs_at_one_path_and_a_debug_file_inside),
		cmocka_unit_test(no_link_leads_out_of_a_container_and_no_fifo_holds_it_up),
		cmocka_unit_test(a_jit_has_its_own_pid_and_tmp),
		cmocka_unit_test(a_cgroup_is_counted_and_sampled_by_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
