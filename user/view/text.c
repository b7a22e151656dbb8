#include "view/text.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "view/emit.h"
#include "view/html.h"

#define GAP 2
#define BAR_WIDTH 20
/* Names are cut to this before columns go, and to the next when only vital ones are left. */
#define NAME_WIDTH 24
#define LEAST_NAME_WIDTH 8
#define HISTOGRAM_WIDTH 40
#define LABELS 34

#define BOLD "\033[1m"
#define RED "\033[31m"
#define PLAIN "\033[0m"

static const char *paint(const struct kt_page *page, const char *code)
{
	return page->colour ? code : "";
}

static size_t format_bar(char *out, const uint64_t columns[KT_COLUMNS], bool colour)
{
	static const char *const colours[] = { "\033[32m", "\033[34m", "\033[35m", RED, PLAIN };
	uint64_t all = 0, sum = 0;
	size_t drawn = 0;

	for (int i = 0; i < KT_COLUMNS; i++)
		all += columns[i];
	for (int i = 0; i < KT_COLUMNS; i++) {
		sum += columns[i];
		out = stpcpy(out, colour ? colours[i] : "");
		for (; drawn < (size_t)(kt_percent(sum, all) * BAR_WIDTH / 100 + 0.5); drawn++)
			*out++ = "twsi."[i];
	}
	*out = '\0';
	return drawn;
}

/* Returns the cell's end, which may be further from its start than its width. */
KT_INLINE char *format_cell(char out[KT_TEXT_MAX], const struct kt_page *page,
			    const struct kt_field *field, const void *line, size_t room,
			    size_t *width)
{
	uint64_t number = KT_VALUE(uint64_t, field, line);
	char *end = out;

	if (!kt_field_is_known(field, line)) {
		*end++ = '-';
	} else if (field->type == KT_TEXT || field->type == KT_BAR) {
		*width = field->type == KT_TEXT ?
				 kt_text_printable(out, KT_VALUE(const char *, field, line), "",
						   room) :
				 format_bar(out, &KT_VALUE(uint64_t, field, line), page->colour);
		return out[*width] ? out + strlen(out) : out + *width;
	} else if (field->type == KT_DURATION) {
		end = kt_put_duration(out, number);
	} else if (field->type == KT_TIME) {
		end = kt_put_time(out, number, 6);
	} else if (field->type == KT_ADDRESS) {
		end = kt_put_hex(out, number);
	} else if (field->type >= KT_PERCENT && field->type <= KT_REAL) {
		end += snprintf(out, KT_TEXT_MAX,
				field->type == KT_PERCENT ? "%.2f%%" :
				field->type == KT_CHANGE  ? "%+.2f%%" :
							    "%.3f",
				KT_VALUE(double, field, line));
	} else {
		end = kt_put_number(out, number);
	}
	*width = end - out;
	return end;
}

const char *kt_format_cell(char out[KT_TEXT_MAX], const struct kt_field *field, const void *line)
{
	size_t width;

	*format_cell(out, &(struct kt_page){ 0 }, field, line, KT_NO_LIMIT, &width) = '\0';
	return out;
}

static size_t width_of(const struct kt_layout *layout, size_t name_width)
{
	size_t width = 0;

	for (size_t i = 0; i < layout->count; i++) {
		const struct kt_placed_column *column = &layout->columns[i];

		width += i ? GAP : 0;
		width += column->field->type == KT_TEXT ? MIN(column->width, name_width) :
							  column->width;
	}
	return width;
}

static bool drop_a_column(struct kt_layout *layout)
{
	size_t most = 0;

	for (size_t i = 0; i < layout->count; i++)
		if (layout->columns[i].spare >= layout->columns[most].spare)
			most = i;
	if (!layout->columns[most].spare)
		return false;
	layout->count--;
	memmove(&layout->columns[most], &layout->columns[most + 1],
		(layout->count - most) * sizeof(layout->columns[0]));
	return true;
}

static void fit(struct kt_layout *layout)
{
	size_t room = layout->page->width, name_width = MIN(room, KT_TEXT_MAX);

	while (width_of(layout, NAME_WIDTH) > room && drop_a_column(layout))
		;
	while (name_width > LEAST_NAME_WIDTH && width_of(layout, name_width) > room)
		name_width--;
	for (size_t i = 0; i < layout->count; i++)
		if (layout->columns[i].field->type == KT_TEXT)
			layout->columns[i].width = MIN(layout->columns[i].width, name_width);
}

static void place(struct kt_layout *layout, const struct kt_field *field, unsigned int spare,
		  size_t width)
{
	layout->columns[layout->count++] =
		(struct kt_placed_column){ field, spare, MAX(width, strlen(field->title)) };
}

