#include "python/columns.h"

enum common { TIME, CPU, PID, TID, COMM, COMMONS };

static char typecode_of(const struct ktoll_field *field)
{
	if (field->kind == KTOLL_STRING || field->kind == KTOLL_FLOAT)
		return field->kind == KTOLL_STRING ? 'i' : 'd';
	/* Durations and counts are signed, so that they can be subtracted. */
	return field->kind == KTOLL_UNSIGNED && field->width == 8 &&
			       (field->home != KT_IN_CELLS || field->is_address) ?
		       'Q' :
		       'q';
}

bool py_columns_init(struct py_columns *columns, const struct ktoll_type *type, bool of_stream)
{
	static const char *const names[] = { "event_time", "event_cpu", "event_pid", "event_tid",
					     "event_comm" };
	bool is_span = type == type->schema->span, is_tracepoint = strchr(type->title, ':');

	*columns = (struct py_columns){ .type = type };
	for (enum common common = 0; of_stream && common < COMMONS; common++)
		if ((!is_span || common == PID) &&
		    !kt_vec_push(&columns->all,
				 (struct py_column){ is_span ? "pid" : names[common], NULL, common,
						     common == COMM ? 'i' : 'q' }))
			return false;
	kt_vec_each(field, &type->fields)
		if ((!is_tracepoint || field->home == KT_IN_RAW || field->home == KT_IN_CELLS) &&
		    !kt_vec_push(&columns->all,
				 (struct py_column){ field->name, field,
						     .typecode = typecode_of(field) }))
			return false;
	return true;
}

static void column_deinit(struct py_column *column)
{
	kt_buffer_free(&column->values);
	kt_buffer_free(&column->known);
	kt_buffer_free(&column->ends);
	kt_intern_clear(&column->labels);
}

void py_columns_deinit(struct py_columns *columns)
{
	kt_vec_each(column, &columns->all)
		column_deinit(column);
	kt_vec_free(&columns->all);
}

static void add_label(struct py_column *column, const char *text, size_t length)
{
	struct kt_bytes *last = &column->last_text;

	if (text && (!last->at || length != last->size || memcmp(text, last->at, length) != 0)) {
		column->last_label = kt_intern(&column->labels, text, length);
		column->values.bad |= column->last_label == KT_NONE;
		*last = (struct kt_bytes){ column->values.bad ? NULL :
								kt_intern_at(&column->labels,
									     column->last_label),
					   length };
	}
	kt_buffer_number(&column->values, text ? column->last_label : KT_NONE, 4);
}

#define GET(what, ...)                                                      \
	(index ? ktoll_get_##what##_at(event, field, *index, __VA_ARGS__) : \
		 ktoll_get_##what(event, field, __VA_ARGS__))

/* Returns whether it is known. If not, it is -1 or NaN. */
static bool add_value(struct py_column *column, const struct ktoll_event *event,
		      const struct ktoll_field *field, const size_t *index)
{
	union {
		uint64_t bits;
		int64_t integer;
		double real;
	} value = { UINT64_MAX };
	const char *text = NULL;
	size_t length = 0;
	int status = column->typecode == 'q' ? GET(signed, &value.integer) :
		     column->typecode == 'Q' ? GET(unsigned, &value.bits) :
		     column->typecode == 'd' ? GET(float, &value.real) :
					       GET(string, &text, &length);

	if (column->typecode == 'i')
		add_label(column, text, length);
	else
		kt_buffer_number(&column->values, value.bits, 8);
	return !status;
}

static bool add_common(struct py_column *column, const struct ktoll_event *event)
{
	const int64_t numbers[] = { (int64_t)event->time, event->cpu, event->pid, event->tid };
	const char *comm;

	if (column->common != COMM) {
		kt_buffer_number(&column->values, numbers[column->common], 8);
		return numbers[column->common] != -1;
	}
	comm = ktoll_event_comm(event);
	add_label(column, comm, comm ? strlen(comm) : 0);
	return comm;
}

static bool add_field(struct py_column *column, const struct ktoll_event *event)
{
	const struct ktoll_field *field = column->field->type == event->type ?
						  column->field :
						  ktoll_field_find(event->type, column->name);
	size_t length = 0;
	bool known;

	if (column->field->form == KTOLL_SINGLE)
		return add_value(column, event, field, NULL);
	known = !ktoll_get_length(event, field, &length);
	for (size_t i = 0; i < length; i++)
		add_value(column, event, field, &i);
	kt_buffer_number(&column->ends, column->values.count / (column->typecode == 'i' ? 4 : 8),
			 8);
	return known;
}

bool py_columns_add(struct py_columns *columns, const struct ktoll_event *event)
{
	kt_vec_each(column, &columns->all) {
		bool known = column->field ? add_field(column, event) : add_common(column, event);

		column->is_partial |= !known;
		kt_buffer_number(&column->known, known, 1);
		if (column->values.bad || column->known.bad || column->ends.bad)
			return false;
	}
	return true;
}

static PyObject *array_of(PyObject *class, char typecode, const struct kt_buffer *buffer)
{
	PY_AUTO PyObject *array = PyObject_CallFunction(class, "C", typecode);
	PY_AUTO PyObject *view = array ? PyMemoryView_FromMemory(buffer->at ?: "",
								 (Py_ssize_t)buffer->count,
								 PyBUF_READ) :
					 NULL;
	PY_AUTO PyObject *done = view ? PyObject_CallMethod(array, "frombytes", "O", view) : NULL;

	return done ? Py_NewRef(array) : NULL;
}

static PyObject *labels_of(const struct py_column *column)
{
	PY_AUTO PyObject *labels = column->typecode == 'i' ? PyList_New(0) : Py_NewRef(Py_None);

	kt_vec_each(label, &column->labels.strings)
		if (!labels || !py_append(labels, py_text_of(label->bytes, label->size)))
			return NULL;
	return Py_XNewRef(labels);
}

static PyObject *finish(const struct py_column *column, PyObject *class)
{
	bool is_list = column->field && column->field->form != KTOLL_SINGLE;
	PY_AUTO PyObject *values = array_of(class, column->typecode, &column->values);
	PY_AUTO PyObject *known =
		values && column->is_partial ? array_of(class, 'B', &column->known) : NULL;
	PY_AUTO PyObject *ends =
		!PyErr_Occurred() && is_list ? array_of(class, 'q', &column->ends) : NULL;
	PY_AUTO PyObject *labels = PyErr_Occurred() ? NULL : labels_of(column);

	return labels ? Py_BuildValue("sOOOO", column->name, values, known ?: Py_None, labels,
				      ends ?: Py_None) :
			NULL;
}

PyObject *py_columns_finish(struct py_columns *columns, PyObject *class)
{
	PY_AUTO PyObject *list = PyList_New(0);

	kt_vec_each(column, &columns->all) {
		if (!list || !py_append(list, finish(column, class)))
			return NULL;
		column_deinit(column);
	}
	return Py_XNewRef(list);
}
