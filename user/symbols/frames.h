/*
 * Numbers the places in code that samples hit, and names them later. Live, a file is opened at its
 * first sample, while its process is likely still there. Its symbols are read only when names are
 * due, one file at a time, and are kept only on request.
 */
#ifndef KT_SYMBOLS_FRAMES_H
#define KT_SYMBOLS_FRAMES_H

#include "model/catalog.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"

/* A space is an object's number, or one of these. */
enum { KT_SPACE_KERNEL = -1, KT_SPACE_UNMAPPED = -2, KT_SPACE_INFERRED = -3, KT_SPACE_MARK = -4 };

/*
 * Code in a jitdump is told apart by time, in eras of 67 ms. A place that was two functions between
 * its first and its last sample gets neither's name.
 */
#define KT_ERA_SHIFT 26

struct kt_sampled_times {
	uint64_t first;
	uint64_t last;
};

struct kt_place {
	int32_t space;
	uint32_t era;
	uint64_t offset;
};

/* What views tell apart. Equal texts are the same pointer. */
struct kt_site {
	const char *function;
	const char *object;
	const char *location; /* A source line or an address, if one was asked for and is known. */
};

/* A place has a site for each inlined function, and last one for the function that holds them. */
struct kt_frame {
	uint32_t site;
	uint32_t outer; /* The place of the others in `outer_sites`, where KT_NONE ends them; or 0.
			 */
};

#define KT_INLINED_MAX 64

struct kt_naming {
	bool mangled;
	bool inlined;
	bool lines;
	bool addresses;
	bool often; /* Names are due at each sample, so files' symbols are kept. */
};

struct kt_hit_file {
	uint32_t pid;
	struct kt_region region; /* The last that a new place was in. */
};

struct kt_recent_frame {
	uint64_t address;
	uint32_t layout;
	uint32_t frame_plus_one;
};

#define KT_RECENT_FRAMES 8192

/* The first four are given, and the rest starts as zeros. */
struct kt_frames {
	struct kt_binaries *binaries;
	struct kt_kallsyms *kallsyms; /* NULL if the places are only to be listed. */
	struct kt_catalog *catalog;
	struct kt_naming naming;

	struct kt_intern places;
	KT_VEC(struct kt_hit_file) files; /* By object. */
	struct kt_map times; /* Of the places that have an era. */
	struct kt_recent_frame *recent;
	struct kt_symtab passing; /* Kernel functions that came while sampling, and may be gone. */

	KT_VEC(struct kt_frame) frames; /* Of the places that are named. */
	KT_VEC(uint32_t) outer_sites;
	struct kt_intern sites;
	KT_VEC(struct kt_space *) spaces; /* Those that are kept, by object. */
};

void kt_frames_deinit(struct kt_frames *frames);

/* In place of kt_binaries_event(). These fail only for lack of memory. */
bool kt_frames_event(struct kt_frames *frames, const struct kt_event *event);

/* Gives the numbers of the sample's first `depth` frames. */
bool kt_frames_of_sample(struct kt_frames *frames, const struct kt_sample *sample, uint32_t depth,
			 uint32_t *numbers);
/* Gives those of a branch's source and target. */
bool kt_frames_of_branch(struct kt_frames *frames, uint32_t pid, const struct kt_branch *branch,
			 uint32_t numbers[2]);
/* A frame that stands for a handler that no sample could see, or KT_NONE. */
uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work);

/* The same for the mark of a stack that is not whole. */
uint32_t kt_frames_mark(struct kt_frames *frames, uint64_t mark);

/* Names every frame. */
bool kt_frames_name(struct kt_frames *frames);
void kt_frames_drop_symbols(struct kt_frames *frames);

static inline const struct kt_place *kt_frames_place(const struct kt_frames *frames,
						     uint32_t number)
{
	return kt_intern_at(&frames->places, number);
}

static inline const struct kt_site *kt_frames_site(const struct kt_frames *frames, uint32_t number)
{
	return kt_intern_at(&frames->sites, number);
}

/* A file's name without its folder, or what stands for memory that has none. */
const char *kt_object_title(const struct kt_object *object);

#endif
