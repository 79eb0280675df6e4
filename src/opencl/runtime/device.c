#include "opencl/runtime/device.h"

#include "base/numbers.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/program.h"
#include "opencl/runtime/recorder.h"
#include "opencl/runtime/watchdog.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void device_log(const clatch_backend_device *device, clatch_log_level level, const char *format,
                ...)
{
    if (!device->config->log)
        return;
    char line[1024];
    const int prefix = snprintf(line, sizeof line, "%s: ", device->text.id);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + prefix, sizeof line - (size_t)prefix, format, arguments);
    va_end(arguments);
    device->config->log(device->config->log_user_data, level, line);
}

void device_report_compiling(const clatch_backend_device *device, size_t count, const char *how)
{
    char line[256];
    snprintf(line, sizeof line, "%s: compiling kernels for the first time, %zu %s", device->text.id,
             count, how);
    if (device->config->progress)
        device->config->progress(device->config->log_user_data, CLATCH_LOG_INFO, line);
}

/* For answers of any length. The caller frees `*answer`, whatever the status. */
static clatch_status query_whole(const clatch_backend_device *device, cl_device_info name,
                                 void **answer)
{
    size_t size = 0;
    *answer = NULL;
    TRY(CALL_CL(device, clGetDeviceInfo, device->id, name, 0, NULL, &size));
    *answer = calloc(1, size + sizeof(size_t));
    return *answer ? CALL_CL(device, clGetDeviceInfo, device->id, name, size, *answer, NULL)
                   : FAIL_NO_HOST_MEMORY();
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
    device->is_oclgrind = strstr(device->text.platform, "Oclgrind");
    device->is_mesa = strstr(device->text.platform, "rusticl");
    return CLATCH_OK;
}

