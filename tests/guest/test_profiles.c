/* Unwinding on each kernel and machine, and the names of programs in containers. */
#include <fnmatch.h>
#include <signal.h>
#include <string.h>

#include "support/jobs.h"

#define PROFILE "ktoll profile -k none -F 199 --call-graph dwarf --format folded "
#define PINNED "-- taskset -c %d "
/*
 * It has only the libraries, and /bin/ktoll-stacks is the other build, which is stripped. It stays
 * a second after its scene, since its files go with it.
 */
#define CONTAINER                                                               \
	"mkdir -p /c; unshare -m -p -f sh -ec 'mount -t tmpfs none /c; cd /c; " \
	"mkdir bin lib tmp; mount --bind /lib lib; ln -s lib lib64; "           \
	"cp /builds/other bin/ktoll-stacks; %s; exec chroot /c /bin/ktoll-stacks %s 0.4 1'"
#define SCENE_SAMPLES (0.4 * 199)

/* The samples whose folded stacks fit the pattern. */
static double samples(const char *folded, const char *pattern)
{
	KT_AUTO_FREE char *copy = strdup(folded);
	double fitting = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && *line;)
		fitting += fnmatch(pattern, line, 0) ? 0 : strtod(strrchr(line, ' '), NULL);
	return fitting;
}

/* The percentage among the samples in a function, which takes no unwinding to know. */
static double scene_share(const char *scene, const char *function, const char *pattern)
{
	const char *folded = shell(PROFILE PINNED "ktoll-stacks %s 0.4", load_cpu(), scene);

	assert_at_least(samples(folded, function), SCENE_SAMPLES / 4);
	return 100 * samples(folded, pattern) / samples(folded, function);
}

static void stacks_reach_main(void **state)
{
	assert_at_least(scene_share("split", "*;leaf*", "*;_start;*;main;split;*;leaf*"), 95);
	assert_at_least(scene_share("forks", "*;leaf*",
				    "*;_start;*;main;forks;in_child;split;*;leaf*"),
			95);
	assert_at_least(scene_share("vdso", "*clock_gettime*",
				    "*;_start;*;main;vdso;clocks;*clock_gettime*"),
			80);
	assert_at_least(scene_share("signals", "*;leaf*",
				    "*;_start;*;main;signals;*;handler;ten;leaf*"),
			95);
	assert_at_least(scene_share("library", "*tgamma*", "*;_start;*;main;library;*tgamma*"), 95);
	/* Half of the time is too deep for the copy of the stack. */
	assert_between(scene_share("deep", "*;leaf*", "*;\\[cut];recurse;*;leaf*"), 20, 80);
}

static void a_recording_has_the_time_off_the_cpu(void **state)
{
	const char *folded = shell("ktoll record -F 199 --off-cpu --call-graph dwarf -o /tmp/naps "
				   "--command-only " PINNED "ktoll-stacks naps 0.4; "
				   "ktoll profile -i /tmp/naps --format folded --by work",
				   load_cpu());

	/* With time off the CPU, the figures are microseconds. */
	assert_near(samples(folded, "blocked;*;main;naps;long_nap;*"), 400000, 10);
	assert_near(samples(folded, "task;*;main;naps;split;*"), 400000, 50);
}

static const char *contained(const char *before, const char *setup, const char *scene)
{
	shell("cat >/tmp/script <<\"END\"\n%s\n" CONTAINER "\nEND", before, setup, scene);
	return shell(PROFILE "--comms ktoll-stacks " PINNED "sh /tmp/script", load_cpu());
}

static void two_programs_at_one_path_and_a_debug_file_inside(void **state)
{
	const char *folded = contained("ktoll-stacks split 0.4",
				       "mkdir -p usr/lib/debug/bin; cp /builds/other.debug "
				       "usr/lib/debug/bin",
				       "split");

	assert_near(samples(folded, "*;main;split;*;leaf*"), SCENE_SAMPLES, 50);
	assert_near(samples(folded, "*;main;split;*;other_leaf*"), SCENE_SAMPLES, 50);
}

static void no_link_leads_out_of_a_container_and_no_fifo_holds_it_up(void **state)
{
	const char *folded = contained("",
				       "ln -s /builds/other.debug bin; mkdir bin/.debug; ln -s "
				       "../../../builds/other.debug bin/.debug; "
				       "mkdir -p usr/lib/debug/bin; mkfifo "
				       "usr/lib/debug/bin/other.debug",
				       "split");

	assert_int_equal(samples(folded, "*leaf*"), 0);
	assert_near(samples(folded, "*;\\[ktoll-stacks];\\[ktoll-stacks] *"), SCENE_SAMPLES, 50);
}

static void a_jit_has_its_own_pid_and_tmp(void **state)
{
	const char *folded = contained("echo '0 ffffff decoy' >/tmp/perf-1.map", ":", "perf_map");

	assert_near(samples(folded, "*;JS:compiled loop*"), SCENE_SAMPLES, 50);
}

static void a_cgroup_is_counted_and_sampled_by_itself(void **state)
{
	struct job load = job_start("cd /sys/fs/cgroup; mkdir -p counted/inner; echo $$ "
				    ">counted/inner/cgroup.procs; exec taskset -c %d ktoll-stacks "
				    "split 100",
				    load_cpu());
	struct job other = job_start("exec taskset -c %d ktoll-load spin 100", load_cpu()), view;
	json_t *doc;

	view = job_start("until pidof ktoll-stacks >/dev/null; do sleep 0.1; done; exec ktoll stat "
			 "-k none --cgroup counted -e "
			 "syscalls:sys_enter_clock_gettime,syscalls:sys_enter_ppoll -d 0.5 --json");
	doc = job_json(&view, 0);
	assert_at_least(sum(doc, "counters", "count", "event=syscalls:sys_enter_clock_gettime"), 1);
	assert_int_equal(sum(doc, "counters", "count", "event=syscalls:sys_enter_ppoll"), 0);
	view = job_start("exec ktoll profile -F 199 --call-graph dwarf --cgroup counted --by "
			 "cgroup,comm -d 1 --json");
	doc = job_json(&view, 0);
	/* Not by function: the emulator may run other CPUs inside nearly all of its ticks. */
	assert_at_least(sum(doc, "rows", "samples", "cgroup=/counted/inner comm=ktoll-stacks"), 25);
	assert_int_equal(json_array_size(member(doc, "rows")), 1);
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
