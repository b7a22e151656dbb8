/*
 * Slices go out as they begin and end. The tail of an arrow follows when its head is known, and
 * counters and samples at the end; Perfetto sorts a file by time.
 */
#include "export/perfetto.h"

#include <inttypes.h>

#include "analysis/slices.h"
#include "base/text.h"
#include "export/perfetto.pb-c.h"
#include "export/perfetto_mark.h"
#include "view/groups.h"

#define FLUSH_SIZE 262144
/* A packet holds at most one text or one stack. */
#define PACKET_MAX (KT_TEXT_MAX + 8 * KT_FRAMES_MAX * KT_INLINED_MAX)
#define QUEUED_MAX (1U << 18)
#define MILLISECOND_SHIFT 20

#define HEAD(type) PROTOBUF_C_MESSAGE_INIT(&perfetto__##type##__descriptor)
#define PUT(trace, time, NAME, name, message)                                               \
	put(trace,                                                                          \
	    &(Perfetto__TracePacket){ HEAD(trace_packet), time, 1, KT_PERFETTO_NEEDS_STATE, \
				      PERFETTO__TRACE_PACKET__DATA_##NAME, .name = (message) })
#define INTERN(trace, ...)                          \
	PUT(trace, 0, INTERNED_DATA, interned_data, \
	    (&(Perfetto__InternedData){ HEAD(interned_data), __VA_ARGS__ }))
#define TEXT(iid, text)                                           \
	(&(Perfetto__InternedString){ HEAD(interned_string), iid, \
				      printable((char[KT_TEXT_MAX]){ 0 }, text) })

/* Perfetto's. */
enum { MODE_KERNEL = 1, MODE_USER };

/* Those of a CPU. The ledger's columns have the first. */
enum track { SAMPLES = KT_COLUMN_IDLE, SLICES, GROUP, TRACKS };

struct origin {
	uint64_t time;
	uint32_t cpu;
};

struct subject {
	uint64_t name;
	uint64_t category;
};

struct trace {
	FILE *out;
	const struct kt_result *result;
	struct kt_slices slices;
	const struct kt_event *edge;
	struct kt_intern names;
	struct kt_intern objects;
	KT_VEC(struct subject) subjects;
	uint64_t tails[KT_DEPTH_IRQ]; /* The names of arrows' tails. */
	bool described[KT_NO_CPU + 1];
	struct kt_map queued; /* Origins, by work item. */
	KT_VEC(struct origin) woken; /* By thread. */
	uint64_t arrows;
	KT_VEC(struct kt_counted) samples;
	KT_VEC(uint64_t) frames;
	bool out_of_memory;
	size_t size;
	uint8_t bytes[FLUSH_SIZE + PACKET_MAX];
};

static char *printable(char out[KT_TEXT_MAX], const char *text)
{
	kt_text_printable(out, text, "", KT_NO_LIMIT);
	return out;
}

static void flush(struct trace *trace)
{
	fwrite_unlocked(trace->bytes, 1, trace->size, trace->out);
	trace->size = 0;
}

static void put(struct trace *trace, Perfetto__TracePacket *packet)
{
	trace->size += perfetto__trace__pack(&(Perfetto__Trace){ HEAD(trace), 1, &packet },
					     trace->bytes + trace->size);
	if (trace->size >= FLUSH_SIZE)
		flush(trace);
}

static uint64_t name_of(struct trace *trace, const char *text)
{
	size_t known = trace->names.strings.count;
	uint32_t number = kt_intern(&trace->names, text, strlen(text));

	trace->out_of_memory |= number == KT_NONE;
	if (number == known)
		INTERN(trace, .event_names = TEXT(number + 1, text));
	return number + 1;
}

static void put_track(struct trace *trace, uint64_t uuid, uint64_t parent, char *name, char *unit)
{
	Perfetto__CounterDescriptor counter = { HEAD(counter_descriptor), unit };

	PUT(trace, 0, TRACK_DESCRIPTOR, track_descriptor,
	    (&(Perfetto__TrackDescriptor){ HEAD(track_descriptor), uuid, name, NULL, parent,
					   unit ? &counter : NULL }));
}

static uint64_t uuid_of(uint32_t cpu, enum track track)
{
	return 2 + (uint64_t)cpu * TRACKS + track;
}

/* Tracks are shown in the order of their names. */
static __attribute__((cold, noinline)) void describe_cpu(struct trace *trace, uint32_t cpu)
{
	static char *const names[] = { "share: task", "share: workqueue", "share: softirq",
				       "share: irq",  "samples",	  "running" };
	char name[32] = "any CPU";

	if (cpu != KT_NO_CPU)
		snprintf(name, sizeof(name), "CPU %u", cpu);
	trace->described[cpu] = true;
	put_track(trace, uuid_of(cpu, GROUP), 0, name, NULL);
	for (enum track track = 0; track < GROUP; track++)
		put_track(trace, uuid_of(cpu, track), uuid_of(cpu, GROUP), names[track],
			  track < SAMPLES ? "%" : NULL);
}

KT_INLINE uint64_t track_of(struct trace *trace, uint32_t cpu, enum track track)
{
	if (KT_RARELY(!trace->described[cpu]))
		describe_cpu(trace, cpu);
	return uuid_of(cpu, track);
}

static void put_event(struct trace *trace, uint64_t time, uint32_t cpu, enum track track,
		      Perfetto__TrackEvent *event)
{
	event->track_uuid = track_of(trace, cpu, track);
	PUT(trace, time, TRACK_EVENT, track_event, event);
}

KT_INLINE void put_mark(struct trace *trace, uint32_t cpu, struct kt_perfetto_mark mark)
{
	mark.track = track_of(trace, cpu, SLICES);
	trace->size = kt_perfetto_pack(trace->bytes + trace->size, &mark) - trace->bytes;
	if (trace->size >= FLUSH_SIZE)
		flush(trace);
}

#define EVENT(...) (&(Perfetto__TrackEvent){ HEAD(track_event), __VA_ARGS__ })

/* Returns its id; or 0 if the wait did not begin with a raise, a queueing or a wake-up. */
static uint64_t put_arrow(struct trace *trace, const struct kt_slice *slice)
{
	const struct kt_event *edge = trace->edge;
	struct origin origin = { slice->begin - slice->wait_ns, slice->cpu };
	const struct origin *known = &origin;
	enum kt_depth depth = slice->depth;

	if (edge->kind == KT_EDGE_SWITCH) {
		known = edge->id < trace->woken.count ? &trace->woken.at[edge->id] : NULL;
		depth = KT_DEPTH_TASK;
	} else if (edge->kind != KT_EDGE_SOFTIRQ_BEGIN) {
		known = kt_map_find(&trace->queued, edge->id);
	}
	if (!known || known->time != origin.time || origin.time < trace->slices.start ||
	    !kt_cpus_select(&trace->result->filter->cpus, known->cpu))
		return 0;
	put_mark(trace, known->cpu,
		 (struct kt_perfetto_mark){ known->time, KT_PERFETTO_INSTANT, trace->tails[depth],
					    ++trace->arrows });
	return trace->arrows;
}

static bool put_slice(void *context, const struct kt_slice *slice, uint64_t end)
{
	struct trace *trace = context;
	struct subject *subject;
	char title[KT_TITLE_MAX];

	if (end) {
		put_mark(trace, slice->cpu,
			 (struct kt_perfetto_mark){ end, KT_PERFETTO_SLICE_END });
		return true;
	}
	subject = kt_vec_reach(&trace->subjects, slice->subject);
	if (!subject)
		return false;
	if (!subject->name)
		*subject = (struct subject){ name_of(trace, kt_subject_name(&trace->slices,
									    slice->subject, title)),
					     kt_subject_class(&trace->slices, slice->subject) + 1 };
	put_mark(trace, slice->cpu,
		 (struct kt_perfetto_mark){
			 slice->begin, KT_PERFETTO_SLICE_BEGIN, subject->name,
			 slice->wait_ns == KT_UNKNOWN ? 0 : put_arrow(trace, slice),
			 subject->category, kt_subject(&trace->slices, slice->subject)->tid,
			 slice->wait_ns });
	return !trace->out_of_memory;
}

static bool on_event(void *self, const struct kt_replay *replay, const struct kt_event *event)
{
	struct trace *trace = self;
	struct origin *origin;

	trace->edge = event;
	if (event->type != KT_EVENT_EDGE ||
	    (event->kind != KT_EDGE_QUEUE && event->kind != KT_EDGE_WAKE))
		return kt_slices_event(&trace->slices, replay, event);
	if (trace->queued.count >= QUEUED_MAX)
		kt_map_clear(&trace->queued);
	if (event->kind == KT_EDGE_WAKE && !kt_replay_thread_of(replay, event->id))
		return true;
	origin = event->kind == KT_EDGE_QUEUE ? kt_map_get(&trace->queued, event->id) :
						kt_vec_reach(&trace->woken, event->id);
	if (origin)
		*origin = (struct origin){ event->time, event->cpu };
	return origin;
}

static bool on_count(void *self, const struct kt_counted *counted)
{
	struct trace *trace = self;

	return kt_vec_push(&trace->samples, *counted);
}

static void *create(const struct kt_page *page, const struct kt_result *result, uint64_t start)
{
	static const char *const tails[] = { "wake", "queue", "raise", "queue" };
	static const char *const annotations[] = { "wait_ns", "tid", "work" };
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	trace->out = page->out;
	trace->result = result;
	trace->queued = KT_MAP_OF(struct origin);
	trace->slices = (struct kt_slices){ result->catalog,
					    result->filter,
					    result->tally,
					    start,
					    { MILLISECOND_SHIFT, 4096, 1 << 18 },
					    put_slice,
					    trace };
	put(trace, &(Perfetto__TracePacket){ HEAD(trace_packet), 0, 1, KT_PERFETTO_STATE_CLEARED });
	for (size_t i = 0; i < KT_COUNT(tails); i++)
		trace->tails[i] = name_of(trace, tails[i]);
	for (size_t i = 0; i < KT_COUNT(annotations); i++)
		INTERN(trace, .debug_annotation_names = TEXT(i + 1, annotations[i]));
	for (int class = 0; class <= KT_CLASSES; class ++)
		INTERN(trace,
		       .event_categories =
			       TEXT(class + 1, class < KT_CLASSES ? kt_class_name(class) : "loss"));
	return trace;
}

static void destroy(void *self)
{
	struct trace *trace = self;

	kt_slices_deinit(&trace->slices);
	kt_intern_clear(&trace->names);
	kt_intern_clear(&trace->objects);
	kt_vec_free(&trace->subjects);
	kt_map_clear(&trace->queued);
	kt_vec_free(&trace->woken);
	kt_vec_free(&trace->samples);
	kt_vec_free(&trace->frames);
	free(trace);
}

static void put_counter(struct trace *trace, uint32_t cpu, int column)
{
	const struct kt_slices *slices = &trace->slices;
	const struct kt_sliced_cpu *sliced = &slices->cpus.at[cpu];
	uint64_t step_ns = 1ULL << slices->loads.shift;
	double last = -1;

	for (size_t step = 0; step <= sliced->loads.count; step++) {
		uint64_t time = MIN(slices->start + step * step_ns, sliced->now);
		double percent = step == sliced->loads.count ?
					 0 :
					 kt_percent(sliced->loads.at[step].ns[column],
						    MIN(step_ns, sliced->now - time));

		if (percent != last)
			put_event(trace, time, cpu, column,
				  EVENT(.type = KT_PERFETTO_COUNTER, .n_double_counter_value = 1,
					&percent));
		last = percent;
	}
}

/* A frame has a number in place of its address. */
static void put_site(struct trace *trace, uint64_t iid, const struct kt_site *site)
{
	size_t known = trace->objects.strings.count;
	uint32_t object = kt_intern(&trace->objects, site->object, strlen(site->object));

	trace->out_of_memory |= object == KT_NONE;
	if (object == known)
		INTERN(trace, .mapping_paths = TEXT(object + 1, site->object),
		       &(Perfetto__Mapping){ HEAD(mapping), object + 1, object + 1 });
	INTERN(trace, .function_names = TEXT(iid, site->function),
	       &(Perfetto__Frame){ HEAD(frame), iid, iid, object + 1, iid });
}

static bool put_stack(struct trace *trace, uint32_t number, struct kt_map *threads)
{
	struct kt_profile *profile = trace->result->profile;
	uint32_t depth;
	const struct kt_stack *stack = kt_profile_stack(profile, number, &depth);
	const uint32_t *sites = kt_profile_sites(profile, number, &depth);
	const char **comm = kt_map_get(threads, stack->tid);
	char name[KT_TEXT_MAX];

	if (!sites || !comm || !kt_vec_reserve(&trace->frames, depth))
		return false;
	for (uint32_t i = 0; i < depth; i++)
		trace->frames.at[i] = sites[depth - 1 - i] + 1;
	INTERN(trace, .callstacks = &(Perfetto__Callstack){ HEAD(callstack), number + 1, depth,
							    trace->frames.at });
	if (*comm != stack->comm && (int32_t)stack->tid > 0)
		PUT(trace, 0, TRACK_DESCRIPTOR, track_descriptor,
		    (&(Perfetto__TrackDescriptor){ HEAD(track_descriptor), 1ULL << 32 | stack->tid,
						   .thread = &(Perfetto__ThreadDescriptor){
							   HEAD(thread_descriptor),
							   (int32_t)stack->pid, (int32_t)stack->tid,
							   printable(name, stack->comm) } }));
	*comm = stack->comm;
	return true;
}

/* Each is on its thread with its stack, and on its CPU by the name of its function. */
static void put_sample(struct trace *trace, const struct kt_counted *counted)
{
	static const struct kt_site nowhere = { KT_UNNAMED, "" };
	struct kt_profile *profile = trace->result->profile;
	uint32_t depth;
	const struct kt_stack *stack = kt_profile_stack(profile, counted->stack, &depth);
	const struct kt_site *leaf =
		depth ? kt_frames_site(&profile->frames,
				       profile->frames.frames.at[*stack->frames].site) :
			&nowhere;
	const char *doing = kt_doing_name(trace->result->catalog, stack->doing);
	char work[KT_TEXT_MAX];
	Perfetto__DebugAnnotation *note =
		&(Perfetto__DebugAnnotation){ HEAD(debug_annotation), KT_PERFETTO_WORK,
					      printable(work, doing ?: "") };
	uint32_t cpu = stack->cpu;

	if (stack->doing == KT_DOING_BLOCKED || stack->event != kt_profile_first_event(profile))
		return kt_catalog_note(trace->result->catalog, "a trace has the samples of one "
							       "event, and none of the time "
							       "off the CPU; pprof and html have "
							       "them all");
	for (uint64_t i = 0; i < counted->samples.count; i++)
		PUT(trace, counted->time, PERF_SAMPLE, perf_sample,
		    (&(Perfetto__PerfSample){
			    HEAD(perf_sample), cpu != KT_NO_CPU, &cpu, stack->pid, stack->tid,
			    counted->stack + 1,
			    strcmp(leaf->object, KT_KERNEL_OBJECT) ? MODE_USER : MODE_KERNEL }));
	put_event(trace, counted->time, cpu, SAMPLES,
		  EVENT(1, &note, KT_PERFETTO_INSTANT, name_of(trace, leaf->function)));
}

static bool put_samples(struct trace *trace, struct kt_profile *profile)
{
	KT_CLEANUP(kt_map_clear) struct kt_map threads = KT_MAP_OF(const char *);

	if (!kt_frames_name(&profile->frames))
		return false;
	for (uint32_t site = 0; site < profile->frames.sites.strings.count; site++)
		put_site(trace, site + 1, kt_frames_site(&profile->frames, site));
	for (uint32_t number = 0; number < profile->counts.count; number++)
		if (!put_stack(trace, number, &threads))
			return false;
	kt_vec_each(counted, &trace->samples)
		put_sample(trace, counted);
	return true;
}

static void put_losses(struct trace *trace)
{
	const struct kt_tally *tally = trace->result->tally;
	char text[KT_TITLE_MAX];

	if (kt_tally_lost(tally) || trace->result->truncated)
		put_track(trace, 1, 0, "Loss", NULL);
	for (int i = 0; i <= KT_LOSSES; i++) {
		if (i < KT_LOSSES ? !tally->lost[i] : !trace->result->truncated)
			continue;
		if (i < KT_LOSSES)
			snprintf(text, sizeof(text), "lost %" PRIu64 " (%s)", tally->lost[i],
				 kt_loss_name(i));
		PUT(trace, tally->end, TRACK_EVENT, track_event,
		    EVENT(.type = KT_PERFETTO_INSTANT,
			  name_of(trace, i < KT_LOSSES ? text : "cut short"), 1));
	}
}

static bool print(void *self)
{
	struct trace *trace = self;
	struct kt_profile *profile = trace->result->profile;

	if (!kt_slices_end(&trace->slices) || (profile && !put_samples(trace, profile)))
		return false;
	for (uint32_t cpu = 0; cpu < trace->slices.cpus.count; cpu++)
		for (int column = 0; trace->slices.cpus.at[cpu].loads.count && column < SAMPLES;
		     column++)
			put_counter(trace, cpu, column);
	put_losses(trace);
	flush(trace);
	return !trace->out_of_memory;
}

const struct kt_picture kt_perfetto = { create, destroy, print, on_event, .on_count = on_count };
