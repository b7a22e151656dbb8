/* The base of evlist: rings of events that each put their identifier in every record. */
#include "python/module.h"

#include <sys/syscall.h>

#include "base/file.h"
#include "capture/offer.h"
#include "capture/ring.h"
#include "capture/specs.h"

struct cpu_ring {
	long cpu;
	struct kt_ring ring;
};

struct rings {
	PyObject base;
	struct kt_schema *schema;
	PyObject *kinds; /* By the type's id. */
	struct kt_map numbers; /* Of the events, by the kernel's ids. */
	KT_VEC(struct cpu_ring) rings;
	size_t last; /* The ring that was read last. */
	bool is_reading;
	uint64_t *scratch;
};

static bool is_free(const struct rings *rings)
{
	if (rings->is_reading)
		PyErr_SetString(PyExc_RuntimeError, "the list is being read by another call");
	return !rings->is_reading;
}

static int take_attr(PyObject *bytes, struct perf_event_attr *attr)
{
	Py_ssize_t size;
	char *at;

	if (PyBytes_AsStringAndSize(bytes, &at, &size))
		return 0;
	*attr = (struct perf_event_attr){ 0 };
	memcpy(attr, at, MIN((size_t)size, sizeof(*attr)));
	attr->size = sizeof(*attr);
	attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	attr->sample_id_all = true;
	return 1;
}

