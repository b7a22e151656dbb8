/* What /sys and /proc say of interrupt lines, as facts of the catalog. */
#ifndef KT_CAPTURE_IRQS_H
#define KT_CAPTURE_IRQS_H

#include "model/catalog.h"

/* These fail only for lack of memory. The first takes every PCI device's lines. */
bool kt_irqs_find_devices(struct kt_catalog *catalog);
/* A handler's line: its affinities as they are now, and any device that the name leads to. */
bool kt_irqs_describe(struct kt_catalog *catalog, const struct kt_work *handler);

#endif
