/* Decodes each record of a file and encodes it again. Prints how many came out the same, of how
 * many. */
#include "base/util.h"
#include "perfdata/file.h"

int main(int argc, char **argv)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer again = { 0 };
	struct kt_error error = { "name a file" };
	struct kt_file *file = argc == 2 ? kt_file_open(argv[1], NULL, &error) : NULL;
	size_t same = 0, all = 0;

	if (!file) {
		puts(error.text);
		return 1;
	}
	kt_vec_each(data, &file->data)
		for (const char *bytes; (bytes = kt_file_next(file, data, &error)); all++) {
			const struct kt_attr *attr = kt_attrs_of(&file->attrs, bytes);
			struct kt_record record;

			if (!attr || !kt_record_decode(&attr->codec, bytes, &record, &error))
				continue;
			again.count = 0;
			kt_record_encode(&attr->codec, &record, &again);
			same += again.at && again.count == kt_record_size(bytes, file->swap) &&
				!memcmp(again.at, bytes, again.count);
		}
	printf("%zu %zu\n", same, all);
	kt_file_close(file);
	return 0;
}
