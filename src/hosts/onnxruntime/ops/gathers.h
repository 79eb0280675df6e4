/* What the operators that pick by index share with those that write by index. */
#pragma once

#include "tensors.h"

/* The last axis of `listed` has an index for each axis of `shape` from `first` up to `end`. This
 * gives their places in those axes taken as one, and leaves the last axis with length 1. */
clatch_tensor *rows_at(struct recorder *recorder, const clatch_tensor *listed, struct shape shape,
                       int first, int end);
