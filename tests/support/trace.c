#include "support/trace.h"

#include "view/page.h"

#define must_work(call)                             \
	do {                                        \
		struct kt_error error;              \
		if (!(call))                        \
			fail_msg("%s", error.text); \
	} while (0)

struct trace *trace_start(uint32_t hz)
{
	struct kt_live_plan plan = {
		.trace = true,
		.probes = { .needs = KT_NEED_ALL, .stream = true },
		.sample = hz,
		.sampling = { .hz = hz, .stacks = true, .kernel_frames_only = true }
	};
	struct kt_profile_options profile = { .max_frames = 127 };
	struct trace *trace;

	need_root();
	trace = calloc(1, sizeof(*trace));
	require(trace);
	trace->filter.classes = KT_BIT(KT_CLASSES) - 1;
	kt_tally_init(&trace->tally);
	kt_tally_init(&trace->replayed);
	if (hz)
		must_work(kt_kallsyms_load(&trace->kallsyms, &error));
	must_work(trace->live = kt_live_create(&plan, &trace->catalog, &trace->kallsyms, &error));
	profile.sampling = kt_live_sampler(trace->live)->how;
	profile.filter = &trace->filter;
	profile.catalog = &trace->catalog;
	profile.kallsyms = &trace->kallsyms;
	require(kt_pipeline_init(&trace->pipeline,
				 &(struct kt_replay_options){ .tally = &trace->replayed },
				 hz ? &profile : NULL));
	must_work(kt_live_start(trace->live, &error));
	return trace;
}

void trace_destroy(struct trace *trace)
{
	kt_pipeline_deinit(&trace->pipeline);
	kt_live_destroy(trace->live);
	kt_tally_clear(&trace->tally);
	kt_tally_clear(&trace->replayed);
	kt_kallsyms_deinit(&trace->kallsyms);
	kt_catalog_deinit(&trace->catalog);
	free(trace);
}

struct trace *shared_trace(uint32_t hz)
{
	static struct trace *trace;

	if (!trace)
		trace = trace_start(hz);
	json_decref(trace_page(trace));
	return trace;
}

static void take_events(struct trace *trace, uint64_t until)
{
	const struct kt_event *event;

	while ((event = kt_live_next(trace->live, until)))
		require(kt_pipeline_event(&trace->pipeline, event));
}

static void poll_once(struct trace *trace, uint64_t until)
{
	usleep(kt_live_period(trace->live) / KT_US);
	must_work(kt_live_poll(trace->live, &error));
	take_events(trace, until);
}

void trace_sleep(struct trace *trace, uint64_t ns)
{
	for (uint64_t end = kt_now() + ns; kt_now() < end;)
		poll_once(trace, KT_NEVER);
}

void trace_follow(struct trace *trace, struct job *job)
{
	while (!job_has_ended(job))
		poll_once(trace, KT_NEVER);
}

json_t *trace_load(struct trace *trace, const char *arguments)
{
	struct job job = job_start("exec taskset -c %d ktoll-load %s", load_cpu(), arguments);

	trace_follow(trace, &job);
	return job_json(&job, 0);
}

void trace_cut(struct trace *trace, bool last)
{
	must_work(kt_live_cut(trace->live, last, &trace->tally, &error));
}

json_t *trace_summary(struct trace *trace)
{
	struct kt_result result = { "live", &trace->tally, &trace->catalog, &trace->filter,
				    trace->pipeline.profile };
	KT_AUTO_FCLOSE FILE *out = tmpfile();
	json_t *doc;

	while (kt_live_complete(trace->live) < trace->tally.end)
		poll_once(trace, trace->tally.end);
	take_events(trace, trace->tally.end);
	kt_live_take_losses(trace->live, &trace->tally);
	require(out && kt_view_summary(&(struct kt_page){ .out = out, .format = KT_FORMAT_JSON },
				       &result));
	if (result.profile)
		kt_profile_reset(result.profile);
	require(!fseek(out, 0, SEEK_SET));
	doc = json_loadf(out, JSON_REJECT_DUPLICATES, NULL);
	require(doc);
	return doc;
}

json_t *trace_page(struct trace *trace)
{
	trace_cut(trace, false);
	return trace_summary(trace);
}
