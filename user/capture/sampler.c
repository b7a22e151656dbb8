/* Chooses the events, and opens them and their rings. */
#include "capture/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "perfdata/events.h"

/* With its first page, this is all that an unprivileged user may lock for each CPU. */
#define RING_BYTES (512 * 1024UL)
#define RING_BYTES_LEAST (64 * 1024UL)
#define RING_BYTES_MOST (16 * 1024 * 1024UL)
#define ALL_RINGS_BYTES (512 * 1024 * 1024UL)
/* A ring has room for this much time, and an event with a period is taken to come this often. */
#define RING_HOLDS (200 * KT_MS)
#define GUESSED_HZ 100000
#define SAMPLE_BYTES 256
/* The kernel makes no cpu-clock period shorter than 10 us. */
#define CLOCK_MAX_HZ 100000

static void close_cpu(struct kt_sampled_cpu *cpu)
{
	kt_ring_unmap(&cpu->ring);
	while (cpu->open.count)
		close(cpu->open.at[--cpu->open.count].fd);
	kt_vec_free(&cpu->open);
	*cpu = (struct kt_sampled_cpu){ .cpu = cpu->cpu };
}

void kt_sampler_deinit(struct kt_sampler *sampler)
{
	kt_vec_each(cpu, &sampler->cpus)
		close_cpu(cpu);
	if (sampler->poller_plus_one)
		close(kt_sampler_fd(sampler));
	kt_vec_free(&sampler->cpus);
	kt_vec_free(&sampler->events);
	kt_vec_free(&sampler->described);
	kt_task_list_deinit(&sampler->tasks);
	kt_specs_deinit(&sampler->added);
	kt_map_clear(&sampler->numbers);
	kt_map_clear(&sampler->last_counts);
}

static void start_or_pause(const struct kt_sampler *sampler, const struct kt_sampled_cpu *cpu)
{
	kt_vec_each(open, &cpu->open)
		if (open->number == KT_NONE || !sampler->events.at[open->number].spec->follows)
			ioctl(open->fd,
			      sampler->plan.paused && open->number != KT_NONE ?
				      PERF_EVENT_IOC_DISABLE :
				      PERF_EVENT_IOC_ENABLE,
			      0);
}

void kt_sampler_pause(struct kt_sampler *sampler, bool paused)
{
	sampler->plan.paused = paused;
	kt_vec_each(cpu, &sampler->cpus)
		start_or_pause(sampler, cpu);
}

static bool map_ring(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu, struct kt_error *error)
{
	int fd = cpu->open.at[0].fd;

	if (!kt_ring_map(&cpu->ring, fd, sampler->ring_bytes))
		return kt_fail(error,
			       "cannot lock %" PRIu64 " KiB for the ring of CPU %u: %m; give a "
			       "smaller -m, or raise ulimit -l or "
			       "kernel.perf_event_mlock_kb",
			       sampler->ring_bytes / 1024, cpu->cpu);
	/* By its edge, as an event whose task has ended is ready for good. */
	return !epoll_ctl(kt_sampler_fd(sampler), EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ EPOLLIN | EPOLLET }) ||
	       kt_fail(error, "cannot wait for the ring of CPU %u: %m", cpu->cpu);
}

static bool attach(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu,
		   struct kt_open_event open, struct kt_error *error)
{
	uint32_t *number;
	uint64_t id;

	if (!kt_vec_push(&cpu->open, open)) {
		close(open.fd);
		return kt_no_memory(error);
	}
	if (cpu->open.count == 1)
		return map_ring(sampler, cpu, error);
	if (ioctl(open.fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->open.at[0].fd) ||
	    ioctl(open.fd, PERF_EVENT_IOC_ID, &id))
		return kt_fail(error, "cannot share the ring of CPU %u: %m", cpu->cpu);
	number = kt_map_get(&sampler->numbers, id);
	if (number)
		*number = open.number;
	return number || kt_no_memory(error);
}

/* A task that has ended is no failure. */
static bool open_task(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu, int task,
		      struct kt_error *error)
{
	int fd = kt_event_open(&sampler->tracker, task, (int)cpu->cpu, -1, 0, sampler->catalog),
	    leader = -1;

	if (fd < 0)
		return errno == ENODEV || errno == ESRCH ||
		       kt_event_explain(&sampler->tracker, task == KT_ANY_TASK, error);
	if (!attach(sampler, cpu, (struct kt_open_event){ fd, KT_NONE }, error))
		return false;
	kt_vec_each(event, &sampler->events) {
		leader = event->spec->follows ? leader : -1;
		if (!kt_cpus_select(&sampler->plan.cpus, cpu->cpu) ||
		    !kt_spec_counts_on(event->spec, cpu->cpu))
			continue;
		fd = kt_event_open(event, task, (int)cpu->cpu, leader, 0, sampler->catalog);
		if (fd < 0)
			return errno == ESRCH ||
			       kt_event_explain(event, task == KT_ANY_TASK, error);
		leader = leader < 0 ? fd : leader;
		if (!attach(sampler, cpu, (struct kt_open_event){ fd, event - sampler->events.at },
			    error))
			return false;
	}
	return true;
}

