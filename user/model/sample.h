/* One sample. Whatever it points to lies in the same allocation. */
#ifndef KT_MODEL_SAMPLE_H
#define KT_MODEL_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * A stack that is not whole ends in one of these, in memory and in recordings. No code can have
 * such an address.
 */
#define KT_STACK_CUT 0x8000006b746f6c00ULL /* It is deeper than what was copied or walked. */
#define KT_STACK_BROKEN (KT_STACK_CUT + 1) /* The code does not tell where its caller is. */
#define KT_STACK_EARLIER (KT_STACK_CUT + 2) /* The thread was blocked before sampling began. */

/* Of a stack that ktoll unwinds or shows, with its mark. */
#define KT_FRAMES_MAX 1024

static inline bool kt_is_stack_mark(uint64_t address)
{
	return address - KT_STACK_CUT <= KT_STACK_EARLIER - KT_STACK_CUT;
}

/* A thread's user registers, and the top of its stack. */
struct kt_stack_copy {
	uint64_t abi;
	uint64_t mask; /* Which registers there are, by perf's numbers. */
	uint64_t registers[64];
	bool full; /* The stack may go on. */
	uint32_t size;
	char bytes[];
};

/* What one event of a group has counted since the last sample. */
struct kt_count {
	uint64_t id;
	uint64_t gain;
	uint32_t event; /* KT_NONE if it is not wanted. */
};

struct kt_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

#define KT_BRANCH_MISPREDICTED 1

/* Below a stack's kernel frames come its user frames. Both run from the leaf to the root. */
struct kt_sample {
	uint32_t pid;
	uint32_t tid;
	uint64_t period;
	uint64_t data_address;
	struct kt_stack_copy *copy; /* NULL unless it is still to be unwound. */
	struct kt_count *counts; /* If there are any, they stand in for `event` and `period`. */
	struct kt_branch *branches;
	uint16_t count_count;
	uint16_t branch_count;
	uint32_t event; /* Which of the sampled events it is of. */
	uint32_t kernel_frames;
	uint32_t frames;
	uint64_t addresses[];
};

#endif
