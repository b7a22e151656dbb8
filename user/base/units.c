#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

bool kt_parse_duration(const char *text, uint64_t *ns, struct kt_error *error)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", KT_SECOND },	   { "ns", 1 },
		{ "us", KT_US },	   { "µs", KT_US },
		{ "μs", KT_US },	   { "ms", KT_MS },
		{ "s", KT_SECOND },	   { "sec", KT_SECOND },
		{ "m", 60 * KT_SECOND },   { "min", 60 * KT_SECOND },
		{ "h", 3600 * KT_SECOND },
	};
	char *unit;
	long double value = strtold(text, &unit);
	bool is_number = unit != text && isfinite(value) && value >= 0;

	unit += strspn(unit, " ");
	for (size_t i = 0; is_number && i < KT_COUNT(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0)
			continue;
		value = value * units[i].ns + 0.5L;
		if (value >= (long double)(INT64_MAX / 2))
			return kt_fail(error, "'%s' is longer than a century", text);
		*ns = (uint64_t)value;
		return true;
	}
	return kt_fail(error, "'%s' is not a duration; write one like 5, 1.5s, 500ms or 2m", text);
}

const char *kt_format_duration(char out[KT_NUMBER_MAX], uint64_t ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)ns / 1000;
	size_t unit = 0;

	if (ns < 1000) {
		snprintf(out, KT_NUMBER_MAX, "%" PRIu64 " ns", ns);
		return out;
	}
	for (; value >= 999.5 && unit + 1 < KT_COUNT(units); unit++)
		value /= 1000;
	snprintf(out, KT_NUMBER_MAX, "%.*f %s", (value < 9.995) + (value < 99.95), value,
		 units[unit]);
	return out;
}
