#include "base/vec.h"

#include <string.h>

#include "base/util.h"

bool kt_vec_grow(void *at, size_t *capacity, size_t needed, size_t size)
{
	size_t larger = MAX(MAX(needed, 8), *capacity + *capacity / 2);
	void *elements;

	memcpy(&elements, at, sizeof(elements));
	elements = reallocarray(elements, larger, size);
	if (!elements)
		return false;
	memcpy(at, &elements, sizeof(elements));
	*capacity = larger;
	return true;
}

bool kt_vec_zero_up_to(void *at, size_t *count, size_t *capacity, size_t needed, size_t size)
{
	char *elements;

	if (needed > *capacity && !kt_vec_grow(at, capacity, needed, size))
		return false;
	memcpy(&elements, at, sizeof(elements));
	memset(elements + *count * size, 0, (needed - *count) * size);
	*count = needed;
	return true;
}
