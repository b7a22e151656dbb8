/*
 * Numbers the places in code that samples hit, and names them later. Live, a file is opened at its
 * first sample, while its process is likely still there. Its symbols are read only when names are
 * due, one file at a time, and are not kept.
 */
#ifndef KT_SYMBOLS_FRAMES_H
#define KT_SYMBOLS_FRAMES_H

#include "model/catalog.h"
#include "symbols/carried.h"
#include "symbols/kallsyms.h"

/* A space is an object's number, or one of these. */
enum { KT_SPACE_KERNEL = -1, KT_SPACE_UNMAPPED = -2, KT_SPACE_INFERRED = -3 };

struct kt_place {
	int64_t space;
	uint64_t offset;
};

/* Equal texts are the same pointer. */
struct kt_frame {
	const char *function; /* NULL until it is named. */
	const char *object;
};

struct kt_hit_file {
	int fd_plus_one;
	struct kt_region region; /* The last that a new place was in. */
};

struct kt_frames {
	const struct kt_tasks *tasks;
	struct kt_kallsyms *kallsyms;
	struct kt_carried *carried; /* NULL when live. */
	struct kt_catalog *catalog;
	const char *symfs;
	struct kt_intern places;
	KT_VEC(struct kt_frame) frames;
	size_t named;
	KT_VEC(struct kt_hit_file) files; /* By object. */
};

void kt_frames_deinit(struct kt_frames *frames);

/* Each gives a frame's number, or KT_NONE when memory runs out. */
uint32_t kt_frames_of_sample(struct kt_frames *frames, const struct kt_sample *sample,
			     uint32_t index);
/* A frame that stands for a handler that no sample could see. */
uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work);

/* Names every frame. Fails only for lack of memory. */
bool kt_frames_name(struct kt_frames *frames);

static inline const struct kt_place *kt_frames_place(const struct kt_frames *frames,
						     uint32_t number)
{
	return kt_intern_at(&frames->places, number);
}

#endif
