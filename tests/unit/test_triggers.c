/* Triggers, on histories whose every time is known. */
#include "analysis/trigger.h"
#include "support/check.h"

#define START (100 * KT_SECOND)
#define FIRINGS_MAX 8

enum { IDLE, IDLE_TOO, HOG, VICTIM };
enum { DISK, NET };

struct scene {
	struct kt_catalog catalog;
	struct kt_filter filter;
	struct kt_triggers triggers;
	struct kt_replay *replay;
	struct kt_firing firings[FIRINGS_MAX];
	size_t count;
	uint64_t now;
};

static bool fire(void *context, const struct kt_firing *firing)
{
	struct scene *scene = context;

	require(scene->count < FIRINGS_MAX);
	scene->firings[scene->count++] = *firing;
	return true;
}

static bool on_span(void *triggers, const struct kt_span *span)
{
	return kt_triggers_span(triggers, span);
}

static void feed(struct scene *scene, struct kt_event event)
{
	event.time = scene->now;
	require(kt_replay_event(scene->replay, &event) &&
		kt_triggers_event(&scene->triggers, scene->replay, &event));
}

/* The recorder looks after each poll. */
static void pass(struct scene *scene, uint64_t ns)
{
	for (uint64_t end = scene->now + ns; scene->now < end;) {
		scene->now = MIN(end, scene->now + 20 * KT_MS);
		require(kt_triggers_look(&scene->triggers, scene->replay, scene->now));
	}
}

static struct scene *set_up(const char *text, uint64_t rest_ns)
{
	static const struct kt_thread_news threads[] = {
		[IDLE] = { .job = KT_NONE, .kind = KT_THREAD_IDLE, .fresh = true },
		[IDLE_TOO] = { .job = KT_NONE, .kind = KT_THREAD_IDLE, .fresh = true },
		[HOG] = { { 1, 10, 10, "hog", 10 }, .job = KT_NONE, .fresh = true },
		[VICTIM] = { { 2, 11, 11, "victim", 11 }, .job = KT_NONE, .fresh = true },
	};
	struct scene *scene = test_calloc(1, sizeof(*scene));
	struct kt_condition condition;
	struct kt_error error;

	scene->now = START;
	scene->triggers =
		(struct kt_triggers){ &scene->filter, &scene->catalog, rest_ns, fire, scene };
	scene->replay = kt_replay_create(
		&(struct kt_replay_options){ .on_span = on_span, .context = &scene->triggers });
	require(scene->replay &&
		kt_condition_parse(&condition, text, KT_BIT(KT_CLASSES) - 1, &error) &&
		kt_triggers_add(&scene->triggers, &condition));
	kt_catalog_add_work(&scene->catalog,
			    &(struct kt_work){ KT_FORM_HANDLER, 24, 0, "nvme0q1" });
	kt_catalog_add_work(&scene->catalog, &(struct kt_work){ KT_FORM_HANDLER, 25, 0, "eth0" });
	for (uint64_t handle = 0; handle < KT_COUNT(threads); handle++)
		feed(scene, (struct kt_event){ .type = KT_EVENT_THREAD,
					       .id = handle,
					       .thread = &threads[handle] });
	feed(scene, (struct kt_event){ .cpu = 0, .kind = KT_EDGE_OPEN, .id = IDLE });
	feed(scene, (struct kt_event){ .cpu = 1, .kind = KT_EDGE_OPEN, .id = IDLE_TOO });
	pass(scene, KT_MS);
	return scene;
}

static void tear_down(struct scene **scene)
{
	kt_replay_destroy((*scene)->replay);
	kt_triggers_deinit(&(*scene)->triggers);
	kt_catalog_deinit(&(*scene)->catalog);
	test_free(*scene);
}

#define SCENE(...) KT_CLEANUP(tear_down) struct scene *scene = set_up(__VA_ARGS__)

static void interrupt(struct scene *scene, uint32_t cpu, uint32_t work, uint64_t ns)
{
	feed(scene, (struct kt_event){ .cpu = cpu, .kind = KT_EDGE_IRQ_BEGIN, .arg = work });
	pass(scene, ns);
	feed(scene, (struct kt_event){ .cpu = cpu, .kind = KT_EDGE_IRQ_END });
}

static void switch_to(struct scene *scene, uint64_t thread)
{
	feed(scene,
	     (struct kt_event){ .kind = KT_EDGE_SWITCH, .flags = KT_LEAVE_BLOCKED, .id = thread });
}

