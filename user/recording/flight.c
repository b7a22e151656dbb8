#include "recording/flight.h"

#include "base/thread.h"

#define MEMORY_FULL \
	"it is shorter than --last and --after, which did not fit in the flight recorder's memory"
#define EARLIER_FULL "the start is left out, as it was from the file before"

struct kt_flight {
	struct kt_flight_options options;
	struct kt_heading *heading;
	struct kt_chunk *newest;
	size_t chunks;
	size_t bytes;
	uint64_t squeezed; /* Up to when chunks have gone for lack of memory. */
	struct kt_excerpt *due; /* In order. */
	struct kt_excerpt *latest;
	uint32_t files; /* Written and due. */
	uint32_t number;
	bool is_writing;
	pthread_t thread;
	bool is_done; /* Atomic. */

	/* While a file is written, these are the thread's, as is the first excerpt but its link. */
	struct kt_reel reel;
	bool ok;
	struct kt_error error;
};

struct kt_flight *kt_flight_create(const struct kt_flight_options *options)
{
	struct kt_flight *flight = calloc(1, sizeof(*flight));

	if (flight)
		flight->options = *options;
	return flight;
}

bool kt_flight_start(struct kt_flight *flight, struct kt_heading *heading)
{
	flight->heading = heading;
	return kt_trail_init(&flight->reel.trail, heading);
}

void kt_flight_stop(struct kt_flight *flight)
{
	if (flight->is_writing)
		pthread_join(flight->thread, NULL);
	flight->is_writing = flight->is_done = false;
}

static void drop_excerpt(struct kt_flight *flight)
{
	struct kt_excerpt *excerpt = flight->due;

	flight->due = excerpt->next;
	if (!flight->due)
		flight->latest = NULL;
	kt_vec_free(&excerpt->firings);
	free(excerpt);
}

void kt_flight_destroy(struct kt_flight *flight)
{
	if (!flight)
		return;
	while (flight->due)
		drop_excerpt(flight);
	for (struct kt_chunk *chunk = flight->reel.first, *next; chunk; chunk = next) {
		next = chunk->next;
		kt_chunk_destroy(chunk);
	}
	kt_trail_deinit(&flight->reel.trail);
	free(flight);
}

void kt_flight_add(struct kt_flight *flight, struct kt_chunk *chunk)
{
	*(flight->newest ? &flight->newest->next : &flight->reel.first) = chunk;
	flight->newest = chunk;
	flight->chunks++;
	flight->bytes += kt_chunk_size(chunk);
	for (struct kt_excerpt *excerpt = flight->due; excerpt; excerpt = excerpt->next)
		if (!excerpt->last && excerpt->until <= chunk->time)
			excerpt->last = chunk;
}

size_t kt_flight_chunks(const struct kt_flight *flight)
{
	return flight->chunks;
}

bool kt_flight_wants(const struct kt_flight *flight, uint64_t time)
{
	for (const struct kt_excerpt *excerpt = flight->due; excerpt; excerpt = excerpt->next)
		if (!excerpt->last && excerpt->until <= time)
			return true;
	return false;
}

static bool can_join(const struct kt_excerpt *excerpt, const struct kt_firing *firing)
{
	if (!excerpt || excerpt->last || firing->time > excerpt->until)
		return false;
	kt_vec_each(other, &excerpt->firings)
		if (other->trigger == firing->trigger)
			return false;
	return true;
}

bool kt_flight_fire(struct kt_flight *flight, const struct kt_firing *firing, bool *taken)
{
	struct kt_excerpt *excerpt = flight->latest;
	bool joins = can_join(excerpt, firing);

	*taken = joins || flight->files < flight->options.max_files;
	if (!*taken)
		return true;
	if (!joins) {
		excerpt = calloc(1, sizeof(*excerpt));
		if (!excerpt)
			return false;
		excerpt->from = kt_elapsed(flight->options.last_ns, firing->time);
		*(flight->latest ? &flight->latest->next : &flight->due) = excerpt;
		flight->latest = excerpt;
		flight->files++;
	}
	excerpt->until = MAX(excerpt->until, firing->time + flight->options.after_ns);
	return kt_vec_push(&excerpt->firings, *firing);
}

