#include "recording/taps.h"

#include <inttypes.h>

#define WAKE_THREAD 2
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
				       KT_RECENT_HANDLERS];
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
	edge.id = result == WAKE_THREAD;
	edge.flags = result ? KT_IRQ_HANDLED : 0;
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

static uint32_t comm_of(struct kt_taps *taps, const struct kt_raw_field *field, struct kt_bytes raw)
{
	struct kt_bytes text = text_of(taps, field, raw, COMM_SIZE - 1);
	char comm[COMM_SIZE] = "";

	memcpy(comm, text.at, text.size);
	return kt_intern(&taps->comms, comm, sizeof(comm));
}

bool kt_taps_add(struct kt_taps *taps, const struct kt_tap *tap, struct kt_bytes raw, uint64_t time,
		 uint32_t cpu, uint32_t pid, uint32_t tid)
{
	uint32_t thread = number_of(taps, &tap->thread, raw), arg = 0, flags = 0;
	uint64_t id = tap->fields[0].element ? number_of(taps, &tap->fields[0], raw) : 0;
	struct kt_event *edge;

	/* The sample's ids are of the recorder's pid namespace, and the tracepoint's of the host's.
	 */
	pid = tid == thread ? pid : 0;
	if (KT_RARELY(tap->group == KT_TAP_HANDLERS))
		return add_handler(taps, tap, raw,
				   (struct kt_event){ time, cpu, .kind = tap->kind,
						      .on = { thread, pid } });
	if (KT_RARELY(taps->held) && cpu < taps->lines.count && taps->lines.at[cpu].held &&
	    !release_line(taps, &taps->lines.at[cpu], KT_NONE))
		return false;
	if (tap->group == KT_TAP_SOFTIRQS || tap->group == KT_TAP_RAISES) {
		if (id >= KT_SOFTIRQS)
			return true;
		arg = tap->kind == KT_EDGE_RAISE ? id : taps->softirqs[id];
	} else if (tap->kind == KT_EDGE_SWITCH) {
		arg = comm_of(taps, &tap->fields[1], raw);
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
	edge = arg == KT_NONE ? NULL : kt_merge_place(taps->merge, time);
	if (edge)
		*edge = (struct kt_event){ time, cpu, KT_EVENT_EDGE,	    tap->kind, flags,
					   arg,	 id,  .on = { thread, pid } };
	return edge;
}
