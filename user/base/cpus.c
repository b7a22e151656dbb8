#include "base/cpus.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/util.h"

static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	*text += strspn(*text, " \t");
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = end + strspn(end, " \t\r\n");
	return true;
}

bool kt_cpus_parse(struct kt_cpus *cpus, const char *list, struct kt_error *error)
{
	const char *at = list;
	unsigned long first, last;

	while (take_number(&at, &first)) {
		last = first;
		if (*at == '-' && (at++, !take_number(&at, &last)))
			break;
		if (last < first)
			return kt_fail(error, "the CPU range %lu-%lu runs backwards", first, last);
		if (last >= KT_MAX_CPUS)
			return kt_fail(error, "CPU numbers end at %d", KT_MAX_CPUS - 1);
		for (unsigned long cpu = first; cpu <= last; cpu++)
			cpus->bits[cpu / 64] |= 1ULL << (cpu % 64);
		cpus->end = MAX(cpus->end, last + 1);
		if (!*at)
			return true;
		if (*at++ != ',')
			break;
	}
	return kt_fail(error, "'%s' is not a list of CPUs; write one like 0,2-5", list);
}

bool kt_cpus_of_host(struct kt_cpus *cpus, const char *which, struct kt_error *error)
{
	KT_AUTO_FREE char *list = kt_read_text("/sys/devices/system/cpu/%s", which);

	*cpus = (struct kt_cpus){ 0 };
	if (!list)
		return kt_fail(error, "cannot read /sys/devices/system/cpu/%s: %m; mount sysfs",
			       which);
	return kt_cpus_parse(cpus, list, error);
}
