#include "capture/procfs.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/util.h"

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

static bool scan_threads(struct kt_merge *merge, uint32_t lane, uint32_t pid)
{
	KT_AUTO_CLOSEDIR DIR *dir = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	dir = opendir(path);
	for (uint32_t tid; (tid = next_id(dir));) {
		KT_AUTO_FREE char *comm = kt_read_text("%s/%u/comm", path, tid);
		struct kt_task_news *news;

		if (!comm)
			continue;
		/* For a worker, /proc adds the workqueue that it served last. */
		if (!strncmp(comm, "kworker/", 8) && strchr(comm, ':'))
			comm[strcspn(comm, "+-")] = '\0';
		news = calloc(1, sizeof(*news));
		if (!news)
			return false;
		news->pid = pid;
		news->tid = tid;
		memcpy(news->comm, comm, strnlen(comm, sizeof(news->comm) - 1));
		if (!kt_merge_push(merge, lane,
				   &(struct kt_event){ .type = KT_EVENT_COMM, .detail = news }))
			return false;
	}
	return true;
}

/* A line is: START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. */
static bool add_mapping(struct kt_merge *merge, uint32_t lane, uint32_t pid, char *line)
{
	struct kt_mapping fixed = { .pid = pid, .start = strtoull(line, &line, 16) }, *mapping;
	unsigned int major;
	size_t length;

	fixed.size = strtoull(line + 1, &line, 16) - fixed.start;
	if (strnlen(line, 6) < 6 || line[3] != 'x')
		return true;
	fixed.offset = strtoull(line + 6, &line, 16);
	major = strtoul(line, &line, 16);
	fixed.device = makedev(major, strtoul(line + 1, &line, 16));
	fixed.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	length = strcspn(line, "\n");
	mapping = calloc(1, sizeof(fixed) + length + 1);
	if (!mapping)
		return false;
	*mapping = fixed;
	memcpy(mapping->path, line, length);
	return kt_merge_push(merge, lane,
			     &(struct kt_event){ .type = KT_EVENT_MAPPING, .detail = mapping });
}

static bool scan_mappings(struct kt_merge *merge, uint32_t lane, uint32_t pid)
{
	KT_AUTO_FCLOSE FILE *file = NULL;
	KT_AUTO_FREE char *line = NULL;
	size_t capacity;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	file = fopen(path, "re");
	while (file && getline(&line, &capacity, file) > 0)
		if (!add_mapping(merge, lane, pid, line))
			return false;
	return true;
}

bool kt_procfs_scan(struct kt_merge *merge, uint32_t lane)
{
	KT_AUTO_CLOSEDIR DIR *proc = opendir("/proc");

	for (uint32_t pid; (pid = next_id(proc));)
		if (!scan_threads(merge, lane, pid) || !scan_mappings(merge, lane, pid))
			return false;
	return true;
}

bool kt_procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}
