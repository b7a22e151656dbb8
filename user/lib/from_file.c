/* A recording as a reader's source. To go back in it, it is opened again. */
#include <errno.h>
#include <sys/stat.h>

#include "lib/reader.h"
#include "recording/source.h"

/* From this far on, our own index is quicker than reading. */
#define FAR KT_SECOND

struct source {
	struct kt_recording *recording;
	char *name;
	char *path; /* Absolute; or NULL if it can be read only once. */
	struct stat status;
	struct kt_patience patience;
	uint64_t uncut_events;
};

static bool blame(const struct source *source, struct kt_error *error)
{
	struct kt_error cause = *error;

	return kt_fail(error, "%.200s: %.300s", source->name, cause.text);
}

static void add_events(struct ktoll *reader, const struct kt_contents *contents)
{
	struct kt_schema *schema = reader->schema;
	const struct kt_file *file = contents->file;

	schema->host = contents->host ? kt_intern_text(&schema->catalog.texts, contents->host) :
					NULL;
	schema->other_layout.codec = file->attrs.none.codec;
	if (!file->attrs.none.codec.attr.use_clockid)
		schema->cycle_clock = file->cycle_clock;
	for (uint32_t number = 0; reader->wants & KTOLL_RECORDS && number < contents->event_count;
	     number++) {
		const struct kt_attr *attr = file->attrs.all.at[number];

		kt_schema_add_event(schema, &attr->codec, kt_attr_name(attr), attr->tracepoint,
				    file->formats.swap, reader->wants & KTOLL_STACKS);
	}
}

static bool check_contents(struct ktoll *reader, const struct kt_contents *contents,
			   struct kt_error *error)
{
	const struct source *source = reader->source;
	bool needs_edges = reader->wants & KTOLL_SPANS ||
			   (reader->wants & KTOLL_STATS && !(reader->wants & KTOLL_STACKS));
	char missing[256];

	if (reader->filter.cpus.end && !contents->has_cpus)
		return kt_fail(error, "its samples do not say which CPU they are of; record with "
				      "perf's --sample-cpu");
	if (!needs_edges || contents->classes & reader->filter.classes || reader->truncated)
		return true;
	return kt_fail(error,
		       "it lacks what spans and their statistics need: %s; record with ktoll "
		       "record",
		       kt_recording_missing(source->recording, reader->filter.classes, missing,
					    sizeof(missing)));
}

static bool start(struct ktoll *reader, const char *path, uint64_t time, struct kt_error *error)
{
	struct source *source = reader->source;
	struct kt_recording_plan plan = {
		reader->filter.classes,
		reader->wants & KTOLL_STACKS ? KT_ALL_SAMPLES : KT_NO_SAMPLES,
		.names_at_once = true,
		.records = reader->wants & KTOLL_RECORDS,
		.no_edges = !(reader->wants & (KTOLL_SPANS | KTOLL_STACKS | KTOLL_STATS)),
		.start = time
	};
	const struct kt_contents *contents;

	source->recording = kt_recording_open(path, &source->patience, &reader->schema->catalog,
					      &reader->kallsyms, error);
	if (!source->recording)
		return false;
	contents = kt_recording_contents(source->recording);
	reader->fd = contents->file->data.at[0].records.fd;
	reader->truncated = kt_recording_is_cut(source->recording);
	if (!check_contents(reader, contents, error) ||
	    !kt_recording_start(source->recording, &plan, error))
		return false;
	if (!reader->schema->listed)
		add_events(reader, contents);
	return kt_stages_init(reader,
			      &(struct kt_stages){ contents->classes,
						   contents->is_own && contents->classes,
						   contents->sampling, contents->carried }) ||
	       kt_no_memory(error);
}

static bool cut(struct ktoll *reader, struct kt_error *error)
{
	struct source *source = reader->source;
	struct kt_tally *tally = &reader->tally;

	source->uncut_events = 0;
	tally->start = MAX(tally->start, kt_recording_first_time(source->recording));
	tally->end = MAX(tally->start,
			 reader->ended ? kt_recording_last_time(source->recording) : reader->now);
	if (reader->pipeline.replay && !kt_replay_cut(reader->pipeline.replay))
		return kt_no_memory(error);
	kt_tally_move_losses(tally, reader->lost);
	/* This gives the spans that never ended, and again the loss that is counted by now. */
	if (reader->ended && !kt_recording_finish(source->recording, tally))
		return kt_no_memory(error);
	memset(tally->lost, 0, sizeof(tally->lost));
	return true;
}

