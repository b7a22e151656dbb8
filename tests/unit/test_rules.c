/* One case for each kernel behaviour that the accounting rules have to get right. */
#include "rules_host.h"

static struct kt_host machine;
static struct kt_host *const host = &machine;
static struct kt_cpu *const cpu = &machine.cpus[0];

static void at(uint64_t time)
{
	host->now = START + time;
}

static void raise_at(uint64_t time, uint32_t row)
{
	at(time);
	kt_raise(host, cpu, &cpu->raises[row]);
}

static void enter_at(uint64_t time, uint32_t row)
{
	at(time);
	kt_softirq_begin(host, cpu, &cpu->raises[row], row);
}

static void exit_at(uint64_t time)
{
	at(time);
	kt_softirq_end(host, cpu);
}

static void softirq(uint64_t begin, uint64_t end, uint32_t row)
{
	enter_at(begin, row);
	exit_at(end);
}

static void irq(uint64_t begin, uint64_t end, uint32_t row, uint32_t result)
{
	at(begin);
	kt_irq_begin(host, cpu, row);
	at(end);
	kt_irq_end(host, cpu, result);
}

static void raising_irq(uint64_t begin, uint64_t end, uint32_t row)
{
	at(begin);
	kt_irq_begin(host, cpu, HANDLER);
	raise_at(end, row);
	kt_irq_end(host, cpu, 0);
}

static void switch_at(uint64_t time, int number, uint32_t leave, uint32_t next)
{
	struct kt_cpu *on = &host->cpus[number];

	at(time);
	kt_switch(host, on, &host->threads[on->thread], leave, &host->threads[next], next);
}

static void wake_at(uint64_t time, uint32_t thread)
{
	at(time);
	kt_wake(host, &host->threads[thread], cpu);
}

static void queue_at(uint64_t time, bool active)
{
	at(time);
	kt_work_queue(host, &host->mark);
	if (active)
		kt_work_activate(host, &host->mark);
}

static void start_at(uint64_t time, uint32_t flags)
{
	at(time);
	kt_work_begin(host, cpu, &host->threads[WORKER], WORK, &host->mark, flags);
}

static void end_at(uint64_t time, int number)
{
	at(time);
	kt_work_end(host, &host->cpus[number], &host->threads[WORKER]);
}

static void assert_waits(uint32_t row, uint64_t count, uint64_t total_ns)
{
	assert_int_equal(host->stats[row].wait.count, count);
	assert_int_equal(host->stats[row].wait.total_ns, total_ns);
}

static void assert_spans(uint32_t row, uint64_t count, uint64_t wall_ns, uint64_t self_ns)
{
	assert_int_equal(host->stats[row].wall.count, count);
	assert_int_equal(host->stats[row].wall.total_ns, wall_ns);
	assert_int_equal(self_of(host, row), self_ns);
}

static void nested_time_counts_once(void **state)
{
	boot(host, WORKER);
	start_at(10, 0);
	enter_at(110, VECTOR);
	at(130);
	kt_tasklet_begin(host, cpu, ITEM);
	irq(160, 167, HANDLER, 0);
	at(200);
	kt_item_end(host, cpu);
	exit_at(205);
	end_at(300, 0);
	assert_spans(HANDLER, 1, 7, 7);
	assert_spans(ITEM, 1, 70, 63);
	assert_spans(VECTOR, 1, 95, 25);
	assert_spans(WORK, 1, 290, 195);
	assert_int_equal(column_of(host, 0, KT_COLUMN_SOFTIRQ), 88);
	assert_int_equal(charge_of(host, WORKER, KT_CHARGE_SELF_NS), 10);
}

static void a_softirq_waits_from_its_first_raise(void **state)
{
	boot(host, TASK);
	raise_at(10, VECTOR);
	raise_at(90, VECTOR);
	softirq(100, 110, VECTOR);
	assert_waits(VECTOR, 1, 90);
}

static void an_entry_without_a_raise_has_no_wait(void **state)
{
	boot(host, TASK);
	softirq(100, 110, VECTOR);
	assert_waits(VECTOR, 0, 0);
	assert_spans(VECTOR, 1, 10, 10);
}

