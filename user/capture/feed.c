#include "capture/feed.h"

#include "capture/stream.h"
#include "perfdata/events.h"

void kt_feed_deinit(struct kt_feed *feed)
{
	kt_unwinding_destroy(feed->unwinding);
	kt_vec_free(&feed->layouts);
	kt_buffer_free(&feed->made);
	kt_buffer_free(&feed->unwound);
}

static bool deliver(struct kt_feed *feed, const struct kt_record *record)
{
	uint32_t number = record->stamp.identifier - 1;
	const struct kt_codec *codec = &feed->layouts.at[number].given;
	struct kt_event event = { .cpu = MIN(record->stamp.cpu, KT_NO_CPU),
				  .type = KT_EVENT_RECORD };
	enum kt_made made = KT_MADE_NO_MEMORY;

	if (feed->whole_records) {
		feed->made.count = 0;
		kt_record_encode(codec, record, &feed->made);
		event.detail = feed->made.bad ? NULL : malloc(feed->made.count);
		if (event.detail) {
			memcpy(event.detail, feed->made.at, feed->made.count);
			made = KT_MADE;
		}
	} else {
		made = kt_record_event(codec, record, &event);
	}
	if (made != KT_MADE)
		return made == KT_MADE_NONE;
	if (event.type == KT_EVENT_SAMPLE)
		((struct kt_sample *)event.detail)->event = number;
	event.time = record->stamp.time ? record->stamp.time - feed->shift : 0;
	return kt_merge_push(feed->merge,
			     event.time && event.cpu != KT_NO_CPU ?
				     kt_lane(event.cpu, KT_LANE_SAMPLES) :
				     KT_LANE_PAST,
			     &event);
}

bool kt_feed_record(struct kt_feed *feed, struct kt_record *record)
{
	record->stamp.identifier = record->stamp.identifier ?: 1;
	return feed->unwinding ? kt_unwinding_add(feed->unwinding, record) : deliver(feed, record);
}

bool kt_feed_advance(struct kt_feed *feed, uint64_t drained, uint64_t *complete)
{
	struct kt_buffer *unwound = &feed->unwound;
	uint64_t reached;

	if (!feed->unwinding)
		return true;
	if (!kt_unwinding_exchange(feed->unwinding,
				   drained == UINT64_MAX ? drained : drained + feed->shift, unwound,
				   &reached))
		return false;
	for (size_t at = 0; at < unwound->count; at += kt_record_size(unwound->at + at, false)) {
		const char *bytes = unwound->at + at;
		struct kt_record record;
		struct kt_error ignored;

		if (!kt_record_decode(&feed->layouts.at[kt_record_number(bytes)].given, bytes,
				      &record, &ignored) ||
		    !deliver(feed, &record))
			return false;
	}
	if (reached != UINT64_MAX)
		*complete = MIN(*complete, reached ? reached - feed->shift : 0);
	return true;
}
