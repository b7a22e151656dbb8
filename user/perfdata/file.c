#include "perfdata/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/planted.h"
#include "base/unpack.h"
#include "base/util.h"
#include "perfdata/header.h"

#define MAGIC_SIZE 8
/* Before there were features. */
#define OLD_HEADER_SIZE 72
#define ATTR_SIZE_MAX 4096
#define LEADING_MAX (32 * 1024 * 1024)

struct section {
	uint64_t offset;
	uint64_t size;
};

static struct section read_section(struct kt_cursor *cursor)
{
	uint64_t offset = kt_cursor_u64(cursor);

	return (struct section){ offset, kt_cursor_u64(cursor) };
}

static bool is_inside(const struct kt_file *file, struct section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

/* NULL if it cannot be read. The section must be inside the file. */
static char *load(const struct kt_file *file, struct section section)
{
	int fd = file->data.at[0].records.fd;
	char *bytes = malloc(section.size + 1);

	if (bytes && lseek(fd, (off_t)section.offset, SEEK_SET) >= 0 &&
	    kt_read_fully(fd, bytes, section.size, NULL) == (ssize_t)section.size)
		return bytes;
	free(bytes);
	return NULL;
}

struct kt_cursor kt_file_feature(struct kt_file *file, unsigned int number)
{
	struct kt_feature *feature = &file->features[number];
	struct kt_cursor cursor;

	if (feature->present && !feature->bytes)
		feature->bytes = load(file, (struct section){ feature->offset, feature->size });
	cursor = kt_cursor_on((struct kt_bytes){ feature->bytes,
						 feature->bytes ? feature->size : 0 },
			      file->swap);
	cursor.bad = feature->present && !feature->bytes;
	return cursor;
}

uint64_t kt_file_cut(const struct kt_file *file)
{
	kt_vec_each(data, &file->data)
		if (data->records.cut_at)
			return data->records.cut_at;
	return file->cut_at;
}

/* What was to follow lies past the end, and there are no records to read. */
static bool cut_short(struct kt_file *file)
{
	file->cut_at = file->data.at[0].records.cut_at = file->size;
	return true;
}

static bool read_attrs(struct kt_file *file, struct section all, uint64_t step,
		       struct kt_error *error)
{
	KT_AUTO_FREE char *bytes = load(file, all);
	uint64_t room_for_ids = file->size;

	if (!bytes)
		return kt_fail(error, "cannot read byte %" PRIu64 ": %m", all.offset);
	for (uint64_t at = 0; at + step <= all.size; at += step) {
		struct kt_cursor cursor = { bytes + at, step, file->swap };
		struct kt_bytes attr = kt_cursor_bytes(&cursor, 1, step - KT_SECTION_SIZE);
		struct section where = read_section(&cursor);
		KT_AUTO_FREE char *ids = NULL;

		if (!is_inside(file, where) || where.size > room_for_ids)
			return kt_fail(error,
				       "at byte %" PRIu64 ": an event's ids lie outside the file",
				       all.offset + at + attr.size);
		room_for_ids -= where.size;
		ids = load(file, where);
		if (!ids)
			return kt_fail(error, "cannot read byte %" PRIu64 ": %m", where.offset);
		if (!kt_attrs_add(&file->attrs, attr, (struct kt_bytes){ ids, where.size }, error))
			return false;
	}
	return true;
}

/* `bits` is a bitmap in words of the writer's long, whose size the file does not state. */
static void list_features(struct kt_file *file, struct kt_bytes bits)
{
	bool narrow = file->swap && bits.size &&
		      !(kt_load(bits.at, 8, true) & KT_BIT(KT_FEATURE_HOSTNAME)) &&
		      kt_load(bits.at, 4, true) & KT_BIT(KT_FEATURE_HOSTNAME);
	size_t word = narrow ? 4 : 8;

	for (size_t bit = 0; bit < 8 * bits.size; bit++)
		file->features[bit].present =
			kt_load(bits.at + bit / (8 * word) * word, word, file->swap) >>
				bit % (8 * word) &
			1;
}

static bool read_features(struct kt_file *file, uint64_t table, struct kt_error *error)
{
	for (unsigned int number = 0; number < KT_FEATURES; number++) {
		struct kt_feature *feature = &file->features[number];
		struct section entry = { table, KT_SECTION_SIZE }, where = { 0 };
		KT_AUTO_FREE char *bytes = NULL;
		struct kt_error cause;

		if (!feature->present)
			continue;
		table += KT_SECTION_SIZE;
		if (is_inside(file, entry) && !(bytes = load(file, entry)))
			return kt_fail(error, "cannot read it: %m");
		if (bytes)
			where = read_section(
				&(struct kt_cursor){ bytes, KT_SECTION_SIZE, file->swap });
		*feature = (struct kt_feature){ bytes && is_inside(file, where), where.offset,
						where.size };
		if (!feature->present)
			file->cut_at = file->size;
		else if (!kt_header_take_feature(file, number, &cause))
			return kt_fail(error, "at byte %" PRIu64 ": %.400s", where.offset,
				       cause.text);
	}
	return true;
}

static bool read_header(struct kt_file *file, uint64_t size, struct kt_error *error)
{
	struct kt_data *data = &file->data.at[0];
	KT_AUTO_FREE char *bytes = NULL;
	struct section attrs, records;
	struct kt_cursor cursor;
	uint64_t step;

	if (size > file->size)
		return cut_short(file);
	bytes = load(file, (struct section){ 0, size });
	if (!bytes)
		return kt_fail(error, "cannot read it: %m");
	cursor = (struct kt_cursor){ bytes + KT_PIPE_HEADER_SIZE, size - KT_PIPE_HEADER_SIZE,
				     file->swap };
	step = kt_cursor_u64(&cursor);
	attrs = read_section(&cursor);
	records = read_section(&cursor);
	read_section(&cursor);
	if (step < PERF_ATTR_SIZE_VER0 + KT_SECTION_SIZE || step > ATTR_SIZE_MAX)
		return kt_fail(error, "at byte 16: no event's attr takes %" PRIu64 " bytes", step);
	if (attrs.offset < size || attrs.size / step > KT_ATTRS_MAX || attrs.offset > INT64_MAX / 2)
		return kt_fail(error, "at byte 24: the events cannot be where the header puts "
				      "them");
	if (records.offset < size || (records.offset | records.size) > INT64_MAX / 2)
		return kt_fail(error, "at byte 40: the data cannot be where the header puts it");
	if (!is_inside(file, attrs))
		return cut_short(file);
	if (!read_attrs(file, attrs, step, error))
		return false;
	if (records.offset > file->size)
		return cut_short(file);
	data->start = records.offset;
	kt_records_seek(&data->records, records.offset,
			records.size ? records.offset + records.size : KT_TO_THE_END);
	data->records.unfinished = !records.size;
	if (!records.size) {
		file->cut_at = file->size;
		return true;
	}
	list_features(file, (struct kt_bytes){ cursor.at, cursor.left });
	return read_features(file, records.offset + records.size, error);
}

static bool may_lead(uint32_t type)
{
	return (type >= KT_RECORD_ATTR && type != KT_RECORD_FINISHED_ROUND) ||
	       type == PERF_RECORD_MMAP || type == PERF_RECORD_KSYMBOL ||
	       type == PERF_RECORD_BPF_EVENT;
}

/* Records that come before those of any thread tell what was recorded; in a pipe, they alone. */
static bool read_leading_records(struct kt_file *file, struct kt_error *error)
{
	struct kt_data *data = &file->data.at[0];
	bool among_records = false;
	const char *record;

	if (data->records.cut_at)
		return true;
	data->records.keeps = true;
	while (data->records.plain.taken < LEADING_MAX &&
	       (record = kt_file_next(file, data, error)) &&
	       may_lead(kt_record_type(record, file->swap))) {
		file->absorbed = kt_records_offset(&data->records, record) + 1;
		among_records |= kt_record_type(record, file->swap) < KT_RECORD_ATTR;
	}
	/* The reading will meet that damage in its turn. */
	data->records.failed &= !among_records;
	file->cut_at = data->records.cut_at ?: file->cut_at;
	kt_records_rewind(&data->records);
	return !data->records.failed;
}

static bool replace_with_copy(struct kt_file *file, struct kt_bytes head, struct kt_error *error)
{
	struct kt_records *records = &file->data.at[0].records;
	bool cut = false;
	int copy = kt_unpack(records->fd, head, &cut, &file->patience, error);
	struct stat status;

	if (copy < 0)
		return false;
	close(records->fd);
	records->fd = copy;
	records->seekable = true;
	file->size = fstat(copy, &status) ? 0 : status.st_size;
	file->cut_at = cut ? file->size : 0;
	return true;
}

static bool read_start(struct kt_file *file, struct kt_error *error)
{
	struct kt_data *data = &file->data.at[0];
	char head[KT_PIPE_HEADER_SIZE] = "";
	ssize_t got = kt_read_fully(data->records.fd, head, sizeof(head), &file->patience);
	uint64_t size;

	if (got > 0 && kt_is_packed((struct kt_bytes){ head, got })) {
		file->is_packed = true;
		if (!replace_with_copy(file, (struct kt_bytes){ head, got }, error))
			return false;
		got = kt_read_fully(data->records.fd, head, sizeof(head), &file->patience);
	}
	if (got <= 0)
		return got ? kt_fail(error, "cannot read it: %m") : kt_fail(error, "it is empty");
	file->swap = data->records.swap = kt_load(head, MAGIC_SIZE, true) ==
					  kt_load(KT_PERF_MAGIC, MAGIC_SIZE, false);
	kt_attrs_init(&file->attrs, file->swap);
	if (got < MAGIC_SIZE || (!file->swap && memcmp(head, KT_PERF_MAGIC, MAGIC_SIZE) != 0))
		return kt_fail(error, "at byte 0: it is no perf.data, which starts "
				      "with " KT_PERF_MAGIC);
	if (got < KT_PIPE_HEADER_SIZE) {
		file->size = got;
		return cut_short(file);
	}
	size = kt_load(head + MAGIC_SIZE, 8, file->swap);
	file->is_pipe = size == KT_PIPE_HEADER_SIZE;
	data->records.next_read = data->start = KT_PIPE_HEADER_SIZE;
	if (file->is_pipe)
		return true;
	if (size != KT_FILE_HEADER_SIZE && size != OLD_HEADER_SIZE)
		return kt_fail(error, "at byte 8: no perf.data has a header of %" PRIu64 " bytes",
			       size);
	/* This layout keeps the formats at its end. */
	return (data->records.seekable ||
		replace_with_copy(file, (struct kt_bytes){ head, got }, error)) &&
	       read_header(file, size, error);
}

/* Takes the descriptor. */
static struct kt_data *add_data(struct kt_file *file, int fd, const char *name)
{
	struct kt_data *data = kt_vec_reach(&file->data, file->data.count);

	if (!data) {
		close(fd);
		return NULL;
	}
	kt_records_init(&data->records, fd, true, file->swap, 0, KT_TO_THE_END);
	data->records.patience = &file->patience;
	snprintf(data->name, sizeof(data->name), "%s", name);
	return data;
}

static int open_member(int folder, const char *name)
{
	return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool add_members(struct kt_file *file, int folder, struct kt_error *error)
{
	for (unsigned int number = 0;; number++) {
		char name[32];
		int fd;

		snprintf(name, sizeof(name), "data.%u", number);
		fd = open_member(folder, name);
		if (fd < 0)
			return errno == ENOENT || kt_fail(error, "cannot open its %s: %m", name);
		if (!add_data(file, fd, name))
			return kt_no_memory(error);
	}
}

/* A FIFO waits for its writer. */
static int open_input(const struct kt_file *file, const char *path, struct kt_error *error)
{
	struct kt_error why = { "stdin is closed" };
	int fd;

	do
		fd = strcmp(path, "-") != 0 ? kt_open_unplanted(path, O_RDONLY, &why) :
					      fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	while (fd < 0 && kt_should_retry(&file->patience));
	if (fd < 0)
		kt_error_set(error, "cannot open it: %.400s", why.text);
	return fd;
}

static bool open_path(struct kt_file *file, const char *path, struct kt_error *error)
{
	KT_AUTO_CLOSE int fd = open_input(file, path, error);
	struct kt_data *data;
	struct stat status;
	bool is_folder;
	int first;

	if (fd < 0)
		return false;
	if (fstat(fd, &status))
		return kt_fail(error, "cannot open it: %m");
	if (isatty(fd))
		return kt_fail(error, "it is a terminal; pipe a recording in");
	is_folder = S_ISDIR(status.st_mode);
	first = is_folder ? open_member(fd, "data") : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (first < 0)
		return kt_fail(error, is_folder ? "it is a folder, and its file 'data' does not "
						  "open: %m" :
						  "cannot open it: %m");
	data = add_data(file, first, is_folder ? "data" : "");
	if (!data)
		return kt_no_memory(error);
	data->records.seekable = !fstat(first, &status) && S_ISREG(status.st_mode) &&
				 !lseek(first, 0, SEEK_CUR);
	file->size = data->records.seekable ? (uint64_t)status.st_size : KT_TO_THE_END;
	if (!read_start(file, error) || !read_leading_records(file, error))
		return false;
	if (is_folder)
		return add_members(file, fd, error);
	return file->is_pipe || !file->features[KT_FEATURE_DIR_FORMAT].present ||
	       kt_fail(error, "it is only the first part of a recording; name its folder");
}

struct kt_file *kt_file_open(const char *path, const struct kt_patience *patience,
			     struct kt_error *error)
{
	struct kt_file *file = calloc(1, sizeof(*file));

	if (file && patience)
		file->patience = *patience;
	if (file ? open_path(file, path, error) : kt_no_memory(error))
		return file;
	kt_file_close(file);
	return NULL;
}

void kt_file_close(struct kt_file *file)
{
	if (!file)
		return;
	kt_vec_each(data, &file->data) {
		close(data->records.fd);
		kt_records_deinit(&data->records);
	}
	kt_vec_free(&file->data);
	kt_attrs_deinit(&file->attrs);
	kt_formats_deinit(&file->formats);
	for (int i = 0; i < KT_FEATURES; i++)
		free(file->features[i].bytes);
	kt_intern_clear(&file->build_id_paths);
	kt_vec_free(&file->build_ids);
	kt_buffer_free(&file->pieces);
	kt_buffer_free(&file->kallsyms);
	free(file);
}
