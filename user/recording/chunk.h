/* A stretch of a recording, on its way from the thread that drains the rings to the one that
 * writes. */
#ifndef KT_RECORDING_CHUNK_H
#define KT_RECORDING_CHUNK_H

#include "analysis/profile.h"
#include "recording/edges.h"

/* A mapped file that samples have hit. */
struct kt_hit_object {
	uint32_t number;
	struct kt_object object; /* Its path lasts as long as the recorder. */
	struct kt_opened opened; /* Its descriptors are the recorder's. */
};

/* From the start of the recording. */
struct kt_totals {
	uint64_t lost[KT_LOSSES];
	struct kt_marks marks;
};

struct kt_chunk {
	struct kt_chunk *next;
	uint64_t time;
	uint64_t reach;
	struct kt_totals totals;
	struct kt_buffer tasks; /* The perf records that are not samples. */
	struct kt_buffer names; /* Items that the others refer to. */
	struct kt_buffer items;
	struct kt_buffer samples;
	KT_VEC(struct kt_packed_edges *) edges;
	KT_VEC(struct kt_hit_object) objects; /* These two are new in this chunk. */
	KT_VEC(struct kt_place) places;
	bool kernel_changed;
};

static inline size_t kt_chunk_size(const struct kt_chunk *chunk)
{
	return chunk->tasks.count + chunk->names.count + chunk->items.count + chunk->samples.count +
	       chunk->edges.count * KT_BATCH_MAX;
}

static inline void kt_chunk_destroy(struct kt_chunk *chunk)
{
	if (!chunk)
		return;
	kt_buffer_free(&chunk->tasks);
	kt_buffer_free(&chunk->names);
	kt_buffer_free(&chunk->items);
	kt_buffer_free(&chunk->samples);
	kt_vec_each(packed, &chunk->edges)
		free(*packed);
	kt_vec_free(&chunk->edges);
	kt_vec_free(&chunk->objects);
	kt_vec_free(&chunk->places);
	free(chunk);
}

#endif
