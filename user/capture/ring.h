/* Reads the ring buffer of a perf event. The kernel writes the head, and the reader the tail. */
#ifndef KT_CAPTURE_RING_H
#define KT_CAPTURE_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A record's size is 16 bits. */
#define KT_RECORD_WORDS (65536 / sizeof(uint64_t))

struct kt_ring {
	struct perf_event_mmap_page *page;
	size_t size;
	uint64_t head;
	uint64_t tail;
	uint64_t damaged; /* Times that the rest was skipped. */
};

/* `size` is a power of two, and at least a page. Sets errno on failure. */
bool kt_ring_map(struct kt_ring *ring, int fd, size_t size);
void kt_ring_unmap(struct kt_ring *ring);

/* Records between begin and end stay in place; one that wraps is put together in `scratch`. */
void kt_ring_begin(struct kt_ring *ring);
const struct perf_event_header *kt_ring_next(struct kt_ring *ring,
					     uint64_t scratch[KT_RECORD_WORDS]);
void kt_ring_end(struct kt_ring *ring);

#endif
