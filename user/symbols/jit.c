#include "symbols/jit.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/util.h"
#include "symbols/root.h"

#define PIECE 65536
#define NAME_MAX_BYTES 4096
#define FUNCTION_MAX (64 * 1024 * 1024)
#define NAMES_MAX (256UL * 1024 * 1024)
/* A sparse file costs its maker nothing. */
#define MAP_MAX (4ULL << 30)

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_RECORD_HEAD 16
enum { DUMP_LOAD, DUMP_MOVE };

void kt_jit_table_clear(struct kt_jit_table *table)
{
	kt_vec_free(&table->functions);
	kt_buffer_free(&table->names);
	table->sorted = 0;
}

bool kt_jit_table_add(struct kt_jit_table *table, uint64_t start, uint64_t size, uint64_t time,
		      const char *name)
{
	struct kt_jit_function function = { start, size, time, table->names.count };

	if (!size || size > FUNCTION_MAX || start + size < start || !*name ||
	    function.name > NAMES_MAX)
		return true;
	kt_buffer_text(&table->names, name);
	return !table->names.bad && kt_vec_push(&table->functions, function);
}

static int by_start(const void *a, const void *b)
{
	return KT_ORDER(((const struct kt_jit_function *)a)->start,
			((const struct kt_jit_function *)b)->start);
}

static void sort(struct kt_jit_table *table)
{
	uint64_t reach = 0;

	kt_vec_sort(&table->functions, by_start);
	kt_vec_each(function, &table->functions)
		function->reach = reach = MAX(reach, function->start + function->size);
	table->sorted = table->functions.count;
}

/* Names lie in the order of the file, which breaks ties. */
static bool fits_better(const struct kt_jit_function *a, const struct kt_jit_function *b,
			uint64_t time)
{
	if (a->time == b->time)
		return a->name > b->name;
	return a->time <= time && b->time <= time ? a->time > b->time : a->time < b->time;
}

const char *kt_jit_table_find(struct kt_jit_table *table, uint64_t address, uint64_t time)
{
	const struct kt_jit_function *functions = table->functions.at, *best = NULL;
	size_t low;

	if (table->sorted != table->functions.count)
		sort(table);
	low = kt_vec_up_to(&table->functions, start, address);
	while (low-- && functions[low].reach > address)
		if (address - functions[low].start < functions[low].size &&
		    (!best || fits_better(&functions[low], best, time)))
			best = &functions[low];
	return best ? table->names.at + best->name : NULL;
}

static int open_map(const struct kt_jit_source *source)
{
	int fd = kt_root_open(source->root, "/tmp/perf-%u.map", source->pid);
	struct stat status;

	if (fd < 0 ||
	    (!fstat(fd, &status) && status.st_mtime >= source->started &&
	     (!status.st_uid || source->owner == KT_NONE || status.st_uid == source->owner)))
		return fd;
	close(fd);
	return -1;
}

/* The last number of a line of /proc/PID/status. */
static uint32_t last_number(const char *status, const char *label, uint32_t if_absent)
{
	const char *line = status ? strstr(status, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtoul(tab, NULL, 10) : if_absent;
}

/* The 22nd field of /proc/PID/stat, in ticks since boot; the second ends with a bracket. */
static int64_t start_of(uint32_t pid)
{
	KT_AUTO_FREE char *text = kt_read_text("/proc/%u/stat", pid);
	const char *at = text ? strrchr(text, ')') : NULL;
	for (int field = 2; at && field < 22; field++)
		at = strchr(at + 1, ' ');
	/* Less the rounding of all three. */
	return at ? time(NULL) - kt_clock(CLOCK_BOOTTIME) / KT_SECOND +
			       strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK) - 2 :
		    0;
}

void kt_jit_source_init(struct kt_jit_source *source, uint32_t pid, uint32_t witness, int root,
			int64_t started)
{
	KT_AUTO_FREE char *status = kt_read_text("/proc/%u/status", witness);
	uint32_t outside = last_number(status, "\nTgid:", 0),
		 inside = last_number(status, "\nNStgid:", outside);
	uint32_t owner = last_number(status, "\nUid:", 0);

	*source =
		(struct kt_jit_source){ -1, false, root, inside, owner, started ?: start_of(pid) };
	/* An ancestor in another pid namespace does not tell the id there. Root's child may be
	 * anyone. */
	if (outside != pid) {
		source->pid = inside == outside ? pid : 0;
		source->owner = owner ?: KT_NONE;
	}
	source->fd = open_map(source);
}

