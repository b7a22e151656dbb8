#include "recording/excerpt.h"

bool kt_reel_advance(struct kt_reel *reel)
{
	struct kt_chunk *chunk = reel->first;

	reel->first = chunk->next;
	reel->chunks_gone++;
	reel->bytes_gone += kt_chunk_size(chunk);
	return kt_trail_add(&reel->trail, chunk);
}

static struct kt_chunk *after(const struct kt_excerpt *excerpt, const struct kt_chunk *chunk)
{
	return chunk == excerpt->last ? NULL : chunk->next;
}

static void add_notes(const struct kt_excerpt *excerpt, struct kt_buffer *items)
{
	char text[KT_FIRING_TEXT_MAX + 16];

	kt_vec_each(firing, &excerpt->firings) {
		snprintf(text, sizeof(text), "set off by %s", firing->text);
		kt_item_write(items, &(struct kt_item){ KT_ITEM_NOTE, text });
	}
	if (excerpt->why_short)
		kt_item_write(items, &(struct kt_item){ KT_ITEM_NOTE, excerpt->why_short });
}

/*
 * Later files may need the chunk as it is, so the scribe gets a likeness. Its link is left out, as
 * the recorder may be setting that.
 */
static bool write_chunk(struct kt_scribe *scribe, const struct kt_trail *trail,
			const struct kt_chunk *chunk, bool is_last)
{
	struct kt_chunk likeness = { 0 };
	size_t start = offsetof(struct kt_chunk, start);
	bool written;

	memcpy((char *)&likeness + start, (const char *)chunk + start, sizeof(likeness) - start);
	likeness.samples = (struct kt_buffer){ 0 };
	kt_trail_rebase(trail, &chunk->samples, &likeness.samples);
	if (!is_last)
		likeness.leavings.ending.count = 0;
	written = kt_scribe_write(scribe, &likeness);
	kt_buffer_free(&likeness.samples);
	return written;
}

/* `*fitted` is how many of the reel's chunks are in the file. */
static bool attempt(struct kt_scribe *scribe, const struct kt_excerpt *excerpt,
		    struct kt_reel *reel, size_t *fitted, struct kt_error *error)
{
	struct kt_chunk *base = kt_trail_base(&reel->trail, reel->first);

	if (!base)
		return kt_no_memory(error);
	add_notes(excerpt, &base->names);
	kt_scribe_write(scribe, base);
	kt_chunk_destroy(base);
	*fitted = 0;
	for (const struct kt_chunk *chunk = reel->first;
	     chunk && write_chunk(scribe, &reel->trail, chunk, chunk == excerpt->last);
	     chunk = after(excerpt, chunk))
		++*fitted;
	return true;
}

/* How many chunks to leave out at the start of a file in which not all have fitted. */
static size_t surplus(const struct kt_excerpt *excerpt, const struct kt_reel *reel, size_t fitted)
{
	size_t all = 0, before = 0;

	for (const struct kt_chunk *chunk = reel->first; chunk; chunk = after(excerpt, chunk)) {
		all++;
		before += chunk->time < excerpt->firings.at->time && chunk != excerpt->last;
	}
	return MIN(all - fitted, kt_elapsed(fitted / 2, before));
}

static void subtract(struct kt_totals *totals, const struct kt_totals *earlier)
{
	for (int cause = 0; cause < KT_LOSSES; cause++)
		totals->lost[cause] -= earlier->lost[cause];
	totals->marks.cut -= earlier->marks.cut;
	totals->marks.broken -= earlier->marks.broken;
}

static bool finish(struct kt_scribe *scribe, struct kt_excerpt *excerpt, const struct kt_reel *reel,
		   size_t fitted, struct kt_error *error)
{
	/* A file with just the base would show nothing. */
	if (!fitted)
		scribe->time = 0;
	if (!kt_scribe_finish(scribe, &excerpt->recorded, error))
		return false;
	if (reel->trail.latest)
		subtract(&excerpt->recorded.totals, &reel->trail.latest->totals);
	return kt_output_publish_numbered(&scribe->writer.output, &excerpt->number, error);
}

bool kt_excerpt_write(struct kt_excerpt *excerpt, struct kt_reel *reel, struct kt_heading *heading,
		      struct kt_error *error)
{
	for (;;) {
		KT_CLEANUP(kt_scribe_deinit) struct kt_scribe scribe = { 0 };
		size_t fitted, left_out = 0;

		if (!kt_scribe_open(&scribe, heading, error) || !kt_scribe_begin(&scribe, error) ||
		    !attempt(&scribe, excerpt, reel, &fitted, error))
			return false;
		if (scribe.stop == KT_STOP_SIZE_LIMIT || scribe.stop == KT_STOP_DISK)
			left_out = surplus(excerpt, reel, fitted);
		if (!left_out)
			return finish(&scribe, excerpt, reel, fitted, error);
		excerpt->why_short = scribe.stop == KT_STOP_DISK ? "the start is left out, as the "
								   "disk was nearly full" :
								   "the start is left out, to keep "
								   "within --max-size";
		while (left_out--)
			if (!kt_reel_advance(reel))
				return kt_no_memory(error);
	}
}
