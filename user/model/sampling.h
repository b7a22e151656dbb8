/* How a profile's samples were taken. */
#ifndef KT_MODEL_SAMPLING_H
#define KT_MODEL_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

struct kt_sampled_event {
	const char *name;
	uint32_t hz; /* 0 if it went by a period. */
	bool exact; /* Its samples can fall inside a hard IRQ. */
};

struct kt_sampling {
	uint32_t hz;
	bool stacks;
	bool kernel_frames_only;
	/* Follow this process and its descendants, from its exec; 0 for whole CPUs. */
	uint32_t pid;
	bool hardware; /* CPU cycles; otherwise cpu-clock, which cannot see hard IRQs. */
	bool user_only;
	bool thinned; /* Some threads' samples were left out of the recording. */
	/* Another tool's recording has these, in place of the one event above. */
	const struct kt_sampled_event *events;
	uint32_t event_count;
};

static inline struct kt_sampled_event kt_sampling_event(const struct kt_sampling *sampling,
							uint32_t number)
{
	if (sampling->events)
		return sampling->events[number];
	return (struct kt_sampled_event){ sampling->hardware ? "cycles" : "cpu-clock", sampling->hz,
					  sampling->hardware };
}

#endif
