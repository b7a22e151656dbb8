/* The library on the running kernel, and its refusals. `make fuzz` also runs this under ASan. */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "ktoll/ktoll.h"
#include "support/jobs.h"

#define NAPS 50

static struct ktoll *live(const struct ktoll_options *options)
{
	struct ktoll_error error;
	struct ktoll *reader;

	need_root();
	reader = ktoll_live(options, &error);
	if (!reader)
		fail_msg("%s", error.message);
	return reader;
}

static const struct ktoll_field *field_of(const struct ktoll_event *event, const char *name)
{
	return ktoll_field_find(ktoll_event_type(event), name);
}

static int64_t value_of(const struct ktoll_event *event, const char *name)
{
	int64_t value = 0;

	assert_int_equal(ktoll_get_signed(event, field_of(event, name), &value), KTOLL_OK);
	return value;
}

static void nap(void)
{
	for (int i = 0; i < NAPS; i++)
		usleep(2000);
}

static int descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	require(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void planted_calls_come_in_order_with_their_fields(void **state)
{
	struct ktoll *reader =
		live(KTOLL_OPTIONS(.events = "syscalls:sys_enter_close", .pid = getpid()));
	const struct ktoll_type *type = ktoll_type_find(reader, "syscalls:sys_enter_close");
	uint64_t time = kt_now(), end;
	const struct ktoll_event *event;
	int seen = 0;

	assert_string_equal(ktoll_type_facility(type), "syscalls");
	assert_string_equal(ktoll_type_name(type), "sys_enter_close");
	assert_ptr_equal(ktoll_type_at(reader, ktoll_type_id(type)), type);
	for (int i = 0; i < 500; i++)
		close(100000 + i);
	end = kt_now();
	assert_int_equal(ktoll_stop(reader, NULL), KTOLL_OK);
	while (!ktoll_next(reader, &event, KTOLL_FOREVER, NULL)) {
		if (ktoll_event_type(event) != type || value_of(event, "fd") < 100000)
			continue;
		assert_int_equal(value_of(event, "fd"), 100000 + seen++);
		assert_int_equal(ktoll_event_tid(event), getpid());
		assert_string_equal(ktoll_event_comm(event), "test_library");
		assert_between(ktoll_event_time(event), time, end);
		time = ktoll_event_time(event);
	}
	assert_int_equal(seen, 500);
	assert_int_equal(ktoll_lost(reader, NULL), 0);
	ktoll_free(reader);
}

static void spans_and_statistics_tell_of_the_same_naps(void **state)
{
	struct ktoll *reader = live(KTOLL_OPTIONS(.wants = KTOLL_SPANS | KTOLL_STATS));
	const struct ktoll_event *event;
	struct ktoll_stats *stats;
	int64_t runs = 0, counted = 0;

	nap();
	ktoll_stop(reader, NULL);
	while (!ktoll_next(reader, &event, KTOLL_FOREVER, NULL)) {
		int64_t tid;

		runs += !ktoll_get_signed(event, field_of(event, "tid"), &tid) && tid == getpid();
	}
	stats = ktoll_cut(reader, NULL);
	ktoll_free(reader);
	for (size_t i = 0; (event = ktoll_stats_row(stats, KTOLL_TABLE_TASKS, i)); i++)
		counted += value_of(event, "tid") == getpid() ? value_of(event, "runs") : 0;
	/* A nap can be over before the thread is off its CPU, and the last turn has not ended. */
	assert_at_least(counted, NAPS * 4 / 5);
	assert_at_least(runs, NAPS * 4 / 5);
	event = ktoll_stats_row(stats, KTOLL_TABLE_CPUS, 0);
	assert_at_least(value_of(event, "elapsed_ns"), 2 * KT_MS * NAPS);
	assert_int_equal(value_of(event, "task_ns") + value_of(event, "workqueue_ns") +
				 value_of(event, "softirq_ns") + value_of(event, "irq_ns") +
				 value_of(event, "idle_ns"),
			 value_of(event, "elapsed_ns"));
	ktoll_stats_free(stats);
}

static __attribute__((noinline)) void spin_here(uint64_t ns)
{
	for (uint64_t end = kt_now() + ns; kt_now() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void samples_have_their_stacks_and_outlive_the_reader(void **state)
{
	int before = descriptors(), found = 0;
	struct ktoll *reader = live(
		KTOLL_OPTIONS(.wants = KTOLL_RECORDS | KTOLL_STACKS, .duration_ns = 300 * KT_MS));
	const struct ktoll_event *event;
	struct ktoll_event *kept = NULL;
	const char *text;
	size_t length;
	int status;

	spin_here(150 * KT_MS);
	do {
		assert_int_equal(poll(&(struct pollfd){ ktoll_fd(reader), POLLIN }, 1, 10000), 1);
		while (!(status = ktoll_next(reader, &event, 0, NULL)))
			if (!ktoll_get_string_at(event, field_of(event, "sample_stack"), 0, &text,
						 &length) &&
			    !strncmp(text, "spin_here", 9) && !found++)
				kept = ktoll_event_keep(event);
	} while (status == KTOLL_AGAIN);
	assert_int_equal(status, KTOLL_END);
	ktoll_free(reader);
	assert_int_equal(descriptors(), before);
	assert_at_least(found, 5);
	assert_int_equal(ktoll_event_pid(kept), getpid());
	assert_int_equal(
		ktoll_get_string_at(kept, field_of(kept, "sample_objects"), 0, &text, &length), 0);
	assert_memory_equal(text, "test_library", length);
	ktoll_event_free(kept);
}

static void wrong_fields_and_closed_readers_are_refused(void **state)
{
	struct ktoll *reader = live(KTOLL_OPTIONS(.wants = KTOLL_EDGES));
	const struct ktoll_type *type = ktoll_type_find(reader, "sched:sched_switch");
	const struct ktoll_field *pid = ktoll_field_find(type, "next_pid");
	const struct ktoll_event *event;
	struct ktoll_error error;
	uint64_t number;
	const char *text;
	size_t length;
	double real;

	nap();
	do
		assert_int_equal(ktoll_next(reader, &event, KTOLL_FOREVER, NULL), KTOLL_OK);
	while (ktoll_event_type(event) != type);
	assert_int_equal(ktoll_get_unsigned(event, pid, &number), KTOLL_OK);
	assert_int_equal(ktoll_get_float(event, pid, &real), KTOLL_ERROR_TYPE);
	assert_int_equal(ktoll_get_string(event, pid, &text, &length), KTOLL_ERROR_TYPE);
	assert_int_equal(ktoll_get_length(event, pid, &length), KTOLL_ERROR_TYPE);
	assert_int_equal(ktoll_get_unsigned(event, field_of(event, "next_comm"), &number),
			 KTOLL_ERROR_TYPE);
	assert_int_equal(ktoll_get_unsigned(event, field_of(event, "none"), &number),
			 KTOLL_ERROR_FIELD);
	assert_int_equal(ktoll_get_unsigned(event,
					    ktoll_field_find(ktoll_type_find(reader, "irq:softirq_"
										     "entry"),
							     "vec"),
					    &number),
			 KTOLL_ERROR_FIELD);
	assert_int_equal(ktoll_get_unsigned(event, pid, NULL), KTOLL_ERROR_USAGE);
	assert_int_equal(ktoll_seek(reader, 0, &error), KTOLL_ERROR_USAGE);
	assert_null(ktoll_cut(reader, &error));
	assert_has(error.message, "without statistics");
	ktoll_close(reader);
	assert_int_equal(ktoll_get_unsigned(event, pid, &number), KTOLL_ERROR_FIELD);
	assert_int_equal(ktoll_next(reader, &event, 0, &error), KTOLL_ERROR_CLOSED);
	assert_int_equal(ktoll_stop(reader, NULL), KTOLL_ERROR_CLOSED);
	assert_int_equal(ktoll_fd(reader), -1);
	ktoll_close(reader);
	ktoll_free(reader);
}

static void wrong_options_are_named(void **state)
{
	struct {
		struct ktoll_options known;
		uint64_t newer;
	} longer = { { sizeof(longer) }, 1 };
	struct ktoll_error error;

	assert_null(ktoll_live(&(struct ktoll_options){ 0 }, &error));
	assert_has(error.message, "sizeof");
	assert_null(ktoll_live(&longer.known, &error));
	assert_has(error.message, "does not know the option");
	longer.newer = 0;
	assert_null(ktoll_open("/nowhere", &longer.known, &error));
	assert_has(error.message, "/nowhere");
	assert_int_equal(error.number, ENOENT);
	assert_null(ktoll_live(KTOLL_OPTIONS(.events = "cpu-clok"), &error));
	assert_has(error.message, "cpu-clock");
	assert_null(ktoll_open("perf.data", KTOLL_OPTIONS(.hz = 99), &error));
	assert_int_equal(error.status, KTOLL_ERROR_USAGE);
	assert_null(ktoll_open(NULL, NULL, NULL));
	assert_int_equal(ktoll_next(NULL, NULL, 0, NULL), KTOLL_ERROR_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(planted_calls_come_in_order_with_their_fields),
		cmocka_unit_test(spans_and_statistics_tell_of_the_same_naps),
		cmocka_unit_test(samples_have_their_stacks_and_outlive_the_reader),
		cmocka_unit_test(wrong_fields_and_closed_readers_are_refused),
		cmocka_unit_test(wrong_options_are_named),
	};

	return cmocka_run_group_tests_name("library", tests, NULL, NULL);
}
