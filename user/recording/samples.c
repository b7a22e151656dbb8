#include "recording/samples.h"

#include "analysis/sampled.h"
#include "perfdata/events.h"

void kt_sample_keeper_init(struct kt_sample_keeper *keeper, const struct kt_filter *filter,
			   struct kt_catalog *catalog, const struct kt_replay *replay,
			   const char *symfs)
{
	*keeper = (struct kt_sample_keeper){ filter, replay,
					     .frames = { &keeper->binaries, .catalog = catalog },
					     .sleepers = KT_MAP_OF(struct kt_sleeper) };
	kt_binaries_init(&keeper->binaries, NULL, NULL, symfs);
}

void kt_sample_keeper_deinit(struct kt_sample_keeper *keeper)
{
	kt_frames_deinit(&keeper->frames);
	kt_binaries_deinit(&keeper->binaries);
	kt_vec_free(&keeper->listed);
	kt_vec_free(&keeper->sums);
	kt_map_clear(&keeper->sleepers);
}

struct perf_event_attr kt_sample_keeper_attr(const struct kt_sampler *sampler,
					     const struct kt_feed *feed, size_t number)
{
	struct perf_event_attr attr = feed->layouts.at[number].given.attr;

	/* A recording has one counter for all CPUs and threads. */
	attr.inherit &= !(attr.sample_type & PERF_SAMPLE_READ);
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = !number;
	attr.mmap_data = sampler->tracker.attr.mmap_data;
	return attr;
}

static bool add_places(struct kt_sample_keeper *keeper, const struct kt_sample *sample)
{
	uint32_t numbers[KT_RECORD_WORDS + 2];

	for (uint32_t i = 0; i < sample->branch_count; i++)
		if (!kt_frames_of_branch(&keeper->frames, sample->pid, &sample->branches[i],
					 numbers))
			return false;
	return kt_frames_of_sample(&keeper->frames, sample, sample->frames, numbers);
}

/* A stack that is still to be unwound may lead to any of them, and its reader needs their build
 * ids. */
static bool add_all_objects(struct kt_sample_keeper *keeper, uint32_t pid)
{
	const struct kt_process *process = kt_tasks_process(&keeper->binaries.tasks, pid);
	uint32_t numbers[2];

	for (size_t i = 0; process && i < process->regions.count; i++)
		if (!process->regions.at[i].is_data &&
		    !kt_frames_of_branch(&keeper->frames, pid,
					 &(struct kt_branch){ process->regions.at[i].start },
					 numbers))
			return false;
	return true;
}

/* Readers take a counter's gain from one sample to the next, so it must not span any left out. */
static bool sum_counters(struct kt_sample_keeper *keeper, const struct kt_codec *codec,
			 struct kt_bytes values)
{
	struct kt_counter counter;

	for (size_t i = 0; values.size && kt_record_counter(codec, values, i, &counter); i++) {
		uint64_t *sum = kt_vec_reach(&keeper->sums, counter.id);

		if (!sum)
			return false;
		counter.value = *sum += counter.value;
		kt_record_set_counter(codec, (char *)values.at, i, &counter);
	}
	return true;
}

/* A thread on its way out never comes back from its last switch. */
static bool add_sleeper(struct kt_sample_keeper *keeper, const struct kt_sample *sample)
{
	struct kt_sleeper *sleeper;

	if (sample->tid == KT_NONE || kt_tasks_has_exited(&keeper->binaries.tasks, sample->tid))
		return true;
	sleeper = kt_map_get(&keeper->sleepers, sample->tid);
	if (sleeper)
		*sleeper = (struct kt_sleeper){ sample->pid, sample->tid };
	return sleeper;
}

static bool add_sample(struct kt_sample_keeper *keeper, struct kt_chunk *chunk,
		       const struct kt_event *event, const char *bytes,
		       const struct kt_record *record)
{
	const struct kt_sample *sample = event->sample;
	struct kt_sampled_thread thread = kt_sampled_thread(keeper->replay, &keeper->binaries.tasks,
							    keeper->sampling, event->cpu, sample);
	uint32_t number = kt_record_number(bytes);

	if (!kt_filter_sampled(keeper->filter, keeper->frames.catalog, &thread))
		return true;
	if (keeper->sampling->events[number].role == KT_ROLE_OFF_CPU) {
		if (!sample->tid)
			return true;
		if (!add_sleeper(keeper, sample))
			return false;
	}
	if (!sum_counters(keeper, &keeper->feed->layouts.at[number].given, record->sample.values))
		return false;
	kt_marks_count(&keeper->totals.marks, sample);
	kt_buffer_add(&chunk->samples, bytes, kt_record_size(bytes, false));
	return add_places(keeper, sample) &&
	       (!sample->copy || add_all_objects(keeper, sample->pid));
}