bool kt_sampler_open_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu,
			 struct kt_error *error)
{
	close_cpu(cpu);
	kt_vec_each(task, &sampler->tasks.tids)
		if (!open_task(sampler, cpu, *task, error))
			return false;
	if (!sampler->plan.targets.command)
		start_or_pause(sampler, cpu);
	return true;
}

static bool open_cpus(struct kt_sampler *sampler, struct kt_error *error)
{
	bool any = false;

	/* A wake-up is an interrupt, and would show in the figures, so the reader mostly polls. */
	sampler->tracker.attr.watermark = true;
	sampler->tracker.attr.wakeup_watermark = sampler->ring_bytes / 2;
	kt_vec_each(cpu, &sampler->cpus)
		close_cpu(cpu);
	kt_vec_each(cpu, &sampler->cpus) {
		if (!kt_sampler_open_cpu(sampler, cpu, error))
			return false;
		any |= cpu->open.count && kt_cpus_select(&sampler->plan.cpus, cpu->cpu);
	}
	return any || kt_fail(error, kt_targets_are_tasks(&sampler->plan.targets) ?
					     "the tasks to sample have ended" :
					     "none of the CPUs to sample is online");
}

static uint64_t fitting_ring(const struct kt_sampler *sampler)
{
	uint64_t bytes_a_second = 0, size = RING_BYTES;

	kt_vec_each(event, &sampler->events) {
		const struct perf_event_attr *attr = &event->attr;
		uint64_t hz = attr->freq ? attr->sample_freq :
			      kt_attr_is_clock(attr) && attr->sample_period ?
					   KT_SECOND / attr->sample_period :
					   GUESSED_HZ;

		bytes_a_second +=
			attr->sample_period ? hz * (SAMPLE_BYTES + attr->sample_stack_user) : 0;
	}
	while (size < bytes_a_second / (KT_SECOND / RING_HOLDS) && size < RING_BYTES_MOST &&
	       2 * size * sampler->cpus.count <= ALL_RINGS_BYTES)
		size *= 2;
	return size;
}

static bool lacks_a_ring(const struct kt_sampler *sampler)
{
	kt_vec_each(cpu, &sampler->cpus)
		if (cpu->open.count && !cpu->ring.page)
			return true;
	return false;
}

static bool open_with_rings(struct kt_sampler *sampler, struct kt_error *error)
{
	for (sampler->ring_bytes = sampler->plan.ring_bytes ?: fitting_ring(sampler);
	     !open_cpus(sampler, error); sampler->ring_bytes /= 2)
		if (sampler->plan.ring_bytes || sampler->ring_bytes <= RING_BYTES_LEAST ||
		    !lacks_a_ring(sampler))
			return false;
	return true;
}

static void limit_rate(struct kt_sampler *sampler, struct perf_event_attr *attr)
{
	uint64_t limit = kt_kernel_setting("perf_event_max_sample_rate", CLOCK_MAX_HZ);
	bool is_fixed = kt_attr_is_clock(attr) && limit >= CLOCK_MAX_HZ;

	limit = is_fixed ? CLOCK_MAX_HZ : limit;
	if (attr->freq && attr->sample_freq == KT_HIGHEST_HZ) {
		attr->sample_freq = limit;
	} else if (attr->freq && attr->sample_freq > limit) {
		kt_catalog_note(sampler->catalog,
				"sampling at %" PRIu64 " Hz, not %llu, which is more than the "
				"kernel allows; lower -F%s",
				limit, attr->sample_freq,
				is_fixed ? ", as no timer goes faster, whatever "
					   "kernel.perf_event_max_sample_rate says" :
					   ", or raise kernel.perf_event_max_sample_rate");
		attr->sample_freq = limit;
	} else if (!attr->freq && kt_attr_is_clock(attr) && attr->sample_period &&
		   attr->sample_period < KT_SECOND / CLOCK_MAX_HZ) {
		kt_catalog_note(sampler->catalog,
				"sampling every 10000 ns, not %llu, which is more often than the "
				"kernel allows; raise -c",
				attr->sample_period);
		attr->sample_period = KT_SECOND / CLOCK_MAX_HZ;
	}
}

static bool add_events(struct kt_sampler *sampler, const struct kt_specs *specs)
{
	const struct kt_spec *leader = specs->list.at;

	kt_vec_each(spec, &specs->list) {
		struct kt_opening event = { spec };

		leader = spec->follows ? leader : spec;
		event.attr = kt_sampling_attr(&sampler->plan, spec, leader);
		limit_rate(sampler, &event.attr);
		sampler->tracker.attr.context_switch |= spec->is_off_cpu;
		if (!kt_vec_push(&sampler->events, event))
			return false;
	}
	return true;
}

