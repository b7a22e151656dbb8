#include "recording/intake.h"

#include "perfdata/events.h"

#define KSYMBOL_UNREGISTER 1
#define LOST_BY_FILTER (1 << 15)
#define HELD_BYTES_MAX (1024UL * 1024 * 1024)

static bool take_ksymbol(struct kt_recording *recording, const struct kt_record *record)
{
	uint32_t kernel = kt_carried_add(&recording->carried,
					 &(struct kt_object){ .path = KT_KERNEL_OBJECT });

	return kernel != KT_NONE &&
	       (record->body.flags & KSYMBOL_UNREGISTER ||
		kt_symtab_add(&recording->carried.tables.at[kernel].symbols, record->body.address,
			      record->body.length, record->body.text.at, KT_SYMBOL_GLOBAL));
}

/* The kernel's mappings tell of the boot, until its symbols are being read. */
static bool complete_mapping(struct kt_recording *recording, struct kt_mapping *mapping)
{
	const struct kt_build_id *id = kt_file_build_id(recording->file, mapping->path);

	/* Our own tell the id of each file, as two may have had one path. */
	if (id && !kt_build_id_is_known(&mapping->build_id) &&
	    (!recording->own || mapping->pid == KT_KERNEL_PID))
		mapping->build_id = *id;
	return mapping->pid != KT_KERNEL_PID || recording->kallsyms->reading_ahead ||
	       kt_boot_add(&recording->boot, mapping);
}

/*
 * When it ends, perf adds each event's total of lost samples, which repeats the
 * kernel's records.
 */
static bool is_new_loss(struct kt_recording *recording, const struct kt_record *record,
			struct kt_event *event)
{
	if (record->type == PERF_RECORD_THROTTLE)
		return true;
	if (recording->taps.classes)
		event->arg = KT_LOSS_RING_FULL;
	if (record->type == PERF_RECORD_LOST)
		recording->lost_in_records += event->id;
	else if (record->misc & LOST_BY_FILTER)
		return false;
	else if (!event->time && recording->has_samples && !recording->in_file_order)
		return recording->lost_in_totals += event->id, false;
	return true;
}

static bool complete_sample(struct kt_recording *recording, const struct kt_attr *attr,
			    struct kt_sample *sample)
{
	sample->event = recording->sampled_as.at[attr->number];
	recording->has_kernel_frames |= sample->kernel_frames;
	if (recording->plan.samples != KT_ALL_SAMPLES)
		sample->count_count = 0;
	for (struct kt_count *count = sample->counts;
	     count && count < sample->counts + sample->count_count; count++) {
		const struct kt_attr *of = kt_attrs_find(&recording->file->attrs, count->id);

		count->event = of && of->number < recording->events.count &&
					       recording->events.at[of->number].role !=
						       KT_ROLE_NONE ?
				       of->number :
				       KT_NONE;
		if (!kt_count_gain(&recording->last_counts, &attr->codec, count->id, sample->tid,
				   &count->gain))
			return false;
	}
	return true;
}

static bool take_event(struct kt_recording *recording, const struct kt_attr *attr,
		       const struct kt_record *record)
{
	struct kt_event event;
	enum kt_made made = kt_record_event(&attr->codec, record, &event);

	if (made != KT_MADE)
		return made == KT_MADE_NONE;
	if (event.type == KT_EVENT_KERNEL_CODE) {
		free(event.detail);
		return take_ksymbol(recording, record);
	}
	if (event.type == KT_EVENT_LOST && !is_new_loss(recording, record, &event))
		return true;
	if ((event.type == KT_EVENT_MAPPING && !complete_mapping(recording, event.detail)) ||
	    (event.type == KT_EVENT_SAMPLE && !complete_sample(recording, attr, event.detail))) {
		free(event.detail);
		return false;
	}
	recording->order.newest = MAX(recording->order.newest, event.time);
	return kt_merge_append(&recording->merge, &event);
}

static bool take_whole_sample(struct kt_recording *recording, const struct kt_attr *attr,
			      const char *bytes, struct kt_error *error)
{
	struct kt_record record;

	if (!kt_record_decode(&attr->codec, bytes, &record, error))
		return false;
	if (attr->number == recording->batches)
		return kt_own_batch(recording->own, &record, error);
	kt_stack_table_expand(&recording->stacks, &record);
	return take_event(recording, attr, &record) || kt_no_memory(error);
}

static struct kt_bytes decode_raw(const struct kt_attr *attr, const char *bytes)
{
	struct kt_record record;
	struct kt_error ignored;

	return kt_record_decode(&attr->codec, bytes, &record, &ignored) ? record.sample.raw :
									  (struct kt_bytes){ 0 };
}

