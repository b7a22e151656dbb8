/* Scenarios of hard IRQs and softirqs. Real interrupts come from QEMU's edu device. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/pci.h>
#include <linux/version.h>

#include "plant.h"

#define EDU_RAISE 0x60
#define EDU_ACKNOWLEDGE 0x64

static struct edu {
	void __iomem *registers;
	int irq;
} devices[DEVICES];

static int found;

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	if (found == DEVICES || pci_enable_device(pci) || (found == ALONE && pci_enable_msi(pci)))
		return -ENODEV;
	pci_set_master(pci);
	devices[found++] = (struct edu){ pci_iomap(pci, 0, 0), pci->irq };
	return 0;
}

int find_devices(void)
{
	static const struct pci_device_id ids[] = { { PCI_DEVICE(0x1234, 0x11e8) }, {} };
	static struct pci_driver driver = { .name = "ktplant", .id_table = ids, .probe = probe };

	return pci_register_driver(&driver) ?: found == DEVICES ? 0 : -ENODEV;
}

void edu_acknowledge(void *edu)
{
	iowrite32(1, ((struct edu *)edu)->registers + EDU_ACKNOWLEDGE);
}

void edu_raise(enum edu_device device)
{
	iowrite32(1, devices[device].registers + EDU_RAISE);
}

int edu_irq(enum edu_device device)
{
	return devices[device].irq;
}

void edu_raise_and_spin(enum edu_device device, enum role role)
{
	u64 before = meters[role].count;

	edu_raise(device);
	while (smp_load_acquire(&meters[role].count) == before)
		cpu_relax();
}

irqreturn_t edu_handle(int irq, void *edu)
{
	begin(MAIN);
	meters[MAIN].in_thread += !hardirq_count();
	edu_acknowledge(edu);
	burn(length_ns);
	end(MAIN);
	meters[MAIN].self_ns = meters[MAIN].wall_ns;
	return IRQ_HANDLED;
}

irqreturn_t edu_disown(int irq, void *edu)
{
	edu_handle(irq, edu);
	return IRQ_NONE;
}

irqreturn_t edu_decline(int irq, void *edu)
{
	run(SECOND, length_ns / 2);
	return IRQ_NONE;
}

irqreturn_t edu_top_half(int irq, void *edu)
{
	edu_handle(irq, edu);
	meters[SECOND].asked = now();
	return IRQ_WAKE_THREAD;
}

irqreturn_t edu_bottom_half(int irq, void *edu)
{
	run(SECOND, 2 * length_ns);
	return IRQ_HANDLED;
}

int edu_claim(enum edu_device device, irq_handler_t top, irq_handler_t bottom, unsigned long flags,
	      const char *name)
{
	struct edu *edu = &devices[device];
	int error = request_threaded_irq(edu->irq, top, bottom, flags, name, edu);

	irq_set_affinity_hint(edu->irq, cpumask_of(this_cpu));
	irq_set_affinity_hint(edu->irq, NULL);
	msleep(10);
	return error;
}

int edu_unclaim(enum edu_device device)
{
	free_irq(devices[device].irq, &devices[device]);
	return 0;
}

static int raise_many(enum edu_device device, int count)
{
	int i;

	for (i = 1; i <= count; i++) {
		edu_raise(device);
		sleep_until(MAIN, i);
	}
	return edu_unclaim(device);
}

static int play_device(int count)
{
	return edu_claim(ALONE, edu_handle, NULL, 0, "kt_device") ?: raise_many(ALONE, count);
}

static int play_unhandled(int count)
{
	return edu_claim(ALONE, edu_disown, NULL, IRQF_NO_THREAD, "kt_nobody") ?:
		       raise_many(ALONE, count);
}

static int play_shared(int count)
{
	unsigned long flags = IRQF_SHARED | IRQF_NO_THREAD;

	if (devices[QUIET].irq != devices[SHARING].irq)
		return -ENODEV;
	if (edu_claim(QUIET, edu_decline, NULL, flags, "kt_quiet") ||
	    edu_claim(SHARING, edu_handle, NULL, flags, "kt_sharing"))
		return -EBUSY;
	raise_many(SHARING, count);
	return edu_unclaim(QUIET);
}

/* The thread has to wait, since its CPU is kept busy. */
static int play_threaded(int count)
{
	int error = edu_claim(ALONE, edu_top_half, edu_bottom_half, IRQF_NO_THREAD, "kt_threaded"),
	    i;

	for (i = 1; !error && i <= count; i++) {
		preempt_disable();
		edu_raise_and_spin(ALONE, MAIN);
		burn(length_ns);
		preempt_enable();
		sleep_until(SECOND, i);
	}
	return error ?: edu_unclaim(ALONE);
}

/* It lands on whatever runs on the first CPU that is not the writer's. */
static int play_threaded_afar(int count)
{
	int error, i;

	swap(this_cpu, other_cpu);
	error = edu_claim(ALONE, edu_top_half, edu_bottom_half, IRQF_NO_THREAD, "kt_threaded");
	for (i = 1; !error && i <= count; i++) {
		edu_raise(ALONE);
		sleep_until(SECOND, i);
	}
	return error ?: edu_unclaim(ALONE);
}

