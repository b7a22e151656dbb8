/* Programs that find what no tracepoint tells of, as nothing happens to it. They only read. */
#ifndef KT_BPF_CENSUS_H
#define KT_BPF_CENSUS_H

#include "slots.h"

/* Threads that wait for a CPU, and workers that sleep or wait in the middle of an item. */
SEC("iter/task")
int kt_stalled_threads(struct bpf_iter__task *context)
{
	struct kt_stalled stalled = { 0 };
	struct task_struct *typed = context->task, *task;
	struct kt_core *core = this_core();

	if (!typed || !core)
		return 0;
	task = (struct task_struct *)as_number(core, typed);
	if (is_on_cpu(task))
		return 0;
	stalled.runnable = settings.bills && !state_of(typed);
	stalled.cpu = typed->wake_cpu;
	if (typed->flags & PF_WQ_WORKER) {
		struct worker *worker = kthread_data(task);
		uint64_t function = (uint64_t)BPF_CORE_READ(worker, current_func);

		if (function)
			name_function(&stalled.work, KT_ROW_WORK, function);
	}
	if (!stalled.runnable && !stalled.work.function)
		return 0;
	read_identity(&stalled.id, task);
	stalled.id.serial = typed->pid;
	if (settings.bills)
		stalled.cgroup =
			cgroup_index(core->cpu.number, (uint64_t)BPF_CORE_READ(task, cgroups));
	bpf_seq_write(context->meta->seq, &stalled, sizeof(stalled));
	return 0;
}

/* A cancelled item leaves its mark, and perhaps its memory to another; it is then on no list. */
KT_INLINE bool is_still_queued(struct work_struct *work, uint64_t function)
{
	struct list_head *entry = __builtin_preserve_access_index(&work->entry);
	struct list_head *next = BPF_CORE_READ(entry, next);

	return next != entry && BPF_CORE_READ(next, prev) == entry &&
	       BPF_CORE_READ(work, data.counter) & WORK_PENDING_MASK &&
	       (uint64_t)BPF_CORE_READ(work, func) == function;
}

/* User space runs this on each mark that no start has taken. It answers in `stalled_work`. */
struct kt_row_name stalled_work;

SEC("raw_tp")
int kt_stalled_work(const struct kt_work_mark *mark)
{
	struct workqueue_struct *queue = (struct workqueue_struct *)mark->queue;

	if (!is_still_queued((struct work_struct *)mark->work, mark->function))
		return false;
	stalled_work.name[0] = '\0';
	name_function(&stalled_work,
		      BPF_CORE_READ(queue, flags) & WQ_BH ? KT_ROW_BH_WORK : KT_ROW_WORK,
		      mark->function);
	return true;
}

#endif
