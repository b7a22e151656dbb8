#include "analysis/ticks.h"

#include "shared/compiler.h"

#define WINDOW 32
/* After this many ticks outside interrupts with no sample, the timer has stopped. */
#define SILENCE 100

/* Passes the ticks due up to `time`, and returns how many. */
static uint32_t pass(struct kt_ticks *ticks, uint64_t period, uint64_t time)
{
	uint64_t count = ticks->due > time ? 0 : (time - ticks->due) / period + 1;

	ticks->due += count * period;
	return count;
}

uint32_t kt_ticks_irq(struct kt_ticks *ticks, uint64_t period, uint64_t begin, uint64_t end)
{
	uint32_t held;

	if (!ticks->due || ticks->due > end + ticks->lead)
		return 0;
	ticks->free += pass(ticks, period, begin + ticks->lead);
	if (ticks->free > SILENCE) {
		*ticks = (struct kt_ticks){ 0 };
		return 0;
	}
	held = pass(ticks, period, end + ticks->lead);
	ticks->held += held;
	return held;
}

/* A timer that was restarted has another phase, which shows as all samples being late. */
static void check_phase(struct kt_ticks *ticks, uint64_t late, uint64_t lead)
{
	if (!ticks->window++ || late < ticks->least_late) {
		ticks->least_late = late;
		ticks->least_late_lead = lead;
	}
	if (ticks->window == WINDOW) {
		ticks->due += ticks->least_late;
		ticks->lead = ticks->least_late_lead;
		ticks->window = 0;
	}
}

uint32_t kt_ticks_sample(struct kt_ticks *ticks, uint64_t period, uint64_t begin, uint64_t stamp,
			 bool *genuine)
{
	uint64_t lead = kt_elapsed(begin, stamp);
	uint32_t held = 0;

	if (ticks->due) {
		/* The margin is for the jitter of an interrupt that began on time. */
		uint64_t on_time = begin + 2 * ticks->lead;

		ticks->free += pass(ticks, period, on_time < stamp ? on_time : stamp);
		held = pass(ticks, period, stamp);
	}
	*genuine = ticks->free || !(ticks->held + held);
	if (ticks->free + ticks->held + held && stamp + period >= ticks->due) {
		/* Only a sample that nothing held back says where the grid is. */
		if (!(ticks->held + held))
			check_phase(ticks, stamp + period - ticks->due, lead);
	} else {
		*ticks = (struct kt_ticks){ .due = stamp + period, .lead = lead };
	}
	ticks->held = ticks->free = 0;
	return held;
}
