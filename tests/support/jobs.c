#include "support/jobs.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"

static struct job start(const char *format, va_list arguments)
{
	struct job job = { .out = tmpfile(), .err = tmpfile() };
	char *command;

	require(job.out && job.err && vasprintf(&command, format, arguments) >= 0);
	job.pid = fork();
	require(job.pid >= 0);
	if (!job.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(fileno(job.out), STDOUT_FILENO);
		dup2(fileno(job.err), STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	free(command);
	return job;
}

struct job job_start(const char *format, ...)
{
	va_list arguments;
	struct job job;

	va_start(arguments, format);
	job = start(format, arguments);
	va_end(arguments);
	return job;
}

char *text_of(FILE *file)
{
	struct stat status;
	char *text;

	require(!fstat(fileno(file), &status));
	text = calloc(status.st_size + 1, 1);
	require(text && pread(fileno(file), text, status.st_size, 0) == status.st_size);
	return text;
}

bool job_has_ended(struct job *job)
{
	if (job->pid && waitpid(job->pid, &job->status, WNOHANG) > 0)
		job->pid = 0;
	return !job->pid;
}

void job_await(struct job *job, const char *text)
{
	for (;; usleep(5000)) {
		bool ended = job_has_ended(job);
		KT_AUTO_FREE char *said = text_of(job->err);

		if (strstr(said, text))
			return;
		if (ended)
			fail_msg("it ended, and said: %s", said);
	}
}

void job_end(struct job *job, int signal)
{
	if (!job->pid)
		return;
	kill(job->pid, signal);
	require(waitpid(job->pid, &job->status, 0) > 0);
	job->pid = 0;
}

static char *output_of(struct job *job, int signal)
{
	job_end(job, signal);
	if (job->status)
		fail_msg("status %#x: %s", job->status, text_of(job->err));
	return text_of(job->out);
}

json_t *job_json(struct job *job, int signal)
{
	KT_AUTO_FREE char *text = output_of(job, signal);
	json_t *doc = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	if (!doc)
		fail_msg("not JSON: %.500s", text);
	return doc;
}

char *shell(const char *format, ...)
{
	va_list arguments;
	struct job job;

	va_start(arguments, format);
	job = start(format, arguments);
	va_end(arguments);
	return output_of(&job, 0);
}

void need_root(void)
{
	if (geteuid())
		skip();
}

bool in_guest(void)
{
	return getenv("KTOLL_GUEST");
}

int load_cpu(void)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t allowed;

	require(!sched_getaffinity(0, sizeof(allowed), &allowed));
	while (!CPU_ISSET(cpu, &allowed))
		cpu--;
	return cpu;
}

struct job start_spinner(void)
{
	struct job job = job_start("exec taskset -c %d ktoll-load spin 600", load_cpu());

	for (;; usleep(5000)) {
		KT_AUTO_FREE char *comm = kt_read_text("/proc/%d/comm", job.pid);

		require(comm && !job_has_ended(&job));
		if (!strcmp(comm, "spin"))
			return job;
	}
}
