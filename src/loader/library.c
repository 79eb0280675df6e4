/* Opens one shared library, and decides whether its platforms and their devices are usable. */
#include "base/os/libraries.h"
#include "loader/candidates.h"
#include "loader/query.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 64
};

typedef cl_int(CL_API_CALL *list_platforms_fn)(cl_uint, cl_platform_id *, cl_uint *);
typedef void *(CL_API_CALL *find_extension_fn)(const char *);

struct platform_origin {
    /* Lasts as long as the loader. */
    const char *library;
    /* As for clatch_cl_api_load. */
    clatch_cl_resolver resolve;
    void *user_data;
    /* Leaves the platform out if one of the same name is listed: it is another copy of a driver. */
    bool only_if_new;
};

struct platform {
    clatch_cl_platform info;
    clatch_cl_api api;
    struct device_list devices;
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
    TRY(query_text(api, NULL, device, CL_DEVICE_VERSION, &version));
    const clatch_status status = require_version_1_2(version);
    free(version);
    return status;
}

static bool is_usable(clatch_loader *loader, const clatch_cl_api *api, cl_device_id device)
{
    char *name;
    const clatch_status named = query_text(api, NULL, device, CL_DEVICE_NAME, &name);
    const char *subject = name ? findings_format(loader, "device \"%s\"", name) : "a device";
    free(name);
    return findings_check(loader, subject, named) &&
           findings_check(loader, subject, check_device(api, device));
}

static clatch_status list_usable_devices(clatch_loader *loader, struct platform *platform)
{
    clatch_cl_platform *info = &platform->info;
    struct device_list *devices = &platform->devices;
    TRY(query_devices(info->api, info->id, devices));
    info->devices = devices->ids;
    for (size_t i = 0; i < devices->count; i++)
        if (is_usable(loader, info->api, devices->ids[i]))
            devices->ids[info->device_count++] = devices->ids[i];
    if (info->device_count == 0)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "it has no %sdevice", devices->count ? "usable " : "");
    return CLATCH_OK;
}