PyObject *py_open_event(PyObject *module, PyObject *arguments)
{
	struct perf_event_attr attr;
	int thread, cpu;
	long fd;

	if (!PyArg_ParseTuple(arguments, "O&ii", take_attr, &attr, &thread, &cpu))
		return NULL;
	fd = syscall(SYS_perf_event_open, &attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

PyObject *py_tracepoint(PyObject *module, PyObject *arguments)
{
	KT_CLEANUP(kt_specs_deinit) struct kt_specs specs = { 0 };
	struct kt_error ignored;
	const char *name;

	if (!PyArg_ParseTuple(arguments, "s", &name))
		return NULL;
	return PyLong_FromLongLong(kt_specs_parse(&specs, name, &ignored) &&
						   specs.list.count == 1 &&
						   specs.list.at->tracepoint ?
					   (long long)specs.list.at->attr.config :
					   -1);
}

PyObject *py_list_cpus(PyObject *module, PyObject *arguments)
{
	PY_AUTO PyObject *list = NULL;
	struct kt_cpus cpus = { 0 };
	struct kt_error error;
	const char *text;

	if (!PyArg_ParseTuple(arguments, "z", &text))
		return NULL;
	if (text ? !kt_cpus_parse(&cpus, text, &error) : !kt_cpus_of_host(&cpus, "online", &error))
		return PyErr_Format(text ? PyExc_ValueError : PyExc_OSError, "%s", error.text);
	list = PyList_New(0);
	for (uint32_t cpu = 0; list && cpu < cpus.end; cpu++)
		if (kt_cpus_has(&cpus, cpu) && !py_append(list, PyLong_FromLong(cpu)))
			return NULL;
	return Py_XNewRef(list);
}

/* Leaves the list empty if no tracepoint has that id, or tracefs is out of reach. */
static void find_tracepoint(struct kt_specs *specs, uint64_t id)
{
	KT_CLEANUP(kt_offer_deinit) struct kt_offer offer = { 0 };
	struct kt_error ignored;
	KT_AUTO_CLOSE int tracefs = kt_tracefs_open(&ignored);

	if (tracefs >= 0 && kt_offer_add_tracepoints(&offer, tracefs, "*"))
		kt_vec_each(event, &offer.events) {
			int length = (int)strcspn(event->name, ":");
			KT_AUTO_FREE char *text = kt_read_text("/proc/self/fd/%d/events/%.*s/%s/id",
							       tracefs, length, event->name,
							       event->name + length + 1);

			if (text && strtoull(text, NULL, 10) == id &&
			    kt_specs_parse(specs, event->name, &ignored))
				return;
		}
}

static bool add_event(struct rings *rings, PyObject *pair)
{
	KT_CLEANUP(kt_specs_deinit) struct kt_specs specs = { 0 };
	const struct kt_spec *spec = &(struct kt_spec){ 0 };
	struct perf_event_attr attr;
	char name[KT_GENERIC_NAME_MAX];
	struct kt_codec codec;
	PyObject *ids;

	if (!PyArg_ParseTuple(pair, "O&O!", take_attr, &attr, &PyList_Type, &ids))
		return false;
	for (Py_ssize_t i = 0; i < PyList_Size(ids); i++) {
		uint64_t id = PyLong_AsUnsignedLongLong(PyList_GetItem(ids, i));
		uint32_t *number = PyErr_Occurred() ? NULL :
						      kt_map_get(&rings->numbers, id & INT64_MAX);

		if (!number)
			return PyErr_Occurred() ? false : PyErr_NoMemory();
		*number = rings->schema->layouts.count;
	}
	if (attr.type == PERF_TYPE_TRACEPOINT)
		find_tracepoint(&specs, attr.config);
	spec = specs.list.count ? specs.list.at : spec;
	kt_codec_init(&codec, &attr, false);
	kt_generic_name(&attr, name);
	kt_schema_add_live_event(rings->schema, &codec, spec->name ?: name, spec->tracepoint,
				 spec->format, false);
	return true;
}

static bool add_kind(struct rings *rings, const struct py_state *state,
		     const struct ktoll_type *type, PyObject *classes)
{
	PyObject *class = PyDict_GetItemString(classes, type->event ? "sample" : type->name) ?:
				  PyDict_GetItemString(classes, "unknown");

	return py_check_class(state, class) &&
	       py_append(rings->kinds, py_kind_new(state, type, (PyTypeObject *)class));
}

static void clear(struct rings *rings)
{
	kt_vec_each(one, &rings->rings)
		kt_ring_unmap(&one->ring);
	kt_vec_free(&rings->rings);
	kt_map_clear(&rings->numbers);
	kt_schema_release(rings->schema);
	free(rings->scratch);
	rings->scratch = NULL;
	rings->schema = NULL;
	Py_CLEAR(rings->kinds);
}

static PyObject *unmap(struct rings *rings, PyObject *unused)
{
	if (!is_free(rings))
		return NULL;
	clear(rings);
	Py_RETURN_NONE;
}

static bool describe(struct rings *rings, PyObject *events, PyObject *classes)
{
	const struct py_state *state = py_state_of(Py_TYPE((PyObject *)rings));

	rings->numbers = KT_MAP_OF(uint32_t);
	rings->kinds = state ? PyList_New(0) : NULL;
	rings->schema = kt_schema_create();
	rings->scratch = malloc(KT_RECORD_WORDS * sizeof(uint64_t));
	if (!rings->kinds || !rings->schema || !rings->scratch)
		return PyErr_NoMemory();
	for (Py_ssize_t i = 0; i < PyList_Size(events); i++)
		if (!add_event(rings, PyList_GetItem(events, i)))
			return false;
	kt_schema_add_records(rings->schema);
	if (rings->schema->bad)
		return PyErr_NoMemory();
	kt_vec_each(type, &rings->schema->types)
		if (!add_kind(rings, state, *type, classes))
			return false;
	return true;
}

static bool add_ring(struct rings *rings, PyObject *pair, size_t size)
{
	struct cpu_ring one;
	int fd;

	if (!PyArg_ParseTuple(pair, "li", &one.cpu, &fd))
		return false;
	if (!kt_vec_reserve(&rings->rings, rings->rings.count + 1))
		return PyErr_NoMemory();
	if (!kt_ring_map(&one.ring, fd, size))
		return PyErr_SetFromErrno(PyExc_OSError);
	rings->rings.at[rings->rings.count++] = one;
	return true;
}

static PyObject *map(struct rings *rings, PyObject *arguments)
{
	PyObject *events, *places, *classes;
	Py_ssize_t pages;
	bool ok;

	if (!PyArg_ParseTuple(arguments, "O!O!nO!", &PyList_Type, &events, &PyList_Type, &places,
			      &pages, &PyDict_Type, &classes) ||
	    !is_free(rings))
		return NULL;
	if (pages <= 0 || pages > INT32_MAX || pages & (pages - 1))
		return PyErr_Format(PyExc_ValueError, "pages must be a power of two, not %zd",
				    pages);
	clear(rings);
	rings->is_reading = true;
	ok = describe(rings, events, classes);
	for (Py_ssize_t i = 0; ok && i < PyList_Size(places); i++)
		ok = add_ring(rings, PyList_GetItem(places, i), pages * getpagesize());
	rings->is_reading = false;
	if (!ok)
		clear(rings);
	return ok ? Py_NewRef(Py_None) : NULL;
}

static uint32_t number_of(const struct rings *rings, const struct perf_event_header *record)
{
	const char *bytes = (const char *)record;
	const uint32_t *number =
		rings->schema->layouts.count < 2 ?
			NULL :
			kt_map_find(&rings->numbers,
				    kt_load(bytes + (record->type == PERF_RECORD_SAMPLE ?
							     sizeof(*record) :
							     record->size - 8U),
					    8, false));

	return number ? *number : 0;
}

/* NULL with no exception if it is empty. */
static PyObject *take(struct rings *rings, struct kt_ring *ring)
{
	const struct perf_event_header *record;
	struct ktoll_event event;
	PyObject *made;

	if (ring->tail == ring->head)
		kt_ring_begin(ring);
	record = kt_ring_next(ring, rings->scratch);
	if (!record)
		return NULL;
	kt_event_of_record(&event, rings->schema, number_of(rings, record), (const char *)record, 0,
			   NULL);
	made = py_event_new((struct py_kind *)PyList_GetItem(rings->kinds, event.type->id), &event);
	kt_ring_end(ring);
	return made;
}

static bool is_named(PyObject *keywords, Py_ssize_t index, const char *name)
{
	return !PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, index), name);
}

