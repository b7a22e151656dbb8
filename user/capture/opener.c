#include "capture/opener.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "capture/procfs.h"

static int by_id(const void *a, const void *b)
{
	return KT_ORDER(*(const int *)a, *(const int *)b);
}

bool kt_targets_list(const struct kt_targets *targets, struct kt_task_list *list)
{
	size_t kept = 0;

	if (!kt_targets_are_tasks(targets) || targets->command)
		return kt_vec_push(&list->tids,
				   targets->command ? (int)targets->command : KT_ANY_TASK);
	for (size_t i = 0; targets->tids && i < targets->tids->list.count; i++)
		if (!kt_vec_push(&list->tids, (int)targets->tids->list.at[i]))
			return false;
	for (size_t i = 0; targets->pids && i < targets->pids->list.count; i++) {
		KT_AUTO_CLOSEDIR DIR *threads = kt_procfs_threads(targets->pids->list.at[i]);

		for (uint32_t tid; (tid = kt_procfs_next(threads));)
			if (!kt_vec_push(&list->tids, (int)tid))
				return false;
	}
	kt_vec_sort(&list->tids, by_id);
	kt_vec_each(tid, &list->tids)
		if (!kept || list->tids.at[kept - 1] != *tid)
			list->tids.at[kept++] = *tid;
	list->tids.count = kept;
	return true;
}

/* False if there is nothing more to do without. */
static bool ask_for_less(const struct kt_spec *spec, struct perf_event_attr *attr, int task,
			 int code)
{
	bool misfit = code == EINVAL || code == EOPNOTSUPP;
	bool denied = code == EACCES || code == EPERM;

	/* If this was the misfit, the precision was not. */
	if (code == EINVAL && attr->read_format & PERF_FORMAT_LOST &&
	    !(spec->most_precise && attr->precise_ip)) {
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
		attr->precise_ip = spec->attr.precise_ip;
		return true;
	}
	if (denied && task != KT_ANY_TASK && !attr->exclude_kernel && !spec->chose_rings &&
	    !spec->is_off_cpu && !spec->tracepoint)
		attr->exclude_kernel = attr->exclude_hv = true;
	/* Some kernels, such as 7.3, deny call chains that do not leave out the kernel too. */
	else if (denied && attr->exclude_kernel && !attr->exclude_callchain_kernel)
		attr->exclude_callchain_kernel = true;
	else if (misfit && spec->most_precise && attr->precise_ip)
		attr->precise_ip--;
	else if (code == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host)
		attr->exclude_guest = true;
	else
		return false;
	return true;
}

int kt_event_open(struct kt_opening *opening, int task, int cpu, int group, unsigned long flags,
		  struct kt_catalog *catalog)
{
	struct perf_event_attr attr = opening->attr;
	int fd;

	attr.size = sizeof(attr);
	do
		fd = (int)syscall(SYS_perf_event_open, &attr, task, cpu, group,
				  flags | PERF_FLAG_FD_CLOEXEC);
	while (fd < 0 && ask_for_less(opening->spec, &attr, flags ? KT_ANY_TASK : task, errno));
	if (fd < 0)
		return -1;
	if (attr.exclude_kernel && !opening->attr.exclude_kernel)
		kt_catalog_note(catalog,
				"%s user code only, which is all that the kernel allows this user; "
				"run ktoll with sudo to see kernel code",
				attr.sample_type ? "sampling" : "counting");
	opening->attr = attr;
	return fd;
}

bool kt_event_is_unsupported(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == ENXIO || code == ENODEV ||
	       code == EINVAL;
}

static bool has_cpu_pmu(void)
{
	struct perf_event_attr attr = { PERF_TYPE_HARDWARE, sizeof(attr), .disabled = 1,
					.exclude_kernel = 1, .exclude_guest = 1 };
	KT_AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0;
}

static const char *remedy(const struct kt_opening *opening, bool whole_cpus, int code)
{
	const struct perf_event_attr *attr = &opening->attr;
	bool is_generic = attr->type < PERF_TYPE_MAX;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && (code != ENOENT || !has_cpu_pmu()))
		return "branch stacks take a hardware event on a processor that records branches, "
		       "as most VMs' do not; leave out --branch-any and -j, or choose other "
		       "filters";
	if (is_generic && attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	    !has_cpu_pmu())
		return "this machine has no hardware PMU; use cpu-clock, or in a VM turn on the "
		       "virtual PMU";
	if (attr->precise_ip && code != ENOENT)
		return "it cannot be that precise; use fewer p, or P";
	if (code == EINVAL && attr->inherit && attr->sample_type & PERF_SAMPLE_READ)
		return "before Linux 6.12, samples of inherited events cannot carry counters; add "
		       "--no-inherit, or -a";
	if (opening->spec->only_whole_cpus && !whole_cpus)
		return "its PMU counts only for whole CPUs; add -a";
	if (!is_generic && code != ENOENT && attr->sample_type)
		return "its PMU may be unable to take samples; count it with ktoll stat";
	if (opening->spec->follows && code == EINVAL)
		return "it may not fit in its group; take it out of the braces";
	if (!is_generic && opening->spec->chose_rings)
		return "its PMU may not tell user from kernel code; leave out the modifiers";
	return "this machine does not support it; ktoll list shows the events that work";
}

bool kt_event_explain(const struct kt_opening *opening, bool whole_cpus, struct kt_error *error)
{
	const char *verb = opening->attr.sample_type ? "sample" : "count",
		   *name = opening->spec->name;
	struct rlimit files = { 0 };
	int code = errno;

	getrlimit(RLIMIT_NOFILE, &files);
	if (code == EACCES || code == EPERM)
		return kt_fail(error,
			       "the kernel does not let this user %s %s%s, as "
			       "kernel.perf_event_paranoid is %ld; run ktoll with sudo%s",
			       verb, whole_cpus ? "whole CPUs" : name,
			       whole_cpus ? "" : " on that task",
			       kt_kernel_setting("perf_event_paranoid", 0),
			       whole_cpus ? ", or follow one program with -- COMMAND" : "");
	if (code == EMFILE)
		return kt_fail(error,
			       "too many open files, as each event takes one for each CPU and "
			       "thread; raise ulimit -n from %llu, or name fewer",
			       (unsigned long long)files.rlim_cur);
	if (code == ESRCH)
		return kt_fail(error, "the tasks to %s have ended", verb);
	if (kt_event_is_unsupported(code))
		return kt_fail(error, "cannot %s %s: %s", verb, name,
			       remedy(opening, whole_cpus, code));
	errno = code;
	return kt_fail(error, "cannot %s %s: %m", verb, name);
}
