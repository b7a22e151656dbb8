/*
 * A batch of edges, of all CPUs and in time order. Most edges repeat an earlier one but for their
 * time, so each is a number in the batch's own list of distinct edges, and a step in time. The low
 * and high bytes of both lie in four planes, which compress well and decode with no branch.
 */
#ifndef KT_RECORDING_EDGES_H
#define KT_RECORDING_EDGES_H

#include "model/event.h"
#include "recording/batch.h"

#define KT_EDGE_PLANES 4
#define KT_BATCH_EDGES_MAX (KT_BATCH_MAX / KT_EDGE_PLANES)
#define KT_DISTINCT_MAX (KT_BATCH_MAX / 16)
#define KT_DISTINCT_PLACES 8192

/* An edge without its time. */
struct kt_distinct {
	uint64_t id;
	uint64_t rest;
};

/* All zeros is an empty batch. */
struct kt_edge_packer {
	uint64_t first;
	uint64_t last;
	uint64_t latest;
	uint32_t count;
	uint32_t long_count;
	uint32_t distinct_count;
	uint16_t places[KT_DISTINCT_PLACES]; /* A hash table of numbers plus one. */
	uint8_t planes[KT_EDGE_PLANES][KT_BATCH_EDGES_MAX];
	uint64_t longs[KT_BATCH_MAX / 8];
	struct kt_distinct distinct[KT_DISTINCT_MAX];
};

struct kt_packed_edges {
	uint64_t time;
	uint32_t size;
	uint32_t parts[KT_EDGE_PLANES + 1];
	char bytes[KT_BATCH_MAX];
};

/* False if that has filled the batch. */
bool kt_edge_packer_add(struct kt_edge_packer *packer, const struct kt_event *edge);
/* Leaves the packer empty. */
void kt_edge_packer_take(struct kt_edge_packer *packer, struct kt_packed_edges *packed);

struct kt_edge_unpacker {
	uint64_t time;
	uint32_t next;
	uint32_t count;
	uint32_t distinct_count;
	const uint8_t *planes;
	struct kt_cursor longs;
	struct kt_event
		distinct[KT_DISTINCT_MAX]; /* The caller checks them, and may change them. */
};

/* The bytes must stay until all edges are out. Both are false for a damaged batch. */
bool kt_edge_unpacker_start(struct kt_edge_unpacker *unpacker, struct kt_bytes bytes);
/* Gives up to `*count` edges, and sets that to how many. */
bool kt_edge_unpacker_read(struct kt_edge_unpacker *unpacker, struct kt_event *edges,
			   size_t *count);

#endif
