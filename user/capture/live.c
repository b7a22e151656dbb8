#include "capture/live.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>

#include "capture/blames.h"
#include "capture/counters.h"
#include "capture/irqs.h"
#include "capture/procfs.h"
#include "capture/stream.h"

/* The longest that a CPU is expected to take between stamping an event and writing it. */
#define SLACK (30 * KT_MS)
/* BPF has no barriers, so on a weakly ordered CPU an edge is read only once it is this old. */
#define SETTLING KT_MS
#define STREAM_PERIOD (20 * KT_MS)
#define QUIET_PERIOD (100 * KT_MS)
/* Histogram buckets are 32 bits wide, and are read well before they can wrap. */
#define READ_EVERY (120 * KT_SECOND)

struct kt_live {
	struct kt_live_plan plan;
	struct kt_catalog *catalog;
	struct kt_probes probes;
	struct kt_names names;
	struct kt_counters counters;
	struct kt_stream stream;
	struct ring_buffer *notices;
	struct ring_buffer *clues; /* NULL unless causes are traced. */
	uint64_t clues_until;
	struct kt_sampler sampler;
	struct kt_merge merge;
	struct kt_feed feed;
	struct kt_tally gathering;
	uint64_t started;
	uint64_t last_read;
	uint64_t complete;
	uint64_t lost[KT_LOSSES];
};

static int take_notice(void *context, void *data, size_t size)
{
	struct kt_live *live = context;
	bool ok = size == sizeof(struct kt_obituary) ?
			  kt_counters_bury(&live->counters, data, &live->gathering) :
			  kt_stream_notice(&live->stream, data);

	return ok ? 0 : -ENOMEM;
}

static bool take_notices(struct kt_live *live)
{
	return ring_buffer__consume(live->notices) >= 0;
}

/* Many CPUs can fill the ring as fast as it empties. */
static int take_clue(void *context, void *data, size_t size)
{
	struct kt_live *live = context;
	const struct kt_clue *clue = data;

	(void)size;
	if (!kt_stream_clue(&live->stream, clue))
		return -ENOMEM;
	return clue->time > live->clues_until ? -EAGAIN : 0;
}

static bool drain_stream(struct kt_live *live, uint64_t until)
{
	live->clues_until = until;
	return kt_stream_drain(&live->stream, until) &&
	       (!live->clues || ring_buffer__consume(live->clues) != -ENOMEM);
}

static bool create_probes(struct kt_live *live, struct kt_error *error)
{
	bool causes = live->plan.probes.needs & KT_NEED_CAUSES;

	if (!kt_probes_load(&live->probes, &live->plan.probes, live->catalog, error))
		return false;
	live->notices = ring_buffer__new(live->probes.notices_fd, take_notice, live, NULL);
	if (causes)
		live->clues = ring_buffer__new(live->probes.clues_fd, take_clue, live, NULL);
	if (!live->notices || (causes && !live->clues))
		return kt_fail(error, "cannot map the BPF ring buffer: %m");
	/* To read them in the middle of a reading would let the tables run on for long. */
	if (causes || !live->probes.settings.can_name_functions)
		kt_kallsyms_load_or_note(live->names.kallsyms, live->catalog);
	live->names.describes_lines = causes || live->plan.probes.stream_only;
	if ((live->names.describes_lines && !kt_irqs_find_devices(live->catalog)) ||
	    (causes && !kt_catalog_add_fact(live->catalog, KT_FACT_TRACED, KT_EDGE_CALLBACK, "")))
		return kt_no_memory(error);
	/* Loading went through some tens of megabytes. */
	malloc_trim(0);
	if (live->plan.probes.stream && !kt_stream_announce_all(&live->stream, 0))
		return kt_no_memory(error);
	return true;
}

static void measure_shift(struct kt_live *live)
{
	if (live->plan.sampling.other_clock)
		live->feed.shift = (int64_t)(kt_clock(live->plan.sampling.clock) - kt_now());
}

static bool add_sleepers(struct kt_live *live)
{
	const struct kt_targets *targets = &live->plan.sampling.targets;
	uint32_t event = kt_sampling_find(&live->sampler.how, KT_ROLE_OFF_CPU);

	return event == KT_NONE || !kt_targets_are_tasks(targets) || targets->command ||
	       live->sampler.plan.paused || !kt_procfs_is_ours() ||
	       kt_procfs_sleepers(&live->feed, event, targets);
}

static bool create_sampler(struct kt_live *live, struct kt_error *error)
{
	const struct kt_sampler_plan *plan = &live->plan.sampling;

	live->feed.merge = &live->merge;
	live->feed.whole_records = live->plan.whole_records;
	measure_shift(live);
	if (!kt_sampler_open(&live->sampler, plan, &live->feed, live->plan.symfs, live->catalog,
			     error))
		return false;
	if (!kt_procfs_modules(&live->feed))
		return kt_no_memory(error);
	if (live->plan.only_new_processes || plan->targets.command || plan->kernel_frames_only)
		return true;
	if (kt_procfs_is_ours())
		return kt_procfs_scan(&live->feed, plan) || kt_no_memory(error);
	kt_catalog_note(live->catalog, "/proc is not this pid namespace's, so programs that were "
				       "running already have no symbols; mount a new /proc");
	return true;
}

