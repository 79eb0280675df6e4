/* From tasks to a recipe whose programs are built. */
#pragma once

#include "opencl/runtime/recipe.h"

/* Appends the task's launches. */
clatch_status dispatch(struct recipe *recipe, const clatch_task *task);
