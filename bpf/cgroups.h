/*
 * Which cgroup a thread is billed to. That is its group under a v1 cpu controller if it has one,
 * and else its v2 group. The path is copied at first sight, so a removed cgroup keeps its name.
 */
#ifndef KT_BPF_CGROUPS_H
#define KT_BPF_CGROUPS_H

#include "maps.h"

#define CGROUP_TICKET (1U << 31)
#define CGROUP_NAME_MAX 256

KT_INLINE struct cgroup *billed_cgroup(struct css_set *set)
{
	struct cgroup_subsys_state *state = 0;
	struct cgroup *cgroup;

	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id)) {
		uint64_t states = (uint64_t)__builtin_preserve_access_index(&set->subsys);
		uint64_t index = bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id);

		bpf_probe_read_kernel(&state, sizeof(uint64_t),
				      (void *)(states + index * sizeof(uint64_t)));
		cgroup = BPF_CORE_READ(state, cgroup);
		if (BPF_CORE_READ(cgroup, level) && BPF_CORE_READ(cgroup, root, hierarchy_id))
			return cgroup;
	}
	return BPF_CORE_READ(set, dfl_cgrp);
}

KT_SLOW int copy_cgroup_path(struct kt_cgroup_name *name, struct cgroup *cgroup)
{
#pragma nounroll
	for (int depth = 0; depth < KT_CGROUP_DEPTH; depth++) {
		uint64_t length = KT_READ(name->length);
		long copied;

		if (!BPF_CORE_READ(cgroup, level)) {
			name->whole = 1;
			break;
		}
		KT_OPAQUE(length);
		if (length > KT_CGROUP_PATH - CGROUP_NAME_MAX)
			break;
		copied = bpf_probe_read_kernel_str(name->names + length, CGROUP_NAME_MAX,
						   BPF_CORE_READ(cgroup, kn, name));
		if (copied <= 0)
			break;
		KT_WRITE(name->length, length + copied);
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return 0;
}

/* Two CPUs may each give one cgroup a place; the reader adds up places of the same path. */
KT_ONCE uint32_t cgroup_index(uint32_t cpu, uint64_t css_set)
{
	struct kt_core *core = element(&cores, cpu);
	struct cgroup *cgroup = billed_cgroup((struct css_set *)css_set);
	uint64_t id = BPF_CORE_READ(cgroup, kn, id) ^
		      (uint64_t)BPF_CORE_READ(cgroup, root, hierarchy_id) << 56;
	struct kt_cgroup_name *name = 0;
	uint32_t index = 0;
	bool claimed = false;

	if (!core)
		return 0;

#pragma nounroll
	for (uint32_t try = 0; try < KT_CGROUP_PROBES && !claimed; try++) {
		index = 1 + scatter(id * KT_CGROUP_PROBES + try) % (KT_CGROUPS - 1);
		name = element(&cgroup_names, index);
		if (!name)
			return 0;
		if (name->id == id)
			return index;
		claimed = claim(CGROUP_TICKET | index, &name->id, id);
	}
	if (!claimed) {
		__sync_fetch_and_add(&core->table_full, 1);
		return 0;
	}
	__sync_fetch_and_add(&cgroups_claimed, 1);
	copy_cgroup_path(name, cgroup);
	return index;
}

#endif
