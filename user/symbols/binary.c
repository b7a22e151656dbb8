#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <fnmatch.h>
#include <zlib.h>

#include "symbols/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define ID_PATH_MAX 64

Elf *kt_elf_begin(int fd)
{
	Elf *elf = fd < 0 || !elf_version(EV_CURRENT) ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

/* Returns the id's true size. */
static size_t read_build_id(Elf *elf, struct kt_build_id *id)
{
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	*id = size > 0 ? kt_build_id_of(bytes, size) : (struct kt_build_id){ 0 };
	return MAX(size, 0);
}

struct kt_build_id kt_elf_build_id(Elf *elf)
{
	struct kt_build_id id;

	read_build_id(elf, &id);
	return id;
}

int kt_build_check(int fd, const struct kt_build_id *wanted)
{
	KT_AUTO_ELF Elf *elf = kt_build_id_is_known(wanted) ? kt_elf_begin(fd) : NULL;
	struct kt_build_id id = kt_elf_build_id(elf);

	if (fd < 0 || kt_build_id_equal(&id, wanted))
		return fd;
	close(fd);
	return -1;
}

/* ".build-id/ab/cdef". A size that is not known is that of the id without its padding. */
static void put_id_path(char out[ID_PATH_MAX], const struct kt_build_id *id, size_t size)
{
	if (!size)
		for (size = sizeof(*id); size > 8 && !memcmp(id->bytes + size - 4, "\0\0\0", 4);)
			size -= 4;
	out += sprintf(out, ".build-id/%02x/", id->bytes[0]);
	for (size_t i = 1; i < MIN(size, sizeof(*id)); i++)
		out += sprintf(out, "%02x", id->bytes[i]);
}

#define TRY(root, ...) (fd = fd >= 0 ? fd : kt_build_check(kt_root_open(root, __VA_ARGS__), id))

int kt_build_find(const struct kt_build_id *id, size_t id_size, const char *path, const char *symfs)
{
	const char *home = getenv("HOME");
	char by_id[ID_PATH_MAX];
	int fd = -1;

	if (symfs)
		TRY(KT_OUR_ROOT, "%s/%s", symfs, path);
	if (!kt_build_id_is_known(id))
		return fd;
	put_id_path(by_id, id, id_size);
	if (symfs) {
		TRY(KT_OUR_ROOT, "%s/%s", symfs, basename(path));
		TRY(KT_OUR_ROOT, "%s/%s", symfs, by_id);
	}
	/* perf keeps a copy of each build that it has recorded. */
	if (home)
		TRY(KT_OUR_ROOT, "%s/.debug/%s/%s", home, by_id, *path == '[' ? "vdso" : "elf");
	return fd;
}

/* `prefix` is a folder under the root that stands for /. */
static int find_debug_under(int root, const char *prefix, const struct kt_build_id *id,
			    size_t id_size, const char *path, const char *link)
{
	int folder = (int)(basename(path) - path), fd = -1;
	char by_id[ID_PATH_MAX];

	put_id_path(by_id, id, id_size);
	if (id_size)
		TRY(root, "%s" DEBUG_FOLDER "/%s.debug", prefix, by_id);
	if (id_size && *prefix)
		TRY(root, "%s/%s.debug", prefix, by_id);
	if (!link)
		return fd;
	if (strcmp(link, basename(path)) != 0)
		TRY(root, "%s%.*s%s", prefix, folder, path, link);
	TRY(root, "%s%.*s.debug/%s", prefix, folder, path, link);
	TRY(root, "%s" DEBUG_FOLDER "%.*s%s", prefix, folder, path, link);
	if (*prefix)
		TRY(root, "%s/%s", prefix, link);
	return fd;
}

/* A symbol folder may hold the program as it was before it was stripped. */
static int find_twin(const struct kt_build_id *id, size_t id_size, const char *path,
		     const char *symfs)
{
	int fd = id_size ? kt_build_find(id, id_size, path, symfs) : -1;
	KT_AUTO_ELF Elf *twin = kt_elf_begin(fd);

	if (kt_elf_section(twin, ".symtab"))
		return fd;
	kt_close_at(&fd);
	return -1;
}

void kt_binary_init(struct kt_binary *binary, int fd, const char *path, int root, const char *symfs)
{
	KT_AUTO_ELF Elf *elf = kt_elf_begin(fd);
	const struct kt_build_id *id = &binary->build_id;
	struct stat status;
	const char *link;
	size_t id_size;

	*binary = (struct kt_binary){ .fd = fd, .debug_fd = -1 };
	if (!elf || fstat(fd, &status))
		return;
	binary->modified = status.st_mtim;
	binary->size = status.st_size;
	id_size = read_build_id(elf, &binary->build_id);
	if (kt_elf_section(elf, ".debug_info") && kt_elf_section(elf, ".symtab"))
		return;
	link = dwelf_elf_gnu_debuglink(elf, &binary->debug_sum);
	link = link && !strchr(link, '/') ? link : NULL;
	fd = symfs ? find_debug_under(KT_OUR_ROOT, symfs, id, id_size, path, link) : -1;
	fd = fd < 0 && symfs ? find_twin(id, id_size, path, symfs) : fd;
	fd = fd < 0 ? find_debug_under(root, "", id, id_size, path, link) : fd;
	binary->debug_fd = fd < 0 ? find_debug_under(KT_OUR_ROOT, "", id, id_size, path, link) : fd;
}

void kt_binary_deinit(struct kt_binary *binary)
{
	kt_close_at(&binary->fd);
	kt_close_at(&binary->debug_fd);
}

bool kt_binary_has_changed(const struct kt_binary *binary)
{
	struct stat status;

	return binary->size && !fstat(binary->fd, &status) &&
	       (status.st_size != binary->size ||
		status.st_mtim.tv_sec != binary->modified.tv_sec ||
		status.st_mtim.tv_nsec != binary->modified.tv_nsec);
}

/* A file that was only touched is still the same build. */
Elf *kt_binary_elf(const struct kt_binary *binary)
{
	Elf *elf = kt_elf_begin(binary->fd);
	struct kt_build_id id = kt_elf_build_id(elf);

	if (kt_build_id_equal(&id, &binary->build_id) &&
	    (kt_build_id_is_known(&id) || !kt_binary_has_changed(binary)))
		return elf;
	elf_end(elf);
	return NULL;
}

static uint32_t checksum(int fd)
{
	/* No debug file is larger, and a sparse one could otherwise take hours. */
	const off_t most = 8LL << 30;
	unsigned char bytes[65536];
	uint32_t sum = 0;
	ssize_t got;

	for (off_t at = 0; at < most && (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		sum = crc32(sum, bytes, got);
	return sum;
}

Elf *kt_binary_debug_elf(const struct kt_binary *binary)
{
	Elf *elf = kt_elf_begin(binary->debug_fd);
	struct kt_build_id id = kt_elf_build_id(elf);

	if (!elf || (kt_build_id_is_known(&binary->build_id) ?
			     kt_build_id_equal(&id, &binary->build_id) :
			     checksum(binary->debug_fd) == binary->debug_sum))
		return elf;
	elf_end(elf);
	return NULL;
}

Elf_Scn *kt_elf_next_section(Elf *elf, Elf_Scn *section, const char *pattern)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		const char *found = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS ?
					    elf_strptr(elf, names, header.sh_name) :
					    NULL;

		if (found && !fnmatch(pattern, found, FNM_EXTMATCH))
			return section;
	}
	return NULL;
}

void kt_segments_read(struct kt_segments *code, Elf *elf)
{
	GElf_Phdr header;

	code->count = 0;
	for (int i = 0; code->count < KT_COUNT(code->at) && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			code->at[code->count++] = (struct kt_segment){ header.p_vaddr,
								       header.p_offset,
								       header.p_filesz };
}

uint64_t kt_segments_offset(const struct kt_segments *code, uint64_t address)
{
	for (const struct kt_segment *one = code->at; one < code->at + code->count; one++)
		if (address - one->address < one->size)
			return address - one->address + one->offset;
	return UINT64_MAX;
}

uint64_t kt_segments_address(const struct kt_segments *code, uint64_t offset)
{
	for (const struct kt_segment *one = code->at; one < code->at + code->count; one++)
		if (offset - one->offset < one->size)
			return offset - one->offset + one->address;
	return UINT64_MAX;
}
