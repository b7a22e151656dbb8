/*
 * The names behind the numbers in events and tallies: kinds of kernel work, and cgroups. A source
 * adds to the catalog before it hands out a number, and a number keeps its meaning for good.
 */
#ifndef KT_MODEL_CATALOG_H
#define KT_MODEL_CATALOG_H

#include "base/intern.h"

/* Of processes or threads. */
struct kt_ids {
	KT_VEC(uint32_t) list;
};

enum kt_class {
	KT_CLASS_IRQ,
	KT_CLASS_SOFTIRQ,
	KT_CLASS_TASKLET,
	KT_CLASS_WORKQUEUE,
	KT_CLASS_SCHED,
	KT_CLASSES,
};

#define KT_KERNEL_CLASSES (KT_BIT(KT_CLASS_SCHED) - 1)

enum kt_form {
	KT_FORM_HANDLER,
	KT_FORM_VECTOR,
	KT_FORM_IRQ_THREAD,
	KT_FORM_SOFTIRQ,
	KT_FORM_TASKLET,
	KT_FORM_BH_WORK,
	KT_FORM_WORK,
	KT_FORM_THREAD,
	KT_FORM_CAUSE, /* A callback or a device that lies behind other work. It has no spans. */
};

/* The name of whatever overflowed a table. */
#define KT_OTHER "[other]"
#define KT_UNNAMED "[unknown]"
#define KT_IDLE_COMM "swapper"
#define KT_BACKLOG "[backlog]"

struct kt_work {
	enum kt_form form;
	uint32_t irq; /* KT_NONE unless it is a device's. */
	uint64_t function;
	const char *name;
	const char *queue; /* The first workqueue that it ran on, or NULL. */
	bool other_queues;
};

/* What a source cannot tell. Figures that depend on it are unknown. */
enum kt_lack {
	KT_LACKS_SWITCHES = 1 << 0,
	KT_LACKS_WAKEUPS = 1 << 1,
	KT_LACKS_IRQS = 1 << 2,
	KT_LACKS_QUEUEING = 1 << 3,
	KT_LACKS_CGROUPS = 1 << 4,
	KT_LACKS_STEAL = 1 << 5,
	KT_LACKS_SOFTIRQS = 1 << 6,
	KT_LACKS_WORK = 1 << 7,
};

/* What else is known of the host. Recordings hold the kinds' numbers. */
enum kt_fact_kind {
	KT_FACT_TRACED, /* Its subject is a kind of edge that only some sources have. */
	KT_FACT_CGROUP_NAME,
	/* The subject of these is an IRQ's number. */
	KT_FACT_DEVICE,

	KT_FACT_DRIVER,
	KT_FACT_INTERFACE,
	KT_FACT_AFFINITY,
	KT_FACT_EFFECTIVE_AFFINITY,
	KT_FACT_KINDS,
};

struct kt_fact {
	uint32_t kind;
	uint32_t subject;
	char text[];
};

struct kt_facts {
	struct kt_intern all; /* Of struct kt_fact, in the order in which they became known. */
	struct kt_intern keys;
	KT_VEC(const char *) texts; /* The latest, by key. */
};

/* All zeros is an empty catalog. */
struct kt_catalog {
	struct kt_intern texts;
	struct kt_intern work_keys;
	KT_VEC(struct kt_work) works;
	struct kt_intern cgroups; /* Their paths. */
	struct kt_intern notes; /* What users should know of how the data was taken. */
	struct kt_facts facts;
	unsigned int lacks;
	bool hides_addresses; /* A function that has no symbol is known by a number. */
};

void kt_catalog_deinit(struct kt_catalog *catalog);

/* Form, IRQ, function and name make the key. KT_NONE when memory runs out. */
uint32_t kt_catalog_add_work(struct kt_catalog *catalog, const struct kt_work *work);
bool kt_catalog_add_queue(struct kt_catalog *catalog, uint32_t work, const char *queue,
			  bool others);
void kt_catalog_note(struct kt_catalog *catalog, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* False when memory runs out. */
bool kt_catalog_add_fact(struct kt_catalog *catalog, enum kt_fact_kind kind, uint32_t subject,
			 const char *text);
/* NULL if it is not known. */
const char *kt_catalog_fact(const struct kt_catalog *catalog, enum kt_fact_kind kind,
			    uint32_t subject);

/* Its container, pod or unit; or else its path. */
const char *kt_cgroup_name(const struct kt_catalog *catalog, uint32_t cgroup);
/* Only for whoever holds every number of a cgroup. The facts go too. */
void kt_catalog_forget_cgroups(struct kt_catalog *catalog);

enum kt_class kt_form_class(enum kt_form form);
const char *kt_form_name(enum kt_form form);
const char *kt_class_name(enum kt_class class);
const char *kt_softirq_name(uint32_t vector);

/* The name that tables show: with the IRQ's number, and marked if it is a thread or BH work. */
#define KT_TITLE_MAX 160
const char *kt_work_title(const struct kt_work *work, char out[KT_TITLE_MAX]);

#endif
