/* What the user asked to see. Filters apply after accounting, so they change no figure. */
#ifndef KT_ANALYSIS_FILTER_H
#define KT_ANALYSIS_FILTER_H

#include "base/cpus.h"
#include "model/catalog.h"
#include "shared/tables.h"

struct kt_ids {
	KT_VEC(uint32_t) list;
};

struct kt_filter {
	unsigned int classes;
	struct kt_cpus cpus;
	const char *name; /* A name or a shell pattern, or NULL. */
	struct kt_ids pids;
	struct kt_ids tids;
	char *cgroup; /* With no slash at its end, so the root is ""; or NULL. */
	bool command_only;
};

bool kt_filter_name(const struct kt_filter *filter, const char *name);
bool kt_filter_work(const struct kt_filter *filter, const struct kt_work *work);
/* A cgroup passes if it is the filter's or lies below it. */
bool kt_filter_cgroup(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      uint32_t cgroup);
bool kt_filter_has_threads(const struct kt_filter *filter);
/* By ids, cgroup and command; not by name. */
bool kt_filter_thread(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      const struct kt_identity *id, uint32_t cgroup);

#endif
