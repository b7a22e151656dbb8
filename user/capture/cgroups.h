/*
 * Reads the kernel's table of cgroups, and frees the places of those that have no thread left.
 *
 * Such a place is first closed, so that no program finds it anew. It is freed a reading later, when
 * each CPU has been cut since, and all that was booked to it has been read.
 */
#ifndef KT_CAPTURE_CGROUPS_H
#define KT_CAPTURE_CGROUPS_H

#include "capture/census.h"

struct kt_cgroups {
	struct kt_names *names;
	struct kt_map bills;
	struct kt_map waits;
	uint64_t claimed; /* The kernel's count, at the last reading. */
	uint8_t empty_readings[KT_CGROUPS];
};

void kt_cgroups_init(struct kt_cgroups *cgroups, struct kt_names *names);
void kt_cgroups_deinit(struct kt_cgroups *cgroups);

/* After a cut. Fails only for lack of memory. */
bool kt_cgroups_read(struct kt_cgroups *cgroups, struct kt_tally *tally);
/* At the end of a reading, when no notice names a place. */
void kt_cgroups_retire(struct kt_cgroups *cgroups, const struct kt_census *census);
bool kt_cgroups_are_crowded(const struct kt_cgroups *cgroups);

static inline bool kt_cgroups_has_threads(const struct kt_cgroups *cgroups, uint32_t index)
{
	return cgroups->names->probes->cgroup_names[index].id && !cgroups->empty_readings[index];
}

#endif
