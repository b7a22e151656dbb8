/*
 * Numbers the places in code that samples hit, and names them later. A file is opened at its first
 * sample, while its process is likely still there. Its symbols are read only when names are due,
 * one file at a time, and are not kept.
 */
#ifndef KT_SYMBOLS_FRAMES_H
#define KT_SYMBOLS_FRAMES_H

#include "model/catalog.h"
#include "model/tasks.h"
#include "symbols/kallsyms.h"

#define KT_KERNEL_OBJECT "[kernel]"

/* Equal texts are the same pointer. */
struct kt_frame {
	const char *function; /* NULL until it is named. */
	const char *object;
};

struct kt_frames {
	const struct kt_tasks *tasks;
	struct kt_kallsyms *kallsyms;
	struct kt_catalog *catalog;
	const char *symfs;
	struct kt_intern places;
	KT_VEC(struct kt_frame) frames;
	size_t named;
	KT_VEC(int) files; /* By object: its descriptor plus one, or 0. */
};

void kt_frames_deinit(struct kt_frames *frames);

/* Each gives a frame's number, or KT_NONE when memory runs out. */
uint32_t kt_frames_kernel(struct kt_frames *frames, uint64_t address);
uint32_t kt_frames_user(struct kt_frames *frames, uint32_t pid, uint64_t address);
/* A frame that stands for a handler that no sample could see. */
uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work);

/* Names every frame. Fails only for lack of memory. */
bool kt_frames_name(struct kt_frames *frames);

#endif
