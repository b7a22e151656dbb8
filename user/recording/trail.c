#include "recording/trail.h"

#include "capture/feed.h"
#include "perfdata/events.h"
#include "recording/retell.h"

#define SPARE_OBJECTS 256

#define each_item(item, buffer)                                                       \
	for (struct kt_cursor cursor_ = kt_cursor_on(kt_buffer_bytes(buffer), false); \
	     cursor_.left && (kt_item_read(&cursor_, item), !cursor_.bad);)

#define each_record(bytes, buffer)                                                        \
	for (char *bytes = (buffer)->at; bytes && bytes < (buffer)->at + (buffer)->count; \
	     bytes += kt_record_size(bytes, false))

bool kt_trail_init(struct kt_trail *trail, const struct kt_heading *heading)
{
	*trail = (struct kt_trail){ 0 };
	kt_tasks_init(&trail->tasks);
	if (!kt_vec_reach(&trail->codecs, heading->events.count - 1))
		return false;
	for (size_t i = 0; i < heading->events.count; i++)
		kt_codec_init(&trail->codecs.at[i], &heading->events.at[i].attr, false);
	return true;
}

void kt_trail_deinit(struct kt_trail *trail)
{
	kt_vec_free(&trail->codecs);
	kt_buffer_free(&trail->names);
	kt_buffer_free(&trail->kernel_maps);
	kt_tasks_deinit(&trail->tasks);
	kt_vec_free(&trail->threads);
	kt_chunk_destroy(trail->latest);
}

/* NULL if it does not decode. */
static const struct kt_codec *decode(const struct kt_trail *trail, const char *bytes,
				     struct kt_record *record)
{
	const struct kt_codec *codec = &trail->codecs.at[kt_record_number(bytes)];
	struct kt_error ignored;

	return kt_record_decode(codec, bytes, record, &ignored) ? codec : NULL;
}

static bool add_record(struct kt_trail *trail, const char *bytes)
{
	KT_CLEANUP(kt_event_free) struct kt_event event = { 0 };
	struct kt_record record;
	const struct kt_codec *codec = decode(trail, bytes, &record);
	enum kt_made made = codec ? kt_record_event(codec, &record, &event) : KT_MADE_NONE;

	if (made != KT_MADE)
		return made == KT_MADE_NONE;
	if (event.type != KT_EVENT_MAPPING || event.mapping->pid != KT_KERNEL_PID)
		return kt_tasks_apply(&trail->tasks, &event);
	kt_buffer_add(&trail->kernel_maps, bytes, kt_record_size(bytes, false));
	return true;
}

static bool add_thread(struct kt_trail *trail, const struct kt_item *item)
{
	struct kt_trailed_thread *thread = kt_vec_reach(&trail->threads, item->thread.handle);

	if (thread)
		*thread = (struct kt_trailed_thread){
			true, *item, kt_identity_of_item(&item->thread.id, item->text)
		};
	return thread;
}

static bool compact(struct kt_trail *trail)
{
	KT_AUTO_FREE uint32_t *numbers = kt_tasks_keep_none(&trail->tasks);
	bool ok = numbers && kt_tasks_compact(&trail->tasks, numbers);

	trail->compacted = trail->tasks.objects.strings.count;
	return ok;
}

bool kt_trail_add(struct kt_trail *trail, struct kt_chunk *chunk)
{
	struct kt_item item;

	kt_chunk_destroy(trail->latest);
	trail->latest = chunk;
	trail->kernel_changed |= chunk->kernel_changed;
	kt_buffer_append(&trail->names, &chunk->names);
	each_record(bytes, &chunk->tasks)
		if (!add_record(trail, bytes))
			return false;
	each_item(&item, &chunk->items)
		if (item.kind == KT_ITEM_THREAD && !add_thread(trail, &item))
			return false;
	return !chunk->tasks.bad && !chunk->items.bad &&
	       (trail->tasks.objects.strings.count < 2 * trail->compacted + SPARE_OBJECTS ||
		compact(trail));
}

/* The work that the thread was in the middle of, or KT_NONE. */
static uint64_t job_of(const struct kt_map *jobs, const struct kt_identity *id)
{
	const uint64_t *work = kt_map_find(jobs, kt_thread_key(id));

	return work ? *work : KT_NONE;
}

