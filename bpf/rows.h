/*
 * The rows of kernel work. Each CPU has its own, in a region for each level, so only one writer
 * ever claims a row. A row keeps its key for good; a full region sends the rest to its first row.
 */
#ifndef KT_BPF_ROWS_H
#define KT_BPF_ROWS_H

#include "maps.h"

KT_INLINE uint32_t level_of_type(uint32_t type)
{
	if (type <= KT_ROW_IRQ_THREAD)
		return KT_LEVEL_IRQ;
	return type == KT_ROW_WORK ? KT_LEVEL_THREAD : KT_LEVEL_SOFT;
}

KT_INLINE uint32_t first_row(const struct kt_core *core)
{
	return core->cpu.number * settings.rows;
}

KT_INLINE uint32_t other_row(const struct kt_core *core, uint32_t level)
{
	return first_row(core) + settings.region_start[level];
}

KT_INLINE uint32_t probe_row(const struct kt_core *core, uint32_t level, uint64_t key, uint32_t try)
{
	uint64_t hash = scatter(key + try);

	return other_row(core, level) + 1 + (hash * (settings.region_rows[level] - 1) >> 32);
}

/* The key's row, or a free one for it, or "other". */
KT_ONCE uint32_t search_rows(uint32_t cpu, uint64_t level, uint64_t key)
{
	struct kt_core *core = element(&cores, cpu);

	if (!core || level >= KT_LEVELS)
		return 0;
#pragma nounroll
	for (uint32_t try = 0; try < KT_PROBES; try++) {
		uint32_t index = probe_row(core, level, key, try);
		struct kt_row *row = element(&rows, index);

		if (row && (row->id.key == key || !row->id.key))
			return index;
	}
	__sync_fetch_and_add(&core->table_full, 1);
	return other_row(core, level);
}

/* Finds a key's row. If that is new, the caller names it and then sets its key. */
KT_INLINE struct kt_row *find_row(struct kt_core *core, uint32_t level, uint64_t key,
				  uint32_t *index, bool *fresh)
{
	struct kt_row *row;

	*fresh = false;
	*index = probe_row(core, level, key, 0);
	row = element(&rows, *index);
	if (row && row->id.key == key)
		return row;
	*index = search_rows(core->cpu.number, level, key);
	row = element(&rows, *index);
	*fresh = row && !row->id.key && *index != other_row(core, level);
	return row;
}

KT_SLOW int name_function(struct kt_row_name *id, uint32_t type, uint64_t function)
{
	static const char format[] = "%ps";
	unsigned long long argument = function;

	id->type = type;
	id->function = function;
	if (settings.can_name_functions)
		bpf_snprintf(id->name, sizeof(id->name), format, &argument, sizeof(argument));
	return 0;
}

KT_SLOW int name_queue(struct kt_row *row, uint64_t queue)
{
	if (row->queue) {
		row->other_queues = 1;
		return 0;
	}
	bpf_core_read_str(row->id.queue, sizeof(row->id.queue),
			  &((struct workqueue_struct *)queue)->name);
	row->queue = queue;
	return 0;
}

/* `queue` is the workqueue, or 0 when there is none or it is not known. */
KT_INLINE uint32_t function_row(struct kt_core *core, uint32_t type, uint64_t function,
				uint64_t queue)
{
	uint64_t key = function ^ (uint64_t)type << 56;
	uint32_t index;
	bool fresh;
	struct kt_row *row = find_row(core, level_of_type(type), key, &index, &fresh);

	if (!row)
		return index;
	if (KT_RARELY(fresh)) {
		name_function(&row->id, type, function);
		KT_WRITE(row->id.key, key);
	}
	if (KT_RARELY(queue && row->queue != queue && !row->other_queues))
		name_queue(row, queue);
	return index;
}

/* A freed irqaction's address comes back for other handlers, so the key mixes in more. */
KT_INLINE uint32_t handler_row(struct kt_core *core, uint32_t type, uint32_t irq,
			       struct irqaction *action)
{
	uint64_t address, name, function, key;
	uint32_t index;
	bool fresh;
	struct kt_row *row;

	address = as_number(core, action);
	name = as_number(core, action->name);
	function = as_number(core, action->thread_fn);
	if (!function)
		function = as_number(core, action->handler);
	key = (address ^ name << 21 ^ function << 37) + ((uint64_t)irq << 3) + type;
	row = find_row(core, KT_LEVEL_IRQ, key, &index, &fresh);
	if (KT_RARELY(fresh) && row) {
		row->id.type = type;
		row->id.irq = irq;
		row->id.function = function;
		bpf_probe_read_kernel_str(row->id.name, sizeof(row->id.name), (void *)name);
		KT_WRITE(row->id.key, key);
	}
	return index;
}

/* This CPU's row for the key of another CPU's. */
KT_ONCE uint32_t import_row(uint32_t cpu, uint32_t foreign)
{
	struct kt_core *core = element(&cores, cpu);
	struct kt_row *from = element(&rows, foreign), *row;
	uint32_t index;

	if (!core)
		return 0;
	if (!from || !from->id.key)
		return first_row(core) + foreign % settings.rows;
	index = search_rows(core->cpu.number,
			    from->id.type == KT_ROW_WORK ? KT_LEVEL_THREAD : KT_LEVEL_IRQ,
			    from->id.key);
	row = element(&rows, index);
	if (!row || row->id.key || index == other_row(core, KT_LEVEL_THREAD) ||
	    index == other_row(core, KT_LEVEL_IRQ))
		return index;
	bpf_probe_read_kernel(&row->id.function, sizeof(row->id) - sizeof(row->id.key),
			      &from->id.function);
	row->queue = from->queue;
	KT_WRITE(row->id.key, from->id.key);
	return index;
}

#endif
