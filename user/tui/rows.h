/* One page's figures as the screen's tabs have them. It owns all that its lines point to. */
#ifndef KT_TUI_ROWS_H
#define KT_TUI_ROWS_H

#include "view/text.h"

#define KT_TREND 12

enum kt_tab { KT_TAB_WORKS, KT_TAB_TASKS, KT_TAB_CGROUPS, KT_TABS };

/* What does not apply to its tab is not known. */
struct kt_row_line {
	const char *key; /* It is the same from page to page. */
	const char *class;
	const char *name;
	const char *cgroup;
	const char *trend;
	uint64_t pid;
	uint64_t tid;
	uint64_t rate;
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t max_ns;
	uint64_t wait_p99_ns;
	uint64_t wait_max_ns;
	/* These are shares of a CPU. */
	double self;
	double toll;
	double inlined;
	double wait;
	double behind;
	double throttled;
	const struct kt_dist *runs;
	const struct kt_dist *waits;
};

/* All zeros is the state before the first page. */
struct kt_rows {
	uint64_t duration_ns;
	struct kt_table tables[KT_TABS];
	KT_VEC(struct kt_cpu_line {
		uint32_t cpu;
		struct kt_cpu_tally times;
	})
	cpus;
	struct kt_intern copies;
	struct kt_intern keys;
	KT_VEC(struct kt_history { float self[KT_TREND]; }) histories; /* By key. */
};

extern const struct kt_field kt_row_fields[];
extern const struct kt_text_column *const kt_row_columns[KT_TABS];

/* Replaces the last page, and carries its trends on. False if memory runs out. */
bool kt_rows_update(struct kt_rows *rows, const struct kt_page *page,
		    const struct kt_result *result, bool has_blocks);
void kt_rows_deinit(struct kt_rows *rows);

/* The key that a line of that tab would have. */
const char *kt_row_key(char out[KT_TEXT_MAX], enum kt_tab tab, const struct kt_row_line *line);

#endif
