/* A file's layout, events and features. In text each has a line; in JSON they are one document. */
#include <errno.h>

#include "view/dump.h"

enum content { OPAQUE, TEXT, TEXTS, NUMBERS_32, NUMBERS_64, PAIRS, BUILD_IDS };

static const struct {
	const char *name;
	enum content content;
} features[KT_FEATURES] = {
	[KT_FEATURE_TRACING_DATA] = { "tracing_data" },
	{ "build_id", BUILD_IDS },
	{ "hostname", TEXT },
	{ "osrelease", TEXT },
	{ "version", TEXT },
	{ "arch", TEXT },
	{ "nrcpus", NUMBERS_32 },
	{ "cpudesc", TEXT },
	{ "cpuid", TEXT },
	{ "total_mem", NUMBERS_64 },
	{ "cmdline", TEXTS },
	{ "event_desc" },
	{ "cpu_topology" },
	{ "numa_topology" },
	{ "branch_stack" },
	{ "pmu_mappings" },
	{ "group_desc" },
	{ "auxtrace" },
	{ "stat" },
	{ "cache" },
	{ "sample_time", NUMBERS_64 },
	{ "mem_topology" },
	{ "clockid", NUMBERS_64 },
	{ "dir_format", NUMBERS_64 },
	{ "bpf_prog_info" },
	{ "bpf_btf" },
	{ "compressed", NUMBERS_32 },
	{ "cpu_pmu_caps" },
	{ "clock_data" },
	{ "hybrid_topology" },
	{ "pmu_caps" },
	[KT_FEATURE_SIMPLEPERF_FILES] = { "simpleperf_file" },
	{ "simpleperf_meta_info", PAIRS },
	{ "simpleperf_debug_unwind" },
	{ "simpleperf_debug_unwind_file" },
	{ "simpleperf_file2" },
	{ "simpleperf_etm_branch_list" },
	{ "simpleperf_init_map" },
	[KT_FEATURE_HIPERF_SYMBOLS] = { "hiperf_files_symbol" },
	{ "hiperf_workload_cmd", TEXT },
	{ "hiperf_record_time", TEXT },
	{ "hiperf_cpu_off", TEXT },
	{ "hiperf_hm_devhost", TEXT },
	{ "hiperf_unistack_table" },
	[KT_FEATURE_KTOLL_INDEX] = { "ktoll_index" },
};

static void begin_entry(struct kt_emit *emit, const char *word)
{
	if (emit->json) {
		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		return;
	}
	kt_emit_end_line(emit);
	kt_emit_begin_line(emit);
	kt_emit_item(emit);
	kt_emit_plain(emit, word);
}

static void end_entry(struct kt_emit *emit)
{
	if (emit->json)
		kt_emit_close(emit, '}');
}

static void emit_named(struct kt_emit *emit, const char *key, const char *text)
{
	kt_emit_key(emit, key);
	kt_emit_text(emit, text, SIZE_MAX);
}

static void emit_event(struct kt_emit *emit, const struct kt_attr *attr)
{
	const struct perf_event_attr *of = &attr->codec.attr;

	begin_entry(emit, "# event");
	emit_named(emit, "name", kt_attr_name(attr));
	kt_emit_pair(emit, "type", of->type);
	kt_emit_key(emit, "config");
	kt_emit_hex(emit, of->config);
	kt_emit_pair(emit, of->freq ? "frequency" : "period", of->sample_period);
	kt_emit_key(emit, "sample_type");
	kt_emit_hex(emit, of->sample_type);
	kt_emit_key(emit, "read_format");
	kt_emit_hex(emit, of->read_format);
	kt_emit_pair(emit, "sample_id_all", of->sample_id_all);
	kt_emit_pair(emit, "exclude_user", of->exclude_user);
	kt_emit_pair(emit, "exclude_kernel", of->exclude_kernel);
	if (of->use_clockid)
		kt_emit_pair(emit, "clockid", (uint32_t)of->clockid);
	kt_emit_pair(emit, "attr_size", attr->stated_size);
	kt_emit_pair(emit, "ids", attr->ids);
	end_entry(emit);
}

