/*
 * A function that can fail returns false or NULL, and leaves a message: what, why, and
 * what to do.
 */
#ifndef KT_BASE_ERROR_H
#define KT_BASE_ERROR_H

#include <stdbool.h>

struct kt_error {
	char text[512];
};

/* The format may use %m. */
void kt_error_set(struct kt_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define kt_fail(error, ...) (kt_error_set(error, __VA_ARGS__), false)
#define kt_no_memory(error) kt_fail(error, "out of memory")

#endif
