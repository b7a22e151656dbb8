/*
 * What events point to: their types, and the names in their fields. It is counted, so that kept
 * events outlive their reader. Whatever is in it stays in place.
 */
#ifndef KT_LIB_SCHEMA_H
#define KT_LIB_SCHEMA_H

#include "ktoll/ktoll.h"
#include "model/catalog.h"
#include "perfdata/file.h"
#include "recording/tracepoints.h"
#include "view/table.h"

#define KT_TABLES (KTOLL_TABLE_PROFILE + 1)

/* Where a field's value lies. */
enum kt_home {
	KT_IN_RAW,
	KT_IN_RECORD,
	KT_IN_HEADER,
	KT_IN_CELLS,
};

struct ktoll_field {
	const struct ktoll_type *type;
	uint8_t home;
	uint8_t kind;
	uint8_t form;
	uint8_t width;
	bool is_address;
	union {
		struct kt_raw_field raw;
		struct kt_part part;
		size_t cell; /* Its offset. */
	};
	const char *name;
};

/* The cell of a list, whose elements take 8 bytes and follow the cells. KT_UNKNOWN is none. */
static inline uint64_t kt_list_cell(size_t offset, size_t count)
{
	return (uint64_t)count << 32 | offset;
}

/* The cells of a sample that has a stack. */
struct kt_stack_cells {
	const char *work;
	uint64_t functions;
	uint64_t objects;
};

struct ktoll_type {
	struct kt_schema *schema;
	int id;
	bool swap; /* Of its raw data. */
	size_t least_size; /* The same. */
	const char *facility;
	const char *name;
	const char *title;
	const char *event;
	KT_VEC(struct ktoll_field) fields;
};

/* The records of one perf event. */
struct kt_record_layout {
	struct kt_codec codec;
	const struct ktoll_type *samples;
};

struct kt_schema {
	unsigned int references;
	bool bad; /* Memory ran out. */
	struct kt_catalog catalog;
	const char *host;
	struct kt_cycle_clock cycle_clock;
	KT_VEC(struct ktoll_type *) types; /* By id. */
	size_t listed; /* Those of tables come after these. */
	KT_VEC(struct kt_record_layout *) layouts; /* By event. */
	struct kt_record_layout other_layout;
	const struct ktoll_type *records[KT_RECORD_ATTR];
	const struct ktoll_type *hits[KT_TPS]; /* NULL for one that is left out. */
	const struct ktoll_type *span;
	const struct ktoll_type *tables[KT_TABLES];
};

/* NULL when memory runs out. */
struct kt_schema *kt_schema_create(void);
void kt_schema_hold(struct kt_schema *schema);
void kt_schema_release(struct kt_schema *schema);

/* These mark the schema bad when memory runs out. `tracepoint` may be NULL. */
void kt_schema_add_event(struct kt_schema *schema, const struct kt_codec *codec, const char *name,
			 const struct kt_tracepoint *tracepoint, bool swap, bool with_stacks);
/* Of an event that is open on this host. `format` is its tracepoint's, or NULL. */
void kt_schema_add_live_event(struct kt_schema *schema, const struct kt_codec *codec,
			      const char *name, const char *tracepoint, const char *format,
			      bool with_stacks);
/* The types of the records other than samples. */
void kt_schema_add_records(struct kt_schema *schema);
/* `given` is by tracepoint. */
void kt_schema_add_hits(struct kt_schema *schema, const bool given[KT_TPS]);
/* A type whose cells are a table's line. NULL when memory runs out. */
struct ktoll_type *kt_schema_add_table(struct kt_schema *schema, const char *name,
				       const struct kt_field *fields);
void kt_type_add_texts(struct ktoll_type *type, const char *name, size_t cell);

/* Whether the library shows that field of a table. */
static inline bool kt_field_is_shown(const struct kt_field *field)
{
	return field->use != KT_TEXT_ONLY;
}

#endif
