#include "model/merge.h"

#include <string.h>

void kt_merge_deinit(struct kt_merge *merge)
{
	kt_vec_each(lane, &merge->lanes) {
		for (size_t i = lane->first; i < lane->events.count; i++)
			free(lane->events.at[i].detail);
		kt_vec_free(&lane->events);
	}
	kt_vec_free(&merge->lanes);
	kt_vec_free(&merge->heap);
	kt_vec_free(&merge->cpu_times);
	free(merge->lent);
}

static bool make_room(struct kt_lane *lane)
{
	size_t waiting = lane->events.count - lane->first;

	if (lane->events.count < lane->events.capacity)
		return true;
	if (!lane->first || lane->first < waiting / 2)
		return kt_vec_reserve(&lane->events, lane->events.count + 1);
	memmove(lane->events.at, lane->events.at + lane->first, waiting * sizeof(struct kt_event));
	lane->events.count = waiting;
	lane->first = 0;
	return true;
}

bool kt_merge_push(struct kt_merge *merge, uint32_t number, const struct kt_event *event)
{
	struct kt_lane *lane = kt_vec_reach(&merge->lanes, number);
	struct kt_event *place;

	if (!lane || !kt_vec_reach(&merge->cpu_times, event->cpu) || !make_room(lane) ||
	    !kt_vec_reserve(&merge->heap, merge->lanes.count)) {
		free(event->detail);
		return false;
	}
	place = &lane->events.at[lane->events.count++];
	for (; place > &lane->events.at[lane->first] && place[-1].time > event->time; place--)
		*place = place[-1];
	*place = *event;
	merge->heap_is_current = false;
	return true;
}

static bool before(const struct kt_merge_head *a, const struct kt_merge_head *b)
{
	return a->time < b->time || (a->time == b->time && a->lane < b->lane);
}

static void sink(struct kt_merge *merge, size_t at, struct kt_merge_head head)
{
	struct kt_merge_head *heap = merge->heap.at;

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		child += child + 1 < merge->heap.count && before(&heap[child + 1], &heap[child]);
		if (!before(&heap[child], &head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static void build_heap(struct kt_merge *merge)
{
	merge->heap.count = 0;
	for (uint32_t number = 0; number < merge->lanes.count; number++) {
		const struct kt_lane *lane = &merge->lanes.at[number];

		if (lane->first < lane->events.count)
			merge->heap.at[merge->heap.count++] =
				(struct kt_merge_head){ lane->events.at[lane->first].time, number };
	}
	for (size_t at = merge->heap.count / 2; at-- > 0;)
		sink(merge, at, merge->heap.at[at]);
	merge->heap_is_current = true;
}

static const struct kt_event *pop(struct kt_merge *merge)
{
	struct kt_merge_head head = merge->heap.at[0];
	struct kt_lane *lane = &merge->lanes.at[head.lane];
	const struct kt_event *event = &lane->events.at[lane->first++];

	if (lane->first < lane->events.count)
		head.time = event[1].time;
	else
		head = merge->heap.at[--merge->heap.count];
	sink(merge, 0, head);
	if (merge->lent)
		free(merge->lent);
	merge->lent = event->detail;
	return event;
}

const struct kt_event *kt_merge_next(struct kt_merge *merge, uint64_t complete)
{
	if (!merge->heap_is_current)
		build_heap(merge);
	while (merge->heap.count && merge->heap.at[0].time <= complete) {
		const struct kt_event *event = pop(merge);
		uint64_t *cpu_time = &merge->cpu_times.at[event->cpu];

		if (event->type != KT_EVENT_EDGE && event->type != KT_EVENT_SAMPLE)
			return event;
		if (event->time >= *cpu_time) {
			*cpu_time = event->time;
			return event;
		}
		/* Without the edges that start and stop a CPU's stream, more would be lost. */
		if (event->type == KT_EVENT_EDGE && event->kind >= KT_EDGE_OPEN)
			return event;
		merge->late++;
	}
	return NULL;
}
