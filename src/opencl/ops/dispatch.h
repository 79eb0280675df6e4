/* From tasks to a recipe whose programs are built. */
#ifndef CLATCH_OPENCL_DISPATCH_H
#define CLATCH_OPENCL_DISPATCH_H

#include "opencl/runtime/recipe.h"

/* Appends the task's launches. */
clatch_status dispatch(struct recipe *recipe, const clatch_task *task);

#endif
