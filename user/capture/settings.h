/* How the user wants samples taken, and the attrs that come of it. */
#ifndef KT_CAPTURE_SETTINGS_H
#define KT_CAPTURE_SETTINGS_H

#include "capture/opener.h"

#define KT_USUAL_HZ 997
#define KT_HIGHEST_HZ UINT32_MAX /* Whatever the kernel allows. */
#define KT_USUAL_COPY 8192
/* With the rest of a sample, it must fit in a record. */
#define KT_COPY_MAX 65528

struct kt_sampler_plan {
	const struct kt_specs *specs; /* NULL or empty for the best measure of CPU time. */
	bool off_cpu; /* Also the time that threads are blocked. */
	bool only_names; /* No samples at all: just the records of tasks. */
	uint32_t hz; /* Both are 0 unless they were chosen. */
	uint64_t period;
	bool stacks;
	bool kernel_frames_only;
	uint32_t copy_size; /* Of the user stack, to unwind it; 0 for frame pointers. */
	bool keep_copies; /* They are passed on as they are. */
	bool data_addresses;
	uint64_t branches; /* As branch_sample_type. */
	uint64_t ring_bytes; /* 0 to go by the rate. */
	bool other_clock;
	int clock;
	bool paused;
	bool may_pause;
	struct kt_targets targets;
	struct kt_cpus cpus;
};

/* `leader` is the first event of its group, and may be the same. */
struct perf_event_attr kt_sampling_attr(const struct kt_sampler_plan *plan,
					const struct kt_spec *spec, const struct kt_spec *leader);
/* That of an event that counts nothing, and reports tasks and their mappings. */
struct perf_event_attr kt_tracking_attr(const struct kt_sampler_plan *plan);
/* Its samples' once they are unwound. */
struct perf_event_attr kt_unwound_attr(struct perf_event_attr attr);

#endif
