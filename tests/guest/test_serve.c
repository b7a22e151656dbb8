/* A real Prometheus scrapes two exporters, beside containers and planted interrupts. */
#include <signal.h>
#include <string.h>

#include "support/containers.h"
#include "support/plant.h"

#define PROMETHEUS "127.0.0.1:9090"
#define FIRST "127.0.0.1:9477"
#define SECOND "[::1]:9478"
#define PATIENCE (200 * KT_SECOND)
#define PAUSE_US 500000

#define SPIN "exec ktoll-load spin 600"
/* It is beyond the histograms' bound of 16.8 ms. */
#define LONG_US 20000

static struct job exporters[2], prometheus;

static const char configuration[] = "global: {scrape_interval: 2s, evaluation_interval: 2s}\n"
				    "rule_files: [/deploy/alerts.yml]\n"
				    "scrape_configs:\n"
				    "- job_name: ktoll\n"
				    "  static_configs:\n"
				    "  - targets: [\"" FIRST "\", \"" SECOND "\"]";

/* Makes a cgroup, runs in it for a moment, and removes it. */
static void visit(const char *name)
{
	shell("cd " CGROUPS " && mkdir '%s' && cd '%s' && echo $$ >cgroup.procs && "
	      "exec ktoll-load timer 50x",
	      name, name);
	shell("rmdir " CGROUPS "/'%s'", name);
}

static int start(void **state)
{
	exporters[0] = job_start("exec ktoll serve");
	exporters[1] = job_start("exec ktoll serve --listen " SECOND);
	job_await(&exporters[0], "serving http://" FIRST "/metrics");
	job_await(&exporters[1], "serving http://" SECOND "/metrics");
	/* This is dead from here on, and is due to retire by the last test. */
	visit("brief");
	*state = shell("wget -qO- http://" FIRST "/metrics");
	shell("echo '%s' >/tmp/prometheus.yml", configuration);
	prometheus = job_start("exec prometheus --config.file=/tmp/prometheus.yml "
			       "--storage.tsdb.path=/tmp/data --web.listen-address=" PROMETHEUS);
	job_await(&prometheus, "Server is ready to receive web requests");
	return 0;
}

/* The series that the expression gives now. */
static const json_t *query(const char *expression)
{
	char encoded[4096] = "";
	struct job job;

	require(3 * strlen(expression) < sizeof(encoded));
	for (size_t i = 0; expression[i]; i++)
		sprintf(encoded + 3 * i, "%%%02x", (unsigned char)expression[i]);
	job = job_start("exec wget -qO- --post-data query=%s http://" PROMETHEUS "/api/v1/query",
			encoded);
	return member(job_json(&job, 0), "data.result");
}

static const json_t *await_series(size_t least, const char *expression)
{
	const json_t *series;

	for (uint64_t end = kt_now() + PATIENCE;
	     json_array_size(series = query(expression)) < least; usleep(PAUSE_US))
		if (kt_now() > end)
			fail_msg("%s gives only %s", expression, json_dumps(series, 0));
	return series;
}

static double value_of(const json_t *series)
{
	require(series);
	return strtod(json_string_value(json_array_get(member(series, "value"), 1)), NULL);
}

/* Returns when Prometheus has, from both exporters, all that has happened so far. */
static void catch_up(void)
{
	char expression[128];

	snprintf(expression, sizeof(expression), "timestamp(up) > %.3f and up == 1",
		 (double)kt_clock(CLOCK_REALTIME) / KT_SECOND + 0.2);
	await_series(2, expression);
}

/* Of one exporter, with the series that have been retired since. Where there is none it is 0. */
static double total_of(int exporter, const char *family, const char *labels)
{
	char expression[512];

	snprintf(expression, sizeof(expression),
		 "sum(max_over_time(ktoll_%s{instance='%s',%s}[1h])) or vector(0)", family,
		 exporter ? SECOND : FIRST, labels);
	return value_of(json_array_get(query(expression), 0));
}

static uint64_t planted_ns(void)
{
	return number(json_array_get(json_load_file("/proc/ktplant", 0, NULL), 0), "self_ns");
}

