/*
 * hiperf's table of stacks. A sample then has an empty chain, and ends with the number of its leaf
 * and its depth; each node of the table has an address and the number of its caller's node.
 */
#ifndef KT_PERFDATA_STACKS_H
#define KT_PERFDATA_STACKS_H

#include "perfdata/file.h"

/* All zeros is an empty table. */
struct kt_stack_table {
	struct kt_map nodes;
	struct kt_buffer chain;
};

bool kt_stack_table_read(struct kt_stack_table *table, struct kt_file *file,
			 struct kt_error *error);
void kt_stack_table_deinit(struct kt_stack_table *table);

/* Gives a sample its chain from the table, if it has one there, until the next call. */
void kt_stack_table_expand(struct kt_stack_table *table, struct kt_record *record);

#endif
