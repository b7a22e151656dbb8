/* Makes untrusted names safe to show. The thread's LC_CTYPE must be a UTF-8 one. */
#ifndef KT_BASE_TEXT_H
#define KT_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Room for any name that the kernel hands out, escaped. Longer text is cut. */
#define KT_TEXT_MAX 4096

static inline bool kt_is_plain(char byte)
{
	return byte >= ' ' && byte <= '~';
}

/*
 * For a terminal: whatever is not a printable character, or is in `also`, becomes \xNN. Text wider
 * than `columns` is cut and ends in "..". Returns the width.
 */
size_t kt_text_printable(char out[KT_TEXT_MAX], const char *text, const char *also, size_t columns);

/* For JSON: each byte that is not valid UTF-8 becomes U+FFFD. */
void kt_text_valid(char out[KT_TEXT_MAX], const char *text);

#endif
