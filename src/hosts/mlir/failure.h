/* The runtime calls return no status, so the first failure is logged and kept for the process. */
#pragma once

#include <clatch/loader.h>
#include <clatch/mlir.h>

/* Names the exported call that this thread is in. Returns false if there has been a failure. */
bool begin_call(const char *name);

__attribute__((format(printf, 1, 2))) void record_failure(const char *format, ...);

#define FAIL(...) (record_failure(__VA_ARGS__), false)
#define FAIL_NO_HOST_MEMORY() FAIL("the host is out of memory")

static inline bool succeeded(clatch_status status)
{
    return status == CLATCH_OK || FAIL("%s", clatch_last_error());
}

static inline bool driver_succeeded(const char *action, cl_int error)
{
    return error == CL_SUCCESS ||
           FAIL("the driver could not %s: %s (%d)", action, clatch_cl_error_name(error), error);
}
