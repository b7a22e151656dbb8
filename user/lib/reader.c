/* Moves a reader on. */
#include "lib/reader.h"

int kt_refuse(struct ktoll_error *error, int status, const char *message)
{
	if (error) {
		error->status = status;
		error->number = 0;
		snprintf(error->message, sizeof(error->message), "%s", message);
	}
	return status;
}

int kt_reader_check(const struct ktoll *reader, struct ktoll_error *error)
{
	if (!reader)
		return kt_refuse(error, KTOLL_ERROR_USAGE, "the reader is NULL");
	if (!reader->origin)
		return kt_refuse(error, KTOLL_ERROR_CLOSED, ktoll_status_text(KTOLL_ERROR_CLOSED));
	return *reader->failure.text ? kt_refuse(error, KTOLL_ERROR_FAILED, reader->failure.text) :
				       KTOLL_OK;
}

int kt_reader_fail(struct ktoll *reader, const struct kt_error *cause, struct ktoll_error *error)
{
	reader->failure = *cause;
	reader->is_plain = false;
	return kt_refuse(error, KTOLL_ERROR_FAILED, cause->text);
}

static bool out_of_room(const struct ktoll *reader, struct kt_error *error)
{
	return reader->pipeline.replay && kt_replay_is_full(reader->pipeline.replay) ?
		       kt_fail(error, KT_REPLAY_IS_FULL) :
		       kt_no_memory(error);
}

/* At the target of a seek, all that came before is forgotten. */
static bool arrive(struct ktoll *reader, struct kt_error *error)
{
	reader->is_seeking = false;
	reader->now = MAX(reader->now, reader->from);
	if (reader->wants & KT_WANTS_TALLY && !reader->origin->cut(reader, error))
		return false;
	kt_tally_clear(&reader->tally);
	reader->tally.start = reader->from;
	memset(reader->lost, 0, sizeof(reader->lost));
	memset(reader->lost_before, 0, sizeof(reader->lost_before));
	return !reader->pipeline.profile || kt_profile_reset(reader->pipeline.profile) ||
	       kt_no_memory(error);
}

/* Takes events until one is queued, or the next is from `until` on. */
static int advance(struct ktoll *reader, uint64_t until, int timeout_ms, struct kt_error *error)
{
	uint64_t deadline = timeout_ms < 0 ? KT_NEVER : 0;
	bool filled = false;

	reader->queue.count = reader->given = 0;
	while (!reader->queue.count) {
		int status;

		if (reader->at < reader->end) {
			if (reader->is_seeking && reader->at->time >= reader->from &&
			    !arrive(reader, error))
				return KTOLL_ERROR_FAILED;
			if (reader->at->time >= until)
				break;
			if (!kt_stages_take(reader,
					    reader->is_seeking ? MIN(reader->from, until) : until))
				return out_of_room(reader, error), KTOLL_ERROR_FAILED;
			continue;
		}
		if (reader->ended)
			return !reader->is_seeking || arrive(reader, error) ? KTOLL_END :
									      KTOLL_ERROR_FAILED;
		if (filled && deadline != KT_NEVER && kt_now() > deadline &&
		    (timeout_ms || !reader->origin->stop))
			return KTOLL_AGAIN;
		deadline = deadline ?: kt_now() + timeout_ms * KT_MS;
		status = reader->origin->fill(reader, deadline, error);
		reader->ended = status == KTOLL_END;
		filled = true;
		if (status && !reader->ended)
			return status;
	}
	return KTOLL_OK;
}

static void give_queued(struct ktoll *reader)
{
	const struct kt_pending *queued = &reader->queue.at[reader->given++];

	reader->event = queued->event;
	if (!queued->event.record)
		reader->event.raw.at = reader->event.cells.at = queued->raw;
}

static __attribute__((noinline)) int next_slowly(struct ktoll *reader,
						 const struct ktoll_event **event, int timeout_ms,
						 struct ktoll_error *error)
{
	int status = event ? kt_reader_check(reader, error) :
			     kt_refuse(error, KTOLL_ERROR_USAGE, "the place for the event is NULL");
	struct kt_error cause;

	if (event)
		*event = NULL;
	if (status)
		return status;
	reader->quiet_until = reader->is_seeking ? reader->from : 0;
	if (reader->given == reader->queue.count)
		status = advance(reader, UINT64_MAX, timeout_ms, &cause);
	if (status) {
		reader->event = (struct ktoll_event){ 0 };
		return status < 0 ? kt_reader_fail(reader, &cause, error) : status;
	}
	give_queued(reader);
	reader->is_plain = reader->given == reader->queue.count && !reader->pipeline.profile &&
			   !reader->filter.cpus.end;
	*event = &reader->event;
	return KTOLL_OK;
}

int ktoll_next(struct ktoll *reader, const struct ktoll_event **event, int timeout_ms,
	       struct ktoll_error *error)
{
	const struct kt_event *held;

	if (KT_RARELY(!reader || !event || !reader->is_plain || reader->at == reader->end ||
		      reader->at->type != KT_EVENT_HELD))
		return next_slowly(reader, event, timeout_ms, error);
	held = reader->at++;
	reader->now = MAX(reader->now, held->time);
	kt_event_of_record(&reader->event, reader->schema, held->arg, kt_event_held(held),
			   held->time, &reader->tasks);
	*event = &reader->event;
	return KTOLL_OK;
}

int ktoll_skip(struct ktoll *reader, uint64_t time_ns, int timeout_ms, struct ktoll_error *error)
{
	int status = kt_reader_check(reader, error);
	struct kt_error cause;

	if (status)
		return status;
	reader->event = (struct ktoll_event){ 0 };
	if (reader->given < reader->queue.count &&
	    reader->queue.at[reader->given].event.time >= time_ns)
		return KTOLL_OK;
	reader->quiet_until = UINT64_MAX;
	status = advance(reader, time_ns, timeout_ms, &cause);
	if (status == KTOLL_OK)
		reader->now = MAX(reader->now, time_ns);
	return status < 0 ? kt_reader_fail(reader, &cause, error) : status;
}

int ktoll_seek(struct ktoll *reader, uint64_t time_ns, struct ktoll_error *error)
{
	int status = kt_reader_check(reader, error);
	struct kt_error cause;

	if (status)
		return status;
	if (!reader->origin->seek)
		return kt_refuse(error, KTOLL_ERROR_USAGE, "a live reader cannot seek");
	time_ns = MIN(time_ns, KT_NEVER);
	status = reader->origin->seek(reader, time_ns, &cause);
	if (status)
		return status == KTOLL_ERROR_FAILED ? kt_reader_fail(reader, &cause, error) :
						      kt_refuse(error, status, cause.text);
	reader->event = (struct ktoll_event){ 0 };
	reader->queue.count = reader->given = 0;
	reader->from = time_ns;
	reader->is_seeking = true;
	reader->is_plain = false;
	return KTOLL_OK;
}

int ktoll_stop(struct ktoll *reader, struct ktoll_error *error)
{
	int status = kt_reader_check(reader, error);
	struct kt_error cause;

	if (status)
		return status;
	if (!reader->origin->stop)
		return kt_refuse(error, KTOLL_ERROR_USAGE, "only a live reader can be stopped");
	return reader->origin->stop(reader, &cause) ? KTOLL_OK :
						      kt_reader_fail(reader, &cause, error);
}
