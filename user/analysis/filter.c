#include "analysis/filter.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *name)
{
	return !strcasecmp(pattern, name) || !fnmatch(pattern, name, FNM_CASEFOLD);
}

static bool any_matches(const struct kt_patterns *patterns, const char *name, bool if_none)
{
	kt_vec_each(pattern, &patterns->list)
		if (!strcmp(*pattern, name) || !fnmatch(*pattern, name, 0))
			return true;
	return if_none && !patterns->list.count;
}

void kt_filter_deinit(struct kt_filter *filter)
{
	kt_vec_free(&filter->pids.list);
	kt_vec_free(&filter->tids.list);
	kt_vec_free(&filter->comms.list);
	kt_vec_free(&filter->excluded_ids.list);
	kt_vec_free(&filter->excluded_comms.list);
	kt_vec_free(&filter->objects.list);
	kt_vec_free(&filter->functions.list);
	free(filter->cgroup);
}

/* The kernel keeps 15 bytes of a program's name. */
static bool lists_comm(const struct kt_patterns *patterns, const char *comm, bool if_none)
{
	kt_vec_each(pattern, &patterns->list)
		if (strlen(comm) == 15 && !strncmp(*pattern, comm, 15))
			return true;
	return any_matches(patterns, comm, if_none);
}

bool kt_filter_excludes(const struct kt_filter *filter, const char *comm)
{
	return lists_comm(&filter->excluded_comms, comm, false);
}

bool kt_filter_comm(const struct kt_filter *filter, const char *comm)
{
	return lists_comm(&filter->comms, comm, true) && !kt_filter_excludes(filter, comm);
}

bool kt_filter_code(const struct kt_filter *filter, const char *object, const char *function)
{
	return any_matches(&filter->objects, object, true) &&
	       any_matches(&filter->functions, function, true);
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

static bool is_within(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/');
}

bool kt_filter_cgroup(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      uint32_t cgroup)
{
	if (!filter->cgroup || !*filter->cgroup)
		return true;
	return cgroup != KT_NONE &&
	       (is_within(kt_intern_at(&catalog->cgroups, cgroup), filter->cgroup) ||
		is_within(kt_cgroup_name(catalog, cgroup), filter->cgroup + 1));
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
	       filter->command_only || filter->comms.list.count ||
	       filter->excluded_ids.list.count || filter->excluded_comms.list.count;
}

bool kt_filter_thread(const struct kt_filter *filter, const struct kt_catalog *catalog,
		      const struct kt_identity *id, uint32_t cgroup)
{
	if ((filter->pids.list.count || filter->tids.list.count) &&
	    !lists(&filter->pids, id->pid) && !lists(&filter->tids, id->tid))
		return false;
	if (lists(&filter->excluded_ids, id->pid) || lists(&filter->excluded_ids, id->tid) ||
	    (*id->comm && !kt_filter_comm(filter, id->comm)))
		return false;
	return (!filter->command_only || id->of_command) &&
	       kt_filter_cgroup(filter, catalog, cgroup);
}
