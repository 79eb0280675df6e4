/* A target that has not been timed on a kind of device must earn its place on the user's. The
 * manual calls that its trial. */
#pragma once

#include "opencl/targets/trial.h"
#include "opencl/tuning/problems.h"

/* A tie must not turn on noise. */
#define WINNING_GAIN 1.05

/* The cache folder keeps the outcome of a trial for this device, driver and set of kernels. */
bool recall_gain(const clatch_backend_device *device, const char *contender, double *gain);
void remember_gain(const clatch_backend_device *device, const char *contender, double gain);

/* The speed of `contender->tested` on that task, over that of the best tier below. It is measured
 * only once. */
clatch_status race(clatch_backend_device *device, const struct trial_shape *shape,
                   const struct forced *contender, double *gain);
