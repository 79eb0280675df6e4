/* A launch costs the host more time than a small kernel takes. So a plan's small launches join in
 * chains, each of which is one launch; runtime/ptx_chain.h says how that runs. */
#pragma once

#include "opencl/runtime/recipe.h"

/* Reorders the launches as far as their tasks' memory allows, and links those that join. The tasks
 * must still be there. Where a chain cannot be built, its launches stay as they are. */
clatch_status form_chains(struct recipe *recipe);

/* Whether these are the layers of a dense model so small that the host takes longer to launch its
 * products than the device to run them. Slower kernels that join chains then pay. */
bool is_bound_by_launches(const clatch_task *tasks, size_t count);
