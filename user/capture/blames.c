#include "capture/blames.h"

/* The first places of a region hold what found no room, by the kind of blame. */
static bool read_sum(struct kt_names *names, const struct kt_blame_sum *sum, uint32_t place,
		     struct kt_tally *tally)
{
	uint32_t other_row = names->probes->settings.region_start[KT_LEVEL_IRQ];
	uint32_t blame = sum->key ? KT_BLAME_OF(sum->key) : place, taker = (uint32_t)sum->key;
	uint32_t cgroup = kt_names_cgroup(names, KT_BLAMED_CGROUP(sum->key));

	if (blame == KT_BLAME_CGROUP)
		taker = kt_names_cgroup(names, taker);
	else if (blame <= KT_BLAME_WORK)
		taker = kt_names_work(names, sum->key ? taker : other_row);
	return cgroup != KT_NONE && taker != KT_NONE &&
	       kt_tally_add_blame(tally, (struct kt_blamed){ cgroup, blame, taker, sum->ns });
}

static bool read_region(struct kt_names *names, uint32_t cpu, uint32_t level,
			struct kt_tally *tally)
{
	const struct kt_probes *probes = names->probes;
	uint32_t bank = probes->bank ^ 1, size = probes->settings.blame_sums;
	uint32_t *keys = &probes->cores[cpu].blame_keys[bank][level];
	struct kt_blame_sum *sums =
		probes->blame_sums + (size_t)kt_blame_region(cpu, bank, level) * size;

	for (uint32_t place = 0; *keys && place < size; place++) {
		if (!sums[place].ns)
			continue;
		if (!read_sum(names, &sums[place], place, tally))
			return false;
		*keys -= !!sums[place].key;
		sums[place] = (struct kt_blame_sum){ 0 };
	}
	return true;
}

bool kt_blames_read(struct kt_names *names, struct kt_tally *tally)
{
	for (uint32_t cpu = 0; cpu < names->probes->cpus; cpu++)
		for (uint32_t level = 0; level < KT_LEVELS; level++)
			if (!read_region(names, cpu, level, tally))
				return false;
	return true;
}

bool kt_blames_are_crowded(const struct kt_probes *probes)
{
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		for (uint32_t level = 0; level < KT_LEVELS; level++)
			if (KT_READ(probes->cores[cpu].blame_keys[probes->bank][level]) >
			    probes->settings.blame_sums / 3)
				return true;
	return false;
}
