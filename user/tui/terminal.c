#include "tui/terminal.h"

#include <curses.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"

#define ESCAPE_MS 25
#define MANY_COLOURS 256

void kt_terminal_leave(void)
{
	if (stdscr && !isendwin())
		endwin();
}

static void on_fatal(int number)
{
	kt_terminal_leave();
	raise(number);
}

/* By its name, since the locale itself may not be installed. */
static bool is_utf8(void)
{
	static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < KT_COUNT(names); i++) {
		const char *value = getenv(names[i]);

		if (value && *value)
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

static void make_inks(void)
{
	/* Where there are many, they are as near as can be to the page's. */
	static const short inks[][2] = { { COLOR_CYAN, 74 },	{ COLOR_GREEN, 36 },
					 { COLOR_YELLOW, 214 }, { COLOR_RED, 166 },
					 { -1, 244 },		{ COLOR_CYAN, 74 },
					 { COLOR_RED, 166 } };

	for (size_t ink = 0; ink < KT_COUNT(inks); ink++)
		init_pair((short)(ink + 1), inks[ink][COLORS >= MANY_COLOURS], -1);
}

bool kt_terminal_open(struct kt_terminal *terminal, bool colour)
{
	static const int fatal[] = { SIGQUIT, SIGILL,  SIGABRT, SIGBUS,	 SIGFPE,
				     SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };

	if (tcgetpgrp(STDIN_FILENO) != getpgrp() || !isatty(STDOUT_FILENO))
		return false;
	*terminal = (struct kt_terminal){ newterm(NULL, stdout, stdin), .has_blocks = is_utf8() };
	if (terminal->curses && !tigetstr("cup"))
		kt_terminal_close(terminal);
	if (!terminal->curses)
		return false;
	for (size_t i = 0; i < KT_COUNT(fatal); i++)
		sigaction(fatal[i],
			  &(struct sigaction){ .sa_handler = on_fatal, .sa_flags = SA_RESETHAND },
			  NULL);
	terminal->has_colour = colour && has_colors() && start_color() == OK &&
			       use_default_colors() == OK;
	if (terminal->has_colour)
		make_inks();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	return true;
}

void kt_terminal_close(struct kt_terminal *terminal)
{
	kt_terminal_leave();
	if (terminal->curses)
		delscreen(terminal->curses);
	terminal->curses = NULL;
}

unsigned int kt_terminal_ink(const struct kt_terminal *terminal, unsigned int ink)
{
	return terminal->has_colour ? COLOR_PAIR(ink + 1) : A_NORMAL;
}

void kt_terminal_put(int y, int x, unsigned int attributes, const char *text)
{
	char cut[KT_TEXT_MAX];

	if (x >= COLS || kt_text_printable(cut, text, "", COLS - x) > (size_t)(COLS - x))
		return;
	attrset(attributes);
	mvaddstr(y, x, cut);
}
