/* cmocka, and the assertions that it lacks. */
#ifndef KT_TESTS_CHECK_H
#define KT_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/util.h"

/* Unlike cmocka's assertions, this is known to the static analyser not to return. */
#define require(condition)                                    \
	do {                                                  \
		if (!(condition)) {                           \
			fail_msg("not true: %s", #condition); \
			abort();                              \
		}                                             \
	} while (0)

void check_between(double value, double low, double high, const char *what, const char *file,
		   int line);

#define assert_between(value, low, high) \
	check_between((double)(value), (double)(low), (double)(high), #value, __FILE__, __LINE__)
#define assert_at_least(value, low) assert_between(value, low, UINT64_MAX)
#define assert_at_most(value, high) assert_between(value, 0, high)
#define assert_near(value, truth, percent)                               \
	assert_between(value, (double)(truth) * (1 - (percent) / 100.0), \
		       (double)(truth) * (1 + (percent) / 100.0))
#define assert_has(text, part) check_has(text, part, __FILE__, __LINE__)

void check_has(const char *text, const char *part, const char *file, int line);

/* The same numbers on every machine. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*seed >> 33) % limit;
}

#endif
