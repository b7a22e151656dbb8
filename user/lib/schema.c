#include "lib/schema.h"

#include <ctype.h>

#define NAME_SIZE 128

struct kt_schema *kt_schema_create(void)
{
	struct kt_schema *schema = calloc(1, sizeof(*schema));

	if (schema)
		schema->references = 1;
	return schema;
}

void kt_schema_hold(struct kt_schema *schema)
{
	__atomic_add_fetch(&schema->references, 1, __ATOMIC_RELAXED);
}

void kt_schema_release(struct kt_schema *schema)
{
	if (!schema || __atomic_sub_fetch(&schema->references, 1, __ATOMIC_ACQ_REL))
		return;
	kt_vec_each(type, &schema->types) {
		kt_vec_free(&(*type)->fields);
		free(*type);
	}
	kt_vec_each(layout, &schema->layouts)
		free(*layout);
	kt_vec_free(&schema->types);
	kt_vec_free(&schema->layouts);
	kt_catalog_deinit(&schema->catalog);
	free(schema);
}

static const char *own_text(struct kt_schema *schema, const char *text, size_t length)
{
	uint32_t number = kt_intern(&schema->catalog.texts, text, strnlen(text, length));

	schema->bad |= number == KT_NONE;
	return number == KT_NONE ? "" : kt_intern_at(&schema->catalog.texts, number);
}

/* A title with a colon has its own facility. */
static struct ktoll_type *add_type(struct kt_schema *schema, const char *facility,
				   const char *title)
{
	struct ktoll_type *type = malloc(sizeof(*type));
	const char *colon = strchr(title, ':');

	if (!type || !kt_vec_push(&schema->types, type)) {
		free(type);
		schema->bad = true;
		return NULL;
	}
	*type = (struct ktoll_type){ schema, (int)schema->types.count - 1,
				     .facility = colon ? own_text(schema, title, colon - title) :
							 facility,
				     .name = own_text(schema, colon ? colon + 1 : title, INT32_MAX),
				     .title = own_text(schema, title, INT32_MAX) };
	return type;
}

static void add_field(struct ktoll_type *type, const char *name, struct ktoll_field field)
{
	field.type = type;
	field.name = own_text(type->schema, name, INT32_MAX);
	field.width = field.kind == KTOLL_STRING ? 0 : field.width;
	type->schema->bad |= !kt_vec_push(&type->fields, field);
}

static void add_raw_field(struct ktoll_type *type, const struct kt_raw_field *raw)
{
	struct ktoll_field field = { .home = KT_IN_RAW,
				     KTOLL_UNSIGNED,
				     KTOLL_SINGLE,
				     raw->element,
				     raw->shape == KT_RAW_ADDRESS,
				     .raw = *raw };

	field.raw.name = NULL;
	if (raw->shape == KT_RAW_TEXT)
		field.kind = KTOLL_STRING;
	else if (raw->is_real || raw->shape == KT_RAW_SIGNED)
		field.kind = raw->is_real ? KTOLL_FLOAT : KTOLL_SIGNED;
	if (raw->place != KT_RAW_ALONE && raw->shape != KT_RAW_TEXT)
		field.form = raw->place == KT_RAW_ARRAY && raw->size ? KTOLL_ARRAY : KTOLL_SEQUENCE;
	add_field(type, raw->name, field);
}

/* A sample's get a prefix, as tracepoints have fields such as pid and ip of their own. */
static void add_parts(struct ktoll_type *type, const char *prefix, const struct kt_part *part)
{
	char name[NAME_SIZE];

	for (; part->name_length; part++) {
		struct ktoll_field field = { .home = KT_IN_RECORD,
					     KTOLL_UNSIGNED,
					     KTOLL_SINGLE,
					     part->size,
					     part->shape == KT_SHAPE_HEX ||
						     part->shape == KT_SHAPE_ADDRESSES,
					     .part = *part };

		if (part->shape == KT_SHAPE_COUNT || part->shape == KT_SHAPE_PADDING)
			continue;
		if (part->shape == KT_SHAPE_SIGNED) {
			field.kind = KTOLL_SIGNED;
		} else if (part->shape == KT_SHAPE_TEXT || part->shape == KT_SHAPE_LETTERS) {
			field.kind = KTOLL_STRING;
		} else if (part->shape > KT_SHAPE_LETTERS) {
			field.form = KTOLL_SEQUENCE;
			field.width = part->shape < KT_SHAPE_NUMBERS ? 1 : 8;
		}
		snprintf(name, sizeof(name), "%s%s", prefix, part->name);
		add_field(type, name, field);
	}
	snprintf(name, sizeof(name), "%smisc", prefix);
	add_field(type, name,
		  (struct ktoll_field){ .home = KT_IN_HEADER, KTOLL_UNSIGNED, KTOLL_SINGLE, 2 });
}

static void add_text(struct ktoll_type *type, const char *name, enum ktoll_form form, size_t cell)
{
	add_field(type, name,
		  (struct ktoll_field){ .home = KT_IN_CELLS, KTOLL_STRING, form, .cell = cell });
}

void kt_type_add_texts(struct ktoll_type *type, const char *name, size_t cell)
{
	add_text(type, name, KTOLL_SEQUENCE, cell);
}

