#include "recording/retell.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

/* A process's records bear the time of its birth, which is part of what names its compiled code. */
struct living {
	uint64_t born;
	uint32_t pid;
	uint32_t tid;
	const char *comm;
};

struct teller {
	const struct kt_tasks *tasks;
	const struct kt_codec *codec;
	struct kt_buffer *records;
	KT_VEC(struct living) threads;
};

static int by_birth(const void *left, const void *right)
{
	const struct living *a = left, *b = right;

	return KT_ORDER(a->born, b->born)	?:
		       KT_ORDER(a->pid, b->pid) ?:
						  KT_ORDER(a->tid != a->pid, b->tid != b->pid);
}

static void tell(struct teller *teller, const struct living *thread, struct kt_record record)
{
	record.stamp = (struct kt_stamp){ 1, thread->pid, thread->tid, thread->born };
	record.body.pid = thread->pid;
	record.body.tid = thread->tid;
	kt_record_encode(teller->codec, &record, teller->records);
}

static bool is_inherited_jit(const struct teller *teller, uint32_t pid,
			     const struct kt_region *region)
{
	const struct kt_object *object = kt_tasks_object(teller->tasks, region->object);

	return object->is_jit && object->inode != pid;
}

/* Code that a parent compiled can only be had by a fork. */
static bool tell_fork(struct teller *teller, const struct living *thread,
		      const struct kt_process *process)
{
	const struct kt_process *parent = kt_tasks_process(teller->tasks, process->parent);
	bool inherits = false;

	kt_vec_each(region, &process->regions)
		inherits |= is_inherited_jit(teller, thread->pid, region);
	if (!inherits || !parent || parent->born >= process->born)
		return false;
	tell(teller, thread,
	     (struct kt_record){ PERF_RECORD_FORK, .body = { .ppid = process->parent,
							     .ptid = process->parent,
							     .time = process->born } });
	return true;
}

static void tell_region(struct teller *teller, const struct living *thread,
			const struct kt_region *region)
{
	const struct kt_object *object = kt_tasks_object(teller->tasks, region->object);
	struct kt_record record = { PERF_RECORD_MMAP2,
				    PERF_RECORD_MISC_USER |
					    (region->is_data ? PERF_RECORD_MISC_MMAP_DATA : 0),
				    .body = { .address = region->start,
					      .length = region->end - region->start,
					      .offset = region->offset,
					      .prot = PROT_READ | (region->is_data ? 0 : PROT_EXEC),
					      .flags = MAP_PRIVATE,
					      .text = kt_record_text(object->path) } };

	if (!object->is_jit) {
		record.body.major = major(object->device);
		record.body.minor = minor(object->device);
		record.body.inode = object->inode;
		record.body.generation = object->generation;
	}
	tell(teller, thread, record);
}

static void tell_name(struct teller *teller, const struct living *thread, bool by_exec)
{
	tell(teller, thread,
	     (struct kt_record){ PERF_RECORD_COMM, by_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
				 .body.text = kt_record_text(thread->comm) });
}

static void tell_process(struct teller *teller, const struct living *first)
{
	const struct kt_process *process = kt_tasks_process(teller->tasks, first->pid);
	bool forked = tell_fork(teller, first, process);

	tell_name(teller, first, first->born && !forked);
	kt_vec_each(region, &process->regions)
		if (!forked || !is_inherited_jit(teller, first->pid, region))
			tell_region(teller, first, region);
}

/* A first thread that has ended still gives its process a name. */
static bool list_threads(struct teller *teller)
{
	const struct kt_tasks *tasks = teller->tasks;
	const struct kt_named_thread *thread;

	for (size_t position = 0; (thread = kt_map_next(&tasks->threads, &position));) {
		const struct kt_process *process = kt_tasks_process(tasks, thread->pid);
		uint32_t tid = kt_map_key(&tasks->threads, position);

		if ((!thread->exited || (tid == thread->pid && process->threads > 1)) &&
		    !kt_vec_push(&teller->threads,
				 (struct living){ process->born, thread->pid, tid, thread->comm }))
			return false;
	}
	kt_vec_sort(&teller->threads, by_birth);
	return true;
}

bool kt_retell_tasks(const struct kt_tasks *tasks, const struct kt_codec *codec,
		     struct kt_buffer *records)
{
	struct teller teller = { tasks, codec, records };
	bool ok = list_threads(&teller);

	kt_vec_each(thread, &teller.threads) {
		if (thread == teller.threads.at || thread[-1].pid != thread->pid)
			tell_process(&teller, thread);
		else
			tell_name(&teller, thread, false);
	}
	kt_vec_free(&teller.threads);
	return ok;
}
