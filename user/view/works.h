/* The table of kernel work, with its run times and waits, and the lists that come from it. */
#ifndef KT_VIEW_WORKS_H
#define KT_VIEW_WORKS_H

#include "view/page.h"

/* Which work a line is about. A thread's turns on a CPU count as work of the class "sched". */
struct kt_work_label {
	const char *class;
	const char *name;
	const char *title;
	const char *form;
	uint64_t irq;
};

/* clang-format off */
#define KT_WORK_LABEL_FIELDS(line)                                                \
	{ "class", "CLASS", offsetof(line, label.class), KT_TEXT, KT_ALWAYS },    \
	{ "name", "NAME", offsetof(line, label.name), KT_TEXT, KT_ALWAYS },       \
	{ "title", "NAME", offsetof(line, label.title), KT_TEXT, KT_TEXT_ONLY },  \
	{ "kind", "KIND", offsetof(line, label.form), KT_TEXT, KT_IF_KNOWN },     \
	{ "irq", "IRQ", offsetof(line, label.irq), KT_ID, KT_IF_KNOWN }
/* clang-format on */

/* These and the functions below fail only for lack of memory. */
bool kt_label_work(struct kt_work_label *label, struct kt_catalog *catalog, uint32_t work);
bool kt_label_thread(struct kt_work_label *label, struct kt_catalog *catalog,
		     const struct kt_identity *id);

struct kt_dist_line {
	uint64_t count;
	uint64_t total_ns;
	uint64_t mean_ns;
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t max_ns;
	uint64_t max_start;
	uint64_t max_end;
	const struct kt_dist *dist;
};

struct kt_work_line {
	struct kt_work_label label;
	uint64_t cpu;
	uint64_t pid;
	uint64_t tid;
	uint64_t function;
	const char *queue;
	uint64_t other_queues;
	uint64_t self_ns;
	double percent;
	struct kt_dist_line wall;
	struct kt_dist_line wait;
	uint64_t handled;
	uint64_t declined;
	uint64_t line_count;
	uint64_t line_unhandled;
	uint64_t on_cpu_ns;
	uint64_t off_cpu_ns;
	uint64_t held_ns;
	uint64_t for_worker_ns;
};

struct kt_works {
	struct kt_table table;
	KT_VEC(struct kt_work_tally) sums; /* The lines point into these. */
};

/* `by` takes class, work and CPU. With no bit set there is one line, of everything. */
bool kt_works_init(struct kt_works *works, const struct kt_result *result, unsigned int by);
/* A line for each kind of kernel work, and none for threads. The heaviest come first. */
bool kt_works_init_of_kernel(struct kt_works *works, const struct kt_result *result);
void kt_works_deinit(struct kt_works *works);

void kt_works_print_histograms(const struct kt_page *page, const struct kt_works *works,
			       size_t limit, bool of_wall, bool of_wait);

#endif
