#include "serve/totals.h"

#include <math.h>

#include "base/units.h"

#define MAX_WORKS 1024
#define HALF_LIFE (30 * KT_SECOND)
/* Ageing visits every account, and a busy host has ten readings a second. */
#define AGE_EVERY KT_SECOND

static const struct kt_roster_shape line_shape = { KT_OF_LINE, MAX_WORKS };
static const struct kt_roster_shape part_shapes[KT_PARTS] = {
	[KT_PART_TOLL] = { 1, 8 },
	[KT_PART_BEHIND] = { 1, 4 },
	[KT_PART_NEIGHBOURS] = { 1, 4, .mortal = true },
};

/* What is known of a cgroup of the catalog, for the time of one tally. */
struct met_cgroup {
	bool dead;
	struct kt_account *account;
};

struct addition {
	struct kt_totals *totals;
	const struct kt_catalog *catalog;
	struct met_cgroup *cgroups;
};

void kt_totals_init(struct kt_totals *totals, uint32_t max_cgroups)
{
	*totals = (struct kt_totals){
		.works.shape = &totals->work_shape,
		.lines.shape = &line_shape,
		.cgroups.shape = &totals->cgroup_shape,
		.work_shape.limit = MAX_WORKS,
		.cgroup_shape = { KT_OF_CGROUP, max_cgroups, true, KT_PARTS, part_shapes },
	};
}

void kt_totals_deinit(struct kt_totals *totals)
{
	kt_roster_deinit(&totals->works);
	kt_roster_deinit(&totals->lines);
	kt_roster_deinit(&totals->cgroups);
	kt_vec_free(&totals->cpus);
	kt_intern_clear(&totals->keys);
	kt_vec_free(&totals->work_keys);
}

static void add_values(uint64_t *sums, const uint64_t *gains, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += gains[i];
}

static bool add_cpus(struct kt_totals *totals, const struct kt_tally *tally)
{
	for (size_t cpu = 0; cpu < tally->cpus.count; cpu++) {
		struct kt_cpu_tally *sum = kt_vec_reach(&totals->cpus, cpu);

		if (!sum)
			return false;
		sum->elapsed_ns += tally->cpus.at[cpu].elapsed_ns;
		sum->steal_ns += tally->cpus.at[cpu].steal_ns;
		add_values(sum->columns, tally->cpus.at[cpu].columns, KT_COLUMNS);
	}
	totals->work_shape.width = KT_OF_WORK_CPUS + KT_OF_CPU * totals->cpus.count;
	return true;
}

static bool take_key(struct kt_totals *totals, struct kt_buffer *labels, uint32_t *key)
{
	*key = labels->bad ? KT_NONE : kt_intern(&totals->keys, labels->at, labels->count);
	labels->count = 0;
	return *key != KT_NONE;
}

/* The function's address is in no label, so works that differ only in that are one. */
static bool add_keys(struct kt_totals *totals, const struct kt_work *work)
{
	KT_CLEANUP(kt_buffer_free) struct kt_buffer labels = { 0 };
	const char *class = kt_class_name(kt_form_class(work->form));
	struct kt_work_keys keys = { .line = KT_NONE };
	char title[KT_TITLE_MAX], irq[KT_NUMBER_MAX];

	snprintf(irq, sizeof(irq), "%u", work->irq);
	if (work->irq != KT_NONE) {
		kt_label(&labels, "irq", irq);
		if (!take_key(totals, &labels, &keys.line))
			return false;
	}
	kt_label(&labels, "class", class);
	kt_label(&labels, "source", kt_work_title(work, title));
	if (!take_key(totals, &labels, &keys.source))
		return false;
	kt_label(&labels, "class", class);
	kt_label(&labels, "kind", kt_form_name(work->form));
	kt_label(&labels, "name", work->name);
	if (work->irq != KT_NONE)
		kt_label(&labels, "irq", irq);
	return take_key(totals, &labels, &keys.work) && kt_vec_push(&totals->work_keys, keys);
}

