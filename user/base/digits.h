/*
 * Numbers as text, for outputs of millions of lines, where printf() would take most of the time.
 * Each returns the end of what it wrote, and adds no NUL.
 */
#ifndef KT_BASE_DIGITS_H
#define KT_BASE_DIGITS_H

#include <stdint.h>
#include <string.h>

extern const char kt_digit_pairs[200];

/* The last `count` digits, with leading zeros. */
static inline char *kt_put_digits(char *at, uint64_t value, unsigned int count)
{
	char *end = at + count;

	for (; count >= 2; value /= 100)
		memcpy(at + (count -= 2), kt_digit_pairs + value % 100 * 2, 2);
	if (count)
		*at = (char)('0' + value % 10);
	return end;
}

static inline char *kt_put_number(char *at, uint64_t value)
{
	unsigned int count = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10000, count += 4)
		if (rest < 10000)
			return kt_put_digits(at, value, count + 1 + (rest >= 100) + (rest >= 1000));
	return kt_put_digits(at, value, count);
}

static inline char *kt_put_signed(char *at, int64_t value)
{
	*at = '-';
	return kt_put_number(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static inline char *kt_put_hex_digits(char *at, uint64_t value, unsigned int count)
{
	for (unsigned int i = count; i--; value >>= 4)
		at[i] = "0123456789abcdef"[value & 15];
	return at + count;
}

static inline char *kt_put_hex(char *at, uint64_t value)
{
	*at++ = '0';
	*at++ = 'x';
	return kt_put_hex_digits(at, value, (67 - __builtin_clzll(value | 1)) / 4);
}

/* Seconds, to six or nine places. */
static inline char *kt_put_time(char *at, uint64_t ns, unsigned int places)
{
	at = kt_put_number(at, ns / 1000000000);
	*at++ = '.';
	return kt_put_digits(at, places == 6 ? ns % 1000000000 / 1000 : ns % 1000000000, places);
}

/* Two hex digits for each byte. */
static inline char *kt_put_bytes(char *at, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		at = kt_put_hex_digits(at, ((const uint8_t *)bytes)[i], 2);
	return at;
}

#endif
