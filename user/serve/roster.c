#include "serve/roster.h"

/* A key unseats a living one only if it is clearly heavier, so that series do not come and go. */
#define MARGIN 2
#define LEAST_LEAD_NS KT_MS

static struct kt_account *open_account(const struct kt_roster_shape *shape)
{
	size_t values = 2UL * shape->width;
	struct kt_account *account =
		calloc(1, sizeof(*account) + values * sizeof(uint64_t) +
				  shape->part_count * sizeof(struct kt_roster));

	if (!account)
		return NULL;
	account->parts = (struct kt_roster *)(account->values + values);
	for (uint32_t i = 0; i < shape->part_count; i++)
		account->parts[i].shape = &shape->parts[i];
	return account;
}

static void close_account(const struct kt_roster_shape *shape, struct kt_account *account)
{
	if (!account)
		return;
	for (uint32_t i = 0; i < shape->part_count; i++)
		kt_roster_deinit(&account->parts[i]);
	free(account->name);
	free(account);
}

void kt_roster_deinit(struct kt_roster *roster)
{
	kt_vec_each(seat, &roster->seats) {
		close_account(roster->shape, seat->account);
		free(seat->key);
	}
	kt_vec_free(&roster->seats);
	close_account(roster->shape, roster->other);
}

struct kt_account *kt_roster_other(struct kt_roster *roster)
{
	return roster->other = roster->other ?: open_account(roster->shape);
}

bool kt_walk_on(struct kt_walk *walk)
{
	const struct kt_roster *roster = walk->roster;

	for (walk->account = NULL; !walk->account && walk->position <= roster->seats.count;
	     walk->position++) {
		bool is_other = walk->position == roster->seats.count;

		walk->key = is_other ? NULL : roster->seats.at[walk->position].key;
		walk->account = is_other ? roster->other : roster->seats.at[walk->position].account;
	}
	return walk->account;
}

static bool give_unshown_to_other(struct kt_roster *roster, const struct kt_account *account)
{
	const struct kt_roster_shape *shape = roster->shape;
	struct kt_account *other = kt_roster_other(roster);

	if (!other)
		return false;
	for (uint32_t i = 0; i < shape->width; i++)
		other->values[i] += account->values[i] - account->values[shape->width + i];
	for (uint32_t i = 0; i < shape->part_count; i++)
		for (struct kt_walk at = { &account->parts[i] }; kt_walk_on(&at);)
			if (!give_unshown_to_other(&other->parts[i], at.account))
				return false;
	return true;
}

static void vacate(struct kt_roster *roster, struct kt_seat *seat)
{
	roster->placed -= !!seat->account;
	close_account(roster->shape, seat->account);
	seat->account = NULL;
}

static struct kt_seat *find_seat(const struct kt_roster *roster, const struct kt_interned *key)
{
	kt_vec_each(seat, &roster->seats)
		if (seat->hash == key->hash && !strcmp(seat->key, key->bytes))
			return seat;
	return NULL;
}

/* Of those with a place, or of those without. The dead come first. */
static struct kt_seat *weakest(const struct kt_roster *roster, bool placed)
{
	struct kt_seat *found = NULL;

	kt_vec_each(seat, &roster->seats)
		if (!!seat->account == placed &&
		    (!found ||
		     (seat->dead == found->dead ? seat->weight < found->weight : seat->dead)))
			found = seat;
	return found;
}

static struct kt_seat *add_seat(struct kt_roster *roster, const struct kt_interned *key)
{
	char *copy = strdup(key->bytes);
	struct kt_seat *seat;

	if (!copy)
		return NULL;
	seat = roster->seats.count < 2UL * roster->shape->limit ?
		       kt_vec_reach(&roster->seats, roster->seats.count) :
		       weakest(roster, false);
	if (!seat) {
		free(copy);
		return NULL;
	}
	free(seat->key);
	*seat = (struct kt_seat){ key->hash, .key = copy };
	return seat;
}

static bool unseats(const struct kt_seat *seat, const struct kt_seat *holder)
{
	if (holder->dead)
		return !seat->dead || seat->weight > holder->weight;
	return seat->weight > MARGIN * holder->weight + LEAST_LEAD_NS;
}

struct kt_account *kt_roster_claim(struct kt_roster *roster, const struct kt_interned *key,
				   bool dead, uint64_t ns)
{
	struct kt_seat *seat = find_seat(roster, key) ?: add_seat(roster, key);

	if (!seat)
		return NULL;
	seat->weight += (float)ns;
	seat->dead = dead;
	if (!seat->account && roster->placed == roster->shape->limit) {
		struct kt_seat *holder = weakest(roster, true);

		if (!holder || !unseats(seat, holder))
			return kt_roster_other(roster);
		if (!give_unshown_to_other(roster, holder->account))
			return NULL;
		vacate(roster, holder);
	}
	if (!seat->account) {
		seat->account = open_account(roster->shape);
		if (!seat->account)
			return NULL;
		roster->placed++;
	}
	seat->account->retires = 0;
	return seat->account;
}

struct kt_account *kt_roster_find(struct kt_roster *roster, const struct kt_interned *key)
{
	const struct kt_seat *seat = find_seat(roster, key);

	if (!seat || !seat->account)
		return kt_roster_other(roster);
	seat->account->retires = 0;
	return seat->account;
}

static bool is_due(const struct kt_seat *seat, uint64_t now)
{
	const struct kt_account *account = seat->account;

	return seat->dead && (!account || (account->retires && account->retires <= now));
}

void kt_roster_age(struct kt_roster *roster, float fading, const struct kt_intern *alive,
		   uint64_t now)
{
	size_t kept = 0;

	kt_vec_each(seat, &roster->seats) {
		seat->weight *= fading;
		seat->dead = roster->shape->mortal &&
			     kt_intern_find(alive, seat->key, strlen(seat->key)) == KT_NONE;
		if (is_due(seat, now)) {
			vacate(roster, seat);
			free(seat->key);
			continue;
		}
		if (seat->account && !seat->dead)
			seat->account->retires = 0;
		roster->seats.at[kept++] = *seat;
	}
	roster->seats.count = kept;
	for (struct kt_walk at = { roster }; kt_walk_on(&at);)
		for (uint32_t i = 0; i < roster->shape->part_count; i++)
			kt_roster_age(&at.account->parts[i], fading, alive, now);
}

void kt_roster_mark_shown(struct kt_roster *roster, uint64_t now)
{
	const struct kt_roster_shape *shape = roster->shape;

	kt_vec_each(seat, &roster->seats)
		if (seat->dead && seat->account && !seat->account->retires)
			seat->account->retires = now + KT_LINGER;
	for (struct kt_walk at = { roster }; kt_walk_on(&at);) {
		memcpy(at.account->values + shape->width, at.account->values,
		       shape->width * sizeof(uint64_t));
		for (uint32_t i = 0; i < shape->part_count; i++)
			kt_roster_mark_shown(&at.account->parts[i], now);
	}
}
