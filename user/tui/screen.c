/* Takes pages and keys. */
#include "tui/screen.h"

#include <curses.h>
#include <poll.h>

#define ESCAPE 27
#define DELETE 127

bool kt_screen_open(struct kt_screen *screen, const struct kt_page *page, bool is_live)
{
	*screen = (struct kt_screen){ page, .is_live = is_live };
	screen->tab = page->by == KT_BY_CGROUP				? KT_TAB_CGROUPS :
		      page->by || strcmp(page->sort[0], "self_ns") != 0 ? KT_TAB_TASKS :
									  KT_TAB_WORKS;
	for (int tab = 0; tab < KT_TABS; tab++)
		screen->tabs[tab].sort = tab == KT_TAB_WORKS ? "self_ns" : page->sort[0];
	return kt_terminal_open(&screen->terminal, page->colour);
}

void kt_screen_deinit(struct kt_screen *screen)
{
	kt_terminal_close(&screen->terminal);
	kt_rows_deinit(&screen->rows);
	kt_inside_close(&screen->inside);
	kt_intern_clear(&screen->notes);
	kt_vec_free(&screen->shown);
	for (int tab = 0; tab < KT_TABS; tab++)
		free(screen->tabs[tab].chosen);
}

static bool passes(const struct kt_row_line *line, const char *filter)
{
	return strcasestr(line->name, filter) || (line->class && strcasestr(line->class, filter)) ||
	       (line->cgroup && strcasestr(line->cgroup, filter));
}

void kt_screen_arrange(struct kt_screen *screen)
{
	struct kt_tab_state *state = &screen->tabs[screen->tab];
	struct kt_table *table = &screen->rows.tables[screen->tab];
	const char *wanted = screen->inside.key ?: state->chosen;

	screen->shown.count = 0;
	screen->out_of_memory |= !kt_vec_reserve(&screen->shown, table->count);
	if (screen->out_of_memory || !table->count)
		return;
	kt_table_sort(table, (const char *const[]){ state->sort, "self_ns", NULL });
	for (size_t i = 0; i < table->count; i++) {
		const struct kt_row_line *line = kt_table_line(table, i);

		if (!passes(line, screen->filter))
			continue;
		if (wanted && !strcmp(line->key, wanted))
			state->place = screen->shown.count;
		screen->shown.at[screen->shown.count++] = line;
	}
	state->place = MIN(state->place, MAX(screen->shown.count, 1) - 1);
}

static void *begin(const struct kt_page *page, const struct kt_result *result, uint64_t start)
{
	struct kt_screen *screen = page->screen;

	(void)start;
	screen->result = result;
	screen->source = result->source;
	kt_screen_draw(screen);
	return screen;
}

static void end(void *self)
{
	((struct kt_screen *)self)->result = NULL;
}

/* A recording is read again for an open row, and its rows are the same as before. */
static bool take_page(void *self)
{
	struct kt_screen *screen = self;
	const struct kt_result *result = screen->result;
	struct kt_inside *inside = &screen->inside;
	const struct kt_table *table = &screen->rows.tables[inside->tab];
	bool is_new = screen->is_live || !inside->key;

	for (int i = 0; is_new && i < KT_LOSSES; i++)
		screen->losses.lost[i] += result->tally->lost[i];
	screen->truncated = result->truncated;
	if (!screen->is_paused || !screen->is_live) {
		if ((is_new && !kt_rows_update(&screen->rows, screen->page, result,
					       screen->terminal.has_blocks)) ||
		    (inside->key && !kt_inside_add_samples(inside, result)))
			return false;
		for (size_t i = 0; is_new && inside->key && i < table->count; i++)
			if (!strcmp(((struct kt_row_line *)kt_table_line(table, i))->key,
				    inside->key))
				kt_inside_add_histograms(inside, kt_table_line(table, i));
	}
	for (uint32_t i = 0; i < result->catalog->notes.strings.count; i++)
		if (!kt_intern_text(&screen->notes, kt_intern_at(&result->catalog->notes, i)))
			return false;
	kt_screen_arrange(screen);
	kt_screen_draw(screen);
	return !screen->out_of_memory;
}

static bool take_blame(void *self, const struct kt_replayed_thread *thread, uint32_t cpu,
		       const struct kt_blamed *blamed)
{
	struct kt_screen *screen = self;

	return !screen->inside.key || screen->is_paused ||
	       !kt_cpus_select(&screen->result->filter->cpus, cpu) ||
	       kt_inside_add_blame(&screen->inside, screen->result, thread, blamed);
}

const struct kt_picture kt_screen_outside = { begin, end, take_page };
const struct kt_picture kt_screen_inside = { begin, end, take_page, .on_blame = take_blame };

