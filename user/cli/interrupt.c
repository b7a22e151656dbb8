/* The user's request to stop. */
#include <signal.h>

#include "cli/cli.h"

/* When it first came, or 0. A signal's handler has no other place for it. */
static volatile uint64_t interrupted;

/* sudo and timeout can pass one signal on twice. A later one ends a run whose output is stuck. */
static void on_interrupt(int number)
{
	if (!interrupted) {
		interrupted = kt_now();
	} else if (kt_now() - interrupted > KT_SECOND) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void cli_catch_interrupt(int number)
{
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART }, before;

	/* Under nohup, a hang-up is no request. */
	if (number != SIGHUP || (!sigaction(number, NULL, &before) && before.sa_handler != SIG_IGN))
		sigaction(number, &action, NULL);
}

void cli_catch_interrupts(void)
{
	cli_catch_interrupt(SIGINT);
	cli_catch_interrupt(SIGTERM);
	cli_catch_interrupt(SIGHUP);
}

bool cli_interrupted(void)
{
	return interrupted;
}
