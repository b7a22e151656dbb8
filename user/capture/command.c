#include "capture/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/util.h"

#define GRACE KT_SECOND

static __attribute__((noreturn)) void run_child(int channel, char *const *argv,
						bool stdout_to_stderr)
{
	int reason;
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(0);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	reason = errno;
	send(channel, &reason, sizeof(reason), MSG_NOSIGNAL);
	_exit(reason == ENOENT ? 127 : 126);
}

bool kt_command_fork(struct kt_command *command, char *const *argv, bool stdout_to_stderr,
		     struct kt_error *error)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return kt_fail(error, "cannot start %s: %m", argv[0]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		run_child(ends[1], argv, stdout_to_stderr);
	}
	if (pid < 0) {
		kt_error_set(error, "cannot start %s: %m", argv[0]);
		close(ends[0]);
	} else {
		*command = (struct kt_command){ .name = argv[0], .pid = pid, .channel = ends[0] };
	}
	close(ends[1]);
	return pid > 0;
}

static bool reap(struct kt_command *command, int options)
{
	int status;

	if (command->pid && !command->ended && waitpid(command->pid, &status, options) > 0) {
		command->ended = true;
		command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	return command->ended;
}

bool kt_command_release(struct kt_command *command, struct kt_error *error)
{
	int reason;

	if (!command->pid)
		return true;
	command->released = true;
	if (send(command->channel, "", 1, MSG_NOSIGNAL) != 1)
		return kt_fail(error, "%s was ended before it could start", command->name);
	if (read(command->channel, &reason, sizeof(reason)) != sizeof(reason))
		return true;
	reap(command, 0);
	errno = reason;
	return kt_fail(error, "cannot run %s: %m", command->name);
}

bool kt_command_has_ended(struct kt_command *command)
{
	return reap(command, WNOHANG);
}

bool kt_command_finish(struct kt_command *command)
{
	if (!command->pid)
		return true;
	close(command->channel);
	if (!kt_command_has_ended(command)) {
		uint64_t deadline = kt_now() + GRACE;

		kill(command->pid, SIGTERM);
		while (!kt_command_has_ended(command) && kt_now() < deadline)
			usleep(2000);
		command->status = 0;
	}
	command->pid = 0;
	return command->ended;
}
