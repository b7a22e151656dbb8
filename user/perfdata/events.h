/* Turns decoded records, live or from a file, into events. */
#ifndef KT_PERFDATA_EVENTS_H
#define KT_PERFDATA_EVENTS_H

#include "base/map.h"
#include "model/event.h"
#include "model/sampling.h"
#include "perfdata/record.h"

enum kt_made { KT_MADE, KT_MADE_NONE, KT_MADE_NO_MEMORY };

/*
 * The event's detail is the caller's. A sample is of event 0, and any loss is the sampler's. Its
 * counts are the record's values, and of the events that their ids number from 1.
 */
enum kt_made kt_record_event(const struct kt_codec *codec, const struct kt_record *record,
			     struct kt_event *event);

/*
 * Turns a counter's value in a sample into its gain since the last one. `last` starts as zeros.
 * False when memory runs out.
 */
bool kt_count_gain(struct kt_map *last, const struct kt_codec *codec, uint64_t id, uint32_t tid,
		   uint64_t *value);

/* An event of task switches that also asks for their records measures the time off the CPU. */
struct kt_sampled_event kt_describe_event(const struct perf_event_attr *attr, const char *name);
/* The nanoseconds between the samples of a timer that keeps to a grid on a whole CPU, or 0. */
uint64_t kt_grid_of(const struct perf_event_attr *attr);

#endif
