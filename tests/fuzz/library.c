#include "fuzz/library.h"

#include <stdlib.h>
#include <string.h>

#include "ktoll/ktoll.h"

#define MOST_ELEMENTS 300

static void touch(const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		(void)*(volatile const char *)(bytes + i);
}

static void read_field(const struct ktoll_event *event, const struct ktoll_field *field)
{
	size_t count = 0, length;
	const char *text;
	uint64_t number;
	int64_t integer;
	double real;

	ktoll_get_unsigned(event, field, &number);
	ktoll_get_signed(event, field, &integer);
	ktoll_get_float(event, field, &real);
	if (!ktoll_get_string(event, field, &text, &length))
		touch(text, length);
	ktoll_get_length(event, field, &count);
	for (size_t i = count > MOST_ELEMENTS ? count - MOST_ELEMENTS : 0; i <= count; i++) {
		if (!ktoll_get_unsigned_at(event, field, i, &number) && i == count)
			abort();
		ktoll_get_float_at(event, field, i, &real);
		if (!ktoll_get_string_at(event, field, i, &text, &length))
			touch(text, length);
	}
}

static void read_event(const struct ktoll_event *event)
{
	const char *comm = ktoll_event_comm(event), *bytes;
	const struct ktoll_field *field;
	uint64_t cycles;
	size_t size;

	touch(comm, comm ? strlen(comm) : 0);
	bytes = ktoll_event_raw(event, &size);
	touch(bytes, size);
	bytes = ktoll_event_record(event, &size);
	touch(bytes, size);
	ktoll_event_cycles(event, &cycles);
	for (size_t i = 0; (field = ktoll_field_at(ktoll_event_type(event), i)); i++)
		read_field(event, field);
}

void read_by_library(const char *path, unsigned int way)
{
	static const uint32_t wants[LIBRARY_WAYS] = { 0, KTOLL_RECORDS | KTOLL_STACKS | KTOLL_STATS,
						      2 * KTOLL_STATS - 1, KTOLL_SPANS };
	struct ktoll *reader = ktoll_open(path, KTOLL_OPTIONS(.wants = wants[way]), NULL);
	const struct ktoll_event *event;
	struct ktoll_event *kept = NULL;
	struct ktoll_stats *stats;

	for (size_t count = 0; !ktoll_next(reader, &event, KTOLL_FOREVER, NULL); count++) {
		read_event(event);
		ktoll_event_free(kept);
		kept = ktoll_event_keep(event);
		if (count == 20)
			ktoll_seek(reader, ktoll_event_time(event), NULL);
		if (count == 30)
			ktoll_stats_free(ktoll_cut(reader, NULL));
	}
	stats = ktoll_cut(reader, NULL);
	ktoll_free(reader);
	read_event(kept);
	ktoll_event_free(kept);
	for (int table = 0; table <= KTOLL_TABLE_PROFILE; table++)
		for (size_t i = 0; (event = ktoll_stats_row(stats, table, i)); i++)
			read_event(event);
	ktoll_stats_free(stats);
}
