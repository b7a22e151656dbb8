#include "view/json.h"

static void emit_histogram(struct kt_emit *emit, const struct kt_dist *dist)
{
	kt_emit_open(emit, '[');
	for (uint32_t i = 0; i < KT_BUCKETS; i++) {
		if (!dist->buckets[i])
			continue;
		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		kt_emit_pair(emit, "from_ns", kt_bucket_floor(i));
		kt_emit_pair(emit, "to_ns", kt_bucket_floor(i + 1));
		kt_emit_pair(emit, "count", dist->buckets[i]);
		kt_emit_close(emit, '}');
	}
	kt_emit_close(emit, ']');
}

static void emit_value(struct kt_emit *emit, const struct kt_field *field, const void *line)
{
	if (!kt_field_is_known(field, line))
		kt_emit_plain(emit, "null");
	else if (field->type == KT_TEXT)
		kt_emit_text(emit, KT_VALUE(const char *, field, line), SIZE_MAX);
	else if (field->type == KT_ADDRESS)
		kt_emit_hex(emit, KT_VALUE(uint64_t, field, line));
	else if (field->type == KT_FLAG)
		kt_emit_flag(emit, KT_VALUE(uint64_t, field, line));
	else if (field->type >= KT_PERCENT && field->type <= KT_REAL)
		emit->at += snprintf(emit->at, KT_TEXT_MAX,
				     field->type == KT_REAL ? "%.9g" : "%.3f",
				     KT_VALUE(double, field, line));
	else if (field->type == KT_HISTOGRAM)
		emit_histogram(emit, KT_VALUE(const struct kt_dist *, field, line));
	else
		kt_emit_number(emit, KT_VALUE(uint64_t, field, line));
}

/* The members of an inner object are neighbours in the list. */
void kt_json_fields(struct kt_emit *emit, const struct kt_page *page, const struct kt_field *fields,
		    const void *line)
{
	char inner[32] = "";

	for (const struct kt_field *field = fields; field->key; field++) {
		const char *dot = strchr(field->key, '.');
		size_t length = dot ? dot - field->key : 0;

		if (field->use == KT_TEXT_ONLY ||
		    (field->type == KT_HISTOGRAM && !page->histograms) ||
		    (field->use == KT_IF_KNOWN && !kt_field_is_known(field, line)))
			continue;
		if (*inner && (inner[length] || strncmp(inner, field->key, length) != 0)) {
			kt_emit_close(emit, '}');
			*inner = '\0';
		}
		if (dot && !*inner) {
			*(char *)mempcpy(inner, field->key, length) = '\0';
			kt_emit_key(emit, inner);
			kt_emit_open(emit, '{');
		}
		kt_emit_key(emit, dot ? dot + 1 : field->key);
		emit_value(emit, field, line);
	}
	if (*inner)
		kt_emit_close(emit, '}');
}

static void emit_sampling(struct kt_emit *emit, const struct kt_profile *profile)
{
	struct kt_sampled_event event =
		profile->options.sampling.events[kt_profile_first_event(profile)];

	kt_emit_key(emit, "sampling");
	kt_emit_open(emit, '{');
	kt_emit_key(emit, "event");
	kt_emit_text(emit, event.name, SIZE_MAX);
	kt_emit_pair(emit, "hz", event.hz);
	kt_emit_pair(emit, "taken", profile->taken);
	kt_emit_pair(emit, "samples", profile->samples);
	kt_emit_pair(emit, "inferred", profile->inferred);
	kt_emit_pair(emit, "cut_stacks", profile->marks.cut);
	kt_emit_pair(emit, "broken_stacks", profile->marks.broken);
	kt_emit_close(emit, '}');
}

bool kt_json_head(const struct kt_page *page, const struct kt_result *result)
{
	const struct kt_tally *tally = result->tally;
	const struct kt_intern *notes = &result->catalog->notes;
	struct kt_emit emit;

	kt_emit_init(&emit, page->out, true);
	kt_emit_begin_line(&emit);
	kt_emit_key(&emit, "source");
	kt_emit_text(&emit, result->source, SIZE_MAX);
	kt_emit_pair(&emit, "start_ns", tally->start);
	kt_emit_pair(&emit, "duration_ns", kt_result_duration(result));
	kt_emit_key(&emit, "truncated");
	kt_emit_flag(&emit, result->truncated);
	kt_emit_key(&emit, "lost");
	kt_emit_open(&emit, '{');
	kt_emit_pair(&emit, "total", kt_tally_lost(tally));
	for (int i = 0; i < KT_LOSSES; i++)
		kt_emit_pair(&emit, kt_loss_name(i), tally->lost[i]);
	kt_emit_close(&emit, '}');
	kt_emit_key(&emit, "notes");
	kt_emit_open(&emit, '[');
	for (uint32_t i = 0; i < notes->strings.count; i++) {
		kt_emit_item(&emit);
		kt_emit_text(&emit, kt_intern_at(notes, i), SIZE_MAX);
	}
	kt_emit_close(&emit, ']');
	if (result->profile)
		emit_sampling(&emit, result->profile);
	return kt_emit_flush(&emit);
}

bool kt_json_bare_head(const struct kt_page *page)
{
	fprintf(page->out, "{\"schema\":%d", KT_JSON_SCHEMA);
	return true;
}

bool kt_json_table(const struct kt_page *page, const char *key, const struct kt_table *table)
{
	struct kt_emit emit;

	kt_emit_init(&emit, page->out, true);
	emit.first = false;
	kt_emit_key(&emit, key);
	kt_emit_open(&emit, '[');
	for (size_t i = 0; i < table->count; i++) {
		kt_emit_item(&emit);
		kt_emit_open(&emit, '{');
		kt_json_fields(&emit, page, table->fields, kt_table_line(table, i));
		kt_emit_close(&emit, '}');
	}
	kt_emit_close(&emit, ']');
	return kt_emit_flush(&emit);
}

bool kt_json_end(const struct kt_page *page)
{
	fputs("}\n", page->out);
	return true;
}
