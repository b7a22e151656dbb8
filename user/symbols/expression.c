#include "symbols/expression.h"

#include <dwarf.h>

#define DEPTH 32

/* The operators that compilers and C libraries use in call frame information. */
static bool combine(uint8_t atom, uint64_t *a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return *a += b, true;
	case DW_OP_minus:
		return *a -= b, true;
	case DW_OP_mul:
		return *a *= b, true;
	case DW_OP_and:
		return *a &= b, true;
	case DW_OP_or:
		return *a |= b, true;
	case DW_OP_shl:
		return *a <<= b % 64, true;
	case DW_OP_shr:
		return *a >>= b % 64, true;
	case DW_OP_ge:
		return *a = (int64_t)*a >= (int64_t)b, true;
	case DW_OP_lt:
		return *a = (int64_t)*a < (int64_t)b, true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

static bool from_register(const struct kt_unwound *state, uint64_t number, uint64_t offset,
			  uint64_t *value)
{
	*value = number < KT_REGISTERS ? state->registers[number] + offset : 0;
	return number < KT_REGISTERS;
}

/* False unless the operation just pushes a value. */
static bool operand(const struct kt_unwound *state, const Dwarf_Op *op, uint64_t cfa,
		    uint64_t *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return *value = op->atom - DW_OP_lit0, true;
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return *value = op->number, true;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return from_register(state, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return from_register(state, op->number, op->number2, value);
	*value = cfa;
	return op->atom == DW_OP_call_frame_cfa;
}

bool kt_expression_evaluate(struct kt_unwound *state, const Dwarf_Op *ops, size_t count,
			    uint64_t cfa, bool is_value, uint64_t *result)
{
	uint64_t stack[DEPTH], value;
	size_t depth = 0;

	if (count == 1 && ops->atom == DW_OP_regx)
		return from_register(state, ops->number, 0, result);
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		bool ok = depth;

		if (depth < DEPTH && operand(state, op, cfa, &value))
			stack[depth++] = value, ok = true;
		else if (ok && op->atom == DW_OP_stack_value)
			is_value = true;
		else if (ok && op->atom == DW_OP_plus_uconst)
			stack[depth - 1] += op->number;
		else if (ok && op->atom == DW_OP_deref)
			ok = kt_state_read(state, stack[depth - 1], &stack[depth - 1]);
		else
			ok = depth-- >= 2 && combine(op->atom, &stack[depth - 1], stack[depth]);
		if (!ok)
			return false;
	}
	if (depth && is_value)
		*result = stack[depth - 1];
	return depth && (is_value || kt_state_read(state, stack[depth - 1], result));
}
