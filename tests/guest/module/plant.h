/*
 * A module for test guests only: it plants kernel work of known length, and times that itself.
 *
 * Writing "SCENARIO COUNT MICROSECONDS" to /proc/ktplant plays one on the writer's CPU, which must
 * be pinned. Reading gives what was measured since, as JSON.
 */
#ifndef KTPLANT_H
#define KTPLANT_H

#include <linux/interrupt.h>
#include <linux/kernel.h>
#include <linux/timekeeping.h>

/* One for each role in a scenario. */
enum role { MAIN, SECOND, THIRD, ROLES };

struct meter {
	u64 count;
	u64 wall_ns;
	u64 self_ns;
	u64 wait_ns;
	u64 held_ns;
	u64 asleep_ns;
	u64 in_thread; /* Runs of an interrupt handler that the kernel forced into a thread. */
	u64 asked; /* When the next run was asked for. */
	u64 began;
	u64 ended;
};

struct scenario {
	const char *name;
	int (*play)(int count);
};

extern struct meter meters[ROLES];
extern u64 length_ns;
extern int this_cpu, other_cpu;
/* Each ends with a NULL name. */
extern const struct scenario interrupt_scenarios[], work_scenarios[], storm_scenarios[];

#define now() ktime_get_mono_fast_ns()

/* Spins with interrupts off, so that all of the time is the caller's own. Returns that time. */
u64 burn(u64 ns);
void begin(enum role role);
void end(enum role role);
/* Begins, burns and ends. */
void run(enum role role, u64 ns);

/* Until the role has had that many runs, and a little longer. */
void sleep_until(enum role role, u64 count);

/* QEMU's edu devices. The first two share a line, and the third has MSI. */
enum edu_device { QUIET, SHARING, ALONE, DEVICES };

int find_devices(void);
int edu_irq(enum edu_device device);
/* Requests its line, and steers that to this_cpu. */
int edu_claim(enum edu_device device, irq_handler_t top, irq_handler_t bottom, unsigned long flags,
	      const char *name);
/* Returns 0. */
int edu_unclaim(enum edu_device device);
void edu_raise(enum edu_device device);
/* Until the role has had one more run. */
void edu_raise_and_spin(enum edu_device device, enum role role);
/* Takes a handler's second argument. */
void edu_acknowledge(void *edu);

/* These acknowledge, and run as MAIN for length_ns: IRQ_HANDLED, IRQ_NONE and IRQ_WAKE_THREAD. */
irqreturn_t edu_handle(int irq, void *edu);
irqreturn_t edu_disown(int irq, void *edu);
irqreturn_t edu_top_half(int irq, void *edu);
/* These run as SECOND: for half of length_ns with IRQ_NONE, and for twice it with IRQ_HANDLED. */
irqreturn_t edu_decline(int irq, void *edu);
irqreturn_t edu_bottom_half(int irq, void *edu);

#endif
