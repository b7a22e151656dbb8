/* The symbols that simpleperf and hiperf put into their recordings. */
#ifndef KT_RECORDING_EMBEDDED_H
#define KT_RECORDING_EMBEDDED_H

#include "perfdata/file.h"
#include "symbols/carried.h"

bool kt_embedded_read(struct kt_carried *carried, struct kt_file *file, struct kt_error *error);

#endif
