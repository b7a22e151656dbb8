/* Tells a table of tasks as the records that would have made it. */
#ifndef KT_RECORDING_RETELL_H
#define KT_RECORDING_RETELL_H

#include "model/tasks.h"
#include "perfdata/record.h"

/* The codec is the first event's. Fails only for lack of memory. */
bool kt_retell_tasks(const struct kt_tasks *tasks, const struct kt_codec *codec,
		     struct kt_buffer *records);

#endif