static bool take_edge(struct kt_recording *recording, const struct kt_attr *attr, const char *bytes,
		      size_t size, uint64_t time, struct kt_error *error)
{
	const struct kt_tap *tap = &recording->taps.by_attr.at[attr->number];
	const struct kt_codec *codec = &attr->codec;
	struct kt_bytes raw = kt_sample_raw(codec, bytes, size);
	uint32_t cpu = kt_load(bytes + codec->cpu_at, 4, codec->swap);
	uint64_t ids = 0;

	if (KT_RARELY(raw.size < tap->least_size)) {
		raw = decode_raw(attr, bytes);
		if (raw.size < tap->least_size)
			return kt_fail(error, "a sample of %s is shorter than its format",
				       kt_attr_name(attr));
	}
	if (KT_RARELY(cpu >= KT_MAX_CPUS))
		return kt_fail(error, "a sample is of CPU %u, and the limit is %d CPUs", cpu,
			       KT_MAX_CPUS);
	if (codec->pid_at)
		ids = kt_load(bytes + codec->pid_at, 4, codec->swap) |
		      kt_load(bytes + codec->pid_at + 4, 4, codec->swap) << 32;
	return kt_taps_add(&recording->taps, tap, raw, recording->taps.swap, time, cpu, ids) ||
	       kt_no_memory(error);
}

KT_INLINE bool hold(struct kt_recording *recording, const struct kt_attr *attr, const char *bytes,
		    size_t size, uint64_t time)
{
	struct kt_event *place;

	if (!recording->plan.records || time < recording->plan.start)
		return true;
	bytes = kt_shelf_put(&recording->shelf, bytes, size, time);
	place = bytes ? kt_merge_place(&recording->merge, time) : NULL;
	if (place)
		*place = (struct kt_event){ time, KT_NO_CPU, KT_EVENT_HELD, .arg = attr->number,
					    .id = (uintptr_t)bytes };
	return place;
}

static void add_shortcut(struct kt_recording *recording, const struct kt_attr *attr,
			 const struct kt_tap *tap, const char *bytes, size_t size)
{
	size_t id_at = recording->file->attrs.none.codec.id_at;
	const struct kt_codec *codec = &attr->codec;
	uint8_t raw_at = codec->varying_at + sizeof(uint32_t);
	uint64_t id;

	if (codec->swap || recording->taps.swap || !id_at || id_at + 8 > size || !codec->pid_at ||
	    !codec->time_at || !codec->cpu_at ||
	    codec->attr.sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN))
		return;
	id = kt_load(bytes + id_at, 8, false);
	recording->shortcuts[id % KT_RECENT_IDS] =
		(struct kt_shortcut){ id,
				      tap,
				      attr,
				      tap ? raw_at + tap->least_size : codec->varying_at,
				      codec->time_at,
				      codec->cpu_at,
				      codec->pid_at,
				      raw_at };
}

/* Takes the samples that come next and have a shortcut, which in a storm is nearly all. */
static bool take_shortcuts(struct kt_recording *recording, struct kt_window *window, uint64_t *left)
{
	const char *at = window->buffer.at + window->taken,
		   *end = window->buffer.at + window->buffer.count;
	size_t id_at = recording->file->attrs.none.codec.id_at;
	uint64_t first = recording->first, last = recording->last, count = *left;
	bool ok = true;

	for (size_t size; ok && count && (size_t)(end - at) >= id_at + 8; at += size, count--) {
		uint64_t id = kt_load(at + id_at, 8, false), time;
		const struct kt_shortcut *cut = &recording->shortcuts[id % KT_RECENT_IDS];
		uint32_t cpu;

		size = kt_record_size(at, false);
		if (kt_record_type(at, false) != PERF_RECORD_SAMPLE || cut->id != id ||
		    !cut->attr || size < cut->least_size || size > (size_t)(end - at))
			break;
		time = kt_load(at + cut->time_at, 8, false);
		cpu = kt_load(at + cut->cpu_at, 4, false);
		if (time - 1 >= KT_NEVER || cpu >= KT_MAX_CPUS)
			break;
		first = MIN(first, time);
		last = MAX(last, time);
		ok = cut->tap ?
			     kt_taps_add(&recording->taps, cut->tap,
					 (struct kt_bytes){ at + cut->raw_at, size - cut->raw_at },
					 false, time, cpu, kt_load(at + cut->pid_at, 8, false)) :
			     hold(recording, cut->attr, at, size, time);
	}
	recording->order.held_bytes += at - window->buffer.at - window->taken;
	window->taken = at - window->buffer.at;
	recording->first = first;
	recording->last = last;
	*left = count;
	return ok;
}

static bool take_parts(struct kt_recording *recording, const struct kt_attr *attr,
		       const char *bytes, size_t size, uint64_t time, struct kt_error *error)
{
	bool sampled = recording->sampled_as.at[attr->number] != KT_NONE;
	const struct kt_tap *tap = recording->own ? NULL :
						    &recording->taps.by_attr.at[attr->number];

	if (tap && !tap->on && !sampled && recording->plan.records && !recording->in_file_order)
		add_shortcut(recording, attr, NULL, bytes, size);
	if (!tap || !tap->on || !time)
		return !sampled || take_whole_sample(recording, attr, bytes, error);
	if (!sampled && !recording->plan.records)
		add_shortcut(recording, attr, tap, bytes, size);
	/* A tracepoint's own sample goes inside the span that it begins or ends. */
	return (!sampled || !tap->ends || take_whole_sample(recording, attr, bytes, error)) &&
	       take_edge(recording, attr, bytes, size, time, error) &&
	       (!sampled || tap->ends || take_whole_sample(recording, attr, bytes, error));
}