static void a_raise_after_the_mask_was_taken_is_for_the_next_pass(void **state)
{
	boot(host, TASK);
	raise_at(10, VECTOR);
	raise_at(20, OTHER_VECTOR);
	enter_at(30, VECTOR);
	raising_irq(35, 40, OTHER_VECTOR);
	exit_at(50);
	softirq(60, 70, OTHER_VECTOR);
	softirq(100, 110, OTHER_VECTOR);
	assert_waits(OTHER_VECTOR, 2, 40 + 60);
}

static void toll_is_what_interrupts_asked_for(void **state)
{
	boot(host, TASK);
	raising_irq(10, 15, VECTOR);
	softirq(20, 50, VECTOR);
	raise_at(60, VECTOR);
	softirq(70, 170, VECTOR);
	assert_int_equal(column_of(host, 0, KT_COLUMN_TASK), 35);
	assert_int_equal(charge_of(host, TASK, KT_CHARGE_TOLL_NS), 35);
	assert_int_equal(charge_of(host, TASK, KT_CHARGE_INLINE_NS), 100);
}

static void ksoftirqd_counts_once_and_others_wait_behind_it(void **state)
{
	boot(host, TASK);
	raising_irq(10, 10, VECTOR);
	switch_at(20, 0, KT_LEAVE_RUNNABLE, KSOFTIRQD);
	softirq(25, 125, VECTOR);
	switch_at(130, 0, KT_LEAVE_INTERRUPTIBLE, OTHER_TASK);
	switch_at(200, 0, KT_LEAVE_BLOCKED, TASK);
	assert_int_equal(column_of(host, 0, KT_COLUMN_SOFTIRQ), 100);
	assert_int_equal(charge_of(host, KSOFTIRQD, KT_CHARGE_SELF_NS), 10);
	assert_int_equal(charge_of(host, KSOFTIRQD, KT_CHARGE_TOLL_NS), 0);
	assert_int_equal(charge_of(host, TASK, KT_CHARGE_WAIT_NS), 180);
	assert_int_equal(charge_of(host, TASK, KT_CHARGE_BEHIND_NS + KT_THREAD_SOFTIRQ - 1), 110);
}

/* A threaded NAPI poller is such a thread: it raises nothing, and is a task. */
static void a_thread_that_polls_is_a_task(void **state)
{
	boot(host, TASK);
	irq(10, 12, HANDLER, KT_IRQ_HANDLED);
	wake_at(12, OTHER_TASK);
	switch_at(20, 0, KT_LEAVE_RUNNABLE, OTHER_TASK);
	at(120);
	assert_int_equal(column_of(host, 0, KT_COLUMN_SOFTIRQ), 0);
	assert_int_equal(charge_of(host, OTHER_TASK, KT_CHARGE_SELF_NS), 100);
}

static void a_threaded_handler_is_irq_time(void **state)
{
	boot(host, TASK);
	irq(10, 12, HANDLER, KT_IRQ_HANDLED);
	kt_irq_kick(host, &host->threads[THREADED], IRQ_THREAD, KT_KICK_FRESH);
	switch_at(42, 0, KT_LEAVE_RUNNABLE, THREADED);
	irq(60, 63, HANDLER, KT_IRQ_HANDLED);
	kt_irq_kick(host, &host->threads[THREADED], IRQ_THREAD, KT_KICK_FRESH);
	switch_at(142, 0, KT_LEAVE_INTERRUPTIBLE, TASK);
	assert_waits(IRQ_THREAD, 1, 30);
	assert_spans(IRQ_THREAD, 1, 100, 97);
	assert_int_equal(host->stats[IRQ_THREAD].sums[KT_SUM_MERGED], 1);
	assert_int_equal(column_of(host, 0, KT_COLUMN_IRQ), 102);
}

