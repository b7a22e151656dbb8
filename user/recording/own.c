#include "recording/own.h"

#include "recording/items.h"

/* Above the largest table of threads. */
#define HANDLES (1U << 21)
#define CGROUPS_MAX UINT16_MAX

#define KINDS_WITH_THREADS                                                      \
	(KT_BIT(KT_EDGE_KICK) | KT_BIT(KT_EDGE_WAKE) | KT_BIT(KT_EDGE_SWITCH) | \
	 KT_BIT(KT_EDGE_FOUND) | KT_BIT(KT_EDGE_OPEN))

enum outcome { TAKEN, DAMAGED, NO_MEMORY };

struct kt_own *kt_own_create(struct kt_catalog *catalog, struct kt_carried *carried,
			     struct kt_merge *merge)
{
	struct kt_own *own = calloc(1, sizeof(*own));

	if (!own)
		return NULL;
	own->catalog = catalog;
	own->carried = carried;
	own->merge = merge;
	own->zstd = ZSTD_createDCtx();
	/* A thread that no item has named is in the first cgroup. */
	if (own->zstd && kt_intern_text(&catalog->cgroups, KT_OTHER))
		return own;
	kt_own_destroy(own);
	return NULL;
}

void kt_own_destroy(struct kt_own *own)
{
	if (!own)
		return;
	ZSTD_freeDCtx(own->zstd);
	kt_vec_free(&own->works);
	kt_vec_free(&own->cgroups);
	kt_vec_free(&own->objects);
	kt_vec_free(&own->unfinished);
	free(own);
}

static enum outcome unless_memory(bool ok)
{
	return ok ? TAKEN : NO_MEMORY;
}

#define number_it(vec, number)                                                  \
	({                                                                      \
		uint32_t number_ = (number);                                    \
		unless_memory(number_ != KT_NONE && kt_vec_push(vec, number_)); \
	})

/* KT_NONE stays as it is. */
#define translate(vec, from, to)                                   \
	((from) < (vec)->count ? (*(to) = (vec)->at[from], true) : \
				 (*(to) = KT_NONE, (from) == KT_NONE))

static enum outcome add_event(struct kt_own *own, uint64_t time, uint64_t cpu,
			      struct kt_event event)
{
	if (time > KT_NEVER || cpu > KT_NO_CPU) {
		free(kt_event_detail(&event));
		return DAMAGED;
	}
	event.time = time;
	event.cpu = cpu;
	return unless_memory(kt_merge_append(own->merge, &event));
}

static enum outcome take_thread(struct kt_own *own, const struct kt_item *item)
{
	struct kt_thread_news news = { kt_identity_of_item(&item->thread.id, item->text),
				       .kind = item->thread.kind, .fresh = item->thread.fresh },
			      *copy;

	if (item->thread.handle >= HANDLES || item->thread.kind > KT_THREAD_OTHER ||
	    item->thread.cgroup >= own->cgroups.count ||
	    !translate(&own->works, item->thread.job, &news.job))
		return DAMAGED;
	news.cgroup = own->cgroups.at[item->thread.cgroup];
	/* Nothing that was open in a chunk that a seek passes is still open at its target. */
	news.job = own->skipping ? KT_NONE : news.job;
	copy = malloc(sizeof(news));
	if (!copy)
		return NO_MEMORY;
	*copy = news;
	return add_event(own, item->thread.time, item->thread.cpu,
			 (struct kt_event){ .type = KT_EVENT_THREAD,
					    .id = item->thread.handle,
					    .detail = copy });
}

static enum outcome take_unfinished(struct kt_own *own, const struct kt_item *item)
{
	struct kt_unfinished open = { .cpu = item->unfinished.cpu,
				      .thread =
					      kt_identity_of_item(&item->unfinished.id, item->text),
				      .state = item->unfinished.state,
				      .age_ns = item->unfinished.age_ns,
				      .older = item->unfinished.older };

	if (item->unfinished.state > KT_STILL_HELD ||
	    !translate(&own->works, item->unfinished.work, &open.work))
		return DAMAGED;
	(void)translate(&own->cgroups, item->unfinished.cgroup, &open.cgroup);
	return unless_memory(kt_vec_push(&own->unfinished, open));
}

static enum outcome take_object(struct kt_own *own, const struct kt_item *item)
{
	uint32_t number = kt_carried_add(
		own->carried,
		&(struct kt_object){ item->object.device, item->object.inode, item->text,
				     item->object.generation_plus_one - 1 });

