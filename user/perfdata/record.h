/* Turns the kernel's perf records into events. */
#ifndef KT_PERFDATA_RECORD_H
#define KT_PERFDATA_RECORD_H

#include <linux/perf_event.h>

#include "base/error.h"
#include "model/event.h"

/* The sample fields that are understood. Every record must carry the first two of them. */
#define KT_SAMPLE_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)

enum kt_decoded { KT_DECODED, KT_DECODE_SKIPPED, KT_DECODE_FAILED };

/* `record` is followed by its body. Fills all of the event but its CPU; the detail is the caller's.
 */
enum kt_decoded kt_record_decode(const struct perf_event_header *record, uint64_t sample_type,
				 struct kt_event *event, struct kt_error *error);

#endif
