/* An event of the library: a view of bytes that lie elsewhere, until it is copied. */
#ifndef KT_LIB_EVENT_H
#define KT_LIB_EVENT_H

#include "lib/schema.h"
#include "model/tasks.h"

/* All zeros is no event. Texts in the cells are the schema's. */
struct ktoll_event {
	const struct ktoll_type *type;
	uint64_t time;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
	bool is_kept;
	const struct kt_codec *codec; /* NULL unless it is a perf record. */
	const char *record;
	struct kt_bytes raw; /* If there is a record, it is in that. */
	struct kt_bytes cells;
	const char *comm;
	const struct kt_tasks *tasks; /* If not NULL, the comm is to be found there. */
};

void kt_event_describe_slowly(struct ktoll_event *event);

/* A sample has at least its fields of fixed size. `tasks` may be NULL. */
static inline void kt_event_of_record(struct ktoll_event *event, const struct kt_schema *schema,
				      uint32_t number, const char *bytes, uint64_t time,
				      const struct kt_tasks *tasks)
{
	const struct kt_record_layout *layout =
		number < schema->layouts.count ? schema->layouts.at[number] : &schema->other_layout;
	const struct kt_codec *codec = &layout->codec;
	uint32_t type = kt_record_type(bytes, codec->swap);

	*event = (struct ktoll_event){ layout->samples, time,	       -1, -1, -1, .codec = codec,
				       bytes,		.tasks = tasks };
	if (type != PERF_RECORD_SAMPLE || !event->type) {
		event->type = schema->records[type % KT_RECORD_ATTR];
		kt_event_describe_slowly(event);
		return;
	}
	if (codec->cpu_at)
		event->cpu = (int32_t)kt_load(bytes + codec->cpu_at, 4, codec->swap);
	if (codec->pid_at) {
		event->pid = (int32_t)kt_load(bytes + codec->pid_at, 4, codec->swap);
		event->tid = (int32_t)kt_load(bytes + codec->pid_at + 4, 4, codec->swap);
	}
	if (!(codec->attr.sample_type & PERF_SAMPLE_RAW))
		return;
	event->raw = kt_sample_raw(codec, bytes, kt_record_size(bytes, codec->swap));
	if (KT_RARELY(!event->raw.size))
		kt_event_describe_slowly(event);
}

/* As ktoll_get_length(), with the bytes of the elements. */
int kt_event_list(const struct ktoll_event *event, const struct ktoll_field *field,
		  struct kt_bytes *bytes, size_t *length);

/* A copy needs `size` bytes of room, which is aligned to 8. It holds no reference to the schema. */
struct kt_event_extent {
	const char *comm;
	size_t size;
};

struct kt_event_extent kt_event_measure(const struct ktoll_event *event);
void kt_event_copy(struct ktoll_event *copy, const struct ktoll_event *event,
		   struct kt_event_extent extent, char *room);

#endif
