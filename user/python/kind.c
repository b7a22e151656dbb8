/* ktoll.EventType. */
#include "python/module.h"

#define KIND(object) ((struct py_kind *)(object))

/* In perf's module a tracepoint's field hides any other attribute, and in ours it is hidden. */
static bool is_attribute(const struct py_kind *kind, const struct ktoll_field *field,
			 PyObject *name)
{
	return (kind->is_perfs && field->home == KT_IN_RAW) ||
	       !PyObject_HasAttr((PyObject *)kind->class, name);
}

static bool add_field(struct py_kind *kind, const struct ktoll_field *field)
{
	PY_AUTO PyObject *index = PyLong_FromSsize_t(field - kind->type->fields.at);
	PY_AUTO PyObject *name = index ? PyUnicode_InternFromString(field->name) : NULL;

	if (!name || ktoll_field_find(kind->type, field->name) != field)
		return name;
	return !PyDict_SetItem(kind->fields, name, index) &&
	       (!is_attribute(kind, field, name) || !PyDict_SetItem(kind->attributes, name, index));
}

PyObject *py_kind_new(const struct py_state *state, const struct ktoll_type *type,
		      PyTypeObject *class)
{
	PY_AUTO PyObject *self = PyType_GenericAlloc(state->kind, 0);
	struct py_kind *kind = KIND(self);

	if (!kind)
		return NULL;
	kt_schema_hold(type->schema);
	kind->type = type;
	kind->class = (PyTypeObject *)Py_NewRef((PyObject *)class);
	kind->is_perfs = class != state->event;
	if (!(kind->title = py_text(type->title)) || !(kind->fields = PyDict_New()) ||
	    !(kind->attributes = PyDict_New()))
		return NULL;
	kt_vec_each(field, &type->fields)
		if (!add_field(kind, field))
			return NULL;
	return Py_NewRef(self);
}

static void dealloc(PyObject *self)
{
	struct py_kind *kind = KIND(self);

	kt_schema_release(kind->type->schema);
	Py_DECREF(kind->class);
	Py_XDECREF(kind->title);
	Py_XDECREF(kind->fields);
	Py_XDECREF(kind->attributes);
	for (int i = 0; i < PY_RECENT; i++)
		Py_XDECREF(kind->recent[i].name);
	py_free(self);
}

static PyObject *get_id(PyObject *self, void *unused)
{
	return PyLong_FromLong(KIND(self)->type->id);
}

static PyObject *get_text(PyObject *self, void *offset)
{
	return py_text(*(const char *const *)((const char *)KIND(self)->type + (size_t)offset));
}

static PyObject *get_fields(PyObject *self, void *unused)
{
	static const char *const kinds[] = {
		[KTOLL_UNSIGNED] = "unsigned", "signed", "float", "string"
	};
	static const char *const forms[] = { [KTOLL_SINGLE] = "", " array", " sequence" };
	PY_AUTO PyObject *fields = PyDict_New();

	kt_vec_each(field, &KIND(self)->type->fields) {
		PY_AUTO PyObject *words = fields ? PyUnicode_FromFormat("%s%s", kinds[field->kind],
									forms[field->form]) :
						   NULL;

		if (!words || PyDict_SetItemString(fields, field->name, words))
			return NULL;
	}
	return Py_XNewRef(fields);
}

static PyObject *repr(PyObject *self)
{
	return PyUnicode_FromFormat("<ktoll.EventType %d %R>", KIND(self)->type->id,
				    KIND(self)->title);
}

#define TEXT(member, doc)                                                                 \
	{                                                                                 \
#member, get_text, NULL, doc, (void *)offsetof(struct ktoll_type, member) \
	}

static const PyGetSetDef attributes[] = {
	{ "id", get_id, NULL, "Its place among its reader's types." },
	TEXT(facility, "A tracepoint's subsystem; otherwise perf or ktoll."),
	TEXT(name, "Its name within the facility."),
	TEXT(title, "What its events give as their name."),
	TEXT(event, "The perf event whose samples these are, or None."),
	{ "fields", get_fields, NULL, "Each field's name, and what it holds." },
	{ 0 },
};

const PyType_Spec py_kind_spec = {
	"ktoll.EventType",
	sizeof(struct py_kind),
	0,
	PY_SEALED,
	(PyType_Slot[]){ { Py_tp_doc, "What some events have in common." },
			 { Py_tp_dealloc, dealloc },
			 { Py_tp_repr, repr },
			 { Py_tp_getset, (void *)attributes },
			 { 0 } },
};
