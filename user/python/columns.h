/* Events gathered into a column for each field. Only the last step needs the GIL. */
#ifndef KT_PYTHON_COLUMNS_H
#define KT_PYTHON_COLUMNS_H

#include "python/module.h"

struct py_column {
	const char *name;
	const struct ktoll_field *field; /* NULL for one of what every event has. */
	int common;
	char typecode; /* As in the module array. A text's values are its labels' numbers. */
	bool is_partial;
	struct kt_buffer values;
	struct kt_buffer known;
	struct kt_buffer ends; /* Of each row's values, for a list. */
	struct kt_intern labels;
	struct kt_bytes last_text;
	uint32_t last_label;
};

struct py_columns {
	KT_VEC(struct py_column) all;
	const struct ktoll_type *type;
	bool by_event; /* It is for one perf event, and not for all types of its title. */
};

/* These two fail only for lack of memory. Events of another type give the fields that it shares. */
bool py_columns_init(struct py_columns *columns, const struct ktoll_type *type, bool of_stream);
bool py_columns_add(struct py_columns *columns, const struct ktoll_event *event);
void py_columns_deinit(struct py_columns *columns);

/* Empties the columns into a list of their names, values, known, labels and ends. `class` is an
 * array's. */
PyObject *py_columns_finish(struct py_columns *columns, PyObject *class);

#endif