	if (number != KT_NONE)
		own->carried->tables.at[number].build_id =
			kt_build_id_of(item->object.build_id, sizeof(item->object.build_id));
	return number_it(&own->objects, number);
}

static enum outcome take_fact(struct kt_own *own, const struct kt_item *item)
{
	uint32_t subject = item->fact.subject;

	if (item->fact.kind >= KT_FACT_KINDS ||
	    (item->fact.kind == KT_FACT_CGROUP_NAME &&
	     !translate(&own->cgroups, item->fact.subject, &subject)))
		return DAMAGED;
	return unless_memory(
		kt_catalog_add_fact(own->catalog, item->fact.kind, subject, item->text));
}

static enum outcome take_name(struct kt_own *own, const struct kt_item *item)
{
	struct kt_catalog *catalog = own->catalog;

	switch (item->kind) {
	case KT_ITEM_WORK:
		if (item->work.form == KT_FORM_THREAD || item->work.form > KT_FORM_CAUSE)
			return DAMAGED;
		return number_it(
			&own->works,
			kt_catalog_add_work(catalog,
					    &(struct kt_work){ item->work.form, item->work.irq,
							       item->work.function, item->text }));
	case KT_ITEM_QUEUE:
		if (item->queue.work >= own->works.count)
			return DAMAGED;
		return unless_memory(kt_catalog_add_queue(catalog, own->works.at[item->queue.work],
							  item->text, item->queue.others));
	case KT_ITEM_CGROUP:
		if (own->cgroups.count == CGROUPS_MAX)
			return DAMAGED;
		return number_it(&own->cgroups,
				 kt_intern(&catalog->cgroups, item->text, strlen(item->text)));
	case KT_ITEM_OBJECT:
		return take_object(own, item);
	case KT_ITEM_FACT:
		return take_fact(own, item);
	case KT_ITEM_JIT_FUNCTION:
		if (item->jit.object >= own->objects.count)
			return DAMAGED;
		return unless_memory(kt_jit_table_add(
			&own->carried->tables.at[own->objects.at[item->jit.object]].jit,
			item->jit.start, item->jit.size, item->jit.time, item->text));
	case KT_ITEM_EVENT:
		if (item->event >= own->event_count)
			return DAMAGED;
		own->events[item->event].name = kt_intern_text(&catalog->texts, item->text);
		return unless_memory(own->events[item->event].name);
	case KT_ITEM_SYMBOL:
		if (item->symbol.object >= own->objects.count)
			return DAMAGED;
		return unless_memory(kt_symtab_add(
			&own->carried->tables.at[own->objects.at[item->symbol.object]].symbols,
			item->symbol.start, item->symbol.size, item->text, KT_SYMBOL_GLOBAL));
	default:
		kt_catalog_note(catalog, "%s", item->text);
		return TAKEN;
	}
}

static enum outcome take_item(struct kt_own *own, const struct kt_item *item)
{
	switch (item->kind) {
	case KT_ITEM_START:
	case KT_ITEM_END:
		*(item->kind == KT_ITEM_START ? &own->start : &own->end) =
			MIN(item->time, KT_NEVER);
		return TAKEN;
	case KT_ITEM_THREAD:
		return take_thread(own, item);
	case KT_ITEM_SEAT:
		if (item->seat.handle >= HANDLES || item->seat.cpu >= KT_NO_CPU)
			return DAMAGED;
		return own->seating ? add_event(own, item->seat.time, item->seat.cpu,
						(struct kt_event){ .kind = KT_EDGE_OPEN,
								   .id = item->seat.handle }) :
				      TAKEN;
	case KT_ITEM_LOSS:
		if (item->loss.cause >= KT_LOSSES)
			return DAMAGED;
		return add_event(own, item->loss.time, KT_NO_CPU,
				 (struct kt_event){ .type = KT_EVENT_LOST,
						    .arg = item->loss.cause,
						    .id = item->loss.count });
	case KT_ITEM_STEAL:
		return add_event(own, item->steal.time, item->steal.cpu,
				 (struct kt_event){ .type = KT_EVENT_STEAL, .id = item->steal.ns });
	case KT_ITEM_UNFINISHED:
		return take_unfinished(own, item);
	default:
		return take_name(own, item);
	}
}

