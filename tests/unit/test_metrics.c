/* The exporter's page, from tallies that are made up; and the addresses that it takes. */
#include <locale.h>

#include "serve/address.h"
#include "serve/metrics.h"
#include "support/check.h"

#define CPU_SECONDS "ktoll_cgroup_cpu_seconds_total"
#define SOURCE_TOLL "ktoll_cgroup_source_toll_seconds_total"
#define NEIGHBOURS "ktoll_cgroup_neighbour_wait_seconds_total"
#define OTHER "{cgroup=\"[other]\",name=\"[other]\"}"

struct host {
	struct kt_catalog catalog;
	struct kt_tally tally;
	struct kt_totals totals;
	struct kt_intern alive;
	struct kt_buffer page;
	uint64_t now;
};

static struct host *new_host(uint32_t max_cgroups)
{
	struct host *host = calloc(1, sizeof(*host));

	require(host);
	kt_tally_init(&host->tally);
	kt_totals_init(&host->totals, max_cgroups);
	return host;
}

static uint32_t cgroup(struct host *host, const char *path)
{
	return kt_intern(&host->catalog.cgroups, path, strlen(path));
}

/* It has a thread at the next reading only if it lives. */
static struct kt_cgroup_tally *run(struct host *host, const char *path, uint64_t ns, bool lives)
{
	struct kt_bill bill = { .charges[KT_CHARGE_SELF_NS] = ns };

	require(!lives || kt_intern_text(&host->alive, path));
	return kt_tally_add_bill(&host->tally, cgroup(host, path), &bill, &(struct kt_bill){ 0 },
				 0);
}

static uint32_t handler(struct host *host, uint32_t irq)
{
	return kt_catalog_add_work(&host->catalog,
				   &(struct kt_work){ KT_FORM_HANDLER, irq, 0, "nic" });
}

static void blame(struct host *host, const char *path, enum kt_blame kind, uint32_t taker,
		  uint64_t ns)
{
	require(kt_tally_add_blame(&host->tally,
				   (struct kt_blamed){ cgroup(host, path), kind, taker, ns }));
}

static void read_after(struct host *host, uint64_t ns)
{
	host->tally.start = host->now;
	host->tally.end = host->now += ns;
	require(kt_vec_reach(&host->tally.cpus, 1));
	require(kt_totals_add(&host->totals, &host->tally, &host->catalog, &host->alive));
	kt_tally_clear(&host->tally);
	kt_intern_clear(&host->alive);
	kt_catalog_forget_cgroups(&host->catalog);
}

static const char *scrape_after(struct host *host, uint64_t ns)
{
	KT_CLEANUP(kt_sheet_clear) struct kt_sheet sheet = { 0 };

	read_after(host, ns);
	kt_metrics_add(&sheet, &host->totals);
	kt_totals_mark_shown(&host->totals, host->now);
	host->page.count = 0;
	kt_sheet_spell(&sheet, 0, SIZE_MAX, &host->page);
	kt_buffer_text(&host->page, "");
	require(!sheet.bad && !host->page.bad);
	return host->page.at;
}

static const char *scrape(struct host *host)
{
	return scrape_after(host, KT_SECOND);
}

static size_t count_of(const char *page, const char *part)
{
	size_t count = 0;

	for (; (page = strstr(page, part)); page++)
		count++;
	return count;
}

static void buckets_are_exact_at_their_bounds(void **state)
{
	static const uint64_t times[] = { 1023, 1025, 4095, 4097, (1 << 30) - 1, 200 * KT_SECOND };
	struct host *host = new_host(4);
	struct kt_stat stat = { 0 };
	const char *page;

	for (size_t i = 0; i < KT_COUNT(times); i++)
		kt_spread_add(&stat.wall, 0, times[i], 1);
	require(kt_tally_add_stat(&host->tally, handler(host, 7), 1, &stat, &(struct kt_stat){ 0 },
				  0));
	page = scrape(host);
	assert_has(page, "irq=\"7\",le=\"0.000001024\"} 1\n");
	assert_has(page, "irq=\"7\",le=\"0.000004096\"} 3\n");
	assert_has(page, "irq=\"7\",le=\"0.268435456\"} 4\n");
	assert_has(page, "irq=\"7\",le=\"1.073741824\"} 5\n");
	assert_has(page, "irq=\"7\",le=\"+Inf\"} 6\n");
	assert_has(page, "\nktoll_work_run_seconds_sum{class=\"irq\",kind=\"handler\",name=\"nic\","
			 "irq=\"7\"} 201.073752063\n");
	assert_has(page, "\nktoll_work_runs_total{class=\"irq\",kind=\"handler\",name=\"nic\","
			 "irq=\"7\",cpu=\"1\"} 6\n");
}

