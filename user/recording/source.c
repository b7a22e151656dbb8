#include <inttypes.h>
#include <sys/stat.h>

#include "capture/oracle.h"
#include "perfdata/events.h"
#include "recording/embedded.h"
#include "recording/intake.h"

static const char *text_feature(struct kt_file *file, unsigned int feature)
{
	struct kt_cursor cursor = kt_file_feature(file, feature);
	const char *text = kt_cursor_sized_text(&cursor);

	return *text ? text : NULL;
}

/* Tools disagree on which comes first of the CPUs that are there and those that are online. */
static uint32_t count_cpus(struct kt_file *file)
{
	struct kt_cursor cursor = kt_file_feature(file, KT_FEATURE_NRCPUS);
	uint32_t first = kt_cursor_u32(&cursor), second = kt_cursor_u32(&cursor);

	return MAX(first, second);
}

static void learn_boot(struct kt_recording *recording)
{
	struct kt_file *file = recording->file;
	const struct kt_build_id *id = kt_file_build_id(file, KT_KERNEL_MAP);
	struct kt_boot *boot = &recording->boot;
	struct stat status;

	boot->host = text_feature(file, KT_FEATURE_HOSTNAME);
	boot->release = text_feature(file, KT_FEATURE_OSRELEASE);
	boot->written = fstat(file->data.at[0].records.fd, &status) ? 0 : status.st_mtime;
	if (id)
		boot->build_id = *id;
	recording->kallsyms->boot = boot;
	recording->kallsyms->carried_copy = kt_buffer_bytes(&file->kallsyms);
}

static bool open_own(struct kt_recording *recording, const struct kt_attr *of_batches,
		     struct kt_error *error)
{
	const struct perf_event_attr *samples = &recording->file->attrs.all.at[0]->codec.attr,
				     *batches = &of_batches->codec.attr;
	unsigned int traits = kt_batch_traits(batches);

	if (kt_batch_version(batches) > KT_FORMAT_VERSION)
		return kt_fail(error,
			       "it has format version %u, and this ktoll reads up to %d; get a "
			       "newer one",
			       kt_batch_version(batches), KT_FORMAT_VERSION);
	if ((samples->freq && samples->sample_freq - 1 >= KT_SECOND) || recording->file->swap)
		return kt_fail(error, "at byte %d: its events are not those that ktoll records",
			       KT_FILE_HEADER_SIZE);
	recording->batches = recording->contents.event_count = of_batches->number;
	recording->contents.is_own = true;
	recording->sampling = (struct kt_sampling){ .grid_ns = traits & KT_TRAIT_THINNED ?
								       0 :
								       kt_grid_of(samples),
						    .of_command = traits & KT_TRAIT_FOLLOWED };
	recording->catalog->lacks = traits & KT_TRAIT_LACKS;
	recording->contents.has_cpus = recording->contents.has_times = true;
	recording->contents.has_cgroups = !(traits & KT_TRAIT_NO_EDGES);
	recording->contents.has_command = traits & KT_TRAIT_COMMAND;
	recording->contents.classes = traits & KT_TRAIT_NO_EDGES ? 0 : KT_BIT(KT_CLASSES) - 1;
	/* The callers in copies of stacks were not known when it was made. */
	recording->carried.whole = !(samples->sample_type & PERF_SAMPLE_STACK_USER);
	recording->own = kt_own_create(recording->catalog, &recording->carried, &recording->merge);
	return recording->own || kt_no_memory(error);
}

static bool open_foreign(struct kt_recording *recording, struct kt_error *error)
{
	const struct kt_attrs *attrs = &recording->file->attrs;

	if (!kt_taps_init(&recording->taps, recording->file, recording->catalog,
			  &recording->merge) ||
	    (recording->taps.classes && !kt_follower_init(&recording->follower, &recording->taps)))
		return kt_no_memory(error);
	recording->sampling.foreign = true;
	recording->contents.classes = recording->taps.classes;
	recording->in_file_order = !recording->taps.classes &&
				   !attrs->none.codec.attr.sample_id_all;
	kt_vec_each(attr, &attrs->all) {
		recording->contents.has_times |= (*attr)->codec.time_at != 0;
		recording->contents.has_cpus |= (*attr)->codec.cpu_at != 0;
		if ((*attr)->codec.attr.type == PERF_TYPE_TRACEPOINT &&
		    !recording->file->formats.all.count && kt_file_cut(recording->file))
			kt_catalog_note(recording->catalog, "the tracepoints' formats were to come "
							    "at the end, and their samples cannot "
							    "be read without them");
	}
	return true;
}

