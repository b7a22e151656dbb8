#include "capture/cgroups.h"

/* New places that call for a reading, so that those of the cgroups before them come free. */
#define CROWD 128

void kt_cgroups_init(struct kt_cgroups *cgroups, struct kt_names *names)
{
	*cgroups = (struct kt_cgroups){ names, KT_MAP_OF(struct kt_bill),
					KT_MAP_OF(struct kt_cgroup_waits) };
}

void kt_cgroups_deinit(struct kt_cgroups *cgroups)
{
	kt_map_clear(&cgroups->bills);
	kt_map_clear(&cgroups->waits);
}

static bool read_waits(struct kt_cgroups *cgroups, uint64_t place, struct kt_cgroup_tally *row)
{
	struct kt_cgroup_waits now = cgroups->names->probes->cgroup_waits[place];
	struct kt_cgroup_waits *before = kt_map_get(&cgroups->waits, place);

	if (!before)
		return false;
	kt_dist_add_buckets(&row->wait, now.buckets, before->buckets);
	*before = now;
	return true;
}

static bool read_cgroup(struct kt_cgroups *cgroups, uint32_t index, struct kt_tally *tally)
{
	const struct kt_probes *probes = cgroups->names->probes;
	struct kt_cgroup_tally *row = NULL;
	uint32_t bank = probes->bank ^ 1;

	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++) {
		struct kt_cgroup_bill *live = &probes->cgroup_bills[cpu * KT_CGROUPS + index];
		struct kt_cgroup_bill now = *live;
		struct kt_bill *before;
		uint32_t cgroup;

		if (!memcmp(&now.bill, &(struct kt_bill){ 0 }, sizeof(now.bill)))
			continue;
		kt_clear_peak(&live->bill.wait_peak[bank]);
		before = kt_map_get(&cgroups->bills, cpu * KT_CGROUPS + index);
		if (before && !now.bill.wait_peak[bank].ns &&
		    !memcmp(now.bill.charges, before->charges, sizeof(before->charges)))
			continue;
		cgroup = kt_names_cgroup(cgroups->names, index);
		if (cgroup == KT_NONE || !before)
			return false;
		row = kt_tally_add_bill(tally, cgroup, &now.bill, before, bank);
		if (!row || (now.waits >= KT_CGROUPS && !read_waits(cgroups, now.waits, row)))
			return false;
		*before = now.bill;
	}
	return !row || read_waits(cgroups, index, row);
}

bool kt_cgroups_read(struct kt_cgroups *cgroups, struct kt_tally *tally)
{
	const struct kt_probes *probes = cgroups->names->probes;

	cgroups->claimed = kt_probes_counts(probes).cgroups_claimed;
	for (uint32_t index = 0; index < KT_CGROUPS; index++)
		if ((!index || probes->cgroup_names[index].id) &&
		    !read_cgroup(cgroups, index, tally))
			return false;
	return true;
}

/* Its counters stay as they are, and the next cgroup there starts from them. */
static void free_place(struct kt_cgroups *cgroups, uint32_t index)
{
	struct kt_cgroup_name *name = &cgroups->names->probes->cgroup_names[index];

	cgroups->names->cgroups[index] = 0;
	name->length = name->whole = 0;
	__atomic_store_n(&name->id, 0, __ATOMIC_RELEASE);
}

void kt_cgroups_retire(struct kt_cgroups *cgroups, const struct kt_census *census)
{
	const struct kt_probes *probes = cgroups->names->probes;
	bool used[KT_CGROUPS] = { 0 };

	for (uint32_t handle = 0; handle < probes->settings.slots; handle++)
		used[KT_READ(probes->slots[handle].thread.cgroup) % KT_CGROUPS] = true;
	kt_map_each(const struct kt_stalled, stalled, &census->threads)
		used[stalled->cgroup] = true;
	for (uint32_t index = 1; index < KT_CGROUPS; index++) {
		uint8_t *readings = &cgroups->empty_readings[index];

		if (used[index] || !probes->cgroup_names[index].id) {
			*readings = 0;
		} else if (!*readings) {
			*readings = 1;
			KT_WRITE(probes->cgroup_names[index].id, KT_CGROUP_CLOSED);
		} else {
			*readings = 0;
			free_place(cgroups, index);
		}
	}
}

bool kt_cgroups_are_crowded(const struct kt_cgroups *cgroups)
{
	return kt_probes_counts(cgroups->names->probes).cgroups_claimed - cgroups->claimed >= CROWD;
}