static void nameless_functions_merge_and_show_no_address(void **state)
{
	struct kt_stat stat = { .sums[KT_SUM_SELF_NS] = 5 * KT_SECOND };
	struct host *host = new_host(4);

	for (uint32_t cpu = 0; cpu < 2; cpu++) {
		struct kt_work work = { KT_FORM_WORK, KT_NONE, 0xffffffff81234560 + cpu,
					KT_UNNAMED };

		require(kt_tally_add_stat(&host->tally, kt_catalog_add_work(&host->catalog, &work),
					  cpu, &stat, &(struct kt_stat){ 0 }, 0));
	}
	assert_has(scrape(host), "\nktoll_work_self_seconds_total{class=\"workqueue\",kind="
				 "\"work\","
				 "name=\"[unknown]\"} 10\n#");
	assert_null(strstr(host->page.at, "8123456"));
}

static void names_stay_text_and_distinct(void **state)
{
	static const char *const names[][2] = {
		{ "a\"} 1\nb", "x=\"a\\\"} 1\\\\x0ab\"" },
		{ "\xff", "x=\"\\\\xff\"" },
		{ "\xfe", "x=\"\\\\xfe\"" },
		{ "\\xff", "x=\"\\\\x5cxff\"" },
		{ "\xed\xa0\x80", "x=\"\\\\xed\\\\xa0\\\\x80\"" },
		{ "caf\u00e9", "x=\"caf\u00e9\"" },
		{ "", "x=\"\"" },
	};

	for (size_t i = 0; i < KT_COUNT(names); i++) {
		KT_CLEANUP(kt_buffer_free) struct kt_buffer label = { 0 };

		kt_label(&label, "x", names[i][0]);
		assert_string_equal(label.at, names[i][1]);
	}
}

static void a_wait_is_split_by_reason(void **state)
{
	struct host *host = new_host(4);
	const char *page;

	run(host, "/a", 1, true);
	require(kt_catalog_add_fact(&host->catalog, KT_FACT_CGROUP_NAME, cgroup(host, "/b"),
				    "hog"));
	blame(host, "/a", KT_BLAME_CGROUP, cgroup(host, "/a"), 1 * KT_SECOND);
	blame(host, "/a", KT_BLAME_CGROUP, cgroup(host, "/b"), 2 * KT_SECOND);
	blame(host, "/a", KT_BLAME_WORK, handler(host, 1), 3 * KT_SECOND);
	blame(host, "/a", KT_BLAME_IDLE, 0, 4 * KT_SECOND);
	blame(host, "/a", KT_BLAME_QUOTA, 0, 5 * KT_SECOND);
	blame(host, "/a", KT_BLAME_TOLL, handler(host, 2), 6 * KT_SECOND);
	page = scrape(host);
	assert_has(page, "name=\"/a\",reason=\"own\"} 1\n");
	assert_has(page, "name=\"/a\",reason=\"neighbour\"} 2\n");
	assert_has(page, "name=\"/a\",reason=\"kernel\"} 3\n");
	assert_has(page, "name=\"/a\",reason=\"idle\"} 4\n");
	assert_has(page, "name=\"/a\",reason=\"throttled\"} 5\n");
	assert_has(page, NEIGHBOURS "{cgroup=\"/a\",name=\"/a\",neighbour=\"/b\","
				    "neighbour_name=\"hog\"} 2\n#");
	assert_has(page, "source_wait_seconds_total{cgroup=\"/a\",name=\"/a\",class=\"irq\","
			 "source=\"nic:1\"} 3\n#");
	assert_has(page, SOURCE_TOLL "{cgroup=\"/a\",name=\"/a\",class=\"irq\",source=\"nic:2\"} "
				     "6\n#");
}

