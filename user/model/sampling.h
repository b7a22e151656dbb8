/* How a profile's samples were taken. */
#ifndef KT_MODEL_SAMPLING_H
#define KT_MODEL_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

/* perf's name for the time that threads are blocked. */
#define KT_OFF_CPU_EVENT "offcpu-time"

enum kt_event_role {
	KT_ROLE_COUNTER, /* Its samples can fall inside a hard IRQ. */
	KT_ROLE_CLOCK, /* A timer, whose periods are nanoseconds. */
	KT_ROLE_OFF_CPU, /* A thread leaves its CPU, and the sample weighs the time until it is
			    back. */
	KT_ROLE_NONE, /* Its samples are not wanted. */
};

struct kt_sampled_event {
	const char *name;
	uint32_t hz; /* 0 if it went by a period. */
	enum kt_event_role role;
	bool is_cpu_time; /* Its samples stand for time; those of others, for their periods. */
};

struct kt_sampling {
	const struct kt_sampled_event *events;
	uint32_t event_count;
	/* The first event's period, if that is a timer of whole CPUs and no sample is left out. */
	uint64_t grid_ns;
	bool stacks;
	bool kernel_frames_only;
	bool of_command; /* The kernel followed the command, so every sample is of that. */
	bool foreign; /* They are from another tool's recording. */
	bool has_data_addresses;
	bool has_branches;
};

/* The first event with that role, or UINT32_MAX. */
static inline uint32_t kt_sampling_find(const struct kt_sampling *sampling, enum kt_event_role role)
{
	for (uint32_t i = 0; i < sampling->event_count; i++)
		if (sampling->events[i].role == role)
			return i;
	return UINT32_MAX;
}

#endif
