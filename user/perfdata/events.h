/* Turns decoded records, live or from a file, into events. */
#ifndef KT_PERFDATA_EVENTS_H
#define KT_PERFDATA_EVENTS_H

#include "model/event.h"
#include "perfdata/record.h"

enum kt_made { KT_MADE, KT_MADE_NONE, KT_MADE_NO_MEMORY };

/* The event's detail is the caller's. A sample is of event 0, and any loss is the sampler's. */
enum kt_made kt_record_event(const struct kt_codec *codec, const struct kt_record *record,
			     struct kt_event *event);

#endif
