/* Plays the guest module's scenarios under a trace. */
#ifndef KT_TESTS_PLANT_H
#define KT_TESTS_PLANT_H

#include "support/trace.h"

#define PLANTED 20
#define PLANTED_US 2000

struct planted {
	json_t *doc;
	/* What the module measured of each role. */
	const json_t *main;
	const json_t *second;
	const json_t *third;
};

/* Plays on load_cpu(). Skips the test if this kernel has no such work. */
void play(struct trace *trace, const char *scenario, int count, int us);
/* The same, on a page of its own, and with nothing lost. */
struct planted plant_many(struct trace *trace, const char *scenario, int count, int us);
struct planted plant(const char *scenario);

/* A key's sum over all CPUs' rows that pass the filter. */
uint64_t total(const struct planted *planted, const char *key, const char *filter);

/* Whether a time is within 5% of the truth, allowing for the probes' cost on each span. */
bool agrees(const char *what, uint64_t measured, uint64_t truth, uint64_t spans);
/* The same for a key of those rows, and the module's key. Counts must be equal. */
bool row_agrees(const struct planted *planted, const char *filter, const char *key,
		const json_t *truth, const char *truth_key);

/*
 * An emulated CPU can lose its turn between the module's clock reading and ktoll's, so times get
 * several tries. Whatever a try asserts must hold in each.
 */
void within_tries(bool (*try)(void));

#define TIMED_TEST(name)                  \
	static bool try_##name(void);     \
	static void name(void **state)    \
	{                                 \
		within_tries(try_##name); \
	}                                 \
	static bool try_##name(void)

#endif
