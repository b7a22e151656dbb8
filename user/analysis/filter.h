/* What the user asked to see. Filters apply after accounting, so they change no figure. */
#ifndef KT_ANALYSIS_FILTER_H
#define KT_ANALYSIS_FILTER_H

#include "base/cpus.h"
#include "model/catalog.h"
#include "shared/tables.h"

/* Names or shell patterns. */
struct kt_patterns {
	KT_VEC(const char *) list;
};

struct kt_filter {
	unsigned int classes;
	struct kt_cpus cpus;
	const char *name; /* A name or a shell pattern, or NULL. */
	struct kt_ids pids;
	struct kt_ids tids;
	char *cgroup; /* With no slash at its end, so the root is ""; or NULL. */
	bool command_only;
	struct kt_patterns comms;
	struct kt_ids excluded_ids; /* Of processes or threads. */
	struct kt_patterns excluded_comms;
	struct kt_patterns objects;
	struct kt_patterns functions;
};

void kt_filter_deinit(struct kt_filter *filter);

bool kt_filter_name(const struct kt_filter *filter, const char *name);
bool kt_filter_work(const struct kt_filter *filter, const struct kt_work *work);
/* A cgroup passes if it is the filter's or lies below it, by its path or by its name. */
bool kt_filter_cgroup(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      uint32_t cgroup);
bool kt_filter_has_threads(const struct kt_filter *filter);
bool kt_filter_excludes(const struct kt_filter *filter, const char *comm);
bool kt_filter_comm(const struct kt_filter *filter, const char *comm);
/* By ids, cgroup, command, and its name if it has one. `name` has no part in it. */
bool kt_filter_thread(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      const struct kt_identity *id, uint32_t cgroup);

static inline bool kt_filter_has_code(const struct kt_filter *filter)
{
	return filter->objects.list.count || filter->functions.list.count;
}

bool kt_filter_code(const struct kt_filter *filter, const char *object, const char *function);

#endif
