#include "capture/terms.h"

#include <errno.h>
#include <inttypes.h>

#include "base/file.h"
#include "capture/offer.h"

static const char *keep_file(struct kt_intern *texts, const char *pmu, const char *name,
			     const char *suffix)
{
	KT_AUTO_FREE char *text = kt_read_text(KT_PMU_FOLDER "/%s/%s%s", pmu, name, suffix);

	return text ? kt_intern_text(texts, text) : NULL;
}

bool kt_terms_pmu(struct kt_spec *spec, struct kt_intern *texts, const char *pmu)
{
	const char *type = keep_file(texts, pmu, "type", "");

	if (!type)
		return false;
	spec->attr.type = strtoul(type, NULL, 10);
	/* A PMU outside the cores has a mask, and one kind of core has a list. */
	spec->cpus = keep_file(texts, pmu, "cpumask", "");
	spec->only_whole_cpus = spec->cpus;
	spec->cpus = spec->cpus ?: keep_file(texts, pmu, "cpus", "");
	return true;
}

/* The offset in an attr of config, config1 or config2; or 0. */
static size_t config_named(const char *name)
{
	if (!strcmp(name, "config1"))
		return offsetof(struct perf_event_attr, config1);
	if (!strcmp(name, "config2"))
		return offsetof(struct perf_event_attr, config2);
	return strcmp(name, "config") ? 0 : offsetof(struct perf_event_attr, config);
}

/* A format is such as "config:0-7,32-35": the value's bits go to those, from the lowest. */
static bool scatter(struct perf_event_attr *attr, const char *term, char *format, uint64_t value,
		    struct kt_error *error)
{
	size_t offset = config_named(strsep(&format, ":"));
	__u64 *config = (__u64 *)((char *)attr + offset);
	struct kt_cpus bits = { 0 };
	int width = 0;

	if (!offset || !format || !kt_cpus_parse(&bits, format, error) || bits.end > 64)
		return kt_fail(error, "ktoll cannot encode the term %s", term);
	for (uint32_t bit = 0; bit < bits.end; bit++)
		if (kt_cpus_has(&bits, bit))
			*config = (*config & ~(1ULL << bit)) | (value >> width++ & 1) << bit;
	return width == 64 || !(value >> width) ||
	       kt_fail(error, "%s is at most %#" PRIx64, term, (UINT64_C(1) << width) - 1);
}

static bool apply_number(struct kt_spec *spec, const char *pmu, const char *term, const char *text,
			 struct kt_error *error)
{
	KT_AUTO_FREE char *format = pmu ? kt_read_text(KT_PMU_FOLDER "/%s/format/%s", pmu, term) :
					  NULL;
	size_t config = config_named(term);
	bool is_rate = !strcmp(term, "period") || !strcmp(term, "freq");
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!format && !config && !is_rate)
		return kt_fail(error, "there is no term '%s'; %s", term,
			       pmu ? "ktoll list pmu raw shows each PMU's events and terms" :
				     "choose from period, freq, name");
	if (end == text || *end || errno || *text == '-' || (is_rate && value - 1 >= INT64_MAX))
		return kt_fail(error, "'%s' is no number for %s", text, term);
	if (is_rate) {
		spec->attr.freq = !strcmp(term, "freq");
		spec->attr.sample_period = value;
	} else if (config) {
		memcpy((char *)&spec->attr + config, &value, sizeof(value));
	}
	return is_rate || config || scatter(&spec->attr, term, format, value, error);
}

/* The name of one of the PMU's events stands for further terms. */
static bool apply_event(struct kt_spec *spec, struct kt_intern *texts, const char *pmu,
			const char *name, char *encoding, struct kt_error *error)
{
	const char *scale;
	char file[300];

	snprintf(file, sizeof(file), "events/%s", name);
	scale = keep_file(texts, pmu, file, ".scale");
	spec->scale = scale ? strtod(scale, NULL) : 0;
	spec->unit = keep_file(texts, pmu, file, ".unit");
	for (char *value; (value = strsep(&encoding, ","));) {
		const char *term = strsep(&value, "=");

		/* A question mark leaves the value to the user. */
		if ((!value || *value != '?') &&
		    !apply_number(spec, pmu, term, value ?: "1", error))
			return false;
	}
	return true;
}

bool kt_terms_raw_code(const char *word, __u64 *config)
{
	const char *digits = word + (strncmp(word, "r0x", 3) ? 1 : 3);

	if (*word != 'r' || !*digits || strlen(digits) > 16 ||
	    digits[strspn(digits, "0123456789abcdefABCDEF")])
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

bool kt_terms_apply(struct kt_spec *spec, struct kt_intern *texts, const char *pmu, char *terms,
		    struct kt_error *error)
{
	for (char *value; (value = strsep(&terms, ","));) {
		const char *term = strsep(&value, "=");
		KT_AUTO_FREE char *encoding =
			pmu && !value && *term ?
				kt_read_text(KT_PMU_FOLDER "/%s/events/%s", pmu, term) :
				NULL;
		bool ok = true;

		if (encoding)
			ok = apply_event(spec, texts, pmu, term, encoding, error);
		else if (value && !strcmp(term, "name"))
			ok = (spec->name = kt_intern_text(texts, value)) || kt_no_memory(error);
		else if (*term && (value || !kt_terms_raw_code(term, &spec->attr.config)))
			ok = apply_number(spec, pmu, term, value ?: "1", error);
		if (!ok)
			return false;
	}
	return true;
}
