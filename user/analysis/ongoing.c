#include "analysis/ongoing.h"

#include "analysis/replay_state.h"

struct walk {
	uint64_t now;
	bool (*each)(void *context, const struct kt_span *span);
	void *context;
};

/* While a CPU is blind, any thread may have had its turn there. */
static uint64_t open_wait(const struct kt_replay *replay, const struct kt_thread *thread,
			  uint64_t now)
{
	return thread->state == KT_WAITING && !replay->blind_cpus ?
		       kt_open_wait(thread, &replay->hosts.at[thread->cpu]->cpu, now) :
		       0;
}

static bool tell(const struct walk *walk, const struct kt_open *span, uint32_t cpu,
		 const struct kt_replayed_thread *thread)
{
	return !span->begin ||
	       walk->each(walk->context, &(struct kt_span){ .work = span->row,
							    .cpu = cpu,
							    .begin = span->begin,
							    .end = walk->now,
							    .self_ns = span->self_ns,
							    .wait_ns = span->wait_ns,
							    .thread = thread });
}

static bool tell_of_cpu(const struct walk *walk, const struct kt_host *host)
{
	const struct kt_replayed_thread *thread = host->thread;
	const struct kt_cpu *cpu = &host->cpu;
	struct kt_open turn = { cpu->switched, .wait_ns = KT_UNKNOWN, .row = KT_DOING_TASK };

	turn.self_ns = thread->reading.thread.bill.charges[KT_CHARGE_SELF_NS] - thread->self_mark;
	for (uint32_t depth = 0; depth < MIN(cpu->irq_depth, KT_IRQ_DEPTH); depth++)
		if (!tell(walk, &cpu->irq[depth], cpu->number, thread))
			return false;
	return tell(walk, &cpu->soft.vector, cpu->number, thread) &&
	       tell(walk, &cpu->soft.item, cpu->number, thread) &&
	       (thread->reading.thread.kind >= KT_THREAD_IDLE ||
		tell(walk, &turn, cpu->number, thread));
}

static bool tell_of_thread(const struct walk *walk, const struct kt_replay *replay,
			   const struct kt_replayed_thread *known)
{
	const struct kt_thread *thread = &known->reading.thread;
	struct kt_open wait = { walk->now, .wait_ns = open_wait(replay, thread, walk->now),
				.row = KT_DOING_TASK };

	return (replay->blind_cpus || tell(walk, &thread->job, thread->cpu, known)) &&
	       (!wait.wait_ns || tell(walk, &wait, thread->cpu, known));
}

bool kt_ongoing_each(struct kt_replay *replay, uint64_t now,
		     bool (*each)(void *context, const struct kt_span *span), void *context)
{
	struct walk walk = { now, each, context };

	kt_replay_settle_all(replay, now);
	kt_vec_each(host, &replay->hosts)
		if (*host && (*host)->seeing && !tell_of_cpu(&walk, *host))
			return false;
	kt_vec_each(known, &replay->threads)
		if (*known && !tell_of_thread(&walk, replay, *known))
			return false;
	return true;
}

bool kt_ongoing_list(const struct kt_replay *replay, uint64_t now, struct kt_tally *tally)
{
	kt_vec_each(known, &replay->threads) {
		struct kt_thread_reading reading;

		if (!*known)
			continue;
		reading = (*known)->reading;
		reading.open_wait_ns = open_wait(replay, &reading.thread, now);
		if (!kt_tally_add_unfinished(tally, &reading, reading.thread.job.row, now))
			return false;
	}
	return true;
}
