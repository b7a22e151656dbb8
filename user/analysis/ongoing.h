/* What has yet to end in a replay. No event after `now` may have come. */
#ifndef KT_ANALYSIS_ONGOING_H
#define KT_ANALYSIS_ONGOING_H

#include "analysis/replay.h"

/*
 * Tells of each span as if it ended now. A task's wait is a turn of no length, and a turn in
 * progress has no wait. Softirqs and work items that have yet to start are left out.
 */
bool kt_ongoing_each(struct kt_replay *replay, uint64_t now,
		     bool (*each)(void *context, const struct kt_span *span), void *context);
/* Adds to the tally's list of what is unfinished. Fails only for lack of memory. */
bool kt_ongoing_list(const struct kt_replay *replay, uint64_t now, struct kt_tally *tally);

#endif
