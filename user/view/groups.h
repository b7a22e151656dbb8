/* What sets a profile's lines apart, besides their code. All of its views start from these. */
#ifndef KT_VIEW_GROUPS_H
#define KT_VIEW_GROUPS_H

#include "view/page.h"

#define KT_BY_CODE (KT_BY_FUNCTION | KT_BY_OBJECT | KT_BY_LINE | KT_BY_ADDRESS)

/* Its bytes are its key. What `by` leaves out is not known. */
struct kt_group {
	uint64_t event_number;
	const char *event; /* NULL if ktoll sampled just one. */
	const char *work;
	uint64_t cpu;
	const char *cgroup;
	const char *cgroup_name;
	uint64_t pid;
	uint64_t tid;
	const char *comm;
	const char *data;
	uint64_t data_address;
};

/* For a line that has a `group`. */
#define KT_GROUP_FIELDS(line)                                                                     \
	KT_FIELD(line, "event", "", group.event, KT_TEXT, KT_IF_KNOWN),                           \
		KT_FIELD(line, "work", "WORK", group.work, KT_TEXT, KT_IF_KNOWN),                 \
		KT_FIELD(line, "cpu", "CPU", group.cpu, KT_ID, KT_IF_KNOWN),                      \
		KT_FIELD(line, "cgroup", "", group.cgroup, KT_TEXT, KT_IF_KNOWN),                 \
		KT_FIELD(line, "cgroup_name", "CGROUP", group.cgroup_name, KT_TEXT, KT_IF_KNOWN), \
		KT_FIELD(line, "pid", "PID", group.pid, KT_ID, KT_IF_KNOWN),                      \
		KT_FIELD(line, "tid", "TID", group.tid, KT_ID, KT_IF_KNOWN),                      \
		KT_FIELD(line, "comm", "COMMAND", group.comm, KT_TEXT, KT_IF_KNOWN),              \
		KT_FIELD(line, "data", "DATA", group.data, KT_TEXT, KT_IF_KNOWN),                 \
		KT_FIELD(line, "data_address", "DATA ADDRESS", group.data_address, KT_ADDRESS,    \
			 KT_IF_KNOWN)

#define KT_GROUP_COLUMNS                                                                        \
	{ "cpu" }, { "work" }, { "cgroup_name" }, { "pid" }, { "tid" }, { "comm" }, { "data" }, \
	{                                                                                       \
		"data_address"                                                                  \
	}

/* A stack that has samples, as a view sees it. */
struct kt_grouped {
	uint32_t number;
	uint32_t group;
	const struct kt_stack *stack;
	struct kt_samples samples;
	const uint32_t *sites; /* From the leaf up; none unless code is wanted. */
	uint32_t depth;
};

struct kt_groups {
	const struct kt_result *result;
	unsigned int by;
	uint32_t event; /* KT_NONE for each apart. */
	bool with_sites;
	struct kt_intern all;
	KT_VEC(uint8_t) passes; /* By site: 0 until it is known, 1 if not, 2 if so. */
	uint32_t next;
	bool out_of_memory;
};

void kt_groups_init(struct kt_groups *groups, const struct kt_result *result, unsigned int by,
		    uint32_t event);
void kt_groups_deinit(struct kt_groups *groups);

/* For those who label each stack with all that is known of it. */
static inline unsigned int kt_by_every_label(const struct kt_catalog *catalog)
{
	return KT_BY_WORK | KT_BY_CPU | KT_BY_THREAD | KT_BY_FUNCTION |
	       (catalog->lacks & KT_LACKS_CGROUPS ? 0 : KT_BY_CGROUP);
}

/* Such as task, or softirq:NET_RX. NULL if memory runs out. */
const char *kt_doing_name(struct kt_catalog *catalog, uint32_t doing);

/* False past the last stack, or when memory runs out. */
bool kt_groups_next(struct kt_groups *groups, struct kt_grouped *grouped);
/* Whether the filter's objects and functions let the site pass. */
bool kt_groups_pass(struct kt_groups *groups, uint32_t site);

static inline const struct kt_group *kt_group(const struct kt_groups *groups, uint32_t number)
{
	return kt_intern_at(&groups->all, number);
}

/* The share of all that the event has. */
static inline double kt_group_percent(const struct kt_profile *profile,
				      const struct kt_group *group, uint64_t weight)
{
	return kt_percent(weight, profile->totals.at[group->event_number].weight);
}

/* The weight as a time, where it includes time off the CPU. */
static inline uint64_t kt_group_time(const struct kt_profile *profile, const struct kt_group *group,
				     uint64_t weight)
{
	return group->event_number == profile->timed_event ? weight : KT_UNKNOWN;
}

#endif
