#include "view/blames.h"

#include "view/text.h"
#include "view/works.h"

struct toll {
	struct kt_cgroup_label cgroup;
	struct kt_work_label label;
	uint64_t toll_ns;
	uint64_t behind_ns;
	uint64_t lost_ns;
	double percent;
};

struct neighbour {
	struct kt_cgroup_label cgroup;
	struct kt_cgroup_label other;
	uint64_t wait_ns;
};

static const struct kt_field toll_fields[] = {
	KT_CGROUP_FIELDS(struct toll, cgroup, "cgroup", "CGROUP"),
	KT_WORK_LABEL_FIELDS(struct toll),
	KT_FIELD(struct toll, "toll_ns", "TOLL", toll_ns, KT_DURATION, KT_ALWAYS),
	KT_FIELD(struct toll, "behind_ns", "BEHIND", behind_ns, KT_DURATION, KT_ALWAYS),
	KT_FIELD(struct toll, "lost_ns", "", lost_ns, KT_DURATION, KT_TEXT_ONLY),
	KT_FIELD(struct toll, "percent", "%CPU", percent, KT_PERCENT, KT_TEXT_ONLY),
	{ 0 },
};

static const struct kt_field neighbour_fields[] = {
	KT_CGROUP_FIELDS(struct neighbour, cgroup, "cgroup", "CGROUP"),
	KT_CGROUP_FIELDS(struct neighbour, other, "neighbour", "BEHIND"),
	KT_FIELD(struct neighbour, "wait_ns", "WAIT", wait_ns, KT_DURATION, KT_ALWAYS),
	{ 0 },
};

static bool add_toll(struct kt_table *table, struct kt_map *lines, const struct kt_result *result,
		     const struct kt_blamed *blamed)
{
	struct kt_filter filter = *result->filter;
	struct toll *line;
	size_t *number;

	/* With that class, the name is a thread's. */
	if (filter.classes & KT_BIT(KT_CLASS_SCHED))
		filter.name = NULL;
	if (!kt_filter_work(&filter, &result->catalog->works.at[blamed->taker]))
		return true;
	number = kt_map_get(lines, (uint64_t)blamed->cgroup << 32 | blamed->taker);
	line = number ? kt_table_reach(table, *number ? *number - 1 : table->count) : NULL;
	if (!line)
		return false;
	*number = *number ?: table->count;
	line->cgroup = kt_label_cgroup(result->catalog, blamed->cgroup);
	*(blamed->blame == KT_BLAME_TOLL ? &line->toll_ns : &line->behind_ns) += blamed->ns;
	line->lost_ns += blamed->ns;
	line->percent = kt_percent(line->lost_ns, kt_result_duration(result));
	if (result->catalog->lacks & KT_LACKS_WAKEUPS)
		line->behind_ns = KT_UNKNOWN;
	return kt_label_work(&line->label, result->catalog, blamed->taker);
}

static bool add_wait(struct kt_blames *blames, const struct kt_result *result,
		     const struct kt_blamed *blamed)
{
	struct kt_waited *waited = kt_map_get(&blames->waited, blamed->cgroup);
	struct neighbour *line;

	if (!waited)
		return false;
	if (blamed->blame == KT_BLAME_WORK) {
		waited->kernel_ns += blamed->ns;
	} else if (blamed->blame == KT_BLAME_IDLE) {
		waited->idle_ns += blamed->ns;
	} else if (blamed->blame == KT_BLAME_QUOTA) {
		waited->throttled_ns += blamed->ns;
	} else if (blamed->taker == blamed->cgroup) {
		waited->own_ns += blamed->ns;
	} else {
		waited->neighbours_ns += blamed->ns;
		line = kt_table_reach(&blames->neighbours, blames->neighbours.count);
		if (!line)
			return false;
		*line = (struct neighbour){ kt_label_cgroup(result->catalog, blamed->cgroup),
					    kt_label_cgroup(result->catalog, blamed->taker),
					    blamed->ns };
	}
	return true;
}

bool kt_blames_init(struct kt_blames *blames, const struct kt_result *result)
{
	KT_CLEANUP(kt_map_clear) struct kt_map lines = KT_MAP_OF(size_t);
	unsigned int lacks = result->catalog->lacks;

	*blames = (struct kt_blames){ KT_TABLE_OF(struct toll, toll_fields),
				      KT_TABLE_OF(struct neighbour, neighbour_fields),
				      KT_MAP_OF(struct kt_waited) };
	kt_map_each(const struct kt_blamed, blamed, &result->tally->blames) {
		bool is_wait = blamed->blame != KT_BLAME_TOLL;

		if (lacks & KT_LACKS_CGROUPS || (is_wait && lacks & KT_LACKS_WAKEUPS) ||
		    !kt_filter_cgroup(result->filter, result->catalog, blamed->cgroup))
			continue;
		if ((blamed->blame <= KT_BLAME_WORK &&
		     !add_toll(&blames->tolls, &lines, result, blamed)) ||
		    (is_wait && !add_wait(blames, result, blamed)))
			return false;
	}
	kt_table_sort(&blames->tolls, (const char *const[]){ "lost_ns", NULL });
	kt_table_sort(&blames->neighbours, (const char *const[]){ "wait_ns", NULL });
	return true;
}

void kt_blames_deinit(struct kt_blames *blames)
{
	kt_table_deinit(&blames->tolls);
	kt_table_deinit(&blames->neighbours);
	kt_map_clear(&blames->waited);
}

void kt_blames_print_tolls(const struct kt_page *page, const struct kt_blames *blames, size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "cgroup_name" }, { "class", 2 },   { "title" }, { "toll_ns" },
		{ "behind_ns" },   { "percent", 1 }, { 0 },
	};

	kt_print_table(page, "What cgroups lost to kernel work", &blames->tolls, columns, limit);
}

void kt_blames_print_neighbours(const struct kt_page *page, const struct kt_blames *blames,
				size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "cgroup_name" },
		{ "neighbour_name" },
		{ "wait_ns" },
		{ 0 },
	};

	kt_print_table(page, "Behind which neighbour", &blames->neighbours, columns, limit);
}
