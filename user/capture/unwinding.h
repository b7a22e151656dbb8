/*
 * Unwinds stacks on a thread of its own, so that reading a large program keeps nobody from the
 * rings. All perf records pass through it, since it must know each process's mappings. They come
 * out in time order, and with no user registers or stack memory.
 *
 * When the thread falls behind, copies are cut short, and then left out. Only then are samples
 * lost.
 */
#ifndef KT_CAPTURE_UNWINDING_H
#define KT_CAPTURE_UNWINDING_H

#include "perfdata/record.h"

/* An event's records as the kernel writes them, and as they are passed on. */
struct kt_layouts {
	struct kt_codec taken;
	struct kt_codec given;
};

/* The event of a live record. Any other than a sample has the layout of the first. */
static inline uint32_t kt_record_number(const char *bytes)
{
	return kt_record_type(bytes, false) == PERF_RECORD_SAMPLE ?
		       kt_load(bytes + KT_RECORD_HEADER_SIZE, 8, false) - 1 :
		       0;
}

struct kt_unwinding;

/* The layouts, by event, must stay in place. `symfs` may be NULL. */
struct kt_unwinding *kt_unwinding_create(const struct kt_layouts *layouts, const char *symfs,
					 struct kt_error *error);
void kt_unwinding_destroy(struct kt_unwinding *unwinding);

/* These fail only for lack of memory. The first may change the record. */
bool kt_unwinding_add(struct kt_unwinding *unwinding, struct kt_record *record);
/*
 * Hands over what was added, which is all up to `drained`. Replaces `unwound` with the records that
 * are done, which are all up to `*reached`. With UINT64_MAX it waits for the last.
 */
bool kt_unwinding_exchange(struct kt_unwinding *unwinding, uint64_t drained,
			   struct kt_buffer *unwound, uint64_t *reached);

/* How many copies were cut or left out. */
uint64_t kt_unwinding_shortened(const struct kt_unwinding *unwinding);

#endif
