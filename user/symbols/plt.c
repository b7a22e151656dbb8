#include "symbols/plt.h"

#include "base/cursor.h"
#include "base/map.h"
#include "symbols/binary.h"

#define STUB_SIZE 16

/* From the address of each slot that the loader fills, to the name of its function. */
static bool read_slots(struct kt_map *slots, Elf *elf, Elf_Scn *section)
{
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols;
	GElf_Shdr header, of_symbols;
	GElf_Rela relocation;

	if (!relocations || !gelf_getshdr(section, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &of_symbols))
		return true;
	symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	for (int i = 0; symbols && gelf_getrela(relocations, i, &relocation); i++) {
		const char **name;
		GElf_Sym symbol;

		if (!GELF_R_SYM(relocation.r_info) || relocation.r_offset == UINT64_MAX ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		name = kt_map_get(slots, relocation.r_offset);
		if (!name)
			return false;
		*name = elf_strptr(elf, of_symbols.sh_link, symbol.st_name);
	}
	return true;
}

/* The slot that the stub at `address` jumps through, or 0. */
static uint64_t slot_of(int machine, const char *stub, uint64_t address)
{
	if (machine == EM_X86_64) {
		/* jmp *SLOT(%rip), perhaps after endbr64 and other set-up. */
		const char *jump = memmem(stub, STUB_SIZE - 4, "\xff\x25", 2);

		return jump ? address + (jump - stub) + 6 +
				       kt_signed(kt_load(jump + 2, 4, false), 4) :
			      0;
	}
	if (machine == EM_AARCH64) {
		/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
		uint64_t adrp = kt_load(stub, 4, false), ldr = kt_load(stub + 4, 4, false);
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

		if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211)
			return (address & ~0xfffULL) + ((int64_t)(pages << 43) >> 31) +
			       (ldr >> 10 & 0xfff) * 8;
	}
	return 0;
}

static bool add_stubs(struct kt_symtab *table, const struct kt_map *slots, int machine,
		      Elf_Scn *section)
{
	Elf_Data *code = elf_rawdata(section, NULL);
	GElf_Shdr header;

	if (!code || !code->d_buf || !gelf_getshdr(section, &header))
		return true;
	for (size_t at = 0; at + STUB_SIZE <= code->d_size; at += STUB_SIZE) {
		uint64_t slot =
			slot_of(machine, (const char *)code->d_buf + at, header.sh_addr + at);
		const char **function = slot + 1 > 1 ? kt_map_find(slots, slot) : NULL;
		char name[2048];

		if (!function || !*function)
			continue;
		snprintf(name, sizeof(name), "%.2000s@plt", *function);
		if (!kt_symtab_add(table, header.sh_offset + at, STUB_SIZE, name, KT_SYMBOL_LOCAL))
			return false;
	}
	return true;
}

bool kt_plt_read(struct kt_symtab *table, Elf *elf)
{
	KT_CLEANUP(kt_map_clear) struct kt_map slots = KT_MAP_OF(const char *);
	GElf_Ehdr header;

	return !gelf_getehdr(elf, &header) ||
	       (read_slots(&slots, elf, kt_elf_section(elf, ".rela.plt")) &&
		add_stubs(table, &slots, header.e_machine, kt_elf_section(elf, ".plt")) &&
		add_stubs(table, &slots, header.e_machine, kt_elf_section(elf, ".plt.sec")));
}
