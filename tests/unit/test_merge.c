/* The way of a sample: out of its ring, into the time order, and under a label. */
#include <string.h>

#include "analysis/pipeline.h"
#include "capture/ring.h"
#include "model/merge.h"
#include "perfdata/record.h"
#include "support/check.h"

static void push(struct kt_merge *merge, uint32_t lane, uint64_t time)
{
	require(kt_merge_push(merge, lane, &(struct kt_event){ .time = time, .cpu = lane }));
}

static void lanes_that_are_nearly_in_order_come_out_in_order(void **state)
{
	uint64_t seed = 1, last = 0, taken = 0;
	struct kt_merge merge = { 0 };
	const struct kt_event *event;

	for (uint64_t now = 100; now < 200100; now++) {
		push(&merge, random_below(&seed, 7) * 3, now - random_below(&seed, 50));
		while (now % 100 == 99 &&
		       (event = kt_merge_next(&merge, now == 200099 ? now : now - 50))) {
			assert_true(event->time >= last);
			last = event->time;
			taken++;
		}
	}
	assert_int_equal(taken, 200000);
	assert_int_equal(merge.late, 0);
	kt_vec_each(lane, &merge.lanes)
		assert_at_most(lane->events.capacity, 1024);
	kt_merge_deinit(&merge);
}

static void appended_events_come_out_in_order_and_ties_as_they_went_in(void **state)
{
	uint64_t seed = 3, taken = 0;
	struct kt_merge merge = { 0 };
	struct kt_event last = { 0 }, *events;

	for (uint64_t round = 1, number = 0; round <= 50; round++) {
		for (int run = 0; run < 5; run++)
			for (uint64_t time = round * 1000; time < round * 1000 + 1500;
			     time += random_below(&seed, 2 + run * run))
				require(kt_merge_append(&merge,
							&(struct kt_event){ .time = time,
									    .id = ++number }));
		for (size_t count;
		     (count = kt_merge_take(&merge, round == 50 ? KT_NEVER : round * 1000 + 999,
					    &events));
		     taken += count)
			for (size_t i = 0; i < count; last = events[i++])
				assert_true(
					events[i].time > last.time ||
					(events[i].time == last.time && events[i].id > last.id));
		assert_true(round < 50 || taken == number);
	}
	assert_at_most(merge.lanes.count, 20);
	kt_merge_deinit(&merge);
}

static void a_late_event_is_counted(void **state)
{
	struct kt_merge merge = { 0 };

	push(&merge, 0, 100);
	assert_null(kt_merge_next(&merge, 99));
	assert_non_null(kt_merge_next(&merge, 100));
	push(&merge, 0, 90);
	assert_null(kt_merge_next(&merge, 200));
	assert_int_equal(merge.late, 1);
	kt_merge_deinit(&merge);
}

static void a_record_may_wrap_around_its_ring(void **state)
{
	static struct {
		struct perf_event_mmap_page page;
		uint64_t words[8];
	} memory = { .words = { 777, 0, 0, 0, 0, 0, 0x1234, 6ULL << 32 | 5 } };
	static uint64_t scratch[KT_RECORD_WORDS];
	struct kt_ring ring = { .page = &memory.page, .size = sizeof(memory.words), .tail = 40 };
	struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 32 };
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						       PERF_SAMPLE_TIME };
	struct kt_record record;
	struct kt_codec codec;
	struct kt_error error;

	memcpy(&memory.words[5], &header, sizeof(header));
	memory.page.data_offset = sizeof(memory.page);
	memory.page.data_head = 72;
	kt_ring_begin(&ring);
	kt_codec_init(&codec, &attr, false);
	assert_true(kt_record_decode(&codec, (const char *)kt_ring_next(&ring, scratch), &record,
				     &error));
	assert_null(kt_ring_next(&ring, scratch));
	kt_ring_end(&ring);
	assert_int_equal(memory.page.data_tail, 72);
	assert_int_equal(record.stamp.time, 777);
	assert_int_equal(record.stamp.tid, 6);
	assert_int_equal(record.sample.ip, 0x1234);
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	kt_codec_init(&codec, &attr, false);
	assert_false(kt_record_decode(&codec, (const char *)scratch, &record, &error));
}

enum { TIMER, DEVICE, NET_RX, WORKS };

struct bench {
	struct kt_catalog catalog;
	struct kt_filter filter;
	struct kt_pipeline pipeline;
};

static void edge(struct bench *bench, uint64_t time, int kind, uint32_t work)
{
	require(kt_pipeline_event(&bench->pipeline,
				  &(struct kt_event){ .time = time, .kind = kind, .arg = work }));
}

