/* Makes and ends readers, and tells about them. */
#include "lib/reader.h"

#define ALL_WANTS (2 * KTOLL_STATS - 1)
#define ALL_CLASSES (KT_BIT(KT_CLASSES) - 1)
#define FIRST_OPTIONS_SIZE (offsetof(struct ktoll_options, reserved) + sizeof(uint32_t))
#define OPTIONS_SIZE_MAX 4096

_Static_assert(KTOLL_CLASS_IRQ == KT_BIT(KT_CLASS_IRQ) &&
		       KTOLL_CLASS_SOFTIRQ == KT_BIT(KT_CLASS_SOFTIRQ) &&
		       KTOLL_CLASS_TASKLET == KT_BIT(KT_CLASS_TASKLET) &&
		       KTOLL_CLASS_WORKQUEUE == KT_BIT(KT_CLASS_WORKQUEUE) &&
		       KTOLL_CLASS_SCHED == KT_BIT(KT_CLASS_SCHED),
	       "classes have the same bits");

const char *ktoll_version(void)
{
	return KTOLL_VERSION;
}

const char *ktoll_status_text(int status)
{
	switch ((enum ktoll_status)status) {
	case KTOLL_OK:
		return "done";
	case KTOLL_END:
		return "there are no more events";
	case KTOLL_AGAIN:
		return "there is no event yet";
	case KTOLL_ERROR_FAILED:
		return "the reading failed";
	case KTOLL_ERROR_USAGE:
		return "an argument is NULL or not allowed";
	case KTOLL_ERROR_CLOSED:
		return "the reader is closed";
	case KTOLL_ERROR_FIELD:
		return "the event's type has no such field";
	case KTOLL_ERROR_TYPE:
		return "the field is of another kind or form";
	case KTOLL_ERROR_RANGE:
		return "the value or the index is out of range";
	case KTOLL_ERROR_UNKNOWN:
		return "the value is not known";
	case KTOLL_ERROR_DAMAGED:
		return "the event is too short for the field";
	}
	return "no such status";
}

/* A newer program's options are longer, and are fine while it uses none of the new ones. */
static bool copy_options(struct ktoll_options *options, const struct ktoll_options *given,
			 struct kt_error *error)
{
	*options = (struct ktoll_options){ 0 };
	if (!given)
		return true;
	if (given->size < FIRST_OPTIONS_SIZE || given->size > OPTIONS_SIZE_MAX)
		return kt_fail(error,
			       "the options' size is %zu; set it to sizeof(struct ktoll_options)",
			       given->size);
	memcpy(options, given, MIN(given->size, sizeof(*options)));
	for (size_t at = offsetof(struct ktoll_options, reserved); at < given->size; at++)
		if (((const char *)given)[at])
			return kt_fail(error,
				       "libktoll " KTOLL_VERSION " does not know the option at "
				       "byte %zu",
				       at);
	if (options->wants > ALL_WANTS || options->classes > ALL_CLASSES ||
	    options->call_graph > KTOLL_CALL_GRAPH_DWARF)
		return kt_fail(error, "wants, classes or call_graph has a value that "
				      "libktoll " KTOLL_VERSION " does not know");
	return true;
}

static bool is_for_live(const struct ktoll_options *options)
{
	return options->events || options->duration_ns || options->period || options->ring_bytes ||
	       options->hz || options->pid || options->call_graph;
}

static const char *own_path(struct ktoll *reader, const char *path)
{
	const char *copy = path ? kt_intern_text(&reader->schema->catalog.texts, path) : NULL;

	reader->schema->bad |= path && !copy;
	return copy;
}

static bool take_options(struct ktoll *reader, const struct ktoll_options *options, bool live,
			 struct kt_error *error)
{
	if (!live && is_for_live(options))
		return kt_fail(error, "events, a duration, a rate, a ring's size, a pid and a call "
				      "graph are only for a live reader");
	reader->wants = options->wants ?:
					 KTOLL_RECORDS |
					(options->classes || !(options->events || options->pid) ?
						 KTOLL_EDGES :
						 0);
	if (reader->wants == KTOLL_STACKS)
		return kt_fail(error, "stacks come with records or with statistics; ask for one of "
				      "those too");
	reader->filter.classes = options->classes ?: ALL_CLASSES;
	if (options->cpus && !kt_cpus_parse(&reader->filter.cpus, options->cpus, error))
		return false;
	reader->sample_filter = (struct kt_filter){ ALL_CLASSES, reader->filter.cpus };
	reader->kallsyms.copy = own_path(reader, options->kallsyms);
	reader->symfs = own_path(reader, options->symfs);
	return true;
}

