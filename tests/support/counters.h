/* The kernel's own counts, from /proc/softirqs and /proc/interrupts. */
#ifndef KT_TESTS_COUNTERS_H
#define KT_TESTS_COUNTERS_H

#include "support/docs.h"

/* An object of labels, such as "NET_RX", "LOC" or "36", each an object of counts by CPU. */
json_t *read_counters(void);

/* What a label gained on a CPU. */
uint64_t gain(const json_t *before, const json_t *after, const char *label, int cpu);

#endif
