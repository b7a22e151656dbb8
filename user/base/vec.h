/* A growing array. All zeros is an empty one; growth moves the elements. */
#ifndef KT_BASE_VEC_H
#define KT_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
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

static inline size_t kt_count_up_to(const char *items, size_t count, size_t size, size_t member,
				    uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		uint64_t found;

		memcpy(&found, items + middle * size + member, sizeof(found));
		if (found <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* In a vector that is sorted by a 64-bit member: how many have it at `key` or below. */
#define kt_vec_up_to(vec, member, key)                                            \
	kt_count_up_to((const char *)(vec)->at, (vec)->count, sizeof(*(vec)->at), \
		       offsetof(__typeof__(*(vec)->at), member), key)

#define kt_vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)

#endif
