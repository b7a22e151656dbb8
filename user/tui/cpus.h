/* The ledger on the screen: a bar for each CPU, or where those do not fit, a heat map. */
#ifndef KT_TUI_CPUS_H
#define KT_TUI_CPUS_H

#include "tui/rows.h"
#include "tui/terminal.h"

/* Draws from line `y` on, in `room` lines if it can. Returns the next line. */
int kt_draw_cpus(const struct kt_terminal *terminal, const struct kt_rows *rows, int y, int room);

#endif
