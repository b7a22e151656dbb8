/*
 * A flight recorder: it keeps a recorder's latest chunks as they are, and writes those around each
 * firing to a file. Files may overlap. One is written at a time, by a thread that has the reel to
 * itself, while new chunks join its end. Times are by the clock of the recording.
 */
#ifndef KT_RECORDING_FLIGHT_H
#define KT_RECORDING_FLIGHT_H

#include "recording/excerpt.h"

struct kt_flight_options {
	uint64_t last_ns;
	uint64_t after_ns;
	uint32_t max_files;
	size_t max_bytes; /* Of the chunks; twice that while a file is written. */
	/* Both are called by the recorder's thread; the second once, when the bytes first bind. */
	void (*on_file)(void *context, const struct kt_excerpt *excerpt);
	void (*on_full)(void *context, uint64_t kept_ns);
	void *context;
};

struct kt_flight;

/* NULL when memory runs out. */
struct kt_flight *kt_flight_create(const struct kt_flight_options *options);
void kt_flight_destroy(struct kt_flight *flight);

/* The heading must stay until it stops. Fails only for lack of memory. */
bool kt_flight_start(struct kt_flight *flight, struct kt_heading *heading);
/* Waits for a file that is being written. */
void kt_flight_stop(struct kt_flight *flight);

/* Takes the chunk, which must list all that its samples hit. */
void kt_flight_add(struct kt_flight *flight, struct kt_chunk *chunk);
/* At most this many of the latest chunks are still needed. */
size_t kt_flight_chunks(const struct kt_flight *flight);
/* Whether a file waits for a chunk that ends at that time. */
bool kt_flight_wants(const struct kt_flight *flight, uint64_t time);

/*
 * The firing joins the file whose time is still running, unless that has one of the same trigger.
 * `*taken` is false if it would need a file too many. Fails only for lack of memory.
 */
bool kt_flight_fire(struct kt_flight *flight, const struct kt_firing *firing, bool *taken);
/* `*enough` is set once the last file is written. */
bool kt_flight_tick(struct kt_flight *flight, bool *enough, struct kt_error *error);
/* After the last chunk: writes the files that are due, with as much as there is. */
bool kt_flight_finish(struct kt_flight *flight, struct kt_error *error);

#endif
