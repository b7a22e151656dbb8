/* What cgroups lost their time to: toll by source, and waits by what had the CPU. */
#ifndef KT_VIEW_BLAMES_H
#define KT_VIEW_BLAMES_H

#include "view/page.h"

/* A split of the waits that have ended. */
struct kt_waited {
	uint64_t own_ns;
	uint64_t neighbours_ns;
	uint64_t kernel_ns;
	uint64_t idle_ns;
	uint64_t throttled_ns;
};

struct kt_blames {
	struct kt_table tolls;
	struct kt_table neighbours;
	struct kt_map waited; /* By cgroup. */
};

/* False if memory runs out. */
bool kt_blames_init(struct kt_blames *blames, const struct kt_result *result);
void kt_blames_deinit(struct kt_blames *blames);

void kt_blames_print_tolls(const struct kt_page *page, const struct kt_blames *blames,
			   size_t limit);
void kt_blames_print_neighbours(const struct kt_page *page, const struct kt_blames *blames,
				size_t limit);

#endif
