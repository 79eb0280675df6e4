/* A target that has not been timed on a kind of device must earn its place on the user's. The
 * manual calls that its trial. */
#pragma once

#include "opencl/targets/trial.h"
#include "opencl/tuning/problems.h"

/* A tie must not turn on noise. */
#define WINNING_GAIN 1.05

/* The speed of `contender->tested` on that task, over that of the best tier below. The cache
 * folder keeps the answer for this device, driver and set of kernels. */
clatch_status race(clatch_backend_device *device, const struct trial_shape *shape,
                   const struct forced *contender, double *gain);
