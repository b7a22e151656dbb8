/* The functions of a file that a process has mapped. */
#ifndef KT_SYMBOLS_ELF_H
#define KT_SYMBOLS_ELF_H

#include "base/error.h"
#include "model/tasks.h"
#include "symbols/boot.h"
#include "symbols/symtab.h"

/* And not anonymous memory, or one of the kernel's special mappings. */
static inline bool kt_elf_is_file(const struct kt_object *object)
{
	return object->path[0] == '/' && object->path[1] != '/';
}

/*
 * Opens the very file that `pid` mapped, wherever its root is. Any other file at that path, such
 * as a newer build or the host's own, is refused. Returns a descriptor, or -1.
 */
int kt_elf_open(const struct kt_object *object, uint32_t pid, const struct kt_region *region);
/*
 * The same for a file that a recording names, on this machine or under `symfs`, which
 * may be NULL.
 */
int kt_elf_find(const struct kt_object *object, const struct kt_boot *boot, const char *symfs);
/* All zeros if it has none. */
struct kt_build_id kt_elf_build_id(int fd);

/*
 * Fills the table, by offset in the file. A file of the same build id under `symfs`, which may be
 * NULL, adds its symbols. A damaged file gives fewer or none; only lack of memory is a failure.
 */
bool kt_elf_read(struct kt_symtab *table, int fd, const char *path, const char *symfs);
/* Fills the table from a vmlinux, by the addresses that its code had in that boot. */
bool kt_elf_read_kernel(struct kt_symtab *table, const char *path, const struct kt_boot *boot,
			struct kt_error *error);

#endif
