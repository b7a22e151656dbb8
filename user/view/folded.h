/* Stacks in the form that flame graph tools read: root;...;leaf COUNT, or OLD NEW to compare. */
#ifndef KT_VIEW_FOLDED_H
#define KT_VIEW_FOLDED_H

#include "view/page.h"

/* False if memory runs out. */
bool kt_folded_print(const struct kt_page *page, const struct kt_result *result);

#endif
