/* Measures every candidate of the problems that a device uses, and keeps the winners. */
#ifndef CLATCH_OPENCL_TUNER_H
#define CLATCH_OPENCL_TUNER_H

#include <clatch/plugin.h>

clatch_status tune(clatch_backend_device *device, clatch_tune_fn report, void *user_data);

#endif
