/* Draws the screen. */
#include <curses.h>
#include <inttypes.h>

#include "base/units.h"
#include "tui/cpus.h"
#include "tui/screen.h"

#define GAP 2
/* From here on, an open row's two halves stand side by side. */
#define WIDE 130

static unsigned int heading(const struct kt_screen *screen)
{
	return A_BOLD | kt_terminal_ink(&screen->terminal, KT_INK_HEADING);
}

void kt_screen_lay_out(const struct kt_screen *screen, struct kt_page *page,
		       struct kt_layout *layout)
{
	const struct kt_text_column *from = kt_row_columns[screen->tab];
	struct kt_text_column columns[KT_TEXT_COLUMNS] = { 0 }, *to = columns;
	bool has_tids = screen->page->by & KT_BY_THREAD ||
			!(screen->page->by & (KT_BY_PROCESS | KT_BY_COMM));

	for (; from->key; from++) {
		*to = *from;
		to->spare *= has_tids || strcmp(from->key, "pid") != 0;
		to += (screen->is_live || strcmp(from->key, "trend") != 0) &&
		      (has_tids || strcmp(from->key, "tid") != 0);
	}
	*to = (struct kt_text_column){ 0 };
	*page = (struct kt_page){ .width = COLS };
	kt_layout_fixed(layout, page, kt_row_fields, columns);
}

static void draw_head(const struct kt_screen *screen)
{
	char text[KT_TEXT_MAX], duration[KT_NUMBER_MAX];
	uint64_t lost = kt_tally_lost(&screen->losses);
	int x = COLS;

	snprintf(text, sizeof(text), screen->rows.duration_ns ? "%s, %s%s%s" : "%s, measuring",
		 screen->source ?: "", kt_format_duration(duration, screen->rows.duration_ns),
		 screen->truncated ? ", cut short" : "", screen->is_paused ? ", PAUSED" : "");
	kt_terminal_put(0, 0, heading(screen), "ktoll top:");
	kt_terminal_put(0, 11, screen->is_paused ? A_BOLD : A_NORMAL, text);
	if (screen->notes.strings.count) {
		x -= snprintf(text, sizeof(text), "  notes: %zu", screen->notes.strings.count);
		kt_terminal_put(0, x, A_NORMAL, text);
	}
	x -= snprintf(text, sizeof(text), "  lost: %" PRIu64, lost);
	if (lost)
		kt_terminal_put(0, x, A_BOLD | kt_terminal_ink(&screen->terminal, KT_INK_ALARM),
				text);
}

static void draw_tabs(const struct kt_screen *screen, int y)
{
	static const char *const names[] = { " 1 Kernel work ", " 2 Tasks ", " 3 Cgroups " };
	char text[KT_TEXT_MAX];
	int x = 0;

	for (enum kt_tab tab = 0; tab < KT_TABS; x += (int)strlen(names[tab++]) + 1)
		kt_terminal_put(y, x, tab == screen->tab ? heading(screen) | A_REVERSE : A_NORMAL,
				names[tab]);
	if (*screen->filter || screen->is_typing)
		snprintf(text, sizeof(text), "%zu of %zu with /%s%s", screen->shown.count,
			 screen->rows.tables[screen->tab].count, screen->filter,
			 screen->is_typing ? "_" : "");
	else
		snprintf(text, sizeof(text), "(%zu)", screen->shown.count);
	kt_terminal_put(y, x + 1, screen->is_typing ? A_BOLD : A_NORMAL, text);
}

static void draw_titles(const struct kt_screen *screen, const struct kt_layout *layout, int y)
{
	int x = 0;

	for (size_t i = 0; i < layout->count; x += (int)layout->columns[i++].width + GAP) {
		const struct kt_field *field = layout->columns[i].field;
		size_t blanks = field->type == KT_TEXT ?
					0 :
					layout->columns[i].width - strlen(field->title);

		kt_terminal_put(y, x + (int)blanks,
				strcmp(field->key, screen->tabs[screen->tab].sort) ?
					A_BOLD :
					heading(screen) | A_UNDERLINE,
				field->title);
	}
}

static void draw_line(const struct kt_layout *layout, const struct kt_row_line *line, int y)
{
	struct kt_emit emit;

	kt_emit_init(&emit, NULL, false);
	kt_layout_line(layout, &emit, line);
	emit.at[-1] = '\0';
	kt_terminal_put(y, 0, A_NORMAL, emit.bytes);
}

static void draw_table(struct kt_screen *screen, const struct kt_layout *layout, int y)
{
	struct kt_tab_state *state = &screen->tabs[screen->tab];
	size_t room = MAX(LINES - 1 - y, 1);

	state->top = MIN(MIN(state->top, state->place), kt_elapsed(room, screen->shown.count));
	state->top = MAX(state->top, kt_elapsed(room - 1, state->place));
	for (size_t i = state->top; i < MIN(screen->shown.count, state->top + room); i++, y++) {
		draw_line(layout, screen->shown.at[i], y);
		if (i == state->place)
			mvchgat(y, 0, -1, A_REVERSE, 0, NULL);
	}
}

