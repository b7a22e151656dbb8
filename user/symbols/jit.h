/*
 * The functions that a process compiles for itself, from its jitdump or else its perf map. Both
 * files grow while it runs, and it may use an address again for another function.
 */
#ifndef KT_SYMBOLS_JIT_H
#define KT_SYMBOLS_JIT_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/map.h"

struct kt_jit_function {
	uint64_t start;
	uint64_t size;
	uint64_t time; /* Of its loading. A perf map does not tell, and has 0. */
	size_t name;
	uint64_t reach; /* The highest end up to here, once they are sorted. */
};

/* All zeros is an empty table. */
struct kt_jit_table {
	KT_VEC(struct kt_jit_function) functions;
	struct kt_buffer names;
	size_t sorted;
};

void kt_jit_table_clear(struct kt_jit_table *table);
bool kt_jit_table_add(struct kt_jit_table *table, uint64_t start, uint64_t size, uint64_t time,
		      const char *name);
/* What was loaded there last by that time, or else first after it; or NULL. */
const char *kt_jit_table_find(struct kt_jit_table *table, uint64_t address, uint64_t time);

/* Where a process's files are. Each descriptor is -1 if there is none. */
struct kt_jit_source {
	int fd;
	bool is_dump;
	/* For a perf map that is yet to be made. */
	int root;
	uint32_t pid; /* As the process knows it. */
	uint32_t owner; /* Besides root; KT_NONE for anyone. */
	int64_t started; /* In seconds since 1970. An older map is another process's. */
};

#define KT_NO_JIT_SOURCE ((struct kt_jit_source){ .fd = -1, .root = -1 })

/*
 * Finds a process's perf map, in its own /tmp and under its own pid. It takes `root`, which is that
 * of `witness`: one of its threads, or an ancestor if it has ended. `started` is 0 if not known.
 */
void kt_jit_source_init(struct kt_jit_source *source, uint32_t pid, uint32_t witness, int root,
			int64_t started);
void kt_jit_source_deinit(struct kt_jit_source *source);

/* All zeros has read nothing. */
struct kt_jit_reader {
	uint64_t offset;
	struct kt_map names; /* A dump's functions, by their numbers. */
	struct kt_jit_table table;
};

void kt_jit_reader_deinit(struct kt_jit_reader *reader);
/* Adds what is new and whole. Only lack of memory is a failure. */
bool kt_jit_read(struct kt_jit_reader *reader, const struct kt_jit_source *source);

#endif
