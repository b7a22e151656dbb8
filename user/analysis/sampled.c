#include "analysis/sampled.h"

/* perf gives the id 0 to the idle task, and also to any thread outside our pid namespace. */
struct kt_sampled_thread kt_sampled_thread(const struct kt_replay *replay,
					   const struct kt_tasks *tasks,
					   const struct kt_sampling *sampling, uint32_t cpu,
					   const struct kt_sample *sample)
{
	const struct kt_replayed_thread *replayed =
		replay ? kt_replay_sampled(replay, cpu, sample ? sample->tid : KT_NONE) : NULL;
	struct kt_sampled_thread thread = { .cgroup = KT_NONE,
					    .comm = sample ? kt_tasks_comm(tasks, sample->tid) :
							     NULL };

	/* The kernel may hide a switch. A thread on its way out has no ids left. */
	if (replayed && sample && sample->pid && sample->pid != KT_NONE &&
	    sample->pid != replayed->reading.id.pid)
		replayed = NULL;
	thread.process_comm = sample ? kt_tasks_comm(tasks, sample->pid) : NULL;
	if (replayed) {
		thread.id = replayed->reading.id;
		thread.cgroup = replayed->reading.thread.kind == KT_THREAD_IDLE ?
					KT_NONE :
					replayed->reading.cgroup;
		*thread.id.comm = '\0';
	} else if (sample) {
		thread.id = (struct kt_identity){ .pid = sample->pid, .tid = sample->tid };
	}
	thread.id.of_command |= sampling->of_command;
	if (!thread.comm &&
	    (replayed ? replayed->reading.thread.kind == KT_THREAD_IDLE : sample && !sample->tid))
		thread.comm = KT_IDLE_COMM;
	if (!thread.comm && replayed && *replayed->reading.id.comm)
		thread.comm = replayed->reading.id.comm;
	return thread;
}
