/* The state of a recording that is being read, and the way of its records into the merge. */
#ifndef KT_RECORDING_INTAKE_H
#define KT_RECORDING_INTAKE_H

#include "perfdata/stacks.h"
#include "recording/follower.h"
#include "recording/order.h"
#include "recording/own.h"
#include "recording/shelf.h"
#include "recording/source.h"

/* An event whose samples give just an edge, or are just held, and have all that takes at fixed
 * offsets. */
struct kt_shortcut {
	uint64_t id;
	const struct kt_tap *tap; /* NULL if they are held. */
	const struct kt_attr *attr;
	uint32_t least_size;
	uint8_t time_at, cpu_at, pid_at, raw_at;
};

struct kt_recording {
	struct kt_file *file;
	struct kt_catalog *catalog;
	struct kt_kallsyms *kallsyms;
	struct kt_recording_plan plan;
	struct kt_contents contents;
	struct kt_boot boot;
	struct kt_carried carried;
	struct kt_stack_table stacks;
	struct kt_sampling sampling;
	KT_VEC(struct kt_sampled_event) events;
	KT_VEC(uint32_t) sampled_as; /* By attr: its samples' event, or KT_NONE. */

	struct kt_map last_counts;

	struct kt_merge merge;
	struct kt_shelf shelf;
	struct kt_order order;
	bool in_file_order; /* Only its samples have times, so the file's order is all there is. */
	bool done;
	struct kt_own *own;
	uint32_t batches; /* The number of their attr, or KT_NONE. */
	struct kt_taps taps;
	struct kt_shortcut shortcuts[KT_RECENT_IDS];
	struct kt_follower follower;
	size_t named; /* Of the catalog's works. */
	struct oracle_bpf *oracle; /* Or NULL. */

	bool has_samples;
	bool has_kernel_frames;
	uint64_t first;
	uint64_t last;
	uint64_t lost_in_records;
	uint64_t lost_in_totals;
	uint64_t unknown_records;
	uint64_t stray_samples;
};

/* Fills in `sampling`, `events` and `sampled_as` from the plan. */
bool kt_choose_samples(struct kt_recording *recording, struct kt_error *error);
/* Once all that is complete has been taken: reads on, until more is or a block of records is in. */
bool kt_intake(struct kt_recording *recording, struct kt_error *error);

#endif