struct kt_recording *kt_recording_open(const char *path, const struct kt_patience *patience,
				       struct kt_catalog *catalog, struct kt_kallsyms *kallsyms,
				       struct kt_error *error)
{
	struct kt_recording *recording = calloc(1, sizeof(*recording));
	const struct kt_attrs *attrs;

	if (!recording) {
		(void)kt_no_memory(error);
		return NULL;
	}
	recording->catalog = catalog;
	recording->kallsyms = kallsyms;
	recording->first = KT_NEVER;
	recording->batches = KT_NONE;
	recording->file = kt_file_open(path, patience, error);
	if (recording->file &&
	    (kt_order_init(&recording->order, recording->file) || kt_no_memory(error))) {
		attrs = &recording->file->attrs;
		learn_boot(recording);
		recording->contents.file = recording->file;
		recording->contents.host = recording->boot.host;
		recording->contents.event_count = attrs->all.count;
		recording->contents.cpus = count_cpus(recording->file);
		if (attrs->all.count > 1 &&
				    kt_batch_version(
					    &attrs->all.at[attrs->all.count - 1]->codec.attr) ?
			    open_own(recording, attrs->all.at[attrs->all.count - 1], error) :
			    open_foreign(recording, error))
			return recording;
	}
	kt_recording_close(recording);
	return NULL;
}

void kt_recording_close(struct kt_recording *recording)
{
	if (!recording)
		return;
	kt_kallsyms_wait(recording->kallsyms);
	recording->kallsyms->boot = NULL;
	kt_oracle_close(recording->oracle);
	kt_follower_deinit(&recording->follower);
	kt_taps_deinit(&recording->taps);
	kt_own_destroy(recording->own);
	kt_order_deinit(&recording->order);
	kt_merge_deinit(&recording->merge);
	kt_shelf_deinit(&recording->shelf);
	kt_vec_free(&recording->events);
	kt_vec_free(&recording->sampled_as);
	kt_map_clear(&recording->last_counts);
	kt_stack_table_deinit(&recording->stacks);
	kt_carried_deinit(&recording->carried);
	kt_boot_deinit(&recording->boot);
	kt_file_close(recording->file);
	free(recording);
}

const struct kt_contents *kt_recording_contents(const struct kt_recording *recording)
{
	return &recording->contents;
}

const char *kt_recording_missing(const struct kt_recording *recording, unsigned int classes,
				 char *out, size_t size)
{
	if (!recording->own)
		return kt_taps_missing(&recording->taps, classes, out, size);
	snprintf(out, size, "the edges of kernel work");
	return out;
}

static bool has_own_symbols(const struct kt_recording *recording)
{
	return recording->kallsyms->copy || recording->kallsyms->vmlinux;
}

bool kt_recording_start(struct kt_recording *recording, const struct kt_recording_plan *plan,
			struct kt_error *error)
{
	recording->plan = *plan;
	recording->contents.carried = &recording->carried;
	if (plan->no_edges)
		recording->taps.classes = 0;
	kt_vec_each(tap, &recording->taps.by_attr)
		tap->on &= recording->taps.classes != 0;
	if (!kt_choose_samples(recording, error))
		return false;
	if (recording->contents.sampling &&
	    (!kt_embedded_read(&recording->carried, recording->file, error) ||
	     !kt_stack_table_read(&recording->stacks, recording->file, error)))
		return false;
	if (recording->own)
		kt_own_seek(recording->own, recording->file, plan->start);
	else if (recording->taps.classes)
		kt_taps_note_missing(&recording->taps, plan->classes);
	return true;
}

static bool shows_functions(const struct kt_recording *recording)
{
	return !recording->own && recording->taps.functions.count &&
	       recording->plan.classes & (KT_BIT(KT_CLASS_TASKLET) | KT_BIT(KT_CLASS_WORKQUEUE));
}

static bool has_oracle(struct kt_recording *recording)
{
	if (recording->plan.may_load_bpf && recording->boot.mark_address) {
		recording->plan.may_load_bpf = false;
		if (kt_kallsyms_are_the_running_kernels(recording->kallsyms))
			recording->oracle = kt_oracle_open();
	}
	return recording->oracle;
}

static const char *name_function(struct kt_recording *recording, uint64_t address)
{
	if (has_oracle(recording))
		return kt_oracle_ask(recording->oracle, &recording->boot, address);
	kt_kallsyms_load_or_note(recording->kallsyms, recording->catalog);
	return kt_symtab_find_start(&recording->kallsyms->table, address);
}

