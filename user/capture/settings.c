#include "capture/settings.h"

#include "base/file.h"
#include "model/sample.h"
#include "symbols/machine.h"

/* Every event has these, so that all records but samples have one layout. */
static void set_common(const struct kt_sampler_plan *plan, struct perf_event_attr *attr)
{
	attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    PERF_SAMPLE_CPU;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST;
	attr->inherit = kt_targets_are_tasks(&plan->targets) && !plan->targets.no_inherit;
	attr->sample_id_all = attr->use_clockid = attr->disabled = true;
	attr->enable_on_exec = plan->targets.command != 0;
	attr->clockid = plan->other_clock ? plan->clock : CLOCK_MONOTONIC;
}

/* With its period in each sample, a software event would be sampled every time. */
static void set_rate(const struct kt_sampler_plan *plan, const struct kt_spec *spec,
		     struct perf_event_attr *attr)
{
	bool takes_all = spec->is_off_cpu || (spec->tracepoint && !plan->hz && !plan->period);

	if (takes_all && (spec->is_off_cpu || !attr->sample_period)) {
		attr->freq = false;
		attr->sample_period = 1;
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	} else if (!attr->sample_period) {
		attr->freq = !plan->period;
		attr->sample_period = plan->period ?: plan->hz ?: KT_USUAL_HZ;
	}
	attr->sample_type |= attr->freq ? PERF_SAMPLE_PERIOD : 0;
}

struct perf_event_attr kt_sampling_attr(const struct kt_sampler_plan *plan,
					const struct kt_spec *spec, const struct kt_spec *leader)
{
	struct perf_event_attr attr = spec->attr;

	set_common(plan, &attr);
	attr.disabled = !spec->follows;
	attr.enable_on_exec &= !spec->follows && !plan->paused;
	attr.sample_type |= PERF_SAMPLE_IP;
	if (leader->reads && spec->follows) {
		attr.freq = attr.sample_period = 0;
		return attr;
	}
	set_rate(plan, spec, &attr);
	if (spec->reads) {
		attr.sample_type |= PERF_SAMPLE_READ;
		attr.read_format |= PERF_FORMAT_ID | (spec->follows ? 0 : PERF_FORMAT_GROUP);
	}
	attr.sample_type |= (plan->stacks ? PERF_SAMPLE_CALLCHAIN : 0) |
			    (spec->tracepoint ? PERF_SAMPLE_RAW : 0) |
			    (plan->data_addresses ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0);
	attr.exclude_callchain_user = plan->kernel_frames_only;
	/* Readers can then tell a chain that reached it. */
	attr.sample_max_stack = plan->stacks ? MIN(kt_kernel_setting("perf_event_max_stack", 0),
						   KT_FRAMES_MAX - 1) :
					       0;
	if (plan->branches && !spec->is_off_cpu) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = plan->branches;
	}
	if (plan->copy_size && !plan->kernel_frames_only) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = kt_machine_here()->perf_mask;
		attr.sample_stack_user = plan->copy_size;
		/* Other tools would show the chain that is for stitching as more frames. */
		attr.exclude_callchain_user = plan->keep_copies;
	}
	return attr;
}

struct perf_event_attr kt_tracking_attr(const struct kt_sampler_plan *plan)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true, .exclude_hv = true };

	set_common(plan, &attr);
	attr.comm = attr.comm_exec = attr.task = !plan->kernel_frames_only;
	attr.mmap = attr.mmap2 = !plan->kernel_frames_only && !plan->only_names;
	/* perf finds a program's unwind tables by the mapping that holds them. */
	attr.mmap_data = plan->data_addresses || plan->keep_copies;
	attr.ksymbol = !plan->only_names;
	return attr;
}

struct perf_event_attr kt_unwound_attr(struct perf_event_attr attr)
{
	attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr.sample_max_stack = attr.sample_stack_user ? KT_FRAMES_MAX : attr.sample_max_stack;
	attr.sample_regs_user = attr.sample_stack_user = 0;
	return attr;
}
