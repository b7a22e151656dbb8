/* The recorder's part that turns a growing catalog into items, each once. */
#ifndef KT_RECORDING_LISTER_H
#define KT_RECORDING_LISTER_H

#include "model/catalog.h"
#include "recording/items.h"

/* The last number that a reader takes. It stands for all later cgroups too. */
#define KT_LAST_CGROUP (UINT16_MAX - 1U)

/* How much of the catalog is listed. All zeros is the state at the start. */
struct kt_lister {
	size_t works;
	size_t cgroups;
	size_t notes;
	size_t facts;
	KT_VEC(uint8_t) queues; /* By work: 1 once its queue is in, and 2 with others. */
};

void kt_lister_deinit(struct kt_lister *lister);
/* Adds what is new. Fails only for lack of memory. */
bool kt_lister_list(struct kt_lister *lister, struct kt_catalog *catalog, struct kt_buffer *items);

/* A cgroup's number in the recording. */
static inline uint32_t kt_listed_cgroup(uint32_t cgroup)
{
	return cgroup == KT_NONE ? cgroup : MIN(cgroup, KT_LAST_CGROUP);
}

#endif
