/* The command to trace. It is forked first, and held back from exec until tracing is attached. */
#ifndef KT_CAPTURE_COMMAND_H
#define KT_CAPTURE_COMMAND_H

#include <sys/types.h>

#include "base/error.h"

/* All zeros stands for no command. */
struct kt_command {
	const char *name;
	pid_t pid;
	int channel;
	bool released;
	bool ended;
	int status; /* As a shell would give it. */
};

bool kt_command_fork(struct kt_command *command, char *const *argv, bool stdout_to_stderr,
		     struct kt_error *error);
/* Fails if exec does. */
bool kt_command_release(struct kt_command *command, struct kt_error *error);
bool kt_command_has_ended(struct kt_command *command);
/*
 * Asks a command that still runs to end, and waits a moment. That is no failure of its own. False
 * if it runs on.
 */
bool kt_command_finish(struct kt_command *command);

#endif
