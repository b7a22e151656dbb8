/*
 * One thing from either stream. Events hold no kernel layout and no table index: work and cgroups
 * are numbers in the catalog, and a thread is a small number that a KT_EVENT_THREAD explains.
 */
#ifndef KT_MODEL_EVENT_H
#define KT_MODEL_EVENT_H

#include "shared/tables.h"

enum kt_event_type {
	KT_EVENT_EDGE,
	KT_EVENT_THREAD,
	KT_EVENT_SAMPLE,
	KT_EVENT_MAPPING,
	KT_EVENT_COMM,
	KT_EVENT_FORK,
	KT_EVENT_EXIT,
	KT_EVENT_LOST, /* The sampler dropped `id` records. */
	KT_EVENT_THROTTLE,
	KT_EVENT_KERNEL_CODE, /* The kernel's symbols changed. */
};

struct kt_thread_news {
	struct kt_identity id;
	uint32_t cgroup;
	uint32_t job; /* The work that it was found running, or KT_NONE. */
	uint8_t kind;
	bool fresh;
};

/* Below a stack's kernel frames come its user frames. Both run from the leaf to the root. */
struct kt_sample {
	uint32_t pid;
	uint32_t tid;
	uint32_t kernel_frames;
	uint32_t frames;
	uint64_t addresses[];
};

struct kt_mapping {
	uint32_t pid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	char path[];
};

struct kt_task_news {
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* Of a fork. */
	uint32_t parent_tid;
	bool exec;
	char comm[16];
};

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
	};
};

#endif