static void a_preempted_softirq_stays_with_its_thread(void **state)
{
	boot(host, KSOFTIRQD);
	enter_at(10, VECTOR);
	switch_at(30, 0, KT_LEAVE_RUNNABLE, TASK);
	switch_at(530, 0, KT_LEAVE_BLOCKED, KSOFTIRQD);
	exit_at(540);
	assert_spans(VECTOR, 1, 530, 30);
	assert_int_equal(host->stats[VECTOR].sums[KT_SUM_OFF_CPU_NS], 500);
	assert_int_equal(column_of(host, 0, KT_COLUMN_TASK), 510);
}

static void a_shared_line_counts_once(void **state)
{
	boot(host, TASK);
	irq(10, 11, HANDLER, KT_IRQ_HANDLED);
	irq(11, 12, SHARER, KT_IRQ_LAST);
	irq(20, 21, HANDLER, 0);
	irq(21, 22, SHARER, KT_IRQ_LAST);
	assert_int_equal(host->stats[HANDLER].sums[KT_SUM_HANDLED], 1);
	assert_int_equal(host->stats[SHARER].sums[KT_SUM_HANDLED], 0);
	assert_int_equal(host->stats[HANDLER].sums[KT_SUM_LINE], 0);
	assert_int_equal(host->stats[SHARER].sums[KT_SUM_LINE], 2);
	assert_int_equal(host->stats[SHARER].sums[KT_SUM_LINE_UNHANDLED], 1);
}

static void work_may_sleep_and_move(void **state)
{
	boot(host, WORKER);
	start_at(10, 0);
	switch_at(30, 0, KT_LEAVE_BLOCKED, IDLE_0);
	switch_at(430, 1, KT_LEAVE_RUNNABLE, WORKER);
	end_at(435, 1);
	assert_spans(WORK, 1, 425, 25);
	assert_int_equal(host->stats[WORK].sums[KT_SUM_OFF_CPU_NS], 400);
	assert_int_equal(column_of(host, 1, KT_COLUMN_WORKQUEUE), 5);
}

static void a_cancelled_queueing_is_forgotten(void **state)
{
	boot(host, WORKER);
	queue_at(10, true);
	queue_at(500, true);
	start_at(507, 0);
	assert_waits(WORK, 1, 7);
}

static void the_next_queueing_may_precede_a_start(void **state)
{
	boot(host, WORKER);
	queue_at(10, true);
	queue_at(99, true);
	start_at(100, KT_START_PENDING);
	end_at(110, 0);
	start_at(120, 0);
	assert_waits(WORK, 2, 90 + 21);
}

static void a_wait_is_split_at_activation(void **state)
{
	boot(host, WORKER);
	queue_at(10, false);
	at(70);
	kt_work_activate(host, &host->mark);
	start_at(75, 0);
	assert_waits(WORK, 1, 65);
	assert_int_equal(host->stats[WORK].sums[KT_SUM_HELD_NS], 60);
}

static void a_barrier_has_no_wait_and_is_no_loss(void **state)
{
	boot(host, WORKER);
	start_at(10, 0);
	end_at(11, 0);
	assert_waits(WORK, 0, 0);
	assert_int_equal(cpu->unmatched[KT_LEVEL_THREAD], 0);
}

static void bh_work_may_run_over_a_worker(void **state)
{
	boot(host, WORKER);
	start_at(0, 0);
	queue_at(5, true);
	enter_at(10, VECTOR);
	at(12);
	kt_bh_work_begin(host, cpu, ITEM, &host->mark, 0);
	at(52);
	kt_item_end(host, cpu);
	exit_at(53);
	end_at(100, 0);
	assert_waits(ITEM, 1, 7);
	assert_spans(ITEM, 1, 40, 40);
	assert_spans(WORK, 1, 100, 57);
}

static void preemption_starts_a_wait_and_idle_has_none(void **state)
{
	boot(host, IDLE_0);
	switch_at(10, 0, KT_LEAVE_RUNNABLE, TASK);
	switch_at(20, 0, KT_LEAVE_RUNNABLE, OTHER_TASK);
	switch_at(50, 0, KT_LEAVE_BLOCKED, TASK);
	switch_at(60, 0, KT_LEAVE_BLOCKED, IDLE_0);
	assert_int_equal(host->bill.charges[KT_CHARGE_WAITS], 1);
	assert_int_equal(host->bill.charges[KT_CHARGE_WAIT_NS], 30);
}

