/*
 * The threads' slots, found by a checked hash of the task_struct's address. Unlike a thread id,
 * that is the same across exec and is not reused before the thread's last switch, which frees the
 * slot. A handle is a slot's index.
 */
#ifndef KT_BPF_SLOTS_H
#define KT_BPF_SLOTS_H

#include "cgroups.h"
#include "host.h"

#define SLOT_PROBES 24

KT_INLINE uint32_t cpu_slot(const struct kt_core *core, uint32_t which)
{
	return settings.slots + core->cpu.number * KT_CPU_SLOTS + which;
}

/* Each task has a stride of its own, so that taken slots form no runs. */
KT_INLINE uint32_t probe_slot(uint64_t task, uint32_t try)
{
	return (scatter(task) + try * (scatter(task) >> 20 | 1)) & (settings.slots - 1);
}

KT_INLINE struct upid *upid_at(struct pid *pid, uint32_t level)
{
	uint64_t numbers = (uint64_t)__builtin_preserve_access_index(&pid->numbers);

	return (struct upid *)(numbers + (uint64_t)level * bpf_core_type_size(struct upid));
}

/* The thread's id as the tracer sees it. */
KT_SLOW uint32_t visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, tracer_level);

	if (!pid || BPF_CORE_READ(pid, level) < tracer_level ||
	    (uint64_t)BPF_CORE_READ(upid, ns) != tracer_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

KT_INLINE void read_ids(struct kt_identity *id, struct task_struct *task)
{
	uint32_t tid = visible_id(task);

	/* A thread that has been reaped, and is still on its way out, has no ids left. */
	if (tid) {
		id->tid = tid;
		id->pid = visible_id(BPF_CORE_READ(task, group_leader));
	}
	if (settings.command_pid && id->pid == settings.command_pid)
		id->of_command = 1;
}

KT_INLINE void read_identity(struct kt_identity *id, struct task_struct *task)
{
	id->born = BPF_CORE_READ(task, start_time);
	BPF_CORE_READ_STR_INTO(&id->comm, task, comm);
	read_ids(id, task);
}

KT_INLINE bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* The pointer must be one whose type the verifier knows. */
KT_INLINE uint32_t state_of(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	return ((struct task_struct___old *)task)->state;
}

KT_INLINE void fill_notice(struct kt_notice *notice, const struct kt_core *core,
			   const struct kt_slot *slot, uint32_t handle)
{
	notice->time = bpf_ktime_get_ns();
	notice->handle = handle;
	notice->cpu = core->cpu.number;
	kt_notice_describe(notice, slot);
}

/* Tells the stream who a handle is. */
KT_SLOW int announce(struct kt_core *core, struct kt_slot *slot, uint32_t handle, bool fresh)
{
	struct kt_notice notice = { .fresh = fresh };

	if (!settings.cpu_edges)
		return 0;
	fill_notice(&notice, core, slot, handle);
	if (bpf_ringbuf_output(&notices, &notice, sizeof(notice), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&notices_dropped, 1);
	return 0;
}

KT_INLINE bool starts_with(const char *text, const char *prefix, int length)
{
	char differs = 0;

	for (int i = 0; i < length; i++)
		differs |= text[i] ^ prefix[i];
	return !differs;
}

KT_INLINE void *kthread_data(struct task_struct *task)
{
	struct kthread *kthread;

	if (bpf_core_field_exists(task->worker_private))
		kthread = BPF_CORE_READ(task, worker_private);
	else
		kthread = (void *)BPF_CORE_READ((struct task_struct___old *)task, set_child_tid);
	return BPF_CORE_READ(kthread, data);
}

/* A worker may be deep in an item that began before tracing did. */
KT_SLOW int resume_work(struct kt_core *core, struct kt_slot *slot, struct task_struct *task)
{
	struct worker *worker = kthread_data(task);
	uint64_t function = (uint64_t)BPF_CORE_READ(worker, current_func);
	uint64_t queue = (uint64_t)BPF_CORE_READ(worker, current_pwq, wq);

	if (function && !core->busy[KT_LEVEL_THREAD])
		kt_span_resume(&slot->thread.job, function_row(core, KT_ROW_WORK, function, queue),
			       bpf_ktime_get_ns());
	return 0;
}

KT_SLOW int identify(struct kt_core *core, struct kt_slot *slot, struct task_struct *task)
{
	uint32_t flags = BPF_CORE_READ(task, flags);

	slot->thread.first_seen = bpf_ktime_get_ns();
	read_identity(&slot->id, task);
	if (flags & PF_WQ_WORKER) {
		slot->thread.kind = KT_THREAD_WORKER;
		resume_work(core, slot, task);
	} else if (flags & PF_KTHREAD && (starts_with(slot->id.comm, "ksoftirqd/", 10) ||
					  starts_with(slot->id.comm, "ktimers/", 8))) {
		slot->thread.kind = KT_THREAD_SOFTIRQ;
	}
	KT_WRITE(slot->id.serial, BPF_CORE_READ(task, pid));
	return 0;
}

/* The handle of a thread that has a slot, or else of "other". */
KT_SLOW uint32_t search_slots(struct kt_core *core, uint64_t task)
{
#pragma nounroll
	for (uint32_t try = 0; try < SLOT_PROBES; try++) {
		uint32_t handle = probe_slot(task, try);
		struct kt_slot *slot = element(&slots, handle);

		if (slot && slot->task == task)
			return handle;
	}
	return cpu_slot(core, KT_SLOT_OTHER);
}

KT_SLOW uint32_t claim_slot(struct kt_core *core, uint64_t task)
{
#pragma nounroll
	for (uint32_t try = 0; try < SLOT_PROBES; try++) {
		uint32_t handle = probe_slot(task, try);
		struct kt_slot *slot = element(&slots, handle);

		if (slot && claim(handle, &slot->task, task))
			return handle;
	}
	__sync_fetch_and_add(&core->table_full, 1);
	core->lost_a_thread = 1;
	return cpu_slot(core, KT_SLOT_OTHER);
}

/* A thread that runs without a slot is being charged to "other", and can only get one off the CPU.
 */
KT_ONCE uint32_t admit(uint32_t cpu, uint64_t task, uint32_t arriving)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_slot *slot;
	uint32_t handle;

	if (!core)
		return 0;
	handle = search_slots(core, task);
	if (handle < settings.slots)
		return handle;
	if (!arriving && is_on_cpu((struct task_struct *)task))
		return handle;
	handle = claim_slot(core, task);
	slot = element(&slots, handle);
	if (slot && handle < settings.slots) {
		if (settings.bills) {
			slot->css_set =
				(uint64_t)BPF_CORE_READ((struct task_struct *)task, cgroups);
			slot->thread.cgroup = cgroup_index(cpu, slot->css_set);
		}
		identify(core, slot, (struct task_struct *)task);
		announce(core, slot, handle, true);
	}
	return handle;
}

KT_INLINE struct kt_slot *find_slot(struct kt_core *core, uint64_t task, bool arriving,
				    uint32_t *handle)
{
	struct kt_slot *slot;

	*handle = probe_slot(task, 0);
	slot = element(&slots, *handle);
	if (slot && slot->task == task)
		return slot;
	*handle = admit(core->cpu.number, task, arriving);
	return element(&slots, *handle);
}

KT_ONCE int move_to_cgroup(uint32_t cpu, uint32_t handle, uint64_t css_set)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_slot *slot = element(&slots, handle);
	uint32_t cgroup = cgroup_index(cpu, css_set);

	if (!core || !slot)
		return 0;
	slot->css_set = css_set;
	if (slot->thread.cgroup != cgroup) {
		slot->thread.cgroup = cgroup;
		announce(core, slot, handle, false);
		if (handle == core->cpu.thread)
			kt_tenure_of_thread(HOST(core), &core->cpu, &slot->thread,
					    bpf_ktime_get_ns());
	}
	return 0;
}

