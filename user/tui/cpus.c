#include "tui/cpus.h"

#include <curses.h>

#define LEAST_BAR 39
#define NUMBER 5
#define FIGURES 15
#define HEATS 5

static double kernel_share(const struct kt_cpu_tally *times)
{
	return kt_percent(times->columns[KT_COLUMN_WORKQUEUE] + times->columns[KT_COLUMN_SOFTIRQ] +
				  times->columns[KT_COLUMN_IRQ],
			  times->elapsed_ns);
}

static const char *brick(const struct kt_terminal *terminal, int column)
{
	static const char *const letters[] = { "t", "w", "s", "i", "." };

	return !terminal->has_colour || !terminal->has_blocks ? letters[column] :
	       column == KT_COLUMN_IDLE			      ? "·" :
								"■";
}

static void draw_bar(const struct kt_terminal *terminal, const char *name,
		     const struct kt_cpu_tally *times, int y, int x, int width)
{
	int room = width - NUMBER - FIGURES - 1, drawn = 0;
	char text[KT_TITLE_MAX];
	uint64_t sum = 0;

	snprintf(text, sizeof(text), "%4s", name);
	kt_terminal_put(y, x, A_BOLD, text);
	for (int column = 0; column < KT_COLUMNS; column++) {
		sum += times->columns[column];
		for (; drawn < MIN(room, lround(kt_percent(sum, times->elapsed_ns) * room / 100));
		     drawn++)
			kt_terminal_put(y, x + NUMBER + drawn, kt_terminal_ink(terminal, column),
					brick(terminal, column));
	}
	snprintf(text, sizeof(text), "%6.1f%% %5.1f%%",
		 kt_percent(times->columns[KT_COLUMN_TASK], times->elapsed_ns),
		 kernel_share(times));
	kt_terminal_put(y, x + NUMBER + MAX(room, 0), A_NORMAL, text);
}

static void draw_key(const struct kt_terminal *terminal, const struct kt_cpu_tally *all, int y)
{
	static const char *const names[] = { "task", "workqueue", "softirq", "irq" };
	char text[KT_TITLE_MAX];
	int x = NUMBER;

	kt_terminal_put(y, 0, A_BOLD, " all");
	for (size_t column = 0; column < KT_COUNT(names); column++) {
		kt_terminal_put(y, x, kt_terminal_ink(terminal, column),
				brick(terminal, (int)column));
		x += 2;
		kt_terminal_put(y, x, A_NORMAL,
				(snprintf(text, sizeof(text), "%s %.1f%%", names[column],
					  kt_percent(all->columns[column], all->elapsed_ns)),
				 text));
		x += (int)strlen(text) + 2;
	}
	snprintf(text, sizeof(text), "(steal %.1f%%)", kt_percent(all->steal_ns, all->elapsed_ns));
	if (all->steal_ns)
		kt_terminal_put(y, x, A_NORMAL, text);
}

static void draw_cell(const struct kt_terminal *terminal, double share, int y, int x)
{
	static const char *const shades[][HEATS] = { { ".", "-", "+", "*", "#" },
						     { "·", "░", "▒", "▓", "█" } };
	static const unsigned int inks[] = { KT_COLUMN_IDLE, KT_COLUMN_SOFTIRQ, KT_COLUMN_SOFTIRQ,
					     KT_COLUMN_IRQ, KT_COLUMN_IRQ };
	int heat = (share >= 1) + (share >= 10) + (share >= 25) + (share >= 50);

	kt_terminal_put(y, x, kt_terminal_ink(terminal, inks[heat]),
			shades[terminal->has_blocks][heat]);
}

/* The CPU that kernel work took most from keeps its bar. */
static int draw_heat(const struct kt_terminal *terminal, const struct kt_rows *rows, int y,
		     int room)
{
	static const double levels[HEATS] = { 0, 1, 10, 25, 50 };
	int count = (int)rows->cpus.count, across = MAX((COLS - NUMBER) / 2 / 8 * 8, 1), step = 2;
	const struct kt_cpu_line *worst = rows->cpus.at;
	char text[KT_TITLE_MAX];

	if (howmany(count, across) > room - 2) {
		across *= 2;
		step = 1;
	}
	for (int i = 0; i < count; i++) {
		const struct kt_cpu_line *line = &rows->cpus.at[i];

		snprintf(text, sizeof(text), "%4u", line->cpu);
		if (i % across == 0)
			kt_terminal_put(y + i / across, 0, A_BOLD, text);
		draw_cell(terminal, kernel_share(&line->times), y + i / across,
			  NUMBER + i % across * step);
		worst = kernel_share(&line->times) > kernel_share(&worst->times) ? line : worst;
	}
	y += howmany(count, across);
	kt_terminal_put(y, NUMBER, A_NORMAL, "kernel work from");
	for (int heat = 0; heat < HEATS; heat++) {
		snprintf(text, sizeof(text), "%g%%", levels[heat]);
		draw_cell(terminal, levels[heat], y, NUMBER + 18 + 7 * heat);
		kt_terminal_put(y, NUMBER + 20 + 7 * heat, A_NORMAL, text);
	}
	kt_terminal_put(y, NUMBER + 18 + 7 * HEATS, A_NORMAL, "and the worst:");
	snprintf(text, sizeof(text), "%u", worst->cpu);
	draw_bar(terminal, text, &worst->times, y + 1, 0, COLS);
	return y + 2;
}

int kt_draw_cpus(const struct kt_terminal *terminal, const struct kt_rows *rows, int y, int room)
{
	int count = (int)rows->cpus.count, across = howmany(count, MAX(room - 1, 1));
	struct kt_cpu_tally all = { 0 };
	char name[KT_TITLE_MAX];

	if (!count)
		return y;
	kt_vec_each(line, &rows->cpus) {
		all.elapsed_ns += line->times.elapsed_ns;
		all.steal_ns += line->times.steal_ns;
		for (int column = 0; column < KT_COLUMNS; column++)
			all.columns[column] += line->times.columns[column];
	}
	draw_key(terminal, &all, y);
	if (across > 1 && COLS / across < LEAST_BAR)
		return draw_heat(terminal, rows, y + 1, room - 1);
	if (COLS >= 100)
		kt_terminal_put(y, COLS / across * across - FIGURES, A_BOLD, "  TASK KERNEL");
	for (int i = 0, down = howmany(count, across); i < count; i++) {
		snprintf(name, sizeof(name), "%u", rows->cpus.at[i].cpu);
		draw_bar(terminal, name, &rows->cpus.at[i].times, y + 1 + i % down,
			 i / down * (COLS / across), COLS / across);
	}
	return y + 1 + howmany(count, across);
}
