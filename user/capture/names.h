/* Enters the kernel tables' rows and cgroups into the catalog, each when it is first met. */
#ifndef KT_CAPTURE_NAMES_H
#define KT_CAPTURE_NAMES_H

#include "capture/probes.h"
#include "capture/runtimes.h"
#include "symbols/kallsyms.h"

struct kt_names {
	const struct kt_probes *probes;
	struct kt_catalog *catalog;
	struct kt_kallsyms *kallsyms;
	KT_VEC(uint32_t) works; /* By row: the catalog's number plus one, or 0. */
	uint32_t cgroups[KT_CGROUPS]; /* The same. */
	struct kt_map functions; /* The same, by the address of a cause. */
	struct kt_runtimes runtimes;
	bool describes_lines;
};

void kt_names_deinit(struct kt_names *names);

/* Each gives the catalog's number, or KT_NONE when memory runs out. */
uint32_t kt_names_new_work(struct kt_names *names, uint32_t row);
/* `id` is a copy, and is changed. */
uint32_t kt_names_described(struct kt_names *names, struct kt_row_name *id);
uint32_t kt_names_cause(struct kt_names *names, const struct kt_clue *clue);
uint32_t kt_names_cgroup(struct kt_names *names, uint32_t index);

static inline uint32_t kt_names_work(struct kt_names *names, uint32_t row)
{
	if (row < names->works.count && names->works.at[row])
		return names->works.at[row] - 1;
	return kt_names_new_work(names, row);
}

#endif
