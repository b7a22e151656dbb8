/* Writes edges as the kernel's own tracepoints, for perf kwork and perf sched. */
#ifndef KT_EXPORT_PERF_H
#define KT_EXPORT_PERF_H

#include "analysis/filter.h"
#include "model/event.h"

struct kt_perf_export;

/* The filter's classes and CPUs apply. Whatever has the path stays until the export is finished. */
struct kt_perf_export *kt_perf_export_create(const char *path, const struct kt_catalog *catalog,
					     const struct kt_filter *filter,
					     struct kt_error *error);
void kt_perf_export_destroy(struct kt_perf_export *export);

/* Edges from before `start` are left out. */
bool kt_perf_export_begin(struct kt_perf_export *export, uint64_t start, struct kt_error *error);
bool kt_perf_export_event(struct kt_perf_export *export, const struct kt_event *event,
			  struct kt_error *error);
/* `lost` is how many edges are missing. */
bool kt_perf_export_finish(struct kt_perf_export *export, uint64_t lost, struct kt_error *error);

#endif
