#include "cli/viewer.h"

#include "capture/irqs.h"

bool cli_viewer_init(struct cli_viewer *viewer, const struct cli_request *request,
		     struct kt_error *error)
{
	*viewer = (struct cli_viewer){
		.request = request,
		.catalog.hides_addresses = request->export_file,
		.kallsyms = { .copy = request->kallsyms,
			      .vmlinux = request->live ? NULL : request->vmlinux },
		.end = KT_NEVER,
		.result = { .tally = &viewer->tally,
			    .catalog = &viewer->catalog,
			    .filter = &request->filter,
			    .baseline = request->baseline_result },
	};
	kt_tally_init(&viewer->tally);
	if (request->vmlinux && (request->live || request->kallsyms))
		kt_catalog_note(&viewer->catalog, "--vmlinux is not used: kernel names come from "
						  "kallsyms");
	return !request->live || !request->kallsyms || kt_kallsyms_load(&viewer->kallsyms, error);
}

void cli_viewer_deinit(struct cli_viewer *viewer)
{
	if (viewer->sink)
		viewer->request->command->sink->destroy(viewer);
	if (viewer->picture)
		viewer->request->command->picture->destroy(viewer->picture);
	kt_timehist_deinit(&viewer->timehist);
	kt_pipeline_deinit(&viewer->pipeline);
	kt_tally_clear(&viewer->tally);
	kt_kallsyms_deinit(&viewer->kallsyms);
	kt_catalog_deinit(&viewer->catalog);
}

static bool print_span(void *timehist, const struct kt_span *span)
{
	return kt_timehist_span(timehist, span);
}

static bool follow_sources(struct cli_viewer *viewer, const struct cli_source *source)
{
	viewer->result.sources = viewer->pipeline.sources =
		kt_sources_create(&viewer->catalog, &viewer->request->filter.cpus, source->start);
	return viewer->pipeline.sources;
}

/* A live line's affinity may have changed since it was first met. */
static bool complete_sources(struct cli_viewer *viewer)
{
	struct kt_catalog *catalog = &viewer->catalog;

	if (!kt_sources_settle(viewer->pipeline.sources, viewer->tally.end))
		return false;
	viewer->tally.lost[KT_LOSS_TABLE_FULL] += viewer->pipeline.sources->overflows;
	if (!kt_catalog_fact(catalog, KT_FACT_TRACED, KT_EDGE_CALLBACK))
		kt_catalog_note(catalog, "the recording does not tell of callbacks, IPIs' senders "
					 "or "
					 "NAPI polls; make it with ktoll record --causes");
	kt_vec_each(source, &viewer->pipeline.sources->all)
		if (viewer->request->live && source->is_device && source->arrivals &&
		    !kt_irqs_describe(catalog, &catalog->works.at[source->work]))
			return false;
	return true;
}

static bool open_picture(struct cli_viewer *viewer, uint64_t start,
			 struct kt_replay_options *replay, struct kt_profile_options *profile)
{
	const struct kt_picture *picture = viewer->request->command->picture;

	viewer->picture = picture->create(&viewer->request->page, &viewer->result, start);
	viewer->watcher = (struct kt_replay_watcher){ NULL, picture->on_blame, viewer->picture };
	replay->context = profile->context = viewer->picture;
	replay->on_span = picture->on_span;
	replay->watcher = picture->on_blame ? &viewer->watcher : NULL;
	replay->blames |= !!picture->on_blame;
	profile->on_count = picture->on_count;
	profile->naming.often = viewer->request->page.screen && viewer->request->live;
	return viewer->picture;
}

bool cli_viewer_open(struct cli_viewer *viewer, const struct cli_source *source,
		     struct kt_error *error)
{
	const struct cli_request *request = viewer->request;
	bool spans = !request->command->print && !request->command->picture;
	unsigned int by = request->page.by |
			  (request->command->labels_stacks ? KT_BY_THREAD | KT_BY_CGROUP : 0);
	struct kt_replay_options replay = { .tally = source->carried ? &viewer->tally : NULL,
					    .billed_cpus = source->carried ? &request->filter.cpus :
									     NULL,
					    .on_span = spans ? print_span : NULL,
					    .context = &viewer->timehist };
	struct kt_profile_options profile = {
		.sampling = source->sampling ? *source->sampling : (struct kt_sampling){ 0 },
		.filter = &request->filter,
		.catalog = &viewer->catalog,
		.kallsyms = &viewer->kallsyms,
		.carried = source->carried,
		.symfs = request->symfs,
		.max_frames = request->max_frames,
		.naming = { request->naming.mangled, request->naming.inlined, by & KT_BY_LINE,
			    by & KT_BY_ADDRESS },
		.keys = { by & (KT_BY_THREAD | KT_BY_PROCESS), by & KT_BY_CGROUP, false,
			  by & KT_BY_DATA_ADDRESS, request->page.branches },
	};

