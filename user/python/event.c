/* ktoll.Event. It holds a copy of the event's bytes, and reads a field when that is asked for. */
#include "python/module.h"

#define EVENT(object) (&((struct py_event *)(object))->event)
#define KIND_OF(object) (((struct py_event *)(object))->kind)

PyObject *py_event_new(struct py_kind *kind, const struct ktoll_event *event)
{
	struct kt_event_extent extent = kt_event_measure(event);
	struct py_event *self =
		PyObject_NewVar(struct py_event, kind->class, (Py_ssize_t)extent.size);

	if (self) {
		self->kind = (struct py_kind *)Py_NewRef((PyObject *)kind);
		kt_event_copy(&self->event, event, extent, self->room);
	}
	return (PyObject *)self;
}

void py_event_dealloc(PyObject *self)
{
	struct py_kind *kind = KIND_OF(self);

	PyObject_Free(self);
	Py_DECREF(kind->class);
	Py_DECREF(kind);
}

static PyObject *no_value(PyObject *self, const struct ktoll_field *field, int status)
{
	const struct py_state *state;

	if (status == KTOLL_ERROR_UNKNOWN)
		Py_RETURN_NONE;
	state = py_state_of(Py_TYPE(self));
	return state ? PyErr_Format(state->error, "%s: %s", field->name,
				    ktoll_status_text(status)) :
		       NULL;
}

#define GET(what, ...)                                                               \
	(field->form == KTOLL_SINGLE ? ktoll_get_##what(event, field, __VA_ARGS__) : \
				       ktoll_get_##what##_at(event, field, index, __VA_ARGS__))

static PyObject *element_of(PyObject *self, const struct ktoll_field *field, size_t index)
{
	const struct ktoll_event *event = EVENT(self);
	const char *text;
	uint64_t number;
	int64_t integer;
	size_t length;
	double real;
	int status;

	switch (field->kind) {
	case KTOLL_UNSIGNED:
		status = GET(unsigned, &number);
		return status ? no_value(self, field, status) : PyLong_FromUnsignedLongLong(number);
	case KTOLL_SIGNED:
		status = GET(signed, &integer);
		return status ? no_value(self, field, status) : PyLong_FromLongLong(integer);
	case KTOLL_FLOAT:
		status = GET(float, &real);
		return status ? no_value(self, field, status) : PyFloat_FromDouble(real);
	default:
		status = GET(string, &text, &length);
		return status ? no_value(self, field, status) : py_text_of(text, length);
	}
}

static PyObject *value_of(PyObject *self, const struct ktoll_field *field)
{
	PY_AUTO PyObject *list = NULL;
	struct kt_bytes bytes;
	size_t length;
	int status;

	if (field->form == KTOLL_SINGLE)
		return element_of(self, field, 0);
	status = kt_event_list(EVENT(self), field, &bytes, &length);
	if (status)
		return no_value(self, field, status);
	if (KIND_OF(self)->is_perfs && field->home == KT_IN_RAW)
		return PyByteArray_FromStringAndSize(bytes.at, (Py_ssize_t)bytes.size);
	if (field->width == 1 && field->kind == KTOLL_UNSIGNED)
		return PyBytes_FromStringAndSize(bytes.at, (Py_ssize_t)bytes.size);
	list = PyList_New(0);
	for (size_t i = 0; list && i < length; i++)
		if (!py_append(list, element_of(self, field, i)))
			return NULL;
	return Py_XNewRef(list);
}

static PyObject *value_at(PyObject *self, PyObject *index)
{
	return value_of(self, &EVENT(self)->type->fields.at[PyLong_AsSsize_t(index)]);
}

PyObject *py_event_attribute(PyObject *self, PyObject *name)
{
	struct py_kind *kind = KIND_OF(self);
	struct py_recent *recent = &kind->recent[(uintptr_t)name / 16 % PY_RECENT];

	if (KT_RARELY(recent->name != name)) {
		PyObject *index = PyDict_GetItemWithError(kind->attributes, name),
			 *last = recent->name;

		if (!index && PyErr_Occurred())
			return NULL;
		*recent = (struct py_recent){
			Py_NewRef(name),
			index ? &kind->type->fields.at[PyLong_AsSsize_t(index)] : NULL
		};
		Py_XDECREF(last);
		return py_event_attribute(self, name);
	}
	return recent->field ? value_of(self, recent->field) : PyObject_GenericGetAttr(self, name);
}

PyObject *py_event_item(PyObject *self, PyObject *name)
{
	PyObject *index = PyDict_GetItemWithError(KIND_OF(self)->fields, name);

	if (index)
		return value_at(self, index);
	return PyErr_Occurred() ? NULL :
				  PyErr_Format(PyExc_KeyError, "%R has no field %R",
					       KIND_OF(self)->title, name);
}

static int contains(PyObject *self, PyObject *name)
{
	return PyDict_Contains(KIND_OF(self)->fields, name);
}

static PyObject *keys(PyObject *self, PyObject *unused)
{
	return PyDict_Keys(KIND_OF(self)->fields);
}

static PyObject *get(PyObject *self, PyObject *arguments)
{
	PyObject *name, *otherwise = Py_None;
	int has = PyArg_ParseTuple(arguments, "O|O:get", &name, &otherwise) ? contains(self, name) :
									      -1;

	return has < 0 ? NULL : has ? py_event_item(self, name) : Py_NewRef(otherwise);
}

static PyObject *get_name(PyObject *self, void *unused)
{
	return Py_NewRef(KIND_OF(self)->title);
}

static PyObject *get_type(PyObject *self, void *unused)
{
	return Py_NewRef((PyObject *)KIND_OF(self));
}

static PyObject *get_time(PyObject *self, void *unused)
{
	return PyLong_FromUnsignedLongLong(EVENT(self)->time);
}

static PyObject *get_cycles(PyObject *self, void *unused)
{
	uint64_t cycles;

	return ktoll_event_cycles(EVENT(self), &cycles) ? Py_NewRef(Py_None) :
							  PyLong_FromUnsignedLongLong(cycles);
}

static PyObject *get_id(PyObject *self, void *getter)
{
	int id = ((int (*)(const struct ktoll_event *))getter)(EVENT(self));

	return id == -1 ? Py_NewRef(Py_None) : PyLong_FromLong(id);
}

static PyObject *get_text(PyObject *self, void *getter)
{
	return py_text(((const char *(*)(const struct ktoll_event *))getter)(EVENT(self)));
}

static PyObject *get_bytes(PyObject *self, void *getter)
{
	size_t size;
	const char *bytes =
		((const void *(*)(const struct ktoll_event *, size_t *))getter)(EVENT(self), &size);

	return bytes ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size) : Py_NewRef(Py_None);
}