bool kt_sample_keeper_add(struct kt_sample_keeper *keeper, struct kt_chunk *chunk,
			  const struct kt_event *whole, bool in_window)
{
	const char *bytes = whole->detail;
	const struct kt_codec *codec = &keeper->feed->layouts.at[kt_record_number(bytes)].given;
	KT_CLEANUP(kt_event_free) struct kt_event event = { 0 };
	struct kt_record record;
	struct kt_error ignored;
	enum kt_made made = kt_record_decode(codec, bytes, &record, &ignored) ?
				    kt_record_event(codec, &record, &event) :
				    KT_MADE_NO_MEMORY;

	if (made == KT_MADE_NO_MEMORY)
		return false;
	if (made == KT_MADE && !kt_binaries_event(&keeper->binaries, &event))
		return false;
	/* Files are checked against this time, which must be of our clock. */
	keeper->binaries.now = whole->time;
	if (record.type == PERF_RECORD_SAMPLE)
		return !in_window || add_sample(keeper, chunk, &event, bytes, &record);
	if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		if (made == KT_MADE && kt_map_find(&keeper->sleepers, event.id))
			kt_buffer_add(&chunk->samples, bytes, kt_record_size(bytes, false));
		if (made == KT_MADE)
			kt_map_remove(&keeper->sleepers, event.id);
		return true;
	}
	if (event.type == KT_EVENT_LOST)
		keeper->totals.lost[event.arg] += event.id;
	if (record.type == PERF_RECORD_LOST)
		kt_map_clear(&keeper->sleepers);
	if (event.type == KT_EVENT_EXIT)
		kt_map_remove(&keeper->sleepers, event.task->tid);
	if (event.type == KT_EVENT_MAPPING)
		record.body.generation = event.mapping->generation;
	chunk->kernel_changed |= event.type == KT_EVENT_KERNEL_CODE;
	kt_record_encode(codec, &record, &chunk->tasks);
	return true;
}

static bool list_object(struct kt_sample_keeper *keeper, struct kt_chunk *chunk, uint32_t number)
{
	uint64_t *listed = kt_vec_reach(&keeper->listed, number);
	struct kt_hit_object hit;

	if (!listed || *listed > keeper->forgotten)
		return listed;
	*listed = keeper->chunks;
	hit = (struct kt_hit_object){ number, *kt_tasks_object(&keeper->binaries.tasks, number),
				      keeper->binaries.opened.at[number] };
	hit.object.path = kt_intern_text(&chunk->paths, hit.object.path);
	return hit.object.path && kt_vec_push(&chunk->objects, hit);
}

bool kt_sample_keeper_seal(struct kt_sample_keeper *keeper, struct kt_chunk *chunk)
{
	keeper->chunks++;
	chunk->totals = keeper->totals;
	if (keeper->binaries.out_of_descriptors)
		kt_catalog_note(keeper->frames.catalog, KT_OUT_OF_DESCRIPTORS);
	for (; keeper->places < keeper->frames.places.strings.count; keeper->places++) {
		const struct kt_place *place = kt_frames_place(&keeper->frames, keeper->places);

		if (!kt_vec_push(&chunk->places, *place) ||
		    (place->space >= 0 && !list_object(keeper, chunk, place->space)))
			return false;
	}
	return true;
}

bool kt_sample_keeper_part(struct kt_sample_keeper *keeper, struct kt_chunk *chunk)
{
	struct kt_frames fresh = { &keeper->binaries, .catalog = keeper->frames.catalog };

	kt_frames_deinit(&keeper->frames);
	keeper->frames = fresh;
	keeper->places = 0;
	keeper->forgotten = keeper->chunks;
	kt_vec_each(sum, &keeper->sums)
		if (!kt_vec_push(&chunk->leavings.sums, *sum))
			return false;
	kt_map_each(struct kt_sleeper, sleeper, &keeper->sleepers)
		if (!kt_vec_push(&chunk->leavings.sleepers, *sleeper))
			return false;
	return true;
}

/* Every object that was opened has been listed. Compaction keeps their order. */
bool kt_sample_keeper_sweep(struct kt_sample_keeper *keeper, uint64_t chunks)
{
	KT_AUTO_FREE uint32_t *numbers = kt_tasks_keep_none(&keeper->binaries.tasks);
	size_t count = keeper->listed.count;

	if (!numbers)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct kt_opened *opened = &keeper->binaries.opened.at[i];

		if (opened->tried && keeper->listed.at[i] + chunks > keeper->chunks) {
			numbers[i] = 0;
		} else if (opened->tried) {
			kt_binary_deinit(&opened->binary);
			kt_jit_source_deinit(&opened->jit);
			*opened = (struct kt_opened){ 0 };
		}
	}
	if (!kt_tasks_compact(&keeper->binaries.tasks, numbers))
		return false;
	keeper->listed.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == KT_NONE)
			continue;
		keeper->binaries.opened.at[numbers[i]] = keeper->binaries.opened.at[i];
		keeper->listed.at[keeper->listed.count++] = keeper->listed.at[i];
	}
	keeper->binaries.opened.count = keeper->listed.count;
	return true;
}
