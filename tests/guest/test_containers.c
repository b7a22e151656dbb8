/* Real containers. */
#include "support/containers.h"
#include "support/plant.h"

static void a_container_has_its_own_row(void **state)
{
	struct trace *trace = shared_trace(0);
	struct container one =
		container_start("/docker/one", load_cpu(), 20, "exec ktoll-load spin 1");
	json_t *doc;

	trace_follow(trace, &one.job);
	doc = trace_page(trace);
	assert_non_null(find(doc, "tasks", "tid=%d cgroup=/docker/one", one.pid));
	assert_at_least(sum(doc, "cgroups", "self_ns", "path=/docker/one"),
			number(job_json(&one.job, 0), "cpu_ns") / 2);
	one = container_start("/docker/two", load_cpu(), 0, "sleep 1000");
	container_end(&one);
	shell("test ! -e " CGROUPS "/docker/two");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_container_has_its_own_row),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