/* The second argument, sample_id_all, means nothing in perf's module either. */
static PyObject *cpu_among(PyObject *const *arguments, Py_ssize_t count, PyObject *keywords)
{
	Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0;
	PyObject *cpu = count ? arguments[0] : NULL;
	bool ok = count + named <= 2;

	for (Py_ssize_t i = 0; ok && i < named; i++)
		if (!cpu && is_named(keywords, i, "cpu"))
			cpu = arguments[count + i];
		else
			ok = is_named(keywords, i, "sample_id_all");
	return ok && cpu ? cpu :
			   PyErr_Format(PyExc_TypeError, "read_on_cpu() takes cpu, and optionally "
							 "sample_id_all");
}

static PyObject *read_on_cpu(struct rings *rings, PyObject *const *arguments, Py_ssize_t count,
			     PyObject *keywords)
{
	PyObject *given = cpu_among(arguments, count, keywords), *event;
	long cpu = given ? PyLong_AsLong(given) : -1;
	size_t all = rings->rings.count, at = rings->last < all ? rings->last : 0;
	bool found = false;

	if ((cpu == -1 && PyErr_Occurred()) || !is_free(rings))
		return NULL;
	/* Only threads that are followed on any CPU have several rings under one number. */
	for (size_t left = all; left && (!found || cpu == -1);
	     left--, at = at + 1 < all ? at + 1 : 0) {
		if (rings->rings.at[at].cpu != cpu)
			continue;
		found = true;
		rings->last = at;
		event = take(rings, &rings->rings.at[at].ring);
		if (event || PyErr_Occurred())
			return event;
	}
	if (found)
		Py_RETURN_NONE;
	return PyErr_Format(PyExc_ValueError,
			    all ? "the list has no ring for CPU %ld" :
				  "the list has no rings; call mmap() first",
			    cpu);
}

static void dealloc(PyObject *self)
{
	clear((struct rings *)self);
	py_free(self);
}

static const PyMethodDef methods[] = {
	{ "read_on_cpu", PY_FUNCTION(read_on_cpu), METH_FASTCALL | METH_KEYWORDS,
	  "The next event in that CPU's ring, or None." },
	{ "_map", PY_FUNCTION(map), METH_VARARGS },
	{ "_unmap", PY_FUNCTION(unmap), METH_NOARGS },
	{ 0 },
};

const PyType_Spec py_rings_spec = {
	"ktoll._core.Rings",
	sizeof(struct rings),
	0,
	Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE,
	(PyType_Slot[]){ { Py_tp_new, PyType_GenericNew },
			 { Py_tp_dealloc, dealloc },
			 { Py_tp_methods, (void *)methods },
			 { 0 } },
};
