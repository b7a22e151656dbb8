#include "view/dump.h"

#include "perfdata/stacks.h"
#include "shared/compiler.h"

#define TYPE_NAME_MAX 24
/* Text shows this many bytes of a field. */
#define TEXT_BYTES 64

#define TITLES 64

struct title {
	const struct kt_attr *attr;
	uint32_t type;
	uint16_t misc;
	uint16_t length;
	char text[96];
};

struct dump {
	struct kt_emit *emit;
	struct kt_file *file;
	struct kt_stack_table stacks;
	const struct kt_attr *attr; /* NULL for a sample that no event claims. */
	const struct kt_codec *codec;
	struct kt_record record;
	struct title titles[TITLES];
	struct kt_map types;
	KT_VEC(uint64_t) samples; /* By event. */
};

static void dump_deinit(struct dump *dump)
{
	kt_stack_table_deinit(&dump->stacks);
	kt_map_clear(&dump->types);
	kt_vec_free(&dump->samples);
}

static const char *type_name(uint32_t type, char made[TYPE_NAME_MAX])
{
	const char *name = kt_record_name(type);

	if (!name)
		snprintf(made, TYPE_NAME_MAX, "UNKNOWN_%u", type);
	return name ?: made;
}

static void emit_bytes(struct kt_emit *emit, struct kt_bytes bytes)
{
	bool cut = !emit->json && bytes.size > TEXT_BYTES;

	kt_emit_bytes(emit, bytes.at, cut ? TEXT_BYTES : bytes.size);
	kt_emit_plain(emit, cut ? ".." : "");
}

KT_INLINE char *put_number(char *at, bool json, uint64_t number, size_t size, bool is_signed,
			   bool is_hex)
{
	if (!is_hex)
		return is_signed ? kt_put_signed(at, kt_signed(number, size)) :
				   kt_put_number(at, number);
	*at = '"';
	at = kt_put_hex(at + json, number);
	*at = '"';
	return at + json;
}

KT_INLINE void emit_number(struct kt_emit *emit, uint64_t number, size_t size, bool is_signed,
			   bool is_hex)
{
	emit->at = put_number(emit->at, emit->json, number, size, is_signed, is_hex);
}

static void emit_list(struct kt_emit *emit, struct kt_cursor list, size_t size, bool is_signed,
		      bool is_hex)
{
	kt_emit_open(emit, '[');
	while (list.left >= size) {
		kt_emit_item(emit);
		emit_number(emit, kt_cursor_number(&list, size), size, is_signed, is_hex);
	}
	kt_emit_close(emit, ']');
}

/* A big-endian compiler lays bit fields out from the top. */
static uint64_t bit_field(uint64_t word, int first, int count, bool swap)
{
	return word >> (swap ? 64 - first - count : first) & ((1ULL << count) - 1);
}

static void emit_branches(struct kt_emit *emit, struct kt_cursor list)
{
	static const struct {
		const char *name;
		int bits;
	} flags[] = { { "mispredicted", 1 }, { "predicted", 1 }, { "in_transaction", 1 },
		      { "abort", 1 },	     { "cycles", 16 },	 { "kind", 4 } };

	kt_emit_open(emit, '[');
	while (list.left) {
		uint64_t word;
		int first = 0;

		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		kt_emit_key(emit, "from");
		kt_emit_hex(emit, kt_cursor_u64(&list));
		kt_emit_key(emit, "to");
		kt_emit_hex(emit, kt_cursor_u64(&list));
		word = kt_cursor_u64(&list);
		for (size_t i = 0; i < KT_COUNT(flags); first += flags[i++].bits)
			kt_emit_pair(emit, flags[i].name,
				     bit_field(word, first, flags[i].bits, list.swap));
		kt_emit_close(emit, '}');
	}
	kt_emit_close(emit, ']');
}

static void emit_counters(struct kt_emit *emit, const struct kt_codec *codec,
			  struct kt_bytes values)
{
	uint64_t format = codec->attr.read_format;
	struct kt_counter counter;

