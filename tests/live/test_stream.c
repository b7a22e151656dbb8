/* The edge stream and its merge with the samples. */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "support/trace.h"

/* A count, since a slow host then gives more samples and not fewer. */
#define DATAGRAMS (in_guest() ? 20000 : 1000000)

static void assert_same_dist(const struct kt_dist *replayed, const struct kt_dist *kernel)
{
	assert_int_equal(replayed->count, kernel->count);
	assert_int_equal(replayed->total_ns, kernel->total_ns);
	assert_int_equal(replayed->peak.ns, kernel->peak.ns);
	assert_memory_equal(replayed->buckets, kernel->buckets, sizeof(kernel->buckets));
}

/*
 * Counts and wall times are the same to the nanosecond. An interrupt between an edge's clock
 * reading and its stores can move a little self time, and a wait's start, between neighbours.
 */
static void assert_close(uint64_t replayed, uint64_t kernel)
{
	assert_between(replayed, kernel * 0.999 - 100.0 * KT_US, kernel * 1.001 + 100.0 * KT_US);
}

static void compare_works(const struct trace *trace)
{
	assert_int_equal(trace->replayed.works.count, trace->tally.works.count);
	kt_vec_each(kernel, &trace->tally.works) {
		const uint32_t *place = kt_map_find(&trace->replayed.work_index,
						    (uint64_t)kernel->work << 32 | kernel->cpu);
		const struct kt_work_tally *replayed;

		require(place);
		replayed = &trace->replayed.works.at[*place - 1];
		assert_same_dist(&replayed->wall, &kernel->wall);
		assert_between(replayed->wait.count, kernel->wait.count * 0.999 - 1,
			       kernel->wait.count * 1.001 + 1);
		assert_close(replayed->wait.total_ns, kernel->wait.total_ns);
		for (int i = 0; i < KT_SUMS; i++)
			assert_close(replayed->sums[i], kernel->sums[i]);
	}
}

static void compare_threads(const struct trace *trace)
{
	kt_vec_each(kernel, &trace->tally.threads) {
		const uint32_t *place =
			kt_map_find(&trace->replayed.thread_index, kt_thread_key(&kernel->id));
		const struct kt_thread_tally *replayed;

		/* One that was starved all along has no edge. */
		if (!kernel->charges[KT_CHARGE_SELF_NS])
			continue;
		require(place);
		replayed = &trace->replayed.threads.at[*place - 1];
		assert_string_equal(replayed->id.comm, kernel->id.comm);
		assert_int_equal(replayed->runs, kernel->runs);
		assert_int_equal(replayed->wall_ns, kernel->wall_ns);
		assert_int_equal(replayed->charges[KT_CHARGE_WAITS],
				 kernel->charges[KT_CHARGE_WAITS]);
		/* A wait that began before tracing did has no edge either. */
		for (int i = 0; i < KT_CHARGES; i++)
			if (i != KT_CHARGE_WAIT_NS || kernel->id.born > trace->tally.start)
				assert_close(replayed->charges[i], kernel->charges[i]);
	}
}

/* The two can only agree after a run without loss. */
static struct trace *trace_all_kinds_of_load(int tries)
{
	struct trace *trace = trace_start(0);
	struct job load = job_start("ktoll-load mix 1 && ktoll-load pipe 0.3 && "
				    "ktoll-load fork 100x && ktoll-load work 1x");

	trace_follow(trace, &load);
	trace_cut(trace, true);
	if (!(trace->tally.lost[KT_LOSS_RING_FULL] + trace->tally.lost[KT_LOSS_SKIPPED]) ||
	    tries == 1)
		return trace;
	trace_destroy(trace);
	return trace_all_kinds_of_load(tries - 1);
}

