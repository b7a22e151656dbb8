#include "capture/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "capture/stream.h"

/* With its first page, this is all that an unprivileged user may lock for each CPU. */
#define RING_BYTES (512 * 1024UL)
#define CHECK_EVERY (250 * KT_MS)
/* The kernel makes no cpu-clock period shorter than 10 us. */
#define CPU_CLOCK_MAX_HZ 100000

static void set_attr(struct kt_sampler *sampler)
{
	const struct kt_sampling *how = &sampler->how;

	sampler->attr = (struct perf_event_attr){
		.size = sizeof(sampler->attr),
		.type = how->hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = how->hardware ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
		.freq = 1,
		.sample_freq = how->hz,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       (how->stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST,
		.disabled = 1,
		.inherit = how->pid != 0,
		.enable_on_exec = how->pid != 0,
		.exclude_kernel = how->user_only,
		.exclude_hv = how->user_only,
		.exclude_callchain_user = how->kernel_frames_only,
		.mmap = !how->kernel_frames_only,
		.mmap2 = !how->kernel_frames_only,
		.comm = !how->kernel_frames_only,
		.comm_exec = !how->kernel_frames_only,
		.task = !how->kernel_frames_only,
		.ksymbol = !how->pid,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		/* The reader polls: a wake-up is an interrupt, and would show in the figures. */
		.watermark = 1,
		.wakeup_watermark = RING_BYTES,
	};
}

static int open_event(struct kt_sampler *sampler, uint32_t cpu)
{
	for (;;) {
		struct perf_event_attr attr = sampler->attr;
		long fd;

		if (!kt_cpus_select(&sampler->selection, cpu)) {
			attr.type = PERF_TYPE_SOFTWARE;
			attr.config = PERF_COUNT_SW_DUMMY;
		}
		fd = syscall(SYS_perf_event_open, &attr,
			     sampler->how.pid ? (int)sampler->how.pid : -1, cpu, -1,
			     PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EINVAL || !(attr.read_format & PERF_FORMAT_LOST))
			return (int)fd;
		sampler->attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	}
}

static bool explain(const struct kt_sampler *sampler, uint32_t cpu, struct kt_error *error)
{
	if (errno == EACCES || errno == EPERM)
		return kt_fail(error,
			       "the kernel does not let this user sample %s, as "
			       "kernel.perf_event_paranoid is %ld; run ktoll with sudo%s",
			       sampler->how.pid ? "a command" : "whole CPUs",
			       kt_kernel_setting("perf_event_paranoid", 0),
			       sampler->how.pid ? "" : ", or profile one program with -- COMMAND");
	if (errno == EMFILE)
		return kt_fail(error, "cannot sample CPU %u: %m; raise ulimit -n", cpu);
	return kt_fail(error, "cannot sample CPU %u with %s: %m", cpu,
		       kt_sampling_event(&sampler->how, 0).name);
}

/* An offline CPU is no failure. */
static bool open_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu, struct kt_error *error)
{
	*cpu = (struct kt_sampled_cpu){ .cpu = cpu->cpu, .fd = open_event(sampler, cpu->cpu) };
	if (cpu->fd < 0)
		return errno == ENODEV || explain(sampler, cpu->cpu, error);
	for (size_t size = RING_BYTES; !kt_ring_map(&cpu->ring, cpu->fd, size); size /= 2)
		if (errno != EPERM || size <= RING_BYTES / 8)
			return kt_fail(error,
				       "cannot map the sample ring of CPU %u: %m; raise ulimit -l "
				       "or "
				       "kernel.perf_event_mlock_kb",
				       cpu->cpu);
	if (!sampler->how.pid && ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0))
		return explain(sampler, cpu->cpu, error);
	return true;
}

static void close_cpu(struct kt_sampled_cpu *cpu)
{
	kt_ring_unmap(&cpu->ring);
	kt_close_at(&cpu->fd);
	cpu->fd = -1;
}

static bool open_all(struct kt_sampler *sampler, struct kt_error *error)
{
	bool any = false;

	set_attr(sampler);
	kt_vec_each(cpu, &sampler->cpus)
		close_cpu(cpu);
	kt_vec_each(cpu, &sampler->cpus) {
		if (!open_cpu(sampler, cpu, error))
			return false;
		any |= cpu->fd >= 0 && kt_cpus_select(&sampler->selection, cpu->cpu);
	}
	return any || kt_fail(error, "none of the CPUs to sample is online");
}

/* One event serves for all CPUs, so cycles are used only if every kind of core counts them. */
static bool open_best(struct kt_sampler *sampler, struct kt_error *error)
{
	sampler->how.hardware = true;
	if (open_all(sampler, error))
		return true;
	sampler->how.hardware = false;
	return open_all(sampler, error);
}

