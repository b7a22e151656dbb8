/* A growing array. All zeros is an empty one; growth moves the elements. */
#ifndef KT_BASE_VEC_H
#define KT_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define KT_VEC(type)             \
	struct {                 \
		type *at;        \
		size_t count;    \
		size_t capacity; \
	}

bool kt_vec_grow(void *at, size_t *capacity, size_t needed, size_t size);
bool kt_vec_zero_up_to(void *at, size_t *count, size_t *capacity, size_t needed, size_t size);

#define kt_vec_reserve(vec, needed)     \
	((needed) <= (vec)->capacity || \
	 kt_vec_grow(&(vec)->at, &(vec)->capacity, needed, sizeof(__typeof__(*(vec)->at))))

/* False when memory runs out. */
#define kt_vec_push(vec, ...) \
	(kt_vec_reserve(vec, (vec)->count + 1) && ((vec)->at[(vec)->count++] = (__VA_ARGS__), true))

static inline void *kt_vec_element(void *at, size_t *count, size_t *capacity, size_t index,
				   size_t size)
{
	char *elements;

	if (index >= *count && !kt_vec_zero_up_to(at, count, capacity, index + 1, size))
		return NULL;
	memcpy(&elements, at, sizeof(elements));
	return elements + index * size;
}

/* The element at `index`, after adding zeroed ones up to it. NULL when memory runs out. */
#define kt_vec_reach(vec, index)                                                               \
	((__typeof__(*(vec)->at) *)kt_vec_element(&(vec)->at, &(vec)->count, &(vec)->capacity, \
						  index, sizeof(__typeof__(*(vec)->at))))

#define kt_vec_each(item, vec)                                                                  \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; \
	     item++)

#define kt_vec_sort(vec, compare)                                                                 \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof(__typeof__(*(vec)->at)), compare) : \
			(void)0)

#define kt_vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)

#endif
