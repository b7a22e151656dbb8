/* perf_event_open(), on whole CPUs or on the tasks that the user named. */
#ifndef KT_CAPTURE_OPENER_H
#define KT_CAPTURE_OPENER_H

#include "capture/specs.h"
#include "model/catalog.h"

/* A task that stands for all that run on a CPU. */
#define KT_ANY_TASK (-1)

/* All zeros stands for whole CPUs. */
struct kt_targets {
	uint32_t command; /* It is followed from its exec. */
	const struct kt_ids *pids; /* Either may be NULL. */
	const struct kt_ids *tids;
	bool no_inherit;
};

struct kt_task_list {
	KT_VEC(int) tids;
};

static inline void kt_task_list_deinit(struct kt_task_list *list)
{
	kt_vec_free(&list->tids);
}

static inline bool kt_targets_are_tasks(const struct kt_targets *targets)
{
	return targets->command || (targets->pids && targets->pids->list.count) ||
	       (targets->tids && targets->tids->list.count);
}

/* Each of their threads once, or just KT_ANY_TASK. False when memory runs out. */
bool kt_targets_list(const struct kt_targets *targets, struct kt_task_list *list);

struct kt_opening {
	const struct kt_spec *spec;
	struct perf_event_attr attr;
};

/*
 * Gives a descriptor, or -1 with errno. Where the kernel or the user's rights need less than the
 * attr asks for, it is changed, and a note says so if that shows. With PERF_FLAG_PID_CGROUP, `task`
 * is a cgroup's folder.
 */
int kt_event_open(struct kt_opening *opening, int task, int cpu, int group, unsigned long flags,
		  struct kt_catalog *catalog);

/* Whether that errno means that this machine has no such event. */
bool kt_event_is_unsupported(int code);
/* From errno: what went wrong, and what to change. Returns false. */
bool kt_event_explain(const struct kt_opening *opening, bool whole_cpus, struct kt_error *error);

#endif
