#include "python/module.h"

static const struct PyModuleDef_Slot slots[];

struct py_state *py_state_of(PyTypeObject *type)
{
	for (; type; type = PyType_GetSlot(type, Py_tp_base)) {
		PyObject *module = PyType_GetModule(type);

		if (module && PyModule_GetDef(module) && PyModule_GetDef(module)->m_slots == slots)
			return PyModule_GetState(module);
		PyErr_Clear();
	}
	PyErr_SetString(PyExc_TypeError, "the class is not one of ktoll's");
	return NULL;
}

PyObject *py_text_of(const char *text, size_t length)
{
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace");
}

PyObject *py_text(const char *text)
{
	return text ? py_text_of(text, strlen(text)) : Py_NewRef(Py_None);
}

bool py_append(PyObject *list, PyObject *item)
{
	PY_AUTO PyObject *taken = item;

	return taken && !PyList_Append(list, taken);
}

/* OSError chooses its subclass by the number. */
PyObject *py_raise(const struct py_state *state, const struct ktoll_error *error)
{
	PY_AUTO PyObject *message = PyErr_Occurred() ? NULL : py_text(error->message);
	PY_AUTO PyObject *both =
		message && error->number ? Py_BuildValue("iO", error->number, message) : NULL;

	if (both)
		PyErr_SetObject(PyExc_OSError, both);
	else if (!PyErr_Occurred())
		PyErr_SetObject(error->status == KTOLL_ERROR_FAILED ? state->error :
								      PyExc_ValueError,
				message);
	return NULL;
}

void py_free(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

static PyObject *bucket_floor(PyObject *module, PyObject *bucket)
{
	size_t number = PyLong_AsSize_t(bucket);

	return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLongLong(ktoll_bucket_floor(number));
}

static bool add_type(PyObject *module, const PyType_Spec *spec, PyTypeObject **type)
{
	*type = (PyTypeObject *)PyType_FromModuleAndSpec(module, (PyType_Spec *)spec, NULL);
	return *type && !PyModule_AddType(module, *type);
}

static bool add_exception(PyObject *module, const char *name, const char *doc, PyObject *base,
			  PyObject **class)
{
	*class = PyErr_NewExceptionWithDoc(name, doc, base, NULL);
	return *class && !PyModule_AddObjectRef(module, strchr(name, '.') + 1, *class);
}

static int fill(PyObject *module)
{
	struct py_state *state = PyModule_GetState(module);
	bool ok = add_exception(module, "ktoll.Error",
				"A recording is damaged, or tracing has failed.", PyExc_OSError,
				&state->error) &&
		  add_exception(module, "ktoll.LossWarning",
				"Events were lost, or the recording ends early.",
				PyExc_RuntimeWarning, &state->loss_warning) &&
		  add_type(module, &py_kind_spec, &state->kind) &&
		  add_type(module, &py_event_spec, &state->event) &&
		  add_type(module, &py_record_spec, &state->record) &&
		  add_type(module, &py_reader_spec, &state->reader) &&
		  add_type(module, &py_rings_spec, &state->rings);

	return ok ? PyModule_AddStringConstant(module, "VERSION", ktoll_version()) : -1;
}

#define MEMBERS (sizeof(struct py_state) / sizeof(PyObject *))

static int traverse(PyObject *module, visitproc visit, void *arg)
{
	PyObject **members = PyModule_GetState(module);

	for (size_t i = 0; i < MEMBERS; i++)
		Py_VISIT(members[i]);
	return 0;
}

static int clear(PyObject *module)
{
	PyObject **members = PyModule_GetState(module);

	for (size_t i = 0; i < MEMBERS; i++)
		Py_CLEAR(members[i]);
	return 0;
}

static void release(void *module)
{
	clear(module);
}

static const PyMethodDef functions[] = {
	{ "bucket_floor", bucket_floor, METH_O,
	  "The least duration in that bucket of a histogram, in nanoseconds." },
	{ "record_class", py_record_class, METH_VARARGS, "A subclass of a Record, with no dict." },
	{ "open_event", py_open_event, METH_VARARGS,
	  "perf_event_open() of an attr, a thread and a CPU." },
	{ "tracepoint_id", py_tracepoint, METH_VARARGS, "The id of system:name, or -1." },
	{ "list_cpus", py_list_cpus, METH_VARARGS,
	  "The CPUs in a list such as 0,2-5, or those that are online." },
	{ 0 },
};

static const struct PyModuleDef_Slot slots[] = { { Py_mod_exec, fill }, { 0 } };

__attribute__((visibility("default"))) PyObject *PyInit__core(void)
{
	static struct PyModuleDef definition = { PyModuleDef_HEAD_INIT,
						 "ktoll._core",
						 NULL,
						 sizeof(struct py_state),
						 (PyMethodDef *)functions,
						 (PyModuleDef_Slot *)slots,
						 traverse,
						 clear,
						 release };

	return PyModuleDef_Init(&definition);
}
