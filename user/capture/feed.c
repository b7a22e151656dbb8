#include "capture/feed.h"

#include "perfdata/events.h"

bool kt_feed_record(struct kt_feed *feed, uint32_t lane, const char *bytes,
		    const struct kt_record *record)
{
	struct kt_event event = { .time = record->stamp.time,
				  .cpu = record->stamp.cpu,
				  .type = KT_EVENT_RECORD };
	size_t size = kt_record_size(bytes, false);
	enum kt_made made = KT_MADE_NO_MEMORY;

	if (!feed->whole_records) {
		made = kt_record_event(&feed->codec, record, &event);
	} else if ((event.detail = malloc(size))) {
		memcpy(event.detail, bytes, size);
		made = KT_MADE;
	}
	return made == KT_MADE ? kt_merge_push(feed->merge, lane, &event) : made == KT_MADE_NONE;
}

bool kt_feed_made_up(struct kt_feed *feed, uint32_t lane, const struct kt_record *record)
{
	feed->made.count = 0;
	kt_record_encode(&feed->codec, record, &feed->made);
	return !feed->made.bad && kt_feed_record(feed, lane, feed->made.at, record);
}
