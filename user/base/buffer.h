/* Bytes on their way out. When memory runs out the buffer is marked bad, and takes no more. */
#ifndef KT_BASE_BUFFER_H
#define KT_BASE_BUFFER_H

#include "base/cursor.h"
#include "base/vec.h"

/* All zeros is an empty buffer. */
struct kt_buffer {
	char *at;
	size_t count;
	size_t capacity;
	bool bad;
};

static inline void kt_buffer_free(struct kt_buffer *buffer)
{
	kt_vec_free(buffer);
}

static inline struct kt_bytes kt_buffer_bytes(const struct kt_buffer *buffer)
{
	return (struct kt_bytes){ buffer->at, buffer->count };
}

/* Room for that many more, which do not count yet; or NULL. */
static inline char *kt_buffer_room(struct kt_buffer *buffer, size_t size)
{
	buffer->bad |= !kt_vec_reserve(buffer, buffer->count + size + 1);
	return buffer->bad ? NULL : buffer->at + buffer->count;
}

/* NULL adds zeros. */
static inline void kt_buffer_add(struct kt_buffer *buffer, const void *bytes, size_t size)
{
	char *to = kt_buffer_room(buffer, size);

	if (!to)
		return;
	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
	buffer->count += size;
}

static inline void kt_buffer_append(struct kt_buffer *buffer, const struct kt_buffer *more)
{
	kt_buffer_add(buffer, more->at, more->count);
	buffer->bad |= more->bad;
}

static inline void kt_buffer_number(struct kt_buffer *buffer, uint64_t value, size_t size)
{
	kt_buffer_add(buffer, &value, size);
}

static inline void kt_buffer_text(struct kt_buffer *buffer, const char *text)
{
	kt_buffer_add(buffer, text, strlen(text) + 1);
}

static inline void kt_buffer_align(struct kt_buffer *buffer)
{
	kt_buffer_add(buffer, NULL, -buffer->count % 8);
}

#endif