/* Frees a dead thread's slot. If the reader has no room for its figures, "other" gets them. */
KT_ONCE int retire(uint32_t cpu, uint32_t handle)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_slot *slot = element(&slots, handle);
	struct kt_slot *other = core ? element(&slots, cpu_slot(core, KT_SLOT_OTHER)) : 0;
	struct kt_obituary *obituary;

	if (handle >= settings.slots || !slot || !other)
		return 0;
	if (settings.obituaries) {
		obituary = bpf_ringbuf_reserve(&notices, sizeof(*obituary), 0);
		if (obituary) {
			fill_notice(&obituary->notice, core, slot, handle);
			obituary->notice.fresh = 0;
			obituary->thread = slot->thread;
			bpf_ringbuf_submit(obituary, BPF_RB_NO_WAKEUP);
		} else {
			for (int i = 0; i < KT_CHARGES; i++)
				other->thread.bill.charges[i] += slot->thread.bill.charges[i];
			other->thread.runs += slot->thread.runs;
			other->thread.wall_ns += slot->thread.wall_ns;
			__sync_fetch_and_add(&core->table_full, 1);
			core->lost_a_thread = 1;
		}
	}
	KT_WRITE(slot->id.serial, 0);
	KT_BARRIER();
	slot->css_set = 0;
	slot->thread = (struct kt_thread){ 0 };
	slot->id = (struct kt_identity){ 0 };
	KT_BARRIER();
	KT_WRITE(slot->task, 0);
	return 0;
}

#endif
