/* The plugin's devices, from the drivers that a loader found or from the host. */
#ifndef CLATCH_OPENCL_INSTANCE_H
#define CLATCH_OPENCL_INSTANCE_H

#include "opencl/lent.h"

struct clatch_backend_instance {
    struct settings settings;
    /* NULL if the loader is the caller's. */
    clatch_loader *own_loader;
    struct lent_devices lent;
    clatch_backend_device *devices;
    size_t device_count;
};

clatch_status instance_open(const clatch_backend_config *config,
                            clatch_backend_instance **instance);
void instance_close(clatch_backend_instance *instance);

#endif
