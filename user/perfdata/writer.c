#include "perfdata/writer.h"

#include <errno.h>

#include "base/unpack.h"
#include "base/util.h"
#include "model/tasks.h"

#define ATTR_STEP (KT_ATTR_SIZE + KT_SECTION_SIZE)

void kt_writer_deinit(struct kt_writer *writer)
{
	kt_output_deinit(&writer->output);
	for (int i = 0; i < KT_FEATURES; i++)
		kt_buffer_free(&writer->features[i]);
}

bool kt_writer_add(struct kt_writer *writer, const struct kt_buffer *records,
		   struct kt_error *error)
{
	if (records->bad)
		return kt_no_memory(error);
	if (kt_write_fully(writer->output.fd, records->at, records->count)) {
		writer->size += records->count;
		return true;
	}
	if (errno == EPIPE)
		return kt_fail(error, "%s", "");
	kt_error_set(error, "cannot write %s: %m", writer->output.path);
	if (!writer->output.is_pipe)
		(void)!ftruncate(writer->output.fd, (off_t)writer->size);
	return false;
}

static void add_text(struct kt_buffer *buffer, const char *text)
{
	size_t length = strlen(text);

	kt_buffer_number(buffer, roundup(length + 1, 4), 4);
	kt_buffer_add(buffer, text, length);
	kt_buffer_add(buffer, NULL, 4 - length % 4);
}

void kt_writer_text(struct kt_writer *writer, unsigned int feature, const char *text)
{
	add_text(&writer->features[feature], text);
}

void kt_writer_build_id(struct kt_writer *writer, const char *path, const struct kt_build_id *id,
			bool of_kernel)
{
	struct kt_record record = { KT_RECORD_BUILD_ID,
				    of_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER };

	record.body.pid = KT_KERNEL_PID;
	record.body.data = (struct kt_bytes){ (const char *)id, sizeof(*id) };
	record.body.text = kt_record_text(path);
	/* It keeps the records that follow it in a pipe aligned. */
	record.rest = (struct kt_bytes){ "\0\0\0", 4 };
	if (kt_build_id_is_known(id))
		kt_record_encode(&(struct kt_codec){ 0 }, &record,
				 &writer->features[KT_FEATURE_BUILD_ID]);
}

static void add_attr(struct kt_buffer *buffer, struct perf_event_attr attr)
{
	attr.size = KT_ATTR_SIZE;
	kt_buffer_add(buffer, &attr, KT_ATTR_SIZE);
}

static void describe_events(struct kt_buffer *buffer, const struct kt_new_event *events,
			    size_t count)
{
	kt_buffer_number(buffer, count, 4);
	kt_buffer_number(buffer, KT_ATTR_SIZE, 4);
	for (size_t i = 0; i < count; i++) {
		add_attr(buffer, events[i].attr);
		kt_buffer_number(buffer, 1, 4);
		add_text(buffer, events[i].name);
		kt_buffer_number(buffer, i + 1, 8);
	}
}

static void add_record_header(struct kt_buffer *buffer, uint32_t type, size_t body_size)
{
	kt_buffer_number(buffer, type, 4);
	kt_buffer_number(buffer, 0, 2);
	kt_buffer_number(buffer, KT_RECORD_HEADER_SIZE + body_size, 2);
}

static void add_pipe_feature(struct kt_buffer *buffer, unsigned int number,
			     struct kt_buffer *feature)
{
	/* Build ids are records already. */
	if (number != KT_FEATURE_BUILD_ID)
		kt_buffer_align(feature);
	if (number == KT_FEATURE_TRACING_DATA) {
		add_record_header(buffer, KT_RECORD_TRACING_DATA, 8);
		kt_buffer_number(buffer, feature->count, 8);
	} else if (number != KT_FEATURE_BUILD_ID) {
		add_record_header(buffer, KT_RECORD_FEATURE, 8 + feature->count);
		kt_buffer_number(buffer, number, 8);
	}
	kt_buffer_append(buffer, feature);
}

