/* Worked cases of what a cgroup's toll and wait were due to, through the replay. */
#include "analysis/replay.h"
#include "support/check.h"

/* A thread's handle is also its cgroup's number, but for the twin, which shares the victim's. */
enum { IDLE, VICTIM, NOISY, WORKER, KSOFTIRQD, TWIN, OTHER_IDLE, THREADS };
enum { HANDLER, VECTOR, WORK, OTHER_WORK };

#define START KT_SECOND

struct scene {
	struct kt_tally tally;
	struct kt_replay *replay;
};

static void edge_on(struct scene *scene, uint32_t cpu, uint64_t time, enum kt_edge_kind kind,
		    uint32_t flags, uint32_t arg, uint64_t id)
{
	require(kt_replay_event(scene->replay, &(struct kt_event){ START + time, cpu, KT_EVENT_EDGE,
								   kind, flags, arg, id }));
}

#define edge(scene, ...) edge_on(scene, 0, __VA_ARGS__)

static void place(struct scene *scene, uint64_t time, uint32_t handle, uint32_t cgroup)
{
	static const uint8_t kinds[THREADS] = { [IDLE] = KT_THREAD_IDLE,
						[WORKER] = KT_THREAD_WORKER,
						[KSOFTIRQD] = KT_THREAD_SOFTIRQ,
						[OTHER_IDLE] = KT_THREAD_IDLE };
	struct kt_thread_news news = { { .born = handle }, cgroup, KT_NONE, kinds[handle], !time };

	require(kt_replay_event(scene->replay,
				&(struct kt_event){ START + time, .type = KT_EVENT_THREAD,
						    .id = handle, .thread = &news }));
}

/* CPU 0 runs `first`, and CPU 1 is idle. */
static void start(struct scene *scene, uint32_t first)
{
	kt_tally_init(&scene->tally);
	scene->replay =
		kt_replay_create(&(struct kt_replay_options){ &scene->tally, .blames = true });
	require(scene->replay);
	for (uint32_t handle = 0; handle < THREADS; handle++)
		place(scene, 0, handle, handle == TWIN ? VICTIM : handle);
	edge(scene, 0, KT_EDGE_OPEN, 0, 0, first);
	edge_on(scene, 1, 0, KT_EDGE_OPEN, 0, 0, OTHER_IDLE);
}

/* Whatever the case, the parts of each cgroup's toll and waits make up the whole. */
static void finish(struct scene *scene, uint64_t time)
{
	uint64_t sums[THREADS][2] = { 0 };

	scene->tally.end = START + time;
	require(kt_replay_cut(scene->replay));
	kt_replay_destroy(scene->replay);
	kt_map_each(const struct kt_blamed, blamed, &scene->tally.blames)
		sums[blamed->cgroup][blamed->blame != KT_BLAME_TOLL] += blamed->ns;
	kt_map_each(const struct kt_cgroup_tally, cgroup, &scene->tally.cgroups) {
		assert_int_equal(sums[cgroup->cgroup][0], cgroup->charges[KT_CHARGE_TOLL_NS]);
		assert_int_equal(sums[cgroup->cgroup][1], cgroup->wait.total_ns);
	}
}

static uint64_t lost(const struct scene *scene, uint32_t cgroup, enum kt_blame blame,
		     uint32_t taker)
{
	kt_map_each(const struct kt_blamed, blamed, &scene->tally.blames)
		if (blamed->cgroup == cgroup && blamed->blame == blame && blamed->taker == taker)
			return blamed->ns;
	return 0;
}

static void interrupt(struct scene *scene, uint64_t time)
{
	edge(scene, time, KT_EDGE_IRQ_BEGIN, 0, HANDLER, 0);
	edge(scene, time + 1, KT_EDGE_RAISE, 0, 3, 0);
	edge(scene, time + 10, KT_EDGE_IRQ_END, KT_IRQ_LAST, 0, 0);
	edge(scene, time + 10, KT_EDGE_SOFTIRQ_BEGIN, 0, VECTOR, 3);
	edge(scene, time + 40, KT_EDGE_SOFTIRQ_END, 0, 0, 0);
}

