#include "serve/sheet.h"

#include "base/digits.h"
#include "base/text.h"
#include "base/units.h"

#define BOUND_NS(index) (1024ULL << 2 * (index))

void kt_histogram_add(uint64_t histogram[KT_HISTOGRAM_SIZE], const struct kt_dist *dist)
{
	uint32_t bucket = 0;

	for (int i = 0; i <= KT_BOUNDS; i++)
		for (uint32_t end = i < KT_BOUNDS ? kt_bucket(BOUND_NS(i)) : KT_BUCKETS;
		     bucket < end; bucket++)
			histogram[i] += dist->buckets[bucket];
	histogram[KT_HISTOGRAM_SUM] += dist->total_ns;
}

static bool needs_no_escape(const char *text)
{
	while (kt_is_plain(*text) && *text != '\\' && *text != '"')
		text++;
	return !*text;
}

void kt_label(struct kt_buffer *labels, const char *name, const char *value)
{
	bool is_plain = needs_no_escape(value);
	char printable[KT_TEXT_MAX], *at;

	if (!is_plain) {
		kt_text_printable(printable, value, "\\", KT_TEXT_MAX);
		value = printable;
	}
	at = kt_buffer_room(labels, strlen(name) + 2 * strlen(value) + sizeof(",=\"\""));
	if (!at)
		return;
	at = stpcpy(stpcpy(stpcpy(at, labels->count ? "," : ""), name), "=\"");
	for (; !is_plain && *value; *at++ = *value++)
		if (*value == '\\' || *value == '"')
			*at++ = '\\';
	labels->count = stpcpy(stpcpy(at, value), "\"") - labels->at;
}

void kt_sheet_clear(struct kt_sheet *sheet)
{
	kt_intern_clear(&sheet->texts);
	kt_vec_free(&sheet->lines);
	*sheet = (struct kt_sheet){ 0 };
}

uint32_t kt_sheet_text(struct kt_sheet *sheet, const char *text)
{
	uint32_t number = text ? kt_intern(&sheet->texts, text, strlen(text)) : KT_NONE;

	sheet->bad |= number == KT_NONE;
	return number;
}

uint32_t kt_sheet_take(struct kt_sheet *sheet, struct kt_buffer *text)
{
	text->count = 0;
	return kt_sheet_text(sheet, text->bad ? NULL : text->at);
}

uint32_t kt_sheet_label(struct kt_sheet *sheet, const char *name, const char *value)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer label = { 0 };

	kt_label(&label, name, value);
	return kt_sheet_take(sheet, &label);
}

/* With no zeros at the end. */
static char *put_seconds(char *at, uint64_t ns)
{
	at = kt_put_time(at, ns, 9);
	while (at[-1] == '0')
		at--;
	return at - (at[-1] == '.');
}

static void push(struct kt_sheet *sheet, struct kt_sheet_line line)
{
	sheet->bad |= !kt_vec_push(&sheet->lines, line);
}

static uint32_t join(struct kt_sheet *sheet, const char *name, const char *suffix)
{
	char text[KT_TEXT_MAX];

	snprintf(text, sizeof(text), "%s%s", name, suffix);
	return kt_sheet_text(sheet, text);
}

void kt_sheet_family(struct kt_sheet *sheet, const char *name, const char *type, const char *help)
{
	bool is_histogram = !strcmp(type, "histogram");
	char text[KT_TEXT_MAX];

	snprintf(text, sizeof(text), "# HELP %s %s\n# TYPE %s %s", name, help, name, type);
	push(sheet,
	     (struct kt_sheet_line){ kt_sheet_text(sheet, text), KT_NO_LABELS, KT_NO_LABELS });
	sheet->in_seconds = strstr(name, "_seconds");
	sheet->name = join(sheet, name, is_histogram ? "_sum" : "");
	if (!is_histogram)
		return;
	sheet->bucket_name = join(sheet, name, "_bucket");
	sheet->count_name = join(sheet, name, "_count");
	for (int i = 0; i <= KT_BOUNDS; i++) {
		*put_seconds(text, BOUND_NS(i)) = '\0';
		sheet->bounds[i] = kt_sheet_label(sheet, "le", i < KT_BOUNDS ? text : "+Inf");
	}
}

void kt_sheet_add(struct kt_sheet *sheet, uint32_t labels, uint32_t more_labels, uint64_t value)
{
	push(sheet,
	     (struct kt_sheet_line){ sheet->name, labels, more_labels,
				     sheet->in_seconds ? KT_LINE_SECONDS : KT_LINE_NUMBER, value });
}

void kt_sheet_add_histogram(struct kt_sheet *sheet, uint32_t labels,
			    const uint64_t histogram[KT_HISTOGRAM_SIZE])
{
	uint64_t count = 0;

	for (int i = 0; i <= KT_BOUNDS; i++)
		push(sheet, (struct kt_sheet_line){ sheet->bucket_name, labels, sheet->bounds[i],
						    KT_LINE_NUMBER, count += histogram[i] });
	kt_sheet_add(sheet, labels, KT_NO_LABELS, histogram[KT_HISTOGRAM_SUM]);
	push(sheet, (struct kt_sheet_line){ sheet->count_name, labels, KT_NO_LABELS, KT_LINE_NUMBER,
					    count });
}

static struct kt_interned text_of(const struct kt_sheet *sheet, uint32_t number)
{
	return number == KT_NONE ? (struct kt_interned){ "" } : sheet->texts.strings.at[number];
}

static void spell_line(const struct kt_sheet *sheet, const struct kt_sheet_line *line,
		       struct kt_buffer *out)
{
	struct kt_interned name = text_of(sheet, line->name), labels = text_of(sheet, line->labels),
			   more = text_of(sheet, line->more_labels);
	char *at = kt_buffer_room(out, name.size + labels.size + more.size + KT_NUMBER_MAX);

	if (!at)
		return;
	at = mempcpy(at, name.bytes, name.size);
	if (labels.size) {
		*at++ = '{';
		at = mempcpy(at, labels.bytes, labels.size);
		*at = ',';
		at = mempcpy(at + !!more.size, more.bytes, more.size);
		*at++ = '}';
	}
	*at = ' ';
	if (line->form == KT_LINE_NUMBER)
		at = kt_put_number(at + 1, line->value);
	else if (line->form == KT_LINE_SECONDS)
		at = put_seconds(at + 1, line->value);
	*at++ = '\n';
	out->count = at - out->at;
}

size_t kt_sheet_spell(const struct kt_sheet *sheet, size_t line, size_t enough,
		      struct kt_buffer *out)
{
	while (line < sheet->lines.count && out->count < enough)
		spell_line(sheet, &sheet->lines.at[line++], out);
	return line;
}
