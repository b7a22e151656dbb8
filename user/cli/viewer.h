/* Turns a source's events and tallies into the output of the view that the user asked for. */
#ifndef KT_CLI_VIEWER_H
#define KT_CLI_VIEWER_H

#include "analysis/pipeline.h"
#include "cli/cli.h"
#include "view/timehist.h"

struct cli_viewer {
	const struct cli_request *request;
	struct kt_catalog catalog;
	struct kt_kallsyms kallsyms;
	struct kt_tally tally;
	struct kt_result result;
	struct kt_pipeline pipeline;
	struct kt_timehist timehist;
	size_t notes_told;
	size_t pages;
};

/* The viewer must stay in place. */
bool cli_viewer_init(struct cli_viewer *viewer, const struct cli_request *request,
		     struct kt_error *error);
void cli_viewer_deinit(struct cli_viewer *viewer);

/* `sampling` is NULL if there will be no samples. Nothing from before `start` is shown. */
bool cli_viewer_open(struct cli_viewer *viewer, const char *source, bool has_edges,
		     const struct kt_sampling *sampling, uint64_t start, struct kt_error *error);

/* Fails only for lack of memory. */
static inline bool cli_viewer_event(struct cli_viewer *viewer, const struct kt_event *event)
{
	return kt_pipeline_event(&viewer->pipeline, event) &&
	       (event->type != KT_EVENT_SAMPLE || !viewer->timehist.page ||
		kt_timehist_sample(&viewer->timehist, event));
}

/* Prints the page of viewer->tally and of the samples since the last page. */
bool cli_viewer_page(struct cli_viewer *viewer, struct kt_error *error);
/* Tells the new notes, and sends out what was printed. If the reader has gone, the text is empty.
 */
bool cli_viewer_flush(struct cli_viewer *viewer, struct kt_error *error);

#endif
