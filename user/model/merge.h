/*
 * Puts the events of many lanes into one time order. A lane is almost in order already: an
 * interrupt can come between a record's stamp and its writing.
 *
 * The caller says up to what time the lanes are complete, so an empty lane holds nothing up, and
 * the merge keeps only what is newer than that. An event that comes after a later one of its own
 * CPU has left would break the nesting; it is dropped and counted. Events that only name things
 * are never too late.
 */
#ifndef KT_MODEL_MERGE_H
#define KT_MODEL_MERGE_H

#include "base/vec.h"
#include "model/event.h"

struct kt_lane {
	KT_VEC(struct kt_event) events;
	size_t first;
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
	void *lent;
	uint64_t late;
};

void kt_merge_deinit(struct kt_merge *merge);

/* Takes the event's detail, even when it fails for lack of memory. Ties keep their lane's order. */
bool kt_merge_push(struct kt_merge *merge, uint32_t lane, const struct kt_event *event);

/* The oldest event up to `complete`, lent until the next call on the merge; or NULL. */
const struct kt_event *kt_merge_next(struct kt_merge *merge, uint64_t complete);

#endif
