/* Messages that follow each other read as one, so the profile goes out a piece at a time. */
#include "export/pprof.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "export/pprof.pb-c.h"
#include "view/groups.h"

#define FLUSH_SIZE 65536
#define GZIP_WINDOW (15 + 16)
#define LABELS 6

struct writer {
	FILE *out;
	z_stream gzip;
	struct kt_buffer bytes;
	struct kt_intern texts;
	struct kt_intern objects;
	KT_VEC(uint32_t) columns; /* By event: where its two values are. */
	KT_VEC(int64_t) values;
	KT_VEC(uint64_t) locations;
};

static void writer_deinit(struct writer *writer)
{
	deflateEnd(&writer->gzip);
	kt_buffer_free(&writer->bytes);
	kt_intern_clear(&writer->texts);
	kt_intern_clear(&writer->objects);
	kt_vec_free(&writer->columns);
	kt_vec_free(&writer->values);
	kt_vec_free(&writer->locations);
}

static void flush(struct writer *writer, int how)
{
	unsigned char packed[FLUSH_SIZE];

	writer->gzip.next_in = (unsigned char *)writer->bytes.at;
	writer->gzip.avail_in = writer->bytes.count;
	do {
		writer->gzip.next_out = packed;
		writer->gzip.avail_out = sizeof(packed);
		deflate(&writer->gzip, how);
		fwrite(packed, 1, sizeof(packed) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	writer->bytes.count = 0;
}

static void put(struct writer *writer, Pprof__Profile piece)
{
	char *room;

	piece.base.descriptor = &pprof__profile__descriptor;
	room = kt_buffer_room(&writer->bytes, pprof__profile__get_packed_size(&piece));
	if (room)
		writer->bytes.count += pprof__profile__pack(&piece, (uint8_t *)room);
	if (writer->bytes.count >= FLUSH_SIZE)
		flush(writer, Z_NO_FLUSH);
}

#define PUT_ONE(writer, field, ...)                                                          \
	put(writer, (Pprof__Profile){ .n_##field = 1,                                        \
				      .field = &(__typeof__(*((Pprof__Profile *)0)->field)){ \
					      __VA_ARGS__ } })
#define HEAD(type) PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor)

/* pprof prints names to a terminal as they are. */
static int64_t text_of(struct writer *writer, const char *text)
{
	size_t known = writer->texts.strings.count;
	uint32_t number = kt_intern(&writer->texts, text, strlen(text));
	char printable[KT_TEXT_MAX];

	writer->bytes.bad |= number == KT_NONE;
	if (number == known) {
		kt_text_printable(printable, text, "", KT_NO_LIMIT);
		PUT_ONE(writer, string_table, printable);
	}
	return number;
}

static int64_t put_type(struct writer *writer, const char *name, const char *unit)
{
	Pprof__ValueType type = { HEAD(value_type), text_of(writer, name), text_of(writer, unit) };

	PUT_ONE(writer, sample_type, &type);
	return type.type;
}

/* Tools take the last type unless they heed the default, so the first event's come last. */
static bool put_types(struct writer *writer, const struct kt_result *result)
{
	const struct kt_profile *profile = result->profile;
	const struct kt_sampling *sampling = &profile->options.sampling;
	uint32_t first = kt_profile_first_event(profile), count = 0;
	char name[KT_TEXT_MAX];
	int64_t last = 0;

	if (!kt_vec_reach(&writer->columns, sampling->event_count))
		return false;
	for (uint32_t number = sampling->event_count; number--;) {
		const struct kt_sampled_event *event = &sampling->events[number];
		bool is_time = event->role == KT_ROLE_CLOCK || number == profile->timed_event;

		if (number != first && !kt_profile_total(profile, number).count)
			continue;
		writer->columns.at[number] = 2 * count++;
		snprintf(name, sizeof(name), "%s_samples", event->name);
		put_type(writer, number == first ? "samples" : name, "count");
		last = put_type(writer,
				number == profile->timed_event ? "wall" :
				is_time && number == first     ? "cpu" :
								 event->name,
				is_time ? "nanoseconds" : "count");
	}
	put(writer, (Pprof__Profile){ .duration_nanos = (int64_t)kt_result_duration(result),
				      .default_sample_type = last });
	return kt_vec_reach(&writer->values, 2 * count - 1);
}

/* A site is a location and a function of the same id, and has no address. */
static void put_site(struct writer *writer, uint64_t id, const struct kt_site *site)
{
	size_t known = writer->objects.strings.count;
	uint32_t object = kt_intern(&writer->objects, site->object, strlen(site->object));
	Pprof__Line line = { HEAD(line), id }, *lines = &line;

	writer->bytes.bad |= object == KT_NONE;
	if (object == known)
		PUT_ONE(writer, mapping,
			&(Pprof__Mapping){ HEAD(mapping), object + 1, text_of(writer, site->object),
					   true });
	PUT_ONE(writer, function,
		&(Pprof__Function){ HEAD(function), id, text_of(writer, site->function) });
	PUT_ONE(writer, location, &(Pprof__Location){ HEAD(location), id, object + 1, 1, &lines });
}

/* As a text, since pprof drops a label whose number is 0. NULL if it is not known. */
static const char *digits_of(char out[static 24], uint64_t number)
{
	snprintf(out, 24, "%" PRIu64, number);
	return number == KT_UNKNOWN ? NULL : out;
}

static bool put_sample(struct writer *writer, const struct kt_group *group,
		       const struct kt_grouped *stack)
{
	char cpu[24], pid[24], tid[24];
	const char *const pairs[LABELS][2] = {
		{ "work", group->work },
		{ "cpu", digits_of(cpu, group->cpu) },
		{ "cgroup", group->cgroup_name },
		{ "comm", group->comm },
		{ "pid", digits_of(pid, group->pid) },
		{ "tid", digits_of(tid, group->tid) },
	};
	int64_t *values = writer->values.at + writer->columns.at[group->event_number];
	Pprof__Label labels[LABELS], *list[LABELS];
	size_t count = 0;

	if (!kt_vec_reserve(&writer->locations, stack->depth))
		return false;
	for (uint32_t i = 0; i < stack->depth; i++)
		writer->locations.at[i] = stack->sites[i] + 1;
	for (size_t i = 0; i < LABELS; i++)
		if (pairs[i][1]) {
			labels[i] = (Pprof__Label){ HEAD(label), text_of(writer, pairs[i][0]),
						    text_of(writer, pairs[i][1]) };
			list[count++] = &labels[i];
		}
	values[0] = (int64_t)stack->samples.count;
	values[1] = (int64_t)stack->samples.weight;
	PUT_ONE(writer, sample,
		&(Pprof__Sample){ HEAD(sample), stack->depth, writer->locations.at,
				  writer->values.count, writer->values.at, count, list });
	values[0] = values[1] = 0;
	return true;
}

static void put_comments(struct writer *writer, const struct kt_result *result)
{
	char text[KT_TEXT_MAX];

	for (int i = 0; i < KT_LOSSES; i++)
		if (result->tally->lost[i]) {
			snprintf(text, sizeof(text), "lost %" PRIu64 " (%s)",
				 result->tally->lost[i], kt_loss_name(i));
			PUT_ONE(writer, comment, text_of(writer, text));
		}
	if (result->truncated)
		PUT_ONE(writer, comment, text_of(writer, "the recording is cut short"));
}

bool kt_pprof_print(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(writer_deinit) struct writer writer = { page->out };
	const struct kt_frames *frames = &result->profile->frames;
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups;
	struct kt_grouped stack;

	kt_groups_init(&groups, result, kt_by_every_label(result->catalog), KT_NONE);
	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) ||
	    text_of(&writer, "") || !put_types(&writer, result))
		return false;
	while (kt_groups_next(&groups, &stack))
		if (!put_sample(&writer, kt_group(&groups, stack.group), &stack))
			return false;
	for (uint32_t site = 0; site < frames->sites.strings.count; site++)
		put_site(&writer, site + 1, kt_frames_site(frames, site));
	put_comments(&writer, result);
	flush(&writer, Z_FINISH);
	return !groups.out_of_memory && !writer.bytes.bad;
}
