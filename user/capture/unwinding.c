#include "capture/unwinding.h"

#include "base/thread.h"
#include "perfdata/events.h"
#include "symbols/unwind.h"

/* The bytes that may wait before copies are cut, before they are left out, and at most. */
#define WAITING_TO_CUT (48UL * 1024 * 1024)
#define WAITING_TO_STRIP (64UL * 1024 * 1024)
#define WAITING_MAX (128UL * 1024 * 1024)
#define CUT_SIZE 1024
/* Records stay as the kernel wrote them, and each follows its time. */
#define TIME_SIZE sizeof(uint64_t)

struct waiting {
	uint64_t time;
	const char *bytes;
};

struct kt_unwinding {
	const struct kt_layouts *layouts;
	struct kt_buffer gathered;
	uint64_t shortened;
	uint64_t dropped; /* And not yet told of. */
	uint64_t reached;

	pthread_t thread;
	pthread_mutex_t lock; /* Of these three. */
	pthread_cond_t changed;
	bool busy; /* The thread has the rest. */
	bool closing;
	uint64_t drained;

	struct kt_buffer batch;
	struct kt_buffer held; /* Records that were newer than the last batch's end. */
	struct kt_buffer unwound;
	struct kt_buffer chain;
	KT_VEC(struct waiting) order;
	struct kt_binaries binaries;
	struct kt_unwinder *unwinder;
};

static void add_part(struct kt_buffer *chain, uint64_t context, const uint64_t *addresses,
		     size_t count)
{
	if (count)
		kt_buffer_number(chain, context, sizeof(context));
	kt_buffer_add(chain, addresses, count * sizeof(*addresses));
}

static bool replace_chain(struct kt_unwinding *unwinding, struct kt_record *record,
			  const struct kt_sample *taken)
{
	const struct kt_sample *sample = kt_unwind(unwinding->unwinder, taken);
	struct kt_buffer *chain = &unwinding->chain;

	if (!sample)
		return false;
	chain->count = 0;
	add_part(chain, PERF_CONTEXT_KERNEL, sample->addresses, sample->kernel_frames);
	add_part(chain, PERF_CONTEXT_USER, sample->addresses + sample->kernel_frames,
		 sample->frames - sample->kernel_frames);
	record->sample.chain = kt_buffer_bytes(chain);
	record->sample.depth = chain->count / sizeof(uint64_t);
	return !chain->bad;
}

static bool pass_on(struct kt_unwinding *unwinding, const char *bytes)
{
	const struct kt_layouts *layouts = &unwinding->layouts[kt_record_number(bytes)];
	KT_CLEANUP(kt_event_free) struct kt_event event = { 0 };
	struct kt_record record;
	struct kt_error ignored;
	enum kt_made made;

	if (!kt_record_decode(&layouts->taken, bytes, &record, &ignored))
		return false;
	made = kt_record_event(&layouts->taken, &record, &event);
	/* Files are checked against this time, which must be of our clock. */
	event.time = layouts->taken.attr.clockid == CLOCK_MONOTONIC ? event.time : kt_now();
	if (made == KT_MADE_NO_MEMORY ||
	    (made == KT_MADE && !kt_binaries_event(&unwinding->binaries, &event)) ||
	    (record.type == PERF_RECORD_SAMPLE && event.sample->copy &&
	     !replace_chain(unwinding, &record, event.sample)))
		return false;
	kt_record_encode(&layouts->given, &record, &unwinding->unwound);
	return true;
}

static bool list_records(struct kt_unwinding *unwinding, const struct kt_buffer *records)
{
	for (size_t at = 0; at < records->count;
	     at += TIME_SIZE + kt_record_size(records->at + at + TIME_SIZE, false))
		if (!kt_vec_push(&unwinding->order,
				 (struct waiting){ kt_load(records->at + at, TIME_SIZE, false),
						   records->at + at + TIME_SIZE }))
			return false;
	return !records->bad;
}

static int by_time(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;

	return KT_ORDER(a->time, b->time) ?: KT_ORDER(a->bytes, b->bytes);
}

static bool unwind_batch(struct kt_unwinding *unwinding)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer older = unwinding->held;

	unwinding->held = (struct kt_buffer){ 0 };
	unwinding->order.count = 0;
	if (!list_records(unwinding, &older) || !list_records(unwinding, &unwinding->batch))
		return false;
	kt_vec_sort(&unwinding->order, by_time);
	kt_vec_each(next, &unwinding->order)
		if (next->time > unwinding->drained)
			kt_buffer_add(&unwinding->held, next->bytes - TIME_SIZE,
				      TIME_SIZE + kt_record_size(next->bytes, false));
		else if (!pass_on(unwinding, next->bytes))
			return false;
	return true;
}

static void *run(void *context)
{
	struct kt_unwinding *unwinding = context;

	pthread_mutex_lock(&unwinding->lock);
	while (!unwinding->closing) {
		if (!unwinding->busy) {
			pthread_cond_wait(&unwinding->changed, &unwinding->lock);
			continue;
		}
		pthread_mutex_unlock(&unwinding->lock);
		if (!unwind_batch(unwinding))
			unwinding->unwound.bad = true;
		pthread_mutex_lock(&unwinding->lock);
		unwinding->busy = false;
		pthread_cond_signal(&unwinding->changed);
	}
	pthread_mutex_unlock(&unwinding->lock);
	return NULL;
}

