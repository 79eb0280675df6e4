/* The extensions with which a driver records launches once and then plays them with one call.
 * Their files declare what they use themselves, since the system's headers may hide it or lack it.
 */
#pragma once

#include "opencl/runtime/device.h"

/* A launch whose kernel has its arguments, and keeps them for as long as it is recorded. */
struct command {
    cl_kernel kernel;
    size_t global, local;
    /* An argument is SVM or USM. */
    bool has_addresses;
};

/* Each recorder's own type: some commands, in order. */
typedef struct tape tape;

struct recorder {
    const char *extension;
    /* It has run on no real driver, so only CLATCH_REPLAY=1 uses it. */
    bool is_opt_in;
    /* Fails, with the reason, if the device's form of the extension is of no use. */
    clatch_status (*check)(const clatch_backend_device *device, struct tape_limits *limits);
    /* The queue has no properties. A tape that this gives must be released even after a failure. */
    clatch_status (*record)(clatch_queue *queue, const struct command *commands, size_t count,
                            tape **made);
    clatch_status (*play)(clatch_queue *queue, tape *recorded, cl_event *event);
    /* It is not playing. */
    void (*release)(const clatch_backend_device *device, tape *recorded);
};

enum {
    RECORDER_COUNT = 2
};

extern const struct recorder command_buffers, recordable_queues;
/* In the order of preference. */
extern const struct recorder *const recorders[RECORDER_COUNT];

/* Fills `device->replay.offered`. */
void recorders_describe(clatch_backend_device *device, const char *extensions);

static inline clatch_status find_extension_call(const clatch_backend_device *device,
                                                const char *name, void **address)
{
    *address = device->api->clGetExtensionFunctionAddressForPlatform(device->platform, name);
    return *address ? CLATCH_OK : FAIL(CLATCH_ERROR_UNSUPPORTED, "the driver lacks %s", name);
}

/* Fills the member of `calls` that has the function's name. */
#define FIND_CALL(device, calls, name) find_extension_call(device, #name, (void **)&(calls)->name)

/* Calls that member, and gives a status. */
#define CALL_FOUND(calls, name, ...) check_cl(#name, (calls)->name(__VA_ARGS__))
