/*
 * A binary's call frame information, from .eh_frame or else .debug_frame. libdw works out the rule
 * for an address once, and it is kept in a form that takes a few loads to apply.
 */
#ifndef KT_SYMBOLS_CFI_H
#define KT_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "base/intern.h"
#include "symbols/binary.h"
#include "symbols/machine.h"

/* A register that lies at an offset from the frame's address, the CFA. */
struct kt_saved {
	uint32_t number;
	int32_t offset;
};

enum kt_rule_kind {
	KT_RULE_PLAIN, /* The CFA is a register and an offset, and all else is `saved`. */
	KT_RULE_GENERAL, /* It takes the expressions of `frame`. */
	KT_RULE_OUTERMOST,
	KT_RULE_SIGNAL_RETURN, /* No information, but the code is that of a return from a signal. */
	KT_RULE_NONE,
};

/* Its bytes are its key, so it has no padding. */
struct kt_rule {
	uint32_t kind;
	uint8_t base;
	uint8_t count;
	bool is_signal_frame;
	bool keeps_frame_pointer;
	int64_t offset;
	Dwarf_Frame *frame;
	struct kt_saved saved[];
};

/* All zeros is one that is not open. */
struct kt_cfi {
	const struct kt_machine *machine;
	struct kt_binary binary; /* Its descriptors are not its own. */
	struct kt_segments code;
	uint64_t entry;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	bool tried_debug_frame;
	Elf *debug_elf;
	Dwarf *dwarf;
	struct kt_intern rules; /* Few differ, so they stay in the cache. */
	struct kt_map by_offset;
};

/* A binary that is damaged, or of another machine, has no rules. */
void kt_cfi_init(struct kt_cfi *cfi, const struct kt_binary *binary,
		 const struct kt_machine *machine);
void kt_cfi_deinit(struct kt_cfi *cfi);

/* For the code at an offset in the file. It lasts as long as `cfi`; NULL when memory runs out. */
const struct kt_rule *kt_cfi_rule(struct kt_cfi *cfi, uint64_t offset);

enum kt_whereabouts { KT_UNCHANGED, KT_UNDEFINED, KT_COMPUTED };

/* If it is computed, `*ops` points to `room` or into the frame. */
enum kt_whereabouts kt_cfi_register(Dwarf_Frame *frame, int number, Dwarf_Op room[3],
				    Dwarf_Op **ops, size_t *count);

#endif
