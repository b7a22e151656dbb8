#include "capture/offer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "perfdata/generic.h"

#define SUGGESTIONS 3
#define COMPARED_MAX 96

void kt_offer_deinit(struct kt_offer *offer)
{
	kt_vec_free(&offer->events);
	kt_intern_clear(&offer->texts);
}

static bool add(struct kt_offer *offer, enum kt_event_kind kind, const char *name,
		const char *detail)
{
	struct kt_offered event = { kt_intern_text(&offer->texts, name),
				    detail ? kt_intern_text(&offer->texts, detail) : NULL, kind };

	return event.name && kt_vec_push(&offer->events, event);
}

struct entries {
	struct dirent **at;
	int count;
};

static void entries_deinit(struct entries *entries)
{
	for (int i = 0; i < entries->count; i++)
		free(entries->at[i]);
	free(entries->at);
}

/* A name with a dot is ".", "..", or a note on an event, such as its unit. */
static int has_no_dot(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static struct entries list(int top, const char *folder, const char *name, const char *inner)
{
	struct entries entries = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", folder, name, inner);
	entries.count = scandirat(top, path, &entries.at, has_no_dot, alphasort);
	return entries;
}

static bool add_pmu(struct kt_offer *offer, const char *pmu)
{
	KT_CLEANUP(entries_deinit)
	struct entries events = list(AT_FDCWD, KT_PMU_FOLDER, pmu, "events");
	KT_CLEANUP(entries_deinit)
	struct entries terms = list(AT_FDCWD, KT_PMU_FOLDER, pmu, "format");
	char name[2 * NAME_MAX + 16], all[1024] = "terms:";

	for (int i = 0; i < events.count; i++) {
		KT_AUTO_FREE char *encoding =
			kt_read_text(KT_PMU_FOLDER "/%s/events/%s", pmu, events.at[i]->d_name);

		snprintf(name, sizeof(name), "%s/%s/", pmu, events.at[i]->d_name);
		if (!add(offer, KT_KIND_PMU, name, encoding))
			return false;
	}
	for (int i = 0; i < terms.count; i++)
		snprintf(all + strlen(all), sizeof(all) - strlen(all), " %s", terms.at[i]->d_name);
	snprintf(name, sizeof(name), "%s/TERM=N,.../", pmu);
	return terms.count <= 0 || add(offer, KT_KIND_RAW, name, all);
}

bool kt_offer_add_counters(struct kt_offer *offer)
{
	KT_CLEANUP(entries_deinit) struct entries pmus = list(AT_FDCWD, KT_PMU_FOLDER, "", "");
	struct kt_generic_event event;

	for (size_t i = 0; kt_generic_event(i, &event); i++)
		if (!add(offer,
			 event.type == PERF_TYPE_HARDWARE ? KT_KIND_HARDWARE :
			 event.type == PERF_TYPE_SOFTWARE ? KT_KIND_SOFTWARE :
							    KT_KIND_CACHE,
			 event.name, event.alias))
			return false;
	for (int i = 0; i < pmus.count; i++)
		if (!add_pmu(offer, pmus.at[i]->d_name))
			return false;
	return add(offer, KT_KIND_RAW, "rNNN", "the processor's own code, in hex");
}

static bool add_system(struct kt_offer *offer, int tracefs, const char *system)
{
	KT_CLEANUP(entries_deinit) struct entries events = list(tracefs, "events", system, "");
	char text[2 * NAME_MAX + 16];

	for (int i = 0; i < events.count; i++) {
		/* Some of ftrace's own have no id, and cannot be opened. */
		snprintf(text, sizeof(text), "events/%s/%s/id", system, events.at[i]->d_name);
		if (events.at[i]->d_type == DT_REG ||
		    (!strcmp(system, "ftrace") && faccessat(tracefs, text, F_OK, 0)))
			continue;
		snprintf(text, sizeof(text), "%s:%s", system, events.at[i]->d_name);
		if (!add(offer, KT_KIND_TRACEPOINT, text, NULL))
			return false;
	}
	return true;
}

bool kt_offer_add_tracepoints(struct kt_offer *offer, int tracefs, const char *systems)
{
	KT_CLEANUP(entries_deinit) struct entries all = list(tracefs, "events", "", "");

	for (int i = 0; i < all.count; i++)
		if (!fnmatch(systems, all.at[i]->d_name, 0) &&
		    !add_system(offer, tracefs, all.at[i]->d_name))
			return false;
	return true;
}

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* The number of letters to add, drop or change. */
static size_t distance(const char *a, const char *b, size_t length_b)
{
	size_t row[COMPARED_MAX + 1];

	length_b = MIN(length_b, COMPARED_MAX);
	for (size_t j = 0; j <= length_b; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length_b; j++) {
			size_t changed = diagonal + (folded(*a) != folded(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length_b];
}

/* People leave out a tracepoint's system, or an event's PMU. */
static size_t unlikeness(const char *wanted, const struct kt_offered *event)
{
	const char *last = event->name + strcspn(event->name, ":/");
	size_t least = distance(wanted, event->name, strlen(event->name));

	if (*last)
		least = MIN(least, distance(wanted, last + 1, strcspn(last + 1, "/")));
	if (event->kind <= KT_KIND_SOFTWARE && event->detail)
		least = MIN(least, distance(wanted, event->detail, strlen(event->detail)));
	return strlen(wanted) > 3 && strstr(event->name, wanted) ? MIN(least, 2) : least;
}

const char *kt_offer_nearest(const struct kt_offer *offer, const char *wanted, char *out,
			     size_t size)
{
	size_t best = strlen(wanted) / 3 + 2, count = 0;

	*out = '\0';
	kt_vec_each(event, &offer->events) {
		size_t score = event->kind == KT_KIND_RAW ? SIZE_MAX : unlikeness(wanted, event);

		if (score < best)
			best = score, count = 0, *out = '\0';
		if (score == best && count++ < SUGGESTIONS)
			snprintf(out + strlen(out), size - strlen(out), "%s%s", *out ? ", " : "",
				 event->name);
	}
	return out;
}

int kt_tracefs_open(struct kt_error *error)
{
	KT_AUTO_CLOSE int context = -1;
	int top = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (top >= 0 && !faccessat(top, "events", R_OK, AT_EACCESS))
		return top;
	kt_close_at(&top);
	context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	top = context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ?
		      -1 :
		      (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (top < 0)
		kt_error_set(error, errno == ENODEV ? "this kernel has no tracefs, and so no "
						      "tracepoints to name; boot one built with "
						      "CONFIG_FTRACE=y" :
						      "tracepoints are named in "
						      "/sys/kernel/tracing, which this user cannot "
						      "read; run ktoll with sudo");
	return top;
}
