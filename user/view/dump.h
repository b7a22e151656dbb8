/* The dump view: what a file says of itself, and its records in the order in which they lie. */
#ifndef KT_VIEW_DUMP_H
#define KT_VIEW_DUMP_H

#include "perfdata/file.h"
#include "view/emit.h"

void kt_dump_header(struct kt_emit *emit, struct kt_file *file);
/* They stop when the output fails. */
bool kt_dump_records(struct kt_emit *emit, struct kt_file *file, struct kt_error *error);
bool kt_dump_stats(struct kt_emit *emit, struct kt_file *file, struct kt_error *error);

#endif
