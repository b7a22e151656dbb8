#include "symbols/cfi.h"

#include <dwarf.h>

/* The code at a program's entry has no caller, and often does not say so. */
#define ENTRY_SIZE 64

void kt_cfi_init(struct kt_cfi *cfi, const struct kt_binary *binary,
		 const struct kt_machine *machine)
{
	GElf_Ehdr header;

	*cfi = (struct kt_cfi){ machine, *binary, .elf = kt_binary_elf(binary),
				.by_offset = KT_MAP_OF(struct kt_rule *) };
	if (!gelf_getehdr(cfi->elf, &header) || header.e_machine != machine->elf_machine)
		return;
	kt_segments_read(&cfi->code, cfi->elf);
	cfi->entry = header.e_entry;
	cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
}

void kt_cfi_deinit(struct kt_cfi *cfi)
{
	kt_vec_each(rule, &cfi->rules.strings)
		free(((struct kt_rule *)rule->bytes)->frame);
	kt_intern_clear(&cfi->rules);
	kt_map_clear(&cfi->by_offset);
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	elf_end(cfi->debug_elf);
	elf_end(cfi->elf);
}

/* libdw reads all debug sections to get at this one, so it waits until it is needed. */
static Dwarf_CFI *debug_frame(struct kt_cfi *cfi)
{
	if (!cfi->tried_debug_frame) {
		Elf *elf = cfi->elf;

		cfi->tried_debug_frame = true;
		if (!kt_elf_section(elf, ".debug_frame"))
			elf = cfi->debug_elf = kt_binary_debug_elf(&cfi->binary);
		if (kt_elf_section(elf, ".debug_frame"))
			cfi->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	}
	return cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
}

static Dwarf_Frame *find_frame(struct kt_cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return frame;
	return dwarf_cfi_addrframe(debug_frame(cfi), address, &frame) ? NULL : frame;
}

enum kt_whereabouts kt_cfi_register(Dwarf_Frame *frame, int number, Dwarf_Op room[3],
				    Dwarf_Op **ops, size_t *count)
{
	if (dwarf_frame_register(frame, number, room, ops, count))
		return KT_UNDEFINED;
	if (*count)
		return KT_COMPUTED;
	return *ops ? KT_UNDEFINED : KT_UNCHANGED;
}

/* The offset is that of a sampled instruction, or lies just before a return address. */
static bool is_signal_return(const struct kt_cfi *cfi, uint64_t offset)
{
	const struct kt_machine *machine = cfi->machine;
	size_t size = machine->signal_return_size;
	char code[32];

	return offset >= size &&
	       pread(cfi->binary.fd, code, 2 * size, (off_t)(offset + 1 - size)) ==
		       (ssize_t)(2 * size) &&
	       memmem(code, 2 * size, machine->signal_return, size);
}

static bool is_small(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

/* Its frame pointer then points to the caller's, with the return address above that. */
static bool keeps_frame_pointer(const struct kt_machine *machine, const struct kt_rule *rule)
{
	int64_t fp = 0, link = 0;

	for (const struct kt_saved *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		fp = saved->number == machine->fp ? saved->offset : fp;
		link = saved->number == machine->link ? saved->offset : link;
	}
	/* On arm64, the CFA stays relative to sp all the same. */
	return fp && link == fp + 8 &&
	       (rule->base == machine->fp ? rule->offset == -fp : machine->link != machine->pc);
}

static enum kt_rule_kind simplify(const struct kt_machine *machine, Dwarf_Frame *frame,
				  struct kt_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return KT_RULE_NONE;
	if (dwarf_frame_info(frame, NULL, NULL, NULL) != machine->link)
		return KT_RULE_GENERAL;
	if (kt_cfi_register(frame, machine->link, room, &(Dwarf_Op *){ 0 }, &(size_t){ 0 }) ==
	    KT_UNDEFINED)
		return KT_RULE_OUTERMOST;
	if (count != 1 || ops->atom != DW_OP_bregx || ops->number >= machine->registers)
		return KT_RULE_GENERAL;
	rule->base = ops->number;
	rule->offset = (int64_t)ops->number2;
	for (int number = 0; number < machine->registers; number++) {
		/* A register that is undefined is one that no caller's rule can depend on. */
		if (kt_cfi_register(frame, number, room, &ops, &count) != KT_COMPUTED ||
		    (number == machine->sp && count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		     ops[1].atom == DW_OP_stack_value))
			continue;
		if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa ||
		    ops[1].atom != DW_OP_plus_uconst || !is_small(ops[1].number) ||
		    number == machine->sp)
			return KT_RULE_GENERAL;
		rule->saved[rule->count++] = (struct kt_saved){ number, (int32_t)ops[1].number };
	}
	rule->keeps_frame_pointer = keeps_frame_pointer(machine, rule);
	return KT_RULE_PLAIN;
}

static const struct kt_rule *make_rule(struct kt_cfi *cfi, uint64_t offset)
{
	union {
		struct kt_rule rule;
		char room[sizeof(struct kt_rule) + KT_REGISTERS * sizeof(struct kt_saved)];
	} made = { .rule.kind = KT_RULE_NONE };
	uint64_t address = kt_segments_address(&cfi->code, offset);
	Dwarf_Frame *frame = address == UINT64_MAX ? NULL : find_frame(cfi, address);
	uint32_t number;

	if (frame)
		made.rule.kind = simplify(cfi->machine, frame, &made.rule);
	else if (address != UINT64_MAX && is_signal_return(cfi, offset))
		made.rule.kind = KT_RULE_SIGNAL_RETURN;
	else if (cfi->entry && address - cfi->entry < ENTRY_SIZE)
		made.rule.kind = KT_RULE_OUTERMOST;
	made.rule.frame = made.rule.kind == KT_RULE_GENERAL ? frame : NULL;
	number = kt_intern(&cfi->rules, &made,
			   sizeof(made.rule) + made.rule.count * sizeof(struct kt_saved));
	if (number == KT_NONE || !made.rule.frame)
		free(frame);
	return number == KT_NONE ? NULL : kt_intern_at(&cfi->rules, number);
}

const struct kt_rule *kt_cfi_rule(struct kt_cfi *cfi, uint64_t offset)
{
	const struct kt_rule **rule = kt_map_get(&cfi->by_offset, offset & INT64_MAX);

	if (rule && !*rule)
		*rule = make_rule(cfi, offset);
	return rule ? *rule : NULL;
}
