/*
 * The way of live perf records into the merge: as events, or whole for a recorder. Their
 * identifiers are their events' numbers from 1, and their counters are gains.
 */
#ifndef KT_CAPTURE_FEED_H
#define KT_CAPTURE_FEED_H

#include "capture/unwinding.h"
#include "model/merge.h"

/* All zeros but for the first two is the state at the start. */
struct kt_feed {
	struct kt_merge *merge;
	bool whole_records;
	KT_VEC(struct kt_layouts) layouts; /* By event. */
	struct kt_unwinding *unwinding; /* NULL unless there are stacks to unwind. */
	int64_t shift; /* From CLOCK_MONOTONIC to the records' clock. */
	struct kt_buffer made;
	struct kt_buffer unwound;
};

void kt_feed_deinit(struct kt_feed *feed);

/* These fail only for lack of memory. A record of time 0 tells of what was there at the start. */
bool kt_feed_record(struct kt_feed *feed, struct kt_record *record);
/*
 * Says that all records up to `drained` are in, and lowers `*complete` to the time up to which they
 * are in the merge. With UINT64_MAX it waits for that.
 */
bool kt_feed_advance(struct kt_feed *feed, uint64_t drained, uint64_t *complete);

#endif
