#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/util.h"

#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)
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

static void forget_temporary(struct kt_output *output)
{
	close(output->place.folder);
	free(output->temporary);
	output->temporary = NULL;
}

/* No mkstemp() takes the descriptor of a folder. */
static int open_temporary(struct kt_output *output, struct kt_error *error)
{
	int fd = -1;

	if (!kt_find_unplanted(&output->place, output->path, error))
		return -1;
	if (asprintf(&output->temporary, "%s.%08x", output->place.name, (uint32_t)kt_now()) < 0)
		output->temporary = NULL;
	else
		fd = openat(output->place.folder, output->temporary, NEW_FILE, 0600);
	if (fd < 0) {
		kt_error_set(error, "%m");
		forget_temporary(output);
	}
	return fd;
}

bool kt_output_open(struct kt_output *output, const char *path, bool is_text,
		    struct kt_error *error)
{
	int given = descriptor_of(path);
	struct kt_error why;
	struct stat status;

	*output = (struct kt_output){ .path = given == STDOUT_FILENO ? "the output" : path };
	output->is_pipe = kt_output_is_pipe(path);
	if (given >= 0)
		output->fd = fcntl(given, F_DUPFD_CLOEXEC, 0);
	else if (is_special_link(path))
		return kt_fail(error,
			       "%s is a link to something other than a file; name that itself",
			       path);
	else if (output->is_pipe && !stat(path, &status) && S_ISBLK(status.st_mode))
		return kt_fail(error, "%s is a disk; name a file", path);
	else if (output->is_pipe)
		output->fd = kt_open_unplanted(path, O_WRONLY | O_NOFOLLOW, &why);
	else
		output->fd = open_temporary(output, &why);
	output->open = output->fd >= 0;
	if (!output->open)
		return kt_fail(error, "cannot write %s: %.400s", output->path,
			       given < 0 ? why.text : strerror(errno));
	return is_text || !isatty(output->fd) ||
	       kt_fail(error, "%s is a terminal; redirect it, or name a file with -o",
		       output->path);
}

void kt_output_deinit(struct kt_output *output)
{
	if (output->temporary) {
		unlinkat(output->place.folder, output->temporary, 0);
		forget_temporary(output);
	}
	if (output->open)
		close(output->fd);
}

static bool take_name(struct kt_output *output, const char *name, struct kt_error *error)
{
	if (renameat(output->place.folder, output->temporary, output->place.folder, name))
		return kt_fail(error, "cannot write %s: %m", output->path);
	forget_temporary(output);
	return true;
}

bool kt_output_publish(struct kt_output *output, struct kt_error *error)
{
	const struct kt_path_end *place = &output->place;
	char old[NAME_MAX + 8];

	if (!output->temporary)
		return true;
	snprintf(old, sizeof(old), "%s.old", place->name);
	if (renameat(place->folder, place->name, place->folder, old) && errno != ENOENT)
		return kt_fail(error, "cannot rename %s to %s.old: %m", output->path, output->path);
	return take_name(output, place->name, error);
}

bool kt_output_publish_numbered(struct kt_output *output, uint32_t *number, struct kt_error *error)
{
	KT_AUTO_CLOSE int claim = -1;
	char name[NAME_MAX + 16];

	do {
		snprintf(name, sizeof(name), "%s.%u", output->place.name, ++*number);
		claim = openat(output->place.folder, name, NEW_FILE, 0600);
	} while (claim < 0 && errno == EEXIST);
	return claim >= 0 ? take_name(output, name, error) :
			    kt_fail(error, "cannot write %s.%u: %m", output->path, *number);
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
