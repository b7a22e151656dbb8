#include "base/planted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

#define LINKS_MAX 40

static bool is_foreign(const struct stat *entry, const struct stat *folder)
{
	return entry->st_uid && entry->st_uid != geteuid() && entry->st_uid != folder->st_uid;
}

static bool walk(const char *path, struct stat *last, int *links, struct kt_error *error);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool walk_link(const char *link, int *links, struct kt_error *error)
{
	KT_AUTO_FREE char *path = NULL;
	char target[PATH_MAX] = "";
	const char *slash = strrchr(link, '/');

	if (++*links > LINKS_MAX || readlink(link, target, sizeof(target) - 1) < 0)
		return *links <= LINKS_MAX || kt_fail(error, "it has too many links");
	if (asprintf(&path, "%.*s%s", slash && *target != '/' ? (int)(slash + 1 - link) : 0, link,
		     target) < 0)
		return path = NULL, kt_no_memory(error);
	return walk(path, &(struct stat){ 0 }, links, error);
}

/* `last` is what the whole path names, unfollowed; or zeros. NOLINTNEXTLINE(misc-no-recursion) */
static bool walk(const char *path, struct stat *last, int *links, struct kt_error *error)
{
	char part[PATH_MAX];
	struct stat folder = { 0 };
	bool planted = false; /* This part, or a folder that it is in. */

	*last = folder;
	stat(*path == '/' ? "/" : ".", &folder);
	for (size_t end = strspn(path, "/"); path[end]; end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");
		snprintf(part, sizeof(part), "%.*s", (int)end, path);
		if (lstat(part, last))
			return *last = (struct stat){ 0 }, true;
		planted |= folder.st_mode & S_IWOTH && is_foreign(last, &folder);
		if (planted && (S_ISLNK(last->st_mode) || S_ISFIFO(last->st_mode)))
			return kt_fail(error,
				       "%.200s is a %s that another user put in a shared folder; "
				       "remove it, or use another name",
				       part, S_ISLNK(last->st_mode) ? "link" : "FIFO");
		if (S_ISLNK(last->st_mode) && !walk_link(part, links, error))
			return false;
		stat(part, &folder);
	}
	return true;
}

bool kt_check_not_planted(const char *path, struct kt_error *error)
{
	return walk(path, &(struct stat){ 0 }, &(int){ 0 }, error);
}

int kt_open_unplanted(const char *path, int flags, struct kt_error *error)
{
	struct stat checked, opened;
	int fd, cause;

	if (!walk(path, &checked, &(int){ 0 }, error))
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
