#include "symbols/unwind.h"

#include "symbols/expression.h"

/* A larger cache is slower, as it does not stay in the processor's. */
#define RECENT 8192

struct recent {
	uint64_t address;
	uint64_t layout;
	const struct kt_rule *rule;
};

struct kt_unwinder {
	struct kt_binaries *binaries;
	KT_VEC(struct kt_cfi *) tables;
	struct kt_intern builds; /* Numbers the tables. */
	KT_VEC(struct kt_cfi *) by_object;
	struct kt_sample *result;
	struct recent recent[RECENT];
};

struct walk {
	struct kt_unwinder *unwinder;
	const struct kt_machine *machine;
	const struct kt_process *process;
	const struct kt_sample *sample;
	struct kt_unwound state;
	bool is_exact; /* The pc is that of an instruction that was interrupted. */
	bool lost_sp; /* A frame pointer on arm64 does not tell where its frame ends. */
	bool out_of_memory;
};

enum outcome { STEPPED, WHOLE, STUCK };

/* For addresses that are not code, and for code that has no file. */
static const struct kt_rule unmapped = { KT_RULE_NONE }, no_rule = { KT_RULE_NONE };

struct kt_unwinder *kt_unwinder_create(struct kt_binaries *binaries)
{
	struct kt_unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (!unwinder)
		return NULL;
	unwinder->binaries = binaries;
	unwinder->result = malloc(sizeof(struct kt_sample) + KT_FRAMES_MAX * sizeof(uint64_t));
	if (unwinder->result)
		return unwinder;
	free(unwinder);
	return NULL;
}

void kt_unwinder_destroy(struct kt_unwinder *unwinder)
{
	if (!unwinder)
		return;
	kt_vec_each(table, &unwinder->tables) {
		if (*table)
			kt_cfi_deinit(*table);
		free(*table);
	}
	kt_vec_free(&unwinder->tables);
	kt_vec_free(&unwinder->by_object);
	kt_intern_clear(&unwinder->builds);
	free(unwinder->result);
	free(unwinder);
}

/* Copies of one build, as in several containers, share their rules. */
static struct kt_cfi *open_table(struct walk *walk, const struct kt_region *region)
{
	struct kt_unwinder *unwinder = walk->unwinder;
	const struct kt_opened *opened =
		kt_binaries_open(unwinder->binaries, walk->sample->pid, region);
	struct kt_cfi **table;
	uint32_t number;

	if (!opened)
		return NULL;
	number = kt_build_id_is_known(&opened->binary.build_id) ?
			 kt_intern(&unwinder->builds, &opened->binary.build_id,
				   sizeof(struct kt_build_id)) :
			 kt_intern(&unwinder->builds, &region->object, sizeof(region->object));
	table = number == KT_NONE ? NULL : kt_vec_reach(&unwinder->tables, number);
	if (table && !*table && (*table = malloc(sizeof(**table))))
		kt_cfi_init(*table, &opened->binary, walk->machine);
	return table ? *table : NULL;
}

static const struct kt_rule *find_rule(struct walk *walk, uint64_t address)
{
	const struct kt_region *region = kt_process_region(walk->process, address);
	const struct kt_rule *rule;
	struct kt_cfi **table;

	if (!region || region->is_data)
		return &unmapped;
	if (kt_tasks_object(&walk->unwinder->binaries->tasks, region->object)->is_jit)
		return &no_rule;
	table = kt_vec_reach(&walk->unwinder->by_object, region->object);
	if (table && !*table)
		*table = open_table(walk, region);
	if (table && *table && (*table)->machine != walk->machine)
		return &no_rule;
	rule = table && *table ? kt_cfi_rule(*table, kt_region_offset(region, address)) : NULL;
	walk->out_of_memory |= !rule;
	return rule ?: &unmapped;
}

KT_INLINE const struct kt_rule *rule_at(struct walk *walk, uint64_t address)
{
	uint64_t layout = walk->process->layout;
	struct recent *recent = &walk->unwinder->recent[kt_code_hash(address, layout) % RECENT];

	if (KT_RARELY(recent->address != address || recent->layout != layout || !recent->rule))
		*recent = (struct recent){ address, layout, find_rule(walk, address) };
	return recent->rule;
}

static uint64_t find_cfa_by_frame_pointer(const struct walk *walk, const struct kt_rule *rule)
{
	for (const struct kt_saved *saved = rule->saved; saved < rule->saved + rule->count; saved++)
		if (saved->number == walk->machine->fp)
			return walk->state.registers[saved->number] - saved->offset;
	return 0;
}

