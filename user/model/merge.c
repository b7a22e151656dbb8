#include "model/merge.h"

#include <malloc.h>
#include <string.h>

#include "base/util.h"

static void take_back(struct kt_merge *merge)
{
	while (merge->lent.count)
		free(merge->lent.at[--merge->lent.count]);
}

void kt_merge_deinit(struct kt_merge *merge)
{
	kt_vec_each(lane, &merge->lanes) {
		for (size_t i = lane->first; i < lane->events.count; i++)
			free(kt_event_detail(&lane->events.at[i]));
		kt_vec_free(&lane->events);
	}
	kt_vec_free(&merge->lanes);
	kt_vec_free(&merge->heap);
	kt_vec_free(&merge->cpu_times);
	kt_vec_free(&merge->spare);
	take_back(merge);
	kt_vec_free(&merge->lent);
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
	    !kt_vec_reserve(&merge->heap, merge->lanes.count) || !kt_vec_reserve(&merge->lent, 1)) {
		free(kt_event_detail(event));
		return false;
	}
	place = &lane->events.at[lane->events.count++];
	for (; place > &lane->events.at[lane->first] && place[-1].time > event->time; place--)
		*place = place[-1];
	*place = *event;
	merge->bytes += malloc_usable_size(kt_event_detail(event));
	lane->rank = number;
	lane->has_details = true;
	merge->heap_is_current = false;
	return true;
}

static bool before(const struct kt_merge *merge, const struct kt_merge_head *a,
		   const struct kt_merge_head *b)
{
	return a->time < b->time || (a->time == b->time &&
				     merge->lanes.at[a->lane].rank < merge->lanes.at[b->lane].rank);
}

KT_INLINE void sink(struct kt_merge *merge, size_t at, struct kt_merge_head head)
{
	struct kt_merge_head *heap = merge->heap.at;

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		child += child + 1 < merge->heap.count &&
			 before(merge, &heap[child + 1], &heap[child]);
		if (!before(merge, &heap[child], &head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static void add_head(struct kt_merge *merge, struct kt_merge_head head)
{
	size_t at = merge->heap.count++;

	for (; at && before(merge, &head, &merge->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.at[at] = merge->heap.at[(at - 1) / 2];
	merge->heap.at[at] = head;
}

static void build_heap(struct kt_merge *merge)
{
	merge->heap.count = 0;
	for (uint32_t number = 0; number < merge->lanes.count; number++) {
		const struct kt_lane *lane = &merge->lanes.at[number];

		if (lane->first < lane->events.count)
			add_head(merge, (struct kt_merge_head){ lane->events.at[lane->first].time,
								number });
	}
	merge->heap_is_current = true;
}

/* Lends that many events of the lane at the top of the heap. */
KT_INLINE struct kt_event *pop(struct kt_merge *merge, size_t count)
{
	struct kt_merge_head head = merge->heap.at[0];
	struct kt_lane *lane = &merge->lanes.at[head.lane];
	struct kt_event *events = &lane->events.at[lane->first];

	lane->first += count;
	if (lane->first < lane->events.count)
		head.time = events[count].time;
	else
		head = merge->heap.at[--merge->heap.count];
	sink(merge, 0, head);
	for (size_t i = 0; lane->has_details && i < count; i++)
		if (kt_event_detail(&events[i])) {
			merge->lent.at[merge->lent.count++] = events[i].detail;
			merge->bytes -= malloc_usable_size(events[i].detail);
		}
	return events;
}

const struct kt_event *kt_merge_next(struct kt_merge *merge, uint64_t complete)
{
	if (!merge->heap_is_current)
		build_heap(merge);
	while (kt_merge_has(merge, complete)) {
		const struct kt_event *event = (take_back(merge), pop(merge, 1));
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

static bool widen(struct kt_merge *merge, struct kt_lane *lane)
{
	size_t before = lane->events.capacity;

	if (!kt_vec_reserve(&lane->events, lane->events.count + 1))
		return false;
	merge->bytes += (lane->events.capacity - before) * sizeof(struct kt_event);
	return true;
}

static bool start_run(struct kt_merge *merge, uint64_t time)
{
	uint32_t number = merge->spare.count ? merge->spare.at[--merge->spare.count] :
					       merge->lanes.count;
	struct kt_lane *lane = kt_vec_reach(&merge->lanes, number);

	merge->open = NULL;
	if (!lane || !kt_vec_reserve(&merge->heap, merge->lanes.count) ||
	    !kt_vec_reserve(&merge->spare, merge->lanes.count) ||
	    !kt_vec_reserve(&merge->lent, KT_RUN_EVENTS))
		return false;
	lane->first = lane->events.count = 0;
	if (!widen(merge, lane))
		return false;
	lane->has_details = false;
	lane->rank = merge->runs++;
	add_head(merge, (struct kt_merge_head){ time, number });
	merge->open = lane;
	return true;
}

bool kt_merge_open_run(struct kt_merge *merge, uint64_t time)
{
	merge->open_room = 0;
	if ((!merge->open || time < merge->open_time ||
	     merge->open->events.count == KT_RUN_EVENTS) &&
	    !start_run(merge, time))
		return false;
	if (!widen(merge, merge->open))
		return false;
	merge->open_room =
		MIN(merge->open->events.capacity, KT_RUN_EVENTS) - merge->open->events.count;
	return true;
}

bool kt_merge_append(struct kt_merge *merge, const struct kt_event *event)
{
	struct kt_event *place = kt_merge_place(merge, event->time);

	if (!place) {
		free(kt_event_detail(event));
		return false;
	}
	*place = *event;
	if (kt_event_detail(event)) {
		merge->open->has_details = true;
		merge->bytes += malloc_usable_size(event->detail);
	}
	return true;
}

/* Up to `most` events of the oldest lane, as far as no other lane has an older one. */
KT_INLINE size_t take_run(struct kt_merge *merge, uint64_t complete, size_t most,
			  struct kt_event **events)
{
	const struct kt_merge_head *heap = merge->heap.at;
	struct kt_lane *lane = &merge->lanes.at[heap->lane];
	const struct kt_event *run = &lane->events.at[lane->first];
	size_t count = 1, left = lane->events.count - lane->first;

	for (size_t child = 1; child < MIN(merge->heap.count, 3); child++)
		complete = MIN(complete,
			       heap[child].time -
				       (merge->lanes.at[heap[child].lane].rank < lane->rank));
	most = MIN(most, left);
	if (run[most - 1].time <= complete)
		count = most;
	while (count < most && run[count].time <= complete)
		count++;
	if (count == left) {
		merge->spare.at[merge->spare.count++] = heap->lane;
		if (lane == merge->open)
			merge->open = NULL, merge->open_room = 0;
	}
	*events = pop(merge, count);
	return count;
}

size_t kt_merge_take(struct kt_merge *merge, uint64_t complete, struct kt_event **events)
{
	size_t count = 0;

	take_back(merge);
	while (count < KT_GATHERED_EVENTS && kt_merge_has(merge, complete)) {
		size_t more = take_run(merge, complete,
				       count ? KT_GATHERED_EVENTS - count : KT_RUN_EVENTS, events);

		if (!count && more >= KT_GATHERED_EVENTS / 8)
			return more;
		for (size_t i = 0; i < more; i++)
			merge->gathered[count++] = (*events)[i];
	}
	*events = merge->gathered;
	return count;
}
