#include "symbols/elf.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* Looks before it opens, since the path could by now be a FIFO or a device. `inode` 0 is any. */
static int open_regular(const char *path, uint64_t inode)
{
	KT_AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	char again[32];

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    (inode && status.st_ino != inode))
		return -1;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	return open(again, O_RDONLY | O_CLOEXEC);
}

int kt_elf_open(const struct kt_object *object, uint32_t pid, const struct kt_region *region)
{
	char path[PATH_MAX + 32];
	int fd;

	if (!kt_elf_is_file(object) || !object->inode)
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, region->start,
		 region->end);
	fd = open_regular(path, object->inode);
	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%u/root%s", pid, object->path);
	fd = open_regular(path, object->inode);
	return fd >= 0 ? fd : open_regular(object->path, object->inode);
}

static void end_elf(Elf **elf)
{
	elf_end(*elf);
}

/* Not mapped: a file that shrinks would then end the process. */
static Elf *begin_elf(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

static struct kt_build_id build_id_of(Elf *elf)
{
	const void *id;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	return size > 0 ? kt_build_id_of(id, size) : (struct kt_build_id){ 0 };
}

static bool has_build_id(Elf *elf, const struct kt_build_id *wanted)
{
	struct kt_build_id id = build_id_of(elf);

	return kt_build_id_is_known(wanted) && kt_build_id_equal(&id, wanted);
}

struct kt_build_id kt_elf_build_id(int fd)
{
	KT_CLEANUP(end_elf) Elf *elf = begin_elf(fd);

	return build_id_of(elf);
}

/* An id that the recording does not give fits any file. */
static int open_build(const char *path, const struct kt_build_id *wanted)
{
	int fd = open_regular(path, 0);
	struct kt_build_id id = kt_elf_build_id(fd);

	if (fd < 0 || !kt_build_id_is_known(wanted) || kt_build_id_equal(&id, wanted))
		return fd;
	close(fd);
	return -1;
}

/* A new build often gets the inode of the old one, but then it is younger than the recording. */
static bool is_unchanged(const struct kt_object *object, const struct kt_boot *boot)
{
	struct stat status;

	return object->inode && kt_boot_is_of_this_host(boot) && !stat(object->path, &status) &&
	       status.st_ino == object->inode && (uint64_t)status.st_ctime <= boot->written;
}

int kt_elf_find(const struct kt_object *object, const struct kt_boot *boot, const char *symfs)
{
	char path[2 * PATH_MAX];
	int fd = -1;

	if (!kt_elf_is_file(object))
		return -1;
	if (kt_build_id_is_known(&object->build_id) || is_unchanged(object, boot))
		fd = open_build(object->path, &object->build_id);
	if (fd >= 0 || !symfs)
		return fd;
	snprintf(path, sizeof(path), "%s/%s", symfs, object->path);
	return open_build(path, &object->build_id);
}

struct segments {
	GElf_Phdr at[16];
	size_t count;
	const char *mark; /* A symbol whose address is wanted, or NULL. */
	uint64_t mark_address;
};

static void find_code(Elf *elf, struct segments *code)
{
	GElf_Phdr header;

	code->count = 0;
	for (int i = 0; code->count < KT_COUNT(code->at) && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			code->at[code->count++] = header;
}

static enum kt_symbol_rank rank_of(const GElf_Sym *symbol)
{
	if (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL)
		return KT_SYMBOL_GLOBAL;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? KT_SYMBOL_WEAK : KT_SYMBOL_LOCAL;
}

static bool add_symbol(struct kt_symtab *table, struct segments *code, const GElf_Sym *symbol,
		       const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (code->mark && name && !strcmp(name, code->mark))
		code->mark_address = symbol->st_value;
	/* In a stripped file, a symbol with no size would claim its nameless neighbours. */
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF ||
	    !symbol->st_size || !name || !*name)
		return true;
	for (size_t i = 0; i < code->count; i++) {
		uint64_t inside = symbol->st_value - code->at[i].p_vaddr;

		if (inside < code->at[i].p_filesz)
			return kt_symtab_add(table, code->at[i].p_offset + inside, symbol->st_size,
					     name, rank_of(symbol));
	}
	return true;
}

static bool add_symbols(struct kt_symtab *table, Elf *elf, struct segments *code)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			if (!add_symbol(table, code, &symbol,
					elf_strptr(elf, header.sh_link, symbol.st_name)))
				return false;
	}
	return true;
}

static bool add_twin(struct kt_symtab *table, Elf *elf, struct segments *code, const char *path)
{
	KT_AUTO_CLOSE int fd = open_regular(path, 0);
	KT_CLEANUP(end_elf) Elf *twin = begin_elf(fd);
	struct kt_build_id id = build_id_of(elf);

	return !has_build_id(twin, &id) || add_symbols(table, twin, code);
}

bool kt_elf_read(struct kt_symtab *table, int fd, const char *path, const char *symfs)
{
	KT_CLEANUP(end_elf) Elf *elf = begin_elf(fd);
	char twin[2 * PATH_MAX];
	struct segments code = { 0 };

	if (!elf)
		return true;
	find_code(elf, &code);
	if (!add_symbols(table, elf, &code))
		return false;
	if (symfs) {
		snprintf(twin, sizeof(twin), "%s/%s", symfs, path);
		if (!add_twin(table, elf, &code, twin))
			return false;
	}
	kt_symtab_finish(table);
	return true;
}

bool kt_elf_read_kernel(struct kt_symtab *table, const char *path, const struct kt_boot *boot,
			struct kt_error *error)
{
	KT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	KT_CLEANUP(end_elf) Elf *elf = fd < 0 ? NULL : begin_elf(fd);
	/* One segment that maps each address to itself. */
	struct segments all = { .at = { { .p_filesz = UINT64_MAX } },
				.count = 1,
				.mark = boot->mark };

	if (fd < 0)
		return kt_fail(error, "cannot open %s: %m", path);
	if (elf && !add_symbols(table, elf, &all))
		return kt_no_memory(error);
	if (!table->symbols.count)
		return kt_fail(error,
			       "%s holds no symbols; give an uncompressed vmlinux that is not "
			       "stripped",
			       path);
	if (kt_build_id_is_known(&boot->build_id) && !has_build_id(elf, &boot->build_id))
		return kt_fail(error,
			       "%s is not the kernel that was recorded: the build ids differ",
			       path);
	if (!boot->mark_address || !all.mark_address)
		return kt_fail(error,
			       "the recording does not say where %s was loaded; give that boot's "
			       "/proc/kallsyms with --kallsyms",
			       path);
	kt_vec_each(symbol, &table->symbols)
		symbol->start += boot->mark_address - all.mark_address;
	return true;
}
