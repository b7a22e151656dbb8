/* The stat view: counts, scaled for the time that each counter ran, with rates and the toll. */
#ifndef KT_VIEW_COUNTS_H
#define KT_VIEW_COUNTS_H

#include "model/reading.h"
#include "view/page.h"

/* Lines go by `page->by`, which may have CPU and thread. Fails only for lack of memory. */
bool kt_view_counts(const struct kt_page *page, const struct kt_result *result,
		    const struct kt_readings *readings, bool scaled);

#endif
