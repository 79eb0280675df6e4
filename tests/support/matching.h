/* Holds a tensor's bytes on the device against what a reference expects. */
#pragma once

#include "support/tensors.h"

/* Prints the layout, and the element at `flat` unless that is negative. */
void tensor_print(const struct test_tensor *tensor, int64_t flat);

/* Both download the memory, and print what is wrong if they return false. The first wants the
 * expected elements within bounds and all other bytes untouched; the second, the same bytes again.
 */
bool tensor_matches_model(struct test_tensor *tensor, int64_t *first_wrong);
bool tensor_matches_first_run(const struct test_tensor *tensor);
