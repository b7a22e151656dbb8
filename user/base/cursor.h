/* Reads bytes that someone else wrote. A read past the end gives zeros and marks the cursor bad. */
#ifndef KT_BASE_CURSOR_H
#define KT_BASE_CURSOR_H

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "swapping stands for big-endian");

struct kt_bytes {
	const char *at;
	size_t size;
};

struct kt_cursor {
	const char *at;
	size_t left;
	bool swap; /* The numbers are big-endian. */
	bool bad;
};

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t kt_load(const void *at, size_t size, bool swap)
{
	uint64_t u64;
	uint32_t u32;
	uint16_t u16;

	if (size == 4) {
		memcpy(&u32, at, 4);
		return swap ? bswap_32(u32) : u32;
	}
	if (size == 8) {
		memcpy(&u64, at, 8);
		return swap ? bswap_64(u64) : u64;
	}
	if (size == 1)
		return *(const uint8_t *)at;
	memcpy(&u16, at, 2);
	return swap ? bswap_16(u16) : u16;
}

/* Returns the end of what it stored. */
static inline char *kt_store(char *at, uint64_t value, size_t size, bool swap)
{
	if (swap)
		value = bswap_64(value) >> (64 - 8 * size);
	return (char *)memcpy(at, &value, size) + size;
}

static inline int64_t kt_signed(uint64_t value, size_t size)
{
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline struct kt_cursor kt_cursor_on(struct kt_bytes bytes, bool swap)
{
	return (struct kt_cursor){ .at = bytes.at ? bytes.at : "",
				   .left = bytes.size,
				   .swap = swap };
}

/* NULL if there are not that many. */
static inline const void *kt_cursor_take(struct kt_cursor *cursor, size_t count, size_t size)
{
	const char *bytes = cursor->at;
	size_t all;

	if (cursor->bad || __builtin_mul_overflow(count, size, &all) || all > cursor->left) {
		cursor->bad = true;
		return NULL;
	}
	cursor->at += all;
	cursor->left -= all;
	return bytes;
}

static inline struct kt_bytes kt_cursor_bytes(struct kt_cursor *cursor, size_t count, size_t size)
{
	const char *at = kt_cursor_take(cursor, count, size);

	return at ? (struct kt_bytes){ at, count * size } : (struct kt_bytes){ "", 0 };
}

static inline uint64_t kt_cursor_number(struct kt_cursor *cursor, size_t size)
{
	const void *bytes = kt_cursor_take(cursor, 1, size);

	return bytes ? kt_load(bytes, size, cursor->swap) : 0;
}

static inline uint32_t kt_cursor_u32(struct kt_cursor *cursor)
{
	return kt_cursor_number(cursor, 4);
}

static inline uint64_t kt_cursor_u64(struct kt_cursor *cursor)
{
	return kt_cursor_number(cursor, 8);
}

/* Text that ends at its NUL. */
static inline const char *kt_cursor_text(struct kt_cursor *cursor)
{
	const char *text = kt_cursor_take(cursor, strnlen(cursor->at, cursor->left) + 1, 1);

	return text ? text : "";
}

/* Text in a field whose size comes first, in 32 bits. */
static inline const char *kt_cursor_sized_text(struct kt_cursor *cursor)
{
	struct kt_bytes field = kt_cursor_bytes(cursor, kt_cursor_u32(cursor), 1);

	cursor->bad |= field.size && !memchr(field.at, '\0', field.size);
	return field.size && !cursor->bad ? field.at : "";
}

#endif