/* A tracepoint's own fields are the ones to see. */
static bool is_in_repr(const struct ktoll_field *field)
{
	if (field->home == KT_IN_RAW)
		return !field->raw.common;
	return field->home == KT_IN_CELLS ||
	       (field->home == KT_IN_RECORD && !field->type->least_size &&
		field->form == KTOLL_SINGLE);
}

static PyObject *repr(PyObject *self)
{
	const struct ktoll_event *event = EVENT(self);
	PY_AUTO PyObject *fields = PyDict_New();
	PY_AUTO PyObject *comm = fields ? py_text(event->comm) : NULL;

	kt_vec_each(field, &event->type->fields) {
		PY_AUTO PyObject *value = comm && is_in_repr(field) ? value_of(self, field) : NULL;

		if (PyErr_Occurred() || (value && PyDict_SetItemString(fields, field->name, value)))
			return NULL;
	}
	return comm ? PyUnicode_FromFormat("<%R time=%llu cpu=%d tid=%d comm=%R %R>",
					   KIND_OF(self)->title, (unsigned long long)event->time,
					   event->cpu, event->tid, comm, fields) :
		      NULL;
}

static const PyGetSetDef attributes[] = {
	{ "name", get_name, NULL,
	  "system:name for a tracepoint, and otherwise the record's kind." },
	{ "type", get_type, NULL, "Its EventType." },
	{ "time", get_time, NULL, "Nanoseconds; 0 for what was there before the start." },
	{ "cycles", get_cycles, NULL, "The processor's cycle counter at that time, or None." },
	{ "cpu", get_id, NULL, "Its CPU, or None.", ktoll_event_cpu },
	{ "pid", get_id, NULL, "Its process, or None.", ktoll_event_pid },
	{ "tid", get_id, NULL, "Its thread, or None.", ktoll_event_tid },
	{ "comm", get_text, NULL, "Its thread's name, or None.", ktoll_event_comm },
	{ "host", get_text, NULL, "The name of the host that it was recorded on, or None.",
	  ktoll_event_host },
	{ "raw", get_bytes, NULL, "A tracepoint's data, or None.", ktoll_event_raw },
	{ "record", get_bytes, NULL, "The whole perf record, or None.", ktoll_event_record },
	{ 0 },
};

static const PyMethodDef methods[] = {
	{ "keys", keys, METH_NOARGS, "The names of its fields." },
	{ "get", get, METH_VARARGS, "A field, or the default if there is no such field." },
	{ 0 },
};

const PyType_Spec py_event_spec = {
	"ktoll.Event",
	offsetof(struct py_event, room),
	1,
	PY_SEALED,
	(PyType_Slot[]){ { Py_tp_doc, "One event. Its fields come by subscript, and as "
				      "attributes." },
			 { Py_tp_dealloc, py_event_dealloc },
			 { Py_tp_getattro, py_event_attribute },
			 { Py_mp_subscript, py_event_item },
			 { Py_sq_contains, contains },
			 { Py_tp_repr, repr },
			 { Py_tp_getset, (void *)attributes },
			 { Py_tp_methods, (void *)methods },
			 { 0 } },
};
