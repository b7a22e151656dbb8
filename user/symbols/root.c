#include "symbols/root.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/util.h"

int kt_root_of(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int kt_root_open(int root, const char *path_format, ...)
{
	struct open_how how = { O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	KT_AUTO_CLOSE int handle = -1;
	char path[PATH_MAX];
	struct stat status;
	va_list arguments;
	int length;

	va_start(arguments, path_format);
	length = vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	if (root == -1 || length >= (int)sizeof(path))
		return -1;
	handle = root == KT_OUR_ROOT ? open(path, (int)how.flags) :
				       (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -1;
	/* Opening would otherwise wait for the holder of a lease. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
