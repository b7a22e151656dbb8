/* ktoll's counts beside the kernel's own. */
#include <ctype.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "support/counters.h"
#include "support/trace.h"

/* Interrupts that may land on a thread that the kernel hides from tracing, in one of its turns. */
#define PER_MISSED_SWITCH 100

/* False for a label that no tracepoint counts. */
static bool count_of(const json_t *doc, const char *label, int cpu, uint64_t *count)
{
	static const char *const vectors[][3] = {
		{ "LOC", "local_timer", "" },
		{ "RES", "reschedule", "" },
		{ "CAL", "call_function", "call_function_single" },
		{ "IWI", "irq_work", "" },
	};
	const json_t *row = find(doc, "rows", "kind=handler irq=%s cpu=%d", label, cpu);

	if (isdigit(*label)) {
		*count = row ? number(row, "line_count") : 0;
		return true;
	}
	for (size_t i = 0; i < KT_COUNT(vectors); i++)
		if (!strcmp(label, vectors[i][0])) {
			*count = sum(doc, "rows", "count", "name=%s cpu=%d", vectors[i][1], cpu) +
				 sum(doc, "rows", "count", "name=%s cpu=%d", vectors[i][2], cpu);
			return true;
		}
	*count = sum(doc, "rows", "count", "class=softirq name=%s cpu=%d", label, cpu);
	for (uint32_t vector = 0; vector < KT_SOFTIRQS; vector++)
		if (!strcmp(label, kt_softirq_name(vector)))
			return true;
	return false;
}

/* The kernel's counters are read just inside and just outside the window. One span may be cut. */
static json_t *compare(const char *load, json_t **measured)
{
	struct trace *trace = shared_trace(0);
	json_t *outer_before = read_counters(), *before, *after, *outer_after, *doc, *counts;
	const char *label;
	uint64_t unseen;

	trace_page(trace);
	before = read_counters();
	*measured = trace_load(trace, load);
	after = read_counters();
	trace_cut(trace, false);
	outer_after = read_counters();
	doc = trace_summary(trace);
	assert_no_loss_in_flood(doc);
	unseen = 1 + PER_MISSED_SWITCH * number(doc, "lost.missed_switch");
	json_object_foreach(after, label, counts)
		for (int cpu = 0; cpu <= load_cpu(); cpu++) {
			uint64_t least = gain(before, after, label, cpu), count;
			uint64_t most = gain(outer_before, outer_after, label, cpu);

			if (count_of(doc, label, cpu, &count) &&
			    (count + unseen < least || count > most + 1))
				fail_msg("%s on CPU %d: %lu, not from %lu to %lu", label, cpu,
					 count, least, most);
		}
	return doc;
}

static void udp_load(void **state)
{
	json_t *load, *doc = compare("udp 1", &load);
	const json_t *row = find(doc, "rows", "name=NET_RX cpu=%d", load_cpu());

	assert_at_least(number(row, "count"), number(load, "steps"));
	assert_near(number(row, "wait.count"), number(row, "count"), 0.1);
	/* The sender runs its own softirqs: that is inline time, and no toll. */
	assert_near(sum(doc, "tasks", "inline_ns", "tid=%lu", number(load, "tid")),
		    number(row, "self_ns"), 10);
}

static void tcp_load(void **state)
{
	json_t *load, *doc = compare("tcp 1", &load);

	assert_at_least(sum(doc, "rows", "count", "name=NET_RX"), number(load, "steps"));
}

static void disk_load(void **state)
{
	json_t *load;

	compare("disk 1", &load);
	assert_at_least(number(load, "steps"), 1);
}

static void timer_load(void **state)
{
	json_t *load, *doc = compare("timer 1", &load);

	assert_at_least(sum(doc, "rows", "count", "class=irq cpu=%d", load_cpu()),
			number(load, "steps") / 2);
}

/* A ring's wake-up is an irq_work, which would be traced, and fill the ring. */
static void streaming_raises_no_interrupts(void **state)
{
	struct trace *trace = shared_trace(0);

	trace_load(trace, "udp 1");
	assert_at_most(sum(trace_page(trace), "rows", "count", "name=irq_work"),
		       in_guest() ? 1000 : 20);
}

static int count_tracepoint(const char *name, int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT };
	KT_AUTO_FREE char *id = NULL;

	require(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	mount("none", "/sys/kernel/tracing", "tracefs", 0, NULL);
	id = kt_read_text("/sys/kernel/tracing/events/%s/id", name);
	require(id);
	attr.config = strtoul(id, NULL, 10);
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
}

/* Classic tracepoint programs skip each other, and can swallow perf's events. Ours do neither. */
static void other_tracers_see_the_same(void **state)
{
	struct trace *trace = shared_trace(0);
	struct job other = job_start("exec ktoll report -b -k softirq --json");
	json_t *load, *doc;
	uint64_t by_perf;
	int fd;

	job_await(&other, "tracing");
	trace_page(trace);
	fd = count_tracepoint("irq/softirq_entry", load_cpu());
	load = trace_load(trace, "udp 5000x");
	require(read(fd, &by_perf, sizeof(by_perf)) == sizeof(by_perf));
	doc = trace_page(trace);
	assert_no_loss_in_flood(doc);
	assert_between(by_perf, number(load, "steps"),
		       sum(doc, "rows", "count", "class=softirq cpu=%d", load_cpu()));
	assert_near(sum(job_json(&other, SIGINT), "rows", "count", "name=NET_RX cpu=%d",
			load_cpu()),
		    sum(doc, "rows", "count", "name=NET_RX cpu=%d", load_cpu()), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(udp_load),
		cmocka_unit_test(tcp_load),
		cmocka_unit_test(disk_load),
		cmocka_unit_test(timer_load),
		cmocka_unit_test(streaming_raises_no_interrupts),
		cmocka_unit_test(other_tracers_see_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
