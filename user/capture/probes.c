#include "capture/probes.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "ktoll.skel.h"

#define LEAST_FILES 128
#define MIB (1024U * 1024)
#define MIN_SLOTS 16384U
#define MAX_SLOTS (1U << 20)
#define WORK_MARKS 24576

/* The fourth field of /proc/loadavg is RUNNING/ALL, for the whole host. */
static uint32_t threads_on_host(void)
{
	KT_AUTO_FREE char *load = kt_read_text("/proc/loadavg");
	const char *slash = load ? strchr(load, '/') : NULL;

	return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

static void size_tables(struct kt_probes *probes, const struct kt_probe_plan *plan)
{
	struct kt_settings *settings = &probes->settings;
	uint32_t rows = (2 * MIB / probes->cpus + MIB / 2) / sizeof(struct kt_row);
	uint32_t ring = probes->cpus <= 8 ? 65536 : 32768, sums = ring;

	settings->rows = KT_FIXED_ROWS;
	settings->region_rows[KT_LEVEL_IRQ] = rows * 3 / 8;
	settings->region_rows[KT_LEVEL_SOFT] = rows / 8;
	settings->region_rows[KT_LEVEL_THREAD] = rows / 2;
	for (int level = 0; level < KT_LEVELS; level++) {
		settings->region_start[level] = settings->rows;
		settings->rows += settings->region_rows[level];
		if (!plan->stream)
			continue;
		settings->ring_start[level] = settings->cpu_edges;
		settings->ring_edges[level] = ring;
		settings->cpu_edges += settings->ring_edges[level];
	}
	settings->slots = MIN(kt_power_of_two(MAX(MIN_SLOTS, 2 * threads_on_host())), MAX_SLOTS);
	settings->blame_sums = kt_power_of_two(MAX(512, sums / MAX(probes->cpus, 2)));
	probes->all_slots = settings->slots + probes->cpus * KT_CPU_SLOTS;
}

static void size_maps(struct kt_probes *probes, unsigned int needs)
{
	const struct kt_settings *settings = &probes->settings;
	struct ktoll_bpf *bpf = probes->skeleton;
	uint32_t cpus = probes->cpus, notices = MIB + cpus * MIB / 32;

	bpf_map__set_max_entries(bpf->maps.cores, cpus);
	bpf_map__set_max_entries(bpf->maps.rows, cpus * settings->rows);
	bpf_map__set_max_entries(bpf->maps.slots, probes->all_slots);
	bpf_map__set_max_entries(bpf->maps.claims, cpus * KT_LEVELS);
	if (needs & KT_NEED_QUEUEING)
		bpf_map__set_max_entries(bpf->maps.work_marks, WORK_MARKS + cpus * 256);
	if (settings->cpu_edges)
		bpf_map__set_max_entries(bpf->maps.edges, cpus * settings->cpu_edges);
	/* As many threads as the table holds may end before the reader has a turn. */
	if (settings->obituaries)
		notices = MAX(notices, settings->slots / 3 * 2 * (sizeof(struct kt_obituary) + 8));
	bpf_map__set_max_entries(bpf->maps.notices, settings->obituaries || settings->cpu_edges ?
							    kt_power_of_two(notices) :
							    (uint32_t)getpagesize());
	if (needs & KT_NEED_CAUSES)
		bpf_map__set_max_entries(bpf->maps.clues,
					 kt_power_of_two(3 * MIB + cpus * MIB / 8));
	if (settings->blames && settings->figures)
		bpf_map__set_max_entries(bpf->maps.blame_sums,
					 kt_blame_region(cpus, 0, 0) * settings->blame_sums);
	if (!settings->bills)
		return;
	bpf_map__set_max_entries(bpf->maps.cgroup_names, KT_CGROUPS);
	bpf_map__set_max_entries(bpf->maps.cgroup_bills, cpus * KT_CGROUPS);
	bpf_map__set_max_entries(bpf->maps.cgroup_waits, KT_CGROUPS + cpus * KT_OWN_WAITS);
}

static void *map_table(struct kt_probes *probes, const struct bpf_map *map)
{
	struct kt_mapped mapped = { .size = (size_t)bpf_map__max_entries(map) *
					    bpf_map__value_size(map) };

	if (!kt_vec_reserve(&probes->mapped, probes->mapped.count + 1))
		return NULL;
	mapped.address =
		mmap(NULL, mapped.size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (mapped.address == MAP_FAILED)
		return NULL;
	probes->mapped.at[probes->mapped.count++] = mapped;
	return mapped.address;
}

static bool map_tables(struct kt_probes *probes, const struct kt_probe_plan *plan)
{
	struct ktoll_bpf *bpf = probes->skeleton;

#define MAP(name) (probes->name = map_table(probes, bpf->maps.name))
	if (!MAP(cores) || !MAP(rows) || !MAP(slots) || !MAP(cgroup_names) || !MAP(cgroup_bills) ||
	    !MAP(cgroup_waits) || !MAP(blame_sums) || !MAP(edges))
		return false;
#undef MAP
	probes->notices_fd = bpf_map__fd(bpf->maps.notices);
	probes->clues_fd = bpf_map__fd(bpf->maps.clues);
	probes->marks_fd = plan->needs & KT_NEED_QUEUEING ? bpf_map__fd(bpf->maps.work_marks) : -1;
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++) {
		struct kt_slot *own = &probes->slots[probes->settings.slots + cpu * KT_CPU_SLOTS];

		probes->cores[cpu].cpu.number = cpu;
		probes->cores[cpu].cpu.billed = probes->settings.bills &&
						kt_cpus_select(&plan->billed_cpus, cpu);
		probes->cores[cpu].cpu.times_turns = probes->cores[cpu].cpu.billed &&
						     plan->needs & KT_NEED_TURNS;
		own[KT_SLOT_IDLE].thread.kind = KT_THREAD_IDLE;
		own[KT_SLOT_OTHER].thread.kind = KT_THREAD_OTHER;
	}
	return true;
}

static bool attach(struct kt_probes *probes, struct kt_error *error)
{
	struct ktoll_bpf *bpf = probes->skeleton;
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->obj) {
		struct bpf_link *link;

		if (!bpf_program__autoload(program) ||
		    bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
			continue;
		if (!kt_vec_reserve(&probes->links, probes->links.count + 1))
			return kt_no_memory(error);
		link = bpf_program__attach(program);
		if (program == bpf->progs.kt_stalled_threads)
			probes->stalled_threads = link;
		if (!link)
			return kt_fail(error, "cannot attach to %s: %m",
				       bpf_program__section_name(program));
		probes->links.at[probes->links.count++] = link;
	}
	return true;
}

static bool explain_load_failure(struct kt_error *error)
{
	if (errno == ENOMEM || errno == EPERM)
		return kt_fail(error, "cannot load the BPF programs: %m; their tables need free "
				      "memory, and before Linux 5.11 a higher ulimit -l");
	/* libbpf's word for BTF that it cannot read, which it could a moment ago. */
	if (errno == ESRCH)
		return kt_fail(error, "cannot load the BPF programs: no memory for the kernel's "
				      "BTF");
	if (errno == EMFILE)
		return kt_fail(error, "cannot load the BPF programs: %m; raise ulimit -n");
	return kt_fail(error, "the kernel rejects the BPF programs: %m; ktoll needs Linux 5.10 or "
			      "later, and -v shows the kernel's reasons");
}

static bool prepare(struct kt_probes *probes, const struct kt_probe_plan *plan,
		    struct kt_catalog *catalog, struct kt_error *error)
{
	KT_CLEANUP(kt_features_deinit) struct kt_features features = { 0 };
	struct kt_settings *settings = &probes->settings;
	unsigned int needs = plan->needs;

	if (!kt_may_trace(error) || !kt_features_init(&features, error) ||
	    !kt_cpus_of_host(&probes->present, "present", error))
		return false;
	probes->cpus = probes->present.end;
	probes->skeleton = ktoll_bpf__open();
	if (!probes->skeleton)
		return kt_fail(error, "cannot open the BPF programs: %m");
	if (features.preemptible_softirqs)
		needs |= KT_NEED_SWITCHES;
	settings->figures = !plan->stream_only;
	settings->switches = needs & KT_NEED_SWITCHES;
	settings->bills = needs & KT_NEED_TASKS;
	settings->blames = needs & KT_NEED_BLAME;
	settings->obituaries = settings->bills && !plan->no_threads;
	settings->wakes = needs & KT_NEED_WAKEUPS;
	settings->all_threads = settings->bills || features.preemptible_softirqs;
	settings->command_pid = plan->command_pid;
	settings->can_name_functions =
		libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_snprintf, NULL) == 1;
	size_tables(probes, plan);
	size_maps(probes, needs);
	probes->skeleton->rodata->settings = *settings;
	return kt_programs_select(probes->skeleton->obj, &features, needs, catalog, error);
}

