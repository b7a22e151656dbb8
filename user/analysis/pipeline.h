/* Takes a source's events through the replay and the profile, each in its turn. */
#ifndef KT_ANALYSIS_PIPELINE_H
#define KT_ANALYSIS_PIPELINE_H

#include "analysis/profile.h"
#include "analysis/sources.h"

/* All zeros passes events over. */
struct kt_pipeline {
	struct kt_replay_options outer;
	struct kt_replay *replay;
	struct kt_profile *profile;
	struct kt_sources *sources; /* Set it before the pipeline starts, which then owns it. */
};

/*
 * Either set of options may be NULL, to do without that stage. The pipeline must be zeroed, and
 * stay in place. These fail only for lack of memory.
 */
bool kt_pipeline_init(struct kt_pipeline *pipeline, const struct kt_replay_options *replay,
		      const struct kt_profile_options *profile);
void kt_pipeline_deinit(struct kt_pipeline *pipeline);

static inline bool kt_pipeline_event(struct kt_pipeline *pipeline, const struct kt_event *event)
{
	return (!pipeline->sources || event->type != KT_EVENT_EDGE ||
		kt_sources_edge(pipeline->sources, event)) &&
	       (!pipeline->replay || kt_replay_event(pipeline->replay, event)) &&
	       (!pipeline->profile || event->type == KT_EVENT_EDGE ||
		kt_profile_event(pipeline->profile, event));
}

#endif
