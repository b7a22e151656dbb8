/*
 * Makes a recording of a live source's events. It gathers them into chunks of at most half a
 * second, each of which can be read without the ones that follow it.
 */
#ifndef KT_RECORDING_RECORDER_H
#define KT_RECORDING_RECORDER_H

#include "analysis/trigger.h"
#include "capture/live.h"
#include "recording/flight.h"

struct kt_recorder_options {
	const char *path;
	bool compress;
	uint64_t size_limit; /* 0 for none. */
	const char *kallsyms;
	const char *symfs;
	const struct kt_filter *filter; /* Its threads alone are sampled. */
	struct kt_catalog *catalog;
	/* For a flight recorder, the chunks go to it and not to a file, and these see the spans. */
	struct kt_flight *flight;
	struct kt_triggers *triggers;
};

struct kt_recorder;

/* Nothing that has the path is touched before the first chunk is written. */
struct kt_recorder *kt_recorder_create(const struct kt_recorder_options *options,
				       struct kt_error *error);
void kt_recorder_destroy(struct kt_recorder *recorder);

/* Before the source starts, which must give whole records. */
bool kt_recorder_prepare(struct kt_recorder *recorder, const struct kt_live_plan *plan,
			 struct kt_live *live, struct kt_error *error);
/* Samples from before `start` are left out. */
void kt_recorder_start(struct kt_recorder *recorder, uint64_t start);
/* So are those after `end`. Fails only for lack of memory. */
bool kt_recorder_event(struct kt_recorder *recorder, const struct kt_event *event, uint64_t end);
/* After each poll, once its events are in. `*enough` is set when no more will fit. */
bool kt_recorder_tick(struct kt_recorder *recorder, bool *enough, struct kt_error *error);
/* By the clock of the recording. */
uint64_t kt_recorder_now(const struct kt_recorder *recorder);
/* `last` is the last cut's tally. A flight recorder leaves `recorded` as it is. */
bool kt_recorder_finish(struct kt_recorder *recorder, const struct kt_tally *last,
			struct kt_recorded *recorded, struct kt_error *error);

#endif
