/*
 * A bounded set of keys, each with counters of its own. What has no place counts as "other".
 *
 * Places go by weight, which fades with time. As many keys again wait with only a weight, so one
 * that is heavy but steady gets in. When a key loses its place, "other" gains just what no scrape
 * has shown of it. So over all keys, the increases that a scraper sees add up to the truth; and a
 * counter that is in two scrapes in a row does not fall.
 */
#ifndef KT_SERVE_ROSTER_H
#define KT_SERVE_ROSTER_H

#include "base/intern.h"

/* How long a dead key stays after a scrape has shown its last figures, for other scrapers. */
#define KT_LINGER (30 * KT_SECOND)

struct kt_roster_shape {
	uint32_t width; /* Counters in an account. */
	uint32_t limit;
	bool mortal; /* Its keys are the paths of cgroups. */
	uint32_t part_count; /* Rosters inside each account. */
	const struct kt_roster_shape *parts;
};

struct kt_account {
	const char *key; /* NULL for "other". */
	char *name; /* The caller may set it to memory that the account then owns. */
	struct kt_roster *parts;
	uint64_t retires; /* 0 until it has been shown dead. */
	uint64_t values[]; /* The counters, and then their values at the last scrape. */
};

/* Waiting and dying go by the key's hash alone. A collision can only sway who has a place. */
struct kt_seat {
	uint32_t hash;
	bool placed;
	bool shown; /* By the last scrape. It keeps its account until the next, place or not. */
	bool dead;
	float weight;
	float inherited; /* From the waiting key that it pushed out; it counts only for staying. */
	struct kt_account *account;
};

struct kt_roster {
	const struct kt_roster_shape *shape;
	KT_VEC(struct kt_seat) seats;
	uint32_t placed;
	struct kt_account *other; /* NULL until it is needed. */
};

void kt_roster_deinit(struct kt_roster *roster);

/*
 * Each gives the account that a gain belongs in, which is good until the next claim; or NULL when
 * memory runs out. Only a claim, which adds `ns` to the key's weight, can win it a place.
 */
struct kt_account *kt_roster_claim(struct kt_roster *roster, const struct kt_interned *key,
				   bool dead, uint64_t ns);
struct kt_account *kt_roster_find(struct kt_roster *roster, const struct kt_interned *key);
struct kt_account *kt_roster_other(struct kt_roster *roster);

/* Multiplies the weights by `fading`, and retires the dead. `alive` is keyed by hashes. */
void kt_roster_age(struct kt_roster *roster, float fading, const struct kt_map *alive,
		   uint64_t now);
/* A scrape has shown all that there is. */
void kt_roster_mark_shown(struct kt_roster *roster, uint64_t now);

/* Set `roster`, and leave the rest zero. */
struct kt_walk {
	const struct kt_roster *roster;
	size_t position; /* At most the number of seats, plus one. */
	struct kt_account *account;
};

/* Steps to the next account that has a place. The last is "other". */
bool kt_walk_on(struct kt_walk *walk);

#endif