static bool write_threads(const struct kt_trail *trail, struct kt_chunk *base)
{
	KT_CLEANUP(kt_map_clear) struct kt_map jobs = KT_MAP_OF(uint64_t);
	struct kt_item item;

	each_item(&item, &trail->latest->leavings.ending) {
		struct kt_identity id = kt_identity_of_item(&item.unfinished.id, item.text);
		uint64_t *work;

		if (item.kind != KT_ITEM_UNFINISHED || item.unfinished.state > KT_STILL_OFF_CPU)
			continue;
		work = kt_map_get(&jobs, kt_thread_key(&id));
		if (!work)
			return false;
		*work = item.unfinished.work;
	}
	kt_vec_each(thread, &trail->threads) {
		if (!thread->known)
			continue;
		item = thread->item;
		item.text = thread->id.comm;
		item.thread.time = base->time;
		item.thread.fresh = true;
		item.thread.job = job_of(&jobs, &thread->id);
		kt_item_write(&base->items, &item);
	}
	return true;
}

static bool open_cpus(struct kt_chunk *base, const struct kt_chunk *next)
{
	KT_AUTO_FREE struct kt_edge_packer *packer = calloc(1, sizeof(*packer));
	struct kt_item item;

	if (!packer)
		return false;
	each_item(&item, &next->items)
		if (item.kind == KT_ITEM_SEAT &&
		    !kt_edge_packer_add(packer, &(struct kt_event){ base->time, item.seat.cpu,
								    .kind = KT_EDGE_OPEN,
								    .id = item.seat.handle }) &&
		    !kt_chunk_seal_edges(base, packer))
			return false;
	return kt_chunk_seal_edges(base, packer);
}

/* Their stacks are gone, so they count as blocked since earlier. */
static void write_sleepers(const struct kt_trail *trail, struct kt_chunk *base)
{
	static const uint64_t chain[] = { PERF_CONTEXT_USER, KT_STACK_EARLIER };

	kt_vec_each(codec, &trail->codecs) {
		struct kt_record record = {
			PERF_RECORD_SAMPLE,
			PERF_RECORD_MISC_USER,
			{ codec - trail->codecs.at + 1, .time = base->time, .cpu = KT_NONE },
			.sample = { KT_STACK_EARLIER, .period = 1, .depth = KT_COUNT(chain),
				    .chain = { (const char *)chain, sizeof(chain) } }
		};

		if (kt_describe_event(&codec->attr, "").role != KT_ROLE_OFF_CPU)
			continue;
		kt_vec_each(sleeper, &trail->latest->leavings.sleepers) {
			record.stamp.pid = sleeper->pid;
			record.stamp.tid = sleeper->tid;
			kt_record_encode(codec, &record, &base->samples);
		}
	}
}

struct kt_chunk *kt_trail_base(struct kt_trail *trail, const struct kt_chunk *next)
{
	struct kt_chunk *base = calloc(1, sizeof(*base));

	if (!base)
		return NULL;
	base->start = base->time = next->start;
	base->reach = KT_NEVER;
	if (!trail->latest)
		return base;
	base->totals = trail->latest->totals;
	base->kernel_changed = trail->kernel_changed;
	trail->kernel_changed = false;
	kt_buffer_append(&base->tasks, &trail->kernel_maps);
	kt_buffer_append(&base->names, &trail->names);
	kt_item_write(&base->names, &(struct kt_item){ KT_ITEM_START, .time = base->start });
	write_sleepers(trail, base);
	if (kt_retell_tasks(&trail->tasks, trail->codecs.at, &base->tasks) &&
	    write_threads(trail, base) && open_cpus(base, next))
		return base;
	kt_chunk_destroy(base);
	return NULL;
}

void kt_trail_rebase(const struct kt_trail *trail, const struct kt_buffer *samples,
		     struct kt_buffer *copy)
{
	const struct kt_leavings *left = trail->latest ? &trail->latest->leavings : NULL;

	copy->count = 0;
	kt_buffer_append(copy, samples);
	if (!left || !left->sums.count)
		return;
	each_record(bytes, copy) {
		struct kt_record record;
		const struct kt_codec *codec = decode(trail, bytes, &record);
		struct kt_counter counter;

		if (!codec || record.type != PERF_RECORD_SAMPLE || !record.sample.values.size)
			continue;
		for (size_t i = 0; kt_record_counter(codec, record.sample.values, i, &counter);
		     i++) {
			counter.value -= counter.id < left->sums.count ? left->sums.at[counter.id] :
									 0;
			kt_record_set_counter(codec, (char *)record.sample.values.at, i, &counter);
		}
	}
}
