/* The user's requests by signal: to stop, and to write what a flight recorder holds. */
#include <signal.h>

#include "cli/flight.h"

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

static volatile sig_atomic_t asked;

static void on_asking(int number)
{
	(void)number;
	asked = true;
}

void cli_catch_asking(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_asking, .sa_flags = SA_RESTART },
		  NULL);
}

bool cli_take_asking(void)
{
	return __atomic_exchange_n(&asked, false, __ATOMIC_RELAXED);
}
