#include "model/tasks.h"

#include <fnmatch.h>
#include <string.h>

void kt_tasks_init(struct kt_tasks *tasks)
{
	*tasks = (struct kt_tasks){ .threads = KT_MAP_OF(struct kt_named_thread),
				    .processes = KT_MAP_OF(struct kt_process) };
}

void kt_tasks_deinit(struct kt_tasks *tasks)
{
	kt_map_each(struct kt_process, process, &tasks->processes)
		kt_vec_free(&process->regions);
	kt_map_clear(&tasks->processes);
	kt_map_clear(&tasks->threads);
	kt_intern_clear(&tasks->paths);
	kt_intern_clear(&tasks->objects);
}

static void forget_thread(struct kt_tasks *tasks, uint32_t tid)
{
	const struct kt_named_thread *thread = kt_map_find(&tasks->threads, tid);
	struct kt_process *process = thread ? kt_map_find(&tasks->processes, thread->pid) : NULL;

	if (process && !--process->threads) {
		kt_vec_free(&process->regions);
		kt_map_remove(&tasks->processes, thread->pid);
	}
	kt_map_remove(&tasks->threads, tid);
}

/* Makes sure of the thread, and returns its process. */
static struct kt_process *name_thread(struct kt_tasks *tasks, const struct kt_task_news *news,
				      const char *comm)
{
	struct kt_named_thread *thread = kt_map_find(&tasks->threads, news->tid);
	bool known = thread && thread->pid == news->pid;
	struct kt_process *process;

	if (!known)
		forget_thread(tasks, news->tid);
	process = kt_map_get(&tasks->processes, news->pid);
	thread = process ? kt_map_get(&tasks->threads, news->tid) : NULL;
	if (!thread)
		return NULL;
	process->threads += !known;
	*thread = (struct kt_named_thread){ .pid = news->pid };
	memcpy(thread->comm, comm, sizeof(thread->comm) - 1);
	return process;
}

static void start_process(struct kt_tasks *tasks, struct kt_process *process, uint64_t time)
{
	process->regions.count = process->jitdump = 0;
	process->born = time;
	process->layout = ++tasks->layouts;
}

static bool fork_task(struct kt_tasks *tasks, const struct kt_task_news *news, uint64_t time)
{
	const struct kt_named_thread *known = kt_map_find(&tasks->threads, news->parent_tid);
	struct kt_named_thread forker = known ? *known : (struct kt_named_thread){ 0 };
	struct kt_process *child = name_thread(tasks, news, forker.comm);
	const struct kt_process *parent = kt_map_find(&tasks->processes, news->parent_pid);

	if (!child || child == parent)
		return child;
	start_process(tasks, child, time);
	child->parent = news->parent_pid;
	if (parent)
		kt_vec_each(region, &parent->regions)
			if (!kt_vec_push(&child->regions, *region))
				return false;
	return true;
}

static void exit_task(struct kt_tasks *tasks, uint32_t tid)
{
	uint32_t *oldest = &tasks->exited[tasks->exits++ % KT_TASKS_EXITS];
	struct kt_named_thread *thread = kt_map_find(&tasks->threads, *oldest);

	if (thread && thread->exited)
		forget_thread(tasks, *oldest);
	*oldest = tid;
	thread = kt_map_find(&tasks->threads, tid);
	if (thread)
		thread->exited = true;
}

/* The first region that ends after the address. */
static size_t region_after(const struct kt_process *process, uint64_t address)
{
	return kt_vec_up_to(&process->regions, end, address);
}

/* A mapping replaces whatever parts of older ones it covers. */
static bool map_region(struct kt_process *process, struct kt_region region)
{
	size_t first = region_after(process, region.start), last = first, count = 0;
	struct kt_region pieces[3], *regions;

	if (!kt_vec_reserve(&process->regions, process->regions.count + 2))
		return false;
	regions = process->regions.at;
	while (last < process->regions.count && regions[last].start < region.end)
		last++;
	if (last > first && regions[first].start < region.start) {
		pieces[count] = regions[first];
		pieces[count++].end = region.start;
	}
	pieces[count++] = region;
	if (last > first && regions[last - 1].end > region.end) {
		pieces[count] = regions[last - 1];
		pieces[count].offset += region.end - pieces[count].start;
		pieces[count++].start = region.end;
	}
	memmove(regions + first + count, regions + last,
		(process->regions.count - last) * sizeof(region));
	memcpy(regions + first, pieces, count * sizeof(region));
	process->regions.count += count - (last - first);
	return true;
}

struct kt_object kt_tasks_file_of(struct kt_tasks *tasks, const struct kt_mapping *mapping)
{
	return (struct kt_object){ mapping->device, mapping->inode,
				   kt_intern_text(&tasks->paths, mapping->path),
				   mapping->generation, mapping->build_id };
}

