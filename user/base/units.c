#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/digits.h"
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

bool kt_parse_size(const char *text, uint64_t *bytes, struct kt_error *error)
{
	static const char letters[] = "BKMGT";
	char *unit;
	long double value = strtold(text, &unit);
	bool is_number = unit != text && isfinite(value) && value >= 0;
	const char *letter;

	unit += strspn(unit, " ");
	letter = *unit ? strchr(letters, toupper((unsigned char)*unit++)) : letters;
	if (!is_number || !letter ||
	    (*unit &&
	     (letter == letters || (strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))))
		return kt_fail(error, "'%s' is not a size; write one like 500K, 100M or 1.5G",
			       text);
	*bytes = (uint64_t)fminl(ldexpl(value, 10 * (int)(letter - letters)),
				 (long double)INT64_MAX);
	return true;
}

static inline char *put_in_unit(char *at, uint64_t ns, uint64_t unit)
{
	uint64_t hundredths = (ns + unit / 200) / (unit / 100),
		 tenths = (ns + unit / 20) / (unit / 10);
	uint64_t scaled = hundredths < 1000 ? hundredths : tenths;
	uint64_t digits = (kt_digits(scaled % 1000) | KT_ZEROS) >> 40;

	if (tenths >= 1000)
		return kt_put_number(at, ns / unit + (ns % unit >= unit / 2));
	at[0] = (char)digits;
	at[hundredths < 1000 ? 1 : 2] = '.';
	at[hundredths < 1000 ? 2 : 1] = (char)(digits >> 8);
	at[3] = (char)(digits >> 16);
	return at + 4;
}

char *kt_put_duration(char *at, uint64_t ns)
{
	if (ns < KT_US)
		return stpcpy(kt_put_number(at, ns), " ns");
	if (ns < KT_MS - KT_US / 2)
		return stpcpy(put_in_unit(at, ns, KT_US), " us");
	if (ns < KT_SECOND - KT_MS / 2)
		return stpcpy(put_in_unit(at, ns, KT_MS), " ms");
	return stpcpy(put_in_unit(at, MIN(ns, INT64_MAX), KT_SECOND), " s");
}

const char *kt_format_duration(char out[KT_NUMBER_MAX], uint64_t ns)
{
	kt_put_duration(out, ns);
	return out;
}
