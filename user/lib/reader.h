/* A reader takes its source's events through the stages, and queues what those give for the user.
 */
#ifndef KT_LIB_READER_H
#define KT_LIB_READER_H

#include "analysis/pipeline.h"
#include "lib/event.h"
#include "recording/expander.h"
#include "view/spans.h"

/* Only a tally tells of the edges that gave no span. */
#define KT_WANTS_TALLY (KTOLL_STATS | KTOLL_SPANS)

/* A recording, or the running kernel. */
struct kt_origin {
	/*
	 * Replaces the reader's events, which may leave none. KTOLL_AGAIN means that there were
	 * none by the deadline.
	 */
	int (*fill)(struct ktoll *reader, uint64_t deadline, struct kt_error *error);
	/* Completes the reader's tally, and moves its loss to the reader's. */
	bool (*cut)(struct ktoll *reader, struct kt_error *error);
	void (*destroy)(struct ktoll *reader);
	/* Each has just some of these. */
	int (*seek)(struct ktoll *reader, uint64_t time, struct kt_error *error);
	bool (*stop)(struct ktoll *reader, struct kt_error *error);
	bool (*count_losses)(struct ktoll *reader);
};

struct kt_pending {
	struct ktoll_event event;
	union {
		struct kt_span_line span;
		char raw[KT_HIT_RAW_MAX];
	};
};

struct ktoll {
	/* The source's, still to be taken. */
	const struct kt_event *at;
	const struct kt_event *end;
	bool is_plain; /* A record can go straight to the user. */
	uint64_t now; /* All before it has been taken. */
	struct kt_schema *schema;
	struct ktoll_event event;
	KT_VEC(struct kt_pending) queue;
	size_t given;

	const struct kt_origin *origin; /* NULL once it is closed. */
	void *source;
	int fd;
	unsigned int wants;
	bool is_seeking;
	uint64_t from; /* Nothing before it is given or counted. */
	uint64_t quiet_until; /* Nothing before it is given. */
	bool ended;
	bool truncated;
	struct kt_error failure;
	uint64_t lost[KT_LOSSES]; /* Besides the tally's. */
	uint64_t lost_before[KT_LOSSES]; /* At the last cut. */

	struct kt_filter filter;
	struct kt_filter sample_filter;
	const char *symfs;
	struct kt_kallsyms kallsyms;
	struct kt_tally tally;
	struct kt_result result;
	struct kt_tasks tasks;
	struct kt_pipeline pipeline;
	struct kt_expander expander;
	struct kt_spans spans;
	struct kt_buffer stack; /* The cells of a sample whose record is still to come. */
	uint64_t stack_time;
};

/* What a source has, to set up the stages. */
struct kt_stages {
	bool has_edges;
	bool has_own_edges;
	const struct kt_sampling *sampling; /* NULL if there are no samples. */
	struct kt_carried *carried; /* NULL when live. */
};

/* Each gives the reader its source and its types. The reader is closed after a failure. */
bool kt_reader_open_file(struct ktoll *reader, const char *path,
			 const struct ktoll_options *options, struct ktoll_error *error);
bool kt_reader_open_live(struct ktoll *reader, const struct ktoll_options *options,
			 struct ktoll_error *error);

/* These fail only for lack of memory. The first also adds the types that come after the events'. */
bool kt_stages_init(struct ktoll *reader, const struct kt_stages *stages);
void kt_stages_deinit(struct ktoll *reader);
/* Takes at least one of the source's events, and none from `until` on. */
bool kt_stages_take(struct ktoll *reader, uint64_t until);
/* Adds a stack's functions and then its objects to cells, and gives the two lists' own cells. */
void kt_cells_add_stack(struct kt_buffer *cells, size_t start, const struct kt_frames *frames,
			const uint32_t *sites, uint32_t depth, uint64_t lists[2]);

/* KTOLL_OK, or why the reader cannot be used. */
int kt_reader_check(const struct ktoll *reader, struct ktoll_error *error);
/* Both return the status. After the second, the reader is of no more use. */
int kt_refuse(struct ktoll_error *error, int status, const char *message);
int kt_reader_fail(struct ktoll *reader, const struct kt_error *cause, struct ktoll_error *error);
uint64_t kt_lost_by(const uint64_t lost[KT_LOSSES], const char *cause);

#endif
