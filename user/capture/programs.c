#include "capture/programs.h"

#include <bpf/libbpf.h>

#include "shared/tables.h"

enum pinning { NEVER, IF_SOFTIRQS_PREEMPT, ALWAYS };

/* Tracepoints that are of use only together. */
struct group {
	const char *tracepoints[2];
	const char *
		lost; /* NULL if ktoll cannot do without; "" if the kernel then has no such work. */
	unsigned int need;
	enum pinning pinning;
};

#define PAIR(name) .tracepoints = { name "_entry", name "_exit" }
#define VECTOR_LOST(what) what " count as the time of whatever they interrupt"

static const struct group groups[] = {
	{ PAIR("irq_handler") },
#ifdef __x86_64__
	{ PAIR("local_timer"), .lost = VECTOR_LOST("timer interrupts") },
	{ PAIR("reschedule"), .lost = VECTOR_LOST("rescheduling IPIs") },
	{ PAIR("call_function"), .lost = VECTOR_LOST("function call IPIs") },
	{ PAIR("call_function_single"), .lost = VECTOR_LOST("function call IPIs") },
	{ PAIR("irq_work"), .lost = "" },
	{ PAIR("x86_platform_ipi"), .lost = "" },
	{ PAIR("spurious_apic"), .lost = "" },
	{ PAIR("error_apic"), .lost = "" },
	{ PAIR("thermal_apic"), .lost = "" },
	{ PAIR("threshold_apic"), .lost = "" },
	{ PAIR("deferred_error_apic"), .lost = "" },
#endif
	{ PAIR("softirq"), .pinning = IF_SOFTIRQS_PREEMPT },
	{ PAIR("tasklet"), .lost = "tasklets count as the time of their softirq",
	  .pinning = IF_SOFTIRQS_PREEMPT },
	{ .tracepoints = { "softirq_raise" },
	  .lost = "softirq waits are unknown, and inline softirq time counts as toll",
	  .need = KT_NEED_RAISES },
	{ .tracepoints = { "workqueue_execute_start", "workqueue_execute_end" },
	  .lost = "work items count as the time of their workers",
	  .pinning = ALWAYS },
	{ .tracepoints = { "workqueue_queue_work", "workqueue_activate_work" },
	  .lost = "work items' waits are unknown",
	  .need = KT_NEED_QUEUEING },
	{ .tracepoints = { "sched_switch" }, .need = KT_NEED_SWITCHES },
	{ .tracepoints = { "sched_wakeup" }, .need = KT_NEED_WAKEUPS },
	{ .tracepoints = { "sched_wakeup_new" }, .need = KT_NEED_TASKS },
	{ .tracepoints = { "task_rename" },
	  .lost = "threads keep the name that they were first seen with",
	  .need = KT_NEED_TASKS },
	{ .tracepoints = { "cgroup_attach_task" },
	  .lost = "a running thread's move to another cgroup shows only at its next switch",
	  .need = KT_NEED_TASKS },
	{ PAIR("hrtimer_expire"), .lost = "hrtimers' callbacks are unknown",
	  .need = KT_NEED_CAUSES },
	{ PAIR("timer_expire"), .lost = "timers' callbacks are unknown", .need = KT_NEED_CAUSES },
	{ PAIR("csd_function"), .lost = "the functions that IPIs call are unknown",
	  .need = KT_NEED_CAUSES },
	{ .tracepoints = { "csd_queue_cpu", "ipi_send_cpu" },
	  .lost = "the senders of IPIs are unknown",
	  .need = KT_NEED_CAUSES },
	{ .tracepoints = { "napi_poll" }, .lost = "", .need = KT_NEED_CAUSES },
};

unsigned int kt_needs_of_classes(unsigned int classes)
{
	static const unsigned int by_class[KT_CLASSES] = {
		[KT_CLASS_IRQ] = KT_NEED_SWITCHES,
		[KT_CLASS_SOFTIRQ] = KT_NEED_RAISES,
		[KT_CLASS_WORKQUEUE] = KT_NEED_SWITCHES | KT_NEED_QUEUEING,
		/* A raise tells toll from inline time. */
		[KT_CLASS_SCHED] = KT_NEED_SWITCHES | KT_NEED_TASKS | KT_NEED_WAKEUPS |
				   KT_NEED_TURNS | KT_NEED_RAISES | KT_NEED_BLAME,
	};
	unsigned int needs = 0;

	for (int class = 0; class < KT_CLASSES; class ++)
		if (classes & KT_BIT(class))
			needs |= by_class[class];
	return needs;
}

static const char *missing_from(const struct group *group, const struct kt_features *features)
{
	for (size_t i = 0; i < KT_COUNT(group->tracepoints) && group->tracepoints[i]; i++)
		if (!kt_features_has_tracepoint(features, group->tracepoints[i]))
			return group->tracepoints[i];
	return NULL;
}

/* `pinning` is NULL for a program that is to run as the kernel calls it. */
static bool turn_on(struct bpf_object *object, const char *name, const struct kt_features *pinning)
{
	KT_AUTO_FREE struct bpf_insn *code = NULL;
	struct bpf_program *program;
	char full_name[64];
	size_t count;

	snprintf(full_name, sizeof(full_name), "kt_%s", name);
	program = bpf_object__find_program_by_name(object, full_name);
	count = bpf_program__insn_cnt(program);
	code = calloc(count, sizeof(*code));
	if (!code)
		return false;
	for (size_t i = 0; i < count; i++) {
		code[i] = bpf_program__insns(program)[i];
		if (code[i].code != (BPF_JMP | BPF_CALL) ||
		    (code[i].imm != KT_CALL_PIN && code[i].imm != KT_CALL_UNPIN))
			continue;
		if (pinning && pinning->pin) {
			code[i].src_reg = BPF_PSEUDO_KFUNC_CALL;
			code[i].imm = code[i].imm == KT_CALL_PIN ? pinning->pin : pinning->unpin;
		} else {
			code[i] = (struct bpf_insn){ .code = BPF_JMP | BPF_JA };
		}
	}
	return !bpf_program__set_insns(program, code, count) &&
	       !bpf_program__set_autoload(program, true);
}

bool kt_programs_select(struct bpf_object *object, const struct kt_features *features,
			unsigned int needs, struct kt_catalog *catalog, struct kt_error *error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	if (!turn_on(object, "cut", NULL) ||
	    (needs & KT_NEED_SWITCHES && !turn_on(object, "stalled_threads", NULL)) ||
	    (needs & KT_NEED_QUEUEING && !turn_on(object, "stalled_work", NULL)))
		return kt_no_memory(error);
	for (const struct group *group = groups; group < groups + KT_COUNT(groups); group++) {
		const char *missing = missing_from(group, features);
		bool pinned = group->pinning == ALWAYS || (group->pinning == IF_SOFTIRQS_PREEMPT &&
							   features->preemptible_softirqs);

		if (group->need && !(group->need & needs))
			continue;
		if (missing && !group->lost)
			return kt_fail(error,
				       "this kernel lacks the %s tracepoint, which ktoll needs; "
				       "boot "
				       "Linux 5.10 or later, built with CONFIG_BPF_EVENTS=y",
				       missing);
		if (missing && *group->lost)
			kt_catalog_note(catalog, "this kernel lacks the %s tracepoint, so %s",
					missing, group->lost);
		for (size_t i = 0; !missing && i < KT_COUNT(group->tracepoints); i++)
			if (group->tracepoints[i] &&
			    !turn_on(object, group->tracepoints[i], pinned ? features : NULL))
				return kt_no_memory(error);
	}
	return true;
}