static void each_spelling_reaches_its_spans(void **state)
{
	static const struct {
		const char *text;
		size_t count;
	} cases[] = {
		{ "run>5ms", 0 },
		{ "run>=5ms", 2 },
		{ "RUN > 4.999 MS", 2 },
		{ "irq:self>4999us", 2 },
		{ "softirq:run>1ms", 0 },
		{ "nvme0q1:run>1ms", 1 },
		{ "nvme0q1:24:run>1ms", 1 },
		{ "irq:nvme0q1:25:run>1ms", 0 },
		{ "irq:24:run>1ms", 1 },
		{ " irq : ETH* : run>1ms ", 1 },
		{ "wait>0ns", 0 },
		{ "sched:run>9ms", 1 },
		{ "sched:self>9ms", 0 },
		{ "hog:run>9ms", 1 },
		{ "victim:run>9ms", 0 },
		{ "*:run>1ms", 3 },
	};

	for (size_t i = 0; i < KT_COUNT(cases); i++) {
		SCENE(cases[i].text, 0);

		switch_to(scene, HOG);
		interrupt(scene, 0, DISK, 5 * KT_MS);
		interrupt(scene, 0, NET, 5 * KT_MS);
		switch_to(scene, IDLE);
		if (scene->count != cases[i].count)
			fail_msg("'%s' fired %zu times", cases[i].text, scene->count);
	}
}

static void a_short_stall_tells_its_whole_length(void **state)
{
	SCENE("irq:run>1ms", 0);

	pass(scene, 90 * KT_MS);
	interrupt(scene, 1, DISK, 60 * KT_MS);
	assert_int_equal(scene->count, 1);
	assert_string_equal(scene->firings[0].text, "'irq:run>1ms': irq nvme0q1:24 ran 60.0 ms on "
						    "CPU 1, from 100.091000 s");
}

static void a_hung_span_fires_once_and_before_its_end(void **state)
{
	SCENE("self>1s", 0);

	interrupt(scene, 0, DISK, 5 * KT_SECOND);
	assert_int_equal(scene->count, 1);
	assert_between(scene->firings[0].time - scene->firings[0].begin, KT_SECOND, 1300 * KT_MS);
	assert_has(scene->firings[0].text, "so far");
}

static void a_wait_fires_as_it_ends_or_as_it_drags_on(void **state)
{
	SCENE("sched:wait>10ms", 0);

	switch_to(scene, HOG);
	feed(scene, (struct kt_event){ .kind = KT_EDGE_WAKE, .id = VICTIM });
	pass(scene, 15 * KT_MS);
	switch_to(scene, VICTIM);
	assert_int_equal(scene->count, 1);
	assert_has(scene->firings[0].text, "task victim (11) waited 15.0 ms on CPU 0");

	feed(scene, (struct kt_event){ .kind = KT_EDGE_WAKE, .id = HOG });
	pass(scene, KT_SECOND);
	assert_int_equal(scene->count, 2);
	assert_has(scene->firings[1].text, "task hog (10) waited");
	switch_to(scene, HOG);
	switch_to(scene, IDLE);
	assert_int_equal(scene->count, 2);
}

static void a_rate_is_of_one_source_on_all_cpus_in_any_second(void **state)
{
	SCENE("rate>100/s", 0);

	for (uint32_t i = 0; i < 600; i++)
		interrupt(scene, 0, i % 2, 5 * KT_MS);
	pass(scene, 1899 * KT_MS);
	assert_int_equal(scene->count, 0);
	/* Half of these come on each side of a whole second. */
	for (uint32_t i = 0; i < 101; i++)
		interrupt(scene, i % 2, NET, 2 * KT_MS);
	assert_int_equal(scene->count, 1);
	assert_has(scene->firings[0].text, "irq eth0:25 ran 101 times within 202 ms");
}

static void a_resting_trigger_counts_what_it_misses(void **state)
{
	SCENE("run>1ms", 30 * KT_SECOND);

	for (int i = 0; i < 5; i++) {
		interrupt(scene, 0, DISK, 2 * KT_MS);
		pass(scene, 10 * KT_SECOND);
	}
	assert_int_equal(scene->count, 2);
	assert_int_equal(scene->triggers.list.at[0].held, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_spelling_reaches_its_spans),
		cmocka_unit_test(a_short_stall_tells_its_whole_length),
		cmocka_unit_test(a_hung_span_fires_once_and_before_its_end),
		cmocka_unit_test(a_wait_fires_as_it_ends_or_as_it_drags_on),
		cmocka_unit_test(a_rate_is_of_one_source_on_all_cpus_in_any_second),
		cmocka_unit_test(a_resting_trigger_counts_what_it_misses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