static void the_dead_stay_until_they_have_been_scraped(void **state)
{
	struct host *host = new_host(4);

	run(host, "/brief", KT_SECOND, false);
	run(host, "/idle", KT_SECOND, true);
	blame(host, "/idle", KT_BLAME_CGROUP, cgroup(host, "/brief"), KT_SECOND);
	read_after(host, KT_SECOND);
	run(host, "/idle", 0, true);
	assert_has(scrape_after(host, 10 * KT_LINGER), "{cgroup=\"/brief\",name=\"/brief\"} 1\n");
	run(host, "/idle", 0, true);
	assert_has(scrape_after(host, KT_LINGER - KT_SECOND), "neighbour=\"/brief\"");
	run(host, "/idle", 0, true);
	assert_null(strstr(scrape(host), "/brief"));
	assert_has(host->page.at, CPU_SECONDS "{cgroup=\"/idle\",name=\"/idle\"} 1\n");
	assert_has(host->page.at, CPU_SECONDS OTHER " 0\n");
}

static void the_dead_make_room_and_leave_the_unshown_to_other(void **state)
{
	struct host *host = new_host(1);

	run(host, "/old", 5 * KT_SECOND, true);
	scrape(host);
	run(host, "/old", 2 * KT_SECOND, false);
	blame(host, "/old", KT_BLAME_TOLL, handler(host, 1), 3 * KT_SECOND);
	read_after(host, KT_SECOND);
	run(host, "/new", 1, true);
	assert_null(strstr(scrape(host), "/old"));
	assert_has(host->page.at, CPU_SECONDS "{cgroup=\"/new\",name=\"/new\"} 0.000000001\n");
	assert_has(host->page.at, CPU_SECONDS OTHER " 2\n");
	assert_has(host->page.at, "name=\"[other]\",class=\"[other]\",source=\"[other]\"} 3\n");
}

/* No single reading of the latecomer outweighs what the others have gathered. */
static void a_steady_heavy_source_gets_a_series_and_equals_keep_theirs(void **state)
{
	struct host *host = new_host(1);
	char *before = NULL;

	for (int second = 0; second < 200; second++) {
		run(host, "/a", 1, true);
		for (uint32_t irq = 1; irq <= 30; irq++)
			blame(host, "/a", KT_BLAME_TOLL, handler(host, irq), KT_MS);
		if (second >= 100)
			blame(host, "/a", KT_BLAME_TOLL, handler(host, 99), 5 * KT_MS);
		scrape(host);
		before = before ?: strdup(host->page.at);
	}
	assert_has(host->page.at, "source=\"nic:99\"");
	assert_int_equal(count_of(host->page.at, "\n" SOURCE_TOLL), 9);
	/* All but one have counted from the start. */
	assert_int_equal(count_of(before, "\"} 0.001\n"), 8);
	assert_int_equal(count_of(host->page.at, "\"} 0.2\n"), 7);
}

static void one_that_is_back_by_the_next_scrape_counts_on(void **state)
{
	struct host *host = new_host(1);

	run(host, "/a", 5 * KT_SECOND, true);
	scrape(host);
	run(host, "/a", KT_SECOND, true);
	read_after(host, KT_SECOND);
	run(host, "/a", 0, true);
	run(host, "/b", 20 * KT_SECOND, true);
	read_after(host, KT_SECOND);
	run(host, "/a", 2 * KT_SECOND, true);
	assert_has(scrape(host), "{cgroup=\"/a\",name=\"/a\"} 7\n" CPU_SECONDS OTHER " 21\n");
}

static void a_name_that_comes_late_is_taken_and_outlasts_its_files(void **state)
{
	struct host *host = new_host(4);

	run(host, "/a", KT_SECOND, true);
	scrape(host);
	run(host, "/a", KT_SECOND, true);
	require(kt_catalog_add_fact(&host->catalog, KT_FACT_CGROUP_NAME, 0, "web"));
	scrape(host);
	run(host, "/a", KT_SECOND, false);
	assert_has(scrape(host), CPU_SECONDS "{cgroup=\"/a\",name=\"web\"} 3\n" CPU_SECONDS OTHER);
}

