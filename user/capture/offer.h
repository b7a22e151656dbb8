/* The events that this host offers by name: generic ones, those of its PMUs, and tracepoints. */
#ifndef KT_CAPTURE_OFFER_H
#define KT_CAPTURE_OFFER_H

#include "base/error.h"
#include "base/intern.h"

#define KT_PMU_FOLDER "/sys/bus/event_source/devices"

enum kt_event_kind {
	KT_KIND_HARDWARE,
	KT_KIND_SOFTWARE,
	KT_KIND_CACHE,
	KT_KIND_PMU,
	KT_KIND_RAW,
	KT_KIND_TRACEPOINT,
	KT_EVENT_KINDS,
};

struct kt_offered {
	const char *name;
	const char *detail; /* An alias or an encoding, or NULL. */
	enum kt_event_kind kind;
};

/* All zeros is an empty offer. */
struct kt_offer {
	KT_VEC(struct kt_offered) events;
	struct kt_intern texts;
};

void kt_offer_deinit(struct kt_offer *offer);

/* These fail only for lack of memory. The first adds all but the tracepoints. */
bool kt_offer_add_counters(struct kt_offer *offer);
/* Those of the systems that fit the pattern. */
bool kt_offer_add_tracepoints(struct kt_offer *offer, int tracefs, const char *systems);

/* Up to three names that are much like `wanted`, as a list; it may be empty. Returns `out`. */
const char *kt_offer_nearest(const struct kt_offer *offer, const char *wanted, char *out,
			     size_t size);

/*
 * The top of tracefs, or -1. If it is not mounted, this is a mount of our own that is attached
 * nowhere, and ends with the descriptor.
 */
int kt_tracefs_open(struct kt_error *error);

#endif
