/* A thread in the middle of being unwound, and the DWARF expressions that are evaluated on it. */
#ifndef KT_SYMBOLS_EXPRESSION_H
#define KT_SYMBOLS_EXPRESSION_H

#include <elfutils/libdw.h>
#include <string.h>

#include "model/sample.h"
#include "symbols/machine.h"

struct kt_unwound {
	uint64_t registers[KT_REGISTERS];
	const struct kt_stack_copy *copy;
	uint64_t copy_start;
	bool ran_out; /* A read lay above the copy. */
};

static inline bool kt_state_read(struct kt_unwound *state, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - state->copy_start;

	if (offset < state->copy->size && offset + sizeof(*value) <= state->copy->size) {
		memcpy(value, state->copy->bytes + offset, sizeof(*value));
		return true;
	}
	/* What lies further off than a stack is long is no address on it. */
	state->ran_out |= offset < 1ULL << 30;
	return false;
}

/*
 * An expression gives an address, and `*result` is what lies there, unless it ends in
 * DW_OP_stack_value or `is_value` is set. False if it cannot be evaluated.
 */
bool kt_expression_evaluate(struct kt_unwound *state, const Dwarf_Op *ops, size_t count,
			    uint64_t cfa, bool is_value, uint64_t *result);

#endif
