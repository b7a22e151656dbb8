#include "perfdata/formats.h"

#include <ctype.h>

#include "base/util.h"

#define MAGIC "\x17\x08\x44tracing"
#define NAME_MAX_LENGTH 100
#define FIELDS_MAX 256
#define PRINT "print fmt:"
/* The kernel's longest is about 30 kB. */
#define TEXT_MAX (1024 * 1024)

void kt_formats_deinit(struct kt_formats *formats)
{
	kt_vec_each(tracepoint, &formats->all) {
		kt_vec_each(field, &(*tracepoint)->fields)
			free(field->name);
		kt_vec_free(&(*tracepoint)->fields);
		free((*tracepoint)->name);
		free((*tracepoint)->text);
		free(*tracepoint);
	}
	kt_vec_free(&formats->all);
}

static bool is_width(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* 0 if the type's name does not tell. */
static size_t size_of_type(const struct kt_formats *formats, const char *type)
{
	static const struct {
		const char *word;
		size_t size;
	} sizes[] = { { "char", 1 }, { "short", 2 }, { "long long", 8 },
		      { "64", 8 },   { "32", 4 },    { "16", 2 },
		      { "8", 1 },    { "float", 4 }, { "double", 8 } };

	if (strchr(type, '*'))
		return formats->long_size;
	for (size_t i = 0; i < KT_COUNT(sizes); i++)
		if (strstr(type, sizes[i].word))
			return sizes[i].size;
	return strstr(type, "long") ? formats->long_size : strstr(type, "int") ? 4 : 0;
}

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/*
 * A declaration is TYPE NAME, TYPE NAME[LENGTH], or __data_loc or __rel_loc and then
 * TYPE[] NAME.
 */
static bool describe(const struct kt_formats *formats, char *declaration,
		     struct kt_raw_field *field)
{
	char *end = declaration + strlen(declaration), *name;
	bool is_array = end[-1] == ']' && strchr(declaration, '[');
	size_t length = 0, element;

	if (is_array) {
		end = strchr(declaration, '[');
		length = strtoul(end + 1, NULL, 10);
	}
	for (name = end; name > declaration && is_in_name(name[-1]);)
		name--;
	field->name = strndup(name, MIN(end - name, NAME_MAX_LENGTH));
	*name = '\0';
	if (field->size == 4 && (strstr(declaration, "__data_loc") || strstr(declaration, "__rel_"
											  "loc")))
		field->place = strstr(declaration, "__rel_loc") ? KT_RAW_RELATIVE : KT_RAW_DYNAMIC;
	else if (is_array || !is_width(field->size))
		field->place = KT_RAW_ARRAY;
	element = field->place ? size_of_type(formats, declaration) ?:
				 (length ? field->size / length : 1) :
				 field->size;
	field->element = is_width(element) ? element : 1;
	if (strchr(declaration, '*'))
		field->shape = KT_RAW_ADDRESS;
	else if (field->place && strstr(declaration, "char") && !strstr(declaration, "unsigned"))
		field->shape = KT_RAW_TEXT;
	field->is_real = field->shape != KT_RAW_ADDRESS && field->element >= 4 &&
			 (strstr(declaration, "float ") || strstr(declaration, "float[") ||
			  strstr(declaration, "double ") || strstr(declaration, "double["));
	field->common = field->name && !strncmp(field->name, "common_", strlen("common_"));
	return field->name && *field->name;
}

/* The number after the key in the line, or 0. */
static uint32_t value_of(const char *line, const char *key)
{
	const char *at = strstr(line, key);

	return at ? MIN(strtoul(at + strlen(key), NULL, 10), UINT16_MAX) : 0;
}

/* A line is "field:DECLARATION;", "offset:N;", "size:N;" and "signed:N;". libtraceevent crashes on
 * damaged ones. */
static bool parse(const struct kt_formats *formats, struct kt_tracepoint *tracepoint)
{
	KT_AUTO_FREE char *text = strdup(tracepoint->text);

	for (char *rest = text, *line;
	     tracepoint->fields.count < FIELDS_MAX && (line = strsep(&rest, "\n"));) {
		struct kt_raw_field field = { .offset = value_of(line, "offset:"),
					      .size = value_of(line, "size:"),
					      .shape = value_of(line, "signed:") ? KT_RAW_SIGNED :
										   KT_RAW_NUMBER };
		char declaration[256];
		bool is_sound;

		if (sscanf(line, " field:%255[^;]", declaration) != 1)
			continue;
		is_sound = describe(formats, declaration, &field);
		if (!field.name || (is_sound && !kt_vec_push(&tracepoint->fields, field)))
			return free(field.name), false;
		if (is_sound)
			tracepoint->least_size =
				MAX(tracepoint->least_size, (size_t)field.offset + field.size);
		else
			free(field.name);
	}
	return text;
}

static bool add_format(struct kt_formats *formats, const char *system, struct kt_bytes bytes)
{
	struct kt_tracepoint *tracepoint = calloc(1, sizeof(*tracepoint));
	char name[256] = "";
	const char *id;

	if (!tracepoint || !kt_vec_push(&formats->all, tracepoint)) {
		free(tracepoint);
		return false;
	}
	tracepoint->text = strndup(bytes.at, MIN(bytes.size, TEXT_MAX));
	if (!tracepoint->text)
		return false;
	sscanf(tracepoint->text, "name: %255s", name);
	id = strstr(tracepoint->text, "\nID:");
	tracepoint->id = id ? strtoull(id + strlen("\nID:"), NULL, 10) : UINT64_MAX;
	if (asprintf(&tracepoint->name, "%.255s:%s", system, name) < 0)
		tracepoint->name = NULL;
	return tracepoint->name && parse(formats, tracepoint);
}

static bool add_system(struct kt_formats *formats, const char *system, struct kt_cursor *cursor)
{
	for (uint32_t count = kt_cursor_u32(cursor); count && !cursor->bad; count--) {
		struct kt_bytes text = kt_cursor_bytes(cursor, kt_cursor_u64(cursor), 1);

		if (text.size && !add_format(formats, system, text))
			return false;
	}
	return true;
}

static int by_id(const void *a, const void *b)
{
	return KT_ORDER((*(struct kt_tracepoint *const *)a)->id,
			(*(struct kt_tracepoint *const *)b)->id);
}

bool kt_formats_read(struct kt_formats *formats, struct kt_bytes data, struct kt_error *error)
{
	struct kt_cursor cursor = kt_cursor_on(data, false);
	const char *magic = kt_cursor_take(&cursor, strlen(MAGIC), 1);
	bool ok;

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return kt_fail(error, "the tracing data does not start as it should");
	kt_cursor_text(&cursor);
	formats->swap = cursor.swap = kt_cursor_number(&cursor, 1);
	formats->long_size = kt_cursor_number(&cursor, 1) == 4 ? 4 : 8;
	kt_cursor_u32(&cursor);
	for (int header = 0; header < 2; header++) {
		kt_cursor_text(&cursor);
		kt_cursor_take(&cursor, kt_cursor_u64(&cursor), 1);
	}
	ok = add_system(formats, "ftrace", &cursor);
	for (uint32_t count = kt_cursor_u32(&cursor); ok && count && !cursor.bad; count--)
		ok = add_system(formats, kt_cursor_text(&cursor), &cursor);
	kt_vec_sort(&formats->all, by_id);
	if (!ok)
		return kt_no_memory(error);
	return !cursor.bad || kt_fail(error, "the tracing data is shorter than its contents");
}

const struct kt_tracepoint *kt_formats_find(const struct kt_formats *formats, uint64_t id)
{
	struct kt_tracepoint wanted = { .id = id }, *key = &wanted, **found;

	if (!formats->all.count)
		return NULL;
	found = bsearch(&key, formats->all.at, formats->all.count, sizeof(struct kt_tracepoint *),
			by_id);
	return found ? *found : NULL;
}

const struct kt_raw_field *kt_tracepoint_field(const struct kt_tracepoint *tracepoint,
					       const char *name)
{
	kt_vec_each(field, &tracepoint->fields)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

struct kt_bytes kt_raw_bytes(const struct kt_raw_field *field, struct kt_bytes raw, bool swap)
{
	size_t start = field->offset, size = field->size;

	if (field->place >= KT_RAW_DYNAMIC) {
		uint32_t location = kt_load(raw.at + start, 4, swap);

		start = (location & 0xffff) + (field->place == KT_RAW_RELATIVE ? start + 4 : 0);
		size = location >> 16;
	} else if (!size) {
		size = raw.size;
	}
	start = MIN(start, raw.size);
	return (struct kt_bytes){ raw.at + start, MIN(size, raw.size - start) };
}

static void add_sized(struct kt_buffer *buffer, const char *text)
{
	kt_buffer_number(buffer, strlen(text), 8);
	kt_buffer_add(buffer, text, strlen(text));
}

void kt_formats_write(struct kt_buffer *buffer, const struct kt_new_tracepoint *tracepoints,
		      size_t count)
{
	static const char common[] = KT_FORMAT_FIELD("unsigned short common_type", 0, 2, 0)
		KT_FORMAT_FIELD("unsigned char common_flags", 2, 1, 0)
			KT_FORMAT_FIELD("unsigned char common_preempt_count", 3, 1, 0)
				KT_FORMAT_FIELD("int common_pid", 4, 4, 1);
	static const char page[] = KT_FORMAT_FIELD(" u64 timestamp", 0, 8, 0)
		KT_FORMAT_FIELD(" local_t commit", 8, 8, 1)
			KT_FORMAT_FIELD(" char data", 16, 4080, 0);

	kt_buffer_text(buffer, MAGIC "0.6");
	kt_buffer_number(buffer, false, 1);
	kt_buffer_number(buffer, sizeof(uint64_t), 1);
	kt_buffer_number(buffer, 4096, 4);
	kt_buffer_text(buffer, "header_page");
	add_sized(buffer, page);
	kt_buffer_text(buffer, "header_event");
	add_sized(buffer, "");
	kt_buffer_number(buffer, 0, 4);
	kt_buffer_number(buffer, count, 4);
	for (const struct kt_new_tracepoint *one = tracepoints; one < tracepoints + count; one++) {
		const char *colon = strchr(one->name, ':');
		char text[4096];

		kt_buffer_add(buffer, one->name, colon - one->name);
		kt_buffer_text(buffer, "");
		kt_buffer_number(buffer, 1, 4);
		if (!one->text)
			snprintf(text, sizeof(text),
				 "name: %s\nID: %u\nformat:\n%s\n%s\n" PRINT " %s\n", colon + 1,
				 one->id, common, one->fields, one->print);
		add_sized(buffer, one->text ?: text);
	}
	/* No kallsyms, printk formats or saved command names. */
	kt_buffer_add(buffer, NULL, 4 + 4 + 8);
}
