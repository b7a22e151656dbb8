/* Empties the sampler's rings into the feed, and accounts for what they lost. */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "capture/sampler.h"
#include "perfdata/events.h"

#define CHECK_EVERY (250 * KT_MS)

/* Passes on what a new total of lost records adds to the last one. */
static bool report_lost(struct kt_sampled_cpu *cpu, uint64_t total, uint64_t time,
			struct kt_feed *feed)
{
	struct kt_record record = { PERF_RECORD_LOST, .stamp = { .time = time, .cpu = cpu->cpu },
				    .body = { .id = 1, .count = kt_elapsed(cpu->lost, total) } };

	cpu->lost += record.body.count;
	return !record.body.count || kt_feed_record(feed, &record);
}

static uint32_t number_of(const struct kt_sampler *sampler, uint64_t id)
{
	const uint32_t *number = kt_map_find(&sampler->numbers, id);

	return number && *number != KT_NONE ? *number : 0;
}

/* An event has a counter for each CPU and task, and those who come after know only the event. */
static bool renumber_counters(struct kt_sampler *sampler, const struct kt_codec *codec,
			      struct kt_record *record)
{
	char *values =
		memcpy(sampler->values, record->sample.values.at, record->sample.values.size);
	struct kt_counter counter;

	record->sample.values.at = values;
	for (size_t i = 0; kt_record_counter(codec, record->sample.values, i, &counter); i++) {
		if (!kt_count_gain(&sampler->last_counts, codec, counter.id, record->stamp.tid,
				   &counter.value))
			return false;
		counter.id = number_of(sampler, counter.id) + 1;
		kt_record_set_counter(codec, values, i, &counter);
	}
	return true;
}

static bool take_record(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu,
			struct kt_feed *feed, const char *bytes, struct kt_error *error)
{
	bool is_sample = kt_record_type(bytes, false) == PERF_RECORD_SAMPLE;
	uint32_t number =
		is_sample ? number_of(sampler, kt_load(bytes + KT_RECORD_HEADER_SIZE, 8, false)) :
			    0;
	const struct kt_codec *codec = &feed->layouts.at[number].taken;
	struct kt_record record;

	if (!kt_record_decode(codec, bytes, &record, error))
		return false;
	record.stamp.identifier = number + 1;
	if (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE)
		record.body.id = record.body.stream_id = number_of(sampler, record.body.id) + 1;
	if (record.type == PERF_RECORD_LOST)
		return report_lost(cpu, cpu->lost_in_records += record.body.count,
				   record.stamp.time, feed) ||
		       kt_no_memory(error);
	return ((!is_sample || !record.sample.values.size ||
		 renumber_counters(sampler, codec, &record)) &&
		kt_feed_record(feed, &record)) ||
	       kt_no_memory(error);
}

static bool drain_cpu(struct kt_sampler *sampler, struct kt_sampled_cpu *cpu, struct kt_feed *feed,
		      struct kt_error *error)
{
	const char *bytes;

	if (!cpu->ring.page)
		return true;
	kt_ring_begin(&cpu->ring);
	while ((bytes = (const char *)kt_ring_next(&cpu->ring, sampler->scratch))) {
		cpu->heard = true;
		if (!take_record(sampler, cpu, feed, bytes, error))
			return false;
	}
	kt_ring_end(&cpu->ring);
	return true;
}

static struct kt_counter read_counter(struct kt_sampler *sampler, const struct kt_open_event *open)
{
	const struct kt_opening *event =
		open->number == KT_NONE ? &sampler->tracker : &sampler->events.at[open->number];
	ssize_t size = read(open->fd, sampler->values, sizeof(sampler->values));
	struct kt_counter counter;

	kt_record_counter(&(struct kt_codec){ .attr.read_format = event->attr.read_format },
			  (struct kt_bytes){ (const char *)sampler->values, MAX(size, 0) }, 0,
			  &counter);
	return counter;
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
	if (cpu->open.count) {
		cpu->enabled_ns = read_counter(sampler, cpu->open.at).enabled_ns;
		if (cpu->enabled_ns != before)
			return true;
	}
	return kt_sampler_open_cpu(sampler, cpu, error);
}

bool kt_sampler_drain(struct kt_sampler *sampler, struct kt_feed *feed, struct kt_error *error)
{
	uint64_t now = kt_now();
	bool check = !kt_targets_are_tasks(&sampler->plan.targets) &&
		     now - sampler->checked >= CHECK_EVERY;
	struct epoll_event ready[64];

	while (epoll_wait(kt_sampler_fd(sampler), ready, KT_COUNT(ready), 0) == KT_COUNT(ready))
		;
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
	kt_vec_each(cpu, &sampler->cpus)
		for (size_t i = cpu->open.count; i--;)
			ioctl(cpu->open.at[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	kt_vec_each(cpu, &sampler->cpus) {
		uint64_t lost = 0;

		if (!drain_cpu(sampler, cpu, feed, error))
			return false;
		kt_vec_each(open, &cpu->open)
			lost += read_counter(sampler, open).lost;
		if (!report_lost(cpu, lost, kt_now() + feed->shift, feed))
			return kt_no_memory(error);
	}
	return true;
}
