/* What counters gained in a stretch of time. */
#ifndef KT_MODEL_READING_H
#define KT_MODEL_READING_H

#include <stdint.h>

#include "base/vec.h"

struct kt_counted_event {
	const char *name;
	uint32_t type; /* As in its attr. */
	uint64_t config;
	unsigned int exclusions; /* Counts compare only if these are equal. */
	double scale; /* From a count to its unit; 0 if it has none. */
	const char *unit;
	bool unsupported;
};

/* Counters take turns when there are too few, and one then runs for less than it is enabled. */
struct kt_reading {
	uint32_t event;
	uint32_t cpu; /* Either is KT_NONE if the counter is not of just one. */
	uint32_t tid;
	const char *comm; /* May be NULL. */
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct kt_readings {
	KT_VEC(struct kt_counted_event) events;
	KT_VEC(struct kt_reading) list;
	uint64_t paused_ns;
};

#endif
