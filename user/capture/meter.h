/* Counts events, on whole CPUs, in a cgroup, or on some tasks. */
#ifndef KT_CAPTURE_METER_H
#define KT_CAPTURE_METER_H

#include "capture/opener.h"
#include "capture/ring.h"
#include "model/reading.h"
#include "perfdata/record.h"

struct kt_meter_plan {
	const struct kt_specs *specs;
	bool are_usual; /* Nobody asked for them, so one that this machine lacks takes no note. */
	struct kt_targets targets;
	const char *cgroup; /* NULL unless that is the target. */
	struct kt_cpus cpus;
	bool per_cpu;
	bool per_thread;
	bool paused;
};

struct kt_gauge {
	int fd;
	uint32_t event; /* KT_NONE for one that tells how long its task was on its CPU. */
	int task;
	int cpu;
	struct kt_counter last;
	struct kt_ring ring; /* For the counts of the command's threads as they end, if any. */
};

/* All zeros is the state before opening. */
struct kt_meter {
	struct kt_meter_plan plan;
	struct kt_catalog *catalog;
	KT_VEC(struct kt_opening) events;
	KT_VEC(struct kt_gauge) gauges;
	struct kt_readings readings;
	uint64_t paused_since; /* 0 while it counts. */
	uint64_t lost; /* Records of threads that ended. */
};

/* An event that this machine lacks is marked in the readings, unless it lacks them all. */
bool kt_meter_open(struct kt_meter *meter, const struct kt_meter_plan *plan,
		   struct kt_catalog *catalog, struct kt_error *error);
void kt_meter_deinit(struct kt_meter *meter);

/* A command's counters start by themselves at its exec, unless they are paused. */
void kt_meter_pause(struct kt_meter *meter, bool paused);

/* Each adds to the readings, and fails only for lack of memory. Call the first often. */
bool kt_meter_drain(struct kt_meter *meter);
bool kt_meter_read(struct kt_meter *meter);

#endif
