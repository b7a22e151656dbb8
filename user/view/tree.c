#include "view/tree.h"

#include "base/text.h"

/* A deeper line is indented no further, and shows its depth. */
#define INDENT_MAX 40

struct node {
	struct kt_group group;
	struct kt_site site;
	const char *indented;
	uint64_t depth;
	uint64_t samples;
	uint64_t total;
	uint64_t weight;
	uint64_t total_weight;
	uint64_t total_ns;
	double percent;
	double total_percent;
};

#define FIELD(...) KT_FIELD(struct node, __VA_ARGS__)

static const struct kt_field fields[] = {
	KT_GROUP_FIELDS(struct node),
	FIELD("depth", "", depth, KT_NUMBER, KT_ALWAYS),
	FIELD("function", "", site.function, KT_TEXT, KT_ALWAYS),
	FIELD("indented", "FUNCTION", indented, KT_TEXT, KT_TEXT_ONLY),
	FIELD("object", "OBJECT", site.object, KT_TEXT, KT_ALWAYS),
	FIELD("location", "LOCATION", site.location, KT_TEXT, KT_IF_KNOWN),
	FIELD("samples", "", samples, KT_NUMBER, KT_ALWAYS),
	FIELD("total_samples", "SAMPLES", total, KT_NUMBER, KT_ALWAYS),
	FIELD("period", "", weight, KT_NUMBER, KT_ALWAYS),
	FIELD("total_period", "", total_weight, KT_NUMBER, KT_ALWAYS),
	FIELD("total_ns", "TOTAL TIME", total_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("percent", "SELF", percent, KT_PERCENT, KT_ALWAYS),
	FIELD("total_percent", "TOTAL", total_percent, KT_PERCENT, KT_ALWAYS),
	{ 0 },
};

/* A group is a call with no site, and the parent of its roots. */
struct call {
	uint32_t parent;
	uint32_t site;
	uint32_t group;
	uint32_t depth;
	struct kt_samples self;
	struct kt_samples total;
};

struct growing {
	struct kt_groups groups;
	struct kt_map numbers; /* From a parent and a site to a call's number plus one. */
	KT_VEC(struct call) calls;
	KT_VEC(uint32_t) order; /* The calls that are shown: by parent, and the lightest first. */
	KT_VEC(uint32_t) first_child; /* By call: its place in `order` plus one. */
	KT_VEC(uint32_t) due;
};

static void growing_deinit(struct growing *tree)
{
	kt_groups_deinit(&tree->groups);
	kt_map_clear(&tree->numbers);
	kt_vec_free(&tree->calls);
	kt_vec_free(&tree->order);
	kt_vec_free(&tree->first_child);
	kt_vec_free(&tree->due);
}

static void add_samples(struct kt_samples *sum, struct kt_samples more)
{
	sum->count += more.count;
	sum->weight += more.weight;
}

static uint32_t add_call(struct growing *tree, struct call call, struct kt_samples samples)
{
	uint32_t *number = kt_map_get(&tree->numbers, (uint64_t)call.parent << 32 | call.site);

	if (!number || (!*number && !kt_vec_push(&tree->calls, call)))
		return KT_NONE;
	*number = *number ?: tree->calls.count;
	add_samples(&tree->calls.at[*number - 1].total, samples);
	return *number - 1;
}

static bool add_stack(struct growing *tree, const struct kt_grouped *stack, bool bottom_up)
{
	uint32_t parent = add_call(tree, (struct call){ KT_NONE, stack->group, stack->group },
				   stack->samples),
		 depth = 0;

	for (uint32_t i = 0; parent != KT_NONE && i < stack->depth; i++) {
		uint32_t index = bottom_up ? i : stack->depth - 1 - i;

		if (!depth && !kt_groups_pass(&tree->groups, stack->sites[index]))
			continue;
		parent = add_call(
			tree, (struct call){ parent, stack->sites[index], stack->group, ++depth },
			stack->samples);
		if (parent != KT_NONE && !index)
			add_samples(&tree->calls.at[parent].self, stack->samples);
	}
	return parent != KT_NONE;
}

static int by_parent(const void *left, const void *right, void *calls)
{
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct call *a = (const struct call *)calls + i, *b = (const struct call *)calls + j;

	return KT_ORDER(a->parent, b->parent)			  ?:
		       KT_ORDER(a->total.weight, b->total.weight) ?:
								    KT_ORDER(j, i);
}

static bool add_line(struct kt_table *table, const struct growing *tree, const struct call *call)
{
	const struct kt_result *result = tree->groups.result;
	const struct kt_group *group = kt_group(&tree->groups, call->group);
	const struct kt_site *site = kt_frames_site(&result->profile->frames, call->site);
	struct node *line = kt_table_reach(table, table->count);
	char text[KT_TEXT_MAX];

	if (call->depth > INDENT_MAX)
		snprintf(text, sizeof(text), "%*u %s", INDENT_MAX - 1, call->depth - 1,
			 site->function);
	else
		snprintf(text, sizeof(text), "%*s%s", (int)call->depth - 1, "", site->function);
	if (line)
		*line = (struct node){ *group,
				       *site,
				       kt_intern_text(&result->catalog->texts, text),
				       call->depth - 1,
				       call->self.count,
				       call->total.count,
				       call->self.weight,
				       call->total.weight,
				       kt_group_time(result->profile, group, call->total.weight),
				       kt_group_percent(result->profile, group, call->self.weight),
				       kt_group_percent(result->profile, group,
							call->total.weight) };
	return line && line->indented;
}

static bool order_calls(struct growing *tree, double least)
{
	kt_vec_each(call, &tree->calls)
		if (kt_group_percent(tree->groups.result->profile,
				     kt_group(&tree->groups, call->group),
				     call->total.weight) >= least &&
		    !kt_vec_push(&tree->order, call - tree->calls.at))
			return false;
	if (tree->order.count)
		qsort_r(tree->order.at, tree->order.count, sizeof(uint32_t), by_parent,
			tree->calls.at);
	if (!kt_vec_reach(&tree->first_child, tree->calls.count))
		return false;
	for (size_t place = tree->order.count; place--;)
		tree->first_child
			.at[MIN(tree->calls.at[tree->order.at[place]].parent, tree->calls.count)] =
			place + 1;
	return true;
}

static bool add_children(struct growing *tree, uint32_t parent)
{
	for (size_t place = tree->first_child.at[MIN(parent, tree->calls.count)] - 1;
	     place < tree->order.count && tree->calls.at[tree->order.at[place]].parent == parent;
	     place++)
		if (!kt_vec_push(&tree->due, tree->order.at[place]))
			return false;
	return true;
}

bool kt_tree_init(struct kt_table *table, const struct kt_result *result, unsigned int by,
		  uint32_t event, bool bottom_up, double least)
{
	KT_CLEANUP(growing_deinit) struct growing tree = { .numbers = KT_MAP_OF(uint32_t) };
	struct kt_grouped stack;

	*table = KT_TABLE_OF(struct node, fields);
	kt_groups_init(&tree.groups, result, by | KT_BY_FUNCTION, event);
	while (kt_groups_next(&tree.groups, &stack))
		if (!add_stack(&tree, &stack, bottom_up))
			return false;
	if (tree.groups.out_of_memory || !order_calls(&tree, least) ||
	    !add_children(&tree, KT_NONE))
		return false;
	while (tree.due.count) {
		uint32_t number = tree.due.at[--tree.due.count];

		if ((tree.calls.at[number].depth &&
		     !add_line(table, &tree, &tree.calls.at[number])) ||
		    !add_children(&tree, number))
			return false;
	}
	return true;
}
