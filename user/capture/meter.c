#include "capture/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sys/ioctl.h>

#include "base/map.h"
#include "capture/procfs.h"
#include "model/sampling.h"
#include "shared/compiler.h"

#define RING_BYTES (64 * 1024UL)
#define LONGEST_RECORD 64
#define READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static const struct kt_spec nothing = {
	"dummy", { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true }
};

void kt_meter_deinit(struct kt_meter *meter)
{
	kt_vec_each(gauge, &meter->gauges) {
		kt_ring_unmap(&gauge->ring);
		close(gauge->fd);
	}
	kt_vec_free(&meter->gauges);
	kt_vec_free(&meter->events);
	kt_vec_free(&meter->readings.events);
	kt_vec_free(&meter->readings.list);
}

static struct kt_opening opening_of(const struct kt_meter_plan *plan, const struct kt_spec *spec)
{
	struct kt_opening opening = { spec, spec->attr };

	opening.attr.sample_period = opening.attr.freq = 0;
	opening.attr.read_format = READ_FORMAT;
	opening.attr.disabled = !spec->follows;
	opening.attr.inherit = kt_targets_are_tasks(&plan->targets) && !plan->targets.no_inherit;
	opening.attr.inherit_stat = opening.attr.inherit && plan->targets.command &&
				    plan->per_thread;
	opening.attr.enable_on_exec = plan->targets.command && !plan->paused && !spec->follows;
	return opening;
}

static bool add_gauge(struct kt_meter *meter, struct kt_gauge gauge, const struct kt_opening *event,
		      struct kt_error *error)
{
	if (!kt_vec_push(&meter->gauges, gauge)) {
		close(gauge.fd);
		return kt_no_memory(error);
	}
	return !event->attr.inherit_stat ||
	       kt_ring_map(&meter->gauges.at[meter->gauges.count - 1].ring, gauge.fd, RING_BYTES) ||
	       kt_fail(error, "cannot lock a ring for the threads' counts: %m; raise ulimit -l or "
			      "kernel.perf_event_mlock_kb");
}

/* Opens every event for one task and one CPU. `why_not` gets the last that is not supported. */
static bool open_place(struct kt_meter *meter, int task, int cpu, struct kt_error *why_not,
		       struct kt_error *error)
{
	unsigned long flags = meter->plan.cgroup ? PERF_FLAG_PID_CGROUP : 0;
	bool whole_cpus = !kt_targets_are_tasks(&meter->plan.targets);
	struct kt_opening clock = opening_of(&meter->plan, &nothing);
	int leader = -1, fd;

	if (!whole_cpus && cpu >= 0) {
		fd = kt_event_open(&clock, task, cpu, -1, 0, meter->catalog);
		if (fd < 0)
			return errno == ESRCH || kt_event_explain(&clock, false, error);
		if (!add_gauge(meter, (struct kt_gauge){ fd, KT_NONE, task, cpu }, &clock, error))
			return false;
	}
	kt_vec_each(event, &meter->events) {
		uint32_t number = event - meter->events.at;

		leader = event->spec->follows ? leader : -1;
		if (cpu >= 0 && !kt_spec_counts_on(event->spec, cpu))
			continue;
		/* It takes the place of a leader that is not supported. */
		event->attr.disabled = leader < 0;
		event->attr.enable_on_exec = leader < 0 && clock.attr.enable_on_exec;
		fd = kt_event_open(event, task, cpu, leader, flags, meter->catalog);
		if (fd < 0 && errno == ESRCH)
			return true;
		if (fd < 0 && !kt_event_is_unsupported(errno))
			return kt_event_explain(event, whole_cpus, error);
		if (fd < 0 && !kt_event_explain(event, whole_cpus, why_not) &&
		    !meter->plan.are_usual)
			kt_catalog_note(meter->catalog, "%s", why_not->text);
		if (fd >= 0 &&
		    !add_gauge(meter, (struct kt_gauge){ fd, number, task, cpu }, event, error))
			return false;
		meter->readings.events.at[number].unsupported &= fd < 0;
		leader = leader < 0 ? fd : leader;
	}
	return true;
}

/* Events go by the perf_event controller, which is in the second version's tree unless it has its
 * own. */
