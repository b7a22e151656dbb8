#include "cli/flight.h"

#include <inttypes.h>
#include <limits.h>
#include <malloc.h>

#include "base/digits.h"
#include "base/units.h"
#include "view/text.h"

#define USUAL_LAST (10 * KT_SECOND)
#define USUAL_AFTER (500 * KT_MS)
#define USUAL_COOLDOWN (30 * KT_SECOND)
#define USUAL_FILES 10
#define MIB (1024UL * 1024)
#define MEMORY_LEAST (256 * MIB)
#define MEMORY_A_CPU (8 * MIB)
#define REMIND_AFTER (10 * KT_SECOND)
/* How much to show on each side of a span. */
#define MARGIN KT_MS
/* Those of a path that a shell leaves alone. */
#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+,:@%="

static bool parse(const struct cli_request *request, const char *text,
		  struct kt_condition *condition, struct kt_error *error)
{
	bool traced = !request->untraced && !request->sampling.other_clock;
	struct kt_error why;

	return kt_condition_parse(condition, text, traced ? request->filter.classes : 0, &why) ||
	       kt_fail(error, "--trigger '%.200s': %.280s", text, why.text);
}

bool cli_complete_flight(struct cli_request *request, struct kt_error *error)
{
	struct cli_flight *flight = &request->flight;
	struct kt_condition condition;

	if (flight->triggers.list.count && !cli_flies(request))
		flight->last_ns = USUAL_LAST;
	if (!cli_flies(request))
		return (flight->after_ns == KT_UNKNOWN && flight->cooldown_ns == KT_UNKNOWN &&
			!flight->max_files) ||
		       kt_fail(error, "--after, --cooldown and --max-files are for a flight "
				      "recorder; add --last or --trigger");
	if (kt_output_is_pipe(request->output))
		return kt_fail(error,
			       "a flight recorder writes FILE.1, FILE.2 and so on, and '%.300s' is "
			       "no file; name one with -o",
			       request->output);
	flight->after_ns = flight->after_ns == KT_UNKNOWN ? USUAL_AFTER : flight->after_ns;
	flight->cooldown_ns = flight->cooldown_ns == KT_UNKNOWN ? USUAL_COOLDOWN :
								  flight->cooldown_ns;
	flight->max_files = flight->max_files ?: USUAL_FILES;
	kt_vec_each(text, &flight->triggers.list)
		if (!parse(request, *text, &condition, error))
			return false;
	return true;
}

void cli_say_recorded(const char *path, const struct kt_recorded *recorded)
{
	char duration[KT_NUMBER_MAX];
	struct kt_tally losses = { 0 };

	if (recorded->why_early)
		cli_say("stopped early: %s", recorded->why_early);
	cli_say("wrote %s of tracing to %s, in %.2f MiB",
		kt_format_duration(duration, recorded->duration_ns), path,
		(double)recorded->bytes / MIB);
	memcpy(losses.lost, recorded->totals.lost, sizeof(losses.lost));
	kt_print_losses(stderr, "ktoll: ", &losses);
	kt_print_marks(stderr, "ktoll: ", &recorded->totals.marks);
}

/* A terminal has the count of seconds on its last line. */
static void clear_line(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

static const char *quote(char *out, const char *path)
{
	char *at = out;

	if (!path[strspn(path, PLAIN_LETTERS)])
		return path;
	for (*at++ = '\''; *path; path++)
		at = *path == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, path, 1);
	stpcpy(at, "'");
	return out;
}

/* timehist has a line for a span only once it has ended. */
static void suggest(const struct cli_request *request, const char *file,
		    const struct kt_firing *firing)
{
	char from[KT_NUMBER_MAX], to[KT_NUMBER_MAX];

	*kt_put_time(from, kt_elapsed(MARGIN, firing->begin), 6) = '\0';
	*kt_put_time(to, firing->time + MARGIN, 6) = '\0';
	if (firing->trigger == KT_NONE)
		cli_say("  see it with: ktoll %s -i %s",
			request->untraced || request->sampling.other_clock ? "profile" : "summary",
			file);
	else if (firing->cpu == KT_NONE)
		cli_say("  see it with: ktoll %s -i %s --time %s,%s",
			firing->of_task ? "top" : "summary", file, from, to);
	else
		cli_say("  see it with: ktoll timehist -i %s --time %s,%s -g -C %u%s", file, from,
			to, firing->cpu,
			firing->of_task ? " -k irq,softirq,tasklet,workqueue,sched" : "");
}

