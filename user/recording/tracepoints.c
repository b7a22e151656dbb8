#include "recording/tracepoints.h"

#define F KT_FORMAT_FIELD
#define TP(number, name, fields, print) [number] = { name, 1 + (number), fields, print }

/*
 * perf kwork takes the vectors' names, and perf sched the states' letters, from the
 * print formats.
 */
#define SOFTIRQ(number, name)                                                                    \
	TP(number, name, F("unsigned int vec", 8, 4, 0),                                         \
	   "\"vec=%u [action=%s]\", REC->vec, __print_symbolic(REC->vec, { 0, \"HI\" }, { 1, "   \
	   "\"TIMER\" }, { 2, \"NET_TX\" }, "                                                    \
	   "{ 3, \"NET_RX\" }, { 4, \"BLOCK\" }, { 5, \"IRQ_POLL\" }, { 6, \"TASKLET\" }, { 7, " \
	   "\"SCHED\" }, { 8, \"HRTIMER\" }, { 9, \"RCU\" })")
#define OBJECT(number, name, object, function)                                         \
	TP(number, name, F("void * " object, 8, 8, 0) F("void * " function, 16, 8, 0), \
	   "\"" object "=%p " function "=%ps\", REC->" object ", REC->" function)
#define WORK(number, name) TP(number, name, F("void * work", 8, 8, 0), "\"work=%p\", REC->work")
#define VECTOR(name)                                                         \
	TP(KT_TP_##name##_entry, "irq_vectors:" #name "_entry", "", "\"\""), \
		TP(KT_TP_##name##_exit, "irq_vectors:" #name "_exit", "", "\"\""),

/* clang-format off */
const struct kt_new_tracepoint kt_exported[KT_TPS] = {
	TP(KT_TP_HANDLER_ENTRY, "irq:irq_handler_entry",
	   F("int irq", 8, 4, 1) F("__data_loc char[] name", 12, 4, 0),
	   "\"irq=%d name=%s\", REC->irq, __get_str(name)"),
	TP(KT_TP_HANDLER_EXIT, "irq:irq_handler_exit",
	   F("int irq", 8, 4, 1) F("int ret", 12, 4, 1),
	   "\"irq=%d ret=%d\", REC->irq, REC->ret"),
	SOFTIRQ(KT_TP_RAISE, "irq:softirq_raise"),
	SOFTIRQ(KT_TP_SOFTIRQ_ENTRY, "irq:softirq_entry"),
	SOFTIRQ(KT_TP_SOFTIRQ_EXIT, "irq:softirq_exit"),
	OBJECT(KT_TP_TASKLET_ENTRY, "irq:tasklet_entry", "tasklet", "func"),
	OBJECT(KT_TP_TASKLET_EXIT, "irq:tasklet_exit", "tasklet", "func"),
	WORK(KT_TP_QUEUE, "workqueue:workqueue_queue_work"),
	WORK(KT_TP_ACTIVATE, "workqueue:workqueue_activate_work"),
	OBJECT(KT_TP_WORK_START, "workqueue:workqueue_execute_start", "work", "function"),
	OBJECT(KT_TP_WORK_END, "workqueue:workqueue_execute_end", "work", "function"),
	TP(KT_TP_SWITCH, "sched:sched_switch",
	   F("char prev_comm[16]", 8, 16, 0) F("pid_t prev_pid", 24, 4, 1)
	   F("int prev_prio", 28, 4, 1) F("long prev_state", 32, 8, 1)
	   F("char next_comm[16]", 40, 16, 0) F("pid_t next_pid", 56, 4, 1)
	   F("int next_prio", 60, 4, 1),
	   "\"%s:%d %s ==> %s:%d\", REC->prev_comm, REC->prev_pid, REC->prev_state ? "
	   "__print_flags(REC->prev_state, \"|\", { 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, "
	   "{ 8, \"t\" }, { 16, \"X\" }, { 32, \"Z\" }, { 64, \"P\" }, { 128, \"I\" }) : \"R\", "
	   "REC->next_comm, REC->next_pid"),
	TP(KT_TP_WAKEUP, "sched:sched_wakeup",
	   F("char comm[16]", 8, 16, 0) F("pid_t pid", 24, 4, 1) F("int prio", 28, 4, 1)
	   F("int target_cpu", 32, 4, 1),
	   "\"%s:%d target_cpu=%d\", REC->comm, REC->pid, REC->target_cpu"),
	TP(KT_TP_RUNTIME, "sched:sched_stat_runtime",
	   F("char comm[16]", 8, 16, 0) F("pid_t pid", 24, 4, 1) F("u64 runtime", 32, 8, 0),
	   "\"%s:%d runtime=%llu\", REC->comm, REC->pid, REC->runtime"),
	KT_VECTORS(VECTOR)
};
/* clang-format on */
