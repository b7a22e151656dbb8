/* Scenarios of work items. Each has a function of its own, and so a row of its own. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "plant.h"

#define PLAIN_WORK(name, role)                          \
	static void kt_##name(struct work_struct *work) \
	{                                               \
		run(role, length_ns);                   \
	}                                               \
	static DECLARE_WORK(name, kt_##name)

PLAIN_WORK(bound, MAIN);
PLAIN_WORK(unbound, MAIN);
PLAIN_WORK(cross, MAIN);
PLAIN_WORK(cancelled, MAIN);
PLAIN_WORK(behind_hung, SECOND);
PLAIN_WORK(given_up, THIRD);

static struct workqueue_struct *queue;

static int make_queue(const char *name, unsigned int flags, int max_active)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
	flags |= flags & WQ_UNBOUND ? 0 : WQ_PERCPU;
#endif
	queue = alloc_workqueue("%s", flags, max_active, name);
	return queue ? 0 : -ENOMEM;
}

static int drop_queue(void)
{
	destroy_workqueue(queue);
	return 0;
}

/* An item for this CPU has to wait, unless its worker preempts the burning. */
static int queue_many(struct work_struct *work, int cpu, int count)
{
	int i;

	for (i = 1; i <= count; i++) {
		meters[MAIN].asked = now();
		queue_work_on(cpu, queue, work);
		burn(length_ns);
		sleep_until(MAIN, i);
	}
	return drop_queue();
}

static int play_bound(int count)
{
	return make_queue("kt_bound_wq", 0, 0) ?: queue_many(&bound, this_cpu, count);
}

static int play_unbound(int count)
{
	return make_queue("kt_unbound_wq", WQ_UNBOUND, 0) ?:
		       queue_many(&unbound, WORK_CPU_UNBOUND, count);
}

static int play_cross(int count)
{
	return make_queue("kt_cross_wq", 0, 0) ?: queue_many(&cross, other_cpu, count);
}

static void kt_sleeping(struct work_struct *work)
{
	u64 start;

	begin(MAIN);
	meters[MAIN].self_ns += burn(length_ns);
	start = now();
	msleep(10);
	meters[MAIN].asleep_ns += now() - start;
	end(MAIN);
}

static DECLARE_WORK(sleeping, kt_sleeping);

static int play_sleeping(int count)
{
	return make_queue("kt_sleeping_wq", 0, 0) ?: queue_many(&sleeping, this_cpu, count);
}

static void kt_migrating(struct work_struct *work)
{
	int next = raw_smp_processor_id() == this_cpu ? other_cpu : this_cpu;

	begin(MAIN);
	meters[MAIN].self_ns += burn(length_ns);
	set_cpus_allowed_ptr(current, cpumask_of(next));
	meters[MAIN].self_ns += burn(length_ns);
	set_cpus_allowed_ptr(current, cpu_possible_mask);
	end(MAIN);
}

static DECLARE_WORK(migrating, kt_migrating);

static int play_migrating(int count)
{
	return make_queue("kt_migrating_wq", WQ_UNBOUND, 0) ?:
		       queue_many(&migrating, WORK_CPU_UNBOUND, count);
}

static int requeues_left;

static void kt_requeueing(struct work_struct *work)
{
	begin(MAIN);
	if (--requeues_left) {
		meters[MAIN].asked = now();
		queue_work(queue, work);
	}
	meters[MAIN].self_ns += burn(length_ns);
	end(MAIN);
}

static DECLARE_WORK(requeueing, kt_requeueing);

static int play_requeueing(int count)
{
	requeues_left = count;
	return make_queue("kt_requeueing_wq", 0, 0) ?: queue_many(&requeueing, this_cpu, 1);
}

static void kt_held(struct work_struct *work)
{
	meters[MAIN].held_ns += meters[SECOND].ended - meters[MAIN].asked;
	run(MAIN, length_ns);
}

static DECLARE_WORK(held, kt_held);
static DECLARE_COMPLETION(gate);

static void kt_gatekeeper(struct work_struct *work)
{
	begin(SECOND);
	wait_for_completion(&gate);
	end(SECOND);
}

static DECLARE_WORK(gatekeeper, kt_gatekeeper);