static void go_down(struct kt_screen *screen, long lines)
{
	struct kt_tab_state *state = &screen->tabs[screen->tab];

	if (screen->shows_help || screen->inside.key) {
		screen->scrolled = MAX((long)screen->scrolled + lines, 0);
		return;
	}
	state->place = MAX(MIN((long)state->place + lines, (long)screen->shown.count - 1), 0);
	free(state->chosen);
	state->chosen = state->place ? strdup(screen->shown.at[state->place]->key) : NULL;
}

static void sort_by_next(struct kt_screen *screen, int step)
{
	struct kt_tab_state *state = &screen->tabs[screen->tab];
	struct kt_layout layout;
	struct kt_page page;
	size_t column = 0;

	kt_screen_lay_out(screen, &page, &layout);
	while (column + 1 < layout.count &&
	       strcmp(layout.columns[column].field->key, state->sort) != 0)
		column++;
	do {
		column = (column + layout.count + step) % layout.count;
		state->sort = layout.columns[column].field->key;
	} while (!strcmp(state->sort, "trend"));
	go_down(screen, INT32_MIN);
}

static void open_row(struct kt_screen *screen)
{
	unsigned int by = screen->page->by;

	if (!screen->shown.count)
		return;
	screen->out_of_memory |=
		!kt_inside_open(&screen->inside, screen->tab,
				by & KT_BY_THREAD ? 0 : by & (KT_BY_PROCESS | KT_BY_COMM),
				screen->shown.at[screen->tabs[screen->tab].place]);
	screen->wish = KT_SCREEN_RESTARTS;
	screen->is_paused = false;
	screen->scrolled = 0;
}

static void go_back(struct kt_screen *screen)
{
	if (screen->shows_help) {
		screen->shows_help = false;
	} else if (screen->inside.key) {
		kt_inside_close(&screen->inside);
		screen->wish = screen->is_live ? KT_SCREEN_RESTARTS : KT_SCREEN_GOES_ON;
	} else {
		*screen->filter = '\0';
	}
	screen->scrolled = 0;
}

static void type(struct kt_screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	screen->is_typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
	if (key == ESCAPE)
		length = 0;
	else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			;
	else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(screen->filter))
		screen->filter[length++] = (char)key;
	screen->filter[length] = '\0';
}

static void take_key_of_tables(struct kt_screen *screen, int key)
{
	if (key == '\t' || key == KEY_RIGHT || key == KEY_BTAB || key == KEY_LEFT)
		screen->tab = (screen->tab + (key == '\t' || key == KEY_RIGHT ? 1 : KT_TABS - 1)) %
			      KT_TABS;
	else if (key >= '1' && key < '1' + KT_TABS)
		screen->tab = key - '1';
	else if (key == 's' || key == '>' || key == '<')
		sort_by_next(screen, key == '<' ? -1 : 1);
	else if (key == '/')
		screen->is_typing = true;
	else if (key == '\n' || key == KEY_ENTER)
		open_row(screen);
}

static void take_key(struct kt_screen *screen, int key)
{
	if (screen->is_typing)
		return type(screen, key);
	switch (key) {
	case 'q':
		screen->wish = KT_SCREEN_ENDS;
		break;
	case ESCAPE:
	case KEY_BACKSPACE:
		go_back(screen);
		break;
	case '?':
	case 'h':
	case KEY_F(1):
		screen->shows_help = !screen->shows_help;
		screen->scrolled = 0;
		break;
	case ' ':
	case 'p':
		screen->is_paused = screen->is_live && !screen->is_paused;
		break;
	case KEY_UP:
	case 'k':
		return go_down(screen, -1);
	case KEY_DOWN:
	case 'j':
		return go_down(screen, 1);
	case KEY_PPAGE:
	case KEY_NPAGE:
		return go_down(screen, key == KEY_NPAGE ? LINES / 2 : -LINES / 2);
	case KEY_HOME:
	case KEY_END:
		return go_down(screen, key == KEY_END ? INT32_MAX : INT32_MIN);
	default:
		if (!screen->shows_help && !screen->inside.key)
			take_key_of_tables(screen, key);
	}
}

bool kt_screen_listen(struct kt_screen *screen, int timeout_ms)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	bool changed = false;

	if (poll(&input, 1, timeout_ms) > 0 && input.revents != POLLIN)
		screen->wish = KT_SCREEN_ENDS;
	for (int key; !screen->wish && (key = getch()) != ERR; changed = true) {
		take_key(screen, key);
		kt_screen_arrange(screen);
	}
	if (changed)
		kt_screen_draw(screen);
	if (screen->out_of_memory)
		screen->wish = KT_SCREEN_ENDS;
	return !screen->wish;
}
