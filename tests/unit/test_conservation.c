/*
 * Feeds seeded random histories to the replay, and compares its figures with a plain model that
 * hands each passing nanosecond to whatever is innermost.
 */
#include <string.h>

#include "analysis/replay.h"
#include "support/check.h"

#define SEEDS 300
#define STEPS 3000
#define CPUS 3
#define THREADS 9 /* The first ones are the CPUs' idle threads. */
#define FIRST_WORKER 6

enum { WORK_HANDLER, WORK_NESTED_HANDLER, WORK_VECTOR, WORK_TASKLET, WORK_ITEM, WORKS };

struct model {
	uint64_t seed;
	uint64_t now;
	struct kt_replay *replay;
	struct model_cpu {
		uint32_t thread;
		uint32_t irqs;
		uint32_t softs; /* 1 in a vector, and 2 in its tasklet. */
		uint64_t columns[KT_COLUMNS];
	} cpus[CPUS];
	struct model_thread {
		enum kt_thread_state state;
		bool in_item;
		uint64_t self_ns;
		uint64_t paid_ns;
		uint64_t wait_ns;
	} threads[THREADS];
	uint64_t self_ns[WORKS];
	uint64_t ended[WORKS];
};

static void edge(struct model *model, uint32_t cpu, int kind, uint32_t arg, uint64_t id, int flags)
{
	struct kt_event event = { model->now, cpu, KT_EVENT_EDGE, kind, flags, arg, id };

	require(kt_replay_event(model->replay, &event));
}

static void pass(struct model *model, uint64_t ns)
{
	model->now += ns;
	for (struct model_cpu *cpu = model->cpus; cpu < model->cpus + CPUS; cpu++) {
		struct model_thread *thread = &model->threads[cpu->thread];
		int column = cpu->thread < CPUS ? KT_COLUMN_IDLE : KT_COLUMN_TASK;

		if (cpu->irqs) {
			column = KT_COLUMN_IRQ;
			model->self_ns[WORK_HANDLER + cpu->irqs - 1] += ns;
		} else if (cpu->softs) {
			column = KT_COLUMN_SOFTIRQ;
			model->self_ns[WORK_VECTOR + cpu->softs - 1] += ns;
		} else if (thread->in_item) {
			column = KT_COLUMN_WORKQUEUE;
			model->self_ns[WORK_ITEM] += ns;
		}
		cpu->columns[column] += ns;
		thread->self_ns += column == KT_COLUMN_TASK ? ns : 0;
		thread->paid_ns += cpu->irqs || cpu->softs ? ns : 0;
	}
	for (int i = CPUS; i < THREADS; i++)
		model->threads[i].wait_ns += model->threads[i].state == KT_WAITING ? ns : 0;
}

static void switch_threads(struct model *model, uint32_t number)
{
	struct model_cpu *cpu = &model->cpus[number];
	uint32_t next = random_below(&model->seed, THREADS);
	bool runnable = random_below(&model->seed, 2);

	if (next < CPUS)
		next = number;
	if (model->threads[next].state == KT_RUNNING)
		return;
	edge(model, number, KT_EDGE_SWITCH, 0, next,
	     runnable ? KT_LEAVE_RUNNABLE : KT_LEAVE_BLOCKED);
	model->threads[cpu->thread].state = runnable ? KT_WAITING : KT_ASLEEP;
	model->threads[next].state = KT_RUNNING;
	cpu->thread = next;
}

static void end_innermost(struct model *model, uint32_t number)
{
	struct model_cpu *cpu = &model->cpus[number];

	if (cpu->irqs) {
		model->ended[WORK_HANDLER + --cpu->irqs]++;
		edge(model, number, KT_EDGE_IRQ_END, 0, 0, 0);
	} else if (cpu->softs) {
		model->ended[WORK_VECTOR + --cpu->softs]++;
		edge(model, number, cpu->softs ? KT_EDGE_ITEM_END : KT_EDGE_SOFTIRQ_END, 0, 0, 0);
	} else if (model->threads[cpu->thread].in_item) {
		model->ended[WORK_ITEM]++;
		model->threads[cpu->thread].in_item = false;
		edge(model, number, KT_EDGE_WORK_END, 0, 0, 0);
	}
}

