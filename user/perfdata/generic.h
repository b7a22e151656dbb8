/* The names of the events that the kernel numbers alike on every machine. */
#ifndef KT_PERFDATA_GENERIC_H
#define KT_PERFDATA_GENERIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/abi.h"

#define KT_GENERIC_NAME_MAX 48

struct kt_generic_event {
	uint32_t type;
	uint64_t config;
	char name[KT_GENERIC_NAME_MAX];
	const char *alias; /* NULL if it has none. */
};

/* Hardware, software and then cache events. False past the last. */
bool kt_generic_event(size_t index, struct kt_generic_event *event);

/* By its name or its alias, in any case. */
bool kt_generic_named(const char *name, struct kt_generic_event *event);

/* Any other event gets one made of its numbers. */
void kt_generic_name(const struct perf_event_attr *from, char name[KT_GENERIC_NAME_MAX]);

/* In nanoseconds. */
static inline bool kt_attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline bool kt_attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

#endif
