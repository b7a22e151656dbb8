/* Traces the host for good, and keeps the totals that scrapes show. */
#ifndef KT_SERVE_EXPORTER_H
#define KT_SERVE_EXPORTER_H

#include "capture/live.h"
#include "serve/http.h"
#include "serve/totals.h"

/* It must stay in place. */
struct kt_exporter {
	const char *version;
	struct kt_catalog catalog;
	struct kt_kallsyms kallsyms;
	struct kt_live *live;
	struct kt_totals totals;
	struct kt_error trouble; /* Why the last reading failed. Its text is empty if it did not. */
	uint64_t started; /* Since the epoch. */
	uint64_t last_reading;
	uint64_t last_renaming;
	size_t renamed; /* How many cgroups that left in the catalog. */
	bool renamed_newcomers;
};

/* Call kt_exporter_deinit() even if it fails. */
bool kt_exporter_init(struct kt_exporter *exporter, uint32_t max_cgroups, const char *version,
		      struct kt_error *error);
void kt_exporter_deinit(struct kt_exporter *exporter);

/* Call it every kt_live_period(). A failure goes to `trouble`, and the next call tries again. */
void kt_exporter_poll(struct kt_exporter *exporter);

struct kt_http_source kt_exporter_source(struct kt_exporter *exporter);

#endif
