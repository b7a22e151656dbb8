/* Preloaded, it fails the allocation whose number is in KTOLL_FAIL, or counts them if that is 0. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static long doomed, made;

static __attribute__((constructor)) void begin(void)
{
	doomed = strtol(getenv("KTOLL_FAIL") ?: "0", NULL, 10);
	made = 0;
	unsetenv("LD_PRELOAD");
}

static __attribute__((destructor)) void end(void)
{
	if (!doomed)
		fprintf(stderr, "allocations: %ld\n", made);
}

static bool fails(void)
{
	return __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) == doomed && (errno = ENOMEM);
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}
