#include "export/timeline.h"

#include "export/outliers.h"

#define FIRST_SHIFT 10
#define LOAD_STEPS 32768
#define LOAD_CELLS (1 << 17)
#define LOAD_UNIT 1000
/* Columns of time, and rows of half an octave. */
#define HEAT_COLUMNS 512
#define HEAT_BUCKETS 4
#define HEAT_ROWS (KT_BUCKETS / HEAT_BUCKETS)
#define SAMPLES_MAX 400000

struct kt_timeline {
	const struct kt_result *result;
	uint64_t start; /* As it was given. */
	struct kt_slices slices;
	struct kt_outliers outliers;
	KT_VEC(uint8_t) classes; /* By work: 0 until it is known, 1 if filtered out, or plus two. */
	uint32_t heat_shift;
	uint64_t heat[HEAT_COLUMNS][KT_CLASSES][KT_MEASURES][HEAT_ROWS];
	KT_VEC(struct kt_counted) samples;
	uint64_t stride; /* One sample in this many is kept. */
	uint64_t seed;
};

static bool on_slice(void *context, const struct kt_slice *slice, uint64_t end)
{
	struct kt_timeline *timeline = context;

	return !end || kt_outliers_add(&timeline->outliers, slice, end);
}

struct kt_timeline *kt_timeline_create(const struct kt_result *result, uint64_t start)
{
	struct kt_timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return NULL;
	timeline->result = result;
	timeline->slices = (struct kt_slices){ result->catalog,
					       result->filter,
					       result->tally,
					       start,
					       { FIRST_SHIFT, LOAD_STEPS, LOAD_CELLS },
					       on_slice,
					       timeline };
	timeline->start = start;
	timeline->stride = 1;
	return timeline;
}

void kt_timeline_destroy(struct kt_timeline *timeline)
{
	if (!timeline)
		return;
	kt_slices_deinit(&timeline->slices);
	kt_outliers_deinit(&timeline->outliers);
	kt_vec_free(&timeline->classes);
	kt_vec_free(&timeline->samples);
	free(timeline);
}

bool kt_timeline_event(struct kt_timeline *timeline, const struct kt_replay *replay,
		       const struct kt_event *event)
{
	return kt_slices_event(&timeline->slices, replay, event);
}

static __attribute__((noinline)) void widen_heat(struct kt_timeline *timeline, uint64_t time)
{
	enum { CELLS = sizeof(*timeline->heat) / sizeof(uint64_t) };
	uint64_t(*columns)[CELLS] = (void *)timeline->heat;
	uint32_t shift = 0;

	while (time >> timeline->heat_shift >> shift >= HEAT_COLUMNS)
		shift++;
	timeline->heat_shift += shift;
	for (uint64_t column = 1; shift && column < HEAT_COLUMNS; column++)
		for (int i = 0; i < CELLS; i++) {
			columns[column >> shift][i] += columns[column][i];
			columns[column][i] = 0;
		}
}

static uint8_t class_of(const struct kt_result *result, const struct kt_span *span)
{
	const struct kt_thread_reading *thread = &span->thread->reading;
	const struct kt_filter *filter = result->filter;
	const struct kt_work *work;

	if (span->work == KT_DOING_TASK)
		return filter->classes & KT_BIT(KT_CLASS_SCHED) &&
				       !(result->catalog->lacks & KT_LACKS_SWITCHES) &&
				       kt_filter_name(filter, thread->id.comm) &&
				       kt_filter_thread(filter, result->catalog, &thread->id,
							thread->cgroup) ?
			       KT_CLASS_SCHED + 2 :
			       1;
	work = &result->catalog->works.at[span->work];
	return kt_filter_work(filter, work) ? kt_form_class(work->form) + 2 : 1;
}

