/* The base of ktoll.Reader. It waits in short slices, without the GIL, and looks at signals
 * between. */
#include "python/columns.h"

#include <errno.h>
#include <sys/stat.h>

#define SLICE_MS 50
#define EVENTS_A_LOOK 16384

struct reader {
	PyObject base;
	struct py_state *state;
	struct ktoll *handle;
	PyObject *types;
	bool is_live;
	bool is_pipe;
	bool is_closed;
	bool has_ended;
	bool has_warned;
	/* While one call works without the GIL, others can only leave it these two wishes. */
	bool is_busy;
	bool should_stop;
	bool should_close;
	unsigned int events;
	struct ktoll_error error;
};

/* One slice of work. It needs no GIL. */
typedef int step(struct reader *reader, void *context, int timeout_ms);

static int on_signal(void *unused)
{
	PyGILState_STATE before = PyGILState_Ensure();
	int raised = PyErr_CheckSignals();

	PyGILState_Release(before);
	return raised;
}

static bool make_types(struct reader *reader)
{
	PY_AUTO PyObject *list = PyList_New(0);
	const struct ktoll_type *type;

	for (size_t id = 0; list && (type = ktoll_type_at(reader->handle, id)); id++)
		if (!py_append(list, py_kind_new(reader->state, type, reader->state->event)))
			return false;
	reader->types = list ? PyList_AsTuple(list) : NULL;
	return reader->types;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	static const char *const names[] = { "path",	   "wants",	 "classes", "cpus",
					     "kallsyms",   "symfs",	 "events",  "duration_ns",
					     "period",	   "ring_bytes", "hz",	    "pid",
					     "call_graph", NULL };
	struct ktoll_options options = { sizeof(options), .interrupted = on_signal };
	PY_AUTO PyObject *self = PyType_GenericAlloc(type, 0);
	struct reader *reader = (struct reader *)self;
	Py_ssize_t ignored;
	PyThreadState *thread;
	struct stat status;
	const char *path;

	if (!self || !(reader->state = py_state_of(type)) ||
	    !PyArg_ParseTupleAndKeywords(arguments, keywords, "z#IIzz#z#|zKKKIII", (char **)names,
					 &path, &ignored, &options.wants, &options.classes,
					 &options.cpus, &options.kallsyms, &ignored, &options.symfs,
					 &ignored, &options.events, &options.duration_ns,
					 &options.period, &options.ring_bytes, &options.hz,
					 &options.pid, &options.call_graph))
		return NULL;
	thread = PyEval_SaveThread();
	reader->handle = path ? ktoll_open(path, &options, &reader->error) :
				ktoll_live(&options, &reader->error);
	PyEval_RestoreThread(thread);
	if (!reader->handle)
		return py_raise(reader->state, &reader->error);
	reader->is_live = !path;
	reader->is_pipe = path && !fstat(ktoll_fd(reader->handle), &status) &&
			  !S_ISREG(status.st_mode);
	return make_types(reader) ? Py_NewRef(self) : NULL;
}

static void dealloc(PyObject *self)
{
	struct reader *reader = (struct reader *)self;

	ktoll_free(reader->handle);
	Py_XDECREF(reader->types);
	py_free(self);
}

static bool is_free(const struct reader *reader)
{
	if (reader->is_busy)
		PyErr_SetString(PyExc_RuntimeError, "the reader is in use by another call; only "
						    "stop() and close() may interrupt one");
	return !reader->is_busy;
}

static bool warn_of_loss(struct reader *reader)
{
	unsigned long long lost = reader->has_warned ? 0 : ktoll_lost(reader->handle, NULL);
	bool is_cut = !reader->has_warned && ktoll_truncated(reader->handle);

	reader->has_warned |= lost || is_cut;
	return (!lost ||
		!PyErr_WarnFormat(reader->state->loss_warning, 1,
				  "%llu events were lost; the reader's lost tells why", lost)) &&
	       (!is_cut ||
		!PyErr_WarnEx(reader->state->loss_warning, "the recording is cut short", 1));
}

static int close_step(struct reader *reader, void *unused, int timeout_ms)
{
	ktoll_close(reader->handle);
	return KTOLL_END;
}

