/*
 * Asks the running kernel for the names of a few functions, which takes a small part of the time
 * that it needs to list them all. That takes root, and Linux 5.13.
 */
#ifndef KT_CAPTURE_ORACLE_H
#define KT_CAPTURE_ORACLE_H

#include "symbols/boot.h"

struct oracle_bpf;

/* NULL if the kernel refuses. */
struct oracle_bpf *kt_oracle_open(void);
void kt_oracle_close(struct oracle_bpf *oracle);

/*
 * The function that starts there, lent until the next call; or NULL. One of a module has a name
 * only if that boot had the module there too.
 */
const char *kt_oracle_ask(struct oracle_bpf *oracle, const struct kt_boot *boot, uint64_t address);

#endif
