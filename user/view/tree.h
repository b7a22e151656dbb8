/*
 * A profile as a tree of calls, in a table whose lines each follow their parent. The roots are the
 * outermost functions, or bottom-up the sampled ones; or those that the filter names.
 */
#ifndef KT_VIEW_TREE_H
#define KT_VIEW_TREE_H

#include "view/groups.h"

/* Leaves out what has less than `least` percent. False if memory runs out. */
bool kt_tree_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		  uint32_t event, bool bottom_up, double least);

#endif