static int stop_step(struct reader *reader, void *unused, int timeout_ms)
{
	return ktoll_stop(reader->handle, &reader->error);
}

static int without_gil(struct reader *reader, step *take, void *context, int timeout_ms)
{
	PyThreadState *thread;
	int status;

	reader->is_busy = true;
	thread = PyEval_SaveThread();
	status = take(reader, context, timeout_ms);
	PyEval_RestoreThread(thread);
	reader->is_busy = false;
	return status;
}

/* `status` is KTOLL_AGAIN, or that of a first step. A negative one comes with an exception. */
static int persist(struct reader *reader, int status, step *take, void *context, uint64_t deadline)
{
	for (bool tried = false; status == KTOLL_AGAIN && (!tried || kt_now() < deadline);
	     tried = true) {
		if (PyErr_CheckSignals() || !is_free(reader))
			return KTOLL_ERROR_USAGE;
		if (tried && reader->is_closed)
			return KTOLL_END;
		status = without_gil(reader, take, context,
				     MIN(howmany(kt_elapsed(kt_now(), deadline), KT_MS), SLICE_MS));
		if (reader->should_close) {
			reader->should_close = false;
			reader->is_closed = true;
			status = without_gil(reader, close_step, NULL, 0);
		} else if (reader->should_stop && status >= 0) {
			reader->should_stop = false;
			status = without_gil(reader, stop_step, NULL, 0) ?: status;
		}
	}
	reader->has_ended |= status == KTOLL_END;
	if (status < 0 || PyErr_Occurred())
		return py_raise(reader->state, &reader->error), KTOLL_ERROR_FAILED;
	return status != KTOLL_END || warn_of_loss(reader) ? status : KTOLL_ERROR_USAGE;
}

static int run(struct reader *reader, step *take, void *context)
{
	return persist(reader, KTOLL_AGAIN, take, context, KT_NEVER);
}

static int next_step(struct reader *reader, void *event, int timeout_ms)
{
	return ktoll_next(reader->handle, event, timeout_ms, &reader->error);
}

/* NULL with no exception if there is none. */
static PyObject *next_by(struct reader *reader, uint64_t deadline)
{
	const struct ktoll_event *event = NULL;
	int status;

	if ((++reader->events % EVENTS_A_LOOK == 0 && PyErr_CheckSignals()) || !is_free(reader))
		return NULL;
	status = reader->is_pipe ? KTOLL_AGAIN :
				   next_step(reader, &event, reader->is_live ? 0 : SLICE_MS / 10);
	if (status && persist(reader, status, next_step, &event, deadline))
		return NULL;
	return py_event_new((struct py_kind *)PyTuple_GetItem(reader->types, event->type->id),
			    event);
}

static PyObject *next(PyObject *self)
{
	return next_by((struct reader *)self, KT_NEVER);
}

static PyObject *read_event(struct reader *reader, PyObject *timeout_ns)
{
	uint64_t ns = timeout_ns == Py_None ? KT_NEVER : PyLong_AsUnsignedLongLong(timeout_ns);
	PyObject *event = PyErr_Occurred() ?
				  NULL :
				  next_by(reader, ns >= KT_NEVER ? KT_NEVER : kt_now() + ns);

	return event || PyErr_Occurred() ? event : Py_NewRef(Py_None);
}

static int skip_step(struct reader *reader, void *time, int timeout_ms)
{
	return ktoll_skip(reader->handle, *(uint64_t *)time, timeout_ms, &reader->error);
}

static int seek_step(struct reader *reader, void *time, int timeout_ms)
{
	return ktoll_seek(reader->handle, *(uint64_t *)time, &reader->error);
}