void kt_layout_fixed(struct kt_layout *layout, const struct kt_page *page,
		     const struct kt_field *fields, const struct kt_text_column *columns)
{
	*layout = (struct kt_layout){ .page = page };
	for (; columns->key; columns++)
		place(layout, kt_field_find(fields, columns->key), columns->spare, columns->width);
	fit(layout);
}

/* Short runs are the rule, and a copy of fixed size is much quicker than one of any size. */
#define SHORT 32

KT_INLINE char *put_blanks(char *at, size_t count)
{
	memset(at, ' ', SHORT);
	if (KT_RARELY(count > SHORT))
		memset(at, ' ', count);
	return at + count;
}

KT_INLINE void put_cell(struct kt_emit *emit, const struct kt_layout *layout, size_t i,
			const char cell[KT_TEXT_MAX], size_t size, size_t width)
{
	const struct kt_placed_column *column = &layout->columns[i];
	size_t padding = width < column->width ? column->width - width : 0;
	bool left = column->field->type == KT_TEXT || column->field->type == KT_BAR;
	char *at;

	kt_emit_room(emit);
	at = put_blanks(emit->at, (i ? GAP : 0) + (left ? 0 : padding));
	memcpy(at, cell, SHORT);
	if (KT_RARELY(size > SHORT))
		memcpy(at, cell, size);
	emit->at = at + size;
	if (left && i + 1 < layout->count) {
		kt_emit_room(emit);
		emit->at = put_blanks(emit->at, padding);
	}
}

void kt_layout_titles(const struct kt_layout *layout)
{
	char cell[KT_TEXT_MAX] = "";
	struct kt_emit emit;

	kt_emit_init(&emit, layout->page->out, false);
	kt_emit_plain(&emit, paint(layout->page, BOLD));
	for (size_t i = 0; i < layout->count; i++) {
		size_t size = stpcpy(cell, layout->columns[i].field->title) - cell;

		put_cell(&emit, layout, i, cell, size, size);
	}
	kt_emit_plain(&emit, paint(layout->page, PLAIN));
	kt_emit_end_line(&emit);
	kt_emit_flush(&emit);
}

void kt_layout_line(const struct kt_layout *layout, struct kt_emit *emit, const void *line)
{
	const struct kt_page *page = layout->page;
	char cell[KT_TEXT_MAX];

	for (size_t i = 0; i < layout->count; i++) {
		size_t room = page->width == KT_NO_LIMIT ? KT_NO_LIMIT : layout->columns[i].width,
		       width;
		char *end = format_cell(cell, page, layout->columns[i].field, line, room, &width);

		put_cell(emit, layout, i, cell, end - cell, width);
	}
	*emit->at++ = '\n';
}

void kt_print_heading(const struct kt_page *page, const char *heading)
{
	char text[KT_TEXT_MAX];

	fputc('\n', page->out);
	if (!heading)
		return;
	if (page->format == KT_FORMAT_HTML)
		return kt_html_element(page->out, "h3", heading);
	kt_text_printable(text, heading, "", page->width);
	fprintf(page->out, "%s%s%s\n", paint(page, "\033[1;36m"), text, paint(page, PLAIN));
}

void kt_print_table(const struct kt_page *page, const char *heading, const struct kt_table *table,
		    const struct kt_text_column *columns, size_t limit)
{
	struct kt_layout layout = { .page = page };
	size_t shown = MIN(limit, table->count);
	char cell[KT_TEXT_MAX];
	struct kt_emit emit;

	if (page->format == KT_FORMAT_HTML)
		return kt_html_table(page, heading, table, columns, limit);
	kt_print_heading(page, heading);
	if (!shown) {
		fputs("(none)\n", page->out);
		return;
	}
	for (; columns->key; columns++) {
		const struct kt_field *field = kt_field_find(table->fields, columns->key);
		size_t width = 0;

		for (size_t i = 0; i < shown; i++) {
			const void *line = kt_table_line(table, i);
			size_t needed;

			format_cell(cell, page, field, line, KT_NO_LIMIT, &needed);

			if (kt_field_is_known(field, line))
				width = MAX(width, needed);
		}
		if (width)
			place(&layout, field, columns->spare, width);
	}
	fit(&layout);
	kt_layout_titles(&layout);
	kt_emit_init(&emit, page->out, false);
	for (size_t i = 0; i < shown; i++)
		kt_layout_line(&layout, &emit, kt_table_line(table, i));
	kt_emit_flush(&emit);
	if (shown < table->count)
		fprintf(page->out, "(%zu more; --limit 0 shows all)\n", table->count - shown);
}

