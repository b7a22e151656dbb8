/* Tables as text that fits the terminal. Every name goes through kt_text_printable().
 * Headings and tables also come as HTML. */
#ifndef KT_VIEW_TEXT_H
#define KT_VIEW_TEXT_H

#include "view/emit.h"
#include "view/page.h"

/* A table's columns, in a list that ends with a NULL key. */
struct kt_text_column {
	const char *key;
	/* On a narrow terminal the highest goes first, and 0 never does. */
	unsigned int spare;
	size_t width; /* For tables that are printed as they come. */
};

#define KT_TEXT_COLUMNS 20

struct kt_layout {
	const struct kt_page *page;
	size_t count;
	struct kt_placed_column {
		const struct kt_field *field;
		unsigned int spare;
		size_t width;
	} columns[KT_TEXT_COLUMNS];
};

/* One value as a table shows it. Returns `out`. */
const char *kt_format_cell(char out[KT_TEXT_MAX], const struct kt_field *field, const void *line);

/* For a table whose lines are yet to come, by the columns' own widths. */
void kt_layout_fixed(struct kt_layout *layout, const struct kt_page *page,
		     const struct kt_field *fields, const struct kt_text_column *columns);
void kt_layout_titles(const struct kt_layout *layout);
void kt_layout_line(const struct kt_layout *layout, struct kt_emit *emit, const void *line);

void kt_print_heading(const struct kt_page *page, const char *heading);
/* Leaves out any column in which nothing is known, and says how many lines lie past the limit. */
void kt_print_table(const struct kt_page *page, const char *heading, const struct kt_table *table,
		    const struct kt_text_column *columns, size_t limit);
/* One line a doubling. The second has a title. */
void kt_print_buckets(const struct kt_page *page, const struct kt_dist *dist);
void kt_print_histogram(const struct kt_page *page, const char *name, const char *what,
			const struct kt_dist *dist);

/* The first line: the view, its source, and what was sampled. */
void kt_print_head(const struct kt_page *page, const struct kt_result *result);
/* Says what was lost, if anything was. */
void kt_print_losses(FILE *out, const char *prefix, const struct kt_tally *tally);
void kt_print_marks(FILE *out, const char *prefix, const struct kt_marks *marks);
void kt_print_foot(const struct kt_page *page, const struct kt_result *result);

#endif