bool kt_probes_load(struct kt_probes *probes, const struct kt_probe_plan *plan,
		    struct kt_catalog *catalog, struct kt_error *error)
{
	struct rlimit files;

	/* With too few, libbpf's trials of the kernel fail, and it takes that for a lack of
	 * features. */
	if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < LEAST_FILES)
		return kt_fail(error, "tracing takes up to %d open files; raise ulimit -n",
			       LEAST_FILES);
	if (!prepare(probes, plan, catalog, error))
		return false;
	if (ktoll_bpf__load(probes->skeleton))
		return explain_load_failure(error);
	if (!map_tables(probes, plan))
		return kt_fail(error, "cannot map the BPF tables: %m");
	return attach(probes, error);
}

void kt_probes_deinit(struct kt_probes *probes)
{
	kt_vec_each(link, &probes->links)
		bpf_link__destroy(*link);
	kt_vec_free(&probes->links);
	kt_vec_each(mapped, &probes->mapped)
		munmap(mapped->address, mapped->size);
	kt_vec_free(&probes->mapped);
	ktoll_bpf__destroy(probes->skeleton);
}

bool kt_probes_cut_cpu(struct kt_probes *probes, enum kt_cut cut, uint32_t cpu,
		       struct kt_error *error)
{
	struct kt_cut_request request = { .cut = cut, .cpu = cpu, .offline = cut == KT_CUT_HELLO };

