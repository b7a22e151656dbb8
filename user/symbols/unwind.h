/*
 * Turns a copy of a user stack into return addresses. Code with no call frame information, such as
 * a JIT's, is passed by its frame pointer.
 *
 * Where the copy runs out, the stack is stitched to the chain of frame pointers that the kernel
 * walked for the same sample, for as long as each function is known to keep one. Other samples are
 * never used: two stacks that agree in the copy can differ above it.
 */
#ifndef KT_SYMBOLS_UNWIND_H
#define KT_SYMBOLS_UNWIND_H

#include "symbols/binaries.h"
#include "symbols/cfi.h"

struct kt_unwinder;

/* NULL when memory runs out. The binaries must outlive it. */
struct kt_unwinder *kt_unwinder_create(struct kt_binaries *binaries);
void kt_unwinder_destroy(struct kt_unwinder *unwinder);

/*
 * Gives the sample with its whole stack in place of its copy, lent until the next call; or NULL
 * when memory runs out. One that is not whole ends in a mark.
 */
const struct kt_sample *kt_unwind(struct kt_unwinder *unwinder, const struct kt_sample *sample);

#endif
