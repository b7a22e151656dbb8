/*
 * The open files of one program or library: itself, and its separate debug file. A debug file is
 * taken only if its build id, or else the checksum in the link to it, fits. Damage to either is no
 * failure, and just gives less.
 */
#ifndef KT_SYMBOLS_BINARY_H
#define KT_SYMBOLS_BINARY_H

#include <gelf.h>
#include <sys/stat.h>

#include "base/util.h"
#include "model/build_id.h"

struct kt_binary {
	int fd; /* Either is -1 if there is none. */
	int debug_fd;
	uint32_t debug_sum; /* What the debug file's checksum must be, if there is no build id. */
	struct kt_build_id build_id;
	struct timespec modified;
	off_t size;
};

#define KT_NO_BINARY ((struct kt_binary){ .fd = -1, .debug_fd = -1 })

/*
 * Takes `fd`, the file that a process knows as `path`. Debug files are looked for under `root`,
 * which may be -1, then under ours, and in `symfs`, which may be NULL.
 */
void kt_binary_init(struct kt_binary *binary, int fd, const char *path, int root,
		    const char *symfs);
void kt_binary_deinit(struct kt_binary *binary);

/* It was written to after it was opened, so that it holds another program now. */
bool kt_binary_has_changed(const struct kt_binary *binary);

/* A file of that build id from `symfs`, or from this machine's stores of them; or -1. */
int kt_build_find(const struct kt_build_id *id, size_t id_size, const char *path,
		  const char *symfs);
/* Gives `fd` back if it has that build id, or if none is known. Otherwise closes it, and gives -1.
 */
int kt_build_check(int fd, const struct kt_build_id *wanted);

/* These give NULL if there is no ELF file. Nothing is mapped, so a file that shrinks does no harm.
 */
Elf *kt_elf_begin(int fd);
Elf *kt_binary_elf(const struct kt_binary *binary);
Elf *kt_binary_debug_elf(const struct kt_binary *binary);

#define KT_AUTO_ELF KT_CLEANUP(kt_elf_end_at)

static inline void kt_elf_end_at(Elf **elf)
{
	elf_end(*elf);
}

struct kt_build_id kt_elf_build_id(Elf *elf);
/* The next that has contents, and a name that fits the extended shell pattern; or NULL. */
Elf_Scn *kt_elf_next_section(Elf *elf, Elf_Scn *section, const char *pattern);

static inline Elf_Scn *kt_elf_section(Elf *elf, const char *name)
{
	return kt_elf_next_section(elf, NULL, name);
}

/* Where a file's code is loaded. Linkers differ in how addresses and offsets relate. */
struct kt_segments {
	struct kt_segment {
		uint64_t address, offset, size;
	} at[16];
	size_t count;
};

void kt_segments_read(struct kt_segments *code, Elf *elf);
/* Each gives UINT64_MAX for what is not code. */
uint64_t kt_segments_offset(const struct kt_segments *code, uint64_t address);
uint64_t kt_segments_address(const struct kt_segments *code, uint64_t offset);

#endif