static bool take_sample(struct kt_recording *recording, const char *bytes, size_t size,
			struct kt_error *error)
{
	const struct kt_attr *attr = kt_attrs_of(&recording->file->attrs, bytes);
	uint64_t time;

	recording->has_samples = true;
	if (KT_RARELY(!attr || attr->number >= recording->sampled_as.count))
		return recording->stray_samples++, true;
	if (KT_RARELY(size < attr->codec.varying_at))
		return kt_record_decode(&attr->codec, bytes, &(struct kt_record){ 0 }, error);
	time = attr->codec.time_at ? kt_load(bytes + attr->codec.time_at, 8, attr->codec.swap) : 0;
	if (time - 1 < KT_NEVER) {
		recording->first = MIN(recording->first, time);
		recording->last = MAX(recording->last, time);
	} else {
		time = 0;
	}
	if (attr->number == recording->batches)
		return take_whole_sample(recording, attr, bytes, error);
	return take_parts(recording, attr, bytes, size, time, error) &&
	       (hold(recording, attr, bytes, size, time) || kt_no_memory(error));
}

static bool take_other(struct kt_recording *recording, const char *bytes, uint32_t type,
		       struct kt_error *error)
{
	const struct kt_attr *attr = kt_attrs_of(&recording->file->attrs, bytes);
	struct kt_record record;

	recording->unknown_records += !kt_record_name(type);
	if (type >= KT_RECORD_ATTR)
		return true;
	if (!kt_record_decode(&attr->codec, bytes, &record, error))
		return false;
	return (take_event(recording, attr, &record) &&
		hold(recording, attr, bytes, kt_record_size(bytes, attr->codec.swap),
		     record.stamp.time > KT_NEVER ? 0 : record.stamp.time)) ||
	       kt_no_memory(error);
}

/* Our own chunks do not overlap in time. */
static void end_round(struct kt_recording *recording)
{
	recording->order.newest = MAX(recording->order.newest, recording->last);
	kt_order_round(&recording->order);
	if (recording->own) {
		recording->own->whole = MAX(recording->own->whole, recording->order.newest);
		recording->own->ended = recording->own->end;
		recording->own->seating = false;
	}
}

static bool read_block(struct kt_recording *recording, uint32_t number, struct kt_error *error)
{
	struct kt_order_part *part = &recording->order.parts.at[number];
	struct kt_file *file = recording->file;
	struct kt_data *data = &file->data.at[number];
	bool singly = recording->in_file_order || recording->own;
	uint64_t count = singly ? 1 : KT_ORDER_BLOCK - part->records % KT_ORDER_BLOCK, left = count;
	const char *bytes = NULL;
	uint32_t type = 0;

	while (left && type != KT_RECORD_FINISHED_ROUND &&
	       (bytes = kt_file_next(file, data, error))) {
		size_t size = kt_record_size(bytes, file->swap);

		type = kt_record_type(bytes, file->swap);
		if (!(type == PERF_RECORD_SAMPLE ? take_sample(recording, bytes, size, error) :
						   take_other(recording, bytes, type, error)))
			return kt_file_blame(data, bytes, error);
		left--;
		recording->order.held_bytes += singly ? 0 : size;
		if (type == PERF_RECORD_SAMPLE &&
		    !take_shortcuts(recording, kt_records_window(&data->records), &left))
			return kt_no_memory(error);
	}
	part->records += count - left;
	if (data->records.failed)
		return false;
	if (type == KT_RECORD_FINISHED_ROUND ||
	    (!bytes && recording->own && recording->own->skipping))
		end_round(recording);
	part->done = !bytes && !(recording->own && kt_own_go_on(recording->own, &data->records));
	return true;
}

bool kt_intake(struct kt_recording *recording, struct kt_error *error)
{
	uint32_t part;

	kt_shelf_release(&recording->shelf, recording->order.complete);
	if (!kt_order_choose(&recording->order, &part))
		return kt_no_memory(error);
	if (recording->merge.bytes + recording->shelf.bytes > HELD_BYTES_MAX)
		return kt_fail(error,
			       "to put its records in order would take over 1 GiB, which is the "
			       "limit%s",
			       recording->order.surveyed ? "" : "; save it to a file first");
	recording->done = part == KT_NONE;
	if (!recording->done && !read_block(recording, part, error))
		return false;
	if (recording->in_file_order)
		recording->order.complete = UINT64_MAX;
	if (recording->own)
		recording->order.complete = recording->own->whole;
	return kt_taps_release(&recording->taps, recording->order.complete) || kt_no_memory(error);
}
