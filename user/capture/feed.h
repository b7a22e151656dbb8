/* The way of live perf records into the merge: as events, or whole for a recorder. */
#ifndef KT_CAPTURE_FEED_H
#define KT_CAPTURE_FEED_H

#include "model/merge.h"
#include "perfdata/record.h"

struct kt_feed {
	struct kt_merge *merge;
	bool whole_records;
	struct kt_codec codec;
	struct kt_buffer made;
};

/* `record` is `bytes`, decoded. These fail only for lack of memory. */
bool kt_feed_record(struct kt_feed *feed, uint32_t lane, const char *bytes,
		    const struct kt_record *record);
/* One that the kernel did not write. */
bool kt_feed_made_up(struct kt_feed *feed, uint32_t lane, const struct kt_record *record);

#endif
