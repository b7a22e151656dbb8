#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "plant.h"

struct meter meters[ROLES];
u64 length_ns;
int this_cpu, other_cpu;

u64 burn(u64 ns)
{
	unsigned long flags;
	u64 start, spent;

	local_irq_save(flags);
	start = now();
	do
		spent = now() - start;
	while (spent < ns);
	local_irq_restore(flags);
	return spent;
}

void begin(enum role role)
{
	struct meter *meter = &meters[role];

	meter->began = now();
	if (meter->asked)
		meter->wait_ns += meter->began - meter->asked;
	meter->asked = 0;
}

void end(enum role role)
{
	struct meter *meter = &meters[role];

	meter->ended = now();
	meter->wall_ns += meter->ended - meter->began;
	smp_store_release(&meter->count, meter->count + 1);
}

void run(enum role role, u64 ns)
{
	begin(role);
	meters[role].self_ns += burn(ns);
	end(role);
}

void sleep_until(enum role role, u64 count)
{
	do
		usleep_range(500, 1000);
	while (smp_load_acquire(&meters[role].count) < count);
}

static const struct scenario *find_in(const struct scenario *scenario, const char *name)
{
	while (scenario->name && strcmp(scenario->name, name))
		scenario++;
	return scenario->name ? scenario : NULL;
}

static ssize_t play(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	const struct scenario *scenario;
	char line[64] = "", name[32];
	int count, us;

	if (size >= sizeof(line) || copy_from_user(line, from, size) ||
	    sscanf(line, "%31s %d %d", name, &count, &us) != 3)
		return -EINVAL;
	scenario = find_in(interrupt_scenarios, name)	 ?:
			   find_in(work_scenarios, name) ?:
							   find_in(storm_scenarios, name);
	if (!scenario)
		return -EOPNOTSUPP;
	memset(meters, 0, sizeof(meters));
	length_ns = us * NSEC_PER_USEC;
	this_cpu = raw_smp_processor_id();
	other_cpu = cpumask_any_but(cpu_online_mask, this_cpu);
	return scenario->play(count) ?: size;
}

static int show(struct seq_file *out, void *unused)
{
	struct meter *meter;

	for (meter = meters; meter < meters + ROLES; meter++)
		seq_printf(out,
			   "%c{\"count\":%llu,\"wall_ns\":%llu,\"self_ns\":%llu,\"wait_ns\":%llu,"
			   "\"held_ns\":%llu,\"asleep_ns\":%llu,\"in_thread\":%llu}",
			   meter == meters ? '[' : ',', meter->count, meter->wall_ns,
			   meter->self_ns, meter->wait_ns, meter->held_ns, meter->asleep_ns,
			   meter->in_thread);
	seq_puts(out, "]\n");
	return 0;
}

static int open(struct inode *inode, struct file *file)
{
	return single_open(file, show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = open,
	.proc_read = seq_read,
	.proc_write = play,
	.proc_release = single_release,
};

/* It has no exit function, so it stays until the guest ends. */
static int __init start(void)
{
	return find_devices() ?: proc_create("ktplant", 0600, NULL, &operations) ? 0 : -ENOMEM;
}

module_init(start);
MODULE_DESCRIPTION("Plants kernel work of known length, for the tests of ktoll");
MODULE_LICENSE("Dual BSD/GPL");
