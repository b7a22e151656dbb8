/* Turns a source's events and tallies into the output of the view that the user asked for. */
#ifndef KT_CLI_VIEWER_H
#define KT_CLI_VIEWER_H

#include "analysis/pipeline.h"
#include "cli/cli.h"
#include "view/timehist.h"

struct cli_viewer;

/* A command that writes a file or counts takes the events themselves. Some of these may be NULL. */
struct cli_sink {
	bool (*create)(struct cli_viewer *viewer, struct kt_error *error);
	/* Before a live source starts; or NULL. */
	bool (*prepare)(struct cli_viewer *viewer, const struct kt_live_plan *plan,
			struct kt_live *live, struct kt_error *error);
	bool (*begin)(struct cli_viewer *viewer, uint64_t start, struct kt_error *error);
	bool (*event)(struct cli_viewer *viewer, const struct kt_event *event,
		      struct kt_error *error);
	/* After each poll of a live source; or NULL. */
	bool (*tick)(struct cli_viewer *viewer, struct kt_error *error);
	/* In place of each page. */
	bool (*finish)(struct cli_viewer *viewer, struct kt_error *error);
	void (*destroy)(struct cli_viewer *viewer);
	/* At the moment that a live page ends, and at each order from outside; or NULL. */
	bool (*cut)(struct cli_viewer *viewer, struct kt_error *error);
	void (*pause)(struct cli_viewer *viewer, bool paused);
};

struct cli_source {
	const char *name;
	bool has_edges;
	const struct kt_sampling *sampling; /* NULL if there will be no samples. */
	struct kt_carried *carried; /* NULL when live. The replay then fills no tally. */
	uint64_t start; /* Nothing from before it is shown. */
};

struct cli_viewer {
	const struct cli_request *request;
	struct kt_catalog catalog;
	struct kt_kallsyms kallsyms;
	struct kt_tally tally;
	struct kt_result result;
	struct kt_pipeline pipeline;
	struct kt_timehist timehist;
	struct kt_replay_watcher watcher;
	void *picture;
	void *sink;
	bool enough; /* The sink can take no more. */
	uint64_t end; /* Of a live trace, once that is known. */
	size_t notes_told;
	size_t pages;
};

/* The viewer must stay in place. */
bool cli_viewer_init(struct cli_viewer *viewer, const struct cli_request *request,
		     struct kt_error *error);
void cli_viewer_deinit(struct cli_viewer *viewer);

bool cli_viewer_open(struct cli_viewer *viewer, const struct cli_source *source,
		     struct kt_error *error);

static inline bool cli_viewer_draws_events(const struct cli_viewer *viewer)
{
	return viewer->picture && viewer->pipeline.replay &&
	       viewer->request->command->picture->on_event;
}

static inline bool cli_viewer_event(struct cli_viewer *viewer, const struct kt_event *event,
				    struct kt_error *error)
{
	if (viewer->sink)
		return viewer->request->command->sink->event(viewer, event, error);
	return (kt_pipeline_event(&viewer->pipeline, event) &&
		(event->type != KT_EVENT_SAMPLE || !viewer->timehist.page ||
		 kt_timehist_sample(&viewer->timehist, event)) &&
		(!cli_viewer_draws_events(viewer) ||
		 viewer->request->command->picture->on_event(viewer->picture,
							     viewer->pipeline.replay, event))) ||
	       kt_no_memory(error);
}

/* Prints the page of viewer->tally and of the samples since the last page. */
bool cli_viewer_page(struct cli_viewer *viewer, struct kt_error *error);
/*
 * Tells the new notes, and sends out what was printed. If the reader has gone, the text
 * is empty.
 */
bool cli_viewer_flush(struct cli_viewer *viewer, struct kt_error *error);

#endif
