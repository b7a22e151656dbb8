/* Opens files that an untrusted process or recording names. */
#ifndef KT_SYMBOLS_ROOT_H
#define KT_SYMBOLS_ROOT_H

#include <fcntl.h>
#include <stdint.h>

/* Our own root, in which paths are opened as they are. */
#define KT_OUR_ROOT AT_FDCWD

/* The folder that the process takes for /, or -1. */
int kt_root_of(uint32_t pid);

/*
 * Opens a regular file for reading, or gives -1. No link or ".." leads out of `root`, and nothing
 * else, such as a FIFO or a device, is ever opened.
 */
int kt_root_open(int root, const char *path_format, ...) __attribute__((format(printf, 2, 3)));

#endif
