/*
 * Cuts: user space runs kt_cut on a CPU to start accounting there, to have open spans charged
 * before it reads the tables, and to stop. It arrives as an IPI, except on the tracer's own CPU,
 * where it is a call on the thread level with preemption off.
 */
#ifndef KT_BPF_CUT_H
#define KT_BPF_CUT_H

#include "slots.h"

/* Threads that are not followed pass for idle. */
KT_INLINE bool is_followed(uint32_t flags, int pid)
{
	return pid && (settings.all_threads || flags & PF_KTHREAD);
}

KT_SLOW int follow_cgroup(struct kt_core *core, struct kt_slot *slot)
{
	struct task_struct *task = (struct task_struct *)slot->task;
	uint64_t css_set = (uint64_t)BPF_CORE_READ(task, cgroups);

	if (settings.bills && slot->task && css_set != slot->css_set)
		move_to_cgroup(core->cpu.number, core->cpu.thread, css_set);
	return 0;
}

KT_SLOW int start_stream(struct kt_core *core, bool interrupting, uint64_t now)
{
	const struct kt_soft *soft = &core->cpu.soft;
	uint64_t open = kt_edge_word(KT_EDGE_OPEN, 0, 0, core->cpu.thread);

	if (!settings.cpu_edges)
		return 0;
	if (!interrupting) {
		put_edge(core, KT_LEVEL_THREAD, now, open);
	} else {
		put_edge(core, KT_LEVEL_IRQ, now, open);
		if (soft->vector.begin)
			put_edge(core, KT_LEVEL_IRQ, now,
				 kt_edge_word(KT_EDGE_RESUME, soft->own ? KT_RESUME_OWN : 0,
					      soft->vector.row - first_row(core), 0));
		if (soft->item.begin)
			put_edge(core, KT_LEVEL_IRQ, now,
				 kt_edge_word(KT_EDGE_RESUME, KT_RESUME_ITEM,
					      soft->item.row - first_row(core), 0));
	}
	KT_BARRIER();
	core->streaming = 1;
	return 0;
}

KT_INLINE uint32_t admit_running(struct kt_core *core, uint64_t task)
{
	struct task_struct *running = (struct task_struct *)task;

	core->task = task;
	if (is_followed(BPF_CORE_READ(running, flags), BPF_CORE_READ(running, pid)))
		return admit(core->cpu.number, task, true);
	return cpu_slot(core, KT_SLOT_IDLE);
}

KT_ONCE int find_running(uint32_t cpu, uint64_t task, uint32_t interrupting)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_slot *believed, *slot;
	uint32_t handle, flags;
	uint64_t now;

	if (!core)
		return 0;
	handle = admit_running(core, task);
	believed = element(&slots, core->cpu.thread);
	slot = element(&slots, handle);
	if (!believed || !slot || slot == believed)
		return 0;
	/* That is the thread which takes a CPU offline. */
	flags = starts_with(believed->id.comm, "migration/", 10) ? KT_FOUND_OFFLINE : 0;
	now = kt_found(HOST(core), &core->cpu, &believed->thread, &slot->thread, handle, flags);
	if (interrupting)
		emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_FOUND, flags, 0, handle));
	else
		emit(core, KT_LEVEL_THREAD, now, kt_edge_word(KT_EDGE_FOUND, flags, 0, handle));
	return follow_cgroup(core, slot);
}

/*
 * Some kernels fire no tracepoint while certain threads run, and so none for their switch away.
 * `task` is 0 for a CPU that is offline.
 */
KT_INLINE void check_running(struct kt_core *core, uint64_t task, bool interrupting)
{
	if (settings.switches && KT_RARELY(core->task != task))
		find_running(core->cpu.number, task, interrupting);
}

KT_ONCE int open_core(uint32_t cpu, uint64_t task, uint32_t interrupting)
{
	struct kt_core *core = element(&cores, cpu);
	uint32_t handle = core ? admit_running(core, task) : 0;
	struct kt_slot *slot = element(&slots, handle);

	if (!core || !slot)
		return 0;
	core->cpu.thread = handle;
	follow_cgroup(core, slot);
	core->open_time = kt_open(HOST(core), &core->cpu, &slot->thread, handle);
	start_stream(core, interrupting, core->open_time);
	KT_BARRIER();
	core->live = 1;
	return 0;
}

KT_ONCE int settle(uint32_t cpu, uint32_t interrupting, uint32_t kind, uint32_t publish)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_slot *slot = core ? element(&slots, core->cpu.thread) : 0;
	struct kt_instant at;

	if (!slot)
		return 0;
	at = kt_settle(HOST(core), &core->cpu, &slot->thread);
	if (publish) {
		kt_ledger(&core->cpu, &at, core->cut_columns);
		core->cut_time = at.now;
	}
	if (interrupting)
		emit(core, KT_LEVEL_IRQ, at.now, kind);
	else
		emit(core, KT_LEVEL_THREAD, at.now, kind);
	return follow_cgroup(core, slot);
}

/* A thread that moves to another cgroup may run on for long; the next interrupt notices. */
KT_INLINE void follow_moves(struct kt_core *core)
{
	uint32_t moves = KT_READ(cgroup_moves);

	if (settings.bills && KT_RARELY(core->moves_seen != moves) && !interrupted_an_edge(core)) {
		core->moves_seen = moves;
		settle(core->cpu.number, true, KT_EDGE_SETTLE, false);
	}
}

SEC("tp_btf/cgroup_attach_task")
int kt_cgroup_attach_task(void *ctx)
{
	__sync_fetch_and_add(&cgroup_moves, 1);
	return 0;
}

SEC("raw_tp")
int kt_cut(struct kt_cut_request *request)
{
	uint64_t task = bpf_get_current_task(), cut = request->cut;
	struct kt_core *core = element(&cores, request->cpu);
	bool interrupting = task != tracer_task;

	if (cut == KT_CUT_HELLO) {
		struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);
		struct upid *upid;

		tracer_task = task;
		tracer_level = BPF_CORE_READ(pid, level);
		upid = upid_at(pid, tracer_level);
		tracer_namespace = (uint64_t)BPF_CORE_READ(upid, ns);
		return KT_CUT_DONE;
	}
	if (!core || interrupted_an_edge(core))
		return KT_CUT_BUSY;
	if (cut == KT_CUT_OPEN) {
		if (!core->live)
			open_core(core->cpu.number, request->offline ? 0 : task, interrupting);
	} else if (cut == KT_CUT_RESTREAM) {
		start_stream(core, interrupting, bpf_ktime_get_ns());
	} else {
		check_running(core, request->offline ? 0 : task, interrupting);
		if (cut == KT_CUT_CLOSE)
			KT_WRITE(core->live, 0);
		settle(core->cpu.number, interrupting,
		       cut == KT_CUT_CLOSE ? KT_EDGE_CLOSE : KT_EDGE_INTERVAL, true);
		core->cpu.bank ^= 1;
	}
	return KT_CUT_DONE;
}

#endif