/* `more` names the events to take after the plan's, or is NULL. */
static bool open_events(struct kt_sampler *sampler, const char *more, struct kt_error *error)
{
	static const struct kt_spec tracking = { "tasks and mappings" };

	kt_vec_each(cpu, &sampler->cpus)
		close_cpu(cpu);
	sampler->tracker = (struct kt_opening){ &tracking, kt_tracking_attr(&sampler->plan) };
	sampler->events.count = sampler->added.list.count = 0;
	if (more && !kt_specs_parse(&sampler->added, more, error))
		return false;
	if ((sampler->plan.specs && !add_events(sampler, sampler->plan.specs)) ||
	    !add_events(sampler, &sampler->added))
		return kt_no_memory(error);
	return open_with_rings(sampler, error);
}

static bool open_best(struct kt_sampler *sampler, struct kt_error *error)
{
	const struct kt_sampler_plan *plan = &sampler->plan;
	bool lacks_off_cpu = plan->off_cpu;

	for (size_t i = 0; plan->specs && i < plan->specs->list.count; i++)
		lacks_off_cpu &= !plan->specs->list.at[i].is_off_cpu;
	if (plan->only_names || (plan->specs && plan->specs->list.count))
		return open_events(sampler, lacks_off_cpu ? KT_OFF_CPU_EVENT : NULL, error);
	/* Time on and off the CPU can only be added up in one unit. */
	if (plan->off_cpu)
		return open_events(sampler, "cpu-clock," KT_OFF_CPU_EVENT, error);
	/* One event serves for all CPUs, so cycles are used only if every kind of core counts them.
	 */
	return open_events(sampler, "cycles", error) ||
	       (!plan->branches && open_events(sampler, "cpu-clock", error));
}

static bool describe(struct kt_sampler *sampler, struct kt_feed *feed)
{
	const struct kt_sampler_plan *plan = &sampler->plan;

	kt_vec_each(event, &sampler->events) {
		struct kt_layouts *layouts = kt_vec_reach(&feed->layouts, feed->layouts.count);
		struct perf_event_attr given = plan->keep_copies ? event->attr :
								   kt_unwound_attr(event->attr);

		given.context_switch = event->spec->is_off_cpu;
		if (!layouts ||
		    !kt_vec_push(&sampler->described, kt_describe_event(&given, event->spec->name)))
			return false;
		kt_codec_init(&layouts->taken, &event->attr, false);
		kt_codec_init(&layouts->given, &given, false);
	}
	if (!feed->layouts.count) {
		if (!kt_vec_reach(&feed->layouts, 0))
			return false;
		kt_codec_init(&feed->layouts.at->taken, &sampler->tracker.attr, false);
		feed->layouts.at->given = feed->layouts.at->taken;
	}
	sampler->how =
		(struct kt_sampling){ sampler->described.at,
				      sampler->described.count,
				      kt_targets_are_tasks(&plan->targets) || plan->may_pause ?
					      0 :
					      kt_grid_of(&feed->layouts.at->given.attr),
				      plan->stacks,
				      plan->kernel_frames_only,
				      plan->targets.command,
				      .has_data_addresses = plan->data_addresses,
				      .has_branches = plan->branches };
	return true;
}

bool kt_sampler_open(struct kt_sampler *sampler, const struct kt_sampler_plan *plan,
		     struct kt_feed *feed, const char *symfs, struct kt_catalog *catalog,
		     struct kt_error *error)
{
	struct kt_cpus present;

	sampler->plan = *plan;
	sampler->catalog = catalog;
	sampler->numbers = KT_MAP_OF(uint32_t);
	sampler->poller_plus_one = 1 + epoll_create1(EPOLL_CLOEXEC);
	if (!sampler->poller_plus_one)
		return kt_fail(error, "cannot wait for samples: %m; raise ulimit -n");
	if (!kt_cpus_of_host(&present, "present", error))
		return false;
	for (uint32_t cpu = 0; cpu < present.end; cpu++)
		if (kt_cpus_has(&present, cpu) &&
		    !kt_vec_push(&sampler->cpus, (struct kt_sampled_cpu){ .cpu = cpu }))
			return kt_no_memory(error);
	if (!kt_targets_list(&plan->targets, &sampler->tasks))
		return kt_no_memory(error);
	if (!open_best(sampler, error))
		return false;
	if (!describe(sampler, feed))
		return kt_no_memory(error);
	if (!plan->copy_size || plan->keep_copies || plan->kernel_frames_only)
		return true;
	feed->unwinding = kt_unwinding_create(feed->layouts.at, symfs, error);
	return feed->unwinding;
}
