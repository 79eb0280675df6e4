#include "opencl/runtime/device.h"

#include "base/numbers.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/program.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void describe_cl_error(const char *call, cl_int error)
{
    error_set("%s failed with %s (%d)", call, clatch_cl_error_name(error), error);
}

void device_log(const clatch_backend_device *device, clatch_log_level level, const char *format,
                ...)
{
    if (!device->settings->log)
        return;
    char line[1024];
    const int prefix = snprintf(line, sizeof line, "%s: ", device->text.id);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + prefix, sizeof line - (size_t)prefix, format, arguments);
    va_end(arguments);
    device->settings->log(device->settings->log_user_data, level, line);
}

static clatch_status query(const clatch_backend_device *device, cl_device_info name, void *value,
                           size_t size)
{
    return CALL_CL(device, clGetDeviceInfo, device->id, name, size, value, NULL);
}

/* For answers of any length. The caller frees `*answer`, whatever the status. */
static clatch_status query_whole(const clatch_backend_device *device, cl_device_info name,
                                 void **answer)
{
    size_t size = 0;
    *answer = NULL;
    TRY(CALL_CL(device, clGetDeviceInfo, device->id, name, 0, NULL, &size));
    *answer = calloc(1, size + sizeof(size_t));
    return *answer ? query(device, name, *answer, size) : FAIL_NO_HOST_MEMORY();
}

static clatch_status query_text(const clatch_backend_device *device, cl_device_info name,
                                char text[DEVICE_TEXT_BYTES])
{
    void *answer;
    const clatch_status status = query_whole(device, name, &answer);
    if (status == CLATCH_OK)
        snprintf(text, DEVICE_TEXT_BYTES, "%s", (char *)answer + strspn(answer, " "));
    free(answer);
    return status;
}

static clatch_status query_names(clatch_backend_device *device, const clatch_cl_platform *platform)
{
    TRY(query_text(device, CL_DEVICE_NAME, device->text.name));
    TRY(query_text(device, CL_DEVICE_VENDOR, device->text.vendor));
    TRY(query_text(device, CL_DRIVER_VERSION, device->text.driver));
    snprintf(device->text.platform, DEVICE_TEXT_BYTES, "%s, %s", platform->name, platform->version);
    snprintf(device->text.identity, sizeof device->text.identity, "%s; %s; %s", device->text.name,
             device->text.driver, device->text.platform);
    if (strstr(device->text.platform, "Portable Computing Language"))
        device->pocl_version = (int)strtol(device->text.driver, NULL, 10);
    return CLATCH_OK;
}

static clatch_status query_limits(clatch_backend_device *device)
{
    clatch_device_info *info = &device->info;
    size_t group_limit;
    cl_uint alignment_bits;
    cl_ulong local_bytes;
    TRY(query(device, CL_DEVICE_MAX_COMPUTE_UNITS, &info->compute_units, sizeof(cl_uint)));
    TRY(query(device, CL_DEVICE_GLOBAL_MEM_SIZE, &info->memory_bytes, sizeof(cl_ulong)));
    TRY(query(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &info->max_allocation_bytes, sizeof(cl_ulong)));
    TRY(query(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, &info->cache_bytes, sizeof(cl_ulong)));
    TRY(query(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &group_limit, sizeof group_limit));
    TRY(query(device, CL_DEVICE_LOCAL_MEM_SIZE, &local_bytes, sizeof local_bytes));
    TRY(query(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, &alignment_bits, sizeof alignment_bits));
    info->buffer_alignment = (uint32_t)max_i64(16, alignment_bits / 8);
    void *item_limits;
    const clatch_status status = query_whole(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, &item_limits);
    if (status == CLATCH_OK && *(size_t *)item_limits < group_limit)
        group_limit = *(size_t *)item_limits;
    free(item_limits);
    info->compute_units = info->compute_units ? info->compute_units : 1;
    device->group_limit = (int)max_i64(1, min_i64((int64_t)group_limit, INT_MAX));
    device->local_bytes = (int64_t)local_bytes;
    return status;
}

