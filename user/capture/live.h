/*
 * A live source: the BPF programs and the sampler, behind one tally and one stream of events.
 *
 * After kt_live_start(), poll at least every kt_live_period(), and take the events. A cut hands
 * over the figures since the last one at once. Its events follow when the merge's slack has passed:
 * they are all out when kt_live_complete() reaches the tally's end, and at once after a last cut.
 */
#ifndef KT_CAPTURE_LIVE_H
#define KT_CAPTURE_LIVE_H

#include "capture/probes.h"
#include "capture/sampler.h"
#include "model/event.h"
#include "model/tally.h"
#include "symbols/kallsyms.h"

struct kt_live_plan {
	bool trace;
	struct kt_probe_plan probes;
	bool sample;
	struct kt_sampler_plan sampling;
	const char *symfs;
	bool only_new_processes; /* Those that run already need no names. */
	bool whole_records; /* perf records come as KT_EVENT_RECORD. */
};

#define KT_NOT_TRACED \
	"kernel work is not traced, as that takes privilege, so every sample counts as the task's"

struct kt_live;

/* The catalog and the symbols must outlive the source. */
struct kt_live *kt_live_create(const struct kt_live_plan *plan, struct kt_catalog *catalog,
			       struct kt_kallsyms *kallsyms, struct kt_error *error);
void kt_live_destroy(struct kt_live *live);

bool kt_live_start(struct kt_live *live, struct kt_error *error);
bool kt_live_poll(struct kt_live *live, struct kt_error *error);
/* Replaces the contents of `tally`, which must be initialised. */
bool kt_live_cut(struct kt_live *live, bool last, struct kt_tally *tally, struct kt_error *error);

/* Whether the kernel's tables need a reading soon. A poll then takes one, if no cut has. */
bool kt_live_is_crowded(const struct kt_live *live);
/* Calls `each` with the path of every cgroup that had a thread at the last cut. */
void kt_live_each_cgroup(struct kt_live *live, void (*each)(void *context, const char *path),
			 void *context);
/*
 * Empties the catalog of cgroups, which otherwise grows with each that comes and goes. It is for a
 * plan of `no_threads` with no stream, just after a cut whose tally is done with.
 */
void kt_live_forget_cgroups(struct kt_live *live);

/* Hands over the loss and the steal so far, and names the workqueues, with no cut. */
bool kt_live_peek(struct kt_live *live, struct kt_tally *tally);

/* Moves the loss so far to `lost`, and leaves the other figures for the next cut. */
bool kt_live_move_losses(struct kt_live *live, uint64_t lost[KT_LOSSES]);

/* The next event up to `until`, lent until the next call on the source; or NULL. */
const struct kt_event *kt_live_next(struct kt_live *live, uint64_t until);
/* Adds what the events taken since the last call showed to be lost. */
void kt_live_take_losses(struct kt_live *live, struct kt_tally *tally);

/* Of the sampling alone. Fails only for lack of memory. */
bool kt_live_pause(struct kt_live *live, bool paused);

/* The bytes of the BPF maps; and the programs' run time, if kernel.bpf_stats_enabled is set. */
uint64_t kt_live_memory(const struct kt_live *live);
uint64_t kt_live_run_ns(const struct kt_live *live);

uint64_t kt_live_period(const struct kt_live *live);
/* Poll early when this is readable. It may be -1. */
int kt_live_fd(const struct kt_live *live);
uint64_t kt_live_started(const struct kt_live *live);
uint64_t kt_live_complete(const struct kt_live *live);
const struct kt_sampler *kt_live_sampler(const struct kt_live *live);
const struct kt_feed *kt_live_feed(const struct kt_live *live);

#endif
