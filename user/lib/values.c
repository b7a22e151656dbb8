/* Reads the fields of events. */
#include "lib/event.h"

#define INTEGERS (KT_BIT(KTOLL_UNSIGNED) | KT_BIT(KTOLL_SIGNED))
#define NO_INDEX NULL

/* A single number is in `bits`, and anything else in `bytes`. */
struct value {
	uint64_t bits;
	struct kt_bytes bytes;
	bool swap;
};

static int find_in_record(const struct ktoll_event *event, const struct kt_part *part,
			  struct value *value)
{
	struct kt_record record;
	struct kt_error ignored;

	if (!kt_record_decode(event->codec, event->record, &record, &ignored))
		return KTOLL_ERROR_DAMAGED;
	if (!kt_record_has_part(&record, part))
		return KTOLL_ERROR_UNKNOWN;
	if (part->shape < KT_SHAPE_TEXT)
		value->bits = KT_PART(uint64_t, &record, part);
	else
		value->bytes = KT_PART(struct kt_bytes, &record, part);
	value->swap = event->codec->swap;
	return KTOLL_OK;
}

static int take_text(uint64_t address, struct value *value)
{
	value->bytes = (struct kt_bytes){ (const char *)(uintptr_t)address, SIZE_MAX };
	return address ? KTOLL_OK : KTOLL_ERROR_UNKNOWN;
}

static double real_of(uint64_t bits, size_t width)
{
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} real = { bits };

	return width == sizeof(float) ? real.narrow : real.wide;
}

static int find_in_cells(const struct ktoll_event *event, const struct ktoll_field *field,
			 struct value *value)
{
	if (!event->cells.size)
		return KTOLL_ERROR_UNKNOWN;
	value->bits = kt_load(event->cells.at + field->cell, 8, false);
	if (field->kind == KTOLL_FLOAT ? isnan(real_of(value->bits, 8)) : value->bits == KT_UNKNOWN)
		return KTOLL_ERROR_UNKNOWN;
	if (field->form != KTOLL_SINGLE)
		value->bytes = (struct kt_bytes){ event->cells.at + (uint32_t)value->bits,
						  8 * (value->bits >> 32) };
	else if (field->kind == KTOLL_STRING)
		return take_text(value->bits, value);
	return KTOLL_OK;
}

KT_INLINE int find(const struct ktoll_event *event, const struct ktoll_field *field,
		   struct value *value)
{
	if (KT_RARELY(field->home != KT_IN_RAW)) {
		if (field->home == KT_IN_RECORD)
			return find_in_record(event, &field->part, value);
		if (field->home == KT_IN_CELLS)
			return find_in_cells(event, field, value);
		value->bits = kt_load(event->record + offsetof(struct perf_event_header, misc), 2,
				      event->codec->swap);
		return KTOLL_OK;
	}
	if (event->raw.size < (size_t)field->raw.offset + field->raw.size)
		return KTOLL_ERROR_DAMAGED;
	value->swap = field->type->swap;
	if (field->raw.place == KT_RAW_ALONE)
		value->bits = kt_load(event->raw.at + field->raw.offset, field->width, value->swap);
	else
		value->bytes = kt_raw_bytes(&field->raw, event->raw, value->swap);
	return KTOLL_OK;
}

KT_INLINE int check(const struct ktoll_event *event, const struct ktoll_field *field,
		    unsigned int kinds, bool is_list, const void *out)
{
	if (KT_RARELY(!event || !out))
		return KTOLL_ERROR_USAGE;
	if (KT_RARELY(!field || field->type != event->type))
		return KTOLL_ERROR_FIELD;
	return KT_BIT(field->kind) & kinds && is_list == (field->form != KTOLL_SINGLE) ?
		       KTOLL_OK :
		       KTOLL_ERROR_TYPE;
}

/* A list of strings holds their addresses. */
static size_t step_of(const struct ktoll_field *field)
{
	return field->width ?: sizeof(uint64_t);
}

