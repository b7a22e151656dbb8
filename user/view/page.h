/* What a view shows, and how the user wants it shown. */
#ifndef KT_VIEW_PAGE_H
#define KT_VIEW_PAGE_H

#include "analysis/profile.h"
#include "analysis/sources.h"
#include "view/table.h"

struct kt_result {
	const char *source;
	const struct kt_tally *tally;
	struct kt_catalog *catalog;
	const struct kt_filter *filter;
	struct kt_profile *profile; /* NULL if nothing was sampled. */
	const struct kt_result *baseline; /* An earlier profile to compare with, or NULL. */
	const struct kt_sources *sources; /* NULL unless storms are wanted. */
	bool truncated; /* The recording ends early. */
};

/* What sets one line of a table apart from another. */
enum kt_by {
	KT_BY_CLASS = 1 << 0,
	KT_BY_WORK = 1 << 1,
	KT_BY_CPU = 1 << 2,
	KT_BY_FUNCTION = 1 << 3,
	KT_BY_THREAD = 1 << 4,
	KT_BY_PROCESS = 1 << 5,
	KT_BY_COMM = 1 << 6,
	KT_BY_CGROUP = 1 << 7,
	KT_BY_OBJECT = 1 << 8,
	KT_BY_LINE = 1 << 9,
	KT_BY_ADDRESS = 1 << 10,
	KT_BY_DATA = 1 << 11,
	KT_BY_DATA_ADDRESS = 1 << 12,
};

enum kt_format { KT_FORMAT_TEXT, KT_FORMAT_JSON, KT_FORMAT_FOLDED, KT_FORMAT_HTML };

enum kt_tree { KT_NO_TREE, KT_TOP_DOWN, KT_BOTTOM_UP };

#define KT_NO_LIMIT SIZE_MAX

struct kt_page {
	FILE *out;
	const char *title;
	enum kt_format format;
	size_t width;
	bool colour;
	size_t limit; /* Lines of a text table; 0 leaves it to the view. */
	unsigned int by; /* 0 leaves it to the view. */
	const char *sort[KT_SORT_KEYS + 1]; /* Keys of fields. */
	bool histograms;
	bool totals;
	/* For profiles. */
	enum kt_tree tree;
	bool branches;
	bool only_self;
	double least_percent; /* NAN leaves it to the view. */
	struct kt_screen *screen; /* Where it is shown in place of `out`, or NULL. */
};

/* Each prints a whole page, and fails only for lack of memory. */
bool kt_view_summary(const struct kt_page *page, const struct kt_result *result);
bool kt_view_report(const struct kt_page *page, const struct kt_result *result);
bool kt_view_latency(const struct kt_page *page, const struct kt_result *result);
bool kt_view_top(const struct kt_page *page, const struct kt_result *result);
bool kt_view_storm(const struct kt_page *page, const struct kt_result *result);
bool kt_view_profile(const struct kt_page *page, const struct kt_result *result);

/*
 * A view that also follows the stream, and so has a state. Any of those that follow it may be NULL.
 * They fail only for lack of memory.
 */
struct kt_picture {
	/* Nothing from before `start` is shown. The result gets its profile later. */
	void *(*create)(const struct kt_page *page, const struct kt_result *result, uint64_t start);
	void (*destroy)(void *self);
	bool (*print)(void *self);
	/* After the replay has had it. */
	bool (*on_event)(void *self, const struct kt_replay *replay, const struct kt_event *event);
	bool (*on_span)(void *self, const struct kt_span *span);
	bool (*on_count)(void *self, const struct kt_counted *counted);
	bool (*on_blame)(void *self, const struct kt_replayed_thread *thread, uint32_t cpu,
			 const struct kt_blamed *blamed);
};

static inline uint64_t kt_result_duration(const struct kt_result *result)
{
	return kt_elapsed(result->tally->start, result->tally->end);
}

/* The user asked about cgroups, so the page tells what they lost their time to. */
static inline bool kt_is_about_cgroups(const struct kt_page *page, const struct kt_filter *filter)
{
	return page->by & KT_BY_CGROUP || filter->cgroup;
}

/* Text shows the name alone. */
struct kt_cgroup_label {
	const char *path;
	const char *name;
};

#define KT_CGROUP_FIELDS(line, member, key, title)                \
	KT_FIELD(line, key, "", member.path, KT_TEXT, KT_ALWAYS), \
		KT_FIELD(line, key "_name", title, member.name, KT_TEXT, KT_ALWAYS)

static inline struct kt_cgroup_label kt_label_cgroup(const struct kt_catalog *catalog,
						     uint32_t cgroup)
{
	if (cgroup == KT_NONE || catalog->lacks & KT_LACKS_CGROUPS)
		return (struct kt_cgroup_label){ 0 };
	return (struct kt_cgroup_label){ kt_intern_at(&catalog->cgroups, cgroup),
					 kt_cgroup_name(catalog, cgroup) };
}

static inline size_t kt_page_limit(const struct kt_page *page, size_t usual)
{
	return page->limit ? page->limit : usual;
}

#endif