struct kt_live *kt_live_create(const struct kt_live_plan *plan, struct kt_catalog *catalog,
			       struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	struct kt_live *live = calloc(1, sizeof(*live));

	if (!live) {
		(void)kt_no_memory(error);
		return NULL;
	}
	live->plan = *plan;
	live->catalog = catalog;
	live->names.probes = &live->probes;
	live->names.catalog = catalog;
	live->names.kallsyms = kallsyms;
	live->names.functions = KT_MAP_OF(uint32_t);
	live->stream = (struct kt_stream){ &live->probes, &live->names, &live->merge, 0 };
	kt_tally_init(&live->gathering);
	if ((plan->trace && !create_probes(live, error)) ||
	    (plan->sample && !create_sampler(live, error))) {
		kt_live_destroy(live);
		return NULL;
	}
	return live;
}

void kt_live_destroy(struct kt_live *live)
{
	if (!live)
		return;
	kt_sampler_deinit(&live->sampler);
	ring_buffer__free(live->notices);
	ring_buffer__free(live->clues);
	kt_counters_deinit(&live->counters);
	kt_names_deinit(&live->names);
	kt_probes_deinit(&live->probes);
	kt_merge_deinit(&live->merge);
	kt_feed_deinit(&live->feed);
	kt_tally_clear(&live->gathering);
	free(live);
}

/* The CPUs are cut one after another, so the time of a cut is their mean. */
static uint64_t mean_time(const struct kt_probes *probes, bool opening)
{
	unsigned __int128 sum = 0;
	uint32_t count = 0;

	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++) {
		sum += opening ? probes->cores[cpu].open_time : probes->cores[cpu].cut_time;
		count += kt_cpus_has(&probes->present, cpu);
	}
	return (uint64_t)(sum / MAX(count, 1));
}

bool kt_live_start(struct kt_live *live, struct kt_error *error)
{
	live->started = kt_now();
	if (live->plan.trace) {
		if (!kt_probes_cut(&live->probes, KT_CUT_OPEN, error))
			return false;
		if (!kt_counters_init(&live->counters, &live->probes, &live->names))
			return kt_no_memory(error);
		live->started = mean_time(&live->probes, true);
		if (!live->plan.probes.no_threads &&
		    !kt_census_init(&live->counters.census, &live->names, live->started, error))
			return false;
	}
	live->gathering.start = live->last_read = live->started;
	return add_sleepers(live) || kt_no_memory(error);
}

static bool read_tables(struct kt_live *live, enum kt_cut cut, struct kt_error *error)
{
	struct kt_tally *tally = &live->gathering;
	struct kt_cpus online;

	if (!take_notices(live))
		return kt_no_memory(error);
	if (!kt_probes_cut(&live->probes, cut, error))
		return false;
	tally->end = live->last_read = mean_time(&live->probes, false);
	if (!take_notices(live) || !kt_counters_read(&live->counters, tally) ||
	    !take_notices(live) || !kt_counters_sweep(&live->counters, tally))
		return kt_no_memory(error);
	if ((!live->plan.probes.no_threads &&
	     !kt_census_read(&live->counters.census, tally, error)) ||
	    !kt_cpus_of_host(&online, "online", error))
		return false;
	for (uint32_t cpu = 0; cpu < online.end; cpu++)
		if (kt_cpus_has(&online, cpu) && !kt_cpus_has(&live->probes.present, cpu))
			kt_catalog_note(live->catalog,
					"CPU %u was plugged in after the start, and is not traced",
					cpu);
	return true;
}

static bool advance(struct kt_live *live, uint64_t drained, struct kt_error *error)
{
	if (live->feed.unwinding && kt_unwinding_shortened(live->feed.unwinding))
		kt_catalog_note(live->catalog, "unwinding fell behind, so some stacks were cut "
					       "short to keep their samples; lower -F, or the size "
					       "after dwarf");
	return kt_feed_advance(&live->feed, drained, &live->complete) || kt_no_memory(error);
}

bool kt_live_is_crowded(const struct kt_live *live)
{
	return live->plan.trace && (kt_cgroups_are_crowded(&live->counters.cgroups) ||
				    kt_blames_are_crowded(&live->probes));
}

void kt_live_each_cgroup(struct kt_live *live, void (*each)(void *context, const char *path),
			 void *context)
{
	for (uint32_t index = 1; index < KT_CGROUPS; index++) {
		uint32_t cgroup = kt_cgroups_has_threads(&live->counters.cgroups, index) ?
					  kt_names_cgroup(&live->names, index) :
					  KT_NONE;

		if (cgroup != KT_NONE)
			each(context, kt_intern_at(&live->catalog->cgroups, cgroup));
	}
}

void kt_live_forget_cgroups(struct kt_live *live)
{
	kt_catalog_forget_cgroups(live->catalog);
	memset(live->names.cgroups, 0, sizeof(live->names.cgroups));
}

