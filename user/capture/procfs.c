#include "capture/procfs.h"

#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/util.h"
#include "model/tasks.h"

/* The next entry that is a number, or 0. */
static uint32_t next_id(DIR *dir)
{
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);

		if (id)
			return id;
	}
	return 0;
}

static bool scan_threads(struct kt_feed *feed, uint32_t lane, uint32_t pid)
{
	KT_AUTO_CLOSEDIR DIR *dir = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	dir = opendir(path);
	for (uint32_t tid; (tid = next_id(dir));) {
		KT_AUTO_FREE char *comm = kt_read_text("%s/%u/comm", path, tid);
		struct kt_record record = { PERF_RECORD_COMM, .body = { .pid = pid, .tid = tid } };

		if (!comm)
			continue;
		kt_trim_comm(comm);
		record.body.text = kt_record_text(comm);
		if (!kt_feed_made_up(feed, lane, &record))
			return false;
	}
	return true;
}

/* A line is: START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. */
static bool add_mapping(struct kt_feed *feed, uint32_t lane, uint32_t pid, char *line)
{
	struct kt_record record = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
				    .body = { .pid = pid,
					      .tid = pid,
					      .prot = PROT_READ | PROT_EXEC,
					      .flags = MAP_PRIVATE } };

	record.body.address = strtoull(line, &line, 16);
	record.body.length = strtoull(line + 1, &line, 16) - record.body.address;
	if (strnlen(line, 6) < 6 || line[3] != 'x')
		return true;
	record.body.offset = strtoull(line + 6, &line, 16);
	record.body.major = strtoul(line, &line, 16);
	record.body.minor = strtoul(line + 1, &line, 16);
	record.body.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[MIN(strcspn(line, "\n"), PATH_MAX)] = '\0';
	record.body.text = kt_record_text(*line ? line : "//anon");
	return kt_feed_made_up(feed, lane, &record);
}

static bool scan_mappings(struct kt_feed *feed, uint32_t lane, uint32_t pid)
{
	KT_AUTO_FCLOSE FILE *file = NULL;
	KT_AUTO_FREE char *line = NULL;
	size_t capacity;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	file = fopen(path, "re");
	while (file && getline(&line, &capacity, file) > 0)
		if (!add_mapping(feed, lane, pid, line))
			return false;
	return true;
}

bool kt_procfs_scan(struct kt_feed *feed, uint32_t lane)
{
	KT_AUTO_CLOSEDIR DIR *proc = opendir("/proc");

	for (uint32_t pid; (pid = next_id(proc));)
		if (!scan_threads(feed, lane, pid) || !scan_mappings(feed, lane, pid))
			return false;
	return true;
}

/* A line is: NAME SIZE USES USERS STATE ADDRESS. A hidden address is 0. */
bool kt_procfs_modules(struct kt_feed *feed, uint32_t lane)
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
		if (record.body.address && !kt_feed_made_up(feed, lane, &record))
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
