/* Reads bytes that someone else wrote. A read past the end gives zeros and marks the cursor bad. */
#ifndef KT_BASE_CURSOR_H
#define KT_BASE_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct kt_cursor {
	const char *at;
	size_t left;
	bool bad;
};

/* NULL if there are not that many. */
static inline const void *kt_cursor_take(struct kt_cursor *cursor, size_t count, size_t size)
{
	const char *bytes = cursor->at;

	if (cursor->bad || count > cursor->left / size) {
		cursor->bad = true;
		return NULL;
	}
	cursor->at += count * size;
	cursor->left -= count * size;
	return bytes;
}

static inline void kt_cursor_copy(struct kt_cursor *cursor, void *to, size_t size)
{
	const void *bytes = kt_cursor_take(cursor, 1, size);

	if (bytes)
		memcpy(to, bytes, size);
}

static inline uint32_t kt_cursor_u32(struct kt_cursor *cursor)
{
	uint32_t value = 0;

	kt_cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t kt_cursor_u64(struct kt_cursor *cursor)
{
	uint64_t value = 0;

	kt_cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline const char *kt_cursor_text(struct kt_cursor *cursor)
{
	const char *text = kt_cursor_take(cursor, strnlen(cursor->at, cursor->left) + 1, 1);

	return text ? text : "";
}

#endif
