#include "recording/expander.h"

#define USUAL_PRIO 120

/* A begin, as its end must repeat it. */
struct begun {
	uint32_t work;
	uint64_t id;
	bool open;
};

struct thread {
	struct begun softirq;
	struct begun item;
	struct begun job;
};

void kt_expander_deinit(struct kt_expander *expander)
{
	kt_vec_free(&expander->cpus);
	kt_map_clear(&expander->threads);
}

bool kt_expander_gives(const struct kt_expander *expander, enum kt_exported number)
{
	static const enum kt_class classes[KT_TPS] = {
		[KT_TP_RAISE... KT_TP_SOFTIRQ_EXIT] = KT_CLASS_SOFTIRQ,
		[KT_TP_TASKLET_ENTRY... KT_TP_TASKLET_EXIT] = KT_CLASS_TASKLET,
		[KT_TP_QUEUE... KT_TP_WORK_END] = KT_CLASS_WORKQUEUE,
		[KT_TP_SWITCH... KT_TP_RUNTIME] = KT_CLASS_SCHED,
	};
	unsigned int lacks = expander->catalog->lacks;

	return expander->filter->classes & KT_BIT(classes[number]) &&
	       !(number == KT_TP_WAKEUP && lacks & KT_LACKS_WAKEUPS) &&
	       !(number == KT_TP_QUEUE && lacks & KT_LACKS_QUEUEING);
}

/* A thread outside the recorder's pid namespace has only its id in the host's. */
static struct kt_tp_thread describe(const struct kt_replayed_thread *thread, uint32_t cpu)
{
	struct kt_tp_thread described = { .prio = USUAL_PRIO };

	if (thread && thread->reading.thread.kind != KT_THREAD_IDLE) {
		described.pid = (int32_t)(thread->reading.id.tid ?: thread->reading.id.serial);
		memcpy(described.comm, thread->reading.id.comm, sizeof(described.comm) - 1);
	} else {
		snprintf(described.comm, sizeof(described.comm), "swapper/%u", (uint16_t)cpu);
	}
	return described;
}

static void put_of(struct kt_expander *expander, const struct kt_event *edge,
		   enum kt_exported number, const void *fields, size_t size, uint32_t function)
{
	const struct kt_thread_reading *thread =
		&kt_replay_thread(expander->replay, edge->cpu)->reading;
	struct kt_hit hit = { edge, number, .comm = "swapper", function,
			      KT_RAW_COMMON_SIZE + size };

	if (edge->time < expander->start || !kt_expander_gives(expander, number) ||
	    !kt_cpus_select(&expander->filter->cpus, edge->cpu))
		return;
	if (thread->thread.kind != KT_THREAD_IDLE) {
		hit.tid = thread->id.tid ?: thread->id.serial;
		hit.pid = hit.tid ? thread->id.pid ?: hit.tid : 0;
		hit.comm = thread->id.comm;
	}
	memcpy(kt_store(kt_store(hit.raw, kt_exported[number].id, 4, false), hit.tid, 4, false),
	       fields, size);
	expander->out_of_memory |= !expander->on_hit(expander->context, &hit);
}

static void put(struct kt_expander *expander, const struct kt_event *edge, enum kt_exported number,
		const void *fields, size_t size)
{
	put_of(expander, edge, number, fields, size, KT_NONE);
}

static void put_irq(struct kt_expander *expander, const struct kt_event *edge, uint32_t number,
		    bool end)
{
	const struct kt_work *work = &expander->catalog->works.at[number];
	struct kt_tp_handler fields = { (int32_t)work->irq, edge->flags & KT_IRQ_WOKE_THREAD ?
								    KT_WAKE_THREAD :
								    edge->flags & KT_IRQ_HANDLED };
	size_t size = offsetof(struct kt_tp_handler, name);

	for (enum kt_exported tp = KT_TP_FIRST_VECTOR; work->form == KT_FORM_VECTOR && tp < KT_TPS;
	     tp += 2) {
		const char *name = kt_exported[tp].name + strlen("irq_vectors:");

		if (!strncmp(name, work->name, strlen(work->name)) &&
		    !strcmp(name + strlen(work->name), "_entry"))
			put(expander, edge, tp + end, "", 0);
	}
	if (work->form == KT_FORM_VECTOR)
		return;
	if (!end) {
		size_t length = strnlen(work->name, sizeof(fields.name) - 1) + 1;

		memcpy(fields.name, work->name, length - 1);
		fields.name_or_result = length << 16 | (KT_RAW_COMMON_SIZE + size);
		put(expander, edge, KT_TP_HANDLER_ENTRY, &fields, size + length);
	} else {
		put(expander, edge, KT_TP_HANDLER_EXIT, &fields, size);
	}
}

static void put_function(struct kt_expander *expander, const struct kt_event *edge,
			 const struct begun *begun, bool end)
{
	const struct kt_work *work = &expander->catalog->works.at[begun->work];
	struct kt_tp_object fields = { begun->id ? KT_KERNEL_SPACE | begun->id << 3 : 0,
				       work->function };

	put_of(expander, edge,
	       (work->form == KT_FORM_TASKLET ? KT_TP_TASKLET_ENTRY : KT_TP_WORK_START) + end,
	       &fields, sizeof(fields), begun->work);
}