static clatch_status keep_text(clatch_loader *loader, const clatch_cl_platform *platform,
                               cl_platform_info what, const char **kept)
{
    char *text;
    TRY(query_text(platform->api, platform->id, NULL, what, &text));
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

static bool platform_was_seen(const clatch_loader *loader, cl_platform_id id)
{
    for (size_t i = 0; i < loader->seen_platforms.count; i++)
        if (loader->seen_platforms.items[i] == id)
            return true;
    return false;
}

/* Notes the verdict, and lists the platform if it is usable. */
static void platform_examine(clatch_loader *loader, const struct platform_origin *origin,
                             cl_platform_id id)
{
    findings_append(loader, &loader->seen_platforms, id);
    struct platform *platform = findings_keep(loader, malloc(sizeof *platform));
    if (!platform)
        return;
    /* By the time that a helper starts, the working folder may be another. */
    const bool is_relative = library_name_is_relative(origin->library);
    clatch_cl_platform *info = &platform->info;
    *info = (clatch_cl_platform){.size = sizeof *info,
                                 .id = id,
                                 .api = &platform->api,
                                 .library = origin->library,
                                 .allows_helpers = loader->allows_helpers && !is_relative};

    const char *subject = findings_format(loader, "a platform of %s", origin->library);
    if (!findings_check(loader, subject, identify(loader, origin, platform)))
        return;
    subject = findings_format(loader, "platform \"%s\"", info->name);
    if (origin->only_if_new && is_name_listed(loader, info->name)) {
        findings_note(loader, VERDICT_ABSENT, subject, "another copy of it is already listed");
        return;
    }
    if (!findings_check(loader, subject, list_usable_devices(loader, platform)))
        return;
    findings_append(loader, &loader->platforms, info);
    findings_note(loader, VERDICT_FOUND, subject,
                  findings_format(loader, "%zu usable device%s, %s", info->device_count,
                                  info->device_count == 1 ? "" : "s", info->version));
}

static list_platforms_fn find_driver_entry(void *handle)
{
    static const char name[] = "clIcdGetPlatformIDsKHR";
    const find_extension_fn find =
        (find_extension_fn)library_find(handle, "clGetExtensionFunctionAddress");
    void *address = find ? find(name) : NULL;
    return (list_platforms_fn)(address ? address : library_find(handle, name));
}

/* A driver's functions come from its platforms' dispatch tables, and an ICD loader's from its
 * exports, as do those of a mobile driver that is no ICD. Some drivers depend on the system's
 * loader. Returns NULL for a library that is none of these. */
static list_platforms_fn find_entry(void *handle, enum library_role role,
                                    struct platform_origin *origin)
{
    const bool is_driver = role == LIBRARY_REGISTERED_DRIVER || role == LIBRARY_UNREGISTERED_DRIVER;
    const bool exports_api = library_has_own_export(handle, "clCreateContext");
    if (is_driver || !exports_api) {
        const list_platforms_fn entry = find_driver_entry(handle);
        if (entry || (is_driver && !exports_api))
            return entry;
    }
    origin->resolve = library_find;
    origin->user_data = handle;
    return (list_platforms_fn)library_find(handle, "clGetPlatformIDs");
}

static void *open_library(clatch_loader *loader, enum library_role role, const char *name,
                          const char *subject)
{
    const bool is_kept_apart = role != LIBRARY_SYSTEM_LOADER && library_must_be_kept_apart();
    void *handle = library_open(name, is_kept_apart);
    if (handle)
        return handle;
    const char *message = findings_format(loader, "%s", library_error());
    const bool is_guess = role == LIBRARY_SYSTEM_LOADER || role == LIBRARY_UNREGISTERED_DRIVER;
    if (is_guess && library_is_not_installed(message, name))
        findings_note(loader, VERDICT_ABSENT, subject, "not installed");
    else
        findings_note(loader, VERDICT_FAULT, subject,
                      findings_format(loader, "it did not load: %s", message));
    return NULL;
}

static clatch_status list_platforms(list_platforms_fn list, cl_platform_id ids[MAX_PLATFORMS],
                                    size_t *count)
{
    cl_uint room = 0;
    *count = 0;
    const cl_int error = list(0, NULL, &room);
    if (error == CL_PLATFORM_NOT_FOUND_KHR || (error == CL_SUCCESS && room == 0))
        return CLATCH_OK;
    TRY(query_check(error, "clGetPlatformIDs"));
    if (room > MAX_PLATFORMS)
        return FAIL(CLATCH_ERROR_DEVICE, "it reports %u platforms, and the limit is %d", room,
                    MAX_PLATFORMS);
    TRY(query_check(list(room, ids, NULL), "clGetPlatformIDs"));
    while (*count < room && ids[*count])
        ++*count;
    return CLATCH_OK;
}

static void note_platform_count(clatch_loader *loader, enum library_role role, const char *subject,
                                const cl_platform_id *ids, size_t count)
{
    size_t seen = 0;
    for (size_t i = 0; i < count; i++)
        seen += platform_was_seen(loader, ids[i]);
    if (count == 0)
        findings_note(loader, role == LIBRARY_SYSTEM_LOADER ? VERDICT_ABSENT : VERDICT_FAULT,
                      subject, "it loads, but lists no platform");
    else
        findings_note(loader, VERDICT_FOUND, subject,
                      findings_format(loader, "%zu platform%s%s", count, count == 1 ? "" : "s",
                                      seen == count ? ", examined above" : ""));
}

static bool is_second_pocl(const struct candidate *candidate)
{
    const void *first = candidate_is_pocl(candidate) ? library_if_loaded(POCL_SONAME) : NULL;
    return first && first != library_if_loaded(candidate->name);
}

void library_examine(clatch_loader *loader, const struct candidate *candidate)
{
    const enum library_role role = candidate->role;
    const char *name = candidate->name, *subject = candidate->subject;
    if (candidate->objection) {
        findings_note(loader, candidate->verdict, subject, candidate->objection);
        return;
    }
    if (is_second_pocl(candidate)) {
        findings_note(loader, VERDICT_FAULT, subject,
                      "left out, because another version of PoCL is in this process");
        return;
    }
    void *handle = open_library(loader, role, name, subject);
    if (!handle)
        return;
    struct platform_origin origin = {
        .library = findings_format(loader, "%s", name),
        .only_if_new = role == LIBRARY_UNREGISTERED_DRIVER,
    };
    const list_platforms_fn list = find_entry(handle, role, &origin);
    if (!list) {
        findings_note(loader, VERDICT_FAULT, subject, "it loads, but is not an OpenCL library");
        return;
    }
    loader->has_library = true;

    cl_platform_id ids[MAX_PLATFORMS] = {0};
    size_t count;
    if (!findings_check(loader, subject, list_platforms(list, ids, &count)))
        return;
    note_platform_count(loader, role, subject, ids, count);
    for (size_t i = 0; i < count; i++)
        if (!platform_was_seen(loader, ids[i]))
            platform_examine(loader, &origin, ids[i]);
}