static void release(struct kt_unwinding *unwinding)
{
	kt_unwinder_destroy(unwinding->unwinder);
	kt_binaries_deinit(&unwinding->binaries);
	kt_vec_free(&unwinding->order);
	kt_buffer_free(&unwinding->gathered);
	kt_buffer_free(&unwinding->batch);
	kt_buffer_free(&unwinding->held);
	kt_buffer_free(&unwinding->unwound);
	kt_buffer_free(&unwinding->chain);
	free(unwinding);
}

struct kt_unwinding *kt_unwinding_create(const struct kt_layouts *layouts, const char *symfs,
					 struct kt_error *error)
{
	struct kt_unwinding *unwinding = calloc(1, sizeof(*unwinding));

	if (!unwinding) {
		(void)kt_no_memory(error);
		return NULL;
	}
	unwinding->layouts = layouts;
	pthread_mutex_init(&unwinding->lock, NULL);
	pthread_cond_init(&unwinding->changed, NULL);
	kt_binaries_init(&unwinding->binaries, NULL, NULL, symfs);
	unwinding->unwinder = kt_unwinder_create(&unwinding->binaries);
	if (unwinding->unwinder && kt_thread_start(&unwinding->thread, run, unwinding))
		return unwinding;
	kt_error_set(error, "cannot start the thread that unwinds; raise ulimit -u");
	release(unwinding);
	return NULL;
}

void kt_unwinding_destroy(struct kt_unwinding *unwinding)
{
	if (!unwinding)
		return;
	pthread_mutex_lock(&unwinding->lock);
	unwinding->closing = true;
	pthread_cond_signal(&unwinding->changed);
	pthread_mutex_unlock(&unwinding->lock);
	pthread_join(unwinding->thread, NULL);
	release(unwinding);
}

static void gather(struct kt_unwinding *unwinding, const struct kt_record *record)
{
	kt_buffer_number(&unwinding->gathered, record->stamp.time, TIME_SIZE);
	kt_record_encode(&unwinding->layouts[record->stamp.identifier - 1].taken, record,
			 &unwinding->gathered);
}

static void shorten(struct kt_unwinding *unwinding, struct kt_record *record, size_t most)
{
	unwinding->shortened += record->sample.stack_used > most;
	/* One word past what is used shows that the stack ends there. */
	record->sample.stack_size = MIN(record->sample.stack_size,
					MIN(roundup(record->sample.stack_used, 8) + 8, most));
	record->sample.stack.size = record->sample.stack_size;
	record->sample.stack_used = MIN(record->sample.stack_used, most);
}

bool kt_unwinding_add(struct kt_unwinding *unwinding, struct kt_record *record)
{
	size_t waiting = unwinding->gathered.count;

	if (record->type == PERF_RECORD_SAMPLE && waiting > WAITING_MAX) {
		unwinding->dropped++;
		return true;
	}
	if (record->type == PERF_RECORD_SAMPLE)
		shorten(unwinding, record,
			waiting > WAITING_TO_STRIP ? 0 :
			waiting > WAITING_TO_CUT   ? CUT_SIZE :
						     SIZE_MAX);
	gather(unwinding, record);
	return !unwinding->gathered.bad;
}

static void swap(struct kt_buffer *a, struct kt_buffer *b)
{
	struct kt_buffer other = *a;

	*a = *b;
	*b = other;
}

static void wait_for_batch(struct kt_unwinding *unwinding)
{
	while (unwinding->busy)
		pthread_cond_wait(&unwinding->changed, &unwinding->lock);
}

static void start_batch(struct kt_unwinding *unwinding, uint64_t drained)
{
	if (unwinding->dropped)
		gather(unwinding, &(struct kt_record){ PERF_RECORD_LOST,
						       .stamp = { 1, .time = unwinding->drained },
						       .body.count = unwinding->dropped });
	unwinding->dropped = unwinding->batch.count = 0;
	swap(&unwinding->batch, &unwinding->gathered);
	unwinding->drained = drained;
	unwinding->busy = true;
	pthread_cond_signal(&unwinding->changed);
}

bool kt_unwinding_exchange(struct kt_unwinding *unwinding, uint64_t drained,
			   struct kt_buffer *unwound, uint64_t *reached)
{
	unwound->count = 0;
	pthread_mutex_lock(&unwinding->lock);
	if (drained == UINT64_MAX) {
		wait_for_batch(unwinding);
		start_batch(unwinding, drained);
		wait_for_batch(unwinding);
	}
	if (!unwinding->busy) {
		unwinding->reached = unwinding->drained;
		swap(unwound, &unwinding->unwound);
		start_batch(unwinding, drained);
	}
	pthread_mutex_unlock(&unwinding->lock);
	*reached = unwinding->reached;
	return !unwound->bad;
}

uint64_t kt_unwinding_shortened(const struct kt_unwinding *unwinding)
{
	return unwinding->shortened;
}
