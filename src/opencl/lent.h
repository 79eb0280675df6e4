/* Devices that come from the host rather than from a loader: those of its OpenCL context, or the
 * parts of one device. Either way they share a context. */
#ifndef CLATCH_OPENCL_LENT_H
#define CLATCH_OPENCL_LENT_H

#include "opencl/runtime/device.h"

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

#endif
