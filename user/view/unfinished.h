/* The spans and waits that were still open at the end. A hung work item is only to be seen here. */
#ifndef KT_VIEW_UNFINISHED_H
#define KT_VIEW_UNFINISHED_H

#include "view/page.h"

/* Oldest first. Text is spared those that any instant would have cut. False if memory runs out. */
bool kt_unfinished_init(struct kt_table *table, const struct kt_page *page,
			const struct kt_result *result, unsigned int classes);
/* Prints nothing for an empty table. */
void kt_unfinished_print(const struct kt_page *page, const struct kt_table *table);

#endif
