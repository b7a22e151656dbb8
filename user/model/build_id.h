/* The hash that the linker gave a program or a kernel. */
#ifndef KT_MODEL_BUILD_ID_H
#define KT_MODEL_BUILD_ID_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* perf.data cuts or pads each to this size, and often loses the true one. All zeros is none. */
struct kt_build_id {
	uint8_t bytes[20];
};

static inline struct kt_build_id kt_build_id_of(const void *bytes, size_t size)
{
	struct kt_build_id id = { 0 };

	memcpy(id.bytes, bytes, size < sizeof(id) ? size : sizeof(id));
	return id;
}

static inline bool kt_build_id_equal(const struct kt_build_id *a, const struct kt_build_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool kt_build_id_is_known(const struct kt_build_id *id)
{
	return !kt_build_id_equal(id, &(struct kt_build_id){ 0 });
}

#endif
