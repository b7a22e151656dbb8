/* The extension under the Python package, on the stable ABI. Include this first. */
#ifndef KT_PYTHON_MODULE_H
#define KT_PYTHON_MODULE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lib/event.h"

struct py_state {
	PyObject *error;
	PyObject *loss_warning;
	PyTypeObject *kind;
	PyTypeObject *event;
	PyTypeObject *record;
	PyTypeObject *reader;
	PyTypeObject *rings;
};

#define PY_RECENT 31

/* An event type, as Python sees it. */
struct py_kind {
	PyObject base;
	const struct ktoll_type *type; /* It holds a reference to its schema. */
	PyTypeObject *class; /* Of its events. */
	PyObject *title;
	PyObject *fields; /* From names to indexes. */
	PyObject *attributes; /* Those of them that are attributes too. */
	/* Names that were asked for as attributes, by their addresses. Each holds a reference. */
	struct py_recent {
		PyObject *name;
		const struct ktoll_field *field; /* NULL if it is no field. */
	} recent[PY_RECENT];
	bool is_perfs; /* Values are as perf's module gives them. */
};

struct py_event {
	PyVarObject base;
	struct py_kind *kind;
	struct ktoll_event event;
	char room[];
};

extern const PyType_Spec py_kind_spec, py_event_spec, py_record_spec, py_reader_spec, py_rings_spec;

#define PY_AUTO KT_CLEANUP(py_release)
#define PY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))
#define PY_SEALED \
	(Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

static inline void py_release(PyObject **object)
{
	Py_XDECREF(*object);
}

/* As in all of Python's API, NULL or false means that an exception is set. */

/* Of the module that made that type, or one of its bases. */
struct py_state *py_state_of(PyTypeObject *type);
/* Keeps any exception that a signal's handler has raised. Returns NULL. */
PyObject *py_raise(const struct py_state *state, const struct ktoll_error *error);
/* Frees an instance of a type that was made at run time. */
void py_free(PyObject *self);

/* None for NULL. Bytes that are no UTF-8 become U+FFFD. */
PyObject *py_text(const char *text);
PyObject *py_text_of(const char *text, size_t length);
/* Appends the item, which may be NULL, and takes its reference. */
bool py_append(PyObject *list, PyObject *item);

PyObject *py_kind_new(const struct py_state *state, const struct ktoll_type *type,
		      PyTypeObject *class);
PyObject *py_event_new(struct py_kind *kind, const struct ktoll_event *event);
/* These are the getattro, subscript and dealloc of both classes of events. */
PyObject *py_event_attribute(PyObject *self, PyObject *name);
PyObject *py_event_item(PyObject *self, PyObject *name);
void py_event_dealloc(PyObject *self);

/* Whether it is Record, or a subclass with the same layout. */
bool py_check_class(const struct py_state *state, PyObject *class);

PyObject *py_record_class(PyObject *module, PyObject *arguments);
PyObject *py_open_event(PyObject *module, PyObject *arguments);
PyObject *py_tracepoint(PyObject *module, PyObject *arguments);
PyObject *py_list_cpus(PyObject *module, PyObject *arguments);

#endif
