/*
 * libktoll: the events of a recording or of the running kernel, in time order.
 *
 * A reader gives events. Each has a type, and a type lists fields. Look a field up once, and then
 * read it from each event of its type. Spans and the rows of statistics are events too.
 *
 * One thread at a time may use a reader. Readers, kept events and statistics do not depend on each
 * other. Any pointer may be NULL, which gives an error, NULL, 0 or -1. Names of tasks, symbols and
 * cgroups are bytes that someone else chose.
 */
#ifndef KTOLL_KTOLL_H
#define KTOLL_KTOLL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define KTOLL_VERSION "0.1.0-dev"

struct ktoll;
struct ktoll_event;
struct ktoll_type;
struct ktoll_field;
struct ktoll_stats;

enum ktoll_status {
	KTOLL_OK = 0,
	KTOLL_END = 1,
	KTOLL_AGAIN = 2, /* The timeout has passed, or a signal came. */
	KTOLL_ERROR_FAILED = -1, /* The reader is of no more use. */
	KTOLL_ERROR_USAGE = -2,
	KTOLL_ERROR_CLOSED = -3,
	KTOLL_ERROR_FIELD = -4, /* It is NULL, or of another type than the event. */
	KTOLL_ERROR_TYPE = -5,
	KTOLL_ERROR_RANGE = -6, /* Of the value's sign, or of the index. */
	KTOLL_ERROR_UNKNOWN = -7, /* The event has no value there. */
	KTOLL_ERROR_DAMAGED = -8,
};

struct ktoll_error {
	int status;
	int number; /* As errno, if a file is missing or privilege is lacking; otherwise 0. */
	char message[512];
};

enum ktoll_wants {
	KTOLL_RECORDS = 1 << 0, /* perf's records: samples, tracepoints, tasks and mappings. */
	KTOLL_EDGES = 1 << 1, /* What ktoll traces itself, as the kernel's tracepoints. */
	KTOLL_SPANS = 1 << 2,
	KTOLL_STACKS = 1 << 3, /* Samples have names and work, and statistics a profile. */
	KTOLL_STATS = 1 << 4,
};

enum ktoll_class {
	KTOLL_CLASS_IRQ = 1 << 0,
	KTOLL_CLASS_SOFTIRQ = 1 << 1,
	KTOLL_CLASS_TASKLET = 1 << 2,
	KTOLL_CLASS_WORKQUEUE = 1 << 3,
	KTOLL_CLASS_SCHED = 1 << 4,
};

enum ktoll_call_graph {
	KTOLL_CALL_GRAPH_USUAL, /* Frame pointers with KTOLL_STACKS, and otherwise none. */
	KTOLL_CALL_GRAPH_NONE,
	KTOLL_CALL_GRAPH_FP,
	KTOLL_CALL_GRAPH_DWARF,
};

/* Zero stands for the default. Nothing that it points to need outlive the call. */
struct ktoll_options {
	size_t size;
	uint32_t wants;
	uint32_t classes;
	const char *cpus; /* Such as "0,2-5". */
	const char *kallsyms;
	const char *symfs;
	/* Is called when a signal breaks the wait for a pipe. Unless it gives 0, the reading fails.
	 */
	int (*interrupted)(void *context);
	void *context;
	/* The rest are only for ktoll_live(). */
	const char *events;
	uint64_t duration_ns;
	uint64_t period;
	uint64_t ring_bytes;
	uint32_t hz;
	uint32_t pid;
	uint32_t call_graph;
	uint32_t reserved;
};

#define KTOLL_OPTIONS(...) \
	(&(struct ktoll_options){ .size = sizeof(struct ktoll_options), __VA_ARGS__ })

#define KTOLL_FOREVER (-1)

const char *ktoll_version(void);
const char *ktoll_status_text(int status);

/* Readers. */

struct ktoll *ktoll_open(const char *path, const struct ktoll_options *options,
			 struct ktoll_error *error);
struct ktoll *ktoll_live(const struct ktoll_options *options, struct ktoll_error *error);
/* Lets go of the file or the kernel. Only ktoll_free() ends the handle. */
void ktoll_close(struct ktoll *reader);
void ktoll_free(struct ktoll *reader);

/* The event is lent until the next call that moves or closes the reader. */
int ktoll_next(struct ktoll *reader, const struct ktoll_event **event, int timeout_ms,
	       struct ktoll_error *error);
/* Passes over the events before that time. They count in the statistics. */
int ktoll_skip(struct ktoll *reader, uint64_t time_ns, int timeout_ms, struct ktoll_error *error);
/* Goes to that time in a recording, where statistics and loss start anew. */
int ktoll_seek(struct ktoll *reader, uint64_t time_ns, struct ktoll_error *error);
/* Ends live tracing. The events so far can still be read. */
int ktoll_stop(struct ktoll *reader, struct ktoll_error *error);
/* When it is readable, call ktoll_next() with a timeout of 0 until that gives no event. */
int ktoll_fd(const struct ktoll *reader);

const char *ktoll_host(const struct ktoll *reader);
/* Both are NULL past the last. */
const char *ktoll_note(const struct ktoll *reader, size_t index);
const char *ktoll_loss_cause(size_t index);
/* What has been lost so far, by that cause; with NULL, in all. */
uint64_t ktoll_lost(struct ktoll *reader, const char *cause);
/* Whether the recording is known by now to end early. */
int ktoll_truncated(const struct ktoll *reader);