KT_INLINE enum outcome step_plainly(struct walk *walk, const struct kt_rule *rule)
{
	const struct kt_machine *machine = walk->machine;
	uint64_t *registers = walk->state.registers, cfa = registers[rule->base] + rule->offset;

	if (KT_RARELY(walk->lost_sp) && rule->keeps_frame_pointer)
		cfa = find_cfa_by_frame_pointer(walk, rule);
	/* The return address comes last, so a failure leaves the frame pointer of this frame. */
	for (const struct kt_saved *saved = rule->saved + rule->count; saved-- > rule->saved;) {
		uint64_t address = cfa + saved->offset;

		/* An epilogue's rules still name what it has popped, and the copy starts above
		 * that. */
		if (!kt_state_read(&walk->state, address, &registers[saved->number]) &&
		    (saved->number == machine->link || address >= walk->state.copy_start))
			return STUCK;
	}
	walk->lost_sp = false;
	registers[machine->sp] = cfa;
	registers[machine->pc] = registers[machine->link];
	return STEPPED;
}

static enum outcome step_generally(struct walk *walk, Dwarf_Frame *frame)
{
	const struct kt_machine *machine = walk->machine;
	int link = dwarf_frame_info(frame, NULL, NULL, NULL);
	uint64_t next[KT_REGISTERS], cfa;
	Dwarf_Op room[3], *ops;
	size_t count;

	if (link >= machine->registers || dwarf_frame_cfa(frame, &ops, &count) ||
	    !kt_expression_evaluate(&walk->state, ops, count, 0, true, &cfa))
		return STUCK;
	memcpy(next, walk->state.registers, sizeof(next));
	next[machine->sp] = cfa;
	for (int number = 0; number < machine->registers; number++)
		if (kt_cfi_register(frame, number, room, &ops, &count) == KT_COMPUTED &&
		    !kt_expression_evaluate(&walk->state, ops, count, cfa, false, &next[number]) &&
		    number == link)
			return STUCK;
	next[machine->pc] = next[link];
	memcpy(walk->state.registers, next, sizeof(next));
	walk->lost_sp = false;
	return STEPPED;
}

static enum outcome step_out_of_signal(struct walk *walk)
{
	const struct kt_machine *machine = walk->machine;
	uint64_t sp = walk->state.registers[machine->sp];

	for (int number = 0; number < machine->registers; number++)
		if (!kt_state_read(&walk->state, sp + machine->in_signal_frame[number] * sizeof(sp),
				   &walk->state.registers[number]))
			return STUCK;
	walk->lost_sp = false;
	return STEPPED;
}

/* On arm64 a leaf need not store its return address. One in another object cannot be stale. */
static bool returns_by_register(struct walk *walk)
{
	const struct kt_machine *machine = walk->machine;
	const uint64_t *registers = walk->state.registers;
	uint64_t link = registers[machine->link] & machine->address_mask, stored = 0;
	const struct kt_region *caller = kt_process_region(walk->process, link);

	kt_state_read(&walk->state, registers[machine->fp] + 8, &stored);
	walk->state.ran_out = false;
	return caller && caller != kt_process_region(walk->process, registers[machine->pc]) &&
	       link != (stored & machine->address_mask);
}

static enum outcome step_by_frame_pointer(struct walk *walk)
{
	const struct kt_machine *machine = walk->machine;
	uint64_t *registers = walk->state.registers, fp = registers[machine->fp];

	walk->lost_sp = machine->link != machine->pc;
	if (walk->lost_sp && walk->is_exact && returns_by_register(walk)) {
		registers[machine->pc] = registers[machine->link];
		return STEPPED;
	}
	if (fp < registers[machine->sp] || fp % 8 ||
	    !kt_state_read(&walk->state, fp + 8, &registers[machine->pc]) ||
	    !kt_state_read(&walk->state, fp, &registers[machine->fp]))
		return STUCK;
	registers[machine->sp] = fp + 16;
	return STEPPED;
}

KT_INLINE enum outcome step(struct walk *walk, const struct kt_rule *rule)
{
	if (rule->kind == KT_RULE_PLAIN)
		return step_plainly(walk, rule);
	if (rule->kind == KT_RULE_GENERAL)
		return step_generally(walk, rule->frame);
	if (rule->kind == KT_RULE_OUTERMOST)
		return WHOLE;
	return rule->kind == KT_RULE_NONE ? step_by_frame_pointer(walk) : step_out_of_signal(walk);
}

static uint64_t register_of(const struct kt_stack_copy *copy, unsigned int perf_number)
{
	uint64_t bit = 1ULL << perf_number;

	return copy->mask & bit ? copy->registers[__builtin_popcountll(copy->mask & (bit - 1))] : 0;
}

