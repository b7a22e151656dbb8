/* The processes and modules that were there before sampling began. */
#ifndef KT_CAPTURE_PROCFS_H
#define KT_CAPTURE_PROCFS_H

#include "capture/feed.h"

/*
 * Adds threads' names and executable mappings to a lane, as records of time 0. Call it once the
 * sampler runs, so that any later change has a record. These fail only for lack of memory.
 */
bool kt_procfs_scan(struct kt_feed *feed, uint32_t lane);
bool kt_procfs_modules(struct kt_feed *feed, uint32_t lane);

/* False if /proc belongs to another pid namespace, where its numbers mean other processes. */
bool kt_procfs_is_ours(void);

#endif
