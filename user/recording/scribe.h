/*
 * Writes a recording's chunks on a thread of its own, so that reading symbols, compressing and a
 * slow disk keep nobody from the rings. A chunk is written whole or not at all, with its symbols
 * first. Once one does not fit, the recording ends before it.
 */
#ifndef KT_RECORDING_SCRIBE_H
#define KT_RECORDING_SCRIBE_H

#include "recording/namer.h"

enum kt_stop { KT_STOP_NOT, KT_STOP_SIZE_LIMIT, KT_STOP_DISK, KT_STOP_FAILED };

struct kt_scribe {
	struct kt_writer writer;
	struct kt_namer namer;
	bool compress;
	uint64_t size_limit;
	struct kt_codec batch_codec;
	ZSTD_CCtx *zstd;
	struct kt_buffer records;
	uint64_t batch_id;
	uint64_t time; /* These two are of the last chunk that was written. */
	struct kt_totals totals;

	bool started;
	pthread_t thread;
	pthread_mutex_t lock; /* Of the rest. */
	pthread_cond_t changed;
	struct kt_chunk *first;
	struct kt_chunk **last;
	size_t queued_bytes;
	bool closing;
	enum kt_stop stop;
	struct kt_error error;
};

/* Once the writer has begun. From here on only the scribe touches it. */
bool kt_scribe_start(struct kt_scribe *scribe, const struct perf_event_attr *of_batches,
		     uint64_t id, struct kt_error *error);
/* Takes the chunk. It waits if too much is queued. */
void kt_scribe_send(struct kt_scribe *scribe, struct kt_chunk *chunk);
enum kt_stop kt_scribe_stop(struct kt_scribe *scribe);
/* Waits for what is queued, and finishes the file. */
bool kt_scribe_finish(struct kt_scribe *scribe, struct kt_error *error);
void kt_scribe_deinit(struct kt_scribe *scribe);

#endif