/* Types and fields last as long as their reader, or any kept event or statistics from it. */

/* Ids count from 0. NULL past the last. */
const struct ktoll_type *ktoll_type_at(const struct ktoll *reader, size_t id);
/* The first with that title or event. */
const struct ktoll_type *ktoll_type_find(const struct ktoll *reader, const char *name);
int ktoll_type_id(const struct ktoll_type *type);
const char *ktoll_type_facility(const struct ktoll_type *type);
const char *ktoll_type_name(const struct ktoll_type *type);
/* "facility:name" for a tracepoint, and otherwise the name. */
const char *ktoll_type_title(const struct ktoll_type *type);
/* The perf event whose samples these are, or NULL. */
const char *ktoll_type_event(const struct ktoll_type *type);

enum ktoll_kind { KTOLL_UNSIGNED = 1, KTOLL_SIGNED, KTOLL_FLOAT, KTOLL_STRING };
enum ktoll_form { KTOLL_SINGLE = 1, KTOLL_ARRAY, KTOLL_SEQUENCE };

const struct ktoll_field *ktoll_field_at(const struct ktoll_type *type, size_t index);
const struct ktoll_field *ktoll_field_find(const struct ktoll_type *type, const char *name);
const char *ktoll_field_name(const struct ktoll_field *field);
int ktoll_field_kind(const struct ktoll_field *field);
int ktoll_field_form(const struct ktoll_field *field);
/* The bytes of a number as it was recorded; 0 for a string. */
size_t ktoll_field_width(const struct ktoll_field *field);

/* Events. */

const struct ktoll_type *ktoll_event_type(const struct ktoll_event *event);
/* 0 if it has none, as when it tells of what was there before the start. */
uint64_t ktoll_event_time(const struct ktoll_event *event);
int ktoll_event_cycles(const struct ktoll_event *event, uint64_t *cycles);
/* These are -1 or NULL if they are not known. */
int ktoll_event_cpu(const struct ktoll_event *event);
int ktoll_event_pid(const struct ktoll_event *event);
int ktoll_event_tid(const struct ktoll_event *event);
const char *ktoll_event_comm(const struct ktoll_event *event);
const char *ktoll_event_host(const struct ktoll_event *event);
/* In the recording's byte order: a tracepoint's data, and the whole perf record. Or NULL. */
const void *ktoll_event_raw(const struct ktoll_event *event, size_t *size);
const void *ktoll_event_record(const struct ktoll_event *event, size_t *size);

/* A copy that outlives its reader, or NULL. */
struct ktoll_event *ktoll_event_keep(const struct ktoll_event *event);
void ktoll_event_free(struct ktoll_event *kept);

/* Either kind of integer can be read as the other where it fits. A string need not end in a NUL. */
int ktoll_get_unsigned(const struct ktoll_event *event, const struct ktoll_field *field,
		       uint64_t *value);
int ktoll_get_signed(const struct ktoll_event *event, const struct ktoll_field *field,
		     int64_t *value);
int ktoll_get_float(const struct ktoll_event *event, const struct ktoll_field *field,
		    double *value);
int ktoll_get_string(const struct ktoll_event *event, const struct ktoll_field *field,
		     const char **text, size_t *length);

/* Of arrays and sequences. */
int ktoll_get_length(const struct ktoll_event *event, const struct ktoll_field *field,
		     size_t *length);
int ktoll_get_unsigned_at(const struct ktoll_event *event, const struct ktoll_field *field,
			  size_t index, uint64_t *value);
int ktoll_get_signed_at(const struct ktoll_event *event, const struct ktoll_field *field,
			size_t index, int64_t *value);
int ktoll_get_float_at(const struct ktoll_event *event, const struct ktoll_field *field,
		       size_t index, double *value);
int ktoll_get_string_at(const struct ktoll_event *event, const struct ktoll_field *field,
			size_t index, const char **text, size_t *length);

/* Statistics. */

enum ktoll_table {
	KTOLL_TABLE_WORKS,
	KTOLL_TABLE_CPUS,
	KTOLL_TABLE_TASKS,
	KTOLL_TABLE_CGROUPS,
	KTOLL_TABLE_TOLLS,
	KTOLL_TABLE_NEIGHBOURS,
	KTOLL_TABLE_UNFINISHED,
	KTOLL_TABLE_PROFILE,
};

/* The figures since the last cut: live up to now, and of a recording as far as it has been read. */
struct ktoll_stats *ktoll_cut(struct ktoll *reader, struct ktoll_error *error);
void ktoll_stats_free(struct ktoll_stats *stats);

uint64_t ktoll_stats_start(const struct ktoll_stats *stats);
uint64_t ktoll_stats_end(const struct ktoll_stats *stats);
uint64_t ktoll_stats_lost(const struct ktoll_stats *stats, const char *cause);
const struct ktoll_type *ktoll_stats_type(const struct ktoll_stats *stats, int table);
/* It is lent for as long as the statistics last. NULL past the last. */
const struct ktoll_event *ktoll_stats_row(const struct ktoll_stats *stats, int table, size_t index);
/* The least duration in that bucket of a histogram. One past the last gives the end of that. */
uint64_t ktoll_bucket_floor(size_t bucket);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