static int open_cgroup(const char *path, struct kt_error *error)
{
	KT_AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
	char folder[2 * PATH_MAX] = "", line[PATH_MAX];
	struct mntent mount;
	int fd;

	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line)))
		if ((!*folder && !strcmp(mount.mnt_type, "cgroup2")) ||
		    (!strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event")))
			snprintf(folder, sizeof(folder), "%s%s", mount.mnt_dir, path);
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && *folder)
		kt_error_set(error,
			     "cannot count in the cgroup %.300s: %m; stat takes a path, as in "
			     "ktoll top --json",
			     folder);
	else if (fd < 0)
		kt_error_set(error, "counting in a cgroup takes cgroup v2 or the perf_event "
				    "controller; mount one");
	return fd;
}

/* Unless one event is not inherited, the kernel lets a thread and its child trade their events. */
static bool add_anchor(struct kt_meter *meter, int task, struct kt_error *error)
{
	struct kt_opening anchor = { &nothing, nothing.attr };
	int fd = kt_event_open(&anchor, task, -1, -1, 0, meter->catalog);

	return fd < 0 ?
		       kt_event_explain(&anchor, false, error) :
		       add_gauge(meter, (struct kt_gauge){ fd, KT_NONE, task, -1 }, &anchor, error);
}

static bool open_all(struct kt_meter *meter, const struct kt_task_list *tasks,
		     struct kt_error *error)
{
	const struct kt_meter_plan *plan = &meter->plan;
	bool has_rings = opening_of(plan, &nothing).attr.inherit_stat;
	/* An inherited event can have a ring only if it is of one CPU. */
	bool by_cpu = !kt_targets_are_tasks(&plan->targets) || plan->per_cpu || plan->cpus.end ||
		      has_rings;
	struct kt_error why_not = { "the tasks to count have ended, or the CPUs are offline" };
	struct kt_cpus online;

	if (!kt_cpus_of_host(&online, "online", error) ||
	    (has_rings && !add_anchor(meter, (int)plan->targets.command, error)))
		return false;
	kt_vec_each(task, &tasks->tids)
		for (int cpu = by_cpu ? 0 : -1; cpu < (by_cpu ? (int)online.end : 0); cpu++)
			if ((cpu < 0 ||
			     (kt_cpus_has(&online, cpu) && kt_cpus_select(&plan->cpus, cpu))) &&
			    !open_place(meter, *task, cpu, &why_not, error))
				return false;
	kt_vec_each(event, &meter->readings.events)
		if (!event->unsupported)
			return true;
	*error = why_not;
	return false;
}

bool kt_meter_open(struct kt_meter *meter, const struct kt_meter_plan *plan,
		   struct kt_catalog *catalog, struct kt_error *error)
{
	KT_CLEANUP(kt_task_list_deinit) struct kt_task_list tasks = { 0 };
	KT_AUTO_CLOSE int cgroup = plan->cgroup ? open_cgroup(plan->cgroup, error) : -1;

	meter->plan = *plan;
	meter->catalog = catalog;
	if (plan->cgroup && cgroup < 0)
		return false;
	kt_vec_each(spec, &plan->specs->list) {
		const struct perf_event_attr *attr = &spec->attr;

		if (spec->is_off_cpu)
			return kt_fail(error, KT_OFF_CPU_EVENT " is for profile and record; count "
							       "context-switches");
		if (!kt_vec_push(&meter->events, opening_of(plan, spec)) ||
		    !kt_vec_push(&meter->readings.events,
				 (struct kt_counted_event){ spec->name, attr->type, attr->config,
							    attr->exclude_user |
								    attr->exclude_kernel << 1,
							    spec->scale, spec->unit, true }))
			return kt_no_memory(error);
	}
	if (plan->cgroup ? !kt_vec_push(&tasks.tids, cgroup) :
			   !kt_targets_list(&plan->targets, &tasks))
		return kt_no_memory(error);
	return open_all(meter, &tasks, error);
}

static void note_pause(struct kt_meter *meter, bool goes_on)
{
	uint64_t now = kt_now();

	meter->readings.paused_ns += meter->paused_since ? now - meter->paused_since : 0;
	meter->paused_since = goes_on ? now : 0;
}

void kt_meter_pause(struct kt_meter *meter, bool paused)
{
	note_pause(meter, paused);
	kt_vec_each(gauge, &meter->gauges)
		if (gauge->event == KT_NONE || meter->events.at[gauge->event].attr.disabled)
			ioctl(gauge->fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE,
			      0);
}

