/* The layout of the BPF maps that user space reads in place, and of the settings that size them. */
#ifndef KT_SHARED_TABLES_H
#define KT_SHARED_TABLES_H

#include "shared/edge.h"
#include "shared/state.h"

/* The x86 system vectors that have tracepoints. */
#define KT_VECTORS(each)                                                                   \
	each(local_timer) each(reschedule) each(call_function) each(call_function_single)  \
		each(irq_work) each(x86_platform_ipi) each(spurious_apic) each(error_apic) \
			each(thermal_apic) each(threshold_apic) each(deferred_error_apic)

/* A CPU's rows start with those of the softirqs and the vectors. Its three regions follow. */
#define KT_VECTOR_ROW(name) KT_ROW_##name,
enum { KT_ROW_LAST_SOFTIRQ = KT_SOFTIRQS - 1, KT_VECTORS(KT_VECTOR_ROW) KT_FIXED_ROWS };

enum kt_row_type {
	KT_ROW_HANDLER = 1,
	KT_ROW_IRQ_THREAD,
	KT_ROW_TASKLET,
	KT_ROW_BH_WORK,
	KT_ROW_WORK,
};

/* How many places a table tries for a key before that goes to "other". */
#define KT_PROBES 16

struct kt_row_name {
	uint64_t key; /* 0 while the row is free. */
	uint64_t function;
	uint32_t type;
	uint32_t irq;
	char name[96];
	char queue[32];
};

struct kt_row {
	struct kt_row_name id;
	uint64_t queue; /* The workqueue that id.queue names. */
	uint64_t other_queues; /* The function ran on others as well. */
	struct kt_stat stat;
} KT_CACHE_LINE;

struct kt_identity {
	uint64_t born;
	uint32_t tid; /* In the tracer's pid namespace; 0 outside it. */
	uint32_t pid;
	char comm[16];
	uint32_t serial; /* The thread's id in the root namespace when it was first seen. */
	uint32_t of_command; /* It is the traced command, or descends from it. */
};

struct kt_slot {
	uint64_t task; /* 0 while the slot is free. */
	uint64_t css_set; /* What thread.cgroup was worked out from. */
	uint64_t run_queue; /* Its group's, and that queue's throttled time, as its wait began. */
	uint64_t throttled_mark;
	struct kt_thread thread;
	struct kt_identity id;
} KT_CACHE_LINE;

/* After the hashed slots, each CPU has these two. */
enum { KT_SLOT_IDLE, KT_SLOT_OTHER, KT_CPU_SLOTS };

#define KT_CGROUPS 2048 /* Index 0 is "other". */
#define KT_CGROUP_PROBES 32
#define KT_CGROUP_CLOSED UINT64_MAX /* The id of a place that no cgroup can find or claim. */
#define KT_CGROUP_DEPTH 16
#define KT_CGROUP_PATH 512
/*
 * A CPU has wait histograms of its own for the first cgroups that wait on it, which keeps it off
 * other CPUs' cache lines. They follow the KT_CGROUPS histograms that all CPUs share.
 */
#define KT_OWN_WAITS 192

struct kt_cgroup_name {
	uint64_t id; /* 0 while the place is free. */
	uint32_t length;
	uint32_t whole; /* The names reach up to the root. */
	char names[KT_CGROUP_PATH]; /* From the leaf up, each ended by a NUL. */
};

struct kt_cgroup_bill {
	struct kt_bill bill;
	uint64_t waits; /* Its histogram; 0 before the first wait. */
};

struct kt_cgroup_waits {
	uint32_t buckets[KT_BUCKETS];
};

/* A region's first KT_BLAMES places have no key, and take what finds no room. */
struct kt_blame_sum {
	uint64_t key;
	uint64_t ns;
};

KT_INLINE uint32_t kt_blame_region(uint32_t cpu, uint32_t bank, uint32_t level)
{
	return (cpu * 2 + bank) * KT_LEVELS + level;
}

/* An edge of one of the kinds that tell of a cause. */
struct kt_clue {
	uint64_t time;
	uint64_t id;
	uint64_t function;
	char device[16];
	uint32_t cpu;
	uint16_t kind;
	uint16_t flags;
};

struct kt_callback {
	uint64_t function; /* 0 when none is running. */
	uint64_t mark;
};

