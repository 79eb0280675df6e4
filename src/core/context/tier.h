/* One setting names the highest tier, for whichever backend has a tier of that name. */
#pragma once

#include "core/context/context.h"

/* `name` may be NULL. */
bool tier_is_for_opencl(const char *name);

/* Refuses a name that neither backend has, whether or not there is a driver. */
clatch_status check_tier(const char *name, const struct open_backend *cpu);
