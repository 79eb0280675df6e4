/* Questions to a driver, whose answers may be wrong in any way. Failures set the error message. */
#pragma once

#include <clatch/loader.h>

/* Fails with CLATCH_ERROR_DEVICE and a message, unless `error` is CL_SUCCESS. */
clatch_status query_check(cl_int error, const char *call);

/* A text of the device, or if that is NULL of the platform. The caller frees it. It is NULL after a
 * failure. */
clatch_status query_text(const clatch_cl_api *api, cl_platform_id platform, cl_device_id device,
                         cl_uint what, char **text);

#define MAX_DEVICES 1024

struct device_list {
    size_t count;
    cl_device_id ids[MAX_DEVICES];
};

/* Having no device is no failure. */
clatch_status query_devices(const clatch_cl_api *api, cl_platform_id platform,
                            struct device_list *list);

/* 120 for "OpenCL 1.2 CUDA", and 0 for text of another form. */
uint32_t version_from_text(const char *text);
clatch_status require_version_1_2(const char *text);