static bool check_edge(const struct kt_own *own, struct kt_event *edge)
{
	if (edge->kind >= KT_EDGE_KINDS || edge->cpu >= KT_NO_CPU ||
	    edge->id > (KT_BIT(edge->kind) & KINDS_WITH_THREADS ? HANDLES - 1 : KT_EDGE_ID_MASK))
		return false;
	if (!(KT_BIT(edge->kind) & KT_KINDS_WITH_ROWS))
		return edge->arg < KT_MAX_CPUS;
	if (edge->arg >= own->works.count)
		return false;
	edge->arg = own->works.at[edge->arg];
	return true;
}

static bool take_edges(struct kt_own *own, struct kt_bytes bytes)
{
	struct kt_edge_unpacker *unpacker = &own->unpacker;
	bool ok = kt_edge_unpacker_start(unpacker, bytes);

	for (uint32_t i = 0; ok && i < unpacker->distinct_count; i++)
		ok = check_edge(own, &unpacker->distinct[i]);
	return ok;
}

bool kt_own_batch(struct kt_own *own, const struct kt_record *record, struct kt_error *error)
{
	struct kt_cursor items;
	struct kt_batch batch;

	if (!kt_batch_read(own->zstd, record, own->bytes, &batch, error))
		return false;
	if (batch.kind == KT_BATCH_EDGES) {
		own->whole = MAX(own->whole, batch.time);
		return take_edges(own, batch.bytes) || kt_fail(error, "a batch of edges is "
								      "damaged");
	}
	for (items = kt_cursor_on(batch.bytes, false); items.left;) {
		enum outcome outcome;
		struct kt_item item;

		kt_item_read(&items, &item);
		outcome = items.bad ? DAMAGED : take_item(own, &item);
		if (outcome != TAKEN)
			return outcome == DAMAGED ?
				       kt_fail(error, "a batch holds a damaged item, of kind %u",
					       item.kind) :
				       kt_no_memory(error);
	}
	return true;
}

bool kt_own_take(struct kt_own *own, struct kt_event **events, size_t *count,
		 struct kt_error *error)
{
	uint64_t other = kt_merge_oldest(own->merge);
	size_t from;

	if (own->given == own->sliced) {
		own->given = 0;
		own->sliced = KT_OWN_SLICE;
		if (!kt_edge_unpacker_read(&own->unpacker, own->slice, &own->sliced))
			return kt_fail(error, "a batch of edges is damaged");
	}
	from = own->given;
	if (other <= own->slice[from].time) {
		*count = kt_merge_take(own->merge, own->slice[from].time, events);
		return true;
	}
	if (own->slice[own->sliced - 1].time < other)
		own->given = own->sliced;
	while (own->given < own->sliced && own->slice[own->given].time < other)
		own->given++;
	*events = &own->slice[from];
	*count = own->given - from;
	return true;
}

static bool is_sound(const struct kt_index_entry *index, size_t count, const struct kt_data *data)
{
	uint64_t offset = data->start;

	for (const struct kt_index_entry *entry = index; entry < index + count;
	     offset = entry++->names_end)
		if (entry->offset < offset || entry->names_end < entry->offset)
			return false;
	return offset <= data->records.end;
}

void kt_own_seek(struct kt_own *own, struct kt_file *file, uint64_t start)
{
	struct kt_cursor feature = kt_file_feature(file, KT_FEATURE_KTOLL_INDEX);
	size_t count = feature.left / sizeof(struct kt_index_entry), target = count;
	const struct kt_index_entry *index = (const void *)feature.at;
	struct kt_data *data = file->data.at;
	uint64_t reach = start;

	if (file->is_pipe || file->data.count > 1 || !count || !is_sound(index, count, data))
		return;
	for (; target && index[target - 1].time >= start; target--)
		reach = MIN(reach, index[target - 1].reach);
	while (target && index[target - 1].time >= reach)
		target--;
	/* One more chunk lets the sampler's grid be found again. */
	if (target < 2)
		return;
	own->index = index;
	own->target = target - 1;
	own->data_end = data->records.end;
	own->skipping = true;
	kt_own_go_on(own, &data->records);
}

bool kt_own_go_on(struct kt_own *own, struct kt_records *records)
{
	const struct kt_index_entry *entry;

	if (!own->skipping || records->cut_at)
		return false;
	entry = &own->index[own->passed];
	own->skipping = own->passed++ < own->target;
	own->seating = !own->skipping;
	kt_records_seek(records, entry->offset, own->skipping ? entry->names_end : own->data_end);
	return true;
}