void kt_jit_source_deinit(struct kt_jit_source *source)
{
	kt_close_at(&source->fd);
	kt_close_at(&source->root);
}

void kt_jit_reader_deinit(struct kt_jit_reader *reader)
{
	kt_map_clear(&reader->names);
	kt_jit_table_clear(&reader->table);
}

/* A line is: START SIZE NAME, with the numbers in hex. */
static bool take_line(struct kt_jit_table *table, char *line)
{
	uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	line += strspn(line, " \t");
	line[MIN(strcspn(line, "\r"), NAME_MAX_BYTES)] = '\0';
	return kt_jit_table_add(table, start, size, 0, line);
}

static bool read_map(struct kt_jit_reader *reader, int fd)
{
	char bytes[PIECE];
	ssize_t got;

	while (reader->offset < MAP_MAX &&
	       (got = pread(fd, bytes, PIECE, (off_t)reader->offset)) > 0) {
		char *line = bytes;

		for (char *end; (end = memchr(line, '\n', bytes + got - line)); line = end + 1) {
			*end = '\0';
			if (!take_line(&reader->table, line))
				return false;
		}
		if (line == bytes && got < PIECE)
			break;
		reader->offset += line == bytes ? got : line - bytes;
	}
	return true;
}

/* Both kinds start with a pid, a tid and an address of little use. */
static bool take_record(struct kt_jit_reader *reader, uint32_t kind, uint64_t time,
			struct kt_cursor body)
{
	size_t name = reader->table.names.count, *known;
	uint64_t start, size, number;
	char text[NAME_MAX_BYTES] = "";

	kt_cursor_take(&body, kind == DUMP_MOVE ? 3 : 2, 8);
	start = kt_cursor_u64(&body);
	size = kt_cursor_u64(&body);
	number = kt_cursor_u64(&body) & INT64_MAX;
	if (kind > DUMP_MOVE || body.bad)
		return true;
	reader->names.value_size = sizeof(name);
	known = kt_map_get(&reader->names, number);
	if (!known)
		return false;
	if (kind == DUMP_LOAD)
		memcpy(text, body.at, strnlen(body.at, MIN(body.left, sizeof(text) - 1)));
	else if (*known)
		snprintf(text, sizeof(text), "%s", reader->table.names.at + *known - 1);
	if (!kt_jit_table_add(&reader->table, start, size, time, text))
		return false;
	*known = reader->table.names.count > name ? name + 1 : 0;
	return true;
}

static bool read_dump(struct kt_jit_reader *reader, int fd)
{
	char bytes[NAME_MAX_BYTES + 64];
	ssize_t got = pread(fd, bytes, DUMP_HEADER_SIZE, 0);
	bool swap = got == DUMP_HEADER_SIZE && kt_load(bytes, 4, true) == DUMP_MAGIC;
	struct stat status;

	if (got != DUMP_HEADER_SIZE || kt_load(bytes, 4, swap) != DUMP_MAGIC || fstat(fd, &status))
		return true;
	reader->offset = reader->offset ?: MAX(kt_load(bytes + 8, 4, swap), DUMP_HEADER_SIZE);
	while ((got = pread(fd, bytes, sizeof(bytes), (off_t)reader->offset)) >= DUMP_RECORD_HEAD) {
		uint64_t size = kt_load(bytes + 4, 4, swap);

		if (size < DUMP_RECORD_HEAD || reader->offset + size > (uint64_t)status.st_size)
			break;
		if (!take_record(reader, kt_load(bytes, 4, swap), kt_load(bytes + 8, 8, swap),
				 (struct kt_cursor){ bytes + DUMP_RECORD_HEAD,
						     MIN(size, (size_t)got) - DUMP_RECORD_HEAD,
						     swap }))
			return false;
		reader->offset += size;
	}
	return true;
}

bool kt_jit_read(struct kt_jit_reader *reader, const struct kt_jit_source *source)
{
	KT_AUTO_CLOSE int late = source->fd < 0 ? open_map(source) : -1;

	if (source->is_dump)
		return read_dump(reader, source->fd);
	return MAX(source->fd, late) < 0 || read_map(reader, MAX(source->fd, late));
}
