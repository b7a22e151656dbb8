/* What the running kernel offers, found by probing and never from its version. */
#ifndef KT_CAPTURE_FEATURES_H
#define KT_CAPTURE_FEATURES_H

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct kt_features {
	struct btf *btf;
	KT_VEC(const char *) tracepoints;
	/*
	 * The BTF ids of the functions that switch preemption off and on; 0 if they are
	 * of no use.
	 */
	uint32_t pin;
	uint32_t unpin;
	bool preemptible_softirqs;
};

bool kt_features_init(struct kt_features *features, struct kt_error *error);
void kt_features_deinit(struct kt_features *features);

bool kt_features_has_tracepoint(const struct kt_features *features, const char *name);

/* Whether this process may load tracing programs that read kernel memory. */
bool kt_may_trace(struct kt_error *error);

#endif
