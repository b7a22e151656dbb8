/* The kernel's tracepoints that edges become, with the fields that perf's tools look for. */
#ifndef KT_RECORDING_TRACEPOINTS_H
#define KT_RECORDING_TRACEPOINTS_H

#include "perfdata/formats.h"
#include "shared/tables.h"

#define KT_VECTOR_TRACEPOINTS(name) KT_TP_##name##_entry, KT_TP_##name##_exit,

/* Each end follows its begin. */
enum kt_exported {
	KT_TP_HANDLER_ENTRY,
	KT_TP_HANDLER_EXIT,
	KT_TP_RAISE,
	KT_TP_SOFTIRQ_ENTRY,
	KT_TP_SOFTIRQ_EXIT,
	KT_TP_TASKLET_ENTRY,
	KT_TP_TASKLET_EXIT,
	KT_TP_QUEUE,
	KT_TP_ACTIVATE,
	KT_TP_WORK_START,
	KT_TP_WORK_END,
	KT_TP_SWITCH,
	KT_TP_WAKEUP,
	KT_TP_RUNTIME,
	KT_TP_FIRST_VECTOR,
	KT_TP_BEFORE_VECTORS = KT_TP_FIRST_VECTOR - 1,
	KT_VECTORS(KT_VECTOR_TRACEPOINTS) KT_TPS,
};

extern const struct kt_new_tracepoint kt_exported[KT_TPS];

/* What follows the common fields. */
struct kt_tp_handler {
	int32_t irq;
	uint32_t name_or_result;
	char name[96];
};

struct kt_tp_object {
	uint64_t object;
	uint64_t function;
};

struct kt_tp_thread {
	char comm[16];
	int32_t pid;
	int32_t prio;
};

struct kt_tp_switch {
	struct kt_tp_thread prev;
	uint64_t prev_state;
	struct kt_tp_thread next;
};

struct kt_tp_wakeup {
	struct kt_tp_thread thread;
	int32_t target_cpu;
};

struct kt_tp_runtime {
	struct kt_tp_thread thread;
	uint64_t runtime;
};

#endif
