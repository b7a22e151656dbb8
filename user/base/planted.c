#include "base/planted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

/* `last` is what the whole path names, unfollowed; or zeros. */
static bool walk(const char *path, struct stat *last, struct kt_error *error)
{
	char part[PATH_MAX];
	struct stat folder = { 0 };

	*last = folder;
	stat(*path == '/' ? "/" : ".", &folder);
	for (size_t end = strspn(path, "/"); path[end]; end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");
		snprintf(part, sizeof(part), "%.*s", (int)end, path);
		if (lstat(part, last))
			return *last = (struct stat){ 0 }, true;
		if ((S_ISLNK(last->st_mode) || S_ISFIFO(last->st_mode)) &&
		    folder.st_mode & S_IWOTH && last->st_uid && last->st_uid != geteuid() &&
		    last->st_uid != folder.st_uid)
			return kt_fail(error,
				       "%.200s is a %s that another user put in a shared folder; "
				       "remove it, or use another name",
				       part, S_ISLNK(last->st_mode) ? "link" : "FIFO");
		stat(part, &folder);
	}
	return true;
}

bool kt_check_not_planted(const char *path, struct kt_error *error)
{
	return walk(path, &(struct stat){ 0 }, error);
}

int kt_open_unplanted(const char *path, int flags, struct kt_error *error)
{
	struct stat checked, opened;
	int fd, cause;

	if (!walk(path, &checked, error))
		return errno = EACCES, -1;
	fd = open(path, flags | O_CLOEXEC | O_NOCTTY | (S_ISLNK(checked.st_mode) ? 0 : O_NOFOLLOW));
	cause = errno;
	if (fd < 0)
		return kt_error_set(error, "%m"), errno = cause, -1;
	if (S_ISLNK(checked.st_mode) || fstat(fd, &opened) || !S_ISFIFO(opened.st_mode) ||
	    (S_ISFIFO(checked.st_mode) && opened.st_uid == checked.st_uid))
		return fd;
	close(fd);
	return kt_error_set(error, "it was replaced while it was opened"), errno = EACCES, -1;
}
