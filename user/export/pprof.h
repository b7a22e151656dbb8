/* A profile in pprof's format, with each stack's work, CPU, thread and cgroup as labels. */
#ifndef KT_EXPORT_PPROF_H
#define KT_EXPORT_PPROF_H

#include "view/page.h"

/* False if memory runs out. Write errors stay in the FILE. */
bool kt_pprof_print(const struct kt_page *page, const struct kt_result *result);

#endif