void kt_print_buckets(const struct kt_page *page, const struct kt_dist *dist)
{
	enum { STEP = 8, OCTAVES = KT_BUCKETS / STEP };
	size_t width = MIN(HISTOGRAM_WIDTH, MAX(page->width, LABELS + 1) - LABELS);
	char low[KT_NUMBER_MAX], high[KT_NUMBER_MAX], text[KT_TEXT_MAX];
	uint64_t counts[OCTAVES] = { 0 }, most = 0;
	uint32_t first = OCTAVES, last = 0;

	for (uint32_t i = 0; i < KT_BUCKETS; i++) {
		if (!dist->buckets[i])
			continue;
		last = i / STEP;
		first = MIN(first, last);
		counts[last] += dist->buckets[i];
		most = MAX(most, counts[last]);
	}
	for (uint32_t i = first; most && i <= last; i++) {
		size_t length = (counts[i] * width + most - 1) / most;

		memset(text, '#', length);
		fprintf(page->out, "%8s .. %-8s %11" PRIu64 "%s%.*s\n",
			kt_format_duration(low, kt_bucket_floor(i * STEP)),
			kt_format_duration(high, kt_bucket_floor((i + 1) * STEP)), counts[i],
			length ? "  " : "", (int)length, text);
	}
}

void kt_print_histogram(const struct kt_page *page, const char *name, const char *what,
			const struct kt_dist *dist)
{
	char text[KT_TEXT_MAX];

	if (!dist || kt_dist_percentile(dist, 50) == KT_UNKNOWN)
		return;
	kt_text_printable(text, name, "", MAX(page->width, LABELS) - strlen(what) - 2);
	fprintf(page->out, "\n%s%s: %s%s\n", paint(page, BOLD), text, what, paint(page, PLAIN));
	kt_print_buckets(page, dist);
}

void kt_print_head(const struct kt_page *page, const struct kt_result *result)
{
	const struct kt_profile *profile = result->profile;
	char duration[KT_NUMBER_MAX], source[KT_TEXT_MAX];

	kt_text_printable(source, result->source, "", KT_NO_LIMIT);
	fprintf(page->out, "%sktoll %s%s: %s", paint(page, BOLD), page->title, paint(page, PLAIN),
		source);
	if (kt_result_duration(result))
		fprintf(page->out, ", %s",
			kt_format_duration(duration, kt_result_duration(result)));
	if (profile && (!profile->options.sampling.foreign || profile->samples)) {
		uint32_t first = kt_profile_first_event(profile);
		struct kt_sampled_event event = profile->options.sampling.events[first];

		kt_text_printable(source, event.name, "", KT_NO_LIMIT);
		fprintf(page->out, event.hz ? ", sampling %s at %u Hz" : ", sampling %s", source,
			event.hz);
		if (first == profile->timed_event && event.role == KT_ROLE_CLOCK)
			fputs(", with the time off the CPU", page->out);
	}
	if (result->baseline) {
		kt_text_printable(source, result->baseline->source, "", KT_NO_LIMIT);
		fprintf(page->out, ", against %s", source);
	}
	if (result->truncated)
		fputs(", cut short", page->out);
	fputc('\n', page->out);
}

void kt_print_losses(FILE *out, const char *prefix, const struct kt_tally *tally)
{
	for (int i = 0; i < KT_LOSSES; i++)
		if (tally->lost[i])
			fprintf(out, "%slost %" PRIu64 " (%s): %s\n", prefix, tally->lost[i],
				kt_loss_name(i), kt_loss_meaning(i));
}

void kt_print_marks(FILE *out, const char *prefix, const struct kt_marks *marks)
{
	if (marks->cut)
		fprintf(out,
			"%s%" PRIu64 " stacks are [cut]: past --call-graph dwarf,BYTES or an "
			"untouched "
			"page, or with fp past kernel.perf_event_max_stack\n",
			prefix, marks->cut);
	if (marks->broken)
		fprintf(out,
			"%s%" PRIu64 " stacks are [broken]: code with no unwind tables here, and "
			"no frame pointer\n",
			prefix, marks->broken);
}

void kt_print_foot(const struct kt_page *page, const struct kt_result *result)
{
	struct kt_marks marks = result->profile ? result->profile->marks : (struct kt_marks){ 0 };

	if (!kt_tally_lost(result->tally) && !marks.cut && !marks.broken)
		return;
	fprintf(page->out, "\n%s", paint(page, RED));
	kt_print_losses(page->out, "", result->tally);
	kt_print_marks(page->out, "", &marks);
	fputs(paint(page, PLAIN), page->out);
}
