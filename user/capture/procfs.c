#include "capture/procfs.h"

#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/util.h"
#include "model/tasks.h"

uint32_t kt_procfs_next(DIR *dir)
{
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);

		if (id)
			return id;
	}
	return 0;
}

DIR *kt_procfs_threads(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return opendir(path);
}

uint32_t kt_procfs_pid(uint32_t tid)
{
	KT_AUTO_FREE char *status = kt_read_text("/proc/%u/status", tid);
	const char *pid = status ? strstr(status, "\nTgid:") : NULL;

	/* A first thread that has ended stays for as long as there are others. */
	if (!pid || (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n")))
		return 0;
	return strtoul(pid + strlen("\nTgid:"), NULL, 10);
}

/* A process's name has no folder, and is cut to 15 bytes. */
static bool is_named(uint32_t pid, const char *name)
{
	KT_AUTO_FREE char *comm = kt_read_text("/proc/%u/comm", pid), *program = NULL;

	if (!comm || strncmp(comm, name, 15) != 0)
		return false;
	program = kt_read_text("/proc/%u/cmdline", pid);
	return strlen(name) <= 15 || (program && !strcmp(basename(program), name));
}

bool kt_procfs_find(const char *name, struct kt_ids *pids)
{
	KT_AUTO_CLOSEDIR DIR *proc = opendir("/proc");

	for (uint32_t pid; (pid = kt_procfs_next(proc));)
		if ((!name || is_named(pid, basename(name))) && (pid_t)pid != getpid() &&
		    kt_procfs_pid(pid) && !kt_vec_push(&pids->list, pid))
			return false;
	return true;
}

static bool scan_threads(struct kt_feed *feed, uint32_t pid)
{
	KT_AUTO_CLOSEDIR DIR *dir = kt_procfs_threads(pid);

	for (uint32_t tid; (tid = kt_procfs_next(dir));) {
		KT_AUTO_FREE char *comm = kt_read_text("/proc/%u/task/%u/comm", pid, tid);
		struct kt_record record = { PERF_RECORD_COMM, .body = { .pid = pid, .tid = tid } };

		if (!comm)
			continue;
		kt_trim_comm(comm);
		record.body.text = kt_record_text(comm);
		if (!kt_feed_record(feed, &record))
			return false;
	}
	return true;
}

/* A line is: START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. */
static bool add_mapping(struct kt_feed *feed, uint32_t pid, char *line, bool with_data)
{
	struct kt_record record = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
				    .body = { .pid = pid,
					      .tid = pid,
					      .prot = PROT_READ | PROT_EXEC,
					      .flags = MAP_PRIVATE } };

	record.body.address = strtoull(line, &line, 16);
	record.body.length = strtoull(line + 1, &line, 16) - record.body.address;
	if (strnlen(line, 6) < 6 || (line[3] != 'x' && !with_data))
		return true;
	if (line[3] != 'x') {
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
		record.body.prot = PROT_READ | (line[2] == 'w' ? PROT_WRITE : 0);
	}
	record.body.offset = strtoull(line + 6, &line, 16);
	record.body.major = strtoul(line, &line, 16);
	record.body.minor = strtoul(line + 1, &line, 16);
	record.body.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[MIN(strcspn(line, "\n"), PATH_MAX)] = '\0';
	record.body.text = kt_record_text(*line ? line : "//anon");
	return kt_feed_record(feed, &record);
}

/* A first thread that has ended shows no mappings, and any other shows them all. */
static bool scan_mappings(struct kt_feed *feed, uint32_t pid, bool with_data)
{
	KT_AUTO_CLOSEDIR DIR *threads = kt_procfs_threads(pid);
	KT_AUTO_FREE char *line = NULL;
	bool any = false;
	size_t capacity;

	for (uint32_t tid; !any && (tid = kt_procfs_next(threads));) {
		KT_AUTO_FCLOSE FILE *file = NULL;
		char path[48];

		snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
		for (file = fopen(path, "re"); file && getline(&line, &capacity, file) > 0;
		     any = true)
			if (!add_mapping(feed, pid, line, with_data))
				return false;
	}
	return true;
}

static bool scan(struct kt_feed *feed, const struct kt_sampler_plan *plan, uint32_t pid)
{
	return scan_threads(feed, pid) &&
	       (plan->only_names ||
		scan_mappings(feed, pid, plan->data_addresses || plan->keep_copies));
}

static bool scan_listed(struct kt_feed *feed, const struct kt_sampler_plan *plan,
			const struct kt_ids *ids)
{
	for (size_t i = 0; ids && i < ids->list.count; i++)
		if (!scan(feed, plan, kt_procfs_pid(ids->list.at[i])))
			return false;
	return true;
}

bool kt_procfs_scan(struct kt_feed *feed, const struct kt_sampler_plan *plan)
{
	KT_AUTO_CLOSEDIR DIR *proc = kt_targets_are_tasks(&plan->targets) ? NULL : opendir("/proc");

	for (uint32_t pid; (pid = kt_procfs_next(proc));)
		if (!scan(feed, plan, pid))
			return false;
	return scan_listed(feed, plan, plan->targets.pids) &&
	       scan_listed(feed, plan, plan->targets.tids);
}

/* The last word of /proc/TID/syscall is where in user code a thread is blocked. */
static bool add_sleeper(struct kt_feed *feed, uint32_t event, uint32_t tid)
{
	uint64_t time = kt_now() + feed->shift,
		 chain[] = { PERF_CONTEXT_USER, 0, KT_STACK_EARLIER };
	KT_AUTO_FREE char *status = kt_read_text("/proc/%u/status", tid);
	KT_AUTO_FREE char *call = kt_read_text("/proc/%u/syscall", tid);
	struct kt_record record = { PERF_RECORD_SAMPLE,
				    PERF_RECORD_MISC_USER,
				    { event + 1, kt_procfs_pid(tid), tid, time, .cpu = KT_NONE } };

	if (!status || (!strstr(status, "\nState:\tS") && !strstr(status, "\nState:\tD")))
		return true;
	chain[1] = call && strrchr(call, ' ') ? strtoull(strrchr(call, ' '), NULL, 16) : 0;
	record.sample.ip = chain[1] ?: KT_STACK_EARLIER;
	record.sample.period = 1;
	record.sample.depth = KT_COUNT(chain);
	record.sample.chain = (struct kt_bytes){ (const char *)chain, sizeof(chain) };
	return kt_feed_record(feed, &record);
}

bool kt_procfs_sleepers(struct kt_feed *feed, uint32_t event, const struct kt_targets *targets)
{
	KT_CLEANUP(kt_task_list_deinit) struct kt_task_list tasks = { 0 };

	if (!kt_targets_list(targets, &tasks))
		return false;
	kt_vec_each(tid, &tasks.tids)
		if (!add_sleeper(feed, event, *tid))
			return false;
	return true;
}

/* A line is: NAME SIZE USES USERS STATE ADDRESS. A hidden address is 0. */
bool kt_procfs_modules(struct kt_feed *feed)
{
	KT_AUTO_FREE char *text = kt_read_text("/proc/modules");

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct kt_record record = { PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
					    .body.pid = KT_KERNEL_PID };
		const char *address = strstr(line, " 0x");
		int length = (int)strcspn(line, " ");
		char name[80];

		snprintf(name, sizeof(name), "[%.*s]", length, line);
		record.body.text = kt_record_text(name);
		record.body.length = strtoull(line + length, NULL, 10);
		record.body.address = address ? strtoull(address, NULL, 16) : 0;
		if (record.body.address && !kt_feed_record(feed, &record))
			return false;
	}
	return true;
}

bool kt_procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}
