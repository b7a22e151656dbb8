/* A table of tasks, compacted and told as records, is the table that it was. */
#include "perfdata/events.h"
#include "recording/retell.h"
#include "support/check.h"

#define PARENT 10
#define CHILD 11
#define THREAD 12
#define FILE_AT 0x1000
#define COMPILED_AT 0x9000
#define GONE 3000

static struct kt_codec codec;

static void apply_all(struct kt_tasks *tasks, const struct kt_buffer *records)
{
	for (size_t at = 0; at < records->count; at += kt_record_size(records->at + at, false)) {
		KT_CLEANUP(kt_event_free) struct kt_event event = { 0 };
		struct kt_record record;
		struct kt_error error;

		require(kt_record_decode(&codec, records->at + at, &record, &error) &&
			kt_record_event(&codec, &record, &event) == KT_MADE &&
			kt_tasks_apply(tasks, &event));
	}
}

static void add(struct kt_buffer *records, uint32_t pid, uint32_t tid, struct kt_record record)
{
	record.stamp.time = 1 + records->count;
	record.body.pid = pid;
	record.body.tid = tid;
	kt_record_encode(&codec, &record, records);
}

static void add_exec(struct kt_buffer *records, uint32_t pid, const char *path)
{
	add(records, pid, pid,
	    (struct kt_record){ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
				.body.text = kt_record_text(path + 1) });
	add(records, pid, pid,
	    (struct kt_record){ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
				.body = { .address = FILE_AT,
					  .length = 0x2000,
					  .offset = 0x500,
					  .major = 259,
					  .minor = 300,
					  .inode = pid,
					  .generation = 1ULL << 32,
					  .text = kt_record_text(path) } });
	add(records, pid, pid,
	    (struct kt_record){ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
				.body = { .address = COMPILED_AT,
					  .length = 0x1000,
					  .text = kt_record_text("//anon") } });
}

static void make_history(struct kt_tasks *tasks)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer records = { 0 };

	for (uint32_t pid = 100; pid < 100 + GONE; pid++) {
		add_exec(&records, pid, "/gone");
		add(&records, pid, pid, (struct kt_record){ PERF_RECORD_EXIT });
	}
	add_exec(&records, PARENT, "/parent");
	add(&records, PARENT, THREAD,
	    (struct kt_record){ PERF_RECORD_COMM, .body.text = kt_record_text("helper") });
	add(&records, CHILD, CHILD,
	    (struct kt_record){ PERF_RECORD_FORK, .body = { .ppid = PARENT, .ptid = PARENT } });
	apply_all(tasks, &records);
}

static void assert_same_code(const struct kt_tasks *tasks, const struct kt_tasks *truth,
			     uint32_t pid, uint64_t address)
{
	const struct kt_region *region = kt_process_region(kt_tasks_process(tasks, pid), address),
			       *true_region =
				       kt_process_region(kt_tasks_process(truth, pid), address);
	struct kt_object object, true_object;

	require(region && true_region);
	object = *kt_tasks_object(tasks, region->object);
	true_object = *kt_tasks_object(truth, true_region->object);
	assert_string_equal(object.path, true_object.path);
	object.path = true_object.path;
	assert_memory_equal(&object, &true_object, sizeof(object));
	assert_int_equal(kt_region_offset(region, address), kt_region_offset(true_region, address));
}

static void the_living_keep_their_names_and_code(void **state)
{
	KT_CLEANUP(kt_tasks_deinit) struct kt_tasks truth, compacted, retold;
	KT_CLEANUP(kt_buffer_free) struct kt_buffer records = { 0 };
	KT_AUTO_FREE uint32_t *numbers = NULL;

	kt_codec_init(&codec,
		      &(struct perf_event_attr){ .sample_type = PERF_SAMPLE_TIME,
						 .sample_id_all = 1 },
		      false);
	kt_tasks_init(&truth);
	kt_tasks_init(&compacted);
	kt_tasks_init(&retold);
	make_history(&truth);
	make_history(&compacted);
	numbers = kt_tasks_keep_none(&compacted);
	require(numbers && kt_tasks_compact(&compacted, numbers));
	assert_int_equal(compacted.objects.strings.count, 2 * (KT_TASKS_EXITS + 1));

	require(kt_retell_tasks(&compacted, &codec, &records));
	apply_all(&retold, &records);
	assert_int_equal(retold.processes.count, 2);
	assert_string_equal(kt_tasks_comm(&retold, CHILD), "parent");
	assert_string_equal(kt_tasks_comm(&retold, THREAD), "helper");
	for (uint32_t pid = PARENT; pid <= CHILD; pid++) {
		assert_same_code(&retold, &truth, pid, FILE_AT + 1);
		assert_same_code(&retold, &truth, pid, COMPILED_AT + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_living_keep_their_names_and_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