/* The handler interrupts a task that spins between interrupts, in a function of its own. */
static noinline void kt_victim(u64 ns)
{
	u64 start = now();

	while (now() - start < ns)
		;
	meters[SECOND].self_ns += now() - start;
}

static int play_blind_spot(int count)
{
	int error = edu_claim(ALONE, edu_handle, NULL, IRQF_NO_THREAD, "kt_blind"), i;

	for (i = 0; !error && i < count; i++) {
		edu_raise_and_spin(ALONE, MAIN);
		kt_victim(length_ns / 2 + i * 7919 % 1000 * NSEC_PER_USEC);
		cond_resched();
	}
	return error ?: edu_unclaim(ALONE);
}

static void kt_tasklet(struct tasklet_struct *tasklet)
{
	run(MAIN, length_ns);
}

static void kt_late_tasklet(struct tasklet_struct *tasklet)
{
}

static DECLARE_TASKLET(tasklet, kt_tasklet);
static DECLARE_TASKLET(late_tasklet, kt_late_tasklet);

/* The second raise comes just before the softirq, and must not hide the wait. */
static int play_tasklet(int count)
{
	int i;

	for (i = 1; i <= count; i++) {
		local_bh_disable();
		meters[MAIN].asked = now();
		tasklet_schedule(&tasklet);
		burn(length_ns);
		tasklet_schedule(&late_tasklet);
		local_bh_enable();
		sleep_until(MAIN, i);
	}
	return 0;
}

/* With interrupts on, for long enough that a real-time thread can take the CPU in between. */
static void kt_long_tasklet(struct tasklet_struct *tasklet)
{
	u64 goal = meters[MAIN].self_ns + length_ns, last = now();
	unsigned long switches = current->nivcsw;

	begin(MAIN);
	while (meters[MAIN].self_ns < goal) {
		unsigned long flags, preempted;
		u64 step;

		local_irq_save(flags);
		step = now() - last;
		preempted = READ_ONCE(current->nivcsw) - switches;
		local_irq_restore(flags);
		last += step;
		switches += preempted;
		*(preempted ? &meters[MAIN].asleep_ns : &meters[MAIN].self_ns) += step;
	}
	end(MAIN);
}

static DECLARE_TASKLET(long_tasklet, kt_long_tasklet);

static int play_long_tasklet(int count)
{
	int i;

	for (i = 1; i <= count; i++) {
		local_bh_disable();
		tasklet_schedule(&long_tasklet);
		local_bh_enable();
		sleep_until(MAIN, i);
	}
	return 0;
}

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	run(MAIN, length_ns);
	return HRTIMER_NORESTART;
}

static int play_hrtimer(int count)
{
	static struct hrtimer timer;
	int i;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&timer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = expire;
#endif
	for (i = 1; i <= count; i++) {
		hrtimer_start(&timer, 100 * NSEC_PER_USEC, HRTIMER_MODE_REL_PINNED_HARD);
		sleep_until(MAIN, i);
	}
	hrtimer_cancel(&timer);
	return 0;
}

/* An idle CPU may take the call on its way out of the idle loop, with no interrupt. */
static void answer_call(void *unused)
{
	if (hardirq_count())
		run(MAIN, length_ns);
}

static int play_ipi(int count)
{
	while (meters[MAIN].count < count) {
		smp_call_function_single(other_cpu, answer_call, NULL, true);
		usleep_range(500, 1000);
	}
	return 0;
}

static void kt_nesting_tasklet(struct tasklet_struct *tasklet)
{
	begin(SECOND);
	meters[SECOND].self_ns += burn(length_ns);
	edu_raise_and_spin(ALONE, MAIN);
	meters[SECOND].self_ns += burn(length_ns);
	end(SECOND);
}

static DECLARE_TASKLET(nesting_tasklet, kt_nesting_tasklet);

static void kt_nesting_work(struct work_struct *work)
{
	begin(THIRD);
	meters[THIRD].self_ns += burn(2 * length_ns);
	local_bh_disable();
	tasklet_schedule(&nesting_tasklet);
	local_bh_enable();
	meters[THIRD].self_ns += burn(length_ns);
	end(THIRD);
}

static DECLARE_WORK(nesting_work, kt_nesting_work);

static int play_nested(int count)
{
	int error = edu_claim(ALONE, edu_handle, NULL, IRQF_NO_THREAD, "kt_nested"), i;

	for (i = 1; !error && i <= count; i++) {
		queue_work_on(this_cpu, system_highpri_wq, &nesting_work);
		flush_work(&nesting_work);
		sleep_until(SECOND, i);
	}
	return error ?: edu_unclaim(ALONE);
}

const struct scenario interrupt_scenarios[] = {
	{ "device", play_device },
	{ "unhandled", play_unhandled },
	{ "shared", play_shared },
	{ "threaded", play_threaded },
	{ "threaded_afar", play_threaded_afar },
	{ "blind_spot", play_blind_spot },
	{ "tasklet", play_tasklet },
	{ "long_tasklet", play_long_tasklet },
	{ "hrtimer", play_hrtimer },
	{ "ipi", play_ipi },
	{ "nested", play_nested },
	{},
};
