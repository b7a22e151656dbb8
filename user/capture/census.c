#include "capture/census.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#define BATCH 256

bool kt_census_init(struct kt_census *census, struct kt_names *names, uint64_t now,
		    struct kt_error *error)
{
	const struct bpf_link *link = names->probes->stalled_threads;
	KT_AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	struct kt_stalled stalled, *kept;

	*census = (struct kt_census){ names, KT_MAP_OF(struct kt_stalled), now, now, now };
	while (link) {
		ssize_t size = fd < 0 ? -1 : read(fd, &stalled, sizeof(stalled));

		if (!size)
			break;
		if (size < 0 && errno == EAGAIN)
			continue;
		if (size < 0)
			return kt_fail(error, "cannot list the kernel's threads: %m");
		kept = kt_map_get(&census->threads, kt_thread_key(&stalled.id));
		if (!kept)
			return kt_no_memory(error);
		*kept = stalled;
	}
	census->taken = kt_now();
	return true;
}

void kt_census_deinit(struct kt_census *census)
{
	kt_map_clear(&census->threads);
}

static bool is_billed_for_waiting(const struct kt_census *census, const struct kt_stalled *stalled)
{
	return stalled->runnable && census->names->probes->cores[stalled->cpu].cpu.billed;
}

static bool add_wait(struct kt_census *census, const struct kt_stalled *stalled, uint64_t until,
		     struct kt_tally *tally)
{
	struct kt_thread_reading waited = { .id = stalled->id,
					    .cgroup =
						    kt_names_cgroup(census->names, stalled->cgroup),
					    .open_wait_ns = kt_elapsed(census->counted, until) };

	return waited.cgroup != KT_NONE &&
	       kt_tally_add_thread(tally, &waited, &(struct kt_thread_reading){ 0 }, 0);
}

bool kt_census_forget(struct kt_census *census, const struct kt_thread_reading *reading,
		      struct kt_tally *tally)
{
	uint64_t key = kt_thread_key(&reading->id), seen = reading->thread.first_seen;
	const struct kt_stalled *stalled = kt_map_find(&census->threads, key);

	if (!stalled)
		return true;
	/* One that moved while the census was being taken may have been asleep before. */
	if (is_billed_for_waiting(census, stalled) && seen > census->taken &&
	    !add_wait(census, stalled, seen, tally))
		return false;
	kt_map_remove(&census->threads, key);
	return true;
}

static bool add_work(struct kt_census *census, const struct kt_work_mark *mark,
		     struct kt_tally *tally)
{
	struct kt_unfinished wait = { .cpu = KT_NONE,
				      .state = mark->times.active ? KT_STILL_WAITING :
								    KT_STILL_HELD,
				      .age_ns = kt_elapsed(mark->times.queued, tally->end) };
	struct kt_row_name work;

	if (mark->times.queued <= mark->times.taken || !wait.age_ns ||
	    !kt_probes_is_queued(census->names->probes, mark, &work))
		return true;
	wait.work = kt_names_described(census->names, &work);
	return wait.work != KT_NONE && kt_vec_push(&tally->unfinished, wait);
}

static bool add_works(struct kt_census *census, struct kt_tally *tally, struct kt_error *error)
{
	int fd = census->names->probes->marks_fd;
	struct kt_work_mark marks[BATCH];
	uint64_t keys[BATCH];
	uint32_t place = 0;

	for (bool first = true, more = fd >= 0; more; first = false) {
		uint32_t count = BATCH;

		more = !bpf_map_lookup_batch(fd, first ? NULL : &place, &place, keys, marks, &count,
					     NULL);
		if (!more && errno != ENOENT)
			return kt_fail(error, "cannot read the table of queued work: %m");
		for (uint32_t i = 0; i < count; i++)
			if (!add_work(census, &marks[i], tally))
				return kt_no_memory(error);
	}
	return true;
}

static bool add_thread(struct kt_census *census, struct kt_stalled *stalled, struct kt_tally *tally)
{
	struct kt_unfinished open = { .cpu = stalled->cpu,
				      .thread = stalled->id,
				      .cgroup = kt_names_cgroup(census->names, stalled->cgroup),
				      .state = KT_STILL_OFF_CPU,
				      .age_ns = kt_elapsed(census->opened, tally->end),
				      .older = true };

	if (open.cgroup == KT_NONE)
		return false;
	if (stalled->work.function) {
		open.work = kt_names_described(census->names, &stalled->work);
		if (open.work == KT_NONE || !kt_vec_push(&tally->unfinished, open))
			return false;
	}
	if (!is_billed_for_waiting(census, stalled))
		return true;
	open.work = KT_NONE;
	open.state = KT_STILL_WAITING;
	return kt_vec_push(&tally->unfinished, open) &&
	       add_wait(census, stalled, tally->end, tally);
}

bool kt_census_read(struct kt_census *census, struct kt_tally *tally, struct kt_error *error)
{
	const struct kt_probes *probes = census->names->probes;

	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		if (probes->cores[cpu].lost_a_thread)
			kt_map_clear(&census->threads);
	kt_map_each(struct kt_stalled, stalled, &census->threads)
		if (!add_thread(census, stalled, tally))
			return kt_no_memory(error);
	census->counted = tally->end;
	return add_works(census, tally, error);
}