static void a_second_wake_up_restarts_nothing(void **state)
{
	boot(host, TASK);
	wake_at(5, TASK);
	wake_at(10, OTHER_TASK);
	wake_at(90, OTHER_TASK);
	switch_at(100, 0, KT_LEAVE_BLOCKED, OTHER_TASK);
	switch_at(200, 0, KT_LEAVE_BLOCKED, TASK);
	assert_int_equal(charge_of(host, OTHER_TASK, KT_CHARGE_WAIT_NS), 90);
	assert_int_equal(charge_of(host, TASK, KT_CHARGE_WAITS), 0);
}

static void only_ends_after_the_first_are_unmatched(void **state)
{
	boot(host, TASK);
	exit_at(10);
	kt_irq_end(host, cpu, 0);
	assert_int_equal(cpu->unmatched[KT_LEVEL_SOFT] + cpu->unmatched[KT_LEVEL_IRQ], 0);
	exit_at(20);
	kt_irq_end(host, cpu, 0);
	assert_int_equal(cpu->unmatched[KT_LEVEL_SOFT] + cpu->unmatched[KT_LEVEL_IRQ], 2);
	assert_int_equal(column_of(host, 0, KT_COLUMN_TASK), 20);
}

static void a_missed_switch_invents_no_wait(void **state)
{
	boot(host, TASK);
	wake_at(10, OTHER_TASK);
	at(1000);
	kt_found(host, cpu, &host->threads[TASK], &host->threads[IDLE_0], IDLE_0, 0);
	assert_int_equal(kt_open_wait(&host->threads[OTHER_TASK], cpu, host->now), 0);
	switch_at(2000, 0, KT_LEAVE_RUNNABLE, OTHER_TASK);
	assert_int_equal(host->bill.charges[KT_CHARGE_WAITS], 0);
	assert_int_equal(column_of(host, 0, KT_COLUMN_IDLE), 2000);
	assert_int_equal(cpu->missed_switches, 1);
}

static void a_maximum_stays_in_its_interval(void **state)
{
	boot(host, TASK);
	softirq(0, 900, VECTOR);
	cpu->bank ^= 1;
	softirq(1000, 1005, VECTOR);
	assert_int_equal(host->stats[VECTOR].wall.peak[0].ns, 900);
	assert_int_equal(host->stats[VECTOR].wall.peak[1].ns, 5);
	assert_int_equal(host->stats[VECTOR].wall.peak[1].end, START + 1005);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nested_time_counts_once),
		cmocka_unit_test(a_softirq_waits_from_its_first_raise),
		cmocka_unit_test(an_entry_without_a_raise_has_no_wait),
		cmocka_unit_test(a_raise_after_the_mask_was_taken_is_for_the_next_pass),
		cmocka_unit_test(toll_is_what_interrupts_asked_for),
		cmocka_unit_test(ksoftirqd_counts_once_and_others_wait_behind_it),
		cmocka_unit_test(a_thread_that_polls_is_a_task),
		cmocka_unit_test(a_threaded_handler_is_irq_time),
		cmocka_unit_test(a_preempted_softirq_stays_with_its_thread),
		cmocka_unit_test(a_shared_line_counts_once),
		cmocka_unit_test(work_may_sleep_and_move),
		cmocka_unit_test(a_cancelled_queueing_is_forgotten),
		cmocka_unit_test(the_next_queueing_may_precede_a_start),
		cmocka_unit_test(a_wait_is_split_at_activation),
		cmocka_unit_test(a_barrier_has_no_wait_and_is_no_loss),
		cmocka_unit_test(bh_work_may_run_over_a_worker),
		cmocka_unit_test(preemption_starts_a_wait_and_idle_has_none),
		cmocka_unit_test(a_second_wake_up_restarts_nothing),
		cmocka_unit_test(only_ends_after_the_first_are_unmatched),
		cmocka_unit_test(a_missed_switch_invents_no_wait),
		cmocka_unit_test(a_maximum_stays_in_its_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
