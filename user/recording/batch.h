/*
 * ktoll's own part of a recording: samples of a made-up tracepoint, each with one zstd frame of
 * edges or of items. docs/format.md describes it; any change to it is a new version.
 */
#ifndef KT_RECORDING_BATCH_H
#define KT_RECORDING_BATCH_H

#include <zstd.h>

#include "perfdata/writer.h"

#define KT_FORMAT_VERSION 1
/* Unpacked. Even if it does not shrink, it fits a record. */
#define KT_BATCH_MAX 60000

/* What is true of a whole recording. The low bits are what its catalog lacks. */
enum {
	KT_TRAIT_LACKS = 0xffff,
	KT_TRAIT_THINNED = 1 << 16, /* Some of the first event's samples are left out. */
	KT_TRAIT_COMMAND = 1 << 17,
	KT_TRAIT_FOLLOWED = 1 << 18, /* Every sample is of the command. */
	KT_TRAIT_NO_EDGES = 1 << 19,
};

enum kt_batch_kind { KT_BATCH_ITEMS, KT_BATCH_EDGES };

struct kt_batch {
	enum kt_batch_kind kind;
	uint64_t time; /* No edge in it is later. */
	struct kt_bytes bytes;
};

/* A recording is written in chunks, and each has one of these in the index. */
struct kt_index_entry {
	uint64_t time; /* It holds the events up to here. */
	uint64_t reach; /* When the oldest span or wait began that ended in it, or outlasted it. */
	uint64_t offset;
	uint64_t names_end; /* What comes before this offset is needed to read later chunks. */
};

/* The event of the batches, which is a recording's last. It states the version. */
struct kt_new_event kt_batch_event(const struct perf_event_attr *of_samples, unsigned int traits);
struct kt_new_tracepoint kt_batch_format(void);
/* 0 for any other event. */
unsigned int kt_batch_version(const struct perf_event_attr *attr);
unsigned int kt_batch_traits(const struct perf_event_attr *attr);

/* Adds its record. `parts` are the ends of stretches that compress better apart, and end with 0. */
void kt_batch_write(ZSTD_CCtx *zstd, const struct kt_codec *codec, uint64_t id,
		    const struct kt_batch *batch, const uint32_t *parts, struct kt_buffer *records);
/* The batch's bytes go to `room`. */
bool kt_batch_read(ZSTD_DCtx *zstd, const struct kt_record *record, char room[KT_BATCH_MAX],
		   struct kt_batch *batch, struct kt_error *error);

#endif
