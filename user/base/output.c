#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/planted.h"
#include "base/util.h"

#define DISK_RESERVE_MAX (64ULL * 1024 * 1024)

/* The descriptor that the path stands for, or -1. */
static int descriptor_of(const char *path)
{
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	return strncmp(path, "/dev/fd/", 8) ? -1 : (int)strtol(path + 8, NULL, 10);
}

/* A link to a file is replaced like a file. Others, such as /dev/stderr, are not the user's own. */
static bool is_special_link(const char *path)
{
	char target[8] = "";
	struct stat status;

	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       (!strncmp(target, "/proc/", 6) ||
		(!stat(path, &status) && !S_ISREG(status.st_mode)));
}

bool kt_output_is_stdout(const char *path)
{
	return descriptor_of(path) == STDOUT_FILENO;
}

bool kt_output_is_pipe(const char *path)
{
	struct stat status;

	return descriptor_of(path) >= 0 ||
	       (!lstat(path, &status) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode));
}

bool kt_output_open(struct kt_output *output, const char *path, bool is_text,
		    struct kt_error *error)
{
	int given = descriptor_of(path);
	struct stat status;

	*output = (struct kt_output){ .path = given == STDOUT_FILENO ? "the output" : path };
	output->is_pipe = kt_output_is_pipe(path);
	if (given >= 0)
		output->fd = fcntl(given, F_DUPFD_CLOEXEC, 0);
	else if (!kt_check_not_planted(path, error))
		return false;
	else if (is_special_link(path))
		return kt_fail(error,
			       "%s is a link to something other than a file; name that itself",
			       path);
	else if (output->is_pipe && !stat(path, &status) && S_ISBLK(status.st_mode))
		return kt_fail(error, "%s is a disk; name a file", path);
	else if (output->is_pipe)
		output->fd = kt_open_unplanted(path, O_WRONLY | O_NOFOLLOW, error);
	else if (asprintf(&output->temporary, "%s.XXXXXX", path) >= 0)
		output->fd = mkostemp(output->temporary, O_CLOEXEC);
	else
		return output->temporary = NULL, kt_no_memory(error);
	output->open = output->fd >= 0;
	if (!output->open)
		return kt_fail(error, "cannot write %s: %m", output->path);
	return is_text || !isatty(output->fd) ||
	       kt_fail(error, "%s is a terminal; redirect it, or name a file with -o",
		       output->path);
}

void kt_output_deinit(struct kt_output *output)
{
	if (output->open && output->temporary)
		unlink(output->temporary);
	if (output->open)
		close(output->fd);
	free(output->temporary);
}

static bool take_name(struct kt_output *output, const char *path, struct kt_error *error)
{
	if (rename(output->temporary, path))
		return kt_fail(error, "cannot write %s: %m", path);
	free(output->temporary);
	output->temporary = NULL;
	return true;
}

bool kt_output_publish(struct kt_output *output, struct kt_error *error)
{
	char old[PATH_MAX + 8];

	if (!output->temporary)
		return true;
	snprintf(old, sizeof(old), "%s.old", output->path);
	if (rename(output->path, old) && errno != ENOENT)
		return kt_fail(error, "cannot rename %s to %s: %m", output->path, old);
	return take_name(output, output->path, error);
}

bool kt_output_publish_numbered(struct kt_output *output, uint32_t *number, struct kt_error *error)
{
	KT_AUTO_CLOSE int claim = -1;
	char path[PATH_MAX + 16];

	do {
		snprintf(path, sizeof(path), "%s.%u", output->path, ++*number);
		claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (claim < 0 && errno == EEXIST);
	return claim >= 0 ? take_name(output, path, error) :
			    kt_fail(error, "cannot write %s: %m", path);
}

uint64_t kt_output_room(const struct kt_output *output)
{
	uint64_t available, reserve;
	struct statvfs disk;
	struct stat status;

	if (fstat(output->fd, &status) || !S_ISREG(status.st_mode) || fstatvfs(output->fd, &disk) ||
	    !disk.f_blocks)
		return UINT64_MAX;
	available = (uint64_t)disk.f_bavail * disk.f_frsize;
	reserve = MIN((uint64_t)disk.f_blocks * disk.f_frsize / 20, DISK_RESERVE_MAX);
	return available - MIN(available, reserve);
}
