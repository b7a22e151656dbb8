#include "analysis/filter.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *name)
{
	return !strcasecmp(pattern, name) || !fnmatch(pattern, name, FNM_CASEFOLD);
}

bool kt_filter_name(const struct kt_filter *filter, const char *name)
{
	return !filter->name || matches(filter->name, name);
}

/* perf kwork writes (s)NET_RX:3 and (w)vmstat_update. */
static bool matches_perf_name(const char *wanted, const struct kt_work *work)
{
	size_t length;

	if (strncmp(wanted, work->form == KT_FORM_SOFTIRQ ? "(s)" : "(w)", 3) != 0)
		return false;
	length = strcspn(wanted += 3, ":");
	return length == strlen(work->name) && !strncmp(wanted, work->name, length);
}

bool kt_filter_work(const struct kt_filter *filter, const struct kt_work *work)
{
	char title[KT_TITLE_MAX];

	return filter->classes & KT_BIT(kt_form_class(work->form)) &&
	       (kt_filter_name(filter, work->name) ||
		matches(filter->name, kt_work_title(work, title)) ||
		matches_perf_name(filter->name, work));
}

bool kt_filter_cgroup(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      uint32_t cgroup)
{
	const char *path;
	size_t length;

	if (!filter->cgroup || !*filter->cgroup)
		return true;
	if (cgroup == KT_NONE)
		return false;
	path = kt_intern_at(&catalog->cgroups, cgroup);
	length = strlen(filter->cgroup);
	return !strncmp(path, filter->cgroup, length) && (!path[length] || path[length] == '/');
}

static bool lists(const struct kt_ids *ids, uint32_t id)
{
	kt_vec_each(listed, &ids->list)
		if (*listed == id)
			return true;
	return false;
}

bool kt_filter_has_threads(const struct kt_filter *filter)
{
	return filter->pids.list.count || filter->tids.list.count || filter->cgroup ||
	       filter->command_only;
}

bool kt_filter_thread(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      const struct kt_identity *id, uint32_t cgroup)
{
	if ((filter->pids.list.count || filter->tids.list.count) &&
	    !lists(&filter->pids, id->pid) && !lists(&filter->tids, id->tid))
		return false;
	return (!filter->command_only || id->of_command) &&
	       kt_filter_cgroup(filter, catalog, cgroup);
}
