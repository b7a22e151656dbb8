/* The recorder's part that turns a growing catalog into items, each once. */
#ifndef KT_RECORDING_LISTER_H
#define KT_RECORDING_LISTER_H

#include "model/catalog.h"
#include "recording/items.h"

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

#endif
