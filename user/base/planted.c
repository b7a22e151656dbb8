#include "base/planted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/util.h"

#define LINKS_MAX 40
#define HANDLE (O_PATH | O_CLOEXEC)

struct walk {
	struct kt_path_end place;
	struct stat entry; /* What the place holds, unfollowed; or zeros. */
	bool planted; /* That, or a folder that it is in. */
	int links;
	const char *rest;
	char *spliced; /* It holds the rest, once a link has been followed. */
};

static void walk_deinit(struct walk *walk)
{
	int cause = errno;

	kt_close_at(&walk->place.folder);
	free(walk->spliced);
	errno = cause;
}

static bool fail_with(int cause, struct kt_error *error)
{
	kt_error_set(error, "%s", strerror(cause));
	errno = cause;
	return false;
}

/* It takes over the descriptor, which may be -1. */
static bool enter(struct walk *walk, int folder, struct kt_error *error)
{
	if (folder < 0)
		return fail_with(errno, error);
	kt_close_at(&walk->place.folder);
	walk->place.folder = folder;
	return true;
}

/* Slashes at the end stand for the folder itself. */
static bool take_name(struct walk *walk, struct kt_error *error)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t size = strcspn(name, "/");

	if (size > NAME_MAX)
		return fail_with(ENAMETOOLONG, error);
	snprintf(walk->place.name, sizeof(walk->place.name), "%.*s", size ? (int)size : 1,
		 size || !*walk->rest ? name : ".");
	walk->rest = name + size;
	return true;
}

/* Only when it is asked for a folder does the kernel mount one that is mounted on demand. */
static int open_entry(const struct walk *walk)
{
	int fd = openat(walk->place.folder, walk->place.name, HANDLE | O_NOFOLLOW | O_DIRECTORY);

	return fd >= 0 ? fd : openat(walk->place.folder, walk->place.name, HANDLE | O_NOFOLLOW);
}

static bool judge(struct walk *walk, int fd, struct kt_error *error)
{
	const struct stat *entry = &walk->entry;
	struct stat folder;

	if (fd < 0 || fstat(fd, &walk->entry) || fstat(walk->place.folder, &folder))
		return fail_with(errno, error);
	walk->planted |= folder.st_mode & S_IWOTH && entry->st_uid && entry->st_uid != geteuid() &&
			 entry->st_uid != folder.st_uid;
	if (!walk->planted || !(S_ISLNK(entry->st_mode) || S_ISFIFO(entry->st_mode)))
		return true;
	errno = EACCES;
	return kt_fail(error,
		       "%s is a %s that another user put in a shared folder; remove it, or use "
		       "another name",
		       walk->place.name, S_ISLNK(entry->st_mode) ? "link" : "FIFO");
}

static bool splice_link(struct walk *walk, int link, struct kt_error *error)
{
	char target[PATH_MAX] = "", *spliced;

	if (++walk->links > LINKS_MAX)
		return fail_with(ELOOP, error);
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0 ||
	    asprintf(&spliced, "%s%s", target, walk->rest) < 0)
		return fail_with(errno, error);
	free(walk->spliced);
	walk->rest = walk->spliced = spliced;
	return *target != '/' || enter(walk, open("/", HANDLE), error);
}

/* Only the kernel can follow those of /proc, which nobody plants. */
static bool is_plain_link(const struct walk *walk, int fd)
{
	struct statfs system;

	return S_ISLNK(walk->entry.st_mode) &&
	       (fstatfs(fd, &system) || system.f_type != PROC_SUPER_MAGIC);
}

static bool go_to_end(struct walk *walk, bool follows_last, struct kt_error *error)
{
	bool is_well = enter(walk, open(*walk->rest == '/' ? "/" : ".", HANDLE), error);

	while (is_well && take_name(walk, error)) {
		KT_AUTO_CLOSE int fd = open_entry(walk);

		walk->entry = (struct stat){ 0 };
		if (fd < 0 && errno == ENOENT && !*walk->rest)
			return true;
		if (!judge(walk, fd, error))
			return false;
		if ((*walk->rest || follows_last) && is_plain_link(walk, fd))
			is_well = splice_link(walk, fd, error);
		else if (!*walk->rest)
			return true;
		else
			is_well =
				enter(walk,
				      S_ISLNK(walk->entry.st_mode) ?
					      openat(walk->place.folder, walk->place.name, HANDLE) :
					      fcntl(fd, F_DUPFD_CLOEXEC, 0),
				      error);
	}
	return false;
}

bool kt_find_unplanted(struct kt_path_end *place, const char *path, struct kt_error *error)
{
	KT_CLEANUP(walk_deinit) struct walk walk = { .place.folder = -1, .rest = path };

	if (!go_to_end(&walk, false, error))
		return false;
	*place = walk.place;
	walk.place.folder = -1;
	return true;
}

int kt_open_unplanted(const char *path, int flags, struct kt_error *error)
{
	KT_CLEANUP(walk_deinit) struct walk walk = { .place.folder = -1, .rest = path };
	const struct stat *judged = &walk.entry;
	struct stat opened;
	int fd;

	if (!go_to_end(&walk, !(flags & O_NOFOLLOW), error))
		return -1;
	fd = openat(walk.place.folder, walk.place.name,
		    flags | O_CLOEXEC | O_NOCTTY | (S_ISLNK(judged->st_mode) ? 0 : O_NOFOLLOW));
	if (fd < 0)
		return fail_with(errno, error), -1;
	if (S_ISLNK(judged->st_mode) || fstat(fd, &opened) || !S_ISFIFO(opened.st_mode) ||
	    (S_ISFIFO(judged->st_mode) && opened.st_uid == judged->st_uid))
		return fd;
	close(fd);
	return kt_error_set(error, "it was replaced while it was opened"), errno = EACCES, -1;
}