static void sample(struct bench *bench, uint64_t time)
{
	struct kt_sample taken = { .tid = 1 };

	require(kt_pipeline_event(&bench->pipeline, &(struct kt_event){ .time = time,
									.type = KT_EVENT_SAMPLE,
									.sample = &taken }));
}

static void tick(struct bench *bench, uint64_t time)
{
	edge(bench, time, KT_EDGE_IRQ_BEGIN, TIMER);
	sample(bench, time + KT_US);
	edge(bench, time + 2 * KT_US, KT_EDGE_IRQ_END, 0);
}

static void start(struct bench *bench, bool hardware)
{
	static const enum kt_form forms[] = { KT_FORM_VECTOR, KT_FORM_HANDLER, KT_FORM_SOFTIRQ };
	static const struct kt_sampled_event events[] = { { "cpu-clock", 1000, KT_ROLE_CLOCK },
							  { "cycles", 1000, KT_ROLE_COUNTER } };

	*bench = (struct bench){ .filter.classes = ~0U };
	for (int i = 0; i < WORKS; i++)
		kt_catalog_add_work(&bench->catalog,
				    &(struct kt_work){ .form = forms[i], .name = "" });
	require(kt_pipeline_init(&bench->pipeline, &(struct kt_replay_options){ 0 },
				 &(struct kt_profile_options){
					 .sampling = { &events[hardware], 1, hardware ? 0 : KT_MS },
					 .filter = &bench->filter,
					 .catalog = &bench->catalog,
					 .max_frames = 1 }));
	edge(bench, 1, KT_EDGE_OPEN, 0);
}

static uint64_t samples_of(const struct bench *bench, uint32_t doing)
{
	const struct kt_profile *profile = bench->pipeline.profile;
	uint64_t samples = 0;
	uint32_t depth;

	for (uint32_t i = 0; i < profile->counts.count; i++)
		if (kt_profile_stack(profile, i, &depth)->doing == doing)
			samples += profile->counts.at[i].count;
	return samples;
}

static void stop(struct bench *bench)
{
	kt_pipeline_deinit(&bench->pipeline);
	kt_catalog_deinit(&bench->catalog);
}

static void a_timer_sample_is_of_what_the_timer_interrupted(void **state)
{
	struct bench bench;

	start(&bench, false);
	tick(&bench, KT_MS);
	edge(&bench, 1500 * KT_US, KT_EDGE_SOFTIRQ_BEGIN, NET_RX);
	tick(&bench, 2 * KT_MS);
	assert_int_equal(samples_of(&bench, KT_DOING_TASK), 1);
	assert_int_equal(samples_of(&bench, NET_RX), 1);
	assert_int_equal(samples_of(&bench, TIMER), 0);
	stop(&bench);
}

static void a_cycles_sample_sees_into_a_handler(void **state)
{
	struct bench bench;

	start(&bench, true);
	edge(&bench, 10, KT_EDGE_IRQ_BEGIN, DEVICE);
	sample(&bench, 20);
	assert_int_equal(samples_of(&bench, DEVICE), 1);
	assert_int_equal(bench.pipeline.profile->inferred, 0);
	stop(&bench);
}

/* A timer that falls due in a handler fires at its end, and skips the periods that it missed. */
static void handlers_get_the_ticks_that_they_held_back(void **state)
{
	uint64_t seed = 5, now = 1, due = KT_MS, in_handlers = 0;
	struct bench bench;

	start(&bench, false);
	while (now < 20 * KT_SECOND) {
		uint64_t begin = now + random_below(&seed, 4 * KT_MS);
		uint64_t length = random_below(&seed, 1U << (16 + random_below(&seed, 8)));

		for (; due <= begin; due += KT_MS) {
			now = MAX(due, now);
			tick(&bench, now);
			now += 3 * KT_US;
			due += (now - due) / KT_MS * KT_MS;
		}
		now = MAX(begin, now);
		edge(&bench, now, KT_EDGE_IRQ_BEGIN, DEVICE);
		edge(&bench, now += length, KT_EDGE_IRQ_END, 0);
		in_handlers += length;
	}
	assert_near(samples_of(&bench, DEVICE) * KT_MS, in_handlers, 2);
	assert_near(samples_of(&bench, KT_DOING_TASK) * KT_MS, now - in_handlers, 2);
	stop(&bench);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lanes_that_are_nearly_in_order_come_out_in_order),
		cmocka_unit_test(appended_events_come_out_in_order_and_ties_as_they_went_in),
		cmocka_unit_test(a_late_event_is_counted),
		cmocka_unit_test(a_record_may_wrap_around_its_ring),
		cmocka_unit_test(a_timer_sample_is_of_what_the_timer_interrupted),
		cmocka_unit_test(a_cycles_sample_sees_into_a_handler),
		cmocka_unit_test(handlers_get_the_ticks_that_they_held_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