static void count_gone(struct kt_flight *flight)
{
	flight->chunks -= flight->reel.chunks_gone;
	flight->bytes -= flight->reel.bytes_gone;
	flight->reel.chunks_gone = flight->reel.bytes_gone = 0;
}

/* SIGUSR1 bears the present time, and spans come later, so firings are not quite in order. */
static bool holds_firing(const struct kt_flight *flight, const struct kt_chunk *chunk)
{
	for (const struct kt_excerpt *excerpt = flight->due; excerpt; excerpt = excerpt->next)
		if (chunk->time >= excerpt->firings.at->time || chunk == excerpt->last)
			return true;
	return false;
}

/* A file whose own time would overfill the memory ends early. */
static bool trim(struct kt_flight *flight)
{
	struct kt_excerpt *due = flight->due;
	uint64_t from = due ? due->from : kt_elapsed(flight->options.last_ns, flight->newest->time);

	for (struct kt_chunk *first; (first = flight->reel.first) != flight->newest;
	     count_gone(flight)) {
		bool is_old = first->time <= from,
		     is_over = flight->bytes > flight->options.max_bytes;

		if (holds_firing(flight, first)) {
			if (due && !due->last && is_over) {
				due->last = flight->newest;
				due->why_short = MEMORY_FULL;
			}
			break;
		}
		if (!is_old && !is_over)
			break;
		if (!is_old && !flight->squeezed)
			flight->options.on_full(flight->options.context,
						flight->newest->time - first->time);
		if (!is_old)
			flight->squeezed = first->time;
		if (!kt_reel_advance(&flight->reel))
			return false;
	}
	return true;
}

static void *write_file(void *context)
{
	struct kt_flight *flight = context;

	flight->ok = kt_excerpt_write(flight->due, &flight->reel, flight->heading, &flight->error);
	__atomic_store_n(&flight->is_done, true, __ATOMIC_RELEASE);
	return NULL;
}

static bool begin_file(struct kt_flight *flight, struct kt_error *error)
{
	struct kt_excerpt *excerpt = flight->due;

	if (flight->reel.trail.latest && flight->reel.first->start > excerpt->from &&
	    !excerpt->why_short)
		excerpt->why_short = flight->squeezed == flight->reel.first->start ? MEMORY_FULL :
										     EARLIER_FULL;
	excerpt->number = flight->number;
	flight->is_writing = kt_thread_start(&flight->thread, write_file, flight);
	return flight->is_writing || kt_fail(error, KT_NO_THREAD);
}

static bool end_file(struct kt_flight *flight, struct kt_error *error)
{
	kt_flight_stop(flight);
	count_gone(flight);
	if (!flight->ok) {
		*error = flight->error;
		return false;
	}
	flight->number = flight->due->number;
	flight->options.on_file(flight->options.context, flight->due);
	drop_excerpt(flight);
	return true;
}

static bool advance(struct kt_flight *flight, bool waits, struct kt_error *error)
{
	if (flight->is_writing && !waits && !__atomic_load_n(&flight->is_done, __ATOMIC_ACQUIRE))
		return true;
	if (flight->is_writing && !end_file(flight, error))
		return false;
	if (flight->newest && !trim(flight))
		return kt_no_memory(error);
	return !flight->due || !flight->due->last || begin_file(flight, error);
}

bool kt_flight_tick(struct kt_flight *flight, bool *enough, struct kt_error *error)
{
	if (!advance(flight, flight->bytes > 2 * flight->options.max_bytes, error))
		return false;
	*enough = flight->files == flight->options.max_files && !flight->due;
	return true;
}

bool kt_flight_finish(struct kt_flight *flight, struct kt_error *error)
{
	for (struct kt_excerpt *excerpt = flight->due; excerpt; excerpt = excerpt->next)
		if (!excerpt->last)
			excerpt->last = flight->newest;
	while (flight->due)
		if (!advance(flight, true, error))
			return false;
	return true;
}
