#include "view/groups.h"

void kt_groups_init(struct kt_groups *groups, const struct kt_result *result, unsigned int by,
		    uint32_t event)
{
	*groups = (struct kt_groups){ result, by, event,
				      by & KT_BY_CODE || kt_filter_has_code(result->filter) };
	groups->out_of_memory = groups->with_sites && !kt_frames_name(&result->profile->frames);
}

void kt_groups_deinit(struct kt_groups *groups)
{
	kt_intern_clear(&groups->all);
	kt_vec_free(&groups->passes);
}

const char *kt_doing_name(struct kt_catalog *catalog, uint32_t doing)
{
	const struct kt_work *work;
	char name[KT_TITLE_MAX];

	if (doing == KT_DOING_TASK)
		return "task";
	if (doing == KT_DOING_IDLE)
		return "idle";
	if (doing == KT_DOING_UNKNOWN)
		return "unknown";
	if (doing == KT_DOING_BLOCKED)
		return "blocked";
	work = &catalog->works.at[doing];
	snprintf(name, sizeof(name), "%s:%s", kt_class_name(kt_form_class(work->form)), work->name);
	return kt_intern_text(&catalog->texts, name);
}

static uint32_t group_of(struct kt_groups *groups, const struct kt_stack *stack)
{
	const struct kt_sampling *sampling = &groups->result->profile->options.sampling;
	struct kt_catalog *catalog = groups->result->catalog;
	unsigned int by = groups->by;
	struct kt_group group = {
		.event_number = stack->event,
		.event = sampling->foreign || sampling->event_count > 1 ?
				 sampling->events[stack->event].name :
				 NULL,
		.work = by & KT_BY_WORK ? kt_doing_name(catalog, stack->doing) : NULL,
		.cpu = by & KT_BY_CPU && stack->cpu != KT_NO_CPU ? stack->cpu : KT_UNKNOWN,
		.pid = by & (KT_BY_PROCESS | KT_BY_THREAD) && stack->pid != KT_NONE ? stack->pid :
										      KT_UNKNOWN,
		.tid = by & KT_BY_THREAD && stack->tid != KT_NONE ? stack->tid : KT_UNKNOWN,
		.comm = by & (KT_BY_COMM | KT_BY_THREAD) ? stack->comm : NULL,
		.data = by & (KT_BY_DATA | KT_BY_DATA_ADDRESS) ? stack->data : NULL,
		.data_address = by & KT_BY_DATA_ADDRESS ? stack->data_address : KT_UNKNOWN,
	};

	if (by & KT_BY_CGROUP) {
		struct kt_cgroup_label cgroup = kt_label_cgroup(catalog, stack->cgroup);
		const char *none = strcmp(stack->comm, KT_IDLE_COMM) ? KT_UNNAMED : "[idle]";

		group.cgroup = cgroup.path ?: none;
		group.cgroup_name = cgroup.name ?: none;
	}
	return by & KT_BY_WORK && !group.work ? KT_NONE :
						kt_intern(&groups->all, &group, sizeof(group));
}

bool kt_groups_next(struct kt_groups *groups, struct kt_grouped *grouped)
{
	struct kt_profile *profile = groups->result->profile;

	while (!groups->out_of_memory && groups->next < profile->counts.count) {
		uint32_t number = groups->next++;

		*grouped = (struct kt_grouped){ number, 0, kt_intern_at(&profile->stacks, number),
						profile->counts.at[number] };
		if (!grouped->samples.count ||
		    (groups->event != KT_NONE && grouped->stack->event != groups->event))
			continue;
		grouped->group = group_of(groups, grouped->stack);
		if (groups->with_sites)
			grouped->sites = kt_profile_sites(profile, number, &grouped->depth);
		groups->out_of_memory = grouped->group == KT_NONE ||
					(groups->with_sites && !grouped->sites);
		return !groups->out_of_memory;
	}
	return false;
}

bool kt_groups_pass(struct kt_groups *groups, uint32_t site)
{
	const struct kt_site *named;
	uint8_t *passes;

	if (!kt_filter_has_code(groups->result->filter))
		return true;
	named = kt_frames_site(&groups->result->profile->frames, site);
	passes = kt_vec_reach(&groups->passes, site);
	groups->out_of_memory |= !passes;
	if (passes && !*passes)
		*passes =
			1 + kt_filter_code(groups->result->filter, named->object, named->function);
	return passes && *passes == 2;
}