static void step(struct model *model)
{
	uint32_t number = random_below(&model->seed, CPUS), choice = random_below(&model->seed, 12);
	uint32_t woken = CPUS + random_below(&model->seed, THREADS - CPUS);
	struct model_cpu *cpu = &model->cpus[number];
	bool calm = !cpu->irqs && !cpu->softs;

	if (choice == 0 && cpu->irqs < 2) {
		edge(model, number, KT_EDGE_IRQ_BEGIN, WORK_HANDLER + cpu->irqs++, 0, 0);
	} else if (choice == 1 && !cpu->irqs && cpu->softs < 2) {
		edge(model, number, cpu->softs ? KT_EDGE_ITEM_BEGIN : KT_EDGE_SOFTIRQ_BEGIN,
		     WORK_VECTOR + cpu->softs, 0, 0);
		cpu->softs++;
	} else if (choice == 2 && calm && cpu->thread >= FIRST_WORKER &&
		   !model->threads[cpu->thread].in_item) {
		model->threads[cpu->thread].in_item = true;
		edge(model, number, KT_EDGE_WORK_BEGIN, WORK_ITEM, 0, 0);
	} else if (choice <= 4 && calm) {
		switch_threads(model, number);
	} else if (choice == 5) {
		edge(model, number, KT_EDGE_WAKE, number, woken, 0);
		if (model->threads[woken].state == KT_ASLEEP)
			model->threads[woken].state = KT_WAITING;
	} else if (choice <= 7) {
		edge(model, number, choice == 6 ? KT_EDGE_RAISE : KT_EDGE_SETTLE, 0, 0, 0);
	} else {
		end_innermost(model, number);
	}
}

static void play(struct model *model)
{
	for (uint32_t i = 0; i < THREADS; i++) {
		struct kt_thread_news news = { .id = { .serial = i + 1, .tid = i },
					       .job = KT_NONE,
					       .kind = i < CPUS ? KT_THREAD_IDLE : KT_THREAD_PLAIN,
					       .fresh = true };

		require(kt_replay_event(model->replay, &(struct kt_event){ .type = KT_EVENT_THREAD,
									   .id = i,
									   .thread = &news }));
	}
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		model->cpus[cpu].thread = cpu;
		model->threads[cpu].state = KT_RUNNING;
		edge(model, cpu, KT_EDGE_OPEN, 0, cpu, 0);
	}
	for (int i = 0; i < STEPS; i++) {
		pass(model, random_below(&model->seed, 1U << random_below(&model->seed, 24)));
		step(model);
	}
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		edge(model, cpu, KT_EDGE_CLOSE, 0, 0, 0);
}

static void compare(const struct model *model, const struct kt_tally *tally)
{
	uint64_t self_ns[WORKS] = { 0 }, ended[WORKS] = { 0 };

	assert_int_equal(kt_tally_lost(tally), 0);
	for (int cpu = 0; cpu < CPUS; cpu++)
		assert_memory_equal(tally->cpus.at[cpu].columns, model->cpus[cpu].columns,
				    sizeof(model->cpus[cpu].columns));
	kt_vec_each(row, &tally->works) {
		self_ns[row->work] += row->sums[KT_SUM_SELF_NS];
		ended[row->work] += row->wall.count;
	}
	assert_memory_equal(self_ns, model->self_ns, sizeof(self_ns));
	assert_memory_equal(ended, model->ended, sizeof(ended));
	assert_int_equal(tally->threads.count, THREADS - CPUS);
	kt_vec_each(row, &tally->threads) {
		const struct model_thread *thread = &model->threads[row->id.tid];

		assert_int_equal(row->charges[KT_CHARGE_SELF_NS], thread->self_ns);
		assert_int_equal(row->charges[KT_CHARGE_WAIT_NS], thread->wait_ns);
		assert_int_equal(row->charges[KT_CHARGE_TOLL_NS] +
					 row->charges[KT_CHARGE_INLINE_NS],
				 thread->paid_ns);
	}
}

static void every_nanosecond_goes_to_the_innermost(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct kt_tally tally;
		struct model model = {
			.seed = seed,
			.now = KT_SECOND,
			.replay = kt_replay_create(&(struct kt_replay_options){ .tally = &tally }),
		};

		kt_tally_init(&tally);
		play(&model);
		tally.end = model.now;
		require(kt_replay_cut(model.replay));
		compare(&model, &tally);
		kt_replay_destroy(model.replay);
		kt_tally_clear(&tally);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		every_nanosecond_goes_to_the_innermost) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
