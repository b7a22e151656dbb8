/*
 * Scenarios of storms. A timer on the writer's CPU keeps each going while the writer sleeps, so the
 * work lands on whatever else runs there. Each run is followed by a pause as long as itself.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/netdevice.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "plant.h"

static struct hrtimer timer;
static enum edu_device raised;
static u64 raises, wanted;

static enum hrtimer_restart go_on(u64 pause_ns)
{
	hrtimer_set_expires(&timer, ktime_add_ns(ktime_get(), pause_ns));
	return meters[MAIN].count < wanted ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static enum hrtimer_restart kt_raise_line(struct hrtimer *unused)
{
	if (raises == meters[MAIN].count && raises < wanted) {
		raises++;
		edu_raise(raised);
	}
	return go_on(2 * length_ns);
}

static enum hrtimer_restart kt_storm_timer(struct hrtimer *unused)
{
	run(MAIN, length_ns);
	return go_on(length_ns);
}

static int drive(enum hrtimer_restart (*callback)(struct hrtimer *), int count)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&timer, callback, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = callback;
#endif
	raises = 0;
	wanted = count;
	hrtimer_start(&timer, length_ns, HRTIMER_MODE_REL_PINNED_HARD);
	while (smp_load_acquire(&meters[MAIN].count) < count)
		msleep(100);
	hrtimer_cancel(&timer);
	return 0;
}

static int storm_of(enum edu_device device, irq_handler_t top, irq_handler_t bottom,
		    const char *name, int count)
{
	raised = device;
	return edu_claim(device, top, bottom, IRQF_SHARED | IRQF_NO_THREAD, name) ?:
		       drive(kt_raise_line, count)				  ?:
		       edu_unclaim(device);
}

static int play_device(int count)
{
	return storm_of(ALONE, edu_handle, NULL, "kt_storm", count);
}

static int play_unhandled(int count)
{
	return edu_claim(QUIET, edu_decline, NULL, IRQF_SHARED | IRQF_NO_THREAD, "kt_innocent") ?:
		       storm_of(SHARING, edu_disown, NULL, "kt_deaf", count)			?:
		       edu_unclaim(QUIET);
}

static irqreturn_t ask_for_thread(int irq, void *edu)
{
	edu_acknowledge(edu);
	return IRQ_WAKE_THREAD;
}

static irqreturn_t kt_storm_thread(int irq, void *edu)
{
	run(MAIN, length_ns);
	return IRQ_HANDLED;
}

static int play_threaded(int count)
{
	return storm_of(ALONE, ask_for_thread, kt_storm_thread, "kt_slow", count);
}

static void kt_storm_work(struct work_struct *work)
{
	run(MAIN, length_ns / 2);
}

static DECLARE_WORK(work, kt_storm_work);

static void kt_storm_tasklet(struct tasklet_struct *tasklet)
{
	run(SECOND, length_ns / 2);
	queue_work_on(this_cpu, system_highpri_wq, &work);
}

static DECLARE_TASKLET(tasklet, kt_storm_tasklet);

static irqreturn_t defer(int irq, void *edu)
{
	edu_acknowledge(edu);
	tasklet_schedule(&tasklet);
	return IRQ_HANDLED;
}

/* The handler takes no time itself. Its tasklet does, and so does the work that this queues. */
static int play_deferring(int count)
{
	return storm_of(ALONE, defer, NULL, "kt_deferring", count);
}

static int play_hrtimer(int count)
{
	return drive(kt_storm_timer, count);
}

static void kt_storm_call(void *unused)
{
	if (hardirq_count())
		run(MAIN, length_ns);
}

/* This one lands on the last CPU. */
static int play_ipi(int count)
{
	while (smp_load_acquire(&meters[MAIN].count) < count) {
		smp_call_function_single(cpumask_last(cpu_online_mask), kt_storm_call, NULL, false);
		usleep_range(2 * length_ns / NSEC_PER_USEC, 2 * length_ns / NSEC_PER_USEC);
	}
	return 0;
}

static int kt_storm_packet(struct sk_buff *packet, struct net_device *device,
			   struct packet_type *type, struct net_device *first_device)
{
	run(MAIN, length_ns);
	consume_skb(packet);
	return 0;
}

/* While it waits for that many packets, each is slow to receive. Someone else sends them. */
static int play_packets(int count)
{
	static struct packet_type slow = { .type = htons(ETH_P_IP), .func = kt_storm_packet };

	dev_add_pack(&slow);
	while (smp_load_acquire(&meters[MAIN].count) < count)
		msleep(100);
	dev_remove_pack(&slow);
	return 0;
}

const struct scenario storm_scenarios[] = {
	{ "device_storm", play_device },     { "unhandled_storm", play_unhandled },
	{ "threaded_storm", play_threaded }, { "deferring_storm", play_deferring },
	{ "hrtimer_storm", play_hrtimer },   { "ipi_storm", play_ipi },
	{ "packets_storm", play_packets },   {},
};