static void the_replay_gives_the_kernels_figures(void **state)
{
	struct trace *trace = trace_all_kinds_of_load(in_guest() ? 5 : 1);

	assert_no_loss(trace_summary(trace));
	for (const struct kt_event *event; (event = kt_live_next(trace->live, KT_NEVER));)
		require(kt_pipeline_event(&trace->pipeline, event));
	trace->replayed.end = trace->tally.end;
	require(kt_replay_cut(trace->pipeline.replay));
	assert_at_least(trace->tally.works.count, 5);
	assert_at_least(trace->tally.threads.count, 100);
	compare_works(trace);
	compare_threads(trace);
	for (size_t cpu = 0; cpu < trace->tally.cpus.count; cpu++)
		for (int i = 0; i < KT_COLUMNS; i++)
			assert_close(trace->replayed.cpus.at[cpu].columns[i],
				     trace->tally.cpus.at[cpu].columns[i]);
	trace_destroy(trace);
}

/*
 * A sample between the entry's tracepoint and the vector's function, or on the way back, is in the
 * span and shows only the code that dispatches softirqs. The kernel cannot always unwind out of a
 * BPF program or a thunk that it called.
 */
static void samples_get_the_label_of_their_stack(void **state)
{
	uint64_t inside = 0, missed = 0, labelled = 0, wrong = 0;
	char *rest;

	need_root();
	rest = shell("exec ktoll profile -a -F %d --format folded --by work -- taskset -c %d "
		     "ktoll-load udp %dx",
		     in_guest() ? 499 : 9973, load_cpu(), DATAGRAMS);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t count = strtoull(strrchr(line, ' '), NULL, 10);
		bool has_label = !strncmp(line, "softirq:NET_RX;", strlen("softirq:NET_RX;"));
		bool has_function = strstr(line, ";net_rx_action");
		bool dispatches = strstr(line, "_softirq") || strstr(line, "bpf_") ||
				  strstr(line, "_thunk");

		inside += has_function ? count : 0;
		/* CPU cycles can also be sampled in a hard IRQ that came on top of it. */
		if (has_function && !has_label && strncmp(line, "irq:", 4) != 0) {
			printf("# mislabelled: %s\n", line);
			missed += count;
		}
		labelled += has_label ? count : 0;
		wrong += has_label && !has_function && !dispatches ? count : 0;
	}
	assert_at_least(inside, in_guest() ? 20 : 1000);
	assert_at_most(missed, inside / 1000);
	assert_at_most(wrong, labelled / 1000);
}

static void labels_need_no_stacks(void **state)
{
	double samples, share;
	struct job job;
	json_t *doc;

	need_root();
	job = job_start("exec ktoll summary --call-graph none --json -F %d -- taskset -c %d "
			"ktoll-load udp %dx",
			in_guest() ? 499 : 4999, load_cpu(), DATAGRAMS);
	doc = job_json(&job, 0);
	samples = (double)sum(doc, "functions", "samples", "work=softirq:NET_RX");
	share = (double)sum(doc, "rows", "self_ns", "name=NET_RX") / KT_SECOND *
		(double)number(doc, "sampling.hz");
	assert_at_least(samples, 20);
	/* An emulated CPU stands still when its host is busy, and takes no samples then. */
	assert_between(samples, in_guest() ? 0 : share * 0.85 - 4 * sqrt(share),
		       share * 1.15 + 4 * sqrt(share) + (in_guest() ? share : 0));
	assert_int_equal(sum(doc, "functions", "total_samples", "work=softirq:NET_RX"), samples);
}

/* The merge gives a span out while tracing goes on, however quiet the CPUs are after it. */
static void an_idle_cpu_holds_nothing_up(void **state)
{
	struct job job;

	need_root();
	job = job_start("exec ktoll timehist -b -g -F 1 -n aio_poll_complete_work");
	job_await(&job, "tracing");
	shell("exec taskset -c %d ktoll-load item 1x", load_cpu());
	for (int try = 0; try < 100 && !strstr(text_of(job.out), "aio_poll"); try++)
		usleep(in_guest() ? 100000 : 10000);
	assert_has(text_of(job.out), "aio_poll_complete_work");
	job_end(&job, SIGINT);
	assert_int_equal(job.status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_replay_gives_the_kernels_figures),
		cmocka_unit_test(samples_get_the_label_of_their_stack),
		cmocka_unit_test(labels_need_no_stacks),
		cmocka_unit_test(an_idle_cpu_holds_nothing_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
