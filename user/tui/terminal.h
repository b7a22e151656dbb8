/* The terminal under curses, which is given back however ktoll ends. */
#ifndef KT_TUI_TERMINAL_H
#define KT_TUI_TERMINAL_H

#include <stdbool.h>

#include "shared/state.h"

/* Colours. The ledger's columns have the first. */
enum kt_ink { KT_INK_HEADING = KT_COLUMNS, KT_INK_ALARM };

struct kt_terminal {
	struct screen *curses;
	bool has_colour;
	bool has_blocks; /* The user's locale is a UTF-8 one. */
};

/* False if stdin or stdout is no terminal, or one that cannot have a screen. It draws nothing yet.
 */
bool kt_terminal_open(struct kt_terminal *terminal, bool colour);
void kt_terminal_close(struct kt_terminal *terminal);
/* Gives the terminal back until the next drawing, if curses has it. */
void kt_terminal_leave(void);

/* An attribute for curses, which is plain without colour. */
unsigned int kt_terminal_ink(const struct kt_terminal *terminal, unsigned int ink);
/* Printable text, cut at the edge. */
void kt_terminal_put(int y, int x, unsigned int attributes, const char *text);

#endif
