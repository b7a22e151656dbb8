/* Sets of CPUs, and the kernel's way to list them: 0,2-5. */
#ifndef KT_BASE_CPUS_H
#define KT_BASE_CPUS_H

#include <stdint.h>

#include "base/error.h"

#define KT_MAX_CPUS 8192

struct kt_cpus {
	uint64_t bits[KT_MAX_CPUS / 64];
	uint32_t end; /* The highest member plus one; 0 for the empty set. */
};

static inline bool kt_cpus_has(const struct kt_cpus *cpus, uint32_t cpu)
{
	return cpu < cpus->end && cpus->bits[cpu / 64] >> (cpu % 64) & 1;
}

/* An empty selection stands for every CPU. */
static inline bool kt_cpus_select(const struct kt_cpus *selection, uint32_t cpu)
{
	return !selection->end || kt_cpus_has(selection, cpu);
}

/* Adds the listed CPUs. */
bool kt_cpus_parse(struct kt_cpus *cpus, const char *list, struct kt_error *error);
/* `which` is "online" or "present". */
bool kt_cpus_of_host(struct kt_cpus *cpus, const char *which, struct kt_error *error);

#endif
