#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/util.h"

/* The length of the character at `text`, or 0 if it is not one. */
static size_t decode(const char *text, wchar_t *character)
{
	mbstate_t state = { 0 };
	size_t length;

	*character = (unsigned char)*text;
	if (*character < 0x80)
		return 1;
	length = mbrtowc(character, text, strnlen(text, 4), &state);
	return length <= 4 && *character <= 0x10ffff ? length : 0;
}

/* These are printable to the C library, and reorder the rest of the line. */
static bool sets_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

size_t kt_text_printable(char out[KT_TEXT_MAX], const char *text, const char *also, size_t columns)
{
	size_t used = 0, width = 0, cut_used = 0, cut_width = 0;

	for (size_t i = 0; !*also && i <= MIN(columns, KT_TEXT_MAX / 2); i++) {
		out[i] = text[i];
		if (!text[i])
			return i;
		if (!kt_is_plain(text[i]))
			break;
	}
	while (*text) {
		wchar_t character;
		size_t length = decode(text, &character);

		if (width + 2 <= columns && used + 8 < KT_TEXT_MAX) {
			cut_used = used;
			cut_width = width;
		}
		if (length && iswprint(character) && !sets_direction(character) &&
		    !strchr(also, *text)) {
			memcpy(out + used, text, length);
			used += length;
			width += wcwidth(character);
			text += length;
		} else {
			used += sprintf(out + used, "\\x%02x", (unsigned char)*text++);
			width += 4;
		}
		if (width > columns || used + 8 >= KT_TEXT_MAX) {
			memcpy(out + cut_used, "..", sizeof(".."));
			return cut_width + 2;
		}
	}
	out[used] = '\0';
	return width;
}

void kt_text_valid(char out[KT_TEXT_MAX], const char *text)
{
	char *at = out;

	while (*text && at + 4 < out + KT_TEXT_MAX) {
		wchar_t character;
		size_t length = decode(text, &character);

		at = length ? mempcpy(at, text, length) : stpcpy(at, "\ufffd");
		text += length ? length : 1;
	}
	*at = '\0';
}
