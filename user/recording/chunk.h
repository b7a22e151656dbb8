/* A stretch of a recording, on its way from the thread that drains the rings to the one that
 * writes. */
#ifndef KT_RECORDING_CHUNK_H
#define KT_RECORDING_CHUNK_H

#include "analysis/profile.h"
#include "recording/edges.h"

/* A mapped file that samples have hit. */
struct kt_hit_object {
	uint32_t number;
	struct kt_object object; /* Its path is the chunk's. */
	struct kt_opened opened; /* Its descriptors are the recorder's. */
};

/* From the start of the recording. */
struct kt_totals {
	uint64_t lost[KT_LOSSES];
	struct kt_marks marks;
};

/* A thread whose last sample is of its leaving a CPU. */
struct kt_sleeper {
	uint32_t pid;
	uint32_t tid;
};

/* What a chunk leaves to the next one. Only a flight recorder's chunks have all of it. */
struct kt_leavings {
	struct kt_buffer ending; /* The items that would end a recording here. */
	KT_VEC(uint64_t) sums; /* By event, of the counters in samples. */
	KT_VEC(struct kt_sleeper) sleepers;
};

struct kt_chunk {
	struct kt_chunk *next;
	uint64_t start;
	uint64_t time;
	uint64_t reach;
	struct kt_totals totals;
	struct kt_buffer tasks; /* The perf records that are not samples. */
	struct kt_buffer names; /* Items that the others refer to. */
	struct kt_buffer items;
	struct kt_buffer samples;
	KT_VEC(struct kt_packed_edges *) edges;
	KT_VEC(struct kt_hit_object) objects; /* Of these two, those that were not yet listed. */
	KT_VEC(struct kt_place) places;
	struct kt_intern paths;
	bool kernel_changed;
	struct kt_leavings leavings;
};

static inline size_t kt_chunk_size(const struct kt_chunk *chunk)
{
	size_t size = chunk->tasks.count + chunk->names.count + chunk->items.count +
		      chunk->samples.count + chunk->objects.count * sizeof(struct kt_hit_object) +
		      chunk->places.count * sizeof(struct kt_place) +
		      chunk->leavings.sleepers.count * sizeof(struct kt_sleeper);

	kt_vec_each(packed, &chunk->edges)
		size += (*packed)->size;
	return size;
}

/* Empties the packer into the chunk. Fails only for lack of memory. */
static inline bool kt_chunk_seal_edges(struct kt_chunk *chunk, struct kt_edge_packer *packer)
{
	struct kt_packed_edges *packed;

	if (!packer->count)
		return true;
	packed = malloc(sizeof(*packed));
	if (!packed)
		return false;
	kt_edge_packer_take(packer, packed);
	packed = realloc(packed, offsetof(struct kt_packed_edges, bytes) + packed->size) ?: packed;
	if (kt_vec_push(&chunk->edges, packed))
		return true;
	free(packed);
	return false;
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
	kt_intern_clear(&chunk->paths);
	kt_buffer_free(&chunk->leavings.ending);
	kt_vec_free(&chunk->leavings.sums);
	kt_vec_free(&chunk->leavings.sleepers);
	free(chunk);
}

#endif