/* The index of the return address that the kernel read above `fp`, or 0 if it never got there. */
static uint32_t place_in_chain(struct walk *walk, uint64_t fp)
{
	const struct kt_sample *sample = walk->sample;
	uint64_t at = register_of(sample->copy, walk->machine->perf_numbers[walk->machine->fp]);

	for (uint32_t index = sample->kernel_frames + 1; index < sample->frames; index++) {
		if (at == fp)
			return index;
		if (!kt_state_read(&walk->state, at, &at))
			break;
	}
	return 0;
}

/* `rule` is that of the last frame, whose frame pointer is `fp`. */
static enum outcome stitch(struct walk *walk, const struct kt_rule *rule, uint64_t fp)
{
	const struct kt_sample *sample = walk->sample;
	struct kt_sample *result = walk->unwinder->result;

	for (uint32_t index = place_in_chain(walk, fp);
	     index && index < sample->frames && result->frames < KT_FRAMES_MAX - 1 &&
	     (rule->keeps_frame_pointer || rule == &no_rule);
	     index++) {
		uint64_t pc = sample->addresses[index] & walk->machine->address_mask;

		rule = rule_at(walk, pc - 1);
		if (rule == &unmapped)
			break;
		result->addresses[result->frames++] = pc;
	}
	return rule->kind == KT_RULE_OUTERMOST ? WHOLE : STUCK;
}

/* Returns the mark to end with, or 0. */
static uint64_t walk_stack(struct walk *walk)
{
	const struct kt_machine *machine = walk->machine;
	struct kt_sample *result = walk->unwinder->result;
	uint64_t *registers = walk->state.registers;

	for (bool is_leaf = true; result->frames < KT_FRAMES_MAX - 1; is_leaf = false) {
		uint64_t pc = registers[machine->pc] & machine->address_mask;
		uint64_t sp = registers[machine->sp], fp = registers[machine->fp];
		const struct kt_rule *rule = rule_at(walk, pc - !walk->is_exact);
		bool is_signal = rule->is_signal_frame || rule->kind == KT_RULE_SIGNAL_RETURN;
		enum outcome outcome;

		if (rule == &unmapped)
			return pc ? KT_STACK_BROKEN : 0;
		/* Readers take any address but the leaf's for one that follows a call. */
		if (!is_leaf)
			result->addresses[result->frames++] = pc + (walk->is_exact || is_signal);
		outcome = step(walk, rule);
		/* Past a short copy, only tables can tell that the stack goes on. */
		if (outcome == STUCK && walk->state.ran_out &&
		    (walk->sample->copy->full || rule->kind != KT_RULE_NONE))
			return stitch(walk, rule, fp) == WHOLE ? 0 : KT_STACK_CUT;
		if (outcome != STEPPED)
			return outcome == WHOLE ? 0 : KT_STACK_BROKEN;
		/* Only a handler that has a stack of its own can lie above its caller. */
		if (!is_signal && registers[machine->sp] < sp + !walk->is_exact && !walk->lost_sp)
			return KT_STACK_BROKEN;
		walk->is_exact = is_signal;
		walk->state.ran_out = false;
	}
	return KT_STACK_CUT;
}

const struct kt_sample *kt_unwind(struct kt_unwinder *unwinder, const struct kt_sample *sample)
{
	const struct kt_stack_copy *copy = sample->copy;
	struct kt_sample *result = unwinder->result;
	struct walk walk = { unwinder,
			     kt_machine_of(copy->abi, copy->mask),
			     kt_tasks_process(&unwinder->binaries->tasks, sample->pid),
			     sample,
			     .state.copy = copy,
			     .is_exact = true };
	uint64_t mark = KT_STACK_BROKEN;

	*result = *sample;
	result->copy = NULL;
	result->kernel_frames = MIN(sample->kernel_frames, KT_FRAMES_MAX / 2);
	result->frames = walk.machine ? MAX(result->kernel_frames, 1) :
					MIN(sample->frames, KT_FRAMES_MAX - 1);
	memcpy(result->addresses, sample->addresses, result->frames * sizeof(uint64_t));
	if (walk.machine) {
		for (int i = 0; i < walk.machine->registers; i++)
			walk.state.registers[i] = register_of(copy, walk.machine->perf_numbers[i]);
		walk.state.copy_start = walk.state.registers[walk.machine->sp];
		if (result->kernel_frames)
			result->addresses[result->frames++] =
				walk.state.registers[walk.machine->pc];
		if (walk.process)
			mark = walk_stack(&walk);
	}
	if (mark)
		result->addresses[result->frames++] = mark;
	return walk.out_of_memory ? NULL : result;
}
