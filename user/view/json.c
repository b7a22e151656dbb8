#include "view/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define SCHEMA 1
#define FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(10))

static json_t *text_value(const char *text)
{
	char valid[KT_TEXT_MAX];

	kt_text_valid(valid, text);
	return json_string_nocheck(valid);
}

static json_t *histogram_value(const struct kt_dist *dist)
{
	json_t *buckets = json_array();

	for (uint32_t i = 0; i < KT_BUCKETS; i++)
		if (dist->buckets[i] &&
		    json_array_append_new(buckets,
					  json_pack("{sI sI sI}", "from_ns",
						    (json_int_t)kt_bucket_floor(i), "to_ns",
						    (json_int_t)kt_bucket_floor(i + 1), "count",
						    (json_int_t)dist->buckets[i]))) {
			json_decref(buckets);
			return NULL;
		}
	return buckets;
}

static json_t *field_value(const struct kt_field *field, const void *line)
{
	if (!kt_field_is_known(field, line))
		return json_null();
	switch (field->type) {
	case KT_TEXT:
		return text_value(KT_VALUE(const char *, field, line));
	case KT_ADDRESS:
		return json_sprintf("0x%" PRIx64, KT_VALUE(uint64_t, field, line));
	case KT_FLAG:
		return json_boolean(KT_VALUE(uint64_t, field, line));
	case KT_PERCENT:
		return json_real(round(KT_VALUE(double, field, line) * 1000) / 1000);
	case KT_HISTOGRAM:
		return histogram_value(KT_VALUE(const struct kt_dist *, field, line));
	default:
		return json_integer((json_int_t)KT_VALUE(uint64_t, field, line));
	}
}

/* Takes the value, even when it fails. */
static bool set(json_t *object, const char *key, json_t *value)
{
	const char *dot = strchr(key, '.');

	if (dot) {
		if (!json_object_getn(object, key, dot - key))
			json_object_setn_new_nocheck(object, key, dot - key, json_object());
		object = json_object_getn(object, key, dot - key);
		key = dot + 1;
	}
	return !json_object_set_new_nocheck(object, key, value);
}

static bool fill(json_t *object, const struct kt_page *page, const struct kt_field *fields,
		 const void *line)
{
	for (const struct kt_field *field = fields; field->key; field++) {
		if (field->use == KT_TEXT_ONLY ||
		    (field->type == KT_HISTOGRAM && !page->histograms) ||
		    (field->use == KT_IF_KNOWN && !kt_field_is_known(field, line)))
			continue;
		if (!set(object, field->key, field_value(field, line)))
			return false;
	}
	return true;
}

static bool dump(const struct kt_page *page, const json_t *value, size_t flags)
{
	return !json_dumpf(value, page->out, FLAGS | flags) || ferror(page->out);
}

static json_t *sampling_value(const struct kt_profile *profile)
{
	const struct kt_sampling *how = &profile->options.sampling;

	return json_pack("{ss sI sI sI sI}", "event", kt_sampling_event(how), "hz",
			 (json_int_t)how->hz, "taken", (json_int_t)profile->taken, "samples",
			 (json_int_t)profile->samples, "inferred", (json_int_t)profile->inferred);
}

bool kt_json_head(const struct kt_page *page, const struct kt_result *result)
{
	const struct kt_tally *tally = result->tally;
	const struct kt_intern *notes = &result->catalog->notes;
	json_auto_t *head = json_pack("{si so sI sI s{sI} s[]}", "schema", SCHEMA, "source",
				      text_value(result->source), "start_ns",
				      (json_int_t)tally->start, "duration_ns",
				      (json_int_t)kt_result_duration(result), "lost", "total",
				      (json_int_t)kt_tally_lost(tally), "notes");
	bool ok = head;

	for (int i = 0; i < KT_LOSSES; i++)
		ok = ok && set(json_object_get(head, "lost"), kt_loss_name(i),
			       json_integer((json_int_t)tally->lost[i]));
	for (uint32_t i = 0; i < notes->strings.count; i++)
		ok = ok && !json_array_append_new(json_object_get(head, "notes"),
						  text_value(kt_intern_at(notes, i)));
	if (result->profile)
		ok = ok && set(head, "sampling", sampling_value(result->profile));
	fputc('{', page->out);
	return ok && dump(page, head, JSON_EMBED);
}

bool kt_json_bare_head(const struct kt_page *page)
{
	fprintf(page->out, "{\"schema\":%d", SCHEMA);
	return true;
}

bool kt_json_table(const struct kt_page *page, const char *key, const struct kt_table *table)
{
	fprintf(page->out, ",\"%s\":[", key);
	for (size_t i = 0; i < table->count; i++) {
		json_auto_t *object = json_object();

		fputs(i ? "," : "", page->out);
		if (!fill(object, page, table->fields, kt_table_line(table, i)) ||
		    !dump(page, object, 0))
			return false;
	}
	fputc(']', page->out);
	return true;
}

bool kt_json_end(const struct kt_page *page)
{
	fputs("}\n", page->out);
	return true;
}

bool kt_json_line(const struct kt_page *page, const struct kt_field *fields, const void *line,
		  const char *const *stack, size_t depth)
{
	json_auto_t *object = json_pack("{si}", "schema", SCHEMA);
	bool ok = fill(object, page, fields, line) &&
		  (!stack || set(object, "stack", json_array()));

	for (size_t i = 0; stack && i < depth; i++)
		ok = ok &&
		     !json_array_append_new(json_object_get(object, "stack"), text_value(stack[i]));
	ok = ok && dump(page, object, 0);
	fputc('\n', page->out);
	return ok;
}