KT_INLINE int get(const struct ktoll_event *event, const struct ktoll_field *field,
		  unsigned int kinds, const size_t *index, const void *out, struct value *value)
{
	int status = check(event, field, kinds, index, out) ?: find(event, field, value);

	if (status || !index)
		return status;
	if (*index >= value->bytes.size / step_of(field))
		return KTOLL_ERROR_RANGE;
	value->bits =
		kt_load(value->bytes.at + *index * step_of(field), step_of(field), value->swap);
	return field->kind == KTOLL_STRING ? take_text(value->bits, value) : KTOLL_OK;
}

KT_INLINE int get_integer(const struct ktoll_event *event, const struct ktoll_field *field,
			  enum ktoll_kind kind, const size_t *index, uint64_t *out)
{
	struct value value = { 0 };
	int status = get(event, field, INTEGERS, index, out, &value);

	if (status)
		return status;
	if (field->kind == KTOLL_SIGNED)
		value.bits = kt_signed(value.bits, field->width);
	if (field->kind != kind && value.bits > INT64_MAX)
		return KTOLL_ERROR_RANGE;
	*out = value.bits;
	return KTOLL_OK;
}

static int get_float(const struct ktoll_event *event, const struct ktoll_field *field,
		     const size_t *index, double *out)
{
	struct value value = { 0 };
	int status = get(event, field, KT_BIT(KTOLL_FLOAT), index, out, &value);

	if (!status)
		*out = real_of(value.bits, field->width);
	return status;
}

static int get_string(const struct ktoll_event *event, const struct ktoll_field *field,
		      const size_t *index, const char **text, size_t *length)
{
	struct value value = { .bytes.at = "" };
	int status = get(event, field, KT_BIT(KTOLL_STRING), index, length ? text : NULL, &value);

	if (status)
		return status;
	*text = value.bytes.at ?: "";
	*length = value.bytes.size == SIZE_MAX ? strlen(*text) : strnlen(*text, value.bytes.size);
	return KTOLL_OK;
}

int ktoll_get_unsigned(const struct ktoll_event *event, const struct ktoll_field *field,
		       uint64_t *value)
{
	return get_integer(event, field, KTOLL_UNSIGNED, NO_INDEX, value);
}

int ktoll_get_signed(const struct ktoll_event *event, const struct ktoll_field *field,
		     int64_t *value)
{
	return get_integer(event, field, KTOLL_SIGNED, NO_INDEX, (uint64_t *)value);
}

int ktoll_get_float(const struct ktoll_event *event, const struct ktoll_field *field, double *value)
{
	return get_float(event, field, NO_INDEX, value);
}

int ktoll_get_string(const struct ktoll_event *event, const struct ktoll_field *field,
		     const char **text, size_t *length)
{
	return get_string(event, field, NO_INDEX, text, length);
}

int kt_event_list(const struct ktoll_event *event, const struct ktoll_field *field,
		  struct kt_bytes *bytes, size_t *length)
{
	struct value value = { 0 };
	int status = check(event, field, ~0U, true, length) ?: find(event, field, &value);

	if (!status)
		*length = value.bytes.size / step_of(field);
	*bytes = value.bytes;
	return status;
}

int ktoll_get_length(const struct ktoll_event *event, const struct ktoll_field *field,
		     size_t *length)
{
	return kt_event_list(event, field, &(struct kt_bytes){ 0 }, length);
}

int ktoll_get_unsigned_at(const struct ktoll_event *event, const struct ktoll_field *field,
			  size_t index, uint64_t *value)
{
	return get_integer(event, field, KTOLL_UNSIGNED, &index, value);
}

int ktoll_get_signed_at(const struct ktoll_event *event, const struct ktoll_field *field,
			size_t index, int64_t *value)
{
	return get_integer(event, field, KTOLL_SIGNED, &index, (uint64_t *)value);
}

int ktoll_get_float_at(const struct ktoll_event *event, const struct ktoll_field *field,
		       size_t index, double *value)
{
	return get_float(event, field, &index, value);
}

int ktoll_get_string_at(const struct ktoll_event *event, const struct ktoll_field *field,
			size_t index, const char **text, size_t *length)
{
	return get_string(event, field, &index, text, length);
}
