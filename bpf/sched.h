/* Wake-ups, switches and changes of name. */
#ifndef KT_BPF_SCHED_H
#define KT_BPF_SCHED_H

#include "cut.h"
#include "quota.h"

KT_INLINE void wake(struct kt_core *core, struct task_struct *task, struct kt_slot *slot,
		    uint32_t handle)
{
	uint32_t cpu = task->wake_cpu;
	struct kt_core *target = element(&cores, cpu);
	uint64_t now;

	if (!target)
		return;
	now = kt_wake(HOST(core), &slot->thread, &target->cpu);
	if (!now)
		return;
	mark_quota(slot, task);
	emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_WAKE, 0, cpu, handle));
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(kt_sched_wakeup, struct task_struct *task)
{
	struct kt_core *core = live_core();
	struct kt_slot *slot;
	uint32_t handle;

	if (!core || !task->pid)
		return 0;
	slot = find_slot(core, as_number(core, task), false, &handle);
	if (slot)
		wake(core, task, slot, handle);
	return 0;
}

/* The running thread is the new one's parent. */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(kt_sched_wakeup_new, struct task_struct *task)
{
	struct kt_core *core = live_core();
	struct kt_slot *slot, *parent;
	uint32_t handle;

	if (!core)
		return 0;
	slot = find_slot(core, as_number(core, task), false, &handle);
	/* The struct's last owner ended in a switch that was missed. */
	if (slot && handle < settings.slots && KT_RARELY(slot->id.born != task->start_time)) {
		retire(core->cpu.number, handle);
		slot = find_slot(core, as_number(core, task), false, &handle);
	}
	parent = element(&slots, core->cpu.thread);
	if (!slot || !parent)
		return 0;
	if (parent->id.of_command && !slot->id.of_command && handle < settings.slots) {
		slot->id.of_command = 1;
		announce(core, slot, handle, false);
	}
	if (settings.wakes)
		wake(core, task, slot, handle);
	return 0;
}

/* A preempted thread is runnable whatever its state says. */
KT_INLINE uint32_t how_it_left(bool preempted, struct task_struct *task)
{
	uint32_t state = state_of(task);

	if (preempted || !state)
		return KT_LEAVE_RUNNABLE;
	if (state & (TASK_INTERRUPTIBLE | TASK_WAKING))
		return KT_LEAVE_INTERRUPTIBLE;
	if (state & TASK_DEAD)
		return KT_LEAVE_DEAD;
	return state & TASK_NOLOAD ? KT_LEAVE_IDLE : KT_LEAVE_BLOCKED;
}

/* Once one CPU is live, a switch that another missed would leave a thread waiting for ever. */
KT_SLOW int open_at_switch(struct kt_core *core)
{
	if (KT_READ(opening))
		open_core(core->cpu.number, bpf_get_current_task(), true);
	return 0;
}

/* The running thread has just begun a tenure, or ended a wait that has to be split. */
KT_ONCE int change_tenure(uint32_t cpu, uint32_t waited_on, uint64_t wait_ns, uint64_t throttled_ns)
{
	struct kt_core *core = element(&cores, cpu), *there = element(&cores, waited_on);
	struct kt_slot *slot = core ? element(&slots, core->cpu.thread) : 0;

	if (!slot || !there)
		return 0;
	if (throttled_ns)
		emit(core, KT_LEVEL_IRQ, core->cpu.switched,
		     kt_edge_word(KT_EDGE_THROTTLED, 0, 0, throttled_ns));
	if (settings.figures && wait_ns && core->cpu.billed)
		kt_blame_wait(HOST(core), &there->cpu, slot->thread.cgroup, wait_ns, throttled_ns,
			      core->cpu.switched);
	kt_tenure_of_thread(HOST(core), &core->cpu, &slot->thread, core->cpu.switched);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(kt_sched_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct kt_core *core = this_core();
	struct kt_slot *from, *to;
	uint32_t from_handle, to_handle, how, waited_on;
	uint64_t now, since;

	if (!core)
		return 0;
	if (KT_RARELY(!core->live)) {
		open_at_switch(core);
		if (!KT_READ(core->live))
			return 0;
	}
	if (KT_RARELY(core->task != (uint64_t)prev))
		find_running(core->cpu.number, bpf_get_current_task(), true);
	core->task = (uint64_t)next;
	from_handle = core->cpu.thread;
	if (is_followed(next->flags, next->pid)) {
		to = find_slot(core, as_number(core, next), true, &to_handle);
	} else {
		to_handle = cpu_slot(core, KT_SLOT_IDLE);
		if (to_handle == from_handle)
			return 0;
		to = element(&slots, to_handle);
	}
	from = element(&slots, from_handle);
	if (!from || !to)
		return 0;
	if (settings.bills && to_handle < settings.slots &&
	    KT_RARELY((uint64_t)next->cgroups != to->css_set))
		move_to_cgroup(core->cpu.number, to_handle, as_number(core, next->cgroups));

	how = how_it_left(preempted, prev);
	since = kt_waiting_since(&to->thread, &core->cpu);
	waited_on = to->thread.cpu;
	now = kt_switch(HOST(core), &core->cpu, &from->thread, how, &to->thread, to_handle);
	if (how == KT_LEAVE_RUNNABLE && from_handle < settings.slots)
		mark_quota(from, prev);
	if (settings.blames && !kt_tenure_goes_on(&core->cpu, &to->thread, since, waited_on))
		change_tenure(core->cpu.number, waited_on, kt_elapsed(since, now),
			      since == KT_NEVER ? 0 : throttled_since_mark(to, next));
	emit(core, KT_LEVEL_IRQ, now, kt_edge_word(KT_EDGE_SWITCH, how, 0, to_handle));
	if (KT_RARELY(how == KT_LEAVE_DEAD))
		retire(core->cpu.number, from_handle);
	return 0;
}

/* An exec comes this way too, after it has given the thread its leader's id. */
SEC("tp_btf/task_rename")
int BPF_PROG(kt_task_rename, struct task_struct *task, const char *comm)
{
	struct kt_core *core = live_core();
	struct kt_slot *slot;
	uint64_t address;
	uint32_t handle;

	if (!core)
		return 0;
	address = as_number(core, task);
	handle = search_slots(core, address);
	slot = element(&slots, handle);
	if (!slot || handle >= settings.slots)
		return 0;
	bpf_probe_read_kernel_str(slot->id.comm, sizeof(slot->id.comm), comm);
	read_ids(&slot->id, (struct task_struct *)address);
	announce(core, slot, handle, false);
	return 0;
}

#endif
