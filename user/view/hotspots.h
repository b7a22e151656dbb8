/* A profile's samples as a table: a line for each group, and for each function or object in it. */
#ifndef KT_VIEW_HOTSPOTS_H
#define KT_VIEW_HOTSPOTS_H

#include "view/groups.h"

struct kt_hotspot {
	struct kt_group group;
	struct kt_site site;
	uint64_t samples;
	uint64_t total; /* With those in which the function was a caller. */
	uint64_t weight;
	uint64_t total_weight;
	uint64_t inferred;
	uint64_t self_ns; /* These three are known where there is time off the CPU. */
	uint64_t total_ns;
	uint64_t blocked_ns;
	double percent;
	double total_percent;
	/* In a comparison, the share that it had, and the change. */
	uint64_t old_samples;
	double old_percent;
	double change;
	double size_of_change;
	uint32_t last_stack;
};

/*
 * Of one event, or with KT_NONE of each apart. The heaviest come first. False if memory
 * runs out.
 */
bool kt_hotspots_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event);
/* The same for the first event and its counterpart, with the lines of both. The largest change
 * comes first.
 */
bool kt_hotspots_compare(struct kt_table *table, const struct kt_result *result, unsigned int by,
			 bool totals);

#endif
