/* The commands, and what the user asked of one. */
#ifndef KT_CLI_CLI_H
#define KT_CLI_CLI_H

#include "base/output.h"
#include "capture/live.h"
#include "ktoll/ktoll.h"
#include "recording/source.h"
#include "view/page.h"

enum { CLI_DONE, CLI_FAILED, CLI_USAGE };

/* Options come in groups, and a command takes some of the groups. */
enum cli_group {
	CLI_ANY = 1 << 0,
	CLI_TRACE = 1 << 1,
	CLI_INPUT = 1 << 2,
	CLI_WINDOW = 1 << 3,
	CLI_THREADS = 1 << 4,
	CLI_NAMES = 1 << 5,
	CLI_ROWS = 1 << 6,
	CLI_SAMPLER = 1 << 7,
	CLI_SYMBOLS = 1 << 8,
	CLI_STACKS = 1 << 9,
	CLI_TABLES = 1 << 10,
	CLI_HISTOGRAMS = 1 << 11,
	CLI_TOTALS = 1 << 12,
	CLI_SPANS = 1 << 13,
	CLI_PROFILE = 1 << 14,
	CLI_OUTPUT = 1 << 15,
	CLI_RECORD = 1 << 16,
	CLI_EXPORT = 1 << 17,
	CLI_DUMP = 1 << 18,
	CLI_JSON = 1 << 19,
	CLI_EVENTS = 1 << 20,
	CLI_SAMPLED_EVENTS = 1 << 21,
	CLI_STAT = 1 << 22,
	CLI_STORM = 1 << 23,
	CLI_SERVE = 1 << 24,
	CLI_VIEW = CLI_TRACE | CLI_INPUT | CLI_WINDOW | CLI_THREADS | CLI_NAMES | CLI_ROWS |
		   CLI_JSON,
	CLI_SAMPLES = CLI_SAMPLER | CLI_SYMBOLS | CLI_STACKS,
};

#define CLI_USUAL_FILE "perf.data"
#define CLI_FORMATS "html, perfetto, pprof, folded or perf"
#define CLI_NOTHING_WRITTEN "interrupted, and nothing is written"

/* The options of the flight recorder. A time is KT_UNKNOWN, and a count 0, if it was not given. */
struct cli_flight {
	uint64_t last_ns;
	uint64_t after_ns;
	uint64_t cooldown_ns;
	uint32_t max_files;
	struct kt_patterns triggers; /* As they were typed. */
};

struct cli_request {
	const struct cli_command *command;
	char **argv; /* Of the program to run, or NULL. */
	bool help;
	bool manual;
	bool version;
	bool verbose;
	bool live;
	bool until_interrupt;
	uint64_t duration_ns; /* These are 0 when they were not given. */
	uint64_t interval_ns;
	uint64_t start;
	uint64_t stop;
	uint64_t least_ns;
	const char *input; /* NULL when live. */
	bool chose_input;
	const char *output;
	char *events; /* All that -e named. */
	struct kt_specs specs; /* The same, when live. */
	struct kt_patterns words;
	const char *awaited;
	const char *control;
	uint64_t delay_ns;
	const char *baseline;
	const struct kt_result *baseline_result;
	bool untraced;
	bool unscaled;
	uint64_t size_limit;
	bool compress;
	bool causes;
	struct cli_flight flight;
	const char *listen;
	uint32_t max_cgroups;
	const char *export_format;
	struct kt_output *export_file; /* It is published with the page. */
	bool dumps;
	bool header;
	bool stats;
	bool chose_classes;
	const char *kallsyms;
	const char *vmlinux;
	const char *symfs;
	bool all_cpus;
	bool call_chains;
	uint32_t max_frames;
	struct kt_naming naming;
	struct kt_sampler_plan sampling;
	struct kt_filter filter;
	struct kt_page page;
};

/* A word that -s takes, and the key of the field that it sorts by. Lists end with a NULL name. */
struct cli_sort_key {
	const char *name;
	const char *field;
};

struct cli_command {
	const char *name;
	const char *job;
	const char *example;
	const char *topic; /* Its page in docs/, if that is not "commands". */
	const char *words; /* What may follow it besides options, or NULL. */
	unsigned int groups;
	unsigned int classes; /* When -k is not given. */
	unsigned int vital; /* Classes that it cannot do without. */
	enum kt_wanted_samples samples; /* Of a recording. */
	bool shows_cgroups; /* Even when the user does not ask about them. */
	bool shows_storms;
	bool labels_stacks; /* With their threads and cgroups, whatever --by says. */
	bool live; /* When nothing says where the data comes from. */
	const struct cli_sort_key *sort_keys;
	const char *sort; /* When -s is not given. */
	unsigned int by; /* What --by may name. */
	/* A view has these. One with none of the last three prints each span as it ends. */
	void (*plan)(struct cli_request *request, struct kt_live_plan *plan);
	bool (*print)(const struct kt_page *page, const struct kt_result *result);
	const struct kt_picture *picture;
	const struct cli_sink *sink;
	int (*run)(struct cli_request *request);
};

extern const struct cli_command cli_summary, cli_report, cli_latency, cli_timehist, cli_top,
	cli_profile, cli_record, cli_stat, cli_list, cli_dump, cli_storm, cli_export, cli_serve,
	cli_doctor;
/* It ends with NULL. */
extern const struct cli_command *const cli_commands[];
extern const struct cli_sort_key cli_work_sort_keys[];

/* A plan that aggregates the classes that were asked for, and streams nothing. */
void cli_plan_classes(struct cli_request *request, struct kt_live_plan *plan);

/* Each runs a view, and returns the exit status. The first takes live data or a recording. */
int cli_run_view(struct cli_request *request);
int cli_play(struct cli_request *request);
/* Reads the baseline, and then runs the view. */
int cli_compare(struct cli_request *request);

bool cli_has_ids(const struct cli_request *request);
/* There is a command, and no option names another target. */
bool cli_is_about_command(const struct cli_request *request);
/* Has the kernel follow the command, or else any tasks that were named. */
void cli_follow_tasks(const struct cli_request *request, struct kt_live_plan *plan,
		      bool only_command);
/* For commands that can do without kernel work: whether it is traced. */
void cli_plan_tracing(struct cli_request *request, struct kt_live_plan *plan,
		      struct kt_catalog *catalog);
/* Adds the samples and the edges that label them. */
void cli_plan_samples(struct cli_request *request, struct kt_live_plan *plan);
/* As they were opened; or if there is no source, as they were asked for. */
void cli_show_attrs(const struct kt_sampler_plan *plan, const struct kt_live *live);
/* Waits for any program that the user named, and makes its processes targets. */
bool cli_await(struct cli_request *request, struct kt_error *error);
bool cli_targets_have_ended(const struct cli_request *request);
/* Each event and each program that is sampled takes descriptors. A command inherits the limit. */
void cli_allow_many_files(void);

/*
 * Ctrl-C, SIGTERM and a hang-up; or just one signal. A second one, over a second later,
 * is fatal.
 */
void cli_catch_interrupts(void);
void cli_catch_interrupt(int number);
bool cli_interrupted(void);

const char *cli_input_name(const struct cli_request *request);
/* Puts the recording's name before the error's text. */
void cli_blame_input(const struct cli_request *request, struct kt_error *error);
/* If the reader has gone, the error's text is empty. */
bool cli_flush(FILE *out, struct kt_error *error);

/* Prints a line on stderr, with any names in it made safe. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