static clatch_status query_partitioning(clatch_backend_device *device)
{
    if (!(device->api->groups & CLATCH_CL_GROUP_SUB_DEVICES))
        return CLATCH_OK;
    void *answer;
    clatch_status status = query_whole(device, CL_DEVICE_PARTITION_PROPERTIES, &answer);
    for (const cl_device_partition_property *way = answer; status == CLATCH_OK && *way; way++)
        if (*way == CL_DEVICE_PARTITION_BY_COUNTS && device->info.compute_units > 1)
            status = query(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
                           &device->info.max_sub_devices, sizeof(cl_uint));
    free(answer);
    return status;
}

/* Kernels unpack elements from words, and take structs as the host lays them out. */
static clatch_status require_little_endian(const clatch_backend_device *device)
{
    cl_bool little;
    TRY(query(device, CL_DEVICE_ENDIAN_LITTLE, &little, sizeof little));
    return little ? CLATCH_OK : FAIL(CLATCH_ERROR_DEVICE, "it is big-endian");
}

/* Every kernel counts in them. Only the embedded profile may lack them. */
static clatch_status require_int64(const clatch_backend_device *device, const char *extensions)
{
    char profile[DEVICE_TEXT_BYTES];
    TRY(query_text(device, CL_DEVICE_PROFILE, profile));
    if (strstr(profile, "EMBEDDED_PROFILE") && !strstr(extensions, "cles_khr_int64"))
        return FAIL(CLATCH_ERROR_DEVICE, "it has no 64-bit integers, which Clatch's kernels need");
    return CLATCH_OK;
}

static clatch_status query_type(clatch_backend_device *device)
{
    cl_device_type type;
    cl_bool unified = CL_FALSE;
    TRY(query(device, CL_DEVICE_TYPE, &type, sizeof type));
    /* OpenCL 2.0 deprecates this query, so a refusal is no fault. */
    query(device, CL_DEVICE_HOST_UNIFIED_MEMORY, &unified, sizeof unified);
    if (type & CL_DEVICE_TYPE_GPU)
        device->info.type = unified ? CLATCH_DEVICE_INTEGRATED_GPU : CLATCH_DEVICE_DISCRETE_GPU;
    else
        device->info.type =
            type & CL_DEVICE_TYPE_CPU ? CLATCH_DEVICE_CPU : CLATCH_DEVICE_ACCELERATOR;
    return CLATCH_OK;
}

static void add_capability(clatch_backend_device *device, const char *name)
{
    char *text = device->text.capabilities;
    const size_t used = strlen(text);
    snprintf(text + used, sizeof device->text.capabilities - used, "%s%s", used ? " " : "", name);
}

/* A device may be older than its platform, and then refuses these queries. */
static void query_optional_features(clatch_backend_device *device, const char *extensions)
{
    const uint32_t groups = device->api->groups;
    cl_device_svm_capabilities svm = 0;
    cl_device_unified_shared_memory_capabilities_intel usm = 0;
    char languages[DEVICE_TEXT_BYTES] = "";
    if (groups & CLATCH_CL_GROUP_SVM)
        query(device, CL_DEVICE_SVM_CAPABILITIES, &svm, sizeof svm);
    if (groups & CLATCH_CL_GROUP_INTEL_USM && strstr(extensions, "cl_intel_unified_shared_memory"))
        query(device, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, &usm, sizeof usm);
    if (groups & (CLATCH_CL_GROUP_IL | CLATCH_CL_GROUP_KHR_IL))
        query_text(device, CL_DEVICE_IL_VERSION, languages);
    device->has_spirv = strstr(languages, "SPIR-V");
    device->info.memory_kinds =
        1U << CLATCH_MEMORY_BUFFER | (svm ? 1U << CLATCH_MEMORY_COARSE_SVM : 0) |
        (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER ? 1U << CLATCH_MEMORY_FINE_SVM : 0) |
        (usm ? 1U << CLATCH_MEMORY_USM : 0);
    if (device->has_spirv)
        add_capability(device, "spirv");
    if (usm)
        add_capability(device, "usm");
    if (svm)
        add_capability(device, "svm");
}