/* A thread's identity changed, or the thread ended and these are its final figures. */
struct kt_notice {
	uint64_t time;
	uint32_t handle;
	uint16_t cpu;
	uint8_t kind;
	uint8_t fresh; /* Nothing that the stream has said of the handle still holds. */
	struct kt_identity id;
	uint32_t job_row; /* Of a work item found running, plus one. */
	uint32_t cgroup;
};

KT_INLINE void kt_notice_describe(struct kt_notice *notice, const struct kt_slot *slot)
{
	notice->kind = slot->thread.kind;
	notice->id = slot->id;
	notice->cgroup = slot->thread.cgroup;
	notice->job_row = slot->thread.job.begin ? slot->thread.job.row + 1 : 0;
}

struct kt_obituary {
	struct kt_notice notice;
	struct kt_thread thread;
};

/* The latest queueing of a work struct. The last three are kernel addresses. */
struct kt_work_mark {
	struct kt_queued times;
	uint64_t queue;
	uint64_t work;
	uint64_t function;
};

/* A thread that was found off the CPUs with something to do. */
struct kt_stalled {
	struct kt_row_name work; /* Its function is 0 if there is none. */
	struct kt_identity id;
	uint32_t cpu;
	uint16_t cgroup;
	uint16_t runnable;
};

/*
 * Each level of each CPU streams into a ring of its own, so a ring has one writer. Edges that run
 * with interrupts off use the hard IRQ level's.
 */
struct kt_core {
	uint8_t live;
	uint8_t streaming;
	uint8_t busy[KT_LEVELS]; /* An edge that can be interrupted is under way. */
	uint8_t own_waits;
	uint8_t lost_a_thread; /* One ran without a slot, or ended without an obituary. */
	uint32_t moves_seen;
	uint64_t scratch;
	uint64_t task; /* The one that the last switch went to. */
	uint64_t heads[KT_LEVELS];
	uint64_t dropped[KT_LEVELS];
	uint64_t table_full;
	struct kt_cpu cpu;
	/* When accounting began, and the ledger as of the latest cut. */
	uint64_t open_time;
	uint64_t cut_time;
	uint64_t cut_columns[KT_COLUMNS];
	uint32_t blame_keys[2][KT_LEVELS]; /* How many each region holds. */
	struct kt_callback callbacks[KT_CALLBACKS][2]; /* The second is in a hard IRQ. */
	uint64_t tails[KT_LEVELS] KT_CACHE_LINE; /* The reader writes these. */
};

enum kt_cut {
	KT_CUT_HELLO, /* Tells the programs which thread and pid namespace are the tracer's. */
	KT_CUT_OPEN,
	KT_CUT_INTERVAL,
	KT_CUT_RESTREAM,
	KT_CUT_CLOSE,
};

enum kt_cut_result { KT_CUT_DONE, KT_CUT_BUSY };

struct kt_cut_request {
	uint64_t cut;
	uint64_t cpu;
	uint64_t offline; /* So the request runs on another CPU. */
};

/*
 * The newest kernels run tracepoint programs with preemption on. A program that the scheduler could
 * cut into calls these two made-up helpers, and the loader turns them into calls that switch
 * preemption off and on, or into nothing. Weak externs would do, but for one that the kernel lacks
 * libbpf 1.1 searches the modules, which takes CAP_SYS_ADMIN.
 */
enum { KT_CALL_PIN = 0x6b740001, KT_CALL_UNPIN };

struct kt_settings {
	uint32_t rows; /* For each CPU. */
	/* By level. A region's first row is its "other". */
	uint32_t region_start[KT_LEVELS];
	uint32_t region_rows[KT_LEVELS];
	uint32_t slots; /* A power of two. */
	uint32_t ring_start[KT_LEVELS];
	uint32_t ring_edges[KT_LEVELS]; /* Powers of two. */
	uint32_t cpu_edges; /* 0 when nothing is streamed. */
	uint32_t command_pid;
	uint32_t blame_sums; /* In each region; a power of two. */
	bool figures; /* Otherwise rows and cgroups only have names, and the stream has the rest. */
	bool switches;
	bool all_threads; /* Otherwise only kernel threads are followed. */
	bool bills;
	bool blames;
	bool obituaries;
	bool wakes;
	bool can_name_functions;
};

#endif
