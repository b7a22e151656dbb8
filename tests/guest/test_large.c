/* A host with many CPUs. */
#include <glob.h>
#include <signal.h>
#include <string.h>

#include "base/file.h"
#include "support/jobs.h"

#define MIB (1024.0 * 1024)

/* What the kernel says that a process's maps and programs take. */
static double kernel_mib(pid_t pid)
{
	char pattern[64];
	uint64_t bytes = 0;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fdinfo/*", pid);
	require(!glob(pattern, 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		KT_AUTO_FREE char *info = kt_read_text("%s", found.gl_pathv[i]);
		const char *line = info ? strstr(info, "memlock:") : NULL;

		bytes += line ? strtoull(line + strlen("memlock:"), NULL, 10) : 0;
	}
	globfree(&found);
	return (double)bytes / MIB;
}

static json_t *trace_every_cpu(const char *view, bool bounded)
{
	struct job ktoll = job_start("exec ktoll %s -b --json", view);
	int cpus = load_cpu() + 1;
	json_t *doc;
	double mib;

	job_await(&ktoll, "tracing");
	mib = kernel_mib(ktoll.pid);
	printf("# %s takes %.1f MiB of kernel memory on %d CPUs\n", view, mib, cpus);
	shell("for cpu in $(seq 0 %d); do taskset -c $cpu ktoll-load udp 100x; done", cpus - 1);
	doc = job_json(&ktoll, SIGINT);
	if (bounded)
		assert_between(mib, 1, 16 + cpus);
	assert_no_loss(doc);
	return doc;
}

static void assert_every_cpu_counted(const json_t *doc)
{
	for (int cpu = 0; cpu <= load_cpu(); cpu++)
		assert_int_equal(sum(doc, "rows", "count", "name=NET_RX cpu=%d", cpu), 100);
}

static void report(void **state)
{
	assert_every_cpu_counted(trace_every_cpu("report", true));
}

static void top(void **state)
{
	assert_int_equal(json_array_size(member(trace_every_cpu("top", true), "cpus")), 64);
}

/* These CPUs share the speed of one, so the one reader could not keep up with the default rate. */
static void summary(void **state)
{
	assert_every_cpu_counted(trace_every_cpu("summary -F 97", false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(report),
		cmocka_unit_test(top),
		cmocka_unit_test(summary),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