static void tell_file(void *context, const struct kt_excerpt *excerpt)
{
	struct cli_pilot *pilot = context;
	char path[PATH_MAX], quoted[4 * PATH_MAX];

	snprintf(path, sizeof(path), "%s.%u", pilot->request->output, excerpt->number);
	pilot->files++;
	clear_line();
	cli_say_recorded(path, &excerpt->recorded);
	if (excerpt->why_short)
		cli_say("  %s", excerpt->why_short);
	kt_vec_each(firing, &excerpt->firings) {
		cli_say("  set off by %s", firing->text);
		suggest(pilot->request, quote(quoted, path), firing);
	}
	/* The symbols went through some tens of megabytes. */
	malloc_trim(0);
}

static size_t memory_limit(void)
{
	return MAX(MEMORY_LEAST, MEMORY_A_CPU * sysconf(_SC_NPROCESSORS_ONLN));
}

static void tell_full(void *context, uint64_t kept_ns)
{
	char duration[KT_NUMBER_MAX];

	(void)context;
	clear_line();
	cli_say("the %zu MiB of memory hold only %s at this rate, which is less than --last; lower "
		"-F, or leave classes out with -k",
		memory_limit() / MIB, kt_format_duration(duration, kept_ns));
}

static bool fire(void *context, const struct kt_firing *firing)
{
	struct cli_pilot *pilot = context;
	bool taken;

	if (!kt_flight_fire(pilot->flight, firing, &taken))
		return false;
	pilot->turned_away += !taken;
	return true;
}

bool cli_pilot_init(struct cli_pilot *pilot, const struct cli_request *request,
		    const struct kt_catalog *catalog, struct kt_error *error)
{
	const struct cli_flight *options = &request->flight;
	struct kt_condition condition;

	/* What a trigger meets before its file ends is in that file. */
	*pilot = (struct cli_pilot){
		request, .triggers = { &request->filter, catalog,
				       MAX(options->cooldown_ns, options->after_ns), fire, pilot }
	};
	kt_vec_each(text, &options->triggers.list)
		if (!parse(request, *text, &condition, error) ||
		    !(kt_triggers_add(&pilot->triggers, &condition) || kt_no_memory(error)))
			return false;
	pilot->flight = kt_flight_create(&(struct kt_flight_options){
		options->last_ns, options->after_ns, options->max_files, memory_limit(), tell_file,
		tell_full, pilot });
	return pilot->flight || kt_no_memory(error);
}

void cli_pilot_deinit(struct cli_pilot *pilot)
{
	kt_flight_destroy(pilot->flight);
	kt_triggers_deinit(&pilot->triggers);
}

void cli_pilot_begin(struct cli_pilot *pilot)
{
	char duration[KT_NUMBER_MAX];

	pilot->remind = kt_now() + REMIND_AFTER;
	cli_say("keeping the last %s in memory; %skill -USR1 %d writes it to %s.N",
		kt_format_duration(duration, pilot->request->flight.last_ns),
		pilot->triggers.list.count ? "a trigger or " : "", getpid(),
		pilot->request->output);
}

static void tell_unnamed(const struct cli_pilot *pilot, const char *verb)
{
	kt_vec_each(trigger, &pilot->triggers.list) {
		if (trigger->named)
			continue;
		clear_line();
		cli_say("--trigger '%s': nothing named '%s' %s%s; ktoll report and ktoll top list "
			"the names",
			trigger->condition.text, trigger->condition.name, verb,
			trigger->condition.metric == KT_METRIC_WAIT ? " that has a wait" : "");
	}
}

bool cli_pilot_tick(struct cli_pilot *pilot, uint64_t now, struct kt_error *error)
{
	struct kt_firing firing = { KT_NONE, now, now, KT_NONE };

	if (kt_now() > pilot->remind) {
		pilot->remind = KT_NEVER;
		tell_unnamed(pilot, "has run so far");
	}
	if (!cli_take_asking())
		return true;
	stpcpy(kt_put_time(stpcpy(firing.text, "SIGUSR1, at "), now, 6), " s");
	return fire(pilot, &firing) || kt_no_memory(error);
}

void cli_pilot_end(const struct cli_pilot *pilot)
{
	tell_unnamed(pilot, "ran");
	kt_vec_each(trigger, &pilot->triggers.list)
		if (trigger->held)
			cli_say("--trigger '%s' was held back by its cool-down %" PRIu64 " time%s",
				trigger->condition.text, trigger->held,
				trigger->held == 1 ? "" : "s");
	if (pilot->turned_away)
		cli_say("%" PRIu64 " more came when no file was left", pilot->turned_away);
	if (pilot->files == pilot->request->flight.max_files)
		cli_say("stopped after %u file%s, which is --max-files", pilot->files,
			pilot->files == 1 ? "" : "s");
	if (!pilot->files)
		cli_say("%s, so nothing is written",
			pilot->triggers.list.count ? "no trigger fired" : "no SIGUSR1 came");
}
