/* The processes that were running before sampling began. */
#ifndef KT_CAPTURE_PROCFS_H
#define KT_CAPTURE_PROCFS_H

#include "model/merge.h"

/*
 * Adds their threads' names and executable mappings to a lane, as events of time 0. Call it once
 * the sampler runs, so that any later change has a record. Fails only for lack of memory.
 */
bool kt_procfs_scan(struct kt_merge *merge, uint32_t lane);

/* False if /proc belongs to another pid namespace, where its numbers mean other processes. */
bool kt_procfs_is_ours(void);

#endif