/* `path` is NULL for a live one. */
static struct ktoll *create(const char *path, const struct ktoll_options *given,
			    struct ktoll_error *error)
{
	struct ktoll *reader = calloc(1, sizeof(*reader));
	struct ktoll_options options;
	struct ktoll_error ignored;
	struct kt_error cause;

	error = error ?: &ignored;
	if (reader) {
		reader->schema = kt_schema_create();
		reader->fd = -1;
		kt_tally_init(&reader->tally);
	}
	if (!reader || !reader->schema)
		kt_refuse(error, KTOLL_ERROR_FAILED, "out of memory");
	else if (!copy_options(&options, given, &cause) ||
		 !take_options(reader, &options, !path, &cause))
		kt_refuse(error, KTOLL_ERROR_USAGE, cause.text);
	else if (path ? kt_reader_open_file(reader, path, &options, error) :
			kt_reader_open_live(reader, &options, error))
		return reader;
	ktoll_free(reader);
	return NULL;
}

struct ktoll *ktoll_open(const char *path, const struct ktoll_options *options,
			 struct ktoll_error *error)
{
	if (path)
		return create(path, options, error);
	kt_refuse(error, KTOLL_ERROR_USAGE, "the path is NULL");
	return NULL;
}

struct ktoll *ktoll_live(const struct ktoll_options *options, struct ktoll_error *error)
{
	return create(NULL, options, error);
}

static void count_losses(struct ktoll *reader)
{
	if (reader->origin && reader->origin->count_losses && !*reader->failure.text &&
	    !reader->origin->count_losses(reader))
		(void)kt_no_memory(&reader->failure);
}

void ktoll_close(struct ktoll *reader)
{
	if (!reader || !reader->origin)
		return;
	count_losses(reader);
	kt_stages_deinit(reader);
	reader->origin->destroy(reader);
	reader->origin = NULL;
	reader->fd = -1;
	kt_kallsyms_deinit(&reader->kallsyms);
}

void ktoll_free(struct ktoll *reader)
{
	if (!reader)
		return;
	ktoll_close(reader);
	kt_filter_deinit(&reader->filter);
	kt_schema_release(reader->schema);
	free(reader);
}

int ktoll_fd(const struct ktoll *reader)
{
	return reader ? reader->fd : -1;
}

const char *ktoll_host(const struct ktoll *reader)
{
	return reader ? reader->schema->host : NULL;
}

const char *ktoll_note(const struct ktoll *reader, size_t index)
{
	const struct kt_intern *notes = reader ? &reader->schema->catalog.notes : NULL;

	return notes && index < notes->strings.count ? kt_intern_at(notes, index) : NULL;
}

const char *ktoll_loss_cause(size_t index)
{
	return index < KT_LOSSES ? kt_loss_name(index) : NULL;
}

uint64_t kt_lost_by(const uint64_t lost[KT_LOSSES], const char *cause)
{
	uint64_t sum = 0;

	for (int i = 0; i < KT_LOSSES; i++)
		sum += !cause || !strcmp(cause, kt_loss_name(i)) ? lost[i] : 0;
	return sum;
}

uint64_t ktoll_lost(struct ktoll *reader, const char *cause)
{
	if (!reader)
		return 0;
	count_losses(reader);
	return kt_lost_by(reader->lost, cause) + kt_lost_by(reader->tally.lost, cause);
}

int ktoll_truncated(const struct ktoll *reader)
{
	return reader && reader->truncated;
}

const struct ktoll_type *ktoll_type_at(const struct ktoll *reader, size_t id)
{
	return reader && id < reader->schema->listed ? reader->schema->types.at[id] : NULL;
}

const struct ktoll_type *ktoll_type_find(const struct ktoll *reader, const char *name)
{
	const struct ktoll_type *type;

	for (size_t id = 0; name && (type = ktoll_type_at(reader, id)); id++)
		if (!strcmp(type->title, name) || (type->event && !strcmp(type->event, name)))
			return type;
	return NULL;
}
