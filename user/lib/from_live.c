/*
 * The running kernel as a reader's source. The rings are emptied only when all that came from them
 * has been read, so a slow program costs counted loss and no memory.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "capture/live.h"
#include "capture/procfs.h"
#include "lib/reader.h"
#include "perfdata/events.h"

#define BATCH 256
#define RING_BYTES_MAX (1ULL << 30)

struct source {
	struct kt_live *live;
	struct kt_specs specs;
	int timer;
	uint64_t stop;
	bool started;
	bool stopped;
	uint64_t next_look; /* At whether the process is still there. */
	void *made; /* The detail of what the last record gave. */
	struct kt_event events[BATCH + 1];
};

static void move_losses(struct ktoll *reader)
{
	const struct source *source = reader->source;

	kt_live_take_losses(source->live, &reader->tally);
	kt_tally_move_losses(&reader->tally, reader->lost);
}

static bool count_losses(struct ktoll *reader)
{
	const struct source *source = reader->source;

	if (source->stopped)
		move_losses(reader);
	return !source->started || source->stopped ||
	       kt_live_move_losses(source->live, reader->lost);
}

static bool cut(struct ktoll *reader, struct kt_error *error)
{
	const struct source *source = reader->source;

	move_losses(reader);
	if (source->stopped)
		reader->tally.end = MAX(reader->tally.end, reader->tally.start);
	else if (!kt_live_cut(source->live, false, &reader->tally, error))
		return false;
	move_losses(reader);
	return true;
}

static bool stop(struct ktoll *reader, struct kt_error *error)
{
	struct source *source = reader->source;

	if (source->stopped)
		return true;
	source->stopped = true;
	move_losses(reader);
	if (!kt_live_cut(source->live, true, &reader->tally, error))
		return false;
	move_losses(reader);
	return true;
}

/* Puts what a record means to the stages at `to`, and then the record. Returns the end, or NULL. */
static struct kt_event *unfold(struct ktoll *reader, const struct kt_event *whole,
			       struct kt_event *to)
{
	struct source *source = reader->source;
	const char *bytes = whole->detail;
	uint32_t number = kt_record_number(bytes);
	const struct kt_codec *codec = &kt_live_feed(source->live)->layouts.at[number].given;
	enum kt_made made = KT_MADE_NONE;
	struct kt_record record;
	struct kt_error ignored;

	if ((reader->pipeline.profile || kt_record_type(bytes, false) != PERF_RECORD_SAMPLE) &&
	    kt_record_decode(codec, bytes, &record, &ignored))
		made = kt_record_event(codec, &record, to);
	if (made == KT_MADE_NO_MEMORY)
		return NULL;
	if (made == KT_MADE) {
		source->made = to->detail;
		if (to->type == KT_EVENT_SAMPLE)
			((struct kt_sample *)to->detail)->event = number;
		if (to->type == KT_EVENT_KERNEL_CODE)
			kt_kallsyms_expire(&reader->kallsyms);
		to++;
	}
	if (reader->wants & KTOLL_RECORDS)
		*to++ = (struct kt_event){ whole->time, whole->cpu, KT_EVENT_HELD, .arg = number,
					   .id = (uintptr_t)bytes };
	return to;
}

/* The merge lends just one detail at a time, so anything but an edge ends a batch. */
static int gather(struct ktoll *reader, struct kt_error *error)
{
	struct source *source = reader->source;
	struct kt_event *to = source->events;
	const struct kt_event *event;
	int status = KTOLL_AGAIN;

	free(source->made);
	source->made = NULL;
	while (to < source->events + BATCH && (event = kt_live_next(source->live, KT_NEVER))) {
		status = KTOLL_OK;
		if (event->type == KT_EVENT_RECORD)
			to = unfold(reader, event, to);
		else
			*to++ = *event;
		if (event->type != KT_EVENT_EDGE)
			break;
	}
	reader->at = source->events;
	reader->end = to ?: reader->at;
	return to || kt_no_memory(error) ? status : KTOLL_ERROR_FAILED;
}

static bool is_over(struct ktoll *reader, uint64_t now)
{
	struct source *source = reader->source;

	if (now >= source->stop || !reader->filter.pids.list.count || now < source->next_look)
		return now >= source->stop;
	source->next_look = now + kt_live_period(source->live);
	return !kt_procfs_pid(*reader->filter.pids.list.at) && kt_procfs_is_ours();
}

