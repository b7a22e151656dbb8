/*
 * Puts the events of many lanes into one time order. The caller says up to what time the lanes are
 * complete, so an empty lane holds nothing up, and the merge keeps only what is newer than that.
 *
 * A merge is used in one of two ways. Live, each ring has a numbered lane that is almost in order
 * already: an interrupt can come between a record's stamp and its writing. From a file, events are
 * appended as they come, and the merge starts a lane wherever time steps back.
 */
#ifndef KT_MODEL_MERGE_H
#define KT_MODEL_MERGE_H

#include "base/vec.h"
#include "model/event.h"

/* The most that an appended lane holds, and so that kt_merge_take() then gives. */
#define KT_RUN_EVENTS 1024
/* Short runs are copied together, to be given out as one. */
#define KT_GATHERED_EVENTS 256

struct kt_lane {
	KT_VEC(struct kt_event) events;
	size_t first;
	uint64_t rank; /* Among events of one time, those of a lower rank leave first. */
	bool has_details;
};

struct kt_merge_head {
	uint64_t time;
	uint32_t lane;
};

/* All zeros is an empty merge. */
struct kt_merge {
	KT_VEC(struct kt_lane) lanes;
	KT_VEC(struct kt_merge_head) heap;
	KT_VEC(uint64_t) cpu_times;
	bool heap_is_current;
	KT_VEC(void *) lent;
	uint64_t late;
	/* For appending. */
	struct kt_lane *open;
	uint64_t open_time;
	size_t open_room;
	uint64_t runs;
	size_t bytes; /* Of the lanes, and of the details in them. */
	KT_VEC(uint32_t) spare;
	struct kt_event gathered[KT_GATHERED_EVENTS];
};

void kt_merge_deinit(struct kt_merge *merge);

/* Takes the event's detail, even when it fails for lack of memory. Ties keep their lane's order. */
bool kt_merge_push(struct kt_merge *merge, uint32_t lane, const struct kt_event *event);
/*
 * The oldest event up to `complete`, lent until the next call on the merge; or NULL. An edge or a
 * sample that comes after a later one of its own CPU has left would break the nesting; it is
 * dropped and counted. Events that only name things are never too late.
 */
const struct kt_event *kt_merge_next(struct kt_merge *merge, uint64_t complete);

bool kt_merge_open_run(struct kt_merge *merge, uint64_t time);

/* The place for an event of that time, to be filled at once. NULL when memory runs out. */
static inline struct kt_event *kt_merge_place(struct kt_merge *merge, uint64_t time)
{
	if (KT_RARELY(!merge->open_room || time < merge->open_time) &&
	    !kt_merge_open_run(merge, time))
		return NULL;
	merge->open_room--;
	merge->open_time = time;
	return &merge->open->events.at[merge->open->events.count++];
}

/* As kt_merge_push(). Ties keep the order of appending. */
bool kt_merge_append(struct kt_merge *merge, const struct kt_event *event);
/* The time of the oldest event that was appended, or UINT64_MAX. */
static inline uint64_t kt_merge_oldest(const struct kt_merge *merge)
{
	return merge->heap.count ? merge->heap.at[0].time : UINT64_MAX;
}

static inline bool kt_merge_has(const struct kt_merge *merge, uint64_t complete)
{
	return merge->heap.count && merge->heap.at[0].time <= complete;
}

/* The oldest events up to `complete`, lent until the next call on the merge. None is dropped. */
size_t kt_merge_take(struct kt_merge *merge, uint64_t complete, struct kt_event **events);

#endif
