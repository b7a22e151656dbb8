#include "cli/values.h"

#include <string.h>
#include <sys/stat.h>

#include "base/units.h"

#define LEAST_PERIOD KT_MS
#define LEAST_SIZE 65536

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* By bit. Each has ktoll's name first, and then perf's. */
static const char *const by_names[][3] = {
	{ "class" },
	{ "work" },
	{ "cpu" },
	{ "function", "symbol", "sym" },
	{ "thread", "tid" },
	{ "process", "pid" },
	{ "comm" },
	{ "cgroup" },
	{ "object", "dso" },
	{ "line", "srcline", "location" },
	{ "address", "addr" },
	{ "data", "dso_daddr" },
	{ "data_address", "symbol_daddr" },
};

unsigned int cli_by_named(const char *word)
{
	for (size_t i = 0; i < KT_COUNT(by_names); i++)
		for (size_t j = 0; j < KT_COUNT(by_names[i]) && by_names[i][j]; j++)
			if (!strcasecmp(word, by_names[i][j]))
				return KT_BIT(i);
	return 0;
}

void cli_add_choice(char out[CLI_CHOICES_MAX], const char *choice)
{
	size_t used = strlen(out);

	snprintf(out + used, CLI_CHOICES_MAX - used, "%s%s", used ? ", " : "", choice);
}

const char *cli_sort_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX])
{
	*out = '\0';
	for (const struct cli_sort_key *key = command->sort_keys; key && key->name; key++)
		cli_add_choice(out, key->name);
	return out;
}

const char *cli_by_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX])
{
	*out = '\0';
	for (size_t i = 0; i < KT_COUNT(by_names); i++)
		if (command->by & KT_BIT(i))
			cli_add_choice(out, by_names[i][0]);
	return out;
}

static bool parse_number(const char *text, uint32_t least, uint32_t *number, struct kt_error *error)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || end[strspn(end, " \t\r\n")] || value < least || value > INT32_MAX)
		return kt_fail(error, "'%s' is not a whole number from %u to %d", text, least,
			       INT32_MAX);
	*number = value;
	return true;
}

bool cli_has_words(const char *value, struct kt_error *error)
{
	return value[strspn(value, CLI_SEPARATORS)] || kt_fail(error, "the value is empty");
}

TAKER(flag)
{
	*(bool *)member = true;
	return true;
}

TAKER(nothing)
{
	return true;
}

TAKER(text)
{
	*(const char **)member = value;
	return *value || kt_fail(error, "the value is empty");
}

/* Each use of the option adds one to the list. */
TAKER(whole)
{
	return kt_vec_push(&((struct kt_patterns *)member)->list, value) || kt_no_memory(error);
}

TAKER(folder)
{
	struct stat status;

	*(const char **)member = value;
	return (!stat(value, &status) && S_ISDIR(status.st_mode)) ||
	       kt_fail(error, "there is no folder '%.300s'", value);
}

TAKER(count)
{
	return parse_number(value, 1, member, error);
}

TAKER(limit)
{
	uint32_t lines;

	if (!parse_number(value, 0, &lines, error))
		return false;
	*(size_t *)member = lines ? lines : KT_NO_LIMIT;
	return true;
}

TAKER(duration)
{
	return kt_parse_duration(value, member, error);
}

TAKER(period)
{
	return kt_parse_duration(value, member, error) &&
	       (*(uint64_t *)member >= LEAST_PERIOD ||
		kt_fail(error, "'%s' is too short; give 1ms or more", value));
}

TAKER(size)
{
	return kt_parse_size(value, member, error) &&
	       (*(uint64_t *)member >= LEAST_SIZE ||
		kt_fail(error, "'%s' is too small; give 64K or more", value));
}

TAKER(window)
{
	const char *start = strsep(&value, ",");

	if ((*start && !kt_parse_duration(start, &request->start, error)) ||
	    (value && *value && !kt_parse_duration(value, &request->stop, error)))
		return false;
	return !(value && *value) || request->start < request->stop ||
	       kt_fail(error, "STOP must come after START");
}

TAKER(cpus)
{
	return kt_cpus_parse(member, value, error);
}

TAKER(ids)
{
	struct kt_ids *ids = member;
	uint32_t id;

	if (!cli_has_words(value, error))
		return false;
	each_word(word, value) {
		if (!parse_number(word, 1, &id, error))
			return false;
		if (!kt_vec_push(&ids->list, id))
			return kt_no_memory(error);
	}
	return true;
}

/* People paste the cgroup's folder, or its line of /proc/PID/cgroup, as often as its path. */
TAKER(cgroup)
{
	static const char *const prefixes[] = {
		"/sys/fs/cgroup/unified", "/sys/fs/cgroup/cpu,cpuacct",
		"/sys/fs/cgroup/cpu",	  "/sys/fs/cgroup/perf_event",
		"/sys/fs/cgroup",	  "0::",
	};
	char *path;

	if (!cli_has_words(value, error))
		return false;
	for (size_t i = 0; i < KT_COUNT(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if (!strncmp(value, prefixes[i], length) &&
		    (!value[length] || value[length] == '/')) {
			value += length;
			break;
		}
	}
	if (asprintf(&path, "/%s", value + strspn(value, "/")) < 0)
		return kt_no_memory(error);
	for (size_t length = strlen(path); length && path[length - 1] == '/';)
		path[--length] = '\0';
	free(request->filter.cgroup);
	request->filter.cgroup = path;
	return true;
}

TAKER(classes)
{
	if (!cli_has_words(value, error))
		return false;
	request->untraced = !strcasecmp(value, "none") && request->command->groups & CLI_EVENTS;
	if (request->untraced)
		return true;
	each_word(word, value) {
		int class = 0;

		while (class < KT_CLASSES && strcasecmp(word, kt_class_name(class)) != 0)
			class ++;
		if (class == KT_CLASSES)
			return kt_fail(error,
				       "'%s' is not a class; choose from irq, softirq, tasklet, "
				       "workqueue, sched",
				       word);
		request->filter.classes |= KT_BIT(class);
	}
	return true;
}

TAKER(sort)
{
	char choices[CLI_CHOICES_MAX];
	size_t count = 0;

	if (!cli_has_words(value, error))
		return false;
	each_word(word, value) {
		const struct cli_sort_key *key = request->command->sort_keys;

		while (key->name && strcasecmp(word, key->name) != 0)
			key++;
		if (!key->name)
			return kt_fail(error, "%s cannot sort by '%s'; choose from %s",
				       request->command->name, word,
				       cli_sort_choices(request->command, choices));
		if (count == KT_SORT_KEYS)
			return kt_fail(error, "give at most %d keys", KT_SORT_KEYS);
		request->page.sort[count++] = key->field;
	}
	request->page.sort[count] = NULL;
	return true;
}

TAKER(by)
{
	char choices[CLI_CHOICES_MAX];

	if (!cli_has_words(value, error))
		return false;
	each_word(word, value) {
		if (!(request->command->by & cli_by_named(word)))
			return kt_fail(error, "%s cannot group by '%s'; choose from %s",
				       request->command->name, word,
				       cli_by_choices(request->command, choices));
		request->page.by |= cli_by_named(word);
	}
	return true;
}

TAKER(json)
{
	request->page.format = KT_FORMAT_JSON;
	return true;
}

TAKER(format)
{
	static const char *const names[] = { "text", "json", "folded" };

	for (size_t i = 0; i < KT_COUNT(names); i++)
		if (!strcasecmp(value, names[i])) {
			request->page.format = i;
			return true;
		}
	return kt_fail(error, "'%s' is not a format; choose from text, json, folded", value);
}
