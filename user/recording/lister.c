#include "recording/lister.h"

void kt_lister_deinit(struct kt_lister *lister)
{
	kt_vec_free(&lister->queues);
}

static bool list_works(struct kt_lister *lister, const struct kt_catalog *catalog,
		       struct kt_buffer *items)
{
	for (uint32_t number = 0; number < catalog->works.count; number++) {
		const struct kt_work *work = &catalog->works.at[number];
		uint8_t *written = kt_vec_reach(&lister->queues, number);

		if (!written)
			return false;
		if (number >= lister->works)
			kt_item_write(items, &(struct kt_item){ KT_ITEM_WORK, work->name,
								.work = { work->form, work->irq,
									  work->function } });
		if (work->queue && *written != 1 + work->other_queues) {
			kt_item_write(items,
				      &(struct kt_item){ KT_ITEM_QUEUE, work->queue,
							 .queue = { number, work->other_queues } });
			*written = 1 + work->other_queues;
		}
	}
	lister->works = catalog->works.count;
	return true;
}

static void list_cgroups(struct kt_lister *lister, struct kt_catalog *catalog,
			 struct kt_buffer *items)
{
	for (; lister->cgroups < MIN(catalog->cgroups.strings.count, KT_LAST_CGROUP + 1);
	     lister->cgroups++) {
		bool is_last = lister->cgroups == KT_LAST_CGROUP;

		kt_item_write(items, &(struct kt_item){ KT_ITEM_CGROUP,
							is_last ? KT_OTHER :
								  kt_intern_at(&catalog->cgroups,
									       lister->cgroups) });
		if (is_last)
			kt_catalog_note(catalog,
					"%u cgroups have come since the start, and later ones "
					"count as " KT_OTHER "; start a new recording",
					KT_LAST_CGROUP);
	}
}

bool kt_lister_list(struct kt_lister *lister, struct kt_catalog *catalog, struct kt_buffer *items)
{
	if (!list_works(lister, catalog, items))
		return false;
	list_cgroups(lister, catalog, items);
	for (; lister->notes < catalog->notes.strings.count; lister->notes++)
		kt_item_write(items,
			      &(struct kt_item){ KT_ITEM_NOTE,
						 kt_intern_at(&catalog->notes, lister->notes) });
	for (; lister->facts < catalog->facts.all.strings.count; lister->facts++) {
		const struct kt_fact *fact = kt_intern_at(&catalog->facts.all, lister->facts);

		if (fact->kind != KT_FACT_CGROUP_NAME || fact->subject < KT_LAST_CGROUP)
			kt_item_write(items,
				      &(struct kt_item){ KT_ITEM_FACT, fact->text,
							 .fact = { fact->kind, fact->subject } });
	}
	return true;
}