	kt_emit_open(emit, '[');
	for (size_t i = 0; kt_record_counter(codec, values, i, &counter); i++) {
		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		kt_emit_pair(emit, "value", counter.value);
		if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
			kt_emit_pair(emit, "enabled_ns", counter.enabled_ns);
		if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
			kt_emit_pair(emit, "running_ns", counter.running_ns);
		if (format & PERF_FORMAT_ID)
			kt_emit_pair(emit, "id", counter.id);
		if (format & PERF_FORMAT_LOST)
			kt_emit_pair(emit, "lost", counter.lost);
		kt_emit_close(emit, '}');
	}
	kt_emit_close(emit, ']');
}

static void emit_field(struct kt_emit *emit, const struct kt_raw_field *field, struct kt_bytes raw,
		       bool swap)
{
	bool is_signed = field->shape == KT_RAW_SIGNED, is_hex = field->shape == KT_RAW_ADDRESS;

	kt_emit_key(emit, field->name);
	if (field->place == KT_RAW_ALONE) {
		emit_number(emit, kt_load(raw.at + field->offset, field->element, swap),
			    field->element, is_signed, is_hex);
		return;
	}
	raw = kt_raw_bytes(field, raw, swap);
	if (field->shape == KT_RAW_TEXT)
		kt_emit_text(emit, raw.at, raw.size);
	else if (field->element == 1)
		emit_bytes(emit, raw);
	else
		emit_list(emit, kt_cursor_on(raw, swap), field->element, is_signed, is_hex);
}

/* Text leaves out the fields that every tracepoint has. */
static bool emit_fields(const struct dump *dump)
{
	const struct kt_tracepoint *tracepoint = dump->attr ? dump->attr->tracepoint : NULL;
	struct kt_bytes raw = dump->record.sample.raw;
	struct kt_emit *emit = dump->emit;

	if (!tracepoint || !tracepoint->fields.count || raw.size < tracepoint->least_size)
		return false;
	kt_emit_key(emit, "fields");
	kt_emit_open(emit, '{');
	kt_vec_each(field, &tracepoint->fields)
		if (emit->json || !field->common)
			emit_field(emit, field, raw, dump->file->formats.swap);
	kt_emit_close(emit, '}');
	return true;
}

static void emit_long_part(const struct dump *dump, const struct kt_part *part)
{
	struct kt_bytes bytes = KT_PART(const struct kt_bytes, &dump->record, part);
	struct kt_cursor list = kt_cursor_on(bytes, dump->codec->swap);
	struct kt_emit *emit = dump->emit;

	if (part->sample_bits == PERF_SAMPLE_RAW && emit_fields(dump))
		return;
	kt_emit_key(emit, part->name);
	if (part->shape == KT_SHAPE_TEXT || part->shape == KT_SHAPE_LETTERS)
		kt_emit_text(emit, bytes.at, bytes.size);
	else if (part->shape == KT_SHAPE_BYTES)
		emit_bytes(emit, bytes);
	else if (part->shape == KT_SHAPE_SECRET)
		kt_emit_number(emit, bytes.size);
	else if (part->shape == KT_SHAPE_BRANCHES)
		emit_branches(emit, list);
	else if (part->shape == KT_SHAPE_VALUES)
		emit_counters(emit, dump->codec, bytes);
	else
		emit_list(emit, list, 8, false, part->shape == KT_SHAPE_ADDRESSES);
}

static void emit_weights(struct kt_emit *emit, uint64_t weights)
{
	kt_emit_pair(emit, "weight", (uint32_t)weights);
	kt_emit_pair(emit, "weight2", (uint16_t)(weights >> 32));
	kt_emit_pair(emit, "weight3", weights >> 48);
}

