#include "perfdata/generic.h"

#include <string.h>
#include <strings.h>

#include "base/util.h"

struct names {
	const char *name;
	const char *alias;
};

static const struct names hardware[] = {
	{ "cycles", "cpu-cycles" },
	{ "instructions" },
	{ "cache-references" },
	{ "cache-misses" },
	{ "branches", "branch-instructions" },
	{ "branch-misses" },
	{ "bus-cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend" },
	{ "stalled-cycles-backend", "idle-cycles-backend" },
	{ "ref-cycles" },
};

static const struct names software[] = {
	{ "cpu-clock" },
	{ "task-clock" },
	{ "page-faults", "faults" },
	{ "context-switches", "cs" },
	{ "cpu-migrations", "migrations" },
	{ "minor-faults" },
	{ "major-faults" },
	{ "alignment-faults" },
	{ "emulation-faults" },
	{ "dummy" },
	{ "bpf-output" },
	{ "cgroup-switches" },
};

/* A cache event is a cache, an operation, and whether only misses count: a byte for each. */
static bool cache_event(size_t index, struct kt_generic_event *event)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const operations[] = {
		"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"
	};
	size_t cache = index / KT_COUNT(operations), operation = index % KT_COUNT(operations);

	if (cache >= KT_COUNT(caches))
		return false;
	*event = (struct kt_generic_event){ PERF_TYPE_HW_CACHE,
					    cache | operation / 2 << 8 | operation % 2 << 16 };
	snprintf(event->name, sizeof(event->name), "%s-%s", caches[cache], operations[operation]);
	return true;
}

bool kt_generic_event(size_t index, struct kt_generic_event *event)
{
	bool is_hardware = index < KT_COUNT(hardware);
	size_t config = is_hardware ? index : index - KT_COUNT(hardware);
	const struct names *names;

	if (config >= KT_COUNT(software))
		return cache_event(config - KT_COUNT(software), event);
	names = is_hardware ? &hardware[config] : &software[config];
	*event = (struct kt_generic_event){ is_hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
					    config, .alias = names->alias };
	snprintf(event->name, sizeof(event->name), "%s", names->name);
	return true;
}

bool kt_generic_named(const char *name, struct kt_generic_event *event)
{
	for (size_t i = 0; kt_generic_event(i, event); i++)
		if (!strcasecmp(name, event->name) ||
		    (event->alias && !strcasecmp(name, event->alias)))
			return true;
	return false;
}

void kt_generic_name(const struct perf_event_attr *from, char name[KT_GENERIC_NAME_MAX])
{
	struct kt_generic_event event;

	snprintf(name, KT_GENERIC_NAME_MAX, "type-%u/0x%llx", from->type, from->config);
	/* The top of the config can name a kind of core. */
	for (size_t i = 0; from->type != PERF_TYPE_TRACEPOINT && kt_generic_event(i, &event); i++)
		if (event.type == from->type && event.config == (uint32_t)from->config)
			memcpy(name, event.name, sizeof(event.name));
}
