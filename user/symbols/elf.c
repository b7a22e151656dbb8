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

	if (object->path[0] != '/' || !object->inode)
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

struct segments {
	GElf_Phdr at[16];
	size_t count;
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

static bool add_symbol(struct kt_symtab *table, const struct segments *code, const GElf_Sym *symbol,
		       const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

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

static bool add_symbols(struct kt_symtab *table, Elf *elf, const struct segments *code)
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

static bool add_twin(struct kt_symtab *table, Elf *elf, const struct segments *code,
		     const char *path)
{
	KT_AUTO_CLOSE int fd = open_regular(path, 0);
	KT_CLEANUP(end_elf) Elf *twin = elf_begin(fd, ELF_C_READ, NULL);
	const void *id, *twin_id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	if (!twin || size <= 0 || dwelf_elf_gnu_build_id(twin, &twin_id) != size ||
	    memcmp(id, twin_id, size) != 0)
		return true;
	return add_symbols(table, twin, code);
}

bool kt_elf_read(struct kt_symtab *table, int fd, const char *path, const char *symfs)
{
	KT_CLEANUP(end_elf) Elf *elf = NULL;
	char twin[2 * PATH_MAX];
	struct segments code;

	elf_version(EV_CURRENT);
	/* Not mapped: a file that shrinks would then end the process. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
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
