/* Where each CPU's time went. */
#ifndef KT_VIEW_LEDGER_H
#define KT_VIEW_LEDGER_H

#include "view/page.h"

/* Both fail only for lack of memory. */
bool kt_ledger_init(struct kt_table *table, const struct kt_result *result);
/* Adds a line for all CPUs. Past the limit, it shows those that kernel work took most from. */
bool kt_ledger_print(const struct kt_page *page, struct kt_table *table, unsigned int lacks,
		     size_t limit);

#endif
