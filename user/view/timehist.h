/* The timehist view: a line for each span, as it ends. */
#ifndef KT_VIEW_TIMEHIST_H
#define KT_VIEW_TIMEHIST_H

#include "view/spans.h"
#include "view/text.h"

struct kt_timehist {
	const struct kt_page *page;
	const struct kt_result *result;
	struct kt_spans spans;
	struct kt_layout layout;
	struct kt_emit emit; /* Lines wait here until it is flushed. */
	struct kt_map samples; /* The latest of each work on each CPU. */
};

/* Prints the heading. All of these fail only for lack of memory. */
void kt_timehist_init(struct kt_timehist *timehist, const struct kt_page *page,
		      const struct kt_result *result, uint64_t least_ns);
void kt_timehist_deinit(struct kt_timehist *timehist);

bool kt_timehist_span(struct kt_timehist *timehist, const struct kt_span *span);
/* Give it each sample after the profile has had it. */
bool kt_timehist_sample(struct kt_timehist *timehist, const struct kt_event *event);
/*
 * Says what was lost or cut. In JSON that is one more document, with no class, and only
 * if any was.
 */
bool kt_timehist_end(struct kt_timehist *timehist);

#endif
