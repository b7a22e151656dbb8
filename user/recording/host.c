#include "recording/host.h"

#include <sys/utsname.h>

#include "model/tasks.h"

#define ZSTD_KIND 1

void kt_host_describe(struct kt_writer *writer)
{
	struct kt_build_id id = kt_running_build_id();
	struct kt_cpus present = { 0 };
	struct utsname host = { 0 };
	struct kt_error ignored;

	uname(&host);
	kt_cpus_of_host(&present, "present", &ignored);
	kt_writer_text(writer, KT_FEATURE_HOSTNAME, host.nodename);
	kt_writer_text(writer, KT_FEATURE_OSRELEASE, host.release);
	kt_writer_text(writer, KT_FEATURE_ARCH, host.machine);
	kt_buffer_number(&writer->features[KT_FEATURE_NRCPUS], present.end, 4);
	kt_buffer_number(&writer->features[KT_FEATURE_NRCPUS], sysconf(_SC_NPROCESSORS_ONLN), 4);
	kt_writer_build_id(writer, KT_KERNEL_MAP, &id, true);
}

void kt_host_allow_compression(struct kt_writer *writer)
{
	/* Version, kind, level, ratio, and room for what one record unpacks to. */
	static const uint32_t settings[] = { 0, ZSTD_KIND, 1, 1, 2 * (KT_RECORD_MAX + 1) };

	kt_buffer_add(&writer->features[KT_FEATURE_COMPRESSED], settings, sizeof(settings));
}

void kt_host_map_kernel(const struct kt_codec *codec, uint64_t start, uint64_t end,
			struct kt_buffer *records)
{
	struct kt_record record = { PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
				    .stamp.identifier = 1 };

	record.body.pid = KT_KERNEL_PID;
	record.body.address = record.body.offset = start;
	record.body.length = end - start;
	record.body.text = kt_record_text(KT_KERNEL_MAP "_text");
	if (start && end > start)
		kt_record_encode(codec, &record, records);
}
