/* The plugin's devices, from the drivers that a loader found or from the host. */
#pragma once

#include "backend/tiers.h"
#include "opencl/runtime/device.h"

/* Devices that come from the host rather than from a loader: those of its OpenCL context, or the
 * parts of one device. Either way they share a context. */
struct lent_devices {
    clatch_cl_platform platform;
    clatch_cl_api api;
    char name[DEVICE_TEXT_BYTES], version[DEVICE_TEXT_BYTES];
    cl_device_id *ids;
    bool are_parts;
    cl_context context;
};

/* `lent` starts zeroed, and needs closing after a failure too. */
clatch_status lent_devices_open(struct lent_devices *lent, const clatch_backend_config *config);
void lent_devices_close(struct lent_devices *lent);

struct clatch_backend_instance {
    /* The caller's, with a copy of its cache_dir. Its tier and its parts are gone after open. */
    clatch_backend_config config;
    enum tier highest_tier;
    /* NULL if the loader is the caller's. */
    clatch_loader *own_loader;
    struct lent_devices lent;
    clatch_backend_device *devices;
    size_t device_count;
};

clatch_status instance_open(const clatch_backend_config *config,
                            clatch_backend_instance **instance);
void instance_close(clatch_backend_instance *instance);
