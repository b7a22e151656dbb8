/*
 * Turns the edge rings and the notices into events. The rings are read in place and never wake
 * the reader, so a quiet CPU's edges arrive without that CPU being disturbed.
 */
#ifndef KT_CAPTURE_STREAM_H
#define KT_CAPTURE_STREAM_H

#include "capture/names.h"
#include "model/merge.h"

/* Among events of one time, those of a lower lane leave the merge first. */
enum { KT_LANE_PAST, KT_LANE_NOTICES, KT_LANE_CLUES, KT_LANE_CPUS };
#define KT_LANE_SAMPLES KT_LEVELS

static inline uint32_t kt_lane(uint32_t cpu, uint32_t level)
{
	return KT_LANE_CPUS + cpu * (KT_LEVELS + 1) + level;
}

struct kt_stream {
	struct kt_probes *probes;
	struct kt_names *names;
	struct kt_merge *merge;
	uint64_t notices_dropped;
};

/* Announces every thread in the table, as of `time`. These three fail only for lack of memory. */
bool kt_stream_announce_all(struct kt_stream *stream, uint64_t time);
bool kt_stream_clue(struct kt_stream *stream, const struct kt_clue *clue);
bool kt_stream_notice(struct kt_stream *stream, const struct kt_notice *notice);
/* Takes the edges from before `until`. */
bool kt_stream_drain(struct kt_stream *stream, uint64_t until);

/* After a drain: restarts the CPUs that found a ring full, and makes up for lost notices. */
bool kt_stream_mend(struct kt_stream *stream, struct kt_error *error);

#endif
