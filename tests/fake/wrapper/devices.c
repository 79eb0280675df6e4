/* The platform, its devices and contexts. */
#include "fake/wrapper/objects.h"
#include "fake/wrapper/real.h"
#include "fake/wrapper/recordings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct object platform;
static struct device roots[MAX_DEVICES];

static cl_device_type device_type(void)
{
    return wrapper.cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
}

static cl_uint compute_units_of(const struct device *device)
{
    return device->parent ? device->compute_units : (cl_uint)wrapper.compute_units;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
    ENTER();
    if (room)
        *ids = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int answer_version(const char *prefix, int64_t version, QUERY)
{
    char text[64];
    snprintf(text, sizeof text, "%s%" PRId64 ".%" PRId64 " Fake", prefix, version / 10,
             version % 10);
    return ANSWER_TEXT(text);
}

static cl_int get_platform_info(cl_platform_id id, cl_platform_info what, QUERY)
{
    ENTER();
    if (id != (cl_platform_id)&platform)
        violation("no such platform");
    switch (what) {
    case CL_PLATFORM_NAME:
        return ANSWER_TEXT(wrapper.oclgrind ? "Oclgrind" : "Fake");
    case CL_PLATFORM_VENDOR:
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return ANSWER_TEXT("Fake");
    case CL_PLATFORM_VERSION:
        return answer_version("OpenCL ", wrapper.version, room, out, needed);
    case CL_PLATFORM_EXTENSIONS:
        return ANSWER_TEXT("cl_khr_icd");
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_devices(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids,
                          cl_uint *count)
{
    ENTER();
    if (id != (cl_platform_id)&platform || !(type & device_type()))
        return CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < room && i < wrapper.devices; i++)
        ids[i] = (cl_device_id)&roots[i];
    if (count)
        *count = (cl_uint)wrapper.devices;
    return CL_SUCCESS;
}

static cl_int get_limit(const struct device *device, cl_device_info what, QUERY)
{
    const size_t group = (size_t)wrapper.group_limit;
    switch (what) {
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
        return ANSWER(cl_uint, compute_units_of(device));
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, group);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return answer((size_t[]){group, group, group}, 3 * sizeof group, room, out, needed);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, (cl_uint)(8 * wrapper.alignment));
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, (cl_ulong)wrapper.allocation_limit);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, (cl_ulong)wrapper.memory);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, (cl_ulong)wrapper.local_memory);
    default:
        return real.cl->clGetDeviceInfo(real.device, what, room, out, needed);
    }
}

static cl_int answer_extensions(QUERY)
{
    char text[128];
    snprintf(text, sizeof text, "cl_khr_fp64%s%s%s", wrapper.int64 ? " cles_khr_int64" : "",
             wrapper.command_buffers ? " cl_khr_command_buffer" : "",
             wrapper.recordable_queues ? " cl_qcom_recordable_queues" : "");
    return ANSWER_TEXT(text);
}

static cl_int get_device_info(cl_device_id id, cl_device_info what, QUERY)
{
    ENTER();
    const struct device *device = object_check(id, KIND_DEVICE);
    switch (what) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT("Fake GPU");
    case CL_DEVICE_VERSION:
        return answer_version("OpenCL ", wrapper.version, room, out, needed);
    case CL_DRIVER_VERSION:
        return answer_version("", wrapper.driver_version, room, out, needed);
    case CL_DEVICE_EXTENSIONS:
        return answer_extensions(room, out, needed);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    case COMMAND_BUFFER_CAPABILITIES:
    case COMMAND_BUFFER_REQUIRED_PROPERTIES:
    case RECORDABLE_QUEUE_MAX_SIZE:
        return get_recording_info(what, room, out, needed);
    case CL_DEVICE_PROFILE:
        return ANSWER_TEXT(device == roots && wrapper.embedded ? "EMBEDDED_PROFILE"
                                                               : "FULL_PROFILE");
    case CL_DEVICE_IL_VERSION:
        return wrapper.version < 21 ? CL_INVALID_VALUE : ANSWER_TEXT("");
    case CL_DEVICE_VENDOR:
        return wrapper.intel ? ANSWER_TEXT("Intel(R) Corporation")
               : wrapper.amd ? ANSWER_TEXT("Advanced Micro Devices, Inc.")
                             : ANSWER_TEXT("Fake");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, device_type());
    case CL_DEVICE_PLATFORM:
        return ANSWER(void *, &platform);
    case CL_DEVICE_PARENT_DEVICE:
        return ANSWER(void *, device->parent);
    case CL_DEVICE_PARTITION_PROPERTIES:
        return ANSWER(cl_device_partition_property, CL_DEVICE_PARTITION_BY_COUNTS);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, (cl_bool)wrapper.unified_memory);
    case CL_DEVICE_SVM_CAPABILITIES:
        return wrapper.version < 20 ? CL_INVALID_VALUE
                                    : ANSWER(cl_device_svm_capabilities, (1U << wrapper.svm) - 1);
    default:
        return get_limit(device, what, room, out, needed);
    }
}

