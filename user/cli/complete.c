/* What may stand at the end of a command line, for the shells' scripts in tools/package. */
#include "capture/offer.h"
#include "cli/options.h"
#include "cli/values.h"

/* The first `kept` bytes of the word are whole, and the rest is the start of a choice. */
struct word {
	const char *text;
	int kept;
};

static void offer(struct word word, const char *lead, const char *choice, const char *help)
{
	KT_AUTO_FREE char *whole = NULL;

	if (asprintf(&whole, "%.*s%s%s", word.kept, word.text, lead, choice) < 0)
		whole = NULL;
	else if (!strncmp(whole, word.text, strlen(word.text)))
		printf("%s\t%s\n", whole, help ?: "");
}

static void offer_events(struct word word)
{
	KT_CLEANUP(kt_offer_deinit) struct kt_offer events = { 0 };
	KT_AUTO_CLOSE int tracefs = kt_tracefs_open(&(struct kt_error){ 0 });

	if (kt_offer_add_counters(&events) &&
	    (tracefs < 0 || kt_offer_add_tracepoints(&events, tracefs, "*")))
		kt_vec_each(event, &events.events)
			if (event->kind != KT_KIND_RAW)
				offer(word, "", event->name, NULL);
}

/* Returns whether the value is a file's name. */
static bool offer_values(const struct cli_command *command, const struct cli_option *option,
			 struct word word)
{
	const char *comma = strrchr(word.text, ',');
	char choices[CLI_CHOICES_MAX];

	word.kept = comma ? (int)(comma + 1 - word.text) : word.kept;
	word.kept += word.text[word.kept] == '{';
	if (option->take == cli_take_events)
		offer_events(word);
	cli_option_choices(command, option, choices);
	each_word(choice, choices)
		offer(word, "", choice, NULL);
	return !strcmp(option->value, "FILE") || !strcmp(option->value, "FOLDER");
}

/* The option with a value that a word such as -k, -ak, --kwork or --kwork=irq names. */
static const struct cli_option *option_in(const struct cli_command *command, const char *word)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 1; *word == '-' && word[i]; i++)
		cli_each_option(option, command) {
			if (option->value && word[1] != '-' && word[i] == option->letter)
				return word[i + 1] ? NULL : option;
			if (option->value && word[1] == '-' && length - 2 == strlen(option->name) &&
			    !strncmp(word + 2, option->name, length - 2))
				return option;
		}
	return NULL;
}

int cli_complete(int count, char **words)
{
	struct word last = { count ? words[count - 1] : "" };
	const struct cli_command *command = NULL;
	const struct cli_option *option;

	for (int i = 0; i < count - 1 && !command; i++)
		command = cli_command_named(words[i]);
	option = count > 1 && !strchr(words[count - 2], '=') ?
			 option_in(command, words[count - 2]) :
			 NULL;
	if (!option && strchr(last.text, '=') && (option = option_in(command, last.text)))
		last.kept = (int)strcspn(last.text, "=") + 1;
	if (option)
		return offer_values(command, option, last) ? CLI_FAILED : CLI_DONE;
	if (!command && *last.text != '-')
		for (const struct cli_command *const *one = cli_commands; *one; one++)
			offer(last, "", (*one)->name, (*one)->job);
	else
		cli_each_option(one, command)
			offer(last, "--", one->name, one->help);
	return CLI_DONE;
}
