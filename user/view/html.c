#include "view/html.h"

#include <inttypes.h>

/* Every histogram has the same scale, in half octaves from 64 ns to 17 s. */
#define FIRST_BAR 2
#define BARS 56
#define BAR_BUCKETS 4
#define BAR_HEIGHT 16

static void put_text(FILE *out, const char *printable)
{
	for (; *printable; printable++)
		if (strchr("<>&\"", *printable))
			fprintf(out, "&#%d;", *printable);
		else
			fputc_unlocked(*printable, out);
}

void kt_html_element(FILE *out, const char *tag, const char *text)
{
	char printable[KT_TEXT_MAX];

	kt_text_printable(printable, text, "", KT_NO_LIMIT);
	fprintf(out, "<%s>", tag);
	put_text(out, printable);
	fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

/* It opens to the figures, which hold no name. */
static void put_histogram(FILE *out, const struct kt_dist *dist)
{
	uint64_t counts[BARS] = { 0 }, most = 0;

	for (int i = 0; i < KT_BUCKETS; i++) {
		int bar = MIN(MAX(i / BAR_BUCKETS - FIRST_BAR, 0), BARS - 1);

		counts[bar] += dist->buckets[i];
		most = MAX(most, counts[bar]);
	}
	if (!most)
		return;
	fprintf(out,
		"<details><summary aria-label=Histogram><svg viewBox='0 0 %d %d' "
		"preserveAspectRatio=none><path d='",
		BARS, BAR_HEIGHT);
	for (int bar = 0; bar < BARS; bar++)
		if (counts[bar])
			fprintf(out, "M%d.5 %dv-%.0f", bar, BAR_HEIGHT,
				ceil(BAR_HEIGHT * sqrt((double)counts[bar] / (double)most)));
	fputs("'/></svg></summary><pre>", out);
	kt_print_buckets(&(struct kt_page){ out, .width = 60 }, dist);
	fputs("</pre></details>", out);
}

static void put_bar(FILE *out, const uint64_t columns[KT_COLUMNS])
{
	static const char *const classes[] = { "sched", "workqueue", "softirq", "irq" };
	uint64_t all = 0;

	for (int i = 0; i < KT_COLUMNS; i++)
		all += columns[i];
	fputs("<div class=bar>", out);
	for (size_t i = 0; i < KT_COUNT(classes); i++)
		fprintf(out, "<i class=%s style='width:%.2f%%'></i>", classes[i],
			kt_percent(columns[i], all));
	fputs("</div>", out);
}

/* When the span of a maximum ended, or 0. */
static uint64_t end_of(const struct kt_field *fields, const struct kt_field *field,
		       const void *line)
{
	static const char *const pairs[][2] = { { "max_wall_ns", "max_end_ns" },
						{ "wait.max_ns", "wait.max_end_ns" },
						{ "max_wait_ns", "max_wait_end_ns" } };

	for (size_t i = 0; i < KT_COUNT(pairs); i++) {
		const struct kt_field *end =
			strcmp(field->key, pairs[i][0]) ? NULL : kt_field_find(fields, pairs[i][1]);

		if (end && kt_field_is_known(end, line))
			return KT_VALUE(uint64_t, end, line);
	}
	return 0;
}

static void put_cell(FILE *out, const struct kt_field *fields, const struct kt_field *field,
		     const void *line)
{
	char text[KT_TEXT_MAX];
	uint64_t end = 0;

	if (!kt_field_is_known(field, line) || field->type == KT_TEXT) {
		fputs(field->type == KT_TEXT ? "<td class=name>" : "<td>", out);
	} else if (field->type == KT_HISTOGRAM || field->type == KT_BAR) {
		fputs("<td>", out);
		return field->type == KT_BAR ?
			       put_bar(out, &KT_VALUE(uint64_t, field, line)) :
			       put_histogram(out, KT_VALUE(const struct kt_dist *, field, line));
	} else if (field->type >= KT_PERCENT) {
		fprintf(out, "<td data-value=%.9g>", KT_VALUE(double, field, line));
	} else {
		fprintf(out, "<td data-value=%" PRIu64 ">", KT_VALUE(uint64_t, field, line));
		end = end_of(fields, field, line);
	}
	if (end)
		fprintf(out, "<button data-end=%" PRIu64 " title='Show it on the timeline'>", end);
	put_text(out, kt_format_cell(text, field, line));
	fputs(end ? "</button>" : "", out);
}

static bool is_ever_known(const struct kt_table *table, const struct kt_field *field, size_t lines)
{
	for (size_t i = 0; i < lines; i++)
		if (kt_field_is_known(field, kt_table_line(table, i)))
			return true;
	return false;
}

void kt_html_table(const struct kt_page *page, const char *heading, const struct kt_table *table,
		   const struct kt_text_column *columns, size_t limit)
{
	const struct kt_field *shown[KT_TEXT_COLUMNS];
	size_t lines = MIN(limit, table->count), count = 0;
	FILE *out = page->out;

	for (; lines && columns->key; columns++) {
		shown[count] = kt_field_find(table->fields, columns->key);
		count += is_ever_known(table, shown[count], lines);
	}
	for (const struct kt_field *field = table->fields; lines && field->key; field++)
		if (field->type == KT_HISTOGRAM && is_ever_known(table, field, lines))
			shown[count++] = field;
	fputs("<div class=table>", out);
	if (heading)
		kt_html_element(out, "h3", heading);
	if (!lines)
		return (void)fputs("<p>None.</p></div>\n", out);
	fputs("<div class=rows><table><thead><tr>", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "<th data-key=%s%s>%s", shown[i]->key,
			shown[i]->type == KT_TEXT      ? " class=name" :
			shown[i]->type >= KT_HISTOGRAM ? " class=picture" :
							 "",
			shown[i]->title);
	fputs("<tbody>", out);
	for (size_t line = 0; line < lines; line++) {
		fputs("\n<tr>", out);
		for (size_t i = 0; i < count; i++)
			put_cell(out, table->fields, shown[i], kt_table_line(table, line));
	}
	fputs("</table></div>", out);
	if (lines < table->count)
		fprintf(out, "<p>%zu more; --limit 0 shows all.</p>", table->count - lines);
	fputs("</div>\n", out);
}