static bool print_help(const struct kt_page *page, const struct kt_screen *screen)
{
	if (kt_tally_lost(&screen->losses) || screen->notes.strings.count)
		fputs("\nLoss and notes\n", page->out);
	kt_print_losses(page->out, "", &screen->losses);
	for (uint32_t i = 0; i < screen->notes.strings.count; i++) {
		const char *rest = kt_intern_at(&screen->notes, i);

		for (size_t width = MAX(page->width, 1); *rest; rest += strnlen(rest, width))
			fprintf(page->out, "%.*s\n", (int)width, rest);
	}
	fputs("\nKeys\n"
	      "Tab, 1, 2, 3   kernel work, tasks, cgroups\n"
	      "Up, Down       choose a row; also j, k, PgUp, PgDn, Home and End\n"
	      "Enter          open the row, and sample while it is open\n"
	      "s, <, >        sort by the next or the last column\n"
	      "/              only rows with this in their name, class or cgroup\n"
	      "Space, p       pause\n"
	      "Esc            back; q quits\n"
	      "\nFigures, over the last interval\n"
	      "a CPU's bar    ends in the shares of its tasks, and of kernel work\n"
	      "%CPU, TREND    its own time as a share of one CPU, now and lately\n"
	      "P50, P99, MAX  how long one run took\n"
	      "WAIT           from being raised, queued or woken until it ran\n"
	      "TOLL           interrupts and their softirqs, which landed on it\n"
	      "INLINE         softirqs that it ran by its own call\n"
	      "BEHIND         its wait behind IRQ threads, ksoftirqd and workers\n"
	      "THROTTLED      its wait for its own quota\n",
	      page->out);
	return true;
}

static bool print_tables(const struct kt_page *page, const struct kt_screen *screen)
{
	return kt_inside_print_tables(page, &screen->inside);
}

static bool print_histograms(const struct kt_page *page, const struct kt_screen *screen)
{
	return kt_inside_print_histograms(page, &screen->inside);
}

/* Where printed text goes. A line after an empty one is a heading. */
struct pane {
	int x;
	int y;
	int width;
	size_t lines;
};

static void draw_printed(struct kt_screen *screen, struct pane *pane,
			 bool (*print)(const struct kt_page *, const struct kt_screen *))
{
	KT_AUTO_FREE char *text = NULL;
	size_t size;
	struct kt_page page = { open_memstream(&text, &size), .width = pane->width,
				.limit = MAX((LINES - pane->y) / (COLS >= WIDE ? 2 : 4) - 4, 3) };
	bool is_heading = false;

	screen->out_of_memory |= !page.out || !print(&page, screen);
	if (!page.out || fclose(page.out))
		return;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest; pane->lines++) {
		int y = pane->y + (int)(pane->lines - screen->scrolled);

		if (y >= pane->y && y < LINES - 1)
			kt_terminal_put(y, pane->x, is_heading ? heading(screen) : A_NORMAL, line);
		is_heading = !*line;
	}
}

/* Returns how many lines do not fit. */
static size_t draw_text(struct kt_screen *screen, int y)
{
	bool is_split = COLS >= WIDE && !screen->shows_help;
	struct pane left = { 0, y, is_split ? COLS / 2 - GAP : COLS };
	struct pane right = { COLS / 2, y, COLS - COLS / 2 };

	draw_printed(screen, &left, screen->shows_help ? print_help : print_tables);
	if (!screen->shows_help)
		draw_printed(screen, is_split ? &right : &left, print_histograms);
	return kt_elapsed(MAX(LINES - 1 - y, 0), MAX(left.lines, right.lines));
}

static int draw_open_row(struct kt_screen *screen, const struct kt_layout *layout)
{
	const struct kt_inside *inside = &screen->inside;
	const struct kt_row_line *line =
		screen->shown.count ? screen->shown.at[screen->tabs[screen->tab].place] : NULL;
	char text[KT_TEXT_MAX], duration[KT_NUMBER_MAX];

	snprintf(text, sizeof(text),
		 inside->duration_ns ? "Inside %s, over %s" : "Inside %s, sampling", inside->name,
		 kt_format_duration(duration, inside->duration_ns));
	kt_terminal_put(1, 0, A_BOLD, text);
	draw_titles(screen, layout, 2);
	if (line && !strcmp(line->key, inside->key))
		draw_line(layout, line, 3);
	else
		kt_terminal_put(3, 0, A_NORMAL, "(It did not run in the last interval.)");
	return 4;
}

void kt_screen_draw(struct kt_screen *screen)
{
	const char *keys = "Enter open  Tab next tab  s sort  / filter  Space pause  ? help  q "
			   "quit";
	struct kt_layout layout;
	struct kt_page page;
	size_t hidden;
	int y;

	erase();
	draw_head(screen);
	kt_screen_lay_out(screen, &page, &layout);
	if (screen->shows_help || screen->inside.key) {
		hidden = draw_text(screen, screen->shows_help ? 1 : draw_open_row(screen, &layout));
		if (screen->scrolled > hidden) {
			screen->scrolled = hidden;
			return kt_screen_draw(screen);
		}
		keys = screen->scrolled < hidden ? "Esc back  ? help  q quit  Down for more" :
						   "Esc back  ? help  q quit";
	} else {
		y = kt_draw_cpus(&screen->terminal, &screen->rows, 1, LINES / 3 + 1) + 1;
		draw_tabs(screen, y);
		draw_titles(screen, &layout, y + 1);
		draw_table(screen, &layout, y + 2);
	}
	move(LINES - 1, 0);
	clrtoeol();
	kt_terminal_put(LINES - 1, 0, heading(screen) & ~A_BOLD,
			screen->is_typing ? "Enter keeps the filter, and Esc clears it" : keys);
	refresh();
}