bool kt_timeline_span(struct kt_timeline *timeline, const struct kt_span *span)
{
	const struct kt_result *result = timeline->result;
	uint64_t start = timeline->slices.started ? timeline->slices.start : span->end;
	uint8_t of_task = 0, *class = span->work == KT_DOING_TASK ?
					      &of_task :
					      kt_vec_reach(&timeline->classes, span->work);
	uint64_t(*cells)[HEAT_ROWS];

	if (!class)
		return false;
	*class = *class ?: class_of(result, span);
	if (*class < 2 || span->end < timeline->start ||
	    !kt_cpus_select(&result->filter->cpus, span->cpu))
		return true;
	start = MIN(start, span->end);
	if (KT_RARELY((span->end - start) >> timeline->heat_shift >= HEAT_COLUMNS))
		widen_heat(timeline, span->end - start);
	cells = timeline->heat[(span->end - start) >> timeline->heat_shift][*class - 2];
	cells[KT_RUN][kt_bucket(kt_elapsed(span->begin, span->end)) / HEAT_BUCKETS]++;
	if (span->wait_ns != KT_UNKNOWN)
		timeline->heat[kt_elapsed(start, span->begin) >> timeline->heat_shift &
			       (HEAT_COLUMNS - 1)][*class - 2][KT_WAIT]
			      [kt_bucket(span->wait_ns) / HEAT_BUCKETS]++;
	return true;
}

/* By lot, since CPUs take their samples in turn. */
static bool is_drawn(struct kt_timeline *timeline, uint64_t one_in)
{
	return nrand48((unsigned short *)&timeline->seed) / 256 % one_in == 0;
}

bool kt_timeline_count(struct kt_timeline *timeline, const struct kt_counted *counted)
{
	size_t count = 0;

	if (timeline->samples.count == SAMPLES_MAX) {
		kt_vec_each(sample, &timeline->samples)
			if (is_drawn(timeline, 2))
				timeline->samples.at[count++] = *sample;
		timeline->samples.count = count;
		timeline->stride *= 2;
	}
	return !is_drawn(timeline, timeline->stride) || kt_vec_push(&timeline->samples, *counted);
}

/* Only the subjects that have a slice are listed, in the order of their first. */
static bool emit_slices(struct kt_timeline *timeline, struct kt_emit *emit)
{
	const struct kt_slices *slices = &timeline->slices;
	KT_AUTO_FREE uint32_t *numbers =
		calloc(slices->subjects.strings.count + 1, sizeof(*numbers));
	const struct kt_slice *lane = NULL;
	char title[KT_TITLE_MAX];
	uint32_t count = 0;
	uint64_t time = 0;

	if (!numbers)
		return false;
	kt_emit_pair(emit, "slices", timeline->outliers.seen);
	kt_emit_array(emit, "subjects");
	kt_vec_each(ended, &timeline->outliers.kept) {
		uint32_t subject = ended->slice.subject;
		enum kt_class class = kt_subject_class(slices, subject);

		if (numbers[subject])
			continue;
		numbers[subject] = ++count;
		kt_emit_name(emit, class < KT_CLASSES ? kt_class_name(class) : "loss");
		kt_emit_name(emit, kt_subject_name(slices, subject, title));
		kt_emit_element(emit, kt_subject(slices, subject)->tid);
	}
	kt_emit_close(emit, ']');
	kt_emit_array(emit, "lanes");
	kt_vec_each(ended, &timeline->outliers.kept) {
		const struct kt_slice *slice = &ended->slice;

		if (!lane || lane->cpu != slice->cpu || lane->depth != slice->depth) {
			kt_emit_plain(emit, lane ? "]," : "");
			kt_emit_open(emit, '[');
			kt_emit_element(emit, slice->cpu);
			kt_emit_element(emit, slice->depth);
			lane = slice;
			time = slices->start;
		}
		kt_emit_element(emit, kt_elapsed(time, slice->begin));
		kt_emit_element(emit, ended->end - slice->begin);
		kt_emit_element(emit, numbers[slice->subject] - 1);
		kt_emit_element(emit, slice->wait_ns + 1);
		time = ended->end;
	}
	kt_emit_plain(emit, lane ? "]" : "");
	kt_emit_close(emit, ']');
	return true;
}