static void toll_goes_by_source_and_follows_a_move(void **state)
{
	struct scene scene;

	start(&scene, VICTIM);
	interrupt(&scene, 100);
	edge(&scene, 200, KT_EDGE_RAISE, 0, 3, 0);
	edge(&scene, 201, KT_EDGE_SOFTIRQ_BEGIN, 0, VECTOR, 3);
	edge(&scene, 290, KT_EDGE_SOFTIRQ_END, 0, 0, 0);
	edge(&scene, 300, KT_EDGE_SETTLE, 0, 0, 0);
	place(&scene, 300, VICTIM, NOISY);
	interrupt(&scene, 400);
	interrupt(&scene, 500);
	edge(&scene, 600, KT_EDGE_SWITCH, KT_LEAVE_BLOCKED, 0, IDLE);
	interrupt(&scene, 700);
	finish(&scene, 1000);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_TOLL, HANDLER), 10);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_TOLL, VECTOR), 30);
	assert_int_equal(lost(&scene, NOISY, KT_BLAME_TOLL, VECTOR), 60);
	assert_int_equal(lost(&scene, IDLE, KT_BLAME_TOLL, HANDLER), 0);
	kt_tally_clear(&scene.tally);
}

static void a_wait_is_split_by_what_had_the_cpu(void **state)
{
	struct scene scene;

	start(&scene, IDLE);
	edge(&scene, 100, KT_EDGE_WAKE, 0, 0, VICTIM);
	edge(&scene, 105, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, NOISY);
	edge(&scene, 205, KT_EDGE_SWITCH, KT_LEAVE_BLOCKED, 0, WORKER);
	edge(&scene, 207, KT_EDGE_WORK_BEGIN, 0, WORK, 1);
	edge(&scene, 220, KT_EDGE_WORK_END, 0, 0, 0);
	edge(&scene, 225, KT_EDGE_WORK_BEGIN, 0, OTHER_WORK, 2);
	edge(&scene, 255, KT_EDGE_WORK_END, 0, 0, 0);
	edge(&scene, 255, KT_EDGE_SWITCH, KT_LEAVE_IDLE, 0, KSOFTIRQD);
	edge(&scene, 256, KT_EDGE_SOFTIRQ_BEGIN, 0, VECTOR, 3);
	edge(&scene, 295, KT_EDGE_SOFTIRQ_END, 0, 0, 0);
	edge(&scene, 295, KT_EDGE_SWITCH, KT_LEAVE_BLOCKED, 0, TWIN);
	edge(&scene, 345, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, VICTIM);
	edge(&scene, 352, KT_EDGE_SWITCH, KT_LEAVE_BLOCKED, 0, TWIN);
	finish(&scene, 1000);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_IDLE, 0), 5);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_CGROUP, NOISY), 100);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_WORK, WORK), 20);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_WORK, OTHER_WORK), 30);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_WORK, VECTOR), 40);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_CGROUP, VICTIM), 50 + 7);
	kt_tally_clear(&scene.tally);
}

static void throttling_comes_first_and_a_moved_thread_waited_where_it_was(void **state)
{
	struct scene scene;

	start(&scene, VICTIM);
	edge(&scene, 100, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, IDLE);
	edge(&scene, 800, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, NOISY);
	edge_on(&scene, 1, 950, KT_EDGE_THROTTLED, 0, 0, 800);
	edge_on(&scene, 1, 950, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, VICTIM);
	finish(&scene, 1000);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_QUOTA, 0), 800);
	assert_int_equal(lost(&scene, VICTIM, KT_BLAME_CGROUP, NOISY), 50);
	kt_tally_clear(&scene.tally);
}

static void a_wait_past_the_kept_tenures_is_shared_in_their_proportions(void **state)
{
	uint64_t time = 100;
	struct scene scene;

	start(&scene, VICTIM);
	for (int i = 0; i < 10 * KT_TENURES; i++, time += 1000) {
		edge(&scene, time, KT_EDGE_SWITCH, KT_LEAVE_RUNNABLE, 0, NOISY);
		edge(&scene, time + 750, KT_EDGE_SWITCH, KT_LEAVE_BLOCKED, 0, WORKER);
	}
	edge(&scene, time, KT_EDGE_SWITCH, KT_LEAVE_IDLE, 0, VICTIM);
	finish(&scene, time);
	assert_near(lost(&scene, VICTIM, KT_BLAME_CGROUP, NOISY), 10 * KT_TENURES * 750, 1);
	kt_tally_clear(&scene.tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(toll_goes_by_source_and_follows_a_move),
		cmocka_unit_test(a_wait_is_split_by_what_had_the_cpu),
		cmocka_unit_test(throttling_comes_first_and_a_moved_thread_waited_where_it_was),
		cmocka_unit_test(a_wait_past_the_kept_tenures_is_shared_in_their_proportions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
