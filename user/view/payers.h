/* The tables of tasks and of cgroups: what each used, how long it waited, and the toll it paid. */
#ifndef KT_VIEW_PAYERS_H
#define KT_VIEW_PAYERS_H

#include "view/blames.h"

struct kt_payers {
	struct kt_table tasks;
	struct kt_table cgroups;
	struct kt_blames blames;
};

/* Tasks go by thread unless `by` has process or comm. False if memory runs out. */
bool kt_payers_init(struct kt_payers *payers, const struct kt_result *result, unsigned int by,
		    const char *const *sort);
void kt_payers_deinit(struct kt_payers *payers);

bool kt_payers_json(const struct kt_page *page, const struct kt_payers *payers);
bool kt_payers_json_of_cgroups(const struct kt_page *page, const struct kt_payers *payers);
void kt_payers_print_tasks(const struct kt_page *page, const char *heading,
			   const struct kt_payers *payers, size_t limit);
void kt_payers_print_cgroups(const struct kt_page *page, const char *heading,
			     const struct kt_payers *payers, size_t limit);

/* The split of cgroups' waits, and their neighbours. */
void kt_payers_print_waits(const struct kt_page *page, const struct kt_payers *payers,
			   size_t limit);

void kt_payers_print_histograms(const struct kt_page *page, const struct kt_payers *payers,
				size_t limit);

#endif