static void add_pipe_header(struct kt_buffer *buffer, struct kt_writer *writer,
			    const struct kt_new_event *events, size_t count)
{
	kt_buffer_add(buffer, KT_PERF_MAGIC, 8);
	kt_buffer_number(buffer, KT_PIPE_HEADER_SIZE, 8);
	for (size_t i = 0; i < count; i++) {
		add_record_header(buffer, KT_RECORD_ATTR, KT_ATTR_SIZE + 8);
		add_attr(buffer, events[i].attr);
		kt_buffer_number(buffer, i + 1, 8);
	}
	for (unsigned int number = 0; number < KT_FEATURES; number++)
		if (writer->features[number].count)
			add_pipe_feature(buffer, number, &writer->features[number]);
}

static void add_section(struct kt_buffer *buffer, uint64_t offset, uint64_t size)
{
	kt_buffer_number(buffer, offset, 8);
	kt_buffer_number(buffer, size, 8);
}

static void add_file_header(struct kt_buffer *buffer, const struct kt_writer *writer,
			    uint64_t data_size)
{
	uint8_t bits[KT_FEATURES / 8] = { 0 };

	for (unsigned int number = 0; data_size && number < KT_FEATURES; number++)
		bits[number / 8] |= !!writer->features[number].count << number % 8;
	kt_buffer_add(buffer, KT_PERF_MAGIC, 8);
	kt_buffer_number(buffer, KT_FILE_HEADER_SIZE, 8);
	kt_buffer_number(buffer, ATTR_STEP, 8);
	add_section(buffer, writer->data_start - writer->attrs_size, writer->attrs_size);
	add_section(buffer, writer->data_start, data_size);
	add_section(buffer, 0, 0);
	kt_buffer_add(buffer, bits, sizeof(bits));
}

bool kt_writer_begin(struct kt_writer *writer, const struct kt_new_event *events, size_t count,
		     struct kt_error *error)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer buffer = { 0 };

	describe_events(&writer->features[KT_FEATURE_EVENT_DESC], events, count);
	if (writer->output.is_pipe) {
		add_pipe_header(&buffer, writer, events, count);
		return kt_writer_add(writer, &buffer, error);
	}
	writer->attrs_size = count * ATTR_STEP;
	writer->data_start = KT_FILE_HEADER_SIZE + count * 8 + writer->attrs_size;
	add_file_header(&buffer, writer, 0);
	for (size_t i = 0; i < count; i++)
		kt_buffer_number(&buffer, i + 1, 8);
	for (size_t i = 0; i < count; i++) {
		add_attr(&buffer, events[i].attr);
		add_section(&buffer, KT_FILE_HEADER_SIZE + i * 8, 8);
	}
	return kt_writer_add(writer, &buffer, error);
}

uint64_t kt_writer_tail(const struct kt_writer *writer)
{
	uint64_t size = 0;

	for (int i = 0; !writer->output.is_pipe && i < KT_FEATURES; i++)
		size += writer->features[i].count ? KT_SECTION_SIZE + writer->features[i].count : 0;
	return size;
}

bool kt_writer_finish(struct kt_writer *writer, struct kt_error *error)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer table = { 0 }, header = { 0 };
	uint64_t offset = writer->size;

	if (writer->output.is_pipe)
		return true;
	add_file_header(&header, writer, writer->size - writer->data_start);
	for (int i = 0; i < KT_FEATURES; i++)
		offset += writer->features[i].count ? KT_SECTION_SIZE : 0;
	for (const struct kt_buffer *feature = writer->features;
	     feature < writer->features + KT_FEATURES; feature++) {
		if (feature->count)
			add_section(&table, offset, feature->count);
		offset += feature->count;
	}
	for (int i = 0; i < KT_FEATURES; i++) {
		kt_buffer_add(&table, writer->features[i].at, writer->features[i].count);
		table.bad |= writer->features[i].bad || header.bad;
	}
	if (!kt_writer_add(writer, &table, error))
		return false;
	return pwrite(writer->output.fd, header.at, header.count, 0) == (ssize_t)header.count ||
	       kt_fail(error, "cannot write %s: %m", writer->output.path);
}