/* The increases of a family's series since the page before, as a scraper would take them. */
static double increase(const char *before, const char *page, const char *family)
{
	double sum = 0;

	while ((page = strstr(page, family))) {
		size_t length = strcspn(page, " ");
		const char *earlier = memmem(before, strlen(before), page, length);
		double gain = strtod(page + length, NULL) -
			      (earlier ? strtod(earlier + length, NULL) : 0);

		assert_true(gain >= 0);
		page += length;
		assert_null(memmem(page, strlen(page), page - length, length));
		sum += gain;
	}
	return sum;
}

static void under_churn_the_increases_add_up_and_series_are_bounded(void **state)
{
	double seen[2] = { 0 }, truth[2] = { 0 };
	struct host *host = new_host(8);
	char *before = strdup(""), path[32];
	uint64_t seed = 1;

	for (int round = 0; round < 600; round++) {
		for (int i = 0; i < 20; i++) {
			uint64_t ns = (1 + random_below(&seed, 1000)) << random_below(&seed, 20);

			snprintf(path, sizeof(path), "/%d", round * 20 + i);
			run(host, path, ns, random_below(&seed, 2));
			for (uint32_t irq = 0; irq < 12; irq++)
				blame(host, path, KT_BLAME_TOLL, handler(host, irq), ns << irq);
			truth[0] += (double)ns / KT_SECOND;
			truth[1] += (double)ns * 4095 / KT_SECOND;
		}
		if (round % 3 != 2) {
			read_after(host, KT_SECOND);
			continue;
		}
		seen[0] += increase(before, scrape(host), "\n" CPU_SECONDS);
		seen[1] += increase(before, host->page.at, "\n" SOURCE_TOLL);
		assert_int_equal(count_of(host->page.at, "\n" CPU_SECONDS), 9);
		assert_at_most(count_of(host->page.at, "\n" SOURCE_TOLL), 9 * 9);
		assert_at_most(host->totals.cgroups.seats.count, 3 * 8);
		free(before);
		before = strdup(host->page.at);
	}
	assert_near(seen[0], truth[0], 1e-9);
	assert_near(seen[1], truth[1], 1e-9);
}

static void only_a_spelled_out_address_leaves_loopback(void **state)
{
	static const char *const forms[][2] = {
		{ "80", "127.0.0.1:80" },	    { ":80", "127.0.0.1:80" },
		{ "localhost", "127.0.0.1:9477" },  { "localhost:0", "127.0.0.1:0" },
		{ "127.1.2.3", "127.1.2.3:9477" },  { "[::1]", "[::1]:9477" },
		{ "[]:65535", "127.0.0.1:65535" },  { "0.0.0.0:80", "0.0.0.0:80" },
		{ "[192.0.2.1]:8", "192.0.2.1:8" }, { "[::]:80", "[::]:80" },
	};
	char text[KT_ADDRESS_TEXT];
	union kt_address address;
	struct kt_error error;

	for (size_t i = 0; i < KT_COUNT(forms); i++) {
		require(kt_address_parse(&address, forms[i][0], &error));
		assert_string_equal(kt_address_format(&address, text), forms[i][1]);
		assert_int_equal(kt_address_is_loopback(&address), i < 7);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_are_exact_at_their_bounds),
		cmocka_unit_test(nameless_functions_merge_and_show_no_address),
		cmocka_unit_test(names_stay_text_and_distinct),
		cmocka_unit_test(a_wait_is_split_by_reason),
		cmocka_unit_test(the_dead_stay_until_they_have_been_scraped),
		cmocka_unit_test(the_dead_make_room_and_leave_the_unshown_to_other),
		cmocka_unit_test(a_steady_heavy_source_gets_a_series_and_equals_keep_theirs),
		cmocka_unit_test(one_that_is_back_by_the_next_scrape_counts_on),
		cmocka_unit_test(a_name_that_comes_late_is_taken_and_outlasts_its_files),
		cmocka_unit_test(under_churn_the_increases_add_up_and_series_are_bounded),
		cmocka_unit_test(only_a_spelled_out_address_leaves_loopback),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
