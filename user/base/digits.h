/*
 * Numbers as text, for outputs of millions of lines, where printf() would take most of the time.
 * Each returns the end of what it wrote, and adds no NUL. It may spoil 16 bytes after that.
 */
#ifndef KT_BASE_DIGITS_H
#define KT_BASE_DIGITS_H

#include <stdint.h>
#include <string.h>

#define KT_ZEROS 0x3030303030303030ULL

/* The eight digits of a number below 10^8, as values, with the first in the lowest byte. */
static inline uint64_t kt_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

/* The last `count` of eight digits, with leading zeros. */
static inline char *kt_put_digits(char *at, uint32_t value, unsigned int count)
{
	uint64_t digits = (kt_digits(value) | KT_ZEROS) >> 8 * (8 - count);

	return (char *)memcpy(at, &digits, 8) + count;
}

static inline char *kt_put_short(char *at, uint32_t value)
{
	uint64_t digits = kt_digits(value);
	unsigned int zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;

	digits = (digits | KT_ZEROS) >> 8 * zeros;
	return (char *)memcpy(at, &digits, 8) + 8 - zeros;
}

static inline char *kt_put_number(char *at, uint64_t value)
{
	const uint64_t eight = 100000000;

	if (value < 10) {
		*at = (char)('0' + value);
		return at + 1;
	}
	if (value < eight)
		return kt_put_short(at, value);
	if (value < eight * eight)
		at = kt_put_short(at, value / eight);
	else
		at = kt_put_digits(kt_put_short(at, value / eight / eight), value / eight % eight,
				   8);
	return kt_put_digits(at, value % eight, 8);
}

static inline char *kt_put_signed(char *at, int64_t value)
{
	*at = '-';
	return kt_put_number(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* The eight hex digits of a number, with the first in the lowest byte. */
static inline uint64_t kt_hex_digits(uint32_t value)
{
	uint64_t all = value;

	all = (all | all << 16) & 0x0000ffff0000ffff;
	all = (all | all << 8) & 0x00ff00ff00ff00ff;
	all = (all | all << 4) & 0x0f0f0f0f0f0f0f0f;
	all += KT_ZEROS + ((all + 0x0606060606060606) >> 4 & 0x0101010101010101) * ('a' - '0' - 10);
	return __builtin_bswap64(all);
}

static inline char *kt_put_hex(char *at, uint64_t value)
{
	unsigned int zeros = __builtin_clzll(value | 1) / 4;
	uint64_t digits[] = { kt_hex_digits(value << 4 * zeros >> 32),
			      kt_hex_digits(value << 4 * zeros) };

	*at++ = '0';
	*at++ = 'x';
	memcpy(at, &digits[0], 8);
	memcpy(at + 8, &digits[1], 8);
	return at + 16 - zeros;
}

/* Seconds, to six or nine places. */
static inline char *kt_put_time(char *at, uint64_t ns, unsigned int places)
{
	at = kt_put_number(at, ns / 1000000000);
	*at++ = '.';
	at = kt_put_digits(at, ns % 1000000000 / 1000, 6);
	return places == 6 ? at : kt_put_digits(at, ns % 1000, 3);
}

/* Two hex digits for each byte. */
static inline char *kt_put_bytes(char *at, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		at = mempcpy(at, &(uint16_t){ kt_hex_digits(((const uint8_t *)bytes)[i]) >> 48 },
			     2);
	return at;
}

#endif