	for (uint64_t deadline = kt_now() + 30 * KT_SECOND; kt_now() < deadline;) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request,
			    .ctx_size_in = sizeof(request));

		if (!request.offline) {
			run.flags = BPF_F_TEST_RUN_ON_CPU;
			run.cpu = cpu;
		}
		if (!bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.kt_cut),
					    &run)) {
			if (run.retval == KT_CUT_DONE)
				return true;
			request.offline = false;
		} else if (errno == ENXIO && !request.offline) {
			request.offline = true;
		} else {
			return kt_fail(error,
				       "cannot run a BPF program on CPU %u: %m; ktoll needs "
				       "Linux 5.10 or later",
				       cpu);
		}
	}
	return kt_fail(error, "CPU %u has made no progress between interrupts for 30 s", cpu);
}

bool kt_probes_cut(struct kt_probes *probes, enum kt_cut cut, struct kt_error *error)
{
	if (!kt_probes_cut_cpu(probes, KT_CUT_HELLO, 0, error))
		return false;
	KT_WRITE(probes->skeleton->bss->opening, cut == KT_CUT_OPEN);
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		if (kt_cpus_has(&probes->present, cpu) &&
		    !kt_probes_cut_cpu(probes, cut, cpu, error))
			return false;
	probes->bank ^= cut != KT_CUT_OPEN;
	return true;
}

struct kt_program_counts kt_probes_of_programs(const struct kt_probes *probes)
{
	struct kt_program_counts counts = { 0 };
	struct bpf_program *program;

	bpf_object__for_each_program(program, probes->skeleton->obj) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!bpf_program__autoload(program) ||
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			continue;
		counts.skipped += info.recursion_misses;
		counts.run_ns += info.run_time_ns;
	}
	return counts;
}

struct kt_probe_counts kt_probes_counts(const struct kt_probes *probes)
{
	const struct ktoll_bpf__bss *counts = probes->skeleton->bss;

	return (struct kt_probe_counts){ KT_READ(counts->notices_dropped),
					 KT_READ(counts->clues_dropped),
					 KT_READ(counts->cgroups_claimed) };
}

uint64_t kt_probes_memory(const struct kt_probes *probes)
{
	uint64_t bytes = 0;
	struct bpf_map *map;

	bpf_object__for_each_map(map, probes->skeleton->obj)
	{
		KT_AUTO_FREE char *info = kt_read_text("/proc/self/fdinfo/%d", bpf_map__fd(map));
		const char *line = info ? strstr(info, "memlock:") : NULL;

		bytes += line ? strtoull(line + strlen("memlock:"), NULL, 10) : 0;
	}
	return bytes;
}

bool kt_probes_is_queued(const struct kt_probes *probes, const struct kt_work_mark *mark,
			 struct kt_row_name *work)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = mark, .ctx_size_in = sizeof(*mark));

	if (bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.kt_stalled_work),
				   &run) ||
	    !run.retval)
		return false;
	*work = probes->skeleton->bss->stalled_work;
	return true;
}

bool kt_probes_read_slot(const struct kt_probes *probes, uint32_t handle, struct kt_slot *copy)
{
	const struct kt_slot *slot = &probes->slots[handle];
	bool hashed = handle < probes->settings.slots;

	if (hashed && !KT_READ(slot->id.serial))
		return false;
	/* A thread that switches during every try is read a few nanoseconds out of step. */
	for (int try = 0; try < 8; try++) {
		*copy = *slot;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!memcmp(copy, slot, offsetof(struct kt_slot, id) + sizeof(slot->id)))
			break;
	}
	return !hashed || (copy->id.serial && copy->id.serial == KT_READ(slot->id.serial));
}
