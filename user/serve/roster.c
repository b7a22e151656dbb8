#include "serve/roster.h"

/* A key unseats a living one only if it is clearly heavier, so that series do not come and go. */
#define MARGIN 2
#define LEAST_LEAD_NS KT_MS

static struct kt_account *open_account(const struct kt_roster_shape *shape,
				       const struct kt_interned *key)
{
	size_t values = 2UL * shape->width;
	struct kt_account *account =
		calloc(1, sizeof(*account) + values * sizeof(uint64_t) +
				  shape->part_count * sizeof(struct kt_roster) +
				  (key ? key->size + 1 : 0));

	if (!account)
		return NULL;
	account->parts = (struct kt_roster *)(account->values + values);
	for (uint32_t i = 0; i < shape->part_count; i++)
		account->parts[i].shape = &shape->parts[i];
	if (key)
		account->key = memcpy(account->parts + shape->part_count, key->bytes, key->size);
	return account;
}

static void close_account(const struct kt_roster_shape *shape, struct kt_account **account)
{
	if (!*account)
		return;
	for (uint32_t i = 0; i < shape->part_count; i++)
		kt_roster_deinit(&(*account)->parts[i]);
	free((*account)->name);
	free(*account);
	*account = NULL;
}

void kt_roster_deinit(struct kt_roster *roster)
{
	kt_vec_each(seat, &roster->seats)
		close_account(roster->shape, &seat->account);
	kt_vec_free(&roster->seats);
	close_account(roster->shape, &roster->other);
}

struct kt_account *kt_roster_other(struct kt_roster *roster)
{
	return roster->other = roster->other ?: open_account(roster->shape, NULL);
}

bool kt_walk_on(struct kt_walk *walk)
{
	const struct kt_roster *roster = walk->roster;

	for (walk->account = NULL; !walk->account && walk->position <= roster->seats.count;
	     walk->position++)
		if (walk->position == roster->seats.count)
			walk->account = roster->other;
		else if (roster->seats.at[walk->position].placed)
			walk->account = roster->seats.at[walk->position].account;
	return walk->account;
}

static bool give_unshown_to_other(struct kt_roster *roster, struct kt_account *account)
{
	const struct kt_roster_shape *shape = roster->shape;
	const uint64_t *shown = account->values + shape->width;
	struct kt_account *other = kt_roster_other(roster);

	if (!other)
		return false;
	for (uint32_t i = 0; i < shape->width; i++) {
		other->values[i] += account->values[i] - shown[i];
		account->values[i] = shown[i];
	}
	for (uint32_t i = 0; i < shape->part_count; i++)
		for (struct kt_walk at = { &account->parts[i] }; kt_walk_on(&at);)
			if (!give_unshown_to_other(&other->parts[i], at.account))
				return false;
	return true;
}

static void unseat(struct kt_roster *roster, struct kt_seat *seat)
{
	roster->placed--;
	seat->placed = false;
	if (!seat->shown)
		close_account(roster->shape, &seat->account);
}

static struct kt_seat *find_seat(const struct kt_roster *roster, const struct kt_interned *key)
{
	struct kt_seat *waiting = NULL;

	kt_vec_each(seat, &roster->seats) {
		if (seat->hash != key->hash)
			continue;
		if (!seat->account)
			waiting = seat;
		else if (!strcmp(seat->account->key, key->bytes))
			return seat;
	}
	return waiting;
}

/* The Space-Saving rule: a key with over one in `limit` of the waiting weight is never pushed out.
 */
static struct kt_seat *add_seat(struct kt_roster *roster, uint32_t hash)
{
	struct kt_seat *place = NULL;
	uint32_t waiting = 0;

	kt_vec_each(seat, &roster->seats) {
		if (seat->account)
			continue;
		waiting++;
		if (!place || seat->weight + seat->inherited < place->weight + place->inherited)
			place = seat;
	}
	if (waiting < roster->shape->limit)
		place = kt_vec_reach(&roster->seats, roster->seats.count);
	if (place)
		*place = (struct kt_seat){ hash, .inherited = place->weight + place->inherited };
	return place;
}

/* The dead come first. */
static struct kt_seat *weakest_holder(const struct kt_roster *roster)
{
	struct kt_seat *found = NULL;

	kt_vec_each(seat, &roster->seats)
		if (seat->placed &&
		    (!found ||
		     (seat->dead == found->dead ? seat->weight < found->weight : seat->dead)))
			found = seat;
	return found;
}

static bool beats(const struct kt_seat *seat, const struct kt_seat *holder)
{
	if (holder->dead)
		return !seat->dead || seat->weight > holder->weight;
	return seat->weight > MARGIN * holder->weight + LEAST_LEAD_NS;
}

struct kt_account *kt_roster_claim(struct kt_roster *roster, const struct kt_interned *key,
				   bool dead, uint64_t ns)
{
	struct kt_seat *seat = find_seat(roster, key) ?: add_seat(roster, key->hash);

	if (!seat)
		return NULL;
	seat->weight += (float)ns;
	seat->dead = dead;
	if (!seat->placed && roster->placed == roster->shape->limit) {
		struct kt_seat *holder = weakest_holder(roster);

		if (!holder || !beats(seat, holder))
			return kt_roster_other(roster);
		if (!give_unshown_to_other(roster, holder->account))
			return NULL;
		unseat(roster, holder);
	}
	seat->account = seat->account ?: open_account(roster->shape, key);
	if (!seat->account)
		return NULL;
	roster->placed += !seat->placed;
	seat->placed = true;
	seat->account->retires = 0;
	return seat->account;
}

struct kt_account *kt_roster_find(struct kt_roster *roster, const struct kt_interned *key)
{
	const struct kt_seat *seat = find_seat(roster, key);

	if (!seat || !seat->placed)
		return kt_roster_other(roster);
	seat->account->retires = 0;
	return seat->account;
}

void kt_roster_age(struct kt_roster *roster, float fading, const struct kt_map *alive, uint64_t now)
{
	size_t kept = 0;

	kt_vec_each(seat, &roster->seats) {
		bool was_dead = seat->dead;

		seat->weight *= fading;
		seat->inherited *= fading;
		seat->dead = roster->shape->mortal && !kt_map_find(alive, seat->hash);
		if (seat->placed && was_dead && !seat->dead)
			seat->account->retires = 0;
		if (seat->placed && seat->dead && seat->account->retires &&
		    seat->account->retires <= now)
			unseat(roster, seat);
		if (seat->account || !seat->dead)
			roster->seats.at[kept++] = *seat;
	}
	roster->seats.count = kept;
	for (struct kt_walk at = { roster }; roster->shape->part_count && kt_walk_on(&at);)
		for (uint32_t i = 0; i < roster->shape->part_count; i++)
			kt_roster_age(&at.account->parts[i], fading, alive, now);
}

void kt_roster_mark_shown(struct kt_roster *roster, uint64_t now)
{
	const struct kt_roster_shape *shape = roster->shape;

	kt_vec_each(seat, &roster->seats) {
		seat->shown = seat->placed;
		if (!seat->placed)
			close_account(shape, &seat->account);
		else if (seat->dead && !seat->account->retires)
			seat->account->retires = now + KT_LINGER;
	}
	for (struct kt_walk at = { roster }; kt_walk_on(&at);) {
		memcpy(at.account->values + shape->width, at.account->values,
		       shape->width * sizeof(uint64_t));
		for (uint32_t i = 0; i < shape->part_count; i++)
			kt_roster_mark_shown(&at.account->parts[i], now);
	}
}