void kt_schema_add_event(struct kt_schema *schema, const struct kt_codec *codec, const char *name,
			 const struct kt_tracepoint *tracepoint, bool swap, bool with_stacks)
{
	struct ktoll_type *type =
		add_type(schema, "perf", tracepoint ? tracepoint->name : "sample");
	struct kt_record_layout *layout = type ? malloc(sizeof(*layout)) : NULL;

	if (!layout || !kt_vec_push(&schema->layouts, layout)) {
		free(layout);
		schema->bad = true;
		return;
	}
	*layout = (struct kt_record_layout){ *codec, type };
	type->event = own_text(schema, name, INT32_MAX);
	if (tracepoint && codec->attr.sample_type & PERF_SAMPLE_RAW) {
		type->swap = swap;
		type->least_size = tracepoint->least_size;
		kt_vec_each(field, &tracepoint->fields)
			add_raw_field(type, field);
	}
	add_parts(type, "sample_", codec->sample);
	if (!with_stacks)
		return;
	add_text(type, "sample_work", KTOLL_SINGLE, offsetof(struct kt_stack_cells, work));
	kt_type_add_texts(type, "sample_stack", offsetof(struct kt_stack_cells, functions));
	kt_type_add_texts(type, "sample_objects", offsetof(struct kt_stack_cells, objects));
}

static void read_formats(struct kt_schema *schema, struct kt_formats *formats,
			 const struct kt_new_tracepoint *tracepoints, size_t count)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer data = { 0 };
	struct kt_error ignored;

	kt_formats_write(&data, tracepoints, count);
	schema->bad |= data.bad || !kt_formats_read(formats, kt_buffer_bytes(&data), &ignored);
}

void kt_schema_add_live_event(struct kt_schema *schema, const struct kt_codec *codec,
			      const char *name, const char *tracepoint, const char *format,
			      bool with_stacks)
{
	KT_CLEANUP(kt_formats_deinit) struct kt_formats formats = { 0 };

	if (format)
		read_formats(schema, &formats,
			     &(struct kt_new_tracepoint){ tracepoint, .text = format }, 1);
	kt_schema_add_event(schema, codec, name,
			    schema->bad ? NULL : kt_formats_find(&formats, codec->attr.config),
			    false, with_stacks);
}

void kt_schema_add_records(struct kt_schema *schema)
{
	const struct ktoll_type *unknown = add_type(schema, "perf", "unknown");

	for (uint32_t number = 0; number < KT_RECORD_ATTR; number++) {
		const char *known = kt_record_name(number);
		char name[NAME_SIZE] = "";
		struct ktoll_type *type;

		schema->records[number] = unknown;
		if (!known || number == PERF_RECORD_SAMPLE)
			continue;
		for (size_t i = 0; known[i]; i++)
			name[i] = isupper(known[i]) ? (char)(known[i] - 'A' + 'a') : known[i];
		schema->records[number] = type = add_type(schema, "perf", name);
		if (type)
			add_parts(type, "", kt_record_parts(NULL, number));
	}
}

static bool has_type(const struct kt_schema *schema, const char *title)
{
	kt_vec_each(type, &schema->types)
		if (!strcmp((*type)->title, title))
			return true;
	return false;
}

/* An edge does not tell priorities, or the state that a tracepoint was hit in. */
static bool is_made_up(const struct kt_raw_field *field)
{
	return field->common ? strcmp(field->name, "common_pid") != 0 :
			       strstr(field->name, "prio") != NULL;
}

/* Where the tracepoint itself was sampled, its edges would tell everything twice. */
void kt_schema_add_hits(struct kt_schema *schema, const bool given[KT_TPS])
{
	KT_CLEANUP(kt_formats_deinit) struct kt_formats formats = { 0 };

	read_formats(schema, &formats, kt_exported, KT_TPS);
	for (enum kt_exported number = 0; !schema->bad && number < KT_TPS; number++) {
		const struct kt_tracepoint *tracepoint =
			kt_formats_find(&formats, kt_exported[number].id);
		struct ktoll_type *type;

		if (!given[number] || number == KT_TP_RUNTIME || has_type(schema, tracepoint->name))
			continue;
		schema->hits[number] = type = add_type(schema, NULL, tracepoint->name);
		kt_vec_each(field, &tracepoint->fields)
			if (type && !is_made_up(field))
				add_raw_field(type, field);
	}
}

struct ktoll_type *kt_schema_add_table(struct kt_schema *schema, const char *name,
				       const struct kt_field *fields)
{
	struct ktoll_type *type = add_type(schema, "ktoll", name);

	for (const struct kt_field *from = fields; type && from->key; from++) {
		struct ktoll_field field = { .home = KT_IN_CELLS,
					     KTOLL_UNSIGNED,
					     from->type == KT_HISTOGRAM ? KTOLL_ARRAY :
									  KTOLL_SINGLE,
					     8,
					     from->type == KT_ADDRESS,
					     .cell = from->offset };
		char key[NAME_SIZE];

		if (!kt_field_is_shown(from))
			continue;
		if (from->type == KT_TEXT)
			field.kind = KTOLL_STRING;
		else if (from->type >= KT_PERCENT && from->type <= KT_REAL)
			field.kind = KTOLL_FLOAT;
		snprintf(key, sizeof(key), "%s", from->key);
		if (strchr(key, '.'))
			*strchr(key, '.') = '_';
		add_field(type, key, field);
	}
	return schema->bad ? NULL : type;
}
