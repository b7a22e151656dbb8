/* Threads' names and processes' mappings, as of the last event applied. */
#ifndef KT_MODEL_TASKS_H
#define KT_MODEL_TASKS_H

#include "base/intern.h"
#include "model/event.h"

/* A thread is still sampled on its way out, so it is forgotten only this many exits later. */
#define KT_TASKS_EXITS 1024

/* The process that the kernel and its modules are mapped in. */
#define KT_KERNEL_PID 0xffffffffU
#define KT_KERNEL_MAP "[kernel.kallsyms]"

/*
 * A mapped file, whose path is as the process sees it. Code that a process makes for itself is an
 * object too: its inode is the pid, its generation the time of the exec, and its offsets addresses.
 */
struct kt_object {
	uint64_t device;
	uint64_t inode;
	const char *path;
	uint64_t generation;
	struct kt_build_id build_id;
	uint32_t is_jit; /* Its bytes are its key, so it has no padding. */
};

struct kt_region {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint32_t object;
	bool is_data;
};

struct kt_named_thread {
	uint32_t pid;
	bool exited;
	char comm[KT_COMM_SIZE];
};

struct kt_process {
	uint32_t threads;
	uint32_t parent;
	uint32_t jitdump; /* The object that describes its JIT code, plus one; or 0. */
	uint64_t born;
	uint64_t layout; /* No other set of mappings, here or elsewhere, has had this number. */
	KT_VEC(struct kt_region) regions; /* In order, and not overlapping. */
};

struct kt_tasks {
	uint64_t layouts;
	struct kt_map threads; /* Of struct kt_named_thread. */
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

/*
 * Forgets the objects that are mapped nowhere, unless their entry in `numbers` is 0, and moves the
 * rest. Each entry becomes the object's new number, or KT_NONE. Fails only for lack of memory.
 */
bool kt_tasks_compact(struct kt_tasks *tasks, uint32_t *numbers);
/* Such entries, all KT_NONE, from malloc(); or NULL. */
uint32_t *kt_tasks_keep_none(const struct kt_tasks *tasks);

/* Makes a name from /proc the one that the thread itself has. */
void kt_trim_comm(char *comm);

/* False for a thread that is not known. */
bool kt_tasks_has_exited(const struct kt_tasks *tasks, uint32_t tid);

/* NULL if not known. They are valid until the next event, and a process may be NULL. */
const char *kt_tasks_comm(const struct kt_tasks *tasks, uint32_t tid);
const struct kt_region *kt_process_region(const struct kt_process *process, uint64_t address);

static inline const struct kt_process *kt_tasks_process(const struct kt_tasks *tasks, uint32_t pid)
{
	return kt_map_find(&tasks->processes, pid);
}

static inline const struct kt_object *kt_tasks_object(const struct kt_tasks *tasks, uint32_t number)
{
	return kt_intern_at(&tasks->objects, number);
}

static inline uint64_t kt_region_offset(const struct kt_region *region, uint64_t address)
{
	return address - region->start + region->offset;
}

/* For caches of what lies at an address in one layout. */
static inline uint32_t kt_code_hash(uint64_t address, uint64_t layout)
{
	return (address + (layout << 20)) * 0x9e3779b97f4a7c15ULL >> 40;
}

/* And not anonymous memory, or one of the kernel's special mappings. */
static inline bool kt_object_is_file(const struct kt_object *object)
{
	return !object->is_jit && object->path[0] == '/' && object->path[1] != '/';
}

/* The object that a mapping of a file stands for. Its path is NULL when memory runs out. */
struct kt_object kt_tasks_file_of(struct kt_tasks *tasks, const struct kt_mapping *mapping);

#endif
