/* Cleanup attributes and small arithmetic. */
#ifndef KT_BASE_UTIL_H
#define KT_BASE_UTIL_H

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define KT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KT_BIT(n) (1U << (n))
#define KT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define KT_US 1000ULL
#define KT_MS 1000000ULL
#define KT_SECOND 1000000000ULL

/* No index. */
#define KT_NONE UINT32_MAX

#define KT_CLEANUP(function) __attribute__((cleanup(function)))
#define KT_AUTO_FREE KT_CLEANUP(kt_free_at)
#define KT_AUTO_CLOSE KT_CLEANUP(kt_close_at)
#define KT_AUTO_FCLOSE KT_CLEANUP(kt_fclose_at)
#define KT_AUTO_CLOSEDIR KT_CLEANUP(kt_closedir_at)

static inline void kt_free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void kt_close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void kt_fclose_at(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void kt_closedir_at(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

static inline uint64_t kt_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * KT_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t kt_now(void)
{
	return kt_clock(CLOCK_MONOTONIC);
}

static inline uint32_t kt_power_of_two(uint32_t at_least)
{
	return at_least <= 1 ? 1 : 1U << (32 - __builtin_clz(at_least - 1));
}

#endif