/* Most of a dump goes through here, so it keeps its place in a register, and copies names whole. */
KT_INLINE void emit_parts_as(const struct dump *dump, const struct kt_part *part, bool json)
{
	uint64_t split = dump->codec->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
	struct kt_emit *emit = dump->emit;
	bool first = emit->first;
	char *at;

	kt_emit_room(emit);
	for (at = emit->at; part->name_length; part++) {
		uint64_t number = KT_PART(const uint64_t, &dump->record, part);

		if (part->shape == KT_SHAPE_COUNT || part->shape == KT_SHAPE_PADDING ||
		    (!json && part->sample_bits == PERF_SAMPLE_IDENTIFIER) ||
		    (part->condition && !kt_record_has_part(&dump->record, part)))
			continue;
		if (part->shape >= KT_SHAPE_TEXT || part->sample_bits & split) {
			emit->at = at;
			emit->first = first;
			if (part->shape >= KT_SHAPE_TEXT)
				emit_long_part(dump, part);
			else
				emit_weights(emit, number);
			kt_emit_room(emit);
			at = emit->at;
		} else {
			*at = json ? ',' : ' ';
			at += !first;
			*at = '"';
			at = (char *)memcpy(at + json, part->name, sizeof(part->name)) +
			     part->name_length;
			at = mempcpy(at, json ? "\":" : "=", 1 + json);
			at = !json && part->sample_bits == PERF_SAMPLE_TIME ?
				     kt_put_time(at, number, 9) :
				     put_number(at, json, number, part->size,
						part->shape == KT_SHAPE_SIGNED,
						part->shape == KT_SHAPE_HEX);
		}
		first = false;
	}
	emit->at = at;
	emit->first = first;
}

static void emit_parts(const struct dump *dump, const struct kt_part *parts)
{
	if (dump->emit->json)
		emit_parts_as(dump, parts, true);
	else
		emit_parts_as(dump, parts, false);
}

/* In text these come first, with no key. */
static void begin_word(struct kt_emit *emit, const char *key)
{
	if (emit->json)
		kt_emit_key(emit, key);
	else
		kt_emit_separator(emit, ' ');
}

/* Most records repeat the title of a recent one. */
static void emit_title(struct dump *dump)
{
	const struct kt_record *record = &dump->record;
	struct title *title = &dump->titles[dump->attr ? dump->attr->number % TITLES : 0];
	struct kt_emit *emit = dump->emit;
	const char *start = emit->at;
	uint64_t flushes = emit->flushes;
	char made[TYPE_NAME_MAX];

	if (title->length && title->attr == dump->attr && title->type == record->type &&
	    title->misc == record->misc) {
		emit->at =
			(char *)memcpy(emit->at, title->text, sizeof(title->text)) + title->length;
		return;
	}
	begin_word(emit, "type");
	kt_emit_text(emit, type_name(record->type, made), SIZE_MAX);
	if (record->type == PERF_RECORD_SAMPLE && dump->attr) {
		begin_word(emit, "event");
		kt_emit_text(emit, kt_attr_name(dump->attr), SIZE_MAX);
	}
	kt_emit_pair(emit, "misc", record->misc);
	if (flushes == emit->flushes && (size_t)(emit->at - start) <= sizeof(title->text)) {
		*title = (struct title){ dump->attr, record->type, record->misc, emit->at - start };
		memcpy(title->text, start, title->length);
	}
}

static bool print_record(struct dump *dump, const struct kt_data *data, const char *bytes)
{
	struct kt_record *record = &dump->record;
	struct kt_emit *emit = dump->emit;

	kt_emit_begin_line(emit);
	if (*data->name) {
		begin_word(emit, "file");
		kt_emit_text(emit, data->name, SIZE_MAX);
	}
	begin_word(emit, "offset");
	kt_emit_number(emit, kt_records_offset(&data->records, bytes));
	emit_title(dump);
	if (record->type == PERF_RECORD_SAMPLE)
		kt_stack_table_expand(&dump->stacks, record);
	emit_parts(dump, kt_record_parts(dump->codec, record->type));
	if (record->rest.size)
		kt_emit_pair(emit, "more_bytes", record->rest.size);
	if (kt_record_has_trailer(dump->codec, record->type)) {
		kt_emit_key(emit, "sample_id");
		kt_emit_open(emit, '{');
		emit_parts(dump, dump->codec->trailer);
		kt_emit_close(emit, '}');
	}
	kt_emit_end_line(emit);
	return true;
}

static bool count_record(struct dump *dump, const struct kt_data *data, const char *bytes)
{
	uint64_t *of_type = kt_map_get(&dump->types, dump->record.type), *of_event;

	(void)data, (void)bytes;
	if (!of_type)
		return false;
	++*of_type;
	if (dump->record.type != PERF_RECORD_SAMPLE || !dump->attr)
		return true;
	of_event = kt_vec_reach(&dump->samples, dump->attr->number);
	return of_event && ++*of_event;
}

