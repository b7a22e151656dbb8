/* From addresses to numbered places. */
#include "symbols/frames.h"

/* The kernel's addresses mean the same in every process. */
#define KERNEL_LAYOUT UINT32_MAX

void kt_frames_deinit(struct kt_frames *frames)
{
	kt_frames_drop_symbols(frames);
	kt_intern_clear(&frames->places);
	kt_vec_free(&frames->files);
	kt_map_clear(&frames->times);
	free(frames->recent);
	kt_symtab_clear(&frames->passing);
	kt_vec_free(&frames->frames);
	kt_vec_free(&frames->outer_sites);
	kt_intern_clear(&frames->sites);
}

bool kt_frames_event(struct kt_frames *frames, const struct kt_event *event)
{
	if (event->type != KT_EVENT_KERNEL_CODE)
		return kt_binaries_event(frames->binaries, event);
	return !event->mapping->size ||
	       kt_symtab_add(&frames->passing, event->mapping->start, event->mapping->size,
			     event->mapping->path, KT_SYMBOL_GLOBAL);
}

static uint32_t frame_at(struct kt_frames *frames, struct kt_place place)
{
	return kt_intern(&frames->places, &place, sizeof(place));
}

uint32_t kt_frames_inferred(struct kt_frames *frames, uint32_t work)
{
	return frame_at(frames, (struct kt_place){ KT_SPACE_INFERRED, 0, work });
}

uint32_t kt_frames_mark(struct kt_frames *frames, uint64_t mark)
{
	return frame_at(frames, (struct kt_place){ KT_SPACE_MARK, 0, mark });
}

static uint32_t timed_frame_at(struct kt_frames *frames, struct kt_place place)
{
	uint64_t now = frames->binaries->now;
	struct kt_sampled_times *times;
	uint32_t number;

	place.era = now >> KT_ERA_SHIFT;
	number = frame_at(frames, place);
	frames->times.value_size = sizeof(*times);
	times = kt_map_get(&frames->times, number);
	if (times)
		*times = (struct kt_sampled_times){ times->first ?: now, now };
	return times ? number : KT_NONE;
}

static uint32_t user_frame(struct kt_frames *frames, uint32_t pid, const struct kt_process *process,
			   uint64_t address, bool *lasts)
{
	struct kt_binaries *binaries = frames->binaries;
	const struct kt_region *region = kt_process_region(process, address);
	struct kt_place place = { KT_SPACE_UNMAPPED };
	struct kt_hit_file *file;
	bool is_jit;

	if (kt_is_stack_mark(address + 1))
		return kt_frames_mark(frames, address + 1);
	if (!process || !region)
		return frame_at(frames, place);
	is_jit = kt_tasks_object(&binaries->tasks, region->object)->is_jit;
	*lasts = !is_jit || !process->jitdump || !frames->kallsyms;
	place = (struct kt_place){ (int32_t)region->object, 0, kt_region_offset(region, address) };
	file = kt_vec_reach(&frames->files, region->object);
	if (!file || ((!binaries->boot || is_jit) && !kt_binaries_open(binaries, pid, region)))
		return KT_NONE;
	*file = (struct kt_hit_file){ pid, *region };
	return *lasts ? frame_at(frames, place) : timed_frame_at(frames, place);
}

static __attribute__((noinline)) uint32_t new_frame(struct kt_frames *frames, uint32_t pid,
						    const struct kt_process *process,
						    struct kt_recent_frame wanted,
						    struct kt_recent_frame *recent)
{
	bool lasts = true;
	uint32_t number =
		wanted.layout == KERNEL_LAYOUT ?
			frame_at(frames, (struct kt_place){ KT_SPACE_KERNEL, 0, wanted.address }) :
			user_frame(frames, pid, process, wanted.address, &lasts);

	wanted.frame_plus_one = number + 1;
	if (lasts)
		*recent = wanted;
	return number;
}

KT_INLINE uint32_t frame_of(struct kt_frames *frames, uint32_t pid,
			    const struct kt_process *process, uint64_t address, bool in_kernel)
{
	uint32_t layout = in_kernel ? KERNEL_LAYOUT : process ? process->layout % KERNEL_LAYOUT : 0;
	struct kt_recent_frame *recent =
		&frames->recent[kt_code_hash(address, layout) % KT_RECENT_FRAMES];

	if (recent->address == address && recent->layout == layout && recent->frame_plus_one)
		return recent->frame_plus_one - 1;
	return new_frame(frames, pid, process, (struct kt_recent_frame){ address, layout }, recent);
}

static bool begin(struct kt_frames *frames, uint32_t pid, const struct kt_process **process)
{
	*process = pid == KT_KERNEL_PID ? NULL : kt_tasks_process(&frames->binaries->tasks, pid);
	if (!frames->recent)
		frames->recent = calloc(KT_RECENT_FRAMES, sizeof(*frames->recent));
	return frames->recent;
}

bool kt_frames_of_sample(struct kt_frames *frames, const struct kt_sample *sample, uint32_t depth,
			 uint32_t *numbers)
{
	const struct kt_process *process;

	if (!begin(frames, sample->pid, &process))
		return false;
	for (uint32_t i = 0; i < depth; i++) {
		/* A return address may lie in the next function; the call before it does not. */
		bool is_leaf = (!i || i == sample->kernel_frames) &&
			       !kt_is_stack_mark(sample->addresses[i]);

		numbers[i] = frame_of(frames, sample->pid, process, sample->addresses[i] - !is_leaf,
				      i < sample->kernel_frames);
		if (numbers[i] == KT_NONE)
			return false;
	}
	return true;
}

bool kt_frames_of_branch(struct kt_frames *frames, uint32_t pid, const struct kt_branch *branch,
			 uint32_t numbers[2])
{
	const struct kt_process *process;

	if (!begin(frames, pid, &process))
		return false;
	numbers[0] = frame_of(frames, pid, process, branch->from, branch->from > INT64_MAX);
	numbers[1] = frame_of(frames, pid, process, branch->to, branch->to > INT64_MAX);
	return numbers[0] != KT_NONE && numbers[1] != KT_NONE;
}
