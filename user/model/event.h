/*
 * One thing from either stream. Events hold no kernel layout and no table index: work and cgroups
 * are numbers in the catalog, and a thread is a small number that a KT_EVENT_THREAD explains.
 */
#ifndef KT_MODEL_EVENT_H
#define KT_MODEL_EVENT_H

#include <stdlib.h>

#include "base/cpus.h"
#include "model/build_id.h"
#include "model/sample.h"
#include "shared/tables.h"

/* The CPU of an event that does not tell. */
#define KT_NO_CPU KT_MAX_CPUS
/* Android and OpenHarmony give processes longer names than the kernel does. */
#define KT_COMM_SIZE 128

/* What a handler returns, in the kernel's tracepoint, to ask for its thread. */
#define KT_WAKE_THREAD 2

enum kt_event_type {
	KT_EVENT_EDGE,
	KT_EVENT_THREAD,
	KT_EVENT_SAMPLE,
	KT_EVENT_MAPPING,
	KT_EVENT_COMM,
	KT_EVENT_FORK,
	KT_EVENT_EXIT,
	KT_EVENT_LOST, /* `id` things were lost, by the cause `arg`. */
	KT_EVENT_STEAL, /* The hypervisor took `id` nanoseconds. */
	KT_EVENT_RECORD, /* A perf record as it is, for a recorder. */
	KT_EVENT_KERNEL_CODE, /* A function came to the kernel: a mapping, of no size if it went. */
	KT_EVENT_BACK_ON_CPU, /* The thread `id` runs again. */
	KT_EVENT_PREEMPTED, /* The thread `id` has left its CPU, and is not blocked. */
	KT_EVENT_HELD, /* A perf record at the address `id`, which its source owns, of the event
			  `arg`. */
};

struct kt_thread_news {
	struct kt_identity id;
	uint32_t cgroup;
	uint32_t job; /* The work that it was found running, or KT_NONE. */
	uint8_t kind;
	bool fresh;
};

struct kt_mapping {
	uint32_t pid;
	bool is_data;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
	struct kt_build_id build_id;
	char path[];
};

struct kt_task_news {
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* Of a fork. */
	uint32_t parent_tid;
	bool exec;
	char comm[KT_COMM_SIZE];
};

/* The kinds of edge whose `arg` is a work. */
#define KT_KINDS_WITH_ROWS                                                                  \
	(KT_BIT(KT_EDGE_IRQ_BEGIN) | KT_BIT(KT_EDGE_KICK) | KT_BIT(KT_EDGE_SOFTIRQ_BEGIN) | \
	 KT_BIT(KT_EDGE_ITEM_BEGIN) | KT_BIT(KT_EDGE_WORK_BEGIN) | KT_BIT(KT_EDGE_RESUME) | \
	 KT_BIT(KT_EDGE_CALLBACK) | KT_BIT(KT_EDGE_SEND) | KT_BIT(KT_EDGE_POLL))

struct kt_event {
	uint64_t time;
	uint16_t cpu;
	uint8_t type;
	/* As in shared/edge.h, with the catalog's number of the work in place of a row. */
	uint8_t kind : 5;
	uint8_t flags : 3;
	uint32_t arg;
	uint64_t id;
	union {
		void *detail; /* From malloc(), or NULL. */
		const struct kt_thread_news *thread;
		const struct kt_sample *sample;
		const struct kt_mapping *mapping;
		const struct kt_task_news *task;
		/* An edge has no detail. One from a tracepoint tells the thread that it ran on. */
		struct {
			uint32_t tid;
			uint32_t pid;
		} on;
	};
};

static inline void *kt_event_detail(const struct kt_event *event)
{
	return event->type == KT_EVENT_EDGE ? NULL : event->detail;
}

static inline const char *kt_event_held(const struct kt_event *event)
{
	return (const char *)(uintptr_t)event->id;
}

static inline void kt_event_free(struct kt_event *event)
{
	free(kt_event_detail(event));
}

#endif