static PyObject *go_to(struct reader *reader, step *take, PyObject *time)
{
	uint64_t ns = PyLong_AsUnsignedLongLong(time);

	return PyErr_Occurred() || run(reader, take, &ns) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *skip(struct reader *reader, PyObject *time)
{
	return go_to(reader, skip_step, time);
}

static PyObject *seek(struct reader *reader, PyObject *time)
{
	PyObject *done = go_to(reader, seek_step, time);

	reader->has_ended &= !done;
	return done;
}

static PyObject *stop(struct reader *reader, PyObject *unused)
{
	reader->should_stop = reader->is_busy && reader->is_live;
	return reader->should_stop || run(reader, stop_step, NULL) >= 0 ? Py_NewRef(Py_None) : NULL;
}

static PyObject *close_reader(struct reader *reader, PyObject *unused)
{
	reader->should_close = reader->is_busy;
	if (reader->is_busy)
		Py_RETURN_NONE;
	reader->is_closed = reader->has_ended = true;
	without_gil(reader, close_step, NULL, 0);
	return warn_of_loss(reader) ? Py_NewRef(Py_None) : NULL;
}

static int gather_step(struct reader *reader, void *context, int timeout_ms)
{
	struct py_columns *columns = context;
	const struct ktoll_type *wanted = columns->type;
	const struct ktoll_event *event;
	int status = KTOLL_OK;

	for (int i = 0;
	     i < 8 * EVENTS_A_LOOK &&
	     !(status = next_step(reader, &event, reader->is_live && i ? 0 : timeout_ms));
	     i++)
		if (event->type->title == wanted->title &&
		    (!columns->by_event || event->type->event == wanted->event) &&
		    !py_columns_add(columns, event)) {
			reader->error =
				(struct ktoll_error){ KTOLL_ERROR_FAILED, ENOMEM, "out of memory" };
			return KTOLL_ERROR_FAILED;
		}
	return status ?: KTOLL_AGAIN;
}

static PyObject *gather(struct reader *reader, PyObject *arguments)
{
	KT_CLEANUP(py_columns_deinit) struct py_columns columns = { 0 };
	const struct ktoll_type *type;
	const char *name;
	PyObject *class;

	if (!PyArg_ParseTuple(arguments, "sO", &name, &class) || !is_free(reader))
		return NULL;
	type = ktoll_type_find(reader->handle, name);
	if (!type)
		return PyErr_Format(PyExc_KeyError,
				    "the reader has no type of event '%s'; its types lists them",
				    name);
	if (!py_columns_init(&columns, type, true))
		return PyErr_NoMemory();
	columns.by_event = strcmp(name, type->title) != 0;
	return run(reader, gather_step, &columns) < 0 ? NULL : py_columns_finish(&columns, class);
}

static int cut_step(struct reader *reader, void *stats, int timeout_ms)
{
	return (*(struct ktoll_stats **)stats = ktoll_cut(reader->handle, &reader->error)) ?
		       KTOLL_OK :
		       KTOLL_ERROR_FAILED;
}

static PyObject *table_of(const struct ktoll_stats *stats, int table, PyObject *class)
{
	KT_CLEANUP(py_columns_deinit) struct py_columns columns = { 0 };
	bool ok = py_columns_init(&columns, ktoll_stats_type(stats, table), false);
	const struct ktoll_event *row;

	for (size_t i = 0; ok && (row = ktoll_stats_row(stats, table, i)); i++)
		ok = py_columns_add(&columns, row);
	return ok ? py_columns_finish(&columns, class) : PyErr_NoMemory();
}

/* Of the statistics, or else of the reader. */
static PyObject *losses_of(struct reader *reader, const struct ktoll_stats *stats)
{
	PY_AUTO PyObject *losses = PyDict_New();
	const char *cause;

	for (size_t i = 0; losses && (cause = ktoll_loss_cause(i)); i++) {
		uint64_t lost = stats ? ktoll_stats_lost(stats, cause) :
					ktoll_lost(reader->handle, cause);
		PY_AUTO PyObject *count = PyLong_FromUnsignedLongLong(lost);

		if (!count || (lost && PyDict_SetItemString(losses, cause, count)))
			return NULL;
	}
	return Py_XNewRef(losses);
}

static void stats_free(struct ktoll_stats **stats)
{
	ktoll_stats_free(*stats);
}

static PyObject *cut(struct reader *reader, PyObject *class)
{
	KT_CLEANUP(stats_free) struct ktoll_stats *stats = NULL;
	PY_AUTO PyObject *tables = run(reader, cut_step, &stats) < 0 ? NULL : PyList_New(0);

	for (int table = 0; tables && table < KT_TABLES; table++)
		if (!py_append(tables, table_of(stats, table, class)))
			return NULL;
	return tables ? Py_BuildValue("KKNO", ktoll_stats_start(stats), ktoll_stats_end(stats),
				      losses_of(reader, stats), tables) :
			NULL;
}

static PyObject *fileno_of(struct reader *reader, PyObject *unused)
{
	if (reader->is_closed)
		return PyErr_Format(PyExc_ValueError, "%s", ktoll_status_text(KTOLL_ERROR_CLOSED));
	return is_free(reader) ? PyLong_FromLong(ktoll_fd(reader->handle)) : NULL;
}

static PyObject *get_lost(PyObject *self, void *unused)
{
	return is_free((struct reader *)self) ? losses_of((struct reader *)self, NULL) : NULL;
}

static PyObject *get_notes(PyObject *self, void *unused)
{
	struct reader *reader = (struct reader *)self;
	PY_AUTO PyObject *notes = is_free(reader) ? PyList_New(0) : NULL;
	const char *note;

	for (size_t i = 0; notes && (note = ktoll_note(reader->handle, i)); i++)
		if (!py_append(notes, py_text(note)))
			return NULL;
	return Py_XNewRef(notes);
}

static PyObject *get_types(PyObject *self, void *unused)
{
	return Py_NewRef(((struct reader *)self)->types);
}

static PyObject *get_host(PyObject *self, void *unused)
{
	return py_text(ktoll_host(((struct reader *)self)->handle));
}

static PyObject *get_truncated(PyObject *self, void *unused)
{
	return is_free((struct reader *)self) ?
		       PyBool_FromLong(ktoll_truncated(((struct reader *)self)->handle)) :
		       NULL;
}

static PyObject *get_flag(PyObject *self, void *offset)
{
	return PyBool_FromLong(*((const bool *)self + (size_t)offset));
}

#define FLAG(name, member, doc)                                                    \
	{                                                                          \
		name, get_flag, NULL, doc, (void *)offsetof(struct reader, member) \
	}

static const PyGetSetDef attributes[] = {
	{ "types", get_types, NULL, "The EventTypes that its events can have." },
	{ "host", get_host, NULL, "The name of the host, or None." },
	{ "lost", get_lost, NULL, "What has been lost so far, by cause." },
	{ "notes", get_notes, NULL, "What there is to know of how the data was taken." },
	{ "truncated", get_truncated, NULL, "Whether the recording is known by now to end early." },
	FLAG("is_live", is_live, "Whether it reads the running kernel."),
	FLAG("ended", has_ended, "Whether it has no more events."),
	FLAG("closed", is_closed, "Whether it is closed."),
	{ 0 },
};

static const PyMethodDef methods[] = {
	{ "skip", PY_FUNCTION(skip), METH_O,
	  "Passes over the events before a time. They count in the statistics." },
	{ "seek", PY_FUNCTION(seek), METH_O,
	  "Goes to a time in a recording, where statistics and loss start anew." },
	{ "stop", PY_FUNCTION(stop), METH_NOARGS,
	  "Ends live tracing. The events so far can still be read." },
	{ "close", PY_FUNCTION(close_reader), METH_NOARGS,
	  "Lets go of the file or the kernel. Events and tables stay valid." },
	{ "fileno", PY_FUNCTION(fileno_of), METH_NOARGS,
	  "A descriptor that is readable when there may be events." },
	{ "_read", PY_FUNCTION(read_event), METH_O },
	{ "_gather", PY_FUNCTION(gather), METH_VARARGS },
	{ "_cut", PY_FUNCTION(cut), METH_O },
	{ 0 },
};

const PyType_Spec py_reader_spec = {
	"ktoll._core.Reader",
	sizeof(struct reader),
	0,
	Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE,
	(PyType_Slot[]){ { Py_tp_new, create },
			 { Py_tp_dealloc, dealloc },
			 { Py_tp_iter, PyObject_SelfIter },
			 { Py_tp_iternext, next },
			 { Py_tp_getset, (void *)attributes },
			 { Py_tp_methods, (void *)methods },
			 { 0 } },
};
