/*
 * In a folder that anyone may write to, a link or a FIFO of another user's may be a trap: it would
 * have root read or write where that user chose. The kernel refuses these only if sysctls say so.
 */
#ifndef KT_BASE_PLANTED_H
#define KT_BASE_PLANTED_H

#include "base/error.h"

/* Fails if any part of the path is such a thing. */
bool kt_check_not_planted(const char *path, struct kt_error *error);
/* open(), after that check. On failure errno is set, and the error's text is the bare cause. */
int kt_open_unplanted(const char *path, int flags, struct kt_error *error);

#endif
