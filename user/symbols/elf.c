#include "symbols/elf.h"

#include <fcntl.h>
#include <lzma.h>

#include "base/buffer.h"
#include "symbols/plt.h"

#define DEBUGDATA_MAX (256UL * 1024 * 1024)

struct reading {
	struct kt_symtab *table;
	struct kt_segments code;
	const char *mark; /* A symbol whose address is wanted, or NULL. */
	uint64_t mark_address;
};

static enum kt_symbol_rank rank_of(const GElf_Sym *symbol)
{
	if (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL)
		return KT_SYMBOL_GLOBAL;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? KT_SYMBOL_WEAK : KT_SYMBOL_LOCAL;
}

/* Assembly often states no size. Such a function ends at the next, or with its section. */
static uint64_t room_of(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
	    symbol->st_value - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - symbol->st_value;
}

static bool add_section(struct reading *reading, Elf *elf, Elf_Scn *section,
			const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		bool is_function = (type == STT_FUNC || type == STT_GNU_IFUNC) &&
				   symbol.st_shndx != SHN_UNDEF;
		const char *name = is_function || reading->mark ?
					   elf_strptr(elf, header->sh_link, symbol.st_name) :
					   NULL;
		uint64_t offset = kt_segments_offset(&reading->code, symbol.st_value);

		if (reading->mark && name && !strcmp(name, reading->mark))
			reading->mark_address = symbol.st_value;
		if (!is_function || !name || !*name || offset == UINT64_MAX)
			continue;
		/* In a stripped file, a symbol with no size would claim its nameless neighbours. */
		if (!symbol.st_size && header->sh_type == SHT_SYMTAB)
			symbol.st_size = room_of(elf, &symbol);
		if (symbol.st_size &&
		    !kt_symtab_add(reading->table, offset, symbol.st_size, name, rank_of(&symbol)))
			return false;
	}
	return true;
}

static bool add_symbols(struct reading *reading, Elf *elf)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    !add_section(reading, elf, section, &header))
			return false;
	}
	return true;
}

/* The section is a second ELF file, packed with xz, with the symbols that dynsym lacks. */
static bool add_debugdata(struct reading *reading, Elf *elf)
{
	Elf_Data *data = elf_rawdata(kt_elf_section(elf, ".gnu_debugdata"), NULL);
	KT_CLEANUP(kt_buffer_free) struct kt_buffer image = { 0 };
	KT_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	KT_AUTO_ELF Elf *inner = NULL;
	lzma_ret result;

	if (!data || !data->d_buf)
		return true;
	result = lzma_stream_decoder(&stream, DEBUGDATA_MAX, 0);
	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	while (result == LZMA_OK && image.count < DEBUGDATA_MAX) {
		stream.avail_out = image.count + 4096;
		stream.next_out = (uint8_t *)kt_buffer_room(&image, stream.avail_out);
		if (!stream.next_out)
			return false;
		result = lzma_code(&stream, LZMA_FINISH);
		image.count = stream.total_out;
	}
	inner = result == LZMA_STREAM_END ? elf_memory(image.at, image.count) : NULL;
	return add_symbols(reading, inner);
}

bool kt_elf_read(struct kt_symtab *table, const struct kt_binary *binary)
{
	KT_AUTO_ELF Elf *elf = kt_binary_elf(binary);
	KT_AUTO_ELF Elf *debug = elf ? kt_binary_debug_elf(binary) : NULL;
	struct reading reading = { table };

	if (!elf)
		return true;
	kt_segments_read(&reading.code, elf);
	if (!add_symbols(&reading, elf) || !kt_plt_read(table, elf) ||
	    !(debug ? add_symbols(&reading, debug) : add_debugdata(&reading, elf)))
		return false;
	kt_symtab_finish(table);
	return true;
}

bool kt_elf_read_kernel(struct kt_symtab *table, const char *path, const struct kt_boot *boot,
			struct kt_error *error)
{
	KT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	KT_AUTO_ELF Elf *elf = kt_elf_begin(fd);
	/* One segment that maps each address to itself. */
	struct reading all = { table, { { { .size = UINT64_MAX } }, 1 }, boot->mark };
	struct kt_build_id id;

	if (fd < 0)
		return kt_fail(error, "cannot open %s: %m", path);
	if (!add_symbols(&all, elf))
		return kt_no_memory(error);
	if (!table->symbols.count)
		return kt_fail(error,
			       "%s holds no symbols; give an uncompressed vmlinux that is not "
			       "stripped",
			       path);
	id = kt_elf_build_id(elf);
	if (kt_build_id_is_known(&boot->build_id) && !kt_build_id_equal(&id, &boot->build_id))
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
