/* The base of the events of perf's interface. What a record lacks reads as it does in perf. */
#include "python/module.h"

#define EVENT(object) (&((struct py_event *)(object))->event)

enum member { IP, PID, TID, TIME, ADDRESS, ID, STREAM_ID, PERIOD, CPU };

static PyObject *get_decoded(PyObject *self, void *closure)
{
	static const uint64_t bits[] = { PERF_SAMPLE_IP,	PERF_SAMPLE_TID,
					 PERF_SAMPLE_TID,	PERF_SAMPLE_TIME,
					 PERF_SAMPLE_ADDR,	PERF_SAMPLE_IDENTIFIER,
					 PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_PERIOD,
					 PERF_SAMPLE_CPU };
	const struct ktoll_event *event = EVENT(self);
	const struct perf_event_attr *attr = &event->codec->attr;
	enum member member = (uintptr_t)closure;
	struct kt_record record;
	struct kt_error error;
	bool has, is_sample;

	if (!kt_record_decode(event->codec, event->record, &record, &error))
		return PyErr_Format(PyExc_OSError, "%s", error.text);
	has = attr->sample_type & bits[member];
	is_sample = record.type == PERF_RECORD_SAMPLE;
	switch (member) {
	case PID:
	case TID:
		return PyLong_FromLong(
			has ? (int32_t)(member == PID ? record.stamp.pid : record.stamp.tid) : -1);
	case CPU:
		return PyLong_FromUnsignedLong(has ? record.stamp.cpu : UINT32_MAX);
	case IP:
	case ADDRESS:
		return PyLong_FromUnsignedLongLong(!is_sample	? 0 :
						   member == IP ? record.sample.ip :
								  record.sample.addr);
	case PERIOD:
		return PyLong_FromUnsignedLongLong(has && is_sample ? record.sample.period :
								      attr->sample_period);
	default:
		return PyLong_FromUnsignedLongLong(!has		  ? UINT64_MAX :
						   member == TIME ? record.stamp.time :
						   member == ID	  ? record.stamp.identifier :
								    record.stamp.stream_id);
	}
}

/* A sample has these at hand. */
static PyObject *get_stamp(PyObject *self, void *closure)
{
	const struct ktoll_event *event = EVENT(self);
	enum member member = (uintptr_t)closure;

	if (!event->type->event || (member == TIME && !event->codec->time_at))
		return get_decoded(self, closure);
	if (member == TIME)
		return PyLong_FromUnsignedLongLong(
			kt_load(event->record + event->codec->time_at, 8, false));
	return PyLong_FromLong(member == CPU ? (long)(uint32_t)event->cpu :
			       member == PID ? event->pid :
					       event->tid);
}

static PyObject *get_type(PyObject *self, void *unused)
{
	return PyLong_FromUnsignedLong(kt_record_type(EVENT(self)->record, false));
}

static PyObject *get_misc(PyObject *self, void *unused)
{
	return PyLong_FromUnsignedLong(
		kt_load(EVENT(self)->record + offsetof(struct perf_event_header, misc), 2, false));
}

static PyObject *get_kind(PyObject *self, void *unused)
{
	return Py_NewRef((PyObject *)((struct py_event *)self)->kind);
}

#define SAMPLE(name, getter, member)                                 \
	{                                                            \
		"sample_" name, getter, NULL, NULL, (void *)(member) \
	}

static const PyGetSetDef attributes[] = {
	SAMPLE("ip", get_decoded, IP),
	SAMPLE("pid", get_stamp, PID),
	SAMPLE("tid", get_stamp, TID),
	SAMPLE("time", get_stamp, TIME),
	SAMPLE("addr", get_decoded, ADDRESS),
	SAMPLE("id", get_decoded, ID),
	SAMPLE("stream_id", get_decoded, STREAM_ID),
	SAMPLE("period", get_decoded, PERIOD),
	SAMPLE("cpu", get_stamp, CPU),
	{ "type", get_type },
	{ "misc", get_misc },
	{ "_kind", get_kind },
	{ 0 },
};

const PyType_Spec py_record_spec = {
	"ktoll._core.Record",
	offsetof(struct py_event, room),
	1,
	PY_SEALED | Py_TPFLAGS_BASETYPE,
	(PyType_Slot[]){ { Py_tp_dealloc, py_event_dealloc },
			 { Py_tp_getattro, py_event_attribute },
			 { Py_mp_subscript, py_event_item },
			 { Py_tp_getset, (void *)attributes },
			 { 0 } },
};

PyObject *py_record_class(PyObject *module, PyObject *arguments)
{
	const struct py_state *state = PyModule_GetState(module);
	PyType_Spec spec = { .flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
			     .slots = (PyType_Slot[]){ { Py_tp_dealloc, py_event_dealloc },
						       { 0 } } };
	PyObject *base;

	return PyArg_ParseTuple(arguments, "sO", &spec.name, &base) && py_check_class(state, base) ?
		       PyType_FromSpecWithBases(&spec, base) :
		       NULL;
}

bool py_check_class(const struct py_state *state, PyObject *class)
{
	if (class && PyType_Check(class) &&
	    PyType_IsSubtype((PyTypeObject *)class, state->record) &&
	    PyType_GetSlot((PyTypeObject *)class, Py_tp_dealloc) == py_event_dealloc)
		return true;
	PyErr_SetString(PyExc_TypeError, "the classes of events must come from record_class()");
	return false;
}
