/*
 * One CPU's cpu-clock timer, as far as its samples give it away.
 *
 * The timer falls due on a fixed grid, and cannot fire while a hard IRQ runs. A sample that fell
 * due there is taken late and shows the interrupted code, and any more that fell due are skipped.
 * No sample is ever early, so the earliest ones fix the grid, and the grid then tells how many
 * samples each hard IRQ held back.
 */
#ifndef KT_ANALYSIS_TICKS_H
#define KT_ANALYSIS_TICKS_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a timer of which nothing is known yet. */
struct kt_ticks {
	uint64_t due; /* When the next sample would be stamped, if nothing held it back. */
	uint64_t lead; /* How long before that its interrupt would begin. */
	uint32_t held; /* Of the ticks since the last sample, those that fell in a hard IRQ. */
	uint32_t free; /* And those that did not. */
	uint32_t window; /* Samples since the grid was last checked for lateness. */
	uint64_t least_late;
	uint64_t least_late_lead;
};

/* A hard IRQ has ended. Returns the number of ticks that fell in it. */
uint32_t kt_ticks_irq(struct kt_ticks *ticks, uint64_t period, uint64_t begin, uint64_t end);

/*
 * A sample was stamped in a timer interrupt that began at `begin`. Returns the ticks that this very
 * interrupt held back. `*genuine` is false if all that the sample stands for fell in hard IRQs.
 */
uint32_t kt_ticks_sample(struct kt_ticks *ticks, uint64_t period, uint64_t begin, uint64_t stamp,
			 bool *genuine);

#endif