/* Shared memory saves copies only where the device works in the host's. An integrated GPU may have
 * to bypass its caches for fine SVM. */
static clatch_memory_kind default_memory(const clatch_backend_device *device)
{
    const clatch_device_type type = device->info.type;
    const bool shares = type == CLATCH_DEVICE_CPU || type == CLATCH_DEVICE_INTEGRATED_GPU;
    const clatch_memory_kind choices[] = {
        device->settings->memory, type == CLATCH_DEVICE_CPU ? CLATCH_MEMORY_FINE_SVM : 0,
        shares ? CLATCH_MEMORY_USM : 0, shares ? CLATCH_MEMORY_COARSE_SVM : 0};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (device->info.memory_kinds >> choices[i] & 1)
            return choices[i];
    return CLATCH_MEMORY_BUFFER;
}

static clatch_status query_features(clatch_backend_device *device, const char *extensions)
{
    static const char *const names[][2] = {
        {"cl_khr_fp16", "fp16"},
        {"cl_khr_fp64", "fp64"},
        {"cl_khr_subgroups", "subgroups"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(extensions, names[i][0]))
            add_capability(device, names[i][1]);
    TRY(require_int64(device, extensions));
    cl_device_fp_config f32;
    TRY(query(device, CL_DEVICE_SINGLE_FP_CONFIG, &f32, sizeof f32));
    device->divides_exactly = f32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    device->has_f64 = strstr(extensions, "cl_khr_fp64");
    query_optional_features(device, extensions);
    device->info.default_memory = default_memory(device);
    if (!strstr(extensions, "cl_nv_device_attribute_query") ||
        !strstr(device->text.platform, "NVIDIA CUDA"))
        return CLATCH_OK;

    cl_uint major, minor;
    TRY(query(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major, sizeof major));
    TRY(query(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor, sizeof minor));
    device->nvidia_version = (int)(10 * major + minor);
    char architecture[16];
    snprintf(architecture, sizeof architecture, "sm_%d", device->nvidia_version);
    add_capability(device, architecture);
    /* What NVIDIA calls the global cache is the sum of the first-level caches. */
    device->info.cache_bytes = 0;
    return CLATCH_OK;
}

clatch_status device_init(clatch_backend_device *device, const struct settings *settings,
                          const clatch_cl_platform *platform, cl_device_id id, size_t index)
{
    *device = (clatch_backend_device){
        .settings = settings,
        .api = platform->api,
        .platform = platform->id,
        .id = id,
        .info = {.size = sizeof device->info,
                 .id = device->text.id,
                 .name = device->text.name,
                 .backend = "opencl",
                 .vendor = device->text.vendor,
                 .platform = device->text.platform,
                 .driver_version = device->text.driver,
                 .capabilities = device->text.capabilities},
    };
    snprintf(device->text.id, sizeof device->text.id, "opencl:%zu", index);
    TRY(query_names(device, platform));
    TRY(query_limits(device));
    TRY(query_type(device));
    TRY(query_partitioning(device));
    TRY(require_little_endian(device));
    void *extensions;
    clatch_status status = query_whole(device, CL_DEVICE_EXTENSIONS, &extensions);
    if (status == CLATCH_OK)
        status = query_features(device, extensions);
    free(extensions);
    return status;
}

void device_finish(clatch_backend_device *device)
{
    memory_collect(device, true);
    programs_release(device);
    if (device->context)
        device->api->clReleaseContext(device->context);
}

clatch_status device_activate(clatch_backend_device *device)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int error = CL_SUCCESS;
    mutex_lock(&device->lock);
    if (!device->context)
        device->context =
            device->api->clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
    mutex_unlock(&device->lock);
    return check_cl("clCreateContext", error);
}
