/* PyTorch exports a group norm as a Reshape to [N, groups, -1], an InstanceNormalization and a
 * Reshape back. With channels last both would be copies, so the image passes through all three in
 * its own shape. */
#pragma once

#include "tensors.h"

/* The number of groups if the node is such a norm, and otherwise 0. It may be NULL. */
int64_t groups_between_reshapes(const struct node *norm);
