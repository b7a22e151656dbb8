/* The maps and settings. User space sizes the maps, and maps the arrays to read them in place. */
#ifndef KT_BPF_MAPS_H
#define KT_BPF_MAPS_H

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "kernel.h"
#include "shared/tables.h"

/* For paths that run once a key, kept out of line so that the hot ones stay short. */
#define KT_SLOW static __attribute__((noinline))
/*
 * The verifier goes through a global function once, and not once for each way to each call, which
 * is most of the time to start. Linux 5.10 lets it take only numbers, so it gets a CPU's number.
 */
#define KT_ONCE __attribute__((noinline))

#define KT_ARRAY(name, value_type)                 \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, 1);            \
		__type(key, uint32_t);             \
		__type(value, value_type);         \
	} name SEC(".maps")

KT_ARRAY(cores, struct kt_core);
KT_ARRAY(rows, struct kt_row);
KT_ARRAY(slots, struct kt_slot);
KT_ARRAY(cgroup_names, struct kt_cgroup_name);
KT_ARRAY(cgroup_bills, struct kt_cgroup_bill);
KT_ARRAY(cgroup_waits, struct kt_cgroup_waits);
KT_ARRAY(blame_sums, struct kt_blame_sum);
KT_ARRAY(edges, struct kt_edge);

/* Linux 5.10 has no compare-and-swap, so an insertion here decides who gets a free place. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint8_t);
} claims SEC(".maps");

/* Cancelled work leaves its mark behind, so the oldest marks make room. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct kt_work_mark);
} work_marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} notices SEC(".maps"), clues SEC(".maps");

const volatile struct kt_settings settings;

uint64_t tracer_task;
uint64_t tracer_namespace;
uint32_t tracer_level;
uint32_t opening; /* Some CPU is live, or about to be. */
uint32_t cgroup_moves;
uint64_t cgroups_claimed;
uint64_t notices_dropped;
uint64_t clues_dropped;

KT_INLINE void *element(void *array, uint32_t index)
{
	return bpf_map_lookup_elem(array, &index);
}

/*
 * The verifier allows no arithmetic on a typed pointer, and forgets the type of what passes through
 * a map. Putting the old value back makes that safe for whichever program this one interrupted.
 */
KT_INLINE uint64_t as_number(struct kt_core *core, const void *pointer)
{
	uint64_t saved = KT_READ(core->scratch), number;

	KT_WRITE(core->scratch, (uint64_t)pointer);
	number = KT_READ(core->scratch);
	KT_WRITE(core->scratch, saved);
	return number;
}

KT_INLINE uint32_t scatter(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Takes a free place for `owner`, unless another CPU is faster. `ticket` names the place. */
KT_INLINE bool claim(uint32_t ticket, uint64_t *place, uint64_t owner)
{
	uint8_t taken = 1;
	bool won;

	if (KT_READ(*place) || bpf_map_update_elem(&claims, &ticket, &taken, BPF_NOEXIST))
		return false;
	won = !KT_READ(*place);
	if (won)
		KT_WRITE(*place, owner);
	bpf_map_delete_elem(&claims, &ticket);
	return won;
}

#endif
