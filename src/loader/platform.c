#include "loader/platform.h"

#include "loader/query.h"

#include <stdlib.h>
#include <string.h>

struct platform {
    clatch_cl_platform info;
    clatch_cl_api api;
};

static clatch_status require_flag(const clatch_cl_api *api, cl_device_id device,
                                  cl_device_info what, const char *complaint)
{
    cl_bool flag = CL_FALSE;
    TRY(query_check(api->clGetDeviceInfo(device, what, sizeof flag, &flag, NULL),
                    "clGetDeviceInfo"));
    return flag ? CLATCH_OK : FAIL(CLATCH_ERROR_UNSUPPORTED, "%s", complaint);
}

static clatch_status check_device(const clatch_cl_api *api, cl_device_id device)
{
    char *version;
    TRY(require_flag(api, device, CL_DEVICE_AVAILABLE, "it is not available"));
    TRY(require_flag(api, device, CL_DEVICE_COMPILER_AVAILABLE, "it has no compiler"));
    TRY(query_device_text(api, device, CL_DEVICE_VERSION, &version));
    const clatch_status status = require_version_1_2(version);
    free(version);
    return status;
}

static bool is_usable(clatch_loader *loader, const clatch_cl_api *api, cl_device_id device)
{
    char *name;
    const clatch_status named = query_device_text(api, device, CL_DEVICE_NAME, &name);
    const char *subject = name ? findings_format(loader, "device \"%s\"", name) : "a device";
    free(name);
    return findings_check(loader, subject, named) &&
           findings_check(loader, subject, check_device(api, device));
}

static clatch_status list_usable_devices(clatch_loader *loader, clatch_cl_platform *platform)
{
    cl_device_id *devices;
    size_t count;
    TRY(query_devices(platform->api, platform->id, &devices, &count));
    if (!devices)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "it has no device");
    if (!findings_keep(loader, devices))
        return FAIL_NO_HOST_MEMORY();
    platform->devices = devices;
    for (size_t i = 0; i < count; i++)
        if (is_usable(loader, platform->api, devices[i]))
            devices[platform->device_count++] = devices[i];
    if (platform->device_count == 0)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "it has no usable device");
    return CLATCH_OK;
}

static clatch_status keep_text(clatch_loader *loader, const clatch_cl_platform *platform,
                               cl_platform_info what, const char **kept)
{
    char *text;
    TRY(query_platform_text(platform->api, platform->id, what, &text));
    *kept = findings_keep(loader, text);
    return *kept ? CLATCH_OK : FAIL_NO_HOST_MEMORY();
}

static clatch_status identify(clatch_loader *loader, const struct platform_origin *origin,
                              struct platform *platform)
{
    TRY(clatch_cl_api_load(platform->info.id, origin->resolve, origin->user_data, &platform->api,
                           sizeof platform->api));
    TRY(keep_text(loader, &platform->info, CL_PLATFORM_NAME, &platform->info.name));
    return keep_text(loader, &platform->info, CL_PLATFORM_VERSION, &platform->info.version);
}

static bool is_name_listed(const clatch_loader *loader, const char *name)
{
    for (size_t i = 0; i < loader->platforms.count; i++)
        if (strcmp(clatch_loader_platform(loader, i)->name, name) == 0)
            return true;
    return false;
}

bool platform_was_seen(const clatch_loader *loader, cl_platform_id id)
{
    for (size_t i = 0; i < loader->seen_platforms.count; i++)
        if (loader->seen_platforms.items[i] == id)
            return true;
    return false;
}

void platform_examine(clatch_loader *loader, const struct platform_origin *origin,
                      cl_platform_id id)
{
    findings_append(loader, &loader->seen_platforms, id);
    struct platform *platform = findings_keep(loader, malloc(sizeof *platform));
    if (!platform)
        return;
    clatch_cl_platform *info = &platform->info;
    *info = (clatch_cl_platform){
        .size = sizeof *info, .id = id, .api = &platform->api, .library = origin->library};

    const char *subject = findings_format(loader, "a platform of %s", origin->library);
    if (!findings_check(loader, subject, identify(loader, origin, platform)))
        return;
    subject = findings_format(loader, "platform \"%s\"", info->name);
    if (origin->only_if_new && is_name_listed(loader, info->name)) {
        findings_note(loader, VERDICT_ABSENT, subject, "another copy of it is already listed");
        return;
    }
    if (!findings_check(loader, subject, list_usable_devices(loader, info)))
        return;
    findings_append(loader, &loader->platforms, info);
    findings_note(loader, VERDICT_FOUND, subject,
                  findings_format(loader, "%zu usable device%s, %s", info->device_count,
                                  info->device_count == 1 ? "" : "s", info->version));
}