static bool is_jit_memory(const struct kt_mapping *mapping)
{
	static const char *const patterns[] = {
		"//anon*",  "/dev/zero*",	    "/anon_hugepage*",
		"\\[heap]", "/memfd:doublemapper*", "\\[anon:*"
	};

	for (size_t i = 0; !mapping->is_data && i < KT_COUNT(patterns); i++)
		if (!fnmatch(patterns[i], mapping->path, 0))
			return true;
	return false;
}

static bool add_mapping(struct kt_tasks *tasks, const struct kt_mapping *mapping)
{
	struct kt_object object = kt_tasks_file_of(tasks, mapping);
	struct kt_process *process = kt_map_get(&tasks->processes, mapping->pid);
	struct kt_region region = { mapping->start, mapping->start + mapping->size, mapping->offset,
				    .is_data = mapping->is_data };

	if (!object.path || !process)
		return false;
	if (is_jit_memory(mapping)) {
		object = (struct kt_object){ 0, mapping->pid, object.path, process->born,
					     .is_jit = true };
		region.offset = region.start;
	}
	region.object = kt_intern(&tasks->objects, &object, sizeof(object));
	if (region.object == KT_NONE)
		return false;
	/* A JIT maps its dump just to make it known. */
	if (!fnmatch("*/jit-[0-9]*.dump", object.path, 0))
		process->jitdump = region.object + 1;
	process->layout = ++tasks->layouts;
	return region.end <= region.start || map_region(process, region);
}

bool kt_tasks_apply(struct kt_tasks *tasks, const struct kt_event *event)
{
	struct kt_process *process;

	switch (event->type) {
	case KT_EVENT_MAPPING:
		return add_mapping(tasks, event->mapping);
	case KT_EVENT_COMM:
		process = name_thread(tasks, event->task, event->task->comm);
		if (process && event->task->exec)
			start_process(tasks, process, event->time);
		return process;
	case KT_EVENT_FORK:
		return fork_task(tasks, event->task, event->time);
	case KT_EVENT_EXIT:
		exit_task(tasks, event->task->tid);
		return true;
	default:
		return true;
	}
}

bool kt_tasks_compact(struct kt_tasks *tasks, uint32_t *numbers)
{
	struct kt_intern paths = { 0 }, objects = { 0 };

	kt_map_each(struct kt_process, process, &tasks->processes) {
		kt_vec_each(region, &process->regions)
			numbers[region->object] = 0;
		if (process->jitdump)
			numbers[process->jitdump - 1] = 0;
	}
	for (uint32_t number = 0; number < tasks->objects.strings.count; number++) {
		struct kt_object object = *kt_tasks_object(tasks, number);

		if (numbers[number] == KT_NONE)
			continue;
		object.path = kt_intern_text(&paths, object.path);
		numbers[number] = object.path ? kt_intern(&objects, &object, sizeof(object)) :
						KT_NONE;
		if (numbers[number] == KT_NONE) {
			kt_intern_clear(&paths);
			kt_intern_clear(&objects);
			return false;
		}
	}
	kt_map_each(struct kt_process, process, &tasks->processes) {
		kt_vec_each(region, &process->regions)
			region->object = numbers[region->object];
		if (process->jitdump)
			process->jitdump = numbers[process->jitdump - 1] + 1;
		process->layout = ++tasks->layouts;
	}
	kt_intern_clear(&tasks->paths);
	kt_intern_clear(&tasks->objects);
	tasks->paths = paths;
	tasks->objects = objects;
	return true;
}

uint32_t *kt_tasks_keep_none(const struct kt_tasks *tasks)
{
	size_t size = (tasks->objects.strings.count + 1) * sizeof(uint32_t);
	uint32_t *numbers = malloc(size);

	return numbers ? memset(numbers, 0xff, size) : NULL;
}

const char *kt_tasks_comm(const struct kt_tasks *tasks, uint32_t tid)
{
	const struct kt_named_thread *thread = kt_map_find(&tasks->threads, tid);

	return thread && thread->comm[0] ? thread->comm : NULL;
}

bool kt_tasks_has_exited(const struct kt_tasks *tasks, uint32_t tid)
{
	const struct kt_named_thread *thread = kt_map_find(&tasks->threads, tid);

	return thread && thread->exited;
}

const struct kt_region *kt_process_region(const struct kt_process *process, uint64_t address)
{
	size_t index = process ? region_after(process, address) : 0;

	if (!process || index == process->regions.count ||
	    process->regions.at[index].start > address)
		return NULL;
	return &process->regions.at[index];
}

void kt_trim_comm(char *comm)
{
	/* For a worker, /proc adds the workqueue that it served last. */
	if (!strncmp(comm, "kworker/", 8) && strchr(comm, ':'))
		comm[strcspn(comm, "+-")] = '\0';
	comm[strnlen(comm, sizeof(((struct kt_identity *)0)->comm) - 1)] = '\0';
}
