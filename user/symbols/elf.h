/* The functions of a file that a process has mapped. */
#ifndef KT_SYMBOLS_ELF_H
#define KT_SYMBOLS_ELF_H

#include "model/tasks.h"
#include "symbols/symtab.h"

/*
 * Opens the very file that `pid` mapped, wherever its root is. Any other file at that path, such
 * as a newer build or the host's own, is refused. Returns a descriptor, or -1.
 */
int kt_elf_open(const struct kt_object *object, uint32_t pid, const struct kt_region *region);

/*
 * Fills the table, by offset in the file. A file of the same build id under `symfs`, which may be
 * NULL, adds its symbols. A damaged file gives fewer or none; only lack of memory is a failure.
 */
bool kt_elf_read(struct kt_symtab *table, int fd, const char *path, const char *symfs);

#endif
