/* A profile's samples as a table, grouped by any of work, CPU, thread name, object and function. */
#ifndef KT_VIEW_HOTSPOTS_H
#define KT_VIEW_HOTSPOTS_H

#include "view/page.h"

struct kt_hotspot {
	const char *event;
	const char *work;
	uint64_t cpu;
	const char *comm;
	const char *function;
	const char *object;
	uint64_t samples;
	uint64_t total; /* With those in which the function was a caller. */
	uint64_t weight;
	uint64_t total_weight;
	uint64_t inferred;
	double percent;
	double total_percent;
	uint32_t last_stack;
	uint32_t event_number;
};

/*
 * Of one event, or with KT_NONE of each apart. The heaviest come first. False if memory
 * runs out.
 */
bool kt_hotspots_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		      uint32_t event);

/* "softirq:NET_RX", "task", "idle" and so on. NULL if memory runs out. */
const char *kt_doing_name(struct kt_catalog *catalog, uint32_t doing);

#endif
