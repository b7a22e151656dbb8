/*
 * Writes a recording's chunks on a thread of its own, so that reading symbols, compressing and a
 * slow disk keep nobody from the rings. A chunk is written whole or not at all, with its symbols
 * first. Once one does not fit, the recording ends before it.
 */
#ifndef KT_RECORDING_SCRIBE_H
#define KT_RECORDING_SCRIBE_H

#include "recording/namer.h"

#define KT_NO_THREAD "cannot start the thread that writes; raise ulimit -u"

enum kt_stop { KT_STOP_NOT, KT_STOP_SIZE_LIMIT, KT_STOP_DISK, KT_STOP_FAILED };

/* What all of one recorder's files have in common. */
struct kt_heading {
	const char *path;
	bool compress;
	uint64_t size_limit;
	KT_VEC(struct kt_new_event) events; /* The last is that of the batches. */
	struct kt_buffer formats;
	struct kt_kallsyms kallsyms; /* For one scribe at a time. */
};

struct kt_recorded {
	uint64_t bytes;
	uint64_t duration_ns;
	const char *why_early; /* NULL unless it had to stop. */
	struct kt_totals totals;
};

/* All zeros is a scribe that is not open. */
struct kt_scribe {
	const struct kt_heading *heading;
	struct kt_writer writer;
	struct kt_namer namer;
	struct kt_codec batch_codec;
	ZSTD_CCtx *zstd;
	struct kt_buffer records;
	struct kt_buffer items;
	uint64_t start; /* Of the first chunk. */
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

/* The heading needs only its path so far. */
bool kt_scribe_open(struct kt_scribe *scribe, struct kt_heading *heading, struct kt_error *error);
bool kt_scribe_begin(struct kt_scribe *scribe, struct kt_error *error);
/* For a caller that has a thread of its own, and that publishes the file. False once it stops. */
bool kt_scribe_write(struct kt_scribe *scribe, struct kt_chunk *chunk);

/* Otherwise, once it has begun. From here on only its thread touches the file. */
bool kt_scribe_start(struct kt_scribe *scribe, struct kt_error *error);
/* Takes the chunk. It waits if too much is queued. */
void kt_scribe_send(struct kt_scribe *scribe, struct kt_chunk *chunk);
enum kt_stop kt_scribe_stop(struct kt_scribe *scribe);

/* Waits for what is queued, and finishes the file. */
bool kt_scribe_finish(struct kt_scribe *scribe, struct kt_recorded *recorded,
		      struct kt_error *error);
void kt_scribe_deinit(struct kt_scribe *scribe);

#endif
