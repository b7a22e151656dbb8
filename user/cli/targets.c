/* What is sampled or counted: whole CPUs, or the tasks that the kernel is to follow. */
#include <inttypes.h>

#include "capture/procfs.h"
#include "cli/cli.h"

#define LOOK_EVERY_US 2000

bool cli_has_ids(const struct cli_request *request)
{
	return request->filter.pids.list.count || request->filter.tids.list.count ||
	       request->awaited;
}

bool cli_is_about_command(const struct cli_request *request)
{
	return request->argv &&
	       (request->filter.command_only ||
		(!request->all_cpus && !request->filter.cpus.end && !cli_has_ids(request)));
}

void cli_follow_tasks(const struct cli_request *request, struct kt_live_plan *plan,
		      bool only_command)
{
	struct kt_targets *targets = &plan->sampling.targets;

	if (only_command) {
		targets->command = plan->probes.command_pid;
	} else {
		targets->pids = &request->filter.pids;
		targets->tids = &request->filter.tids;
	}
}

/*
 * An event that follows a process starts a new period in each child, and misses short ones. So
 * plain CPU time is sampled everywhere, and filtered. Any other event would mean something else
 * that way, and no bystander's stack is to be copied.
 */
void cli_plan_samples(struct cli_request *request, struct kt_live_plan *plan)
{
	const struct kt_sampler_plan *how = &plan->sampling;

	/* Nobody who names a command means the secrets of every process to be kept. */
	request->filter.command_only |= (how->targets.no_inherit || how->keep_copies) &&
					cli_is_about_command(request);
	plan->probes.stream = plan->trace;
	plan->sample = true;
	plan->only_new_processes = request->filter.command_only;
	if (!plan->trace || request->events || how->copy_size || how->off_cpu ||
	    how->targets.no_inherit)
		cli_follow_tasks(request, plan, request->filter.command_only);
}

void cli_plan_tracing(struct cli_request *request, struct kt_live_plan *plan,
		      struct kt_catalog *catalog)
{
	struct kt_error ignored;

	plan->trace = !request->untraced && !request->sampling.other_clock;
	if (request->sampling.other_clock)
		kt_catalog_note(catalog, "kernel work is not traced, as its edges have only "
					 "CLOCK_MONOTONIC");
	if (!plan->trace || request->filter.cgroup ||
	    !(cli_is_about_command(request) || cli_has_ids(request)) || kt_may_trace(&ignored))
		return;
	kt_catalog_note(catalog, KT_NOT_TRACED);
	plan->trace = false;
	request->filter.command_only = cli_is_about_command(request);
}

bool cli_await(struct cli_request *request, struct kt_error *error)
{
	size_t known = request->filter.pids.list.count;

	for (bool told = false; request->awaited; told = true) {
		if (!kt_procfs_find(request->awaited, &request->filter.pids))
			return kt_no_memory(error);
		if (request->filter.pids.list.count > known)
			break;
		if (!told)
			cli_say("waiting for %s to start; Ctrl-C gives up", request->awaited);
		usleep(LOOK_EVERY_US);
	}
	return true;
}

static bool any_lives(const struct kt_ids *ids)
{
	kt_vec_each(id, &ids->list)
		if (kt_procfs_pid(*id))
			return true;
	return false;
}

bool cli_targets_have_ended(const struct cli_request *request)
{
	return request->command->groups & CLI_EVENTS && cli_has_ids(request) && !request->argv &&
	       !any_lives(&request->filter.pids) && !any_lives(&request->filter.tids) &&
	       kt_procfs_is_ours();
}

static void show_attr(const char *name, const struct perf_event_attr *attr)
{
	cli_say("attr %s: type=%u config=%#llx config1=%#llx config2=%#llx freq=%u "
		"sample_period=%llu sample_type=%#llx read_format=%#llx "
		"inherit=%u pinned=%u exclusive=%u exclude_user=%u exclude_kernel=%u exclude_hv=%u "
		"exclude_idle=%u exclude_host=%u "
		"exclude_guest=%u precise_ip=%u branch_sample_type=%#llx sample_regs_user=%#llx "
		"sample_stack_user=%u clockid=%d",
		name, attr->type, attr->config, attr->config1, attr->config2, attr->freq,
		attr->sample_period, attr->sample_type, attr->read_format, attr->inherit,
		attr->pinned, attr->exclusive, attr->exclude_user, attr->exclude_kernel,
		attr->exclude_hv, attr->exclude_idle, attr->exclude_host, attr->exclude_guest,
		attr->precise_ip, attr->branch_sample_type, attr->sample_regs_user,
		attr->sample_stack_user, attr->clockid);
}

void cli_show_attrs(const struct kt_sampler_plan *plan, const struct kt_live *live)
{
	const struct kt_spec *leader = NULL;

	if (live)
		kt_vec_each(event, &kt_live_sampler(live)->events)
			show_attr(event->spec->name, &event->attr);
	for (size_t i = 0; !live && plan->specs && i < plan->specs->list.count; i++) {
		const struct kt_spec *spec = &plan->specs->list.at[i];
		struct perf_event_attr attr =
			kt_sampling_attr(plan, spec, leader = spec->follows ? leader : spec);

		show_attr(spec->name, &attr);
	}
}
