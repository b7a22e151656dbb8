#include "recording/taps.h"

#include <inttypes.h>

#define COMM_SIZE 16

KT_INLINE uint64_t number_of(const struct kt_taps *taps, const struct kt_raw_field *field,
			     struct kt_bytes raw)
{
	return kt_load(raw.at + field->offset, field->element, taps->swap);
}

static struct kt_bytes text_of(const struct kt_taps *taps, const struct kt_raw_field *field,
			       struct kt_bytes raw, size_t most)
{
	struct kt_bytes text = kt_raw_bytes(field, raw, taps->swap);

	text.size = strnlen(text.at, MIN(text.size, most));
	return text;
}

uint32_t kt_taps_function(struct kt_taps *taps, enum kt_form form, uint64_t address)
{
	uint32_t *known = kt_map_get(&taps->functions, address << 4 | form);
	char name[24];

	if (known && (!*known || taps->catalog->works.at[*known - 1].function != address)) {
		if (taps->catalog->hides_addresses)
			snprintf(name, sizeof(name), "[unknown %u]",
				 (uint32_t)taps->functions.count);
		else
			snprintf(name, sizeof(name), "0x%" PRIx64, address);
		*known = 1 + kt_catalog_add_work(taps->catalog,
						 &(struct kt_work){ form, KT_NONE, address, name });
	}
	return known ? *known - 1 : KT_NONE;
}

static uint32_t handler_of(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw)
{
	char name[sizeof(((struct kt_row_name *)0)->name)];
	struct kt_bytes text = text_of(taps, &tap->fields[1], raw, sizeof(name) - 1);
	uint32_t irq = number_of(taps, &tap->fields[0], raw) & INT32_MAX;
	uint32_t *recent =
		&taps->recent_handlers[(irq * 7 +
					(text.size ? (uint8_t)text.at[text.size - 1] : 0)) %
				       KT_TAP_RECENT];
	const struct kt_work *work = &taps->catalog->works.at[*recent ? *recent - 1 : 0];

	*(char *)mempcpy(name, text.at, text.size) = '\0';
	if (work->irq != irq || strcmp(work->name, name) != 0)
		*recent = 1 + kt_catalog_add_work(taps->catalog, &(struct kt_work){ KT_FORM_HANDLER,
										    irq, 0, name });
	return *recent - 1;
}

/* `next` is the handler that the CPU's next edge begins, or KT_NONE. */
static bool release_line(struct kt_taps *taps, struct kt_line *line, uint32_t next)
{
	const struct kt_work *works = taps->catalog->works.at;

	if (next == KT_NONE || next == line->first || works[next].irq != works[line->end.arg].irq) {
		line->end.flags |= KT_IRQ_LAST;
		line->first = KT_NONE;
	}
	line->held = false;
	taps->held--;
	return kt_merge_append(taps->merge, &line->end);
}

bool kt_taps_release(struct kt_taps *taps, uint64_t complete)
{
	kt_vec_each(line, &taps->lines) {
		if (!taps->held)
			break;
		if (line->held && line->end.time <= complete && !release_line(taps, line, KT_NONE))
			return false;
	}
	return true;
}

static bool add_handler(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw,
			struct kt_event edge)
{
	struct kt_line *line = kt_vec_reach(&taps->lines, edge.cpu);
	bool follows = line && line->held;
	uint64_t result;

	if (!tap->ends) {
		edge.arg = handler_of(taps, tap, raw);
		if (!line || edge.arg == KT_NONE ||
		    (follows && !release_line(taps, line, edge.arg)))
			return false;
		if (!follows || line->first == KT_NONE)
			line->first = edge.arg;
		line->current = edge.arg;
		return kt_merge_append(taps->merge, &edge);
	}
	if (!line || (follows && !release_line(taps, line, KT_NONE)))
		return false;
	result = number_of(taps, &tap->fields[0], raw);
	edge.arg = line->current;
	edge.flags = (result ? KT_IRQ_HANDLED : 0) |
		     (result == KT_WAKE_THREAD ? KT_IRQ_WOKE_THREAD : 0);
	line->end = edge;
	line->held = true;
	taps->held++;
	return true;
}

static enum kt_leave how_it_left(const struct kt_taps *taps, uint64_t state)
{
	static const enum kt_leave first_to_last[] = { KT_LEAVE_DEAD, KT_LEAVE_IDLE,
						       KT_LEAVE_INTERRUPTIBLE, KT_LEAVE_BLOCKED };

	for (size_t i = 0; i < KT_COUNT(first_to_last); i++)
		if (state & taps->states[first_to_last[i]])
			return first_to_last[i];
	return KT_LEAVE_RUNNABLE;
}

static uint32_t comm_of(struct kt_taps *taps, const struct kt_raw_field *field, struct kt_bytes raw,
			uint32_t tid)
{
	__typeof__(*taps->recent_comms) *recent = &taps->recent_comms[tid % KT_TAP_RECENT];
	bool is_usual = field->place == KT_RAW_ARRAY && field->size == COMM_SIZE;
	char comm[COMM_SIZE] = "";
	struct kt_bytes text;

	if (is_usual && recent->number_plus_one &&
	    !memcmp(recent->bytes, raw.at + field->offset, COMM_SIZE))
		return recent->number_plus_one - 1;
	text = text_of(taps, field, raw, COMM_SIZE - 1);
	memcpy(comm, text.at, text.size);
	if (is_usual)
		memcpy(recent->bytes, raw.at + field->offset, COMM_SIZE);
	recent->number_plus_one = 1 + kt_intern(&taps->comms, comm, sizeof(comm));
	return recent->number_plus_one - 1;
}

bool kt_taps_add_slowly(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw,
			uint32_t cpu, struct kt_hit hit)
{
	uint64_t id = tap->fields[0].element ? number_of(taps, &tap->fields[0], raw) : 0;
	uint32_t arg = 0, flags = 0;

	if (tap->group == KT_TAP_HANDLERS)
		return add_handler(taps, tap, raw,
				   (struct kt_event){ hit.time, cpu, .kind = tap->kind,
						      .on = { hit.tid, hit.pid } });
	if (taps->held && cpu < taps->lines.count && taps->lines.at[cpu].held &&
	    !release_line(taps, &taps->lines.at[cpu], KT_NONE))
		return false;
	if (tap->of_softirq)
		return kt_taps_add_softirq(taps, tap, cpu, hit, id);
	if (tap->kind == KT_EDGE_SWITCH) {
		arg = comm_of(taps, &tap->fields[1], raw, id);
		flags = how_it_left(taps, number_of(taps, &tap->fields[2], raw));
	} else if (tap->kind == KT_EDGE_WAKE) {
		arg = number_of(taps, &tap->fields[1], raw) % KT_MAX_CPUS;
	} else if (tap->kind == KT_EDGE_ITEM_BEGIN) {
		arg = kt_taps_function(taps, KT_FORM_TASKLET, id);
	} else if (tap->group == KT_TAP_VECTORS) {
		arg = tap->work;
	} else {
		id = id >> 3 & KT_EDGE_ID_MASK;
		flags = tap->kind == KT_EDGE_WORK_BEGIN ? KT_START_QUEUED : 0;
		if (flags)
			arg = kt_taps_function(taps, KT_FORM_WORK,
					       number_of(taps, &tap->fields[1], raw));
	}
	return arg != KT_NONE && kt_taps_put(taps, cpu, hit, tap->kind, flags, arg, id);
}
