/* The metrics of what was traced: their names, labels and meanings. */
#ifndef KT_SERVE_METRICS_H
#define KT_SERVE_METRICS_H

#include "serve/totals.h"

void kt_metrics_add(struct kt_sheet *sheet, const struct kt_totals *totals);

#endif
