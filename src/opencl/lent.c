#include "opencl/instance.h"

#include <stdlib.h>

static const cl_icd_dispatch *dispatch_of(const void *handle)
{
    return *(const cl_icd_dispatch *const *)handle;
}

static clatch_status load_platform(struct lent_devices *lent, cl_device_id member)
{
    cl_platform_id id;
    TRY(check_cl("clGetDeviceInfo",
                 dispatch_of(member)->clGetDeviceInfo(member, CL_DEVICE_PLATFORM,
                                                      sizeof(cl_platform_id), (void *)&id, NULL)));
    const clatch_status status = clatch_cl_api_load(id, NULL, NULL, &lent->api, sizeof lent->api);
    if (status != CLATCH_OK)
        return FAIL(status, "%s", clatch_loader_last_error());
    lent->platform.id = id;
    TRY(QUERY_CL(lent->name, &lent->platform, clGetPlatformInfo, id, CL_PLATFORM_NAME));
    return QUERY_CL(lent->version, &lent->platform, clGetPlatformInfo, id, CL_PLATFORM_VERSION);
}

static clatch_status adopt(struct lent_devices *lent, cl_context context)
{
    const cl_icd_dispatch *driver = dispatch_of(context);
    size_t bytes;
    TRY(check_cl("clGetContextInfo",
                 driver->clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &bytes)));
    lent->ids = (cl_device_id *)malloc(bytes);
    REQUIRE_MEMORY(lent->ids);
    TRY(check_cl("clGetContextInfo", driver->clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes,
                                                              (void *)lent->ids, NULL)));
    lent->platform.device_count = bytes / sizeof(cl_device_id);
    TRY(load_platform(lent, lent->ids[0]));
    TRY(CALL_CL(&lent->platform, clRetainContext, context));
    lent->context = context;
    return CLATCH_OK;
}

static clatch_status make_parts(struct lent_devices *lent, const clatch_backend_config *config)
{
    const size_t count = config->part_count;
    /* Zeros end both the counts and the list. */
    cl_device_partition_property *counts = calloc(count + 3, sizeof *counts);
    REQUIRE_MEMORY(counts);
    counts[0] = CL_DEVICE_PARTITION_BY_COUNTS;
    for (size_t i = 0; i < count; i++)
        counts[1 + i] = (cl_device_partition_property)config->part_compute_units[i];
    const cl_int error = lent->api.clCreateSubDevices(config->parent_device, counts, (cl_uint)count,
                                                      lent->ids, NULL);
    free(counts);
    lent->are_parts = error == CL_SUCCESS;
    return check_cl("clCreateSubDevices", error);
}

static clatch_status partition(struct lent_devices *lent, const clatch_backend_config *config)
{
    TRY(load_platform(lent, config->parent_device));
    if (clatch_cl_api_require(&lent->api, "clCreateSubDevices") != CLATCH_OK)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s", clatch_loader_last_error());
    lent->ids = (cl_device_id *)calloc(config->part_count, sizeof(cl_device_id));
    REQUIRE_MEMORY(lent->ids);
    lent->platform.device_count = config->part_count;
    TRY(make_parts(lent, config));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)lent->platform.id, 0};
    cl_int error;
    lent->context = lent->api.clCreateContext(properties, (cl_uint)config->part_count, lent->ids,
                                              NULL, NULL, &error);
    return check_cl("clCreateContext", error);
}

clatch_status lent_devices_open(struct lent_devices *lent, const clatch_backend_config *config)
{
    lent->platform =
        (clatch_cl_platform){.name = lent->name, .version = lent->version, .api = &lent->api};
    TRY(config->host_context ? adopt(lent, config->host_context) : partition(lent, config));
    lent->platform.devices = lent->ids;
    return CLATCH_OK;
}

void lent_devices_close(struct lent_devices *lent)
{
    if (lent->context)
        lent->api.clReleaseContext(lent->context);
    for (size_t i = 0; lent->are_parts && i < lent->platform.device_count; i++)
        lent->api.clReleaseDevice(lent->ids[i]);
    free((void *)lent->ids);
}
