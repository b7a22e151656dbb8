/* Usage: ktoll-reading FILE. For the benchmark: prints the count of events, and a field's sum. */
#include <inttypes.h>
#include <ktoll/ktoll.h>
#include <stdio.h>

#define MOST_TYPES 256

int main(int argc, char **argv)
{
	struct ktoll_error error;
	struct ktoll *reader = ktoll_open(argc == 2 ? argv[1] : NULL, NULL, &error);
	const struct ktoll_field *fields[MOST_TYPES];
	const struct ktoll_event *event;
	uint64_t count = 0, sum = 0, value;
	int status = KTOLL_ERROR_FAILED;

	for (size_t id = 0; id < MOST_TYPES; id++)
		fields[id] = ktoll_field_find(ktoll_type_at(reader, id), "vec");
	while (reader && !(status = ktoll_next(reader, &event, KTOLL_FOREVER, &error))) {
		int id = ktoll_type_id(ktoll_event_type(event));

		if (!ktoll_get_unsigned(event, fields[id % MOST_TYPES], &value)) {
			sum += value;
			count++;
		}
	}
	if (status < 0)
		fprintf(stderr, "%s\n", error.message);
	printf("%" PRIu64 " %" PRIu64 "\n", count, sum);
	ktoll_free(reader);
	return status < 0;
}
