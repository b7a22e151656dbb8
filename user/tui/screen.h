/*
 * The screen of top. It outlives its sources: only an open row needs the stream and the samples,
 * so the source is started anew when a row opens or closes.
 */
#ifndef KT_TUI_SCREEN_H
#define KT_TUI_SCREEN_H

#include "tui/inside.h"
#include "tui/terminal.h"

#define KT_SCREEN_FILTER 64

enum kt_screen_wish { KT_SCREEN_GOES_ON, KT_SCREEN_RESTARTS, KT_SCREEN_ENDS };

struct kt_screen {
	const struct kt_page *page;
	struct kt_terminal terminal;
	bool is_live;
	enum kt_screen_wish wish; /* Whoever grants it sets it back. */
	bool out_of_memory;
	const struct kt_result *result; /* NULL between sources. */
	const char *source;
	struct kt_rows rows;
	struct kt_inside inside;
	struct kt_tally losses; /* It has nothing else. */
	struct kt_intern notes;
	bool truncated;

	enum kt_tab tab;
	struct kt_tab_state {
		const char *sort;
		char *chosen; /* A row's key; or NULL to stay with the first. */
		size_t place; /* Of that row, among those that are shown. */
		size_t top;
	} tabs[KT_TABS];
	KT_VEC(const struct kt_row_line *) shown;
	char filter[KT_SCREEN_FILTER];
	bool is_typing;
	bool is_paused;
	bool shows_help;
	size_t scrolled; /* In the help, or in an open row. */
};

/* Both modes of a source draw on the screen that its page names. */
extern const struct kt_picture kt_screen_outside, kt_screen_inside;

/* False if there is no terminal for it. */
bool kt_screen_open(struct kt_screen *screen, const struct kt_page *page, bool is_live);
void kt_screen_deinit(struct kt_screen *screen);

/* Waits that long for keys, and acts on any. False if the source is to end. */
bool kt_screen_listen(struct kt_screen *screen, int timeout_ms);

/* For its own parts. The first sorts and filters the tab, and finds the chosen row in it. */
void kt_screen_arrange(struct kt_screen *screen);
void kt_screen_draw(struct kt_screen *screen);
/* The tab's columns that fit. */
void kt_screen_lay_out(const struct kt_screen *screen, struct kt_page *page,
		       struct kt_layout *layout);

#endif
