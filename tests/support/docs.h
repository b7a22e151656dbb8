/* Looks into JSON documents. A key may be "a.b"; a filter is like "class=softirq cpu=0", or "". */
#ifndef KT_TESTS_DOCS_H
#define KT_TESTS_DOCS_H

#include <jansson.h>

#include "support/check.h"

/* Fails the test unless the key holds a number. */
uint64_t number(const json_t *object, const char *key);
const json_t *member(const json_t *object, const char *key);

/* The lines of a table that pass the filter. Nulls add nothing. */
uint64_t sum(const json_t *doc, const char *table, const char *key, const char *filter, ...)
	__attribute__((format(printf, 4, 5)));
/* The first of them, or NULL. */
const json_t *find(const json_t *doc, const char *table, const char *filter, ...)
	__attribute__((format(printf, 3, 4)));

/* How long a task or a cgroup had a CPU, with the interrupts that landed on it. */
uint64_t time_on_cpu(const json_t *line);

/* The sum of the columns of one line of "cpus". */
uint64_t ledger_of(const json_t *cpu);

/*
 * Two kinds are the kernel's doing, and pass. It throttles the sampling of a CPU that has been idle
 * with no tick for long, and on some hosts it hides certain threads from tracing.
 */
void assert_no_loss(const json_t *doc);
/*
 * Under a flood a guest may lose more. Its CPUs take turns, so the reader's stalls; and any of its
 * kernels may skip a program.
 */
void assert_no_loss_in_flood(const json_t *doc);

#endif
