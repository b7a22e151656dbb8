/* The functions of an ELF file. */
#ifndef KT_SYMBOLS_ELF_H
#define KT_SYMBOLS_ELF_H

#include "base/error.h"
#include "symbols/binary.h"
#include "symbols/boot.h"
#include "symbols/symtab.h"

/*
 * Fills the table, by offset in the file, from its symtab, dynsym, .gnu_debugdata, PLT and debug
 * file. Only lack of memory is a failure.
 */
bool kt_elf_read(struct kt_symtab *table, const struct kt_binary *binary);
/* Fills the table from a vmlinux, by the addresses that its code had in that boot. */
bool kt_elf_read_kernel(struct kt_symtab *table, const char *path, const struct kt_boot *boot,
			struct kt_error *error);

#endif
