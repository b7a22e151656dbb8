/* Work items, in workers and, for BH workqueues, in softirqs. */
#ifndef KT_BPF_WORKQUEUE_H
#define KT_BPF_WORKQUEUE_H

#include "cut.h"
#include "softirq.h"

KT_INLINE uint64_t work_id(struct kt_core *core, const struct work_struct *work)
{
	return as_number(core, work) >> 3 & KT_EDGE_ID_MASK;
}

SEC("tp_btf/workqueue_queue_work")
int BPF_PROG(kt_workqueue_queue_work, int cpu, struct pool_workqueue *pool,
	     struct work_struct *work)
{
	struct kt_core *core = live_core();
	struct kt_work_mark *mark;
	uint64_t id;

	if (!core)
		return 0;
	id = work_id(core, work);
	mark = bpf_map_lookup_elem(&work_marks, &id);
	if (KT_RARELY(!mark)) {
		struct kt_work_mark blank = { 0 };

		bpf_map_update_elem(&work_marks, &id, &blank, BPF_NOEXIST);
		mark = bpf_map_lookup_elem(&work_marks, &id);
	}
	if (!mark) {
		__sync_fetch_and_add(&core->table_full, 1);
		return 0;
	}
	mark->queue = (uint64_t)pool->wq;
	mark->work = (uint64_t)work;
	mark->function = (uint64_t)work->func;
	emit(core, KT_LEVEL_IRQ, kt_work_queue(HOST(core), &mark->times),
	     kt_edge_word(KT_EDGE_QUEUE, 0, 0, id));
	return 0;
}

SEC("tp_btf/workqueue_activate_work")
int BPF_PROG(kt_workqueue_activate_work, struct work_struct *work)
{
	struct kt_core *core = live_core();
	struct kt_work_mark *mark;
	uint64_t id;

	if (!core)
		return 0;
	id = work_id(core, work);
	mark = bpf_map_lookup_elem(&work_marks, &id);
	if (mark)
		emit(core, KT_LEVEL_IRQ, kt_work_activate(HOST(core), &mark->times),
		     kt_edge_word(KT_EDGE_ACTIVATE, 0, 0, id));
	return 0;
}

/* Without the switches there is no telling workers apart, and only BH items are followed. */
KT_INLINE bool sees_work(const struct kt_core *core)
{
	return core && core->live && (settings.switches || core->cpu.soft.vector.begin);
}

/* The worker's slot; or NULL for a BH item, whose softirq may have begun before tracing did. */
KT_INLINE struct kt_slot *running_worker(struct kt_core *core)
{
	struct kt_slot *slot;

	if (core->cpu.soft.vector.begin)
		return 0;
	slot = element(&slots, core->cpu.thread);
	if (slot && KT_RARELY(slot->thread.kind != KT_THREAD_WORKER)) {
		struct task_struct *task = (struct task_struct *)bpf_get_current_task();

		if (!(BPF_CORE_READ(task, flags) & PF_WQ_WORKER))
			return 0;
	}
	return slot;
}

KT_INLINE void work_begin(struct kt_core *core, struct kt_slot *worker, struct work_struct *work)
{
	uint64_t id = work_id(core, work), function = as_number(core, work->func), queue = 0, now;
	uint32_t start = KT_START_QUEUED, row;
	struct kt_work_mark *mark = bpf_map_lookup_elem(&work_marks, &id);
	struct kt_queued *times = mark ? &mark->times : 0;

	if (work->data.counter & WORK_PENDING_MASK)
		start |= KT_START_PENDING;
	/* A mark that was taken is some earlier struct's, and its workqueue may be gone. */
	if (mark && mark->times.queued > mark->times.taken)
		queue = mark->queue;
	row = function_row(core, worker ? KT_ROW_WORK : KT_ROW_BH_WORK, function, queue);
	if (worker) {
		now = kt_work_begin(HOST(core), &core->cpu, &worker->thread, row, times, start);
		emit(core, KT_LEVEL_THREAD, now,
		     kt_edge_word(KT_EDGE_WORK_BEGIN, start, row - first_row(core), id));
	} else {
		now = kt_bh_work_begin(HOST(core), &core->cpu, row, times, start);
		emit(core, KT_LEVEL_SOFT, now,
		     kt_edge_word(KT_EDGE_ITEM_BEGIN, start, row - first_row(core), id));
	}
}

KT_INLINE void on_workqueue_execute_start(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();
	struct kt_slot *worker;

	if (!sees_work(core))
		return;
	if (!core->cpu.soft.vector.begin && enter(core, KT_LEVEL_THREAD)) {
		check_running(core, bpf_get_current_task(), false);
		leave(core, KT_LEVEL_THREAD);
	}
	worker = running_worker(core);
	if (worker && enter(core, KT_LEVEL_THREAD)) {
		work_begin(core, worker, (struct work_struct *)ctx[0]);
		leave(core, KT_LEVEL_THREAD);
	} else if (!worker && enter(core, KT_LEVEL_SOFT)) {
		work_begin(core, 0, (struct work_struct *)ctx[0]);
		leave(core, KT_LEVEL_SOFT);
	}
}
KT_PREEMPTIBLE_PROGRAM(workqueue_execute_start)

KT_INLINE void on_workqueue_execute_end(const unsigned long long *ctx)
{
	struct kt_core *core = this_core();
	struct kt_slot *worker;

	if (!sees_work(core))
		return;
	worker = running_worker(core);
	if (!worker) {
		item_end(core);
	} else if (enter(core, KT_LEVEL_THREAD)) {
		emit(core, KT_LEVEL_THREAD, kt_work_end(HOST(core), &core->cpu, &worker->thread),
		     KT_EDGE_WORK_END);
		leave(core, KT_LEVEL_THREAD);
	}
}
KT_PREEMPTIBLE_PROGRAM(workqueue_execute_end)

#endif
