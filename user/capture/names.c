#include "capture/names.h"

#include <string.h>

#include "capture/irqs.h"

#define NAME_OF(vector) #vector,

void kt_names_deinit(struct kt_names *names)
{
	kt_vec_free(&names->works);
	kt_map_clear(&names->functions);
	kt_runtimes_deinit(&names->runtimes);
}

/* A work function's address is its first byte, so any other hit would be a false name. */
static const char *look_up_function(struct kt_names *names, uint64_t address)
{
	kt_kallsyms_load_or_note(names->kallsyms, names->catalog);
	return kt_symtab_find_start(&names->kallsyms->table, address) ?: KT_UNNAMED;
}

/* `id` is a copy, which holds the name. */
static void describe_keyed(struct kt_names *names, struct kt_row_name *id, struct kt_work *work)
{
	static const enum kt_form forms[] = {
		[KT_ROW_HANDLER] = KT_FORM_HANDLER, [KT_ROW_IRQ_THREAD] = KT_FORM_IRQ_THREAD,
		[KT_ROW_TASKLET] = KT_FORM_TASKLET, [KT_ROW_BH_WORK] = KT_FORM_BH_WORK,
		[KT_ROW_WORK] = KT_FORM_WORK,
	};

	work->form = forms[id->type];
	work->function = id->function;
	work->name = id->name;
	if (id->type <= KT_ROW_IRQ_THREAD) {
		work->irq = id->irq;
		return;
	}
	/* The kernel printed "function [module]", or an address if it knew no name. */
	id->name[strcspn(id->name, " ")] = '\0';
	if (names->kallsyms->copy || !id->name[0] || !strncmp(id->name, "0x", 2))
		work->name = look_up_function(names, id->function);
}

uint32_t kt_names_described(struct kt_names *names, struct kt_row_name *id)
{
	struct kt_work work = { .irq = KT_NONE };

	describe_keyed(names, id, &work);
	return kt_catalog_add_work(names->catalog, &work);
}

uint32_t kt_names_new_work(struct kt_names *names, uint32_t row)
{
	static const char *const vectors[] = { KT_VECTORS(NAME_OF) };
	static const enum kt_form others[] = { KT_FORM_HANDLER, KT_FORM_TASKLET, KT_FORM_WORK };
	const struct kt_settings *settings = &names->probes->settings;
	struct kt_work work = { .irq = KT_NONE, .name = KT_OTHER };
	uint32_t *known = kt_vec_reach(&names->works, row), local = row % settings->rows;
	struct kt_row_name id = names->probes->rows[row].id;

	if (!known)
		return KT_NONE;
	if (local < KT_SOFTIRQS) {
		work.form = KT_FORM_SOFTIRQ;
		work.name = kt_softirq_name(local);
	} else if (local < KT_FIXED_ROWS) {
		work.form = KT_FORM_VECTOR;
		work.name = vectors[local - KT_SOFTIRQS];
	} else if (id.key) {
		describe_keyed(names, &id, &work);
	} else {
		for (int level = 0; level < KT_LEVELS; level++)
			if (local >= settings->region_start[level])
				work.form = others[level];
	}
	if (names->describes_lines && work.irq != KT_NONE &&
	    !kt_irqs_describe(names->catalog, &work))
		return KT_NONE;
	*known = kt_catalog_add_work(names->catalog, &work) + 1;
	return *known - 1;
}

/* The backlog takes what loopback, veth and RPS hand over, and belongs to no device. */
uint32_t kt_names_cause(struct kt_names *names, const struct kt_clue *clue)
{
	struct kt_work work = { KT_FORM_CAUSE, KT_NONE, clue->function, clue->device };
	uint32_t *known;

	if (*clue->device)
		return kt_catalog_add_work(names->catalog, &work);
	known = kt_map_get(&names->functions, clue->function ?: clue->kind);
	if (!known)
		return KT_NONE;
	if (!*known) {
		work.name = clue->function	       ? look_up_function(names, clue->function) :
			    clue->kind == KT_EDGE_POLL ? KT_BACKLOG :
							 "reschedule";
		*known = kt_catalog_add_work(names->catalog, &work) + 1;
	}
	return *known - 1;
}

/* A stream has 16 bits for a cgroup's number. */
static uint32_t add_cgroup(struct kt_names *names, const char *path)
{
	struct kt_catalog *catalog = names->catalog;
	uint32_t number = kt_intern_find(&catalog->cgroups, path, strlen(path));
	char name[KT_CGROUP_NAME_SIZE];

	if (number != KT_NONE)
		return number;
	if (names->probes->settings.cpu_edges && catalog->cgroups.strings.count >= UINT16_MAX - 1) {
		kt_catalog_note(catalog, "there have been over 65,000 cgroups, and later ones "
					 "count as " KT_OTHER);
		path = KT_OTHER;
	}
	number = kt_intern(&catalog->cgroups, path, strlen(path));
	if (number == KT_NONE || !strcmp(kt_runtime_name(&names->runtimes, path, name), path))
		return number;
	return kt_catalog_add_fact(catalog, KT_FACT_CGROUP_NAME, number, name) ? number : KT_NONE;
}

uint32_t kt_names_cgroup(struct kt_names *names, uint32_t index)
{
	struct kt_cgroup_name name;
	char path[KT_CGROUP_PATH + 8] = KT_OTHER, *end = path;
	uint32_t number;

	if (names->cgroups[index])
		return names->cgroups[index] - 1;
	/* A wait can reach back to the tenure of a cgroup that has been retired. */
	if (index && !names->probes->cgroup_names[index].id)
		return add_cgroup(names, KT_OTHER);
	if (index) {
		name = names->probes->cgroup_names[index];
		end = stpcpy(end, name.whole ? "" : "...");
		if (!name.length)
			end = stpcpy(end, "/");
		for (size_t left = name.length; left;) {
			const char *before = memrchr(name.names, '\0', left - 1);

			left = before ? (size_t)(before + 1 - name.names) : 0;
			end = stpcpy(stpcpy(end, "/"), name.names + left);
		}
	}
	number = add_cgroup(names, path);
	names->cgroups[index] = number + 1;
	return number;
}
