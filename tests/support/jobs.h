/* Shell commands in the background. ktoll and ktoll-load are on the PATH. */
#ifndef KT_TESTS_JOBS_H
#define KT_TESTS_JOBS_H

#include "support/docs.h"

struct job {
	pid_t pid;
	FILE *out;
	FILE *err;
	int status;
};

/* A job that the test leaves behind ends with it. */
struct job job_start(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Waits until its stderr has this text. */
void job_await(struct job *job, const char *text);
bool job_has_ended(struct job *job);
/* Sends the signal, unless it is 0, and waits for the end. */
void job_end(struct job *job, int signal);
/* The same, for one that must succeed and print a JSON document. */
json_t *job_json(struct job *job, int signal);

/* All that was written so far. Tests are short, so they leave such memory to their end. */
char *text_of(FILE *file);

/* Runs a command that must succeed, and gives its output. */
char *shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips the test without privilege. */
void need_root(void);
/* Under emulation, loads are smaller. */
bool in_guest(void);
/* The CPU for loads: the highest that this process may use. */
int load_cpu(void);
/* Returns once it spins there. */
struct job start_spinner(void);

#endif
