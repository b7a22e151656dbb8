/* A trace for Perfetto: a track of nested slices for each CPU, with arrows, counters and samples.
 */
#ifndef KT_EXPORT_PERFETTO_H
#define KT_EXPORT_PERFETTO_H

#include "view/page.h"

extern const struct kt_picture kt_perfetto;

#endif