static struct kt_counter decode(struct kt_bytes values)
{
	struct kt_counter counter;

	kt_record_counter(&(struct kt_codec){ .attr.read_format = READ_FORMAT }, values, 0,
			  &counter);
	return counter;
}

/* An event of a task on one CPU counts as enabled while the task is on others. */
static bool add_reading(struct kt_meter *meter, const struct kt_gauge *gauge, int task,
			struct kt_counter gain, uint64_t on_cpu_ns)
{
	if (on_cpu_ns != KT_NEVER)
		gain.enabled_ns = gain.running_ns < on_cpu_ns - on_cpu_ns / 100 ? on_cpu_ns :
										  gain.running_ns;
	return kt_vec_push(&meter->readings.list,
			   (struct kt_reading){ gauge->event, gauge->cpu,
						meter->plan.cgroup ? KT_ANY_TASK : task, NULL,
						gain.value, gain.enabled_ns, gain.running_ns });
}

/* `on_cpu` has the time of each thread that ended, by CPU and tid. */
static bool drain_gauge(struct kt_meter *meter, struct kt_gauge *gauge, struct kt_map *on_cpu)
{
	uint64_t scratch[KT_RECORD_WORDS];
	struct kt_record record;
	struct kt_error ignored;
	const char *bytes;

	kt_ring_begin(&gauge->ring);
	/* The kernel tells of a loss only before a later record, and there may be none. */
	meter->lost += gauge->ring.head - gauge->ring.tail + LONGEST_RECORD > gauge->ring.size;
	while ((bytes = (const char *)kt_ring_next(&gauge->ring, scratch))) {
		struct kt_counter counter;
		uint64_t *on_cpu_ns;

		if (!kt_record_decode(&(struct kt_codec){ .attr.read_format = READ_FORMAT }, bytes,
				      &record, &ignored))
			continue;
		meter->lost += record.type == PERF_RECORD_LOST ? record.body.count : 0;
		if (record.type != PERF_RECORD_READ)
			continue;
		counter = decode(record.body.data);
		gauge->last.value += counter.value;
		gauge->last.enabled_ns += counter.enabled_ns;
		gauge->last.running_ns += counter.running_ns;
		on_cpu_ns = kt_map_get(on_cpu, (uint64_t)gauge->cpu << 32 | record.body.tid);
		if (!on_cpu_ns)
			return false;
		if (gauge->event == KT_NONE)
			*on_cpu_ns = counter.running_ns;
		else if ((*on_cpu_ns || counter.running_ns) &&
			 !add_reading(meter, gauge, (int)record.body.tid, counter, *on_cpu_ns))
			return false;
	}
	kt_ring_end(&gauge->ring);
	meter->lost += gauge->ring.damaged;
	gauge->ring.damaged = 0;
	return true;
}

bool kt_meter_drain(struct kt_meter *meter)
{
	KT_CLEANUP(kt_map_clear) struct kt_map on_cpu = KT_MAP_OF(uint64_t);

	kt_vec_each(gauge, &meter->gauges)
		if (gauge->ring.page && !drain_gauge(meter, gauge, &on_cpu))
			return false;
	return true;
}

bool kt_meter_read(struct kt_meter *meter)
{
	uint64_t on_cpu_ns = KT_NEVER;

	note_pause(meter, meter->paused_since);
	if (!kt_meter_drain(meter))
		return false;
	kt_vec_each(gauge, &meter->gauges) {
		uint64_t values[3];
		/* A pinned event that found no counter reads as empty. */
		bool is_read = read(gauge->fd, values, sizeof(values)) == sizeof(values);
		struct kt_counter now =
			is_read ?
				decode((struct kt_bytes){ (const char *)values, sizeof(values) }) :
				gauge->last;
		struct kt_counter gain = { kt_elapsed(gauge->last.value, now.value),
					   kt_elapsed(gauge->last.enabled_ns, now.enabled_ns),
					   kt_elapsed(gauge->last.running_ns, now.running_ns) };

		gauge->last = now;
		if (gauge->event == KT_NONE)
			on_cpu_ns = gain.running_ns;
		else if (!add_reading(meter, gauge, gauge->task, gain, on_cpu_ns))
			return false;
	}
	return true;
}
