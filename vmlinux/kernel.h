/*
 * The kernel types that the BPF programs read. Only names and kinds matter: libbpf finds each
 * field's offset in the running kernel's BTF. A ___suffix marks another version's shape of a type.
 */
#ifndef KT_VMLINUX_KERNEL_H
#define KT_VMLINUX_KERNEL_H

#define TASK_INTERRUPTIBLE 0x1
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define MAX_RT_PRIO 100
#define PF_WQ_WORKER 0x20
#define PF_KTHREAD 0x200000
#define IRQ_WAKE_THREAD 0x2
#define IRQTF_RUNTHREAD_MASK 0x1
#define WORK_PENDING_MASK 0x1
#define WQ_BH 0x1

enum cgroup_subsys_id { cpu_cgrp_id = 1 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	const char *name;
	unsigned long long id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct rq {
	unsigned long long clock;
	unsigned long long clock_task;
	unsigned long long clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	unsigned long long throttled_clock_pelt;
	unsigned long long throttled_clock_pelt_time;
	unsigned long long throttled_clock_self;
	unsigned long long throttled_clock_self_time;
	int throttle_count;
};

struct cfs_rq___old {
	unsigned long long throttled_clock_task;
	unsigned long long throttled_clock_task_time;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct task_struct {
	unsigned int __state;
	int prio;
	struct sched_entity se;
	unsigned int flags;
	unsigned char on_cpu;
	int wake_cpu;
	int pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	void *worker_private;
	unsigned long long start_time;
	char comm[16];
	struct css_set *cgroups;
};

struct task_struct___old {
	long state;
	int *set_child_tid; /* Where a kernel thread's struct kthread was, before worker_private. */
};

struct kthread {
	void *data;
};

struct irqaction {
	void *handler;
	struct irqaction *next;
	void *thread_fn;
	struct task_struct *thread;
	struct irqaction *secondary;
	unsigned long thread_flags;
	const char *name;
};

typedef struct {
	long long counter;
} atomic64_t;

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

struct work_struct {
	atomic64_t data;
	struct list_head entry;
	void *func;
};

struct workqueue_struct {
	char name[24];
	unsigned int flags;
};

struct pool_workqueue {
	struct workqueue_struct *wq;
};

struct worker {
	void *current_func;
	struct pool_workqueue *current_pwq;
};

struct hrtimer {
	void *function;
};

struct timer_list {
	void *function;
};

struct net_device {
	char name[16];
};

struct napi_struct {
	struct net_device *dev;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

#endif
