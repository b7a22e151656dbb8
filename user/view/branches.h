/* The branches in a profile's samples, as a table of their sources and targets. */
#ifndef KT_VIEW_BRANCHES_H
#define KT_VIEW_BRANCHES_H

#include "view/groups.h"

/* The most frequent come first. False if memory runs out. */
bool kt_branches_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event);

#endif
