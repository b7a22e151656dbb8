/* A trigger's condition, as people type it: [CLASS:][NAME:]METRIC>VALUE. */
#ifndef KT_ANALYSIS_CONDITION_H
#define KT_ANALYSIS_CONDITION_H

#include "base/error.h"
#include "model/catalog.h"

enum kt_metric { KT_METRIC_RUN, KT_METRIC_SELF, KT_METRIC_WAIT, KT_METRIC_RATE, KT_METRICS };

struct kt_condition {
	const char *text; /* It is the caller's. */
	unsigned int classes;
	char name[KT_TITLE_MAX]; /* A name or a pattern; empty for any. */
	enum kt_metric metric;
	uint64_t least; /* The lowest value that meets it: nanoseconds, or spans in a second. */
};

/* It reaches only the `classes` that are recorded. An error of spelling names its column. */
bool kt_condition_parse(struct kt_condition *condition, const char *text, unsigned int classes,
			struct kt_error *error);

#endif
