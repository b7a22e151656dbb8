/* Threads' names and processes' executable mappings, as of the last event applied. */
#ifndef KT_MODEL_TASKS_H
#define KT_MODEL_TASKS_H

#include "base/intern.h"
#include "model/event.h"

/* A thread is still sampled on its way out, so it is forgotten only this many exits later. */
#define KT_TASKS_EXITS 1024

/* The process that the kernel and its modules are mapped in. */
#define KT_KERNEL_PID 0xffffffffU

/* A mapped file. The path is as the process sees it. */
struct kt_object {
	uint64_t device;
	uint64_t inode;
	const char *path;
	struct kt_build_id build_id;
	uint32_t zero; /* Its bytes are its key, so it has no padding. */
};

struct kt_region {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint32_t object;
};

struct kt_tasks {
	struct kt_map threads;
	struct kt_map processes;
	struct kt_intern paths;
	struct kt_intern objects; /* Of struct kt_object. */
	uint32_t exited[KT_TASKS_EXITS];
	size_t exits;
};

void kt_tasks_init(struct kt_tasks *tasks);
void kt_tasks_deinit(struct kt_tasks *tasks);

/* Ignores events that are not about tasks. Fails only for lack of memory. */
bool kt_tasks_apply(struct kt_tasks *tasks, const struct kt_event *event);

/* Makes a name from /proc the one that the thread itself has. */
void kt_trim_comm(char *comm);

/* NULL if not known. Both are valid until the next event. */
const char *kt_tasks_comm(const struct kt_tasks *tasks, uint32_t tid);
const struct kt_region *kt_tasks_region(const struct kt_tasks *tasks, uint32_t pid,
					uint64_t address);

#endif
