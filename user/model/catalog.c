#include "model/catalog.h"

#include <stdarg.h>
#include <string.h>

static const struct {
	const char *name;
	enum kt_class class;
	const char *mark;
} forms[] = {
	[KT_FORM_HANDLER] = { "handler", KT_CLASS_IRQ, "" },
	[KT_FORM_VECTOR] = { "vector", KT_CLASS_IRQ, "" },
	[KT_FORM_IRQ_THREAD] = { "irq_thread", KT_CLASS_IRQ, " (thread)" },
	[KT_FORM_SOFTIRQ] = { "softirq", KT_CLASS_SOFTIRQ, "" },
	[KT_FORM_TASKLET] = { "tasklet", KT_CLASS_TASKLET, "" },
	[KT_FORM_BH_WORK] = { "bh_work", KT_CLASS_WORKQUEUE, " (BH)" },
	[KT_FORM_WORK] = { "work", KT_CLASS_WORKQUEUE, "" },
	[KT_FORM_THREAD] = { "thread", KT_CLASS_SCHED, "" },
	[KT_FORM_CAUSE] = { "cause", KT_CLASS_IRQ, "" },
};

void kt_catalog_forget_cgroups(struct kt_catalog *catalog)
{
	kt_intern_clear(&catalog->cgroups);
	kt_intern_clear(&catalog->facts.all);
	kt_intern_clear(&catalog->facts.keys);
	kt_vec_free(&catalog->facts.texts);
}

void kt_catalog_deinit(struct kt_catalog *catalog)
{
	kt_intern_clear(&catalog->texts);
	kt_intern_clear(&catalog->work_keys);
	kt_vec_free(&catalog->works);
	kt_catalog_forget_cgroups(catalog);
	kt_intern_clear(&catalog->notes);
}

uint32_t kt_catalog_add_work(struct kt_catalog *catalog, const struct kt_work *work)
{
	const char *name = kt_intern_text(&catalog->texts, work->name);
	uint64_t key[] = { work->form, work->irq, work->function, (uintptr_t)name };
	uint32_t number;

	if (!name || !kt_vec_reserve(&catalog->works, catalog->works.count + 1))
		return KT_NONE;
	number = kt_intern(&catalog->work_keys, key, sizeof(key));
	if (number == catalog->works.count)
		catalog->works.at[catalog->works.count++] =
			(struct kt_work){ .form = work->form,
					  .irq = work->irq,
					  .function = work->function,
					  .name = name };
	return number;
}

bool kt_catalog_add_queue(struct kt_catalog *catalog, uint32_t work, const char *queue, bool others)
{
	struct kt_work *known = &catalog->works.at[work];

	queue = kt_intern_text(&catalog->texts, queue);
	if (!known->queue)
		known->queue = queue;
	known->other_queues |= others || known->queue != queue;
	return queue;
}

void kt_catalog_note(struct kt_catalog *catalog, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	kt_intern_text(&catalog->notes, text);
}

bool kt_catalog_add_fact(struct kt_catalog *catalog, enum kt_fact_kind kind, uint32_t subject,
			 const char *text)
{
	struct kt_facts *facts = &catalog->facts;
	size_t size = sizeof(struct kt_fact) + strlen(text);
	KT_AUTO_FREE struct kt_fact *fact = malloc(size + 1);
	uint32_t key, number;

	if (!fact || !kt_vec_reach(&facts->texts, facts->keys.strings.count))
		return false;
	*fact = (struct kt_fact){ kind, subject };
	stpcpy(fact->text, text);
	number = kt_intern(&facts->all, fact, size);
	key = number == KT_NONE ? KT_NONE : kt_intern(&facts->keys, fact, sizeof(*fact));
	if (key != KT_NONE)
		facts->texts.at[key] =
			((const struct kt_fact *)kt_intern_at(&facts->all, number))->text;
	return key != KT_NONE;
}

const char *kt_catalog_fact(const struct kt_catalog *catalog, enum kt_fact_kind kind,
			    uint32_t subject)
{
	uint32_t key = kt_intern_find(&catalog->facts.keys, &(struct kt_fact){ kind, subject },
				      sizeof(struct kt_fact));

	return key == KT_NONE ? NULL : catalog->facts.texts.at[key];
}

const char *kt_cgroup_name(const struct kt_catalog *catalog, uint32_t cgroup)
{
	return kt_catalog_fact(catalog, KT_FACT_CGROUP_NAME, cgroup) ?:
		       (const char *)kt_intern_at(&catalog->cgroups, cgroup);
}

enum kt_class kt_form_class(enum kt_form form)
{
	return forms[form].class;
}

const char *kt_form_name(enum kt_form form)
{
	return forms[form].name;
}

const char *kt_class_name(enum kt_class class)
{
	static const char *const names[] = { "irq", "softirq", "tasklet", "workqueue", "sched" };

	return names[class];
}

const char *kt_softirq_name(uint32_t vector)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return vector < KT_COUNT(names) ? names[vector] : KT_OTHER;
}

const char *kt_work_title(const struct kt_work *work, char out[KT_TITLE_MAX])
{
	if (work->irq == KT_NONE)
		snprintf(out, KT_TITLE_MAX, "%s%s", work->name, forms[work->form].mark);
	else
		snprintf(out, KT_TITLE_MAX, "%s:%u%s", work->name, work->irq,
			 forms[work->form].mark);
	return out;
}
