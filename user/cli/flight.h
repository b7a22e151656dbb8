/* record's flight recorder: its options, its triggers, and what it tells. */
#ifndef KT_CLI_FLIGHT_H
#define KT_CLI_FLIGHT_H

#include "cli/cli.h"
#include "recording/flight.h"

/* All zeros stands for none. */
struct cli_pilot {
	const struct cli_request *request;
	struct kt_flight *flight;
	struct kt_triggers triggers;
	uint64_t remind; /* When to tell of names that have matched nothing so far. */
	uint64_t turned_away; /* Firings that came when all files were spoken for. */
	uint32_t files;
};

static inline bool cli_flies(const struct cli_request *request)
{
	return request->flight.last_ns != KT_UNKNOWN;
}

/* Fills in the options that were not given. A failure is one of usage. */
bool cli_complete_flight(struct cli_request *request, struct kt_error *error);

/* It must stay in place. */
bool cli_pilot_init(struct cli_pilot *pilot, const struct cli_request *request,
		    const struct kt_catalog *catalog, struct kt_error *error);
void cli_pilot_deinit(struct cli_pilot *pilot);

void cli_pilot_begin(struct cli_pilot *pilot);
/* Takes up SIGUSR1. `now` is by the clock of the recording. */
bool cli_pilot_tick(struct cli_pilot *pilot, uint64_t now, struct kt_error *error);
void cli_pilot_end(const struct cli_pilot *pilot);

/* What was written there, and what was lost of it. */
void cli_say_recorded(const char *path, const struct kt_recorded *recorded);

/* SIGUSR1, and whether it has come since the last call. */
void cli_catch_asking(void);
bool cli_take_asking(void);

#endif