static void emit_build_ids(struct kt_emit *emit, const struct kt_file *file)
{
	for (uint32_t i = 0; i < file->build_ids.count; i++) {
		kt_emit_item(emit);
		kt_emit_open(emit, '{');
		emit_named(emit, "path", kt_intern_at(&file->build_id_paths, i));
		kt_emit_key(emit, "id");
		kt_emit_bytes(emit, &file->build_ids.at[i], sizeof(struct kt_build_id));
		kt_emit_close(emit, '}');
	}
}

static void emit_content(struct kt_emit *emit, const struct kt_file *file, struct kt_cursor cursor,
			 enum content content)
{
	kt_emit_key(emit, "value");
	if (content == TEXT) {
		kt_emit_text(emit, kt_cursor_sized_text(&cursor), SIZE_MAX);
		return;
	}
	kt_emit_open(emit, '[');
	if (content == BUILD_IDS)
		emit_build_ids(emit, file);
	for (uint32_t left = content == TEXTS ? kt_cursor_u32(&cursor) : UINT32_MAX;
	     content != BUILD_IDS && left && cursor.left && !cursor.bad; left--) {
		kt_emit_item(emit);
		if (content == TEXTS || content == PAIRS)
			kt_emit_text(emit,
				     content == TEXTS ? kt_cursor_sized_text(&cursor) :
							kt_cursor_text(&cursor),
				     SIZE_MAX);
		else
			kt_emit_number(emit,
				       kt_cursor_number(&cursor, content == NUMBERS_32 ? 4 : 8));
	}
	kt_emit_close(emit, ']');
}

static void emit_feature(struct kt_emit *emit, struct kt_file *file, unsigned int number)
{
	begin_entry(emit, "# feature");
	emit_named(emit, "name", features[number].name ?: "unknown");
	kt_emit_pair(emit, "number", number);
	kt_emit_pair(emit, "size", file->features[number].size);
	if (features[number].content) {
		struct kt_cursor cursor = kt_file_feature(file, number);

		if (cursor.bad)
			emit_named(emit, "unread", strerror(errno));
		else
			emit_content(emit, file, cursor, features[number].content);
	}
	end_entry(emit);
}

static void begin_list(struct kt_emit *emit, const char *key)
{
	if (!emit->json)
		return;
	kt_emit_key(emit, key);
	kt_emit_open(emit, '[');
}

static void end_list(struct kt_emit *emit)
{
	if (emit->json)
		kt_emit_close(emit, ']');
}

void kt_dump_header(struct kt_emit *emit, struct kt_file *file)
{
	kt_emit_begin_line(emit);
	if (emit->json) {
		emit_named(emit, "type", "HEADER");
	} else {
		kt_emit_item(emit);
		kt_emit_plain(emit, "# header");
	}
	emit_named(emit, "layout",
		   *file->data.at[0].name ? "directory" :
		   file->is_pipe	  ? "pipe" :
					    "file");
	emit_named(emit, "byte_order", file->swap ? "big" : "little");
	kt_emit_key(emit, "packed");
	kt_emit_flag(emit, file->is_packed);
	kt_emit_pair(emit, "data_offset", file->data.at[0].start);
	kt_emit_key(emit, "truncated");
	kt_emit_flag(emit, kt_file_cut(file));
	begin_list(emit, "events");
	kt_vec_each(attr, &file->attrs.all)
		emit_event(emit, *attr);
	end_list(emit);
	begin_list(emit, "features");
	for (unsigned int number = 0; number < KT_FEATURES; number++)
		if (file->features[number].present)
			emit_feature(emit, file, number);
	end_list(emit);
	kt_emit_end_line(emit);
}
