/* Scenarios of storms. */
#include "plant.h"

const struct scenario storm_scenarios[] = {
	{},
};