uint64_t kt_live_memory(const struct kt_live *live)
{
	return kt_probes_memory(&live->probes);
}

uint64_t kt_live_run_ns(const struct kt_live *live)
{
	return kt_probes_of_programs(&live->probes).run_ns;
}

bool kt_live_poll(struct kt_live *live, struct kt_error *error)
{
	uint64_t now = kt_now();

	if (live->plan.trace) {
		if (!take_notices(live))
			return kt_no_memory(error);
		if ((now - live->last_read > READ_EVERY || kt_live_is_crowded(live)) &&
		    !read_tables(live, KT_CUT_INTERVAL, error))
			return false;
	}
	if (live->plan.trace && live->plan.probes.stream) {
		if (!drain_stream(live, now - SETTLING))
			return kt_no_memory(error);
		if (!kt_stream_mend(&live->stream, error))
			return false;
	}
	measure_shift(live);
	if (live->plan.sample && !kt_sampler_drain(&live->sampler, &live->feed, error))
		return false;
	live->complete = live->plan.sample || live->plan.probes.stream ? now - SLACK : UINT64_MAX;
	return advance(live, now - SLACK / 2, error);
}

static void hand_over(struct kt_live *live, struct kt_tally *tally)
{
	kt_tally_clear(tally);
	*tally = live->gathering;
	kt_tally_finish(tally);
	kt_tally_init(&live->gathering);
	live->gathering.start = tally->end;
}

bool kt_live_peek(struct kt_live *live, struct kt_tally *tally)
{
	live->gathering.end = kt_now();
	if (live->plan.trace && !kt_counters_peek(&live->counters, &live->gathering))
		return false;
	hand_over(live, tally);
	kt_live_take_losses(live, tally);
	return true;
}

bool kt_live_move_losses(struct kt_live *live, uint64_t lost[KT_LOSSES])
{
	if (live->plan.trace && !kt_counters_peek(&live->counters, &live->gathering))
		return false;
	kt_live_take_losses(live, &live->gathering);
	kt_tally_move_losses(&live->gathering, lost);
	return true;
}

bool kt_live_cut(struct kt_live *live, bool last, struct kt_tally *tally, struct kt_error *error)
{
	live->gathering.end = kt_now();
	if (live->plan.trace && !read_tables(live, last ? KT_CUT_CLOSE : KT_CUT_INTERVAL, error))
		return false;
	hand_over(live, tally);
	if (!last)
		return true;
	live->complete = UINT64_MAX;
	if (live->plan.sample && (!kt_sampler_stop(&live->sampler, &live->feed, error) ||
				  !advance(live, UINT64_MAX, error)))
		return false;
	/* The last edges may be the first of some work. */
	if (live->plan.trace && live->plan.probes.stream &&
	    (!drain_stream(live, UINT64_MAX) || !kt_counters_name_queues(&live->counters)))
		return kt_no_memory(error);
	return true;
}

const struct kt_event *kt_live_next(struct kt_live *live, uint64_t until)
{
	const struct kt_event *event = kt_merge_next(&live->merge, MIN(until, live->complete));

	if (!event || event->type == KT_EVENT_EDGE)
		return event;
	if (event->type == KT_EVENT_LOST)
		live->lost[event->arg] += event->id;
	else if (event->type == KT_EVENT_KERNEL_CODE)
		kt_kallsyms_expire(live->names.kallsyms);
	return event;
}

void kt_live_take_losses(struct kt_live *live, struct kt_tally *tally)
{
	live->lost[KT_LOSS_LATE] = live->merge.late;
	live->merge.late = 0;
	for (int i = 0; i < KT_LOSSES; i++) {
		tally->lost[i] += live->lost[i];
		live->lost[i] = 0;
	}
}

uint64_t kt_live_period(const struct kt_live *live)
{
	return live->plan.sample || live->plan.probes.stream ? STREAM_PERIOD : QUIET_PERIOD;
}

uint64_t kt_live_started(const struct kt_live *live)
{
	return live->started;
}

uint64_t kt_live_complete(const struct kt_live *live)
{
	return live->complete;
}

/* A loss of nothing ends the time of the threads that are blocked. */
bool kt_live_pause(struct kt_live *live, bool paused)
{
	struct kt_record gap = { PERF_RECORD_LOST, .stamp.time = kt_now() + live->feed.shift,
				 .body.id = 1 };

	if (paused == live->sampler.plan.paused)
		return true;
	kt_sampler_pause(&live->sampler, paused);
	if (!paused)
		return add_sleepers(live);
	return kt_sampling_find(&live->sampler.how, KT_ROLE_OFF_CPU) == KT_NONE ||
	       kt_feed_record(&live->feed, &gap);
}

int kt_live_fd(const struct kt_live *live)
{
	return kt_sampler_fd(&live->sampler);
}

const struct kt_sampler *kt_live_sampler(const struct kt_live *live)
{
	return &live->sampler;
}

const struct kt_feed *kt_live_feed(const struct kt_live *live)
{
	return &live->feed;
}
