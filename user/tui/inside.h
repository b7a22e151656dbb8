/*
 * What lies inside one row, summed from when it is opened: the functions that were sampled in it,
 * its victims or what took its time, and its histograms.
 */
#ifndef KT_TUI_INSIDE_H
#define KT_TUI_INSIDE_H

#include "tui/rows.h"

struct kt_named_lines {
	struct kt_intern keys;
	struct kt_table table;
};

/* All zeros is one that is closed. */
struct kt_inside {
	char *key; /* The row's. */
	char *name;
	enum kt_tab tab;
	unsigned int by; /* What sets tasks' rows apart. */
	uint64_t duration_ns;
	uint64_t samples;
	struct kt_dist runs;
	struct kt_dist waits;
	struct kt_named_lines functions;
	struct kt_named_lines parties;
	struct kt_intern texts;
	KT_VEC(uint8_t) is_work; /* By work: 0 until it is known, 1 if not, 2 if so. */
};

/* These fail only for lack of memory. It starts with the line's histograms. */
bool kt_inside_open(struct kt_inside *inside, enum kt_tab tab, unsigned int by,
		    const struct kt_row_line *line);
void kt_inside_close(struct kt_inside *inside);

void kt_inside_add_histograms(struct kt_inside *inside, const struct kt_row_line *line);
bool kt_inside_add_blame(struct kt_inside *inside, const struct kt_result *result,
			 const struct kt_replayed_thread *thread, const struct kt_blamed *blamed);
/* At the end of each page. */
bool kt_inside_add_samples(struct kt_inside *inside, const struct kt_result *result);

/* Each prints one of its two halves. */
bool kt_inside_print_tables(const struct kt_page *page, const struct kt_inside *inside);
bool kt_inside_print_histograms(const struct kt_page *page, const struct kt_inside *inside);

#endif