static struct kt_account *claim(struct kt_totals *totals, struct kt_roster *roster, uint32_t key,
				uint64_t ns)
{
	return key == KT_NONE ? kt_roster_other(roster) :
				kt_roster_claim(roster, &totals->keys.strings.at[key], false, ns);
}

static bool add_work(const struct addition *to, const struct kt_work_tally *row)
{
	struct kt_totals *totals = to->totals;
	const struct kt_work_keys *keys = &totals->work_keys.at[row->work];
	uint64_t self_ns = row->sums[KT_SUM_SELF_NS], *of_cpu;
	struct kt_account *account = claim(totals, &totals->works, keys->work, self_ns);

	if (!account)
		return false;
	kt_histogram_add(account->values + KT_OF_WORK_RUN_TIMES, &row->wall);
	kt_histogram_add(account->values + KT_OF_WORK_WAITS, &row->wait);
	of_cpu = account->values + KT_OF_WORK_CPUS + KT_OF_CPU * row->cpu;
	of_cpu[KT_OF_CPU_RUNS] += row->wall.count + row->sums[KT_SUM_MERGED];
	of_cpu[KT_OF_CPU_SELF_NS] += self_ns;
	if (!row->sums[KT_SUM_LINE] && !row->sums[KT_SUM_LINE_UNHANDLED])
		return true;
	account = claim(totals, &totals->lines, keys->line, self_ns);
	if (!account)
		return false;
	account->values[KT_OF_LINE_INTERRUPTS] += row->sums[KT_SUM_LINE];
	account->values[KT_OF_LINE_UNHANDLED] += row->sums[KT_SUM_LINE_UNHANDLED];
	return true;
}

/* A container's name can turn up late. Its files go with it, so the dead keep the name they had. */
static struct kt_account *claim_cgroup(const struct addition *to, struct kt_roster *roster,
				       uint32_t cgroup, uint64_t ns)
{
	const struct kt_interned *path = &to->catalog->cgroups.strings.at[cgroup];
	bool dead = to->cgroups[cgroup].dead;
	struct kt_account *account = !strcmp(path->bytes, KT_OTHER) ?
					     kt_roster_other(roster) :
					     kt_roster_claim(roster, path, dead, ns);
	const char *name = kt_cgroup_name(to->catalog, cgroup);

	if (!account || account == roster->other ||
	    (account->name && (dead || !strcmp(account->name, name))))
		return account;
	free(account->name);
	account->name = strdup(name);
	return account->name ? account : NULL;
}

static bool add_cgroup(const struct addition *to, const struct kt_cgroup_tally *row)
{
	uint64_t gains[KT_OF_CGROUP] = {
		[KT_OF_CGROUP_SELF_NS] = row->charges[KT_CHARGE_SELF_NS],
		[KT_OF_CGROUP_INLINE_NS] = row->charges[KT_CHARGE_INLINE_NS],
		[KT_OF_CGROUP_TOLL_NS] = row->charges[KT_CHARGE_TOLL_NS],
	};
	struct kt_account *account;
	uint64_t weight = 0;

	kt_histogram_add(gains + KT_OF_CGROUP_WAITS, &row->wait);
	for (int i = 0; i < KT_OF_CGROUP; i++)
		weight += gains[i];
	if (!weight)
		return true;
	account = claim_cgroup(to, &to->totals->cgroups, row->cgroup, weight);
	if (account)
		add_values(account->values, gains, KT_OF_CGROUP);
	return account;
}

static enum kt_reason reason_of(const struct kt_blamed *blamed)
{
	switch (blamed->blame) {
	case KT_BLAME_CGROUP:
		return blamed->taker == blamed->cgroup ? KT_REASON_OWN : KT_REASON_NEIGHBOUR;
	case KT_BLAME_IDLE:
		return KT_REASON_IDLE;
	case KT_BLAME_QUOTA:
		return KT_REASON_THROTTLED;
	default:
		return KT_REASON_KERNEL;
	}
}