static void emit_loads(const struct kt_slices *slices, struct kt_emit *emit)
{
	double step_ns = ldexp(1, (int)slices->loads.shift);

	kt_emit_pair(emit, "load_ns", 1ULL << slices->loads.shift);
	kt_emit_array(emit, "loads");
	kt_vec_each(cpu, &slices->cpus) {
		kt_emit_item(emit);
		kt_emit_open(emit, '[');
		kt_vec_each(load, &cpu->loads)
			for (int i = 0; i < KT_COLUMN_IDLE; i++)
				kt_emit_element(emit,
						llround((double)load->ns[i] * LOAD_UNIT / step_ns));
		kt_emit_close(emit, ']');
	}
	kt_emit_close(emit, ']');
}

static void emit_heat(const struct kt_timeline *timeline, struct kt_emit *emit)
{
	kt_emit_pair(emit, "heat_ns", 1ULL << timeline->heat_shift);
	kt_emit_array(emit, "heat_floors");
	for (uint32_t row = 0; row <= HEAT_ROWS; row++)
		kt_emit_element(emit, kt_bucket_floor(row * HEAT_BUCKETS));
	kt_emit_close(emit, ']');
	kt_emit_array(emit, "heat");
	for (int map = 0; map < KT_CLASSES * KT_MEASURES; map++) {
		kt_emit_item(emit);
		kt_emit_open(emit, '[');
		kt_emit_name(emit, kt_class_name(map / KT_MEASURES));
		kt_emit_name(emit, map % KT_MEASURES == KT_RUN ? "run" : "wait");
		for (int cell = 0, last = 0; cell < HEAT_COLUMNS * HEAT_ROWS; cell++) {
			uint64_t count = timeline->heat[cell / HEAT_ROWS][map / KT_MEASURES]
						       [map % KT_MEASURES][cell % HEAT_ROWS];

			if (!count)
				continue;
			kt_emit_element(emit, cell - last);
			kt_emit_element(emit, count);
			last = cell;
		}
		kt_emit_close(emit, ']');
	}
	kt_emit_close(emit, ']');
}

static int by_time(const void *a, const void *b)
{
	return KT_ORDER(((const struct kt_counted *)a)->time, ((const struct kt_counted *)b)->time);
}

static void emit_samples(struct kt_timeline *timeline, struct kt_emit *emit)
{
	struct kt_counted last = { timeline->slices.start };

	kt_vec_sort(&timeline->samples, by_time);
	kt_emit_pair(emit, "stride", timeline->stride);
	kt_emit_array(emit, "samples");
	kt_vec_each(sample, &timeline->samples) {
		kt_emit_element(emit, kt_elapsed(last.time, sample->time));
		kt_emit_element(emit, sample->stack);
		kt_emit_element(emit, sample->samples.count);
		kt_emit_item(emit);
		emit->at = kt_put_signed(emit->at,
					 (int64_t)(sample->samples.weight - last.samples.weight));
		last.samples = sample->samples;
		last.time = MAX(last.time, sample->time);
	}
	kt_emit_close(emit, ']');
}

bool kt_timeline_emit(struct kt_timeline *timeline, struct kt_emit *emit)
{
	if (!kt_slices_end(&timeline->slices) || !kt_outliers_finish(&timeline->outliers))
		return false;
	kt_emit_key(emit, "start");
	kt_emit_hex(emit, timeline->slices.start);
	kt_emit_pair(emit, "duration",
		     kt_elapsed(timeline->slices.start, timeline->result->tally->end));
	emit_loads(&timeline->slices, emit);
	emit_heat(timeline, emit);
	emit_samples(timeline, emit);
	return emit_slices(timeline, emit);
}
