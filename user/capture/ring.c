#include "capture/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool kt_ring_map(struct kt_ring *ring, int fd, size_t size)
{
	void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return false;
	*ring = (struct kt_ring){ .page = page, .size = size };
	return true;
}

void kt_ring_unmap(struct kt_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	ring->page = NULL;
}

void kt_ring_begin(struct kt_ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *kt_ring_next(struct kt_ring *ring,
					     uint64_t scratch[KT_RECORD_WORDS])
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t offset = ring->tail & (ring->size - 1), room = ring->size - offset;
	/* Records are multiples of eight bytes, so a header never wraps. */
	const struct perf_event_header *record = (const void *)(data + offset);

	if (ring->tail == ring->head)
		return NULL;
	/* Old kernels let threads that end at once write over each other's counts. */
	if (record->size < sizeof(*record) || record->size > ring->head - ring->tail)
		return ring->tail = ring->head, ring->damaged++, NULL;
	ring->tail += record->size;
	if (record->size <= room)
		return record;
	memcpy(mempcpy(scratch, record, room), data, record->size - room);
	return (const void *)scratch;
}

void kt_ring_end(struct kt_ring *ring)
{
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