static int play_held(int count)
{
	int error = make_queue("kt_held_wq", 0, 1), i;

	for (i = 1; !error && i <= count; i++) {
		queue_work_on(this_cpu, queue, &gatekeeper);
		meters[MAIN].asked = now();
		queue_work_on(this_cpu, queue, &held);
		msleep(10);
		complete(&gate);
		sleep_until(MAIN, i);
	}
	return error ?: drop_queue();
}

/* Each run follows a queueing that was cancelled long before. */
static int play_cancelled(int count)
{
	int error = make_queue("kt_cancelled_wq", 0, 1), i;

	for (i = 1; !error && i <= count; i++) {
		queue_work_on(this_cpu, queue, &gatekeeper);
		queue_work_on(this_cpu, queue, &cancelled);
		cancel_work_sync(&cancelled);
		complete(&gate);
		msleep(20);
		meters[MAIN].asked = now();
		queue_work_on(this_cpu, queue, &cancelled);
		burn(length_ns);
		flush_work(&cancelled);
	}
	return error ?: drop_queue();
}

static void kt_delayed(struct work_struct *work)
{
	run(MAIN, length_ns);
}

static DECLARE_DELAYED_WORK(delayed, kt_delayed);

static int play_delayed(int count)
{
	int error = make_queue("kt_delayed_wq", 0, 0), i;

	for (i = 1; !error && i <= count; i++) {
		meters[MAIN].asked = now();
		queue_delayed_work(queue, &delayed, msecs_to_jiffies(100));
		sleep_until(MAIN, i);
	}
	return error ?: drop_queue();
}

static void kt_freeing(struct work_struct *work)
{
	run(MAIN, length_ns);
	memset(work, 0x6b, sizeof(*work));
	kfree(work);
}

static int play_freeing(int count)
{
	int error = make_queue("kt_freeing_wq", 0, 0), i;

	for (i = 1; !error && i <= count; i++) {
		struct work_struct *work = kmalloc(sizeof(*work), GFP_KERNEL | __GFP_NOFAIL);

		INIT_WORK(work, kt_freeing);
		meters[MAIN].asked = now();
		queue_work_on(this_cpu, queue, work);
		burn(length_ns);
		sleep_until(MAIN, i);
	}
	return error ?: drop_queue();
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
PLAIN_WORK(bh, MAIN);

static int play_bh(int count)
{
	int error = make_queue("kt_bh_wq", WQ_BH, 0), i;

	for (i = 1; !error && i <= count; i++) {
		local_bh_disable();
		meters[MAIN].asked = now();
		queue_work(queue, &bh);
		burn(length_ns);
		local_bh_enable();
		sleep_until(MAIN, i);
	}
	return error ?: drop_queue();
}
#endif

/* Leaves an item that does not end, one held behind it, and one that was cancelled there. */
static int play_hang(int count)
{
	if (make_queue("kt_hung_wq", 0, 1))
		return -ENOMEM;
	queue_work_on(this_cpu, queue, &gatekeeper);
	queue_work_on(this_cpu, queue, &behind_hung);
	queue_work_on(this_cpu, queue, &given_up);
	cancel_work_sync(&given_up);
	msleep(20);
	return 0;
}

static int play_release(int count)
{
	complete(&gate);
	return drop_queue();
}

/* A task that is about to sleep, and is preempted first, is still runnable. */
static int play_dozing(int count)
{
	u64 start = now();

	set_current_state(TASK_UNINTERRUPTIBLE);
	while (now() - start < count * length_ns)
		cond_resched();
	__set_current_state(TASK_RUNNING);
	return 0;
}

const struct scenario work_scenarios[] = {
	{ "dozing", play_dozing },
	{ "bound", play_bound },
	{ "unbound", play_unbound },
	{ "cross", play_cross },
	{ "sleeping", play_sleeping },
	{ "migrating", play_migrating },
	{ "requeueing", play_requeueing },
	{ "held", play_held },
	{ "cancelled", play_cancelled },
	{ "delayed", play_delayed },
	{ "freeing", play_freeing },
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
	{ "bh", play_bh },
#endif
	{ "hang", play_hang },
	{ "release", play_release },
	{},
};