static int fill(struct ktoll *reader, uint64_t deadline, struct kt_error *error)
{
	struct source *source = reader->source;

	for (bool polled = false;; polled = true) {
		int status = gather(reader, error);
		uint64_t now, ns;

		if (status != KTOLL_AGAIN || source->stopped)
			return status == KTOLL_AGAIN ? KTOLL_END : status;
		now = kt_now();
		ns = MIN(kt_elapsed(now, MIN(deadline, source->stop)), KT_SECOND - 1);
		if (polled &&
		    (now >= deadline || ppoll(&(struct pollfd){ reader->fd, POLLIN }, 1,
					      &(struct timespec){ .tv_nsec = (long)ns }, NULL) < 0))
			return KTOLL_AGAIN;
		(void)!read(source->timer, &(uint64_t){ 0 }, sizeof(uint64_t));
		if (!(is_over(reader, kt_now()) ? stop(reader, error) :
						  kt_live_poll(source->live, error)))
			return KTOLL_ERROR_FAILED;
	}
}

static void destroy(struct ktoll *reader)
{
	struct source *source = reader->source;

	kt_live_destroy(source->live);
	kt_specs_deinit(&source->specs);
	kt_close_at(&source->timer);
	kt_close_at(&reader->fd);
	free(source->made);
	free(source);
}

static bool check_cpus(const struct kt_cpus *cpus, struct kt_error *error)
{
	struct kt_cpus present;

	return !cpus->end || (kt_cpus_of_host(&present, "present", error) &&
			      (cpus->end <= present.end ||
			       kt_fail(error, "this host has no CPU %u; its highest is %u",
				       cpus->end - 1, present.end - 1)));
}

static bool make_plan(struct ktoll *reader, const struct ktoll_options *options,
		      struct kt_live_plan *plan, struct kt_error *error)
{
	struct source *source = reader->source;
	unsigned int wants = reader->wants, needs = kt_needs_of_classes(reader->filter.classes);
	struct kt_error ignored;

	*plan = (struct kt_live_plan){
		.trace = wants & (KTOLL_EDGES | KTOLL_SPANS | KTOLL_STACKS | KTOLL_STATS),
		.probes = { .stream = wants & (KTOLL_EDGES | KTOLL_SPANS | KTOLL_STACKS),
			    .stream_only = !(wants & KTOLL_STATS) },
		.sample = wants & (KTOLL_RECORDS | KTOLL_STACKS),
		.sampling = { &source->specs, .hz = options->hz, options->period,
			      options->call_graph ? options->call_graph != KTOLL_CALL_GRAPH_NONE :
						    wants & KTOLL_STACKS,
			      .copy_size = options->call_graph == KTOLL_CALL_GRAPH_DWARF ?
						   KT_USUAL_COPY :
						   0,
			      .targets.pids = &reader->filter.pids, .cpus = reader->filter.cpus },
		.symfs = reader->symfs,
		.whole_records = true,
	};
	if (options->pid && !(wants & (KTOLL_EDGES | KTOLL_SPANS)) && wants & KTOLL_STACKS &&
	    !kt_may_trace(&ignored)) {
		kt_catalog_note(&reader->schema->catalog, KT_NOT_TRACED);
		plan->trace = plan->probes.stream = false;
	}
	plan->probes.needs = needs | (plan->probes.stream ? KT_NEED_SWITCHES | KT_NEED_TASKS : 0);
	if (wants & KTOLL_STATS)
		plan->probes.billed_cpus = reader->filter.cpus;
	if (!(needs & KT_NEED_WAKEUPS))
		reader->schema->catalog.lacks |= KT_LACKS_WAKEUPS;
	if (options->ring_bytes)
		plan->sampling.ring_bytes = kt_power_of_two(
			MAX(MIN(options->ring_bytes, RING_BYTES_MAX), (uint64_t)getpagesize()));
	if (options->hz && options->period)
		return kt_fail(error, "give a rate or a period, not both");
	if (!plan->sample &&
	    (options->events || options->hz || options->period || options->call_graph))
		return kt_fail(error, "events and their rate are for records or stacks; ask for "
				      "one of those too");
	if (options->pid &&
	    (options->pid > INT32_MAX || (kill((pid_t)options->pid, 0) && errno == ESRCH)))
		return kt_fail(error, "there is no process %u", options->pid);
	return check_cpus(&reader->filter.cpus, error) &&
	       (!options->pid || kt_vec_push(&reader->filter.pids.list, options->pid) ||
		kt_no_memory(error)) &&
	       (!options->events || kt_specs_parse(&source->specs, options->events, error));
}

