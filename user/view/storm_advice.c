/* What to try against a storm. A name goes into a command only if a shell would take it as it is.
 */
#include <inttypes.h>
#include <stdarg.h>

#include "view/storms.h"

/* A party or callback with less of the storm than this is not what to go after. */
#define LEADING_PERCENT 25

struct advising {
	struct kt_storm *storm;
	const struct kt_result *result;
	uint32_t quiet_cpu; /* KT_NONE if the storm is on every CPU. */
	bool ok;
};

static bool is_plain_word(const char *word, size_t length)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_.:-";

	return length && *word != '-' && strspn(word, plain) >= length;
}

static bool is_plain(const char *name)
{
	return name && is_plain_word(name, strlen(name));
}

static __attribute__((format(printf, 3, 4))) void advise(struct advising *advising, const char *why,
							 const char *format, ...)
{
	struct kt_storm_line *line = kt_storm_add_line(advising->storm, KT_PART_ADVICE);
	char command[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	if (line) {
		line->why = why;
		line->command = kt_intern_text(&advising->result->catalog->texts, command);
	}
	advising->ok &= line && line->command;
}

/* The idlest of the CPUs that have little of the storm. */
static uint32_t find_quiet_cpu(const struct kt_storm *storm, const struct kt_tally *tally)
{
	const struct kt_table *hit = &storm->parts[KT_PART_CPUS];
	struct kt_cpus stormy = { .end = KT_MAX_CPUS };
	uint32_t best = KT_NONE;

	for (size_t i = 0; i < hit->count; i++) {
		const struct kt_storm_line *line = kt_table_line(hit, i);

		if (line->cpu < KT_MAX_CPUS && 4 * line->peak_percent >= storm->peak_percent)
			stormy.bits[line->cpu / 64] |= 1ULL << line->cpu % 64;
	}
	for (uint32_t cpu = 0; cpu < tally->cpus.count; cpu++) {
		const uint64_t *columns = tally->cpus.at[cpu].columns;

		/* One that is offline has nothing but idle time. */
		if (columns[KT_COLUMN_IDLE] < tally->cpus.at[cpu].elapsed_ns &&
		    !kt_cpus_has(&stormy, cpu) &&
		    (best == KT_NONE ||
		     columns[KT_COLUMN_IDLE] > tally->cpus.at[best].columns[KT_COLUMN_IDLE]))
			best = cpu;
	}
	return best;
}

static void advise_on_unhandled(struct advising *advising)
{
	const struct kt_storm *storm = advising->storm;
	const char *why = "Find the device that asserts the line: its status has INTx+";

	for (const char *device = storm->device; device && *device;) {
		size_t length = strcspn(device, " ");

		if (is_plain_word(device, length) && memchr(device, ':', length)) {
			advise(advising, why, "lspci -vv -s %.*s | grep INTx", (int)length, device);
			why = "And likewise";
		}
		device += length + !!device[length];
	}
	advise(advising, "See whether the kernel has given the line up",
	       "dmesg | grep 'irq %" PRIu64 ": nobody cared'", storm->label.irq);
}

static void advise_on_device(struct advising *advising)
{
	const struct kt_storm *storm = advising->storm;
	const struct kt_storm_line *poll = kt_storm_first(storm, KT_PART_POLLS);
	const char *interface = storm->interface ?: poll ? poll->device : NULL;

	if (storm->is_unhandled)
		advise_on_unhandled(advising);
	if (storm->device && is_plain(interface)) {
		advise(advising, "Have the card interrupt less often",
		       "ethtool -C %s adaptive-rx on", interface);
		advise(advising, "See whether it has more queues to spread over", "ethtool -l %s",
		       interface);
	}
	if (advising->result->sources->all.at[storm->source].is_device &&
	    advising->quiet_cpu != KT_NONE)
		advise(advising, "Move the line to the idlest other CPU; irqbalance may undo that",
		       "echo %u > /proc/irq/%" PRIu64 "/smp_affinity_list", advising->quiet_cpu,
		       storm->label.irq);
}

static const struct kt_storm_line *leading_task(const struct kt_storm *storm,
						enum kt_storm_part part)
{
	const struct kt_storm_line *line = kt_storm_first(storm, part);

	return line && line->tid != KT_UNKNOWN &&
			       kt_percent(line->count, storm->count) >= LEADING_PERCENT ?
		       line :
		       NULL;
}

static void advise_on_causes(struct advising *advising)
{
	const struct kt_storm *storm = advising->storm;
	const struct kt_storm_line *callback = kt_storm_first(storm, KT_PART_CALLBACKS);
	const struct kt_storm_line *sleeper = leading_task(storm, KT_PART_WOKEN);
	const struct kt_storm_line *cause = leading_task(storm, KT_PART_CAUSES) ?:
						    leading_task(storm, KT_PART_SENDERS);

	if (cause)
		advise(advising, "See where the task behind it asks for it",
		       "ktoll profile -d 5 -t %" PRIu64 " --tree bottom-up", cause->tid);
	if (!callback || strcmp(callback->via, "hrtimer") != 0 || !is_plain(callback->function) ||
	    !strncmp(callback->function, "tick_", 5))
		return;
	if (strcmp(callback->function, "hrtimer_wakeup") != 0)
		advise(advising, "See the timers that call that function",
		       "grep -A1 %s /proc/timer_list", callback->function);
	else if (sleeper)
		advise(advising, "Let the sleeper's timers be up to 1 ms late",
		       "echo 1000000 > /proc/%" PRIu64 "/timerslack_ns", sleeper->tid);
}

bool kt_storm_advise(struct kt_storm *storm, const struct kt_result *result)
{
	struct advising advising = { storm, result, find_quiet_cpu(storm, result->tally), true };
	const struct kt_storm_line *victim = kt_storm_first(storm, KT_PART_TASKS);
	bool can_name = is_plain(storm->label.name);

	advise_on_device(&advising);
	advise_on_causes(&advising);
	if (victim && victim->tid != KT_UNKNOWN && advising.quiet_cpu != KT_NONE &&
	    kt_percent(victim->lost_ns, storm->total_ns) >= LEADING_PERCENT)
		advise(&advising, "Move the task that paid most out of the way",
		       "taskset -pc %u %" PRIu64, advising.quiet_cpu, victim->tid);
	advise(&advising, "Watch its single runs", "ktoll timehist -d 1 -C %" PRIu64 "%s%s",
	       storm->cpu, can_name ? " -n " : "", can_name ? storm->label.name : "");
	return advising.ok;
}