/* Every cgroup has made its claim by now, so their accounts stay. */
static bool add_blame(const struct addition *to, const struct kt_blamed *blamed)
{
	struct kt_totals *totals = to->totals;
	struct met_cgroup *met = &to->cgroups[blamed->cgroup];
	enum kt_reason reason = reason_of(blamed);
	bool is_toll = blamed->blame == KT_BLAME_TOLL;
	struct kt_account *taker;

	if (!met->account)
		met->account = kt_roster_find(&totals->cgroups,
					      &to->catalog->cgroups.strings.at[blamed->cgroup]);
	if (!met->account)
		return false;
	if (!is_toll)
		met->account->values[KT_OF_CGROUP_REASONS + reason] += blamed->ns;
	if (reason == KT_REASON_NEIGHBOUR)
		taker = claim_cgroup(to, &met->account->parts[KT_PART_NEIGHBOURS], blamed->taker,
				     blamed->ns);
	else if (reason == KT_REASON_KERNEL)
		taker = claim(totals, &met->account->parts[is_toll ? KT_PART_TOLL : KT_PART_BEHIND],
			      totals->work_keys.at[blamed->taker].source, blamed->ns);
	else
		return true;
	if (taker)
		taker->values[0] += blamed->ns;
	return taker;
}

static bool age(const struct addition *to, const struct kt_tally *tally,
		const struct kt_intern *alive)
{
	float fading = exp2f(-(float)kt_elapsed(to->totals->aged, tally->end) / (float)HALF_LIFE);
	KT_CLEANUP(kt_map_clear) struct kt_map hashes = KT_MAP_OF(char);
	struct met_cgroup *met = to->cgroups;

	kt_vec_each(path, &alive->strings)
		if (!kt_map_get(&hashes, path->hash))
			return false;
	kt_vec_each(path, &to->catalog->cgroups.strings)
		met++->dead = !kt_map_find(&hashes, path->hash);
	if (tally->end < to->totals->aged + AGE_EVERY)
		return true;
	to->totals->aged = tally->end;
	kt_roster_age(&to->totals->works, fading, &hashes, tally->end);
	kt_roster_age(&to->totals->lines, fading, &hashes, tally->end);
	kt_roster_age(&to->totals->cgroups, fading, &hashes, tally->end);
	return true;
}

bool kt_totals_add(struct kt_totals *totals, const struct kt_tally *tally,
		   const struct kt_catalog *catalog, const struct kt_intern *alive)
{
	KT_AUTO_FREE struct met_cgroup *cgroups =
		calloc(catalog->cgroups.strings.count + 1, sizeof(*cgroups));
	struct addition to = { totals, catalog, cgroups };
	bool ok = cgroups && add_cpus(totals, tally) && kt_roster_other(&totals->cgroups) &&
		  age(&to, tally, alive);

	add_values(totals->lost, tally->lost, KT_LOSSES);
	totals->live_cgroups = alive->strings.count;
	while (ok && totals->work_keys.count < catalog->works.count)
		ok = add_keys(totals, &catalog->works.at[totals->work_keys.count]);
	kt_vec_each(row, &tally->works)
		ok = ok && add_work(&to, row);
	kt_map_each(struct kt_cgroup_tally, row, &tally->cgroups)
		ok = ok && add_cgroup(&to, row);
	kt_map_each(struct kt_blamed, blamed, &tally->blames)
		ok = ok && (!blamed->ns || add_blame(&to, blamed));
	return ok;
}

void kt_totals_mark_shown(struct kt_totals *totals, uint64_t now)
{
	kt_roster_mark_shown(&totals->works, now);
	kt_roster_mark_shown(&totals->lines, now);
	kt_roster_mark_shown(&totals->cgroups, now);
}