/* libbpf has one printer for the process. If two threads are here at once, the first gives it back.
 */
static struct kt_live *create_quietly(struct ktoll *reader, const struct kt_live_plan *plan,
				      struct kt_error *error)
{
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct kt_live *live =
		kt_live_create(plan, &reader->schema->catalog, &reader->kallsyms, error);

	if (printer)
		libbpf_set_print(printer);
	return live;
}

static void add_events(struct ktoll *reader, const struct kt_live *live)
{
	const struct kt_sampler *sampler = kt_live_sampler(live);
	struct kt_schema *schema = reader->schema;
	struct utsname host = { 0 };

	uname(&host);
	schema->host = kt_intern_text(&schema->catalog.texts, host.nodename);
	for (size_t i = 0; reader->wants & KTOLL_RECORDS && i < sampler->events.count; i++) {
		const struct kt_spec *spec = sampler->events.at[i].spec;

		kt_schema_add_live_event(schema, &kt_live_feed(live)->layouts.at[i].given,
					 spec->name, spec->tracepoint, spec->format,
					 reader->wants & KTOLL_STACKS);
	}
}

/* The BPF rings wake nobody, so a timer does. */
static bool make_descriptor(struct ktoll *reader, struct kt_error *error)
{
	struct source *source = reader->source;
	struct timespec period = { .tv_nsec = (long)kt_live_period(source->live) };
	struct epoll_event readable = { EPOLLIN };

	reader->fd = epoll_create1(EPOLL_CLOEXEC);
	source->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return (reader->fd >= 0 && source->timer >= 0 &&
		!timerfd_settime(source->timer, 0, &(struct itimerspec){ period, period }, NULL) &&
		!epoll_ctl(reader->fd, EPOLL_CTL_ADD, source->timer, &readable) &&
		(kt_live_fd(source->live) < 0 ||
		 !epoll_ctl(reader->fd, EPOLL_CTL_ADD, kt_live_fd(source->live), &readable))) ||
	       kt_fail(error, "cannot make a descriptor to wait on: %m; raise ulimit -n");
}

static bool start(struct ktoll *reader, const struct kt_live_plan *plan, uint64_t duration_ns,
		  struct kt_error *error)
{
	struct source *source = reader->source;

	if (reader->kallsyms.copy && !kt_kallsyms_load(&reader->kallsyms, error))
		return false;
	/* To read them in mid-run would keep the reader from the rings for too long. */
	if (reader->wants & KTOLL_STACKS)
		kt_kallsyms_load_or_note(&reader->kallsyms, &reader->schema->catalog);
	source->live = create_quietly(reader, plan, error);
	if (!source->live || !make_descriptor(reader, error))
		return false;
	add_events(reader, source->live);
	if (!kt_stages_init(reader,
			    &(struct kt_stages){
				    plan->probes.stream, plan->probes.stream,
				    plan->sample ? &kt_live_sampler(source->live)->how : NULL }))
		return kt_no_memory(error);
	source->started = kt_live_start(source->live, error);
	source->stop = duration_ns ?
			       kt_live_started(source->live) + MIN(duration_ns, KT_NEVER / 2) :
			       KT_NEVER;
	return source->started;
}

bool kt_reader_open_live(struct ktoll *reader, const struct ktoll_options *options,
			 struct ktoll_error *error)
{
	static const struct kt_origin origin = { fill, cut, destroy, .stop = stop, count_losses };
	struct source *source = reader->source = calloc(1, sizeof(*source));
	struct kt_live_plan plan;
	struct kt_error cause;

	if (!source)
		return !kt_refuse(error, KTOLL_ERROR_FAILED, "out of memory");
	reader->origin = &origin;
	source->timer = -1;
	if (!make_plan(reader, options, &plan, &cause))
		kt_refuse(error, KTOLL_ERROR_USAGE, cause.text);
	else if (!start(reader, &plan, options->duration_ns, &cause))
		kt_refuse(error, KTOLL_ERROR_FAILED, cause.text);
	else
		return true;
	error->number = strstr(error->message, "sudo") && !kt_may_trace(&cause) ? EPERM : 0;
	return false;
}