/* Whether a total that was `*before` has gained the truth. */
static bool gained(const char *what, double *before, double now, uint64_t truth_ns)
{
	double gain = now - *before;

	*before = now;
	return agrees(what, (uint64_t)(gain * KT_SECOND), truth_ns, PLANTED);
}

/* Whichever task a planted interrupt lands on, it is the victim's. */
TIMED_TEST(both_exporters_give_the_planted_time_and_its_victim)
{
	static double self[2], toll[2];
	static int runs;
	struct container bystander = container_start("/bystander", 0, 0, SPIN), victim;
	char command[128], cgroup[32];
	bool ok = true;

	snprintf(command, sizeof(command), "ktoll-load spin 600 & echo device %d %d >/proc/ktplant",
		 PLANTED, LONG_US);
	/* A new name each time, since a cgroup that was retired starts again from 0. */
	snprintf(cgroup, sizeof(cgroup), "/victim%d", runs);
	victim = container_start(cgroup, load_cpu(), 0, command);
	job_end(&victim.job, 0);
	assert_int_equal(victim.job.status, 0);
	container_end(&bystander);
	runs += PLANTED;
	catch_up();
	for (int i = 0; i < 2; i++) {
		assert_int_equal(total_of(i, "work_runs_total", "name='kt_device'"), runs);
		assert_int_equal(total_of(i, "work_run_seconds_count", "name='kt_device'"), runs);
		assert_true(!total_of(i, "work_run_seconds_bucket",
				      "name='kt_device',le='0.016777216'"));
		assert_true(total_of(i, "cgroup_cpu_seconds_total", "cgroup='/bystander'") > 0);
		assert_true(!total_of(i, "cgroup_source_toll_seconds_total",
				      "cgroup='/bystander',source=~'kt_device:.*'"));
		ok &= gained("self", &self[i],
			     total_of(i, "work_self_seconds_total", "name='kt_device'"),
			     planted_ns());
		ok &= gained("toll", &toll[i],
			     total_of(i, "cgroup_source_toll_seconds_total",
				      "cgroup=~'/victim.*',source=~'kt_device:.*'"),
			     planted_ns());
	}
	return ok;
}

/* It comes first: the device's line moves to its CPU only with its first interrupt. */
static void an_unhandled_line_is_counted(void **state)
{
	const json_t *lines;

	play(NULL, "unhandled", PLANTED, PLANTED_US);
	catch_up();
	lines = query("ktoll_line_unhandled_total and on (instance, irq) "
		      "ktoll_work_runs_total{name='kt_nobody'}");
	for (int i = 0; i < 2; i++)
		assert_int_equal(value_of(json_array_get(lines, i)), PLANTED);
}

static void a_noisy_neighbour_and_a_quota_are_told_apart(void **state)
{
	const char *waits = "cgroup_reason_wait_seconds_total";
	struct container capped = container_start("/capped", 0, 10, "ktoll-load spin 3");
	struct container hog = container_start("/hog", load_cpu(), 0, SPIN);
	struct container web = container_start("/web", load_cpu(), 0, "ktoll-load spin 3");
	double behind, throttled;

	job_end(&web.job, 0);
	job_end(&capped.job, 0);
	container_end(&hog);
	catch_up();
	behind = total_of(0, "cgroup_neighbour_wait_seconds_total",
			  "cgroup='/web',neighbour='/hog'");
	assert_at_least(behind, total_of(0, "cgroup_cpu_seconds_total", "cgroup='/web'") / 2);
	assert_between(behind, 1e-9, total_of(0, waits, "cgroup='/web',reason='neighbour'"));
	assert_true(!total_of(0, waits, "cgroup='/web',reason='throttled'"));
	throttled = total_of(0, waits, "cgroup='/capped',reason='throttled'");
	assert_between(throttled, total_of(0, "cgroup_cpu_seconds_total", "cgroup='/capped'"),
		       total_of(0, "cgroup_wait_seconds_sum", "cgroup='/capped'"));
	/* A container starts on any CPU, so these two may have met. */
	assert_at_most(total_of(0, "cgroup_neighbour_wait_seconds_total",
				"cgroup='/capped',neighbour='/hog'"),
		       throttled / 2);
}

