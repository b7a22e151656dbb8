/*
 * Items: all that a recording holds besides edges and perf records. Each is a kind, some numbers
 * and a text. Works, cgroups and objects are numbered in the order in which their items come.
 */
#ifndef KT_RECORDING_ITEMS_H
#define KT_RECORDING_ITEMS_H

#include "base/buffer.h"
#include "shared/tables.h"

enum kt_item_kind {
	KT_ITEM_START = 1,
	KT_ITEM_END,
	KT_ITEM_NOTE,
	KT_ITEM_WORK,
	KT_ITEM_QUEUE,
	KT_ITEM_CGROUP,
	KT_ITEM_THREAD,
	KT_ITEM_SEAT, /* The thread that a CPU runs as a chunk starts. */
	KT_ITEM_LOSS,
	KT_ITEM_STEAL,
	KT_ITEM_OBJECT, /* The first is the kernel. */
	KT_ITEM_SYMBOL,
	KT_ITEM_UNFINISHED,
	KT_ITEM_JIT_FUNCTION,
	KT_ITEM_EVENT, /* Its name, which a killed recording would otherwise lack. */
	KT_ITEM_FACT,
	KT_ITEM_KINDS,
};

#define KT_ITEM_NUMBERS 12

struct kt_item_identity {
	uint64_t born, tid, pid, serial, of_command;
};

struct kt_item {
	enum kt_item_kind kind;
	const char *text; /* NULL stands for none. */
	union {
		uint64_t numbers[KT_ITEM_NUMBERS];
		uint64_t time; /* Of a start or an end. */
		struct {
			uint64_t form, irq, function;
		} work;
		struct {
			uint64_t work, others;
		} queue;
		struct {
			uint64_t time, cpu, handle, cgroup, job, kind, fresh;
			struct kt_item_identity id;
		} thread;
		struct {
			uint64_t time, cpu, handle;
		} seat;
		struct {
			uint64_t time, cause, count;
		} loss;
		struct {
			uint64_t time, cpu, ns;
		} steal;
		struct {
			uint64_t device, inode, generation_plus_one, build_id[3];
		} object;
		struct {
			uint64_t object, start, size, time;
		} jit;
		uint64_t event;
		struct {
			uint64_t kind, subject;
		} fact;
		struct {
			uint64_t object, start, size;
		} symbol;
		struct {
			uint64_t work, cpu, cgroup, state, age_ns, older;
			struct kt_item_identity id;
		} unfinished;
	};
};

void kt_item_write(struct kt_buffer *items, const struct kt_item *item);
/* The text points into the cursor's bytes. A damaged item marks the cursor bad. */
void kt_item_read(struct kt_cursor *items, struct kt_item *item);

static inline struct kt_item_identity kt_item_of_identity(const struct kt_identity *id)
{
	return (struct kt_item_identity){ id->born, id->tid, id->pid, id->serial, id->of_command };
}

static inline struct kt_identity kt_identity_of_item(const struct kt_item_identity *from,
						     const char *comm)
{
	struct kt_identity id = { from->born, from->tid,    from->pid,
				  "",	      from->serial, from->of_command };

	memcpy(id.comm, comm, strnlen(comm, sizeof(id.comm) - 1));
	return id;
}

#endif