	replay.blames = source->carried && !(viewer->catalog.lacks & KT_LACKS_CGROUPS) && !spans &&
			(request->command->shows_cgroups ||
			 kt_is_about_cgroups(&request->page, &request->filter));
	profile.keys.data = profile.sampling.has_data_addresses &&
			    (!by || by & (KT_BY_DATA | KT_BY_DATA_ADDRESS));
	viewer->result.source = source->name;
	if (viewer->sink)
		return request->command->sink->begin(viewer, source->start, error);
	if ((request->command->picture &&
	     !open_picture(viewer, source->start, &replay, &profile)) ||
	    (request->command->shows_storms && source->has_edges &&
	     !follow_sources(viewer, source)) ||
	    !kt_pipeline_init(&viewer->pipeline, source->has_edges ? &replay : NULL,
			      source->sampling ? &profile : NULL))
		return kt_no_memory(error);
	viewer->result.profile = viewer->pipeline.profile;
	if (source->sampling)
		viewer->pipeline.profile->start = source->start;
	if (spans) {
		kt_timehist_init(&viewer->timehist, &request->page, &viewer->result,
				 request->least_ns);
		viewer->timehist.spans.start = source->start;
	}
	return true;
}

static void note_unseen_cgroup(struct cli_viewer *viewer)
{
	const struct kt_filter *filter = &viewer->request->filter;

	for (uint32_t cgroup = 0; cgroup < viewer->catalog.cgroups.strings.count; cgroup++)
		if (kt_filter_cgroup(filter, &viewer->catalog, cgroup))
			return;
	if (filter->cgroup && viewer->catalog.cgroups.strings.count)
		kt_catalog_note(&viewer->catalog,
				"nothing has run in the cgroup %s so far; top --by cgroup lists "
				"those in use",
				filter->cgroup);
}

bool cli_viewer_page(struct cli_viewer *viewer, struct kt_error *error)
{
	const struct cli_command *command = viewer->request->command;
	const struct kt_page *page = &viewer->request->page;
	const struct kt_result *baseline = viewer->result.baseline;
	struct kt_profile *profile = viewer->pipeline.profile;
	struct kt_output *file = viewer->request->export_file;

	note_unseen_cgroup(viewer);
	if (viewer->pages++ && page->format == KT_FORMAT_TEXT && !page->screen)
		fputc('\n', page->out);
	if (viewer->sink)
		return cli_viewer_flush(viewer, error) && command->sink->finish(viewer, error);
	if ((profile && !kt_profile_settle(profile, viewer->tally.end)) ||
	    (viewer->pipeline.sources && !complete_sources(viewer)))
		return kt_no_memory(error);
	if (profile && baseline && kt_profile_counterpart(profile, baseline->profile) == KT_NONE)
		return kt_fail(
			error,
			"%.200s has nothing to compare with %.200s%s; choose an event of both with "
			"-e",
			baseline->source,
			profile->options.sampling.events[kt_profile_first_event(profile)].name,
			profile->timed_event == KT_NONE ? "" : " and the time off the CPU");
	if (command->picture ? !command->picture->print(viewer->picture) :
	    command->print   ? !command->print(page, &viewer->result) :
			       !kt_timehist_end(&viewer->timehist))
		return kt_no_memory(error);
	if (viewer->pipeline.sources)
		kt_sources_reset(viewer->pipeline.sources, viewer->tally.end);
	if (page->format == KT_FORMAT_FOLDED || file) {
		kt_print_losses(stderr, "ktoll: ", &viewer->tally);
		kt_print_marks(stderr,
			       "ktoll: ", profile ? &profile->marks : &(struct kt_marks){ 0 });
	}
	return (!profile || kt_profile_reset(profile) || kt_no_memory(error)) &&
	       cli_viewer_flush(viewer, error) && (!file || kt_output_publish(file, error));
}

bool cli_viewer_flush(struct cli_viewer *viewer, struct kt_error *error)
{
	const struct kt_intern *notes = &viewer->catalog.notes;
	const struct kt_output *file = viewer->request->export_file;

	if (viewer->timehist.page)
		kt_emit_flush(&viewer->timehist.emit);
	if (!cli_flush(viewer->request->page.out, error))
		return false;
	if (file && !kt_output_room(file))
		return kt_fail(error, "the disk of %s is nearly full", file->path);
	for (; !viewer->request->page.screen && viewer->notes_told < notes->strings.count;
	     viewer->notes_told++)
		cli_say("note: %s", (const char *)kt_intern_at(notes, viewer->notes_told));
	return true;
}
