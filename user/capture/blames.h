/* Empties the kernel's table of what each cgroup lost to whom. */
#ifndef KT_CAPTURE_BLAMES_H
#define KT_CAPTURE_BLAMES_H

#include "capture/names.h"
#include "model/tally.h"

/* After a cut. Fails only for lack of memory. */
bool kt_blames_read(struct kt_names *names, struct kt_tally *tally);
bool kt_blames_are_crowded(const struct kt_probes *probes);

#endif
