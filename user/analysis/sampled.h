/* The thread that a sample is of, from whichever of the two streams knows it. */
#ifndef KT_ANALYSIS_SAMPLED_H
#define KT_ANALYSIS_SAMPLED_H

#include "analysis/filter.h"
#include "analysis/replay.h"
#include "model/sampling.h"
#include "model/tasks.h"

struct kt_sampled_thread {
	struct kt_identity id; /* It has no name. */
	uint32_t cgroup;
	const char *comm; /* These are NULL if not known, and valid until the next event. */
	const char *process_comm;
};

/* `replay` is NULL if kernel work is not traced, and `sample` for one that is inferred. */
struct kt_sampled_thread kt_sampled_thread(const struct kt_replay *replay,
					   const struct kt_tasks *tasks,
					   const struct kt_sampling *sampling, uint32_t cpu,
					   const struct kt_sample *sample);

static inline bool kt_filter_sampled(const struct kt_filter *filter,
				     const struct kt_catalog *catalog,
				     const struct kt_sampled_thread *thread)
{
	return kt_filter_thread(filter, catalog, &thread->id, thread->cgroup) &&
	       kt_filter_comm(filter, thread->comm ?: "") &&
	       !(thread->process_comm && kt_filter_excludes(filter, thread->process_comm));
}

#endif
