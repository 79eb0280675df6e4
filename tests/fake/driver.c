#include "fake/driver.h"

#include "base/os/machine.h"
#include "fake/dispatch.h"

#include <stdlib.h>
#include <string.h>

struct device {
    const cl_icd_dispatch *dispatch;
    const struct fake_device *description;
};

struct platform {
    const cl_icd_dispatch *dispatch;
    const struct fake_platform *description;
    struct device devices[FAKE_MAX_DEVICES];
    cl_uint device_count;
};

static struct fake_driver driver;
static struct platform platforms[FAKE_MAX_PLATFORMS];
static cl_uint platform_count;

static void must_not_be_called(void)
{
    abort();
}

static cl_int answer_text(const char *text, const char *otherwise, size_t room, void *out,
                          size_t *needed)
{
    const char *value = text ? text : otherwise;
    return answer(value, strlen(value) + 1, room, out, needed);
}

static cl_int answer_flag(cl_bool flag, size_t room, void *out, size_t *needed)
{
    return answer(&flag, sizeof flag, room, out, needed);
}

static cl_int get_platforms(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
    if (driver.on_call)
        driver.on_call("-on-platforms");
    if (driver.get_platforms_error)
        return driver.get_platforms_error;
    for (cl_uint i = 0; i < room && i < platform_count; i++)
        ids[i] = (cl_platform_id)&platforms[i];
    if (count)
        *count = platform_count;
    return platform_count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

static cl_int get_platform_info(cl_platform_id id, cl_platform_info what, size_t room, void *out,
                                size_t *needed)
{
    const struct fake_platform *platform = ((const struct platform *)id)->description;
    switch (what) {
    case CL_PLATFORM_NAME:
        return answer_text(platform->name, "", room, out, needed);
    case CL_PLATFORM_VERSION:
        return answer_text(platform->version, "OpenCL 3.0 Fake", room, out, needed);
    case CL_PLATFORM_EXTENSIONS:
        return answer_text(platform->extensions, "cl_khr_icd", room, out, needed);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return answer_text(NULL, "FAKE", room, out, needed);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_devices(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids,
                          cl_uint *count)
{
    struct platform *platform = (struct platform *)id;
    if (driver.on_call)
        driver.on_call("-on-devices");
    if (platform->description->get_devices_error)
        return platform->description->get_devices_error;
    const cl_uint total = type & CL_DEVICE_TYPE_GPU ? platform->device_count : 0;
    for (cl_uint i = 0; i < room && i < total; i++)
        ids[i] = (cl_device_id)&platform->devices[i];
    if (count)
        *count = total;
    return total ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int get_device_info(cl_device_id id, cl_device_info what, size_t room, void *out,
                              size_t *needed)
{
    const struct fake_device *device = ((const struct device *)id)->description;
    switch (what) {
    case CL_DEVICE_NAME:
        return answer_text(device->name, "", room, out, needed);
    case CL_DEVICE_VERSION:
        return answer_text(device->version, "OpenCL 3.0 Fake", room, out, needed);
    case CL_DEVICE_EXTENSIONS:
        return answer_text(device->extensions, "", room, out, needed);
    case CL_DEVICE_AVAILABLE:
        return answer_flag(!device->is_unavailable, room, out, needed);
    case CL_DEVICE_COMPILER_AVAILABLE:
        return answer_flag(!device->lacks_compiler, room, out, needed);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user_data, cl_int *error)
{
    (void)properties, (void)count, (void)ids, (void)notify, (void)user_data;
    if (error)
        *error = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static bool has_function(const struct fake_platform *platform, const char *name)
{
    return !platform->missing_function || strcmp(platform->missing_function, name) != 0;
}

/* As with real drivers, an address does not mean that the extension is supported. */
static void *get_extension(cl_platform_id id, const char *name)
{
    const struct fake_platform *platform = ((const struct platform *)id)->description;
    return has_function(platform, name) ? (void *)must_not_be_called : NULL;
}

static const cl_icd_dispatch *make_table(const struct fake_platform *platform)
{
    cl_icd_dispatch table = {0};
    fill_slots(&table, must_not_be_called);
    table.clGetPlatformInfo = get_platform_info;
    table.clGetDeviceIDs = get_devices;
    table.clGetDeviceInfo = get_device_info;
    table.clCreateContext = create_context;
    table.clGetExtensionFunctionAddressForPlatform = get_extension;
    if (platform->missing_function)
        clear_slot(&table, platform->missing_function);

    /* A multiple of any system's page. */
    const size_t page = 1 << 16;
    const size_t size = platform->has_short_table
                            ? offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties)
                            : sizeof table;
    char *pages = addresses_reserve(2 * page, false);
    if (!pages || !addresses_set_usable(pages, page, true))
        abort();
    return memcpy(pages + page - size, &table, size);
}

void fake_driver_configure(const struct fake_driver *description)
{
    driver = *description;
    platform_count = 0;
    for (int p = 0; p < FAKE_MAX_PLATFORMS && driver.platforms[p].name; p++) {
        const struct fake_platform *source = &driver.platforms[p];
        struct platform *platform = &platforms[platform_count++];
        *platform = (struct platform){.dispatch = make_table(source), .description = source};
        for (int d = 0; d < FAKE_MAX_DEVICES && source->devices[d].name; d++)
            platform->devices[platform->device_count++] =
                (struct device){platform->dispatch, &source->devices[d]};
    }
}

CLATCH_API void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clGetPlatformInfo") == 0)
        return (void *)get_platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)get_platforms : NULL;
}
