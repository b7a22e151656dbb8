/* The processes and modules that were there before sampling began. */
#ifndef KT_CAPTURE_PROCFS_H
#define KT_CAPTURE_PROCFS_H

#include "capture/feed.h"
#include "capture/settings.h"

/*
 * Feeds threads' names and mappings, as records of time 0: of the targets, if those are tasks. Call
 * it once the sampler runs, so that any later change has a record. These fail only for lack of
 * memory.
 */
bool kt_procfs_scan(struct kt_feed *feed, const struct kt_sampler_plan *plan);
bool kt_procfs_modules(struct kt_feed *feed);
/* A sample of that off-CPU event, on no CPU, for each of the tasks that is blocked now. */
bool kt_procfs_sleepers(struct kt_feed *feed, uint32_t event, const struct kt_targets *targets);

/* NULL if there is no such process. */
DIR *kt_procfs_threads(uint32_t pid);
/* The next id in such a folder, or in /proc; or 0. The folder may be NULL. */
uint32_t kt_procfs_next(DIR *folder);
/* That of any thread, or 0 once it has ended. */
uint32_t kt_procfs_pid(uint32_t tid);
/* Adds the processes, other than ours, whose name or program is `name`; with NULL, all. */
bool kt_procfs_find(const char *name, struct kt_ids *pids);

/* False if /proc belongs to another pid namespace, where its numbers mean other processes. */
bool kt_procfs_is_ours(void);

#endif