bool kt_recording_name(struct kt_recording *recording, struct kt_error *error)
{
	struct kt_catalog *catalog = recording->catalog;
	const struct kt_carried_table *carried;

	if (has_own_symbols(recording) && !kt_kallsyms_load(recording->kallsyms, error))
		return false;
	if (!shows_functions(recording) || recording->named == catalog->works.count)
		return true;
	carried = kt_carried_find(&recording->carried,
				  &(struct kt_object){ .path = KT_KERNEL_OBJECT });
	for (; recording->named < catalog->works.count; recording->named++) {
		struct kt_work *work = &catalog->works.at[recording->named];
		const char *name =
			carried ? kt_symtab_find_start(&carried->symbols, work->function) : NULL;

		if (!work->function)
			continue;
		name = name ?: name_function(recording, work->function);
		work->name = (name ? kt_intern_text(&catalog->texts, name) : NULL) ?: work->name;
	}
	return true;
}

static bool take(struct kt_recording *recording, struct kt_event **events, size_t *count,
		 struct kt_error *error)
{
	if (recording->own && kt_own_has_edges(recording->own))
		return kt_own_take(recording->own, events, count, error) ||
		       kt_file_blame(recording->file->data.at, NULL, error);
	*count = kt_merge_take(&recording->merge, recording->order.complete, events);
	if (!*count || !recording->taps.classes)
		return true;
	/* Rings that were overwritten each start at a time of their own. */
	recording->follower.start =
		recording->file->attrs.none.codec.attr.write_backward ? 0 : recording->first;
	return (kt_follower_follow(&recording->follower, events, count) || kt_no_memory(error)) &&
	       (!recording->plan.names_at_once || kt_recording_name(recording, error));
}

bool kt_recording_read(struct kt_recording *recording, const struct kt_event **events,
		       size_t *count, struct kt_error *error)
{
	struct kt_event *taken = NULL;

	while (take(recording, &taken, count, error)) {
		bool is_dry = !kt_merge_has(&recording->merge, recording->order.complete);

		if (!*count && recording->done && is_dry && recording->taps.classes &&
		    kt_file_cut(recording->file))
			kt_follower_close(&recording->follower, &taken, count);
		*events = taken;
		if (*count || (recording->done && is_dry))
			return true;
		if (is_dry && !kt_intake(recording, error))
			return false;
		if (recording->has_samples && recording->boot.mark_address &&
		    (has_own_symbols(recording) ||
		     (recording->has_kernel_frames && !recording->own) ||
		     (shows_functions(recording) && !has_oracle(recording))))
			kt_kallsyms_read_ahead(recording->kallsyms);
	}
	return false;
}

uint64_t kt_recording_first_time(const struct kt_recording *recording)
{
	if (recording->own && recording->own->start)
		return recording->own->start;
	return recording->first == KT_NEVER ? 0 : recording->first;
}

uint64_t kt_recording_last_time(const struct kt_recording *recording)
{
	if (!recording->own)
		return recording->last;
	return recording->own->ended ? recording->own->end : recording->own->whole;
}

bool kt_recording_is_cut(struct kt_recording *recording)
{
	const struct kt_records *records = &recording->file->data.at[0].records;
	uint64_t cut = kt_file_cut(recording->file);

	if (!cut && recording->done && recording->own && !recording->own->ended)
		cut = records->next_read;
	if (cut)
		kt_catalog_note(recording->catalog, KT_CUT_SHORT, cut);
	return cut;
}

bool kt_recording_finish(struct kt_recording *recording, struct kt_tally *tally)
{
	tally->lost[recording->taps.classes ? KT_LOSS_RING_FULL : KT_LOSS_SAMPLE_RING_FULL] +=
		recording->lost_in_totals -
		MIN(recording->lost_in_totals, recording->lost_in_records);
	if (recording->unknown_records)
		kt_catalog_note(recording->catalog,
				"%" PRIu64 " records of unknown types were skipped; dump --stats "
				"lists them",
				recording->unknown_records);
	if (recording->stray_samples)
		kt_catalog_note(recording->catalog,
				"%" PRIu64 " samples of events that the recording does not list "
				"were skipped",
				recording->stray_samples);
	if (!recording->own || !recording->own->ended || tally->end < recording->own->end)
		return true;
	tally->unfinished.count = 0;
	kt_vec_each(open, &recording->own->unfinished)
		if (!kt_vec_push(&tally->unfinished, *open))
			return false;
	return true;
}
