/* The terms between an event's slashes, most of which its PMU describes in sysfs. */
#ifndef KT_CAPTURE_TERMS_H
#define KT_CAPTURE_TERMS_H

#include "capture/specs.h"

/* Makes it an event of that PMU. False if there is none. */
bool kt_terms_pmu(struct kt_spec *spec, struct kt_intern *texts, const char *pmu);
/* Whether the word is such as r1a8. */
bool kt_terms_raw_code(const char *word, __u64 *config);
/* `pmu` is NULL for an event that has none. It cuts up `terms`. */
bool kt_terms_apply(struct kt_spec *spec, struct kt_intern *texts, const char *pmu, char *terms,
		    struct kt_error *error);

#endif
