/* The stubs through which a program calls its libraries. They have no symbols of their own. */
#ifndef KT_SYMBOLS_PLT_H
#define KT_SYMBOLS_PLT_H

#include <gelf.h>

#include "symbols/symtab.h"

/* Adds each as "function@plt", by its offset in the file. Fails only for lack of memory. */
bool kt_plt_read(struct kt_symtab *table, Elf *elf);

#endif
