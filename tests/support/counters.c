#include "support/counters.h"

#include <string.h>

#include "base/file.h"

static void read_table(json_t *counters, const char *path)
{
	KT_AUTO_FREE char *text = kt_read_text("%s", path);
	char *rest = text, *head;

	require(text);
	head = strsep(&rest, "\n");
	while (rest) {
		char *line = strsep(&rest, "\n"), *label = strsep(&line, ":"), name[16];
		json_t *counts = json_object();

		for (char *cpu = head; line && (cpu = strstr(cpu, "CPU"));) {
			snprintf(name, sizeof(name), "%ld", strtol(cpu + 3, &cpu, 10));
			json_object_set_new(counts, name, json_integer(strtoll(line, &line, 10)));
		}
		json_object_set_new(counters, label + strspn(label, " "), counts);
	}
}

json_t *read_counters(void)
{
	json_t *counters = json_object();

	read_table(counters, "/proc/softirqs");
	read_table(counters, "/proc/interrupts");
	return counters;
}

uint64_t gain(const json_t *before, const json_t *after, const char *label, int cpu)
{
	char key[64];

	snprintf(key, sizeof(key), "%s.%d", label, cpu);
	return (uint32_t)(json_integer_value(member(after, key)) -
			  json_integer_value(member(before, key)));
}
