/*
 * Tracing data: the formats of the tracepoints in a file, as the recorded kernel gave them. It has
 * its own byte order and size of a long.
 */
#ifndef KT_PERFDATA_FORMATS_H
#define KT_PERFDATA_FORMATS_H

#include "base/buffer.h"
#include "base/error.h"

enum kt_raw_shape { KT_RAW_NUMBER, KT_RAW_SIGNED, KT_RAW_ADDRESS, KT_RAW_TEXT };
enum kt_raw_place { KT_RAW_ALONE, KT_RAW_ARRAY, KT_RAW_DYNAMIC, KT_RAW_RELATIVE };

struct kt_raw_field {
	char *name; /* Of letters, digits and underscores. */
	uint32_t offset;
	uint32_t size;
	uint8_t element; /* 1, 2, 4 or 8 bytes. */
	uint8_t shape;
	uint8_t place;
	bool is_real; /* Its bits are a float's or a double's. */
	bool common; /* Every tracepoint has it. */
};

struct kt_tracepoint {
	uint64_t id;
	char *name; /* system:name */
	char *text;
	size_t least_size;
	KT_VEC(struct kt_raw_field) fields;
};

/* All zeros holds no formats. They stay in place. */
struct kt_formats {
	KT_VEC(struct kt_tracepoint *) all; /* By id. */
	bool swap;
	uint8_t long_size;
};

void kt_formats_deinit(struct kt_formats *formats);
bool kt_formats_read(struct kt_formats *formats, struct kt_bytes data, struct kt_error *error);
/* NULL if there is none. It lacks any field whose line is damaged. */
const struct kt_tracepoint *kt_formats_find(const struct kt_formats *formats, uint64_t id);

/* NULL if there is none. */
const struct kt_raw_field *kt_tracepoint_field(const struct kt_tracepoint *tracepoint,
					       const char *name);
/* `raw` has at least the tracepoint's least size. Dynamic data is cut to what `raw` holds. */
struct kt_bytes kt_raw_bytes(const struct kt_raw_field *field, struct kt_bytes raw, bool swap);

/* A tracepoint to write. Its fields are lines of "TYPE NAME;\toffset:N;\tsize:N;\tsigned:N;". */
struct kt_new_tracepoint {
	const char *name; /* system:name */
	uint16_t id;
	const char *fields;
	const char *print;
	const char *text; /* The kernel's own format, in place of the three above; or NULL. */
};

#define KT_FORMAT_FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
/* The bytes of the fields that every tracepoint starts with: its id, flags and the thread's id. */
#define KT_RAW_COMMON_SIZE 8

void kt_formats_write(struct kt_buffer *buffer, const struct kt_new_tracepoint *tracepoints,
		      size_t count);

#endif
