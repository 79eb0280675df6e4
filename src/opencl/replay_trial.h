/* Decides once for each device whether plans go through a recorder: only if a chain of small copies
 * comes out right that way, and sooner than with launches. */
#pragma once

#include "opencl/runtime/device.h"

/* The recorder for the queue's plans, or NULL. */
const struct recorder *choose_recorder(const clatch_queue *queue);