bool kt_sampler_open(struct kt_sampler *sampler, const struct kt_sampling *wanted,
		     const struct kt_cpus *selection, struct kt_catalog *catalog,
		     struct kt_error *error)
{
	long limit = MIN(kt_kernel_setting("perf_event_max_sample_rate", CPU_CLOCK_MAX_HZ),
			 CPU_CLOCK_MAX_HZ);
	struct kt_cpus present;

	sampler->how = *wanted;
	sampler->selection = *selection;
	if (wanted->hz > limit) {
		sampler->how.hz = limit;
		kt_catalog_note(catalog,
				"sampling at %ld Hz, not %u, which is more than the kernel allows "
				"(kernel.perf_event_max_sample_rate)",
				limit, wanted->hz);
	}
	if (!kt_cpus_of_host(&present, "present", error))
		return false;
	for (uint32_t cpu = 0; cpu < present.end; cpu++)
		if (kt_cpus_has(&present, cpu) &&
		    !kt_vec_push(&sampler->cpus, (struct kt_sampled_cpu){ .cpu = cpu, .fd = -1 }))
			return kt_no_memory(error);
	if (open_best(sampler, error))
		return true;
	sampler->how.user_only = true;
	if (!wanted->pid || !open_best(sampler, error))
		return false;
	kt_catalog_note(catalog, "sampling user code only, which is all that the kernel allows "
				 "this "
				 "user; run ktoll with sudo to see kernel code");
	return true;
}

void kt_sampler_deinit(struct kt_sampler *sampler)
{
	kt_vec_each(cpu, &sampler->cpus)
		close_cpu(cpu);
	kt_vec_free(&sampler->cpus);
}

/* Passes on what a new total of lost records adds to the last one. */
static bool report_lost(struct kt_sampled_cpu *cpu, uint64_t total, uint64_t time,
			struct kt_feed *feed)
{
	struct kt_record record = { PERF_RECORD_LOST, .stamp = { .time = time, .cpu = cpu->cpu },
				    .body.count = kt_elapsed(cpu->lost, total) };

	cpu->lost += record.body.count;
	return !record.body.count ||
	       kt_feed_made_up(feed, kt_lane(cpu->cpu, KT_LANE_SAMPLES), &record);
}

static bool drain_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu, struct kt_feed *feed,
		      struct kt_error *error)
{
	const char *bytes;

	if (!cpu->ring.page)
		return true;
	kt_ring_begin(&cpu->ring);
	while ((bytes = (const char *)kt_ring_next(&cpu->ring, sampler->scratch))) {
		struct kt_record record;
		bool ok;

		cpu->heard = true;
		if (!kt_record_decode(&feed->codec, bytes, &record, error))
			return false;
		if (record.type == PERF_RECORD_LOST)
			ok = report_lost(cpu, cpu->lost_in_records += record.body.count,
					 record.stamp.time, feed);
		else
			ok = kt_feed_record(feed, kt_lane(cpu->cpu, KT_LANE_SAMPLES), bytes,
					    &record);
		if (!ok)
			return kt_no_memory(error);
	}
	kt_ring_end(&cpu->ring);
	return true;
}

struct event_values {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t lost;
};

static struct event_values read_values(const struct kt_sampled_cpu *cpu)
{
	struct event_values values = { 0 };

	if (read(cpu->fd, &values, sizeof(values)) < 0)
		return (struct event_values){ 0 };
	return values;
}

/* A CPU that goes offline drops its events for good, and their enabled time then stands still. */
static bool check_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu,
		      struct kt_error *error)
{
	uint64_t before = cpu->enabled_ns;

	if (cpu->heard) {
		cpu->heard = false;
		return true;
	}
	if (cpu->fd >= 0) {
		cpu->enabled_ns = read_values(cpu).enabled_ns;
		if (cpu->enabled_ns != before)
			return true;
	}
	close_cpu(cpu);
	return open_cpu(sampler, cpu, error);
}

bool kt_sampler_drain(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error)
{
	uint64_t now = kt_now();
	bool check = !sampler->how.pid && now - sampler->checked >= CHECK_EVERY;

	if (check)
		sampler->checked = now;
	kt_vec_each(cpu, &sampler->cpus)
		if (!drain_cpu(sampler, cpu, feed, error) ||
		    (check && !check_cpu(sampler, cpu, error)))
			return false;
	return true;
}

bool kt_sampler_stop(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error)
{
	kt_vec_each(cpu, &sampler->cpus) {
		if (cpu->fd < 0)
			continue;
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
		if (!drain_cpu(sampler, cpu, feed, error))
			return false;
		if (!report_lost(cpu, read_values(cpu).lost, kt_now(), feed))
			return kt_no_memory(error);
	}
	return true;
}
