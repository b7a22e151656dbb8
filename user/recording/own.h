/* Reads the batches of a recording that ktoll made, and trusts none of their numbers. */
#ifndef KT_RECORDING_OWN_H
#define KT_RECORDING_OWN_H

#include "model/merge.h"
#include "model/sampling.h"
#include "model/tally.h"
#include "perfdata/file.h"
#include "recording/edges.h"
#include "symbols/carried.h"

#define KT_OWN_SLICE 512

struct kt_own {
	struct kt_catalog *catalog;
	struct kt_carried *carried;
	struct kt_merge *merge;
	struct kt_sampled_event *events; /* To be named. */
	size_t event_count;
	ZSTD_DCtx *zstd;
	/* From the recording's numbers to the catalog's and the carried tables'. */
	KT_VEC(uint32_t) works;
	KT_VEC(uint32_t) cgroups;
	KT_VEC(uint32_t) objects;
	uint64_t start;
	uint64_t end;
	/* All edges up to here have come. A chunk's other events come before them. */
	uint64_t whole;
	bool ended; /* The last chunk is whole. */
	KT_VEC(struct kt_unfinished) unfinished;

	/* A seek reads just the names of the chunks before its target. */
	const struct kt_index_entry *index;
	size_t passed;
	size_t target;
	uint64_t data_end;
	bool skipping;
	bool seating;

	char bytes[KT_BATCH_MAX];
	struct kt_edge_unpacker unpacker;
	struct kt_event slice[KT_OWN_SLICE];
	size_t given;
	size_t sliced;
};

/* NULL when memory runs out. */
struct kt_own *kt_own_create(struct kt_catalog *catalog, struct kt_carried *carried,
			     struct kt_merge *merge);
void kt_own_destroy(struct kt_own *own);

/* Items go to the catalog and the merge. Take all edges of a batch before the next. */
bool kt_own_batch(struct kt_own *own, const struct kt_record *record, struct kt_error *error);

static inline bool kt_own_has_edges(const struct kt_own *own)
{
	return own->given < own->sliced || own->unpacker.next < own->unpacker.count;
}

/* Some of the batch's edges, or of the merge's events that come before them. */
bool kt_own_take(struct kt_own *own, struct kt_event **events, size_t *count,
		 struct kt_error *error);

/* Leaves out what it can of the time before `start`, if the file has an index. */
void kt_own_seek(struct kt_own *own, struct kt_file *file, uint64_t start);
/* When the records give out: goes on to the next stretch of a seek. False if there is none. */
bool kt_own_go_on(struct kt_own *own, struct kt_records *records);

#endif
