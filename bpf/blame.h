/*
 * The table of what each cgroup lost to whom. A CPU has a region for each level, so each has one
 * writer, and two banks of those: the reader empties one while the other fills.
 */
#ifndef KT_BPF_BLAME_H
#define KT_BPF_BLAME_H

#include "maps.h"

KT_ONCE int book_blame(uint32_t cpu, uint64_t level, uint64_t key, uint64_t ns)
{
	struct kt_core *core = element(&cores, cpu);
	uint32_t bank, first, hash = scatter(key);
	struct kt_blame_sum *sum;

	if (!core || level >= KT_LEVELS)
		return 0;
	bank = core->cpu.bank & 1;
	first = kt_blame_region(cpu, bank, level) * settings.blame_sums;
#pragma nounroll
	for (uint32_t try = 0; try < KT_PROBES; try++) {
		uint32_t place = (hash + try * 61) & (settings.blame_sums - 1);

		sum = place < KT_BLAMES ? 0 : element(&blame_sums, first + place);
		if (!sum || (sum->key && sum->key != key))
			continue;
		core->blame_keys[bank][level] += !sum->key;
		sum->key = key;
		sum->ns += ns;
		return 0;
	}
	__sync_fetch_and_add(&core->table_full, 1);
	sum = element(&blame_sums, first + KT_BLAME_OF(key));
	if (sum)
		sum->ns += ns;
	return 0;
}

#endif
