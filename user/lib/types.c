/* What a program can ask of types and their fields. */
#include "lib/schema.h"

int ktoll_type_id(const struct ktoll_type *type)
{
	return type ? type->id : -1;
}

const char *ktoll_type_facility(const struct ktoll_type *type)
{
	return type ? type->facility : NULL;
}

const char *ktoll_type_name(const struct ktoll_type *type)
{
	return type ? type->name : NULL;
}

const char *ktoll_type_title(const struct ktoll_type *type)
{
	return type ? type->title : NULL;
}

const char *ktoll_type_event(const struct ktoll_type *type)
{
	return type ? type->event : NULL;
}

const struct ktoll_field *ktoll_field_at(const struct ktoll_type *type, size_t index)
{
	return type && index < type->fields.count ? &type->fields.at[index] : NULL;
}

const struct ktoll_field *ktoll_field_find(const struct ktoll_type *type, const char *name)
{
	if (type && name)
		kt_vec_each(field, &type->fields)
			if (!strcmp(field->name, name))
				return field;
	return NULL;
}

const char *ktoll_field_name(const struct ktoll_field *field)
{
	return field ? field->name : NULL;
}

int ktoll_field_kind(const struct ktoll_field *field)
{
	return field ? field->kind : 0;
}

int ktoll_field_form(const struct ktoll_field *field)
{
	return field ? field->form : 0;
}

size_t ktoll_field_width(const struct ktoll_field *field)
{
	return field ? field->width : 0;
}
