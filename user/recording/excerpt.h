/* Writes some of a flight recorder's chunks as a recording of their own. */
#ifndef KT_RECORDING_EXCERPT_H
#define KT_RECORDING_EXCERPT_H

#include "analysis/trigger.h"
#include "recording/trail.h"

/* A flight recorder's chunks, and the trail of those that went before the first. */
struct kt_reel {
	struct kt_trail trail;
	struct kt_chunk *first;
	size_t chunks_gone;
	size_t bytes_gone;
};

/* Moves the first chunk to the trail. Fails only for lack of memory. */
bool kt_reel_advance(struct kt_reel *reel);

struct kt_excerpt {
	struct kt_excerpt *next;
	KT_VEC(struct kt_firing) firings; /* There is at least one. */
	uint64_t from; /* What is wanted. */
	uint64_t until;
	struct kt_chunk *last; /* The chunk that it ends with, once that is known. */
	const char *why_short; /* NULL if it has all that was wanted, and was ever there. */
	/* These are of the file that it became. */
	uint32_t number;
	struct kt_recorded recorded;
};

/*
 * Writes the reel from its first chunk to the excerpt's last, and reads no later one. If they do
 * not fit, the reel advances until they do, or until the first firing is in the file's middle.
 * The file gets the first free number above the excerpt's.
 */
bool kt_excerpt_write(struct kt_excerpt *excerpt, struct kt_reel *reel, struct kt_heading *heading,
		      struct kt_error *error);

#endif