static clatch_status query_limits(clatch_backend_device *device)
{
    clatch_device_info *info = &device->info;
    size_t group_limit;
    cl_uint alignment_bits;
    cl_ulong local_bytes;
    TRY(QUERY_DEVICE(info->compute_units, device, CL_DEVICE_MAX_COMPUTE_UNITS));
    TRY(QUERY_DEVICE(info->memory_bytes, device, CL_DEVICE_GLOBAL_MEM_SIZE));
    TRY(QUERY_DEVICE(info->max_allocation_bytes, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    TRY(QUERY_DEVICE(info->cache_bytes, device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
    TRY(QUERY_DEVICE(group_limit, device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    TRY(QUERY_DEVICE(local_bytes, device, CL_DEVICE_LOCAL_MEM_SIZE));
    TRY(QUERY_DEVICE(alignment_bits, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN));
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
            status = QUERY_DEVICE(device->info.max_sub_devices, device,
                                  CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
    free(answer);
    return status;
}

/* Kernels unpack elements from words, take structs as the host lays them out, and count in 64-bit
 * integers, which only the embedded profile may lack. */
static clatch_status check_suits_kernels(const clatch_backend_device *device,
                                         const char *extensions)
{
    cl_bool is_little_endian;
    TRY(QUERY_DEVICE(is_little_endian, device, CL_DEVICE_ENDIAN_LITTLE));
    if (!is_little_endian)
        return FAIL(CLATCH_ERROR_DEVICE, "it is big-endian");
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
    TRY(QUERY_DEVICE(type, device, CL_DEVICE_TYPE));
    /* OpenCL 2.0 deprecates this query, so a refusal is no fault. */
    QUERY_DEVICE(unified, device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    if (type & CL_DEVICE_TYPE_GPU)
        device->info.type = unified ? CLATCH_DEVICE_INTEGRATED_GPU : CLATCH_DEVICE_DISCRETE_GPU;
    else
        device->info.type =
            type & CL_DEVICE_TYPE_CPU ? CLATCH_DEVICE_CPU : CLATCH_DEVICE_ACCELERATOR;
    return CLATCH_OK;
}

static void add_capability(clatch_backend_device *device, const char *name, bool is_present)
{
    char *text = device->text.capabilities;
    const size_t used = strlen(text);
    if (is_present)
        snprintf(text + used, sizeof device->text.capabilities - used, "%s%s", used ? " " : "",
                 name);
}

/* A device may be older than its platform, and then refuses these queries. */
static void query_optional_features(clatch_backend_device *device, const char *extensions)
{
    const uint32_t groups = device->api->groups;
    cl_device_svm_capabilities svm = 0;
    cl_device_unified_shared_memory_capabilities_intel usm = 0;
    char languages[DEVICE_TEXT_BYTES] = "";
    if (groups & CLATCH_CL_GROUP_SVM)
        QUERY_DEVICE(svm, device, CL_DEVICE_SVM_CAPABILITIES);
    if (groups & CLATCH_CL_GROUP_INTEL_USM && strstr(extensions, "cl_intel_unified_shared_memory"))
        QUERY_DEVICE(usm, device, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
    if (groups & (CLATCH_CL_GROUP_IL | CLATCH_CL_GROUP_KHR_IL))
        query_text(device, CL_DEVICE_IL_VERSION, languages);
    device->has_spirv = strstr(languages, "SPIR-V");
    device->info.memory_kinds =
        1U << CLATCH_MEMORY_BUFFER | (svm ? 1U << CLATCH_MEMORY_COARSE_SVM : 0) |
        (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER ? 1U << CLATCH_MEMORY_FINE_SVM : 0) |
        (usm ? 1U << CLATCH_MEMORY_USM : 0);
    add_capability(device, "spirv", device->has_spirv);
    add_capability(device, "usm", usm);
    add_capability(device, "svm", svm);
}

/* Shared memory saves copies only where the device works in the host's. An integrated GPU may have
 * to bypass its caches for fine SVM. */
static clatch_memory_kind default_memory(const clatch_backend_device *device)
{
    const clatch_device_type type = device->info.type;
    const bool shares = type == CLATCH_DEVICE_CPU || type == CLATCH_DEVICE_INTEGRATED_GPU;
    const clatch_memory_kind choices[] = {
        device->config->memory, type == CLATCH_DEVICE_CPU ? CLATCH_MEMORY_FINE_SVM : 0,
        shares ? CLATCH_MEMORY_USM : 0, shares ? CLATCH_MEMORY_COARSE_SVM : 0};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (device->info.memory_kinds >> choices[i] & 1)
            return choices[i];
    return CLATCH_MEMORY_BUFFER;
}

static clatch_status query_features(clatch_backend_device *device, const char *extensions)
{
    TRY(check_suits_kernels(device, extensions));
    find_family(device, extensions);
    cl_device_fp_config f32;
    TRY(QUERY_DEVICE(f32, device, CL_DEVICE_SINGLE_FP_CONFIG));
    device->divides_exactly = f32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    /* Mesa offers f64 only on request. Its exp and log then crash, and its rint is wrong. */
    device->has_f64 = strstr(extensions, "cl_khr_fp64") && !device->is_mesa;
    add_capability(device, "fp16", strstr(extensions, "cl_khr_fp16"));
    add_capability(device, "fp64", device->has_f64);
    add_capability(device, "subgroups", strstr(extensions, "cl_khr_subgroups"));
    query_optional_features(device, extensions);
    device->info.default_memory = default_memory(device);
    if (!strstr(extensions, "cl_nv_device_attribute_query") ||
        !strstr(device->text.platform, "NVIDIA CUDA"))
        return CLATCH_OK;

    cl_uint major, minor;
    TRY(QUERY_DEVICE(major, device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV));
    TRY(QUERY_DEVICE(minor, device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    TRY(QUERY_DEVICE(device->argument_bytes, device, CL_DEVICE_MAX_PARAMETER_SIZE));
    device->nvidia_version = (int)(10 * major + minor);
    char architecture[16];
    snprintf(architecture, sizeof architecture, "sm_%d", device->nvidia_version);
    add_capability(device, architecture, true);
    /* What NVIDIA calls the global cache is the sum of the first-level caches. */
    device->info.cache_bytes = 0;
    return CLATCH_OK;
}

clatch_status device_init(clatch_backend_device *device, const clatch_backend_config *config,
                          const clatch_cl_platform *platform, cl_device_id id, size_t index)
{
    *device = (clatch_backend_device){
        .config = config,
        .api = platform->api,
        .platform = platform->id,
        .id = id,
        .helper_library = platform->allows_helpers ? platform->library : NULL,
        .info = {.size = sizeof device->info,
                 .id = device->text.id,
                 .name = device->text.name,
                 .backend = "opencl",
                 .vendor = device->text.vendor,
                 .platform = device->text.platform,
                 .driver_version = device->text.driver,
                 .capabilities = device->text.capabilities},
    };
    while (platform->devices[device->place_in_platform] != id)
        device->place_in_platform++;
    snprintf(device->text.id, sizeof device->text.id, "opencl:%zu", index);
    TRY(query_names(device, platform));
    TRY(query_limits(device));
    TRY(query_type(device));
    TRY(query_partitioning(device));
    void *extensions;
    clatch_status status = query_whole(device, CL_DEVICE_EXTENSIONS, &extensions);
    if (status == CLATCH_OK)
        status = query_features(device, extensions);
    if (status == CLATCH_OK) {
        features_query(device, extensions);
        watchdog_describe(device);
        recorders_describe(device, extensions);
    }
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
    LOCK_SCOPE(&device->lock);
    if (!device->context)
        device->context =
            device->api->clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
    return check_cl("clCreateContext", error);
}
