#include "analysis/pipeline.h"

static bool on_span(void *context, const struct kt_span *span)
{
	struct kt_pipeline *pipeline = context;

	return kt_profile_span(pipeline->profile, span) &&
	       (!pipeline->outer.on_span || pipeline->outer.on_span(pipeline->outer.context, span));
}

bool kt_pipeline_init(struct kt_pipeline *pipeline, const struct kt_replay_options *replay,
		      const struct kt_profile_options *profile)
{
	struct kt_profile_options options;

	if (replay) {
		struct kt_replay_options inner = *replay;

		pipeline->outer = *replay;
		if (profile) {
			inner.on_span = on_span;
			inner.context = pipeline;
		}
		if (pipeline->sources) {
			inner.blames = true;
			inner.watcher = &pipeline->sources->watcher;
		}
		pipeline->replay = kt_replay_create(&inner);
		if (!pipeline->replay)
			return false;
		if (pipeline->sources)
			pipeline->sources->replay = pipeline->replay;
	}
	if (!profile)
		return true;
	options = *profile;
	options.replay = pipeline->replay;
	pipeline->profile = malloc(sizeof(*pipeline->profile));
	return pipeline->profile && kt_profile_init(pipeline->profile, &options);
}

void kt_pipeline_deinit(struct kt_pipeline *pipeline)
{
	if (pipeline->profile)
		kt_profile_deinit(pipeline->profile);
	free(pipeline->profile);
	kt_sources_destroy(pipeline->sources);
	kt_replay_destroy(pipeline->replay);
}
