/*
 * Profiles a process whose program, perf map or jitdump libFuzzer made up, or parses a list of
 * events. An input's last byte picks which.
 */
#include <sys/mman.h>

#include "analysis/profile.h"
#include "base/unpack.h"
#include "capture/specs.h"

/* tests/fuzz/seeds.py knows these. */
enum { AS_ELF, AS_ARM64_ELF, AS_PERF_MAP, AS_JITDUMP, AS_EVENTS, KINDS };

#define START 0x400000
#define STACK 0x7000000
#define COPY_SIZE 512
/* The seeds' code lies in this much of their files. */
#define CODE_SIZE 0x600

/* libelf forgets the sections that it has read, if damage then makes it read the whole file. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libelf.so";
}

static void map_program(struct kt_profile *profile, int fd, size_t size)
{
	KT_AUTO_FREE struct kt_mapping *mapping = calloc(1, sizeof(*mapping) + 32);

	*mapping = (struct kt_mapping){ .pid = 1, .start = START, .size = size };
	snprintf(mapping->path, 32, "/proc/self/fd/%d", fd);
	kt_profile_event(profile,
			 &(struct kt_event){ .type = KT_EVENT_MAPPING, .mapping = mapping });
}

/* Every register and every word of the stack points into the code or the stack. */
static void sample_at(struct kt_profile *profile, uint64_t mask, uint64_t offset)
{
	KT_AUTO_FREE struct kt_stack_copy *copy = malloc(sizeof(*copy) + COPY_SIZE);
	KT_AUTO_FREE struct kt_sample *sample = malloc(sizeof(*sample) + sizeof(uint64_t));
	const struct kt_machine *machine = kt_machine_of(PERF_SAMPLE_REGS_ABI_64, mask);

	*copy = (struct kt_stack_copy){ PERF_SAMPLE_REGS_ABI_64, mask, .full = true, COPY_SIZE };
	for (size_t i = 0; i < COPY_SIZE / 8; i++) {
		copy->registers[i] = STACK + i % 3 * 16;
		kt_store(copy->bytes + 8 * i,
			 (i + offset) % 3 ? START + (offset * i) % CODE_SIZE : STACK + 8 * i + 32,
			 8, false);
	}
	copy->registers[machine->perf_numbers[machine->pc]] = START + offset;
	*sample = (struct kt_sample){ 1, 1, 1, .copy = copy, .frames = 1 };
	sample->addresses[0] = START + offset;
	kt_profile_event(profile, &(struct kt_event){ .type = KT_EVENT_SAMPLE, .sample = sample });
}

static void profile_program(int fd, size_t size, uint64_t mask)
{
	KT_CLEANUP(kt_catalog_deinit) struct kt_catalog catalog = { .lacks = 0 };
	KT_CLEANUP(kt_profile_deinit) struct kt_profile profile;
	struct kt_kallsyms kallsyms = { .boot = &(struct kt_boot){ 0 } };
	struct kt_profile_options options = { { &(struct kt_sampled_event){ "" }, 1,
						.stacks = true },
					      &(struct kt_filter){ ~0U },
					      &catalog,
					      &kallsyms,
					      &(struct kt_carried){ .whole = false },
					      .symfs = "",
					      .naming = { false, true, true } };

	kt_profile_init(&profile, &options);
	map_program(&profile, fd, size);
	for (uint64_t offset = 0; offset < MIN(size, CODE_SIZE); offset += 7)
		sample_at(&profile, mask, offset);
	if (!kt_frames_name(&profile.frames))
		abort();
}

static void read_jit(int fd, bool is_dump)
{
	KT_CLEANUP(kt_jit_reader_deinit) struct kt_jit_reader reader = { 0 };

	for (int i = 0; i < 2; i++)
		kt_jit_read(&reader, &(struct kt_jit_source){ fd, is_dump, -1 });
	for (size_t i = 0; i < reader.table.functions.count; i++)
		if (!kt_jit_table_find(&reader.table, reader.table.functions.at[i].start, i))
			abort();
}

/* Without privilege, an unknown name is not held against thousands of tracepoints. */
static void parse_events(const char *text)
{
	KT_CLEANUP(kt_specs_deinit) struct kt_specs specs = { 0 };
	bool dropped = !geteuid() && !seteuid(65534);

	kt_specs_parse(&specs, text, &(struct kt_error){ "" });
	if (dropped && seteuid(0))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	KT_AUTO_CLOSE int fd = memfd_create("made-up", MFD_CLOEXEC);
	KT_AUTO_FREE char *text = size ? strndup((const char *)data, MIN(size - 1, 600)) : NULL;
	int kind = size ? data[size - 1] % KINDS : 0;

	if (!text || !kt_write_fully(fd, data, size - 1))
		return 0;
	if (kind <= AS_ARM64_ELF)
		profile_program(fd, size, kind == AS_ELF ? 0xff0fff : 0x1ffffffff);
	else if (kind <= AS_JITDUMP)
		read_jit(fd, kind == AS_JITDUMP);
	else
		parse_events(text);
	return 0;
}
