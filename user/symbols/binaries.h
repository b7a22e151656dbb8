/*
 * Follows processes and their mappings, and opens the very files that they mapped. Any other file
 * at such a path, like a newer build or the host's in place of a container's, is refused.
 */
#ifndef KT_SYMBOLS_BINARIES_H
#define KT_SYMBOLS_BINARIES_H

#include "symbols/binary.h"
#include "symbols/boot.h"
#include "symbols/carried.h"

#define KT_OUT_OF_DESCRIPTORS \
	"some programs have no symbols: too many open files; raise the limit with ulimit -n"

/* What there is of one object. Its descriptors are open for as long as the set. */
struct kt_opened {
	bool tried;
	struct kt_binary binary;
	struct kt_jit_source jit;
	uint64_t successor; /* Once it has been overwritten: the generation that stands for what is
			       there. */
};

struct kt_binaries {
	struct kt_tasks tasks;
	const struct kt_boot *boot; /* These two are NULL when live. */
	struct kt_carried *carried;
	const char *symfs; /* May be NULL. */
	KT_VEC(struct kt_opened) opened; /* By object. */
	uint64_t now; /* The time of the last event. */
	uint32_t sampled_tid; /* Of the last sample. */
	bool out_of_descriptors;
};

void kt_binaries_init(struct kt_binaries *binaries, const struct kt_boot *boot,
		      struct kt_carried *carried, const char *symfs);
void kt_binaries_deinit(struct kt_binaries *binaries);

/*
 * Give it every event, samples too. A file that was overwritten in place becomes a new object, by
 * a change to its mapping's generation. Fails only for lack of memory.
 */
bool kt_binaries_event(struct kt_binaries *binaries, const struct kt_event *event);

/*
 * Opens the region's object, unless that has been tried. Live, do so at its first sample, while
 * `pid` is likely still there. It is lent until the next call, and NULL when memory runs out.
 */
const struct kt_opened *kt_binaries_open(struct kt_binaries *binaries, uint32_t pid,
					 const struct kt_region *region);

#endif