static void put_switch(struct kt_expander *expander, const struct kt_event *edge)
{
	static const uint8_t states[8] = { [KT_LEAVE_INTERRUPTIBLE] = 1,
					   [KT_LEAVE_BLOCKED] = 2,
					   [KT_LEAVE_IDLE] = 128,
					   [KT_LEAVE_DEAD] = 16 };
	struct kt_tp_switch fields = {
		describe(kt_replay_thread(expander->replay, edge->cpu), edge->cpu),
		states[edge->flags],
		describe(kt_replay_thread_of(expander->replay, edge->id), edge->cpu)
	};
	struct kt_tp_runtime ran = {
		fields.prev,
		kt_elapsed(MAX(expander->cpus.at[edge->cpu].switched, expander->start), edge->time)
	};

	if (fields.prev.pid)
		put(expander, edge, KT_TP_RUNTIME, &ran, sizeof(ran));
	put(expander, edge, KT_TP_SWITCH, &fields, sizeof(fields));
}

static void put_nested(struct kt_expander *expander, const struct kt_event *edge,
		       struct thread *thread)
{
	bool end = edge->kind == KT_EDGE_SOFTIRQ_END || edge->kind == KT_EDGE_ITEM_END ||
		   edge->kind == KT_EDGE_WORK_END;
	struct begun *begun = edge->kind <= KT_EDGE_SOFTIRQ_END ? &thread->softirq :
			      edge->kind <= KT_EDGE_ITEM_END	? &thread->item :
								  &thread->job;

	if (end && !begun->open)
		return;
	*begun = end ? (struct begun){ begun->work, begun->id } :
		       (struct begun){ edge->arg, edge->id, true };
	if (begun == &thread->softirq)
		put(expander, edge, KT_TP_SOFTIRQ_ENTRY + end, &begun->id, 4);
	else
		put_function(expander, edge, begun, end);
}

/* After a switch that was missed, an open softirq is the CPU's still. */
static void move_softirq(struct kt_expander *expander, const struct kt_event *edge)
{
	struct thread *to = kt_map_get(&expander->threads, edge->id);
	struct thread *from =
		kt_map_find(&expander->threads, kt_replay_handle(expander->replay, edge->cpu));

	if (!to || !from || from == to)
		return;
	to->softirq = from->softirq;
	to->item = from->item;
	from->softirq.open = from->item.open = false;
}

static void put_edge(struct kt_expander *expander, const struct kt_event *edge,
		     struct kt_expanded_cpu *cpu)
{
	struct thread *thread;

	switch (edge->kind) {
	case KT_EDGE_IRQ_BEGIN:
		cpu->irqs[cpu->irq_depth++ % KT_IRQ_DEPTH] = edge->arg;
		put_irq(expander, edge, edge->arg, false);
		break;
	case KT_EDGE_IRQ_END:
		if (cpu->irq_depth)
			put_irq(expander, edge, cpu->irqs[--cpu->irq_depth % KT_IRQ_DEPTH], true);
		break;
	case KT_EDGE_RAISE:
		put(expander, edge, KT_TP_RAISE, &edge->arg, 4);
		break;
	case KT_EDGE_QUEUE:
	case KT_EDGE_ACTIVATE:
		put(expander, edge, edge->kind == KT_EDGE_QUEUE ? KT_TP_QUEUE : KT_TP_ACTIVATE,
		    &(uint64_t){ KT_KERNEL_SPACE | edge->id << 3 }, 8);
		break;
	case KT_EDGE_WAKE:
		put(expander, edge, KT_TP_WAKEUP,
		    &(struct kt_tp_wakeup){
			    describe(kt_replay_thread_of(expander->replay, edge->id), edge->arg),
			    (int32_t)edge->arg },
		    sizeof(struct kt_tp_wakeup));
		break;
	case KT_EDGE_SWITCH:
		put_switch(expander, edge);
		break;
	case KT_EDGE_FOUND:
		move_softirq(expander, edge);
		break;
	case KT_EDGE_GAP:
		cpu->irq_depth = 0;
		break;
	case KT_EDGE_SOFTIRQ_BEGIN ... KT_EDGE_ITEM_END:
	case KT_EDGE_WORK_BEGIN:
	case KT_EDGE_WORK_END:
		thread = kt_map_get(&expander->threads,
				    kt_replay_handle(expander->replay, edge->cpu));
		expander->out_of_memory |= !thread;
		if (thread)
			put_nested(expander, edge, thread);
		break;
	}
}

bool kt_expander_edge(struct kt_expander *expander, const struct kt_event *edge)
{
	struct kt_expanded_cpu *cpu = kt_vec_reach(&expander->cpus, edge->cpu);

	if (!cpu)
		return false;
	expander->threads.value_size = sizeof(struct thread);
	if (kt_replay_thread(expander->replay, edge->cpu))
		put_edge(expander, edge, cpu);
	if (edge->kind >= KT_EDGE_SWITCH && edge->kind <= KT_EDGE_OPEN)
		cpu->switched = edge->time;
	return !expander->out_of_memory;
}