/* At the end: some loss is told only there. */
static bool finish(struct ktoll *reader, struct kt_error *error)
{
	const struct source *source = reader->source;
	KT_CLEANUP(kt_tally_clear) struct kt_tally last;

	kt_tally_init(&last);
	reader->truncated = kt_recording_is_cut(source->recording);
	if (!kt_recording_finish(source->recording, &last))
		return kt_no_memory(error);
	kt_tally_move_losses(&last, reader->tally.lost);
	reader->ended = true;
	return !(reader->wants & KT_WANTS_TALLY) || cut(reader, error);
}

static int fill(struct ktoll *reader, uint64_t deadline, struct kt_error *error)
{
	struct source *source = reader->source;
	size_t count = 0;

	(void)deadline;
	reader->at = reader->end = NULL;
	if (reader->wants & KTOLL_STATS && source->uncut_events > KT_EVENTS_A_CUT &&
	    !cut(reader, error))
		return KTOLL_ERROR_FAILED;
	if (!kt_recording_read(source->recording, &reader->at, &count, error) ||
	    (!count && !finish(reader, error))) {
		reader->at = NULL;
		return blame(source, error), KTOLL_ERROR_FAILED;
	}
	reader->end = count ? reader->at + count : reader->at;
	source->uncut_events += count;
	return count ? KTOLL_OK : KTOLL_END;
}

static void close_recording(struct ktoll *reader)
{
	struct source *source = reader->source;
	const char *copy = reader->kallsyms.copy;

	kt_recording_close(source->recording);
	source->recording = NULL;
	kt_kallsyms_deinit(&reader->kallsyms);
	reader->kallsyms = (struct kt_kallsyms){ copy };
	reader->fd = -1;
}

static bool is_unchanged(const struct source *source)
{
	struct stat status;

	return !stat(source->path, &status) && status.st_dev == source->status.st_dev &&
	       status.st_ino == source->status.st_ino && status.st_size == source->status.st_size &&
	       !memcmp(&status.st_mtim, &source->status.st_mtim, sizeof(status.st_mtim));
}

static int seek(struct ktoll *reader, uint64_t time, struct kt_error *error)
{
	struct source *source = reader->source;
	uint64_t place = MAX(reader->now, reader->from);
	bool can_reopen = source->path && is_unchanged(source);

	if (time > place &&
	    !(can_reopen && kt_recording_contents(source->recording)->is_own && time - place > FAR))
		return KTOLL_OK;
	if (!can_reopen) {
		kt_error_set(error, source->path ? "it has changed since it was opened, so a seek "
						   "cannot go back" :
						   "it can be read only once, so a seek cannot go "
						   "back; save it to a file");
		return blame(source, error), KTOLL_ERROR_USAGE;
	}
	kt_stages_deinit(reader);
	close_recording(reader);
	reader->now = reader->ended = 0;
	return start(reader, source->path, time, error) || blame(source, error) ?
		       KTOLL_OK :
		       KTOLL_ERROR_FAILED;
}

static void destroy(struct ktoll *reader)
{
	struct source *source = reader->source;

	close_recording(reader);
	free(source->name);
	free(source->path);
	free(source);
}

bool kt_reader_open_file(struct ktoll *reader, const char *path,
			 const struct ktoll_options *options, struct ktoll_error *error)
{
	static const struct kt_origin origin = { fill, cut, destroy, seek };
	struct source *source = reader->source = calloc(1, sizeof(*source));
	bool is_stdin = !strcmp(path, "-");
	struct kt_error cause;

	reader->origin = source ? &origin : NULL;
	if (!source || !(source->name = strdup(is_stdin ? "stdin" : path)))
		return !kt_refuse(error, KTOLL_ERROR_FAILED, "out of memory");
	source->patience = (struct kt_patience){ options->interrupted, options->context };
	if (!is_stdin && !stat(path, &source->status) &&
	    (S_ISREG(source->status.st_mode) || S_ISDIR(source->status.st_mode)))
		source->path = realpath(path, NULL);
	if (start(reader, path, 0, &cause))
		return true;
	blame(source, &cause);
	kt_refuse(error, KTOLL_ERROR_FAILED, cause.text);
	error->number = !is_stdin && eaccess(path, R_OK) ? errno : 0;
	return false;
}
