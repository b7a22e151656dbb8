/*
 * Runs the rules that an interrupt can land in one instruction at a time, and puts an interrupt
 * after each instruction in turn. The x86 trap flag does the stepping.
 */
#include <signal.h>

#include "rules_host.h"

#define IRQ_NS 1000
#define SOFTIRQ_NS 10000

static struct kt_host machine;
static struct kt_host *const host = &machine;
static struct kt_cpu *const cpu = &machine.cpus[0];
static volatile int countdown;
static bool with_softirq;
static bool with_raise;

#ifdef __x86_64__
#define TRAP_FLAG 0x100

static void interrupt(void)
{
	kt_irq_begin(host, cpu, HANDLER);
	host->now += IRQ_NS;
	if (with_raise)
		kt_raise(host, cpu, &cpu->raises[VECTOR]);
	if (with_softirq)
		kt_raise(host, cpu, &cpu->raises[OTHER_VECTOR]);
	kt_irq_end(host, cpu, 0);
	if (!with_softirq)
		return;
	kt_softirq_begin(host, cpu, &cpu->raises[OTHER_VECTOR], OTHER_VECTOR);
	host->now += SOFTIRQ_NS;
	kt_softirq_end(host, cpu);
}

static void on_step(int signal, siginfo_t *info, void *context)
{
	if (countdown > 0 && !--countdown)
		interrupt();
	if (countdown <= 0)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void on_start(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void start_stepping(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = on_start, .sa_flags = SA_SIGINFO },
		  NULL);
	raise(SIGUSR1);
}
#else
static void start_stepping(void)
{
	skip();
}
#endif

/* One instruction, so that no interrupt's time is overwritten. */
static void pass(uint64_t ns)
{
	__atomic_fetch_add(&host->now, ns, __ATOMIC_SEQ_CST);
}

/* False once the script has fewer instructions than that. */
static bool run_interrupted(void (*script)(void), int step)
{
	bool interrupted;

	countdown = step;
	start_stepping();
	script();
	interrupted = !__atomic_exchange_n(&countdown, 0, __ATOMIC_SEQ_CST);
	assert_true(interrupted || step > 100);
	return interrupted;
}

static void softirq_with_tasklet(void)
{
	kt_softirq_begin(host, cpu, &cpu->raises[VECTOR], VECTOR);
	pass(20);
	kt_tasklet_begin(host, cpu, ITEM);
	pass(300);
	kt_item_end(host, cpu);
	pass(4);
	kt_softirq_end(host, cpu);
}

static void prepare_softirq(void)
{
	boot(host, TASK);
	pass(1);
	kt_raise(host, cpu, &cpu->raises[VECTOR]);
	pass(7);
}

static void an_irq_anywhere_in_a_softirq(void **state)
{
	with_softirq = with_raise = false;
	for (int step = 1; prepare_softirq(), run_interrupted(softirq_with_tasklet, step); step++) {
		assert_int_equal(self_of(host, VECTOR), 24);
		assert_int_equal(self_of(host, ITEM), 300);
		assert_int_equal(host->stats[VECTOR].wait.total_ns % IRQ_NS, 7);
		assert_int_equal(column_of(host, 0, KT_COLUMN_IRQ), IRQ_NS);
		assert_int_equal(column_of(host, 0, KT_COLUMN_TASK), 8);
		assert_int_equal(charge_of(host, TASK, KT_CHARGE_TOLL_NS), IRQ_NS);
	}
}

/* The kernel has taken the pending mask by then, so the raise gets a run of its own. */
static void a_raise_anywhere_in_its_own_softirq(void **state)
{
	with_softirq = false;
	with_raise = true;
	for (int step = 1; prepare_softirq(), run_interrupted(softirq_with_tasklet, step); step++) {
		uint64_t first = host->stats[VECTOR].wait.total_ns,
			 raised = cpu->raises[VECTOR].last;

		assert_int_equal(first % IRQ_NS, 7);
		pass(50);
		kt_softirq_begin(host, cpu, &cpu->raises[VECTOR], VECTOR);
		assert_int_equal(host->stats[VECTOR].wait.count, 2);
		assert_int_equal(host->stats[VECTOR].wait.total_ns - first, host->now - raised);
	}
}

static void work_item(void)
{
	kt_work_begin(host, cpu, &host->threads[WORKER], WORK, &host->mark, 0);
	pass(300);
	kt_settle(host, cpu, &host->threads[WORKER]);
	pass(20);
	kt_work_end(host, cpu, &host->threads[WORKER]);
}

static void prepare_work(void)
{
	boot(host, WORKER);
	pass(1);
	kt_work_queue(host, &host->mark);
	pass(7);
}

static void an_irq_and_a_softirq_anywhere_in_a_work_item(void **state)
{
	with_softirq = true;
	with_raise = false;
	for (int step = 1; prepare_work(), run_interrupted(work_item, step); step++) {
		assert_int_equal(self_of(host, WORK), 320);
		assert_int_equal(host->stats[WORK].wait.total_ns % IRQ_NS, 7);
		assert_int_equal(column_of(host, 0, KT_COLUMN_SOFTIRQ), SOFTIRQ_NS);
		assert_int_equal(column_of(host, 0, KT_COLUMN_TASK), 8);
		assert_int_equal(charge_of(host, WORKER, KT_CHARGE_TOLL_NS), IRQ_NS + SOFTIRQ_NS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_irq_anywhere_in_a_softirq),
		cmocka_unit_test(a_raise_anywhere_in_its_own_softirq),
		cmocka_unit_test(an_irq_and_a_softirq_anywhere_in_a_work_item),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
