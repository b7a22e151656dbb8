/* Finds the functions that a chunk's samples hit, and all that their JITs make; each becomes an
 * item, once. */
#ifndef KT_RECORDING_NAMER_H
#define KT_RECORDING_NAMER_H

#include "recording/chunk.h"

struct kt_named_object {
	struct kt_hit_object hit;
	bool loaded;
	struct kt_symtab table;
	struct kt_jit_reader jit;
};

/* All zeros but for the first is the state at the start. */
struct kt_namer {
	struct kt_kallsyms *kallsyms;
	KT_VEC(struct kt_named_object) objects; /* By their numbers in the recording. */
	KT_VEC(uint32_t) numbers; /* Those, by the chunks' numbers; 0, the kernel's, for none. */
	struct kt_intern paths;
	struct kt_intern keys;
	size_t table_bytes;
	struct kt_intern written;
};

void kt_namer_deinit(struct kt_namer *namer);
/* Adds to `items`, and gives the writer the build ids. Fails only for lack of memory. */
bool kt_namer_name(struct kt_namer *namer, struct kt_chunk *chunk, struct kt_buffer *items,
		   struct kt_writer *writer);

#endif
