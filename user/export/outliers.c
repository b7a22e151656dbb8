#include "export/outliers.h"

#include "base/sort.h"

/* What a thinning leaves, besides one run and one wait of as many subjects again. */
#define SHARED (KT_OUTLIERS_ALL / 4)
#define SCENES_MAX 1024

void kt_outliers_deinit(struct kt_outliers *outliers)
{
	kt_vec_free(&outliers->kept);
	kt_vec_free(&outliers->subjects);
	kt_vec_free(&outliers->scenes);
	kt_vec_free(&outliers->cpus);
}

/* Plus one, so that 0 is a wait that is not known. A run counts from the start of its span. */
KT_INLINE uint64_t measure(const struct kt_ended *ended, enum kt_measure what)
{
	return 1 + (what == KT_RUN ? kt_elapsed(ended->slice.span_begin, ended->end) :
				     ended->slice.wait_ns);
}

/* The most that any subject may keep by each measure, which is at least one. */
static uint32_t fair_share(const uint32_t *counts, size_t subjects)
{
	uint32_t low = 1, high = SHARED;

	while (low < high) {
		uint32_t share = (low + high + 1) / 2;
		uint64_t all = 0;

		for (size_t i = 0; i < subjects; i++)
			all += MIN(counts[i], KT_MEASURES * share);
		*(all <= SHARED ? &low : &high) = share - (all > SHARED);
	}
	return low;
}

/* Marks each subject's longest. If the subjects are too many for that, the longest of all win. */
static void mark_longest(struct kt_outliers *outliers, enum kt_measure what, uint32_t share,
			 struct kt_keyed *order, uint32_t *counts, bool *marks)
{
	size_t room = SHARED;

	for (size_t i = 0; i < outliers->kept.count; i++)
		order[i] = (struct kt_keyed){ measure(&outliers->kept.at[i], what), i };
	kt_sort_keyed(order, outliers->kept.count);
	memset(counts, 0, outliers->subjects.count * sizeof(*counts));
	for (size_t i = outliers->kept.count; room && i-- && order[i].key;) {
		uint32_t subject = outliers->kept.at[order[i].rest].slice.subject;

		if (counts[subject] == share)
			continue;
		marks[order[i].rest] = true;
		room--;
		if (++counts[subject] == share)
			outliers->subjects.at[subject].bars[what] = order[i].key;
	}
}

static bool thin(struct kt_outliers *outliers)
{
	size_t count = outliers->kept.count, subjects = outliers->subjects.count;
	KT_AUTO_FREE struct kt_keyed *order = calloc(count, sizeof(*order));
	KT_AUTO_FREE uint32_t *counts = calloc(subjects, sizeof(*counts));
	KT_AUTO_FREE bool *marks = calloc(count, sizeof(*marks));
	uint32_t share;

	if (!order || !counts || !marks)
		return false;
	kt_vec_each(ended, &outliers->kept)
		counts[ended->slice.subject]++;
	share = fair_share(counts, subjects);
	for (enum kt_measure what = 0; what < KT_MEASURES; what++)
		mark_longest(outliers, what, share, order, counts, marks);
	outliers->kept.count = 0;
	for (size_t i = 0; i < count; i++)
		if (marks[i])
			outliers->kept.at[outliers->kept.count++] = outliers->kept.at[i];
	return true;
}

/* The scene is taken now, and again when a quarter of it has followed. */
static __attribute__((noinline)) bool set_record(struct kt_outliers *outliers,
						 struct kt_recent *recent, uint32_t *scene)
{
	if (!*scene && outliers->scenes.count == SCENES_MAX)
		return true;
	*scene = *scene ?: outliers->scenes.count + 1;
	if (!kt_vec_reach(&outliers->scenes, *scene - 1))
		return false;
	outliers->scenes.at[*scene - 1] = recent->ring;
	for (uint32_t i = KT_AROUND / 4; i < KT_AROUND / 4 + KT_MEASURES; i++) {
		uint32_t *awaited = &recent->awaited[(recent->ring.count + i) % KT_AROUND];

		if (!*awaited) {
			*awaited = *scene;
			break;
		}
	}
	return true;
}

/* Unless the record has since been beaten, on whatever CPU. */
static void complete_scene(struct kt_outliers *outliers, const struct kt_ring_of_slices *ring,
			   uint32_t number)
{
	struct kt_ring_of_slices *scene = &outliers->scenes.at[number - 1];

	if (scene->at->slice.cpu == ring->at->slice.cpu &&
	    scene->count + KT_AROUND / 4 <= ring->count)
		*scene = *ring;
}

bool kt_outliers_add(struct kt_outliers *outliers, const struct kt_slice *slice, uint64_t end)
{
	struct kt_standing *standing = kt_vec_reach(&outliers->subjects, slice->subject);
	struct kt_recent *recent = kt_vec_reach(&outliers->cpus, slice->cpu);
	struct kt_ended ended = { *slice, end };
	bool is_kept = false;
	uint32_t *awaited;

	if (!standing || !recent)
		return false;
	outliers->seen++;
	recent->ring.at[recent->ring.count++ % KT_AROUND] = ended;
	awaited = &recent->awaited[recent->ring.count % KT_AROUND];
	if (KT_RARELY(*awaited))
		complete_scene(outliers, &recent->ring, *awaited);
	*awaited = 0;
	for (enum kt_measure what = 0; what < KT_MEASURES; what++) {
		uint64_t ns = measure(&ended, what);

		is_kept |= ns > standing->bars[what];
		if (ns <= standing->records[what] || slice->depth == KT_DEPTH_TASK)
			continue;
		standing->records[what] = ns;
		if (!set_record(outliers, recent, &standing->scenes[what]))
			return false;
	}
	return !is_kept || (kt_vec_push(&outliers->kept, ended) &&
			    (outliers->kept.count <= KT_OUTLIERS_ALL || thin(outliers)));
}

static int by_place(const void *left, const void *right)
{
	const struct kt_ended *a = left, *b = right;

	return KT_ORDER(a->slice.cpu, b->slice.cpu)		?:
		       KT_ORDER(a->slice.depth, b->slice.depth) ?:
		       KT_ORDER(a->slice.begin, b->slice.begin) ?:
								  KT_ORDER(a->end, b->end);
}

bool kt_outliers_finish(struct kt_outliers *outliers)
{
	bool is_whole = outliers->seen == outliers->kept.count;
	size_t count = 0;

	kt_vec_each(scene, &outliers->scenes)
		for (size_t i = 0; !is_whole && i < MIN(scene->count, KT_AROUND); i++)
			if (!kt_vec_push(&outliers->kept, scene->at[i]))
				return false;
	kt_vec_sort(&outliers->kept, by_place);
	kt_vec_each(ended, &outliers->kept)
		if (is_whole || !count || by_place(ended, &outliers->kept.at[count - 1]))
			outliers->kept.at[count++] = *ended;
	outliers->kept.count = count;
	return true;
}