/* The kernel allows no newline in a cgroup's name. */
static void odd_names_reach_prometheus_as_text(void **state)
{
	static const char *const names[][2] = {
		{ "odd\"} 1", "/odd\"} 1" },	{ "odd\xff", "/odd\\xff" },
		{ "odd\\xff", "/odd\\x5cxff" }, { "odd\r\t", "/odd\\x0d\\x09" },
		{ "odd\u00e9", "/odd\u00e9" },
	};
	const json_t *series;

	for (size_t i = 0; i < KT_COUNT(names); i++)
		visit(names[i][0]);
	shell("wget -qO /tmp/page http://" FIRST "/metrics && promtool check metrics </tmp/page");
	series = await_series(KT_COUNT(names), "max by (cgroup) (max_over_time("
					       "ktoll_cgroup_cpu_seconds_total{cgroup=~'/"
					       "odd.*'}[1h]))");
	assert_int_equal(json_array_size(series), KT_COUNT(names));
	for (size_t i = 0; i < KT_COUNT(names); i++)
		assert_has(json_dumps(series, 0),
			   json_dumps(json_string(names[i][1]), JSON_ENCODE_ANY));
}

static void the_alert_rules_pass_their_tests(void **state)
{
	assert_has(shell("promtool test rules /deploy/alerts_test.yml"), "SUCCESS");
}

/* As Grafana would send it, with everything selected. */
static char *filled_in(const json_t *expression)
{
	require(json_is_string(expression));
	return shell("echo '%s' | sed -E 's/[$]__rate_interval/1h/g; s/[$](instance|name)/.*/g; "
		     "s/^label_values[(](.*), (.*)[)]$/count by (\\2) (\\1)/'",
		     json_string_value(expression));
}

static void every_query_of_the_dashboard_has_an_answer(void **state)
{
	json_t *board = json_load_file("/deploy/dashboard.json", JSON_REJECT_DUPLICATES, NULL);
	const json_t *item, *target;
	size_t i, j, queries = 0;

	json_array_foreach(member(board, "panels"), i, item)
		json_array_foreach(member(item, "targets"), j, target) {
			await_series(1, filled_in(member(target, "expr")));
			queries++;
		}
	assert_at_least(queries, 10);
	json_array_foreach(member(board, "templating.list"), i, item)
		if (member(item, "datasource"))
			await_series(2, filled_in(member(item, "query")));
}

static void a_dead_cgroup_is_shown_and_then_retired(void **state)
{
	assert_has(*state, "ktoll_cgroup_cpu_seconds_total{cgroup=\"/brief\"");
	await_series(1, "absent({cgroup='/brief'} or {neighbour='/brief'})");
	await_series(2, "ktoll_cgroup_cpu_seconds_total{cgroup='/'}");
	assert_null(strstr(shell("wget -qO- http://" FIRST "/metrics"), "/brief"));
}

static void an_exporter_that_ends_raises_its_alert(void **state)
{
	job_end(&exporters[1], SIGTERM);
	assert_int_equal(exporters[1].status, 0);
	await_series(1, "ALERTS{alertname='KtollDown',instance='" SECOND "'}");
	assert_string_equal(shell("wget -qO- http://" FIRST "/healthz"), "ok\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unhandled_line_is_counted),
		cmocka_unit_test(both_exporters_give_the_planted_time_and_its_victim),
		cmocka_unit_test(a_noisy_neighbour_and_a_quota_are_told_apart),
		cmocka_unit_test(odd_names_reach_prometheus_as_text),
		cmocka_unit_test(the_alert_rules_pass_their_tests),
		cmocka_unit_test(every_query_of_the_dashboard_has_an_answer),
		cmocka_unit_test(a_dead_cgroup_is_shown_and_then_retired),
		cmocka_unit_test(an_exporter_that_ends_raises_its_alert),
	};

	return cmocka_run_group_tests(tests, start, NULL);
}
