/*
 * A recording as a source of events, whoever made it. Open it, see what it holds, start it with a
 * plan, and read its events in time order. Messages do not name the file.
 */
#ifndef KT_RECORDING_SOURCE_H
#define KT_RECORDING_SOURCE_H

#include "model/event.h"
#include "model/sampling.h"
#include "model/tally.h"
#include "perfdata/file.h"
#include "symbols/carried.h"
#include "symbols/kallsyms.h"

enum kt_wanted_samples {
	KT_NO_SAMPLES,
	KT_ALL_SAMPLES,
	KT_CPU_SAMPLES, /* Of the first event that is no tracepoint. */
	KT_SPAN_SAMPLES, /* Those, and the stacks of the tracepoints that end spans. */
};

struct kt_recording_plan {
	unsigned int classes; /* Those that will be shown. */
	enum kt_wanted_samples samples;
	const char *events; /* Samples of these alone, with commas between; or NULL. */
	bool off_cpu; /* Samples of task switches stand for the time until the thread is back. */
	/* Otherwise functions may lack their names until kt_recording_name(). */
	bool names_at_once;
	bool may_load_bpf; /* To have the running kernel name them. libbpf may then print. */
	/* Each of the kernel's records comes as KT_EVENT_HELD, after what else it gives. */
	bool records;
	bool no_edges; /* Another tool's tracepoints are not followed. */
	uint64_t start; /* What cannot bear on the time from here on may be left out. */
};

struct kt_contents {
	unsigned int classes;
	bool is_own;
	bool has_cpus; /* Its samples say which CPU they are of. */
	bool has_times;
	bool has_command;
	bool has_cgroups;
	struct kt_file *file;
	const char *host; /* NULL if it does not tell. */
	uint32_t event_count; /* The file's first, which leaves out that of our batches. */
	uint32_t cpus; /* How many its host had, or 0. */
	/* These are known once it is started. */
	const struct kt_sampling *sampling; /* NULL if the plan gets no samples. */
	struct kt_carried *carried;
};

struct kt_recording;

/* The catalog and the symbols must outlive the source. It gives the symbols their boot. */
struct kt_recording *kt_recording_open(const char *path, const struct kt_patience *patience,
				       struct kt_catalog *catalog, struct kt_kallsyms *kallsyms,
				       struct kt_error *error);
void kt_recording_close(struct kt_recording *recording);

const struct kt_contents *kt_recording_contents(const struct kt_recording *recording);
/* The tracepoints that would give those classes. Returns `out`. */
const char *kt_recording_missing(const struct kt_recording *recording, unsigned int classes,
				 char *out, size_t size);

bool kt_recording_start(struct kt_recording *recording, const struct kt_recording_plan *plan,
			struct kt_error *error);
/* Some events, lent until the next call; none at the end. */
bool kt_recording_read(struct kt_recording *recording, const struct kt_event **events,
		       size_t *count, struct kt_error *error);
/* Names the functions so far. It fails if the user's own file of symbols does. */
bool kt_recording_name(struct kt_recording *recording, struct kt_error *error);

/* The first is known once an event with a time has come, and the last at the end. */
uint64_t kt_recording_first_time(const struct kt_recording *recording);
uint64_t kt_recording_last_time(const struct kt_recording *recording);
/* Whether it is known by now to end early. If so, a note says where. */
bool kt_recording_is_cut(struct kt_recording *recording);
/* After the last event and the last cut: adds what only the end tells. False without memory. */
bool kt_recording_finish(struct kt_recording *recording, struct kt_tally *tally);

#endif