static cl_int create_sub_devices(cl_device_id id, const cl_device_partition_property *properties,
                                 cl_uint room, cl_device_id *ids, cl_uint *count)
{
    ENTER();
    struct device *parent = object_check(id, KIND_DEVICE);
    cl_uint parts = 0;
    cl_device_partition_property units = 0;
    for (; properties[1 + parts]; parts++)
        units += properties[1 + parts];
    if (properties[0] != CL_DEVICE_PARTITION_BY_COUNTS || properties[2 + parts] || room < parts)
        violation("a partition's properties are malformed");
    if (units > compute_units_of(parent))
        return CL_INVALID_DEVICE_PARTITION_COUNT;
    for (cl_uint i = 0; i < parts; i++) {
        struct device *part = object_create(KIND_DEVICE, sizeof *part, NULL, NULL);
        part->parent = parent;
        part->compute_units = (cl_uint)properties[1 + i];
        ids[i] = (cl_device_id)part;
    }
    if (count)
        *count = parts;
    return CL_SUCCESS;
}

static cl_int release_device(cl_device_id id)
{
    return ((struct device *)id)->parent ? object_release(id, KIND_DEVICE) : CL_SUCCESS;
}

static void destroy_context(void *self)
{
    const struct context *context = self;
    for (size_t i = 0; i < context->device_count; i++)
        let_go(context->devices[i]);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user_data, cl_int *error)
{
    (void)properties, (void)notify, (void)user_data;
    ENTER_CREATING(error);
    if (count == 0 || count > MAX_DEVICES)
        violation("a context of %u devices", count);
    struct context *context = object_create(KIND_CONTEXT, sizeof *context, NULL, destroy_context);
    for (; context->device_count < count; context->device_count++)
        context->devices[context->device_count] =
            hold(object_check(ids[context->device_count], KIND_DEVICE));
    return created(context, CL_SUCCESS, error);
}

static cl_int get_context_info(cl_context id, cl_context_info what, QUERY)
{
    ENTER();
    const struct context *context = object_check(id, KIND_CONTEXT);
    if (what == CL_CONTEXT_DEVICES)
        return answer((const void *)context->devices, context->device_count * sizeof(void *), room,
                      out, needed);
    return what == CL_CONTEXT_REFERENCE_COUNT ? ANSWER(cl_uint, (cl_uint)context->object.references)
                                              : CL_INVALID_VALUE;
}

size_t context_place_of(const struct context *context, const struct device *device)
{
    for (size_t i = 0; i < context->device_count; i++)
        if (context->devices[i] == device)
            return i;
    violation("the device is not of the context");
}

static cl_int retain_context(cl_context id)
{
    return object_retain(id, KIND_CONTEXT);
}

static cl_int release_context(cl_context id)
{
    return object_release(id, KIND_CONTEXT);
}

static void *get_extension(cl_platform_id id, const char *name)
{
    (void)id;
    return find_recording_call(name);
}

void add_device_calls(cl_icd_dispatch *table)
{
    platform.dispatch = table;
    for (int i = 0; i < MAX_DEVICES; i++)
        roots[i] = (struct device){{table, KIND_DEVICE, 1, 0, NULL, NULL}, NULL, 0};
    table->clGetPlatformIDs = get_platforms;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetExtensionFunctionAddressForPlatform = get_extension;
    table->clGetDeviceIDs = get_devices;
    table->clGetDeviceInfo = get_device_info;
    table->clCreateSubDevices = create_sub_devices;
    table->clReleaseDevice = release_device;
    table->clCreateContext = create_context;
    table->clGetContextInfo = get_context_info;
    table->clRetainContext = retain_context;
    table->clReleaseContext = release_context;
}
