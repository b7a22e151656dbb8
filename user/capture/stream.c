#include "capture/stream.h"

bool kt_stream_notice(struct kt_stream *stream, const struct kt_notice *notice)
{
	struct kt_thread_news *news = malloc(sizeof(*news));

	if (!news)
		return false;
	*news = (struct kt_thread_news){
		.id = notice->id,
		.cgroup = kt_names_cgroup(stream->names, notice->cgroup),
		.job = notice->job_row ? kt_names_work(stream->names, notice->job_row - 1) :
					 KT_NONE,
		.kind = notice->kind,
		.fresh = notice->fresh,
	};
	if (news->cgroup == KT_NONE) {
		free(news);
		return false;
	}
	return kt_merge_push(stream->merge, KT_LANE_NOTICES,
			     &(struct kt_event){ .time = notice->time,
						 .cpu = notice->cpu,
						 .type = KT_EVENT_THREAD,
						 .id = notice->handle,
						 .detail = news });
}

bool kt_stream_clue(struct kt_stream *stream, const struct kt_clue *clue)
{
	struct kt_event event = { .time = clue->time,
				  .cpu = clue->cpu,
				  .type = KT_EVENT_EDGE,
				  .kind = clue->kind,
				  .flags = clue->flags,
				  .arg = kt_names_cause(stream->names, clue),
				  .id = clue->id & KT_EDGE_ID_MASK };

	return event.arg != KT_NONE && kt_merge_push(stream->merge, KT_LANE_CLUES, &event);
}

bool kt_stream_announce_all(struct kt_stream *stream, uint64_t time)
{
	struct kt_slot slot;

	for (uint32_t handle = 0; handle < stream->probes->all_slots; handle++) {
		struct kt_notice notice = { .time = time, .handle = handle, .fresh = true };

		if (!kt_probes_read_slot(stream->probes, handle, &slot))
			continue;
		kt_notice_describe(&notice, &slot);
		if (!kt_stream_notice(stream, &notice))
			return false;
	}
	return true;
}

static bool drain_ring(struct kt_stream *stream, uint32_t cpu, uint32_t level, uint64_t until)
{
	const struct kt_settings *settings = &stream->probes->settings;
	const struct kt_edge *ring = stream->probes->edges + (size_t)cpu * settings->cpu_edges +
				     settings->ring_start[level];
	uint64_t *shared_tail = &stream->probes->cores[cpu].tails[level], tail = *shared_tail;
	uint64_t size = settings->ring_edges[level];

	for (;; tail++) {
		const struct kt_edge *edge = &ring[tail & (size - 1)];
		uint64_t stamp = __atomic_load_n(&edge->stamp, __ATOMIC_ACQUIRE), word = edge->word;
		struct kt_event event = {
			.time = stamp & ~KT_EDGE_LAP,
			.cpu = cpu,
			.type = KT_EVENT_EDGE,
			.kind = KT_EDGE_KIND(word),
			.flags = KT_EDGE_FLAGS(word),
			.arg = KT_EDGE_ARG(word),
			.id = KT_EDGE_ID(word),
		};

		if (!(stamp & KT_EDGE_LAP) == !(tail & size) || event.time >= until)
			break;
		if (KT_BIT(event.kind) & KT_KINDS_WITH_ROWS)
			event.arg = kt_names_work(stream->names, cpu * settings->rows + event.arg);
		if (event.arg == KT_NONE ||
		    !kt_merge_push(stream->merge, kt_lane(cpu, level), &event))
			return false;
	}
	if (tail != *shared_tail)
		__atomic_store_n(shared_tail, tail, __ATOMIC_RELEASE);
	return true;
}

bool kt_stream_drain(struct kt_stream *stream, uint64_t until)
{
	for (uint32_t cpu = 0; cpu < stream->probes->cpus; cpu++)
		for (uint32_t level = 0; level < KT_LEVELS; level++)
			if (!drain_ring(stream, cpu, level, until))
				return false;
	return true;
}

static bool has_room(const struct kt_probes *probes, const struct kt_core *core)
{
	for (int level = 0; level < KT_LEVELS; level++)
		if (core->heads[level] - core->tails[level] >
		    probes->settings.ring_edges[level] / 2)
			return false;
	return true;
}

bool kt_stream_mend(struct kt_stream *stream, struct kt_error *error)
{
	struct kt_probes *probes = stream->probes;
	uint64_t dropped = kt_probes_counts(probes).notices_dropped;
	bool stale = dropped != stream->notices_dropped;

	stream->notices_dropped = dropped;
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++) {
		const struct kt_core *core = &probes->cores[cpu];

		if (KT_READ(core->streaming) || !KT_READ(core->live) || !has_room(probes, core))
			continue;
		if (!kt_probes_cut_cpu(probes, KT_CUT_RESTREAM, cpu, error))
			return false;
		stale = true;
	}
	return !stale || kt_stream_announce_all(stream, kt_now()) || kt_no_memory(error);
}
