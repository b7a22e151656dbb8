/* How a profile's samples were taken. */
#ifndef KT_MODEL_SAMPLING_H
#define KT_MODEL_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

struct kt_sampling {
	uint32_t hz;
	bool stacks;
	bool kernel_frames_only;
	uint32_t
		pid; /* Follow this process and its descendants, from its exec; 0 for whole CPUs. */
	bool hardware; /* CPU cycles; otherwise cpu-clock, which cannot see hard IRQs. */
	bool user_only;
};

static inline const char *kt_sampling_event(const struct kt_sampling *sampling)
{
	return sampling->hardware ? "cycles" : "cpu-clock";
}

#endif
