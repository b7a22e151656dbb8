/*
 * Watches a replay's spans for those that meet a condition. A span fires when it ends, or if it
 * goes on for long past its threshold, before that; never twice.
 */
#ifndef KT_ANALYSIS_TRIGGER_H
#define KT_ANALYSIS_TRIGGER_H

#include "analysis/condition.h"
#include "analysis/filter.h"
#include "analysis/replay.h"

#define KT_FIRING_TEXT_MAX 480

struct kt_firing {
	uint32_t trigger; /* Its place in the list, or KT_NONE if the user asked. */
	uint64_t time; /* When it was met. */
	uint64_t begin; /* Of the stretch that met it. */
	uint32_t cpu; /* KT_NONE unless it is one span that has ended. */
	bool of_task;
	char text[KT_FIRING_TEXT_MAX];
};

struct kt_trigger {
	struct kt_condition condition;
	bool named; /* Something of its name has been seen. */
	uint64_t held; /* How often it was met while it rested. */
	uint64_t rests_until;
	KT_VEC(bool) verdicts; /* By work: whether it is meant. */
	struct kt_map rates; /* By source. */
	struct kt_map overdue; /* The open spans that met it at the last look. */
	struct kt_map were_overdue;
};

/* The first five are given, and the rest starts as zeros. */
struct kt_triggers {
	const struct kt_filter *filter; /* Its CPUs and threads narrow the spans, as in timehist. */
	const struct kt_catalog *catalog;
	uint64_t rest_ns;
	bool (*fire)(void *context, const struct kt_firing *firing);
	void *context;

	KT_VEC(struct kt_trigger) list;
	uint64_t looked;
};

void kt_triggers_deinit(struct kt_triggers *triggers);

/* These fail only for lack of memory. */
bool kt_triggers_add(struct kt_triggers *triggers, const struct kt_condition *condition);
bool kt_triggers_span(struct kt_triggers *triggers, const struct kt_span *span);
/* Each event, once the replay has had it. */
bool kt_triggers_event(struct kt_triggers *triggers, const struct kt_replay *replay,
		       const struct kt_event *event);
/* Whenever the events up to `now` are in. */
bool kt_triggers_look(struct kt_triggers *triggers, struct kt_replay *replay, uint64_t now);

#endif
