/* Questions to a driver, whose answers may be wrong in any way. Failures set the error message. */
#ifndef CLATCH_LOADER_QUERY_H
#define CLATCH_LOADER_QUERY_H

#include <clatch/loader.h>

#include <stdbool.h>

/* Fails with CLATCH_ERROR_DEVICE and a message, unless `error` is CL_SUCCESS. */
clatch_status query_check(cl_int error, const char *call);

/* The caller frees the text, which is NULL after a failure. */
clatch_status query_platform_text(const clatch_cl_api *api, cl_platform_id platform,
                                  cl_platform_info what, char **text);
clatch_status query_device_text(const clatch_cl_api *api, cl_device_id device, cl_device_info what,
                                char **text);

/* The caller frees the list. Having no device is no failure. */
clatch_status query_devices(const clatch_cl_api *api, cl_platform_id platform,
                            cl_device_id **devices, size_t *count);

/* 120 for "OpenCL 1.2 CUDA", and 0 for text of another form. */
uint32_t version_from_text(const char *text);
clatch_status require_version_1_2(const char *text);

#endif
