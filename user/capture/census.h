/*
 * Lists what is stuck, and so has no edges: threads that have been starved, or hung in a work item,
 * since before tracing began, and work items that are queued and have not started.
 */
#ifndef KT_CAPTURE_CENSUS_H
#define KT_CAPTURE_CENSUS_H

#include "capture/names.h"
#include "model/tally.h"

/* All zeros is an empty one. */
struct kt_census {
	struct kt_names *names;
	struct kt_map
		threads; /* By kt_thread_key(). A thread leaves when it is first seen to move. */
	uint64_t opened;
	uint64_t taken;
	uint64_t counted;
};

/* Just after KT_CUT_OPEN, whose time is `now`. */
bool kt_census_init(struct kt_census *census, struct kt_names *names, uint64_t now,
		    struct kt_error *error);
void kt_census_deinit(struct kt_census *census);

/* The thread has a slot, or had one. Its wait until it got that goes to the tally. */
bool kt_census_forget(struct kt_census *census, const struct kt_thread_reading *reading,
		      struct kt_tally *tally);
/* After a cut, when every thread that has a slot or has ended has been forgotten. */
bool kt_census_read(struct kt_census *census, struct kt_tally *tally, struct kt_error *error);

#endif