KT_INLINE bool walk(struct dump *dump,
		    bool (*take)(struct dump *, const struct kt_data *, const char *),
		    struct kt_error *error)
{
	static const struct kt_codec bare[] = { { .swap = false }, { .swap = true } };
	struct kt_file *file = dump->file;

	kt_vec_each(data, &file->data) {
		for (const char *bytes; !ferror_unlocked(dump->emit->out) &&
					(bytes = kt_file_next(file, data, error));) {
			dump->attr = kt_attrs_of(&file->attrs, bytes);
			dump->codec = dump->attr ? &dump->attr->codec : &bare[file->swap];
			if (!kt_record_decode(dump->codec, bytes, &dump->record, error))
				return kt_file_blame(data, bytes, error);
			if (!take(dump, data, bytes))
				return kt_no_memory(error);
		}
		if (data->records.failed)
			return false;
	}
	return true;
}

static void emit_cut(struct kt_emit *emit, const struct kt_file *file)
{
	kt_emit_key(emit, "truncated");
	kt_emit_flag(emit, kt_file_cut(file));
	if (kt_file_cut(file))
		kt_emit_pair(emit, "whole_bytes", kt_file_cut(file));
	kt_emit_end_line(emit);
}

bool kt_dump_records(struct kt_emit *emit, struct kt_file *file, struct kt_error *error)
{
	KT_CLEANUP(dump_deinit) struct dump dump = { emit, file };

	if (!kt_stack_table_read(&dump.stacks, file, error) || !walk(&dump, print_record, error))
		return false;
	if (emit->json && kt_file_cut(file)) {
		kt_emit_begin_line(emit);
		kt_emit_key(emit, "type");
		kt_emit_text(emit, "END", SIZE_MAX);
		emit_cut(emit, file);
	}
	return true;
}

static int by_number(const void *a, const void *b)
{
	return KT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void print_count(struct kt_emit *emit, const char *name, uint64_t count)
{
	kt_emit_room(emit);
	emit->at += sprintf(emit->at, "%12llu  ", (unsigned long long)count);
	kt_emit_text(emit, name, SIZE_MAX);
	kt_emit_end_line(emit);
}

static bool print_types(const struct dump *dump)
{
	KT_AUTO_FREE uint64_t *types = calloc(dump->types.count + 1, sizeof(*types));
	char made[TYPE_NAME_MAX];
	size_t count = 0;

	if (!types)
		return false;
	for (size_t position = 0; dump->types.keys && kt_map_next(&dump->types, &position);)
		types[count++] = kt_map_key(&dump->types, position);
	qsort(types, count, sizeof(*types), by_number);
	for (size_t i = 0; i < count; i++)
		(dump->emit->json ? kt_emit_pair :
				    print_count)(dump->emit, type_name(types[i], made),
						 *(uint64_t *)kt_map_find(&dump->types, types[i]));
	return true;
}

static void print_events(const struct dump *dump)
{
	struct kt_emit *emit = dump->emit;

	kt_vec_each(attr, &dump->file->attrs.all) {
		uint64_t count = (*attr)->number < dump->samples.count ?
					 dump->samples.at[(*attr)->number] :
					 0;

		if (!emit->json) {
			print_count(emit, kt_attr_name(*attr), count);
			continue;
		}
		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		kt_emit_key(emit, "name");
		kt_emit_text(emit, kt_attr_name(*attr), SIZE_MAX);
		kt_emit_pair(emit, "samples", count);
		kt_emit_close(emit, '}');
	}
}

bool kt_dump_stats(struct kt_emit *emit, struct kt_file *file, struct kt_error *error)
{
	KT_CLEANUP(dump_deinit) struct dump dump = { emit, file, .types = KT_MAP_OF(uint64_t) };

	if (!walk(&dump, count_record, error))
		return false;
	kt_emit_begin_line(emit);
	kt_emit_plain(emit, emit->json ? ",\"records\":{" : "     RECORDS  TYPE\n");
	emit->first = true;
	if (!print_types(&dump))
		return kt_no_memory(error);
	kt_emit_plain(emit, emit->json ? "},\"events\":[" : "\n     SAMPLES  EVENT\n");
	emit->first = true;
	print_events(&dump);
	if (emit->json) {
		kt_emit_close(emit, ']');
		emit_cut(emit, file);
	}
	return true;
}
