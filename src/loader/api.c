/* Fills and explains tables of entry points. */
#include "base/error.h"
#include "base/numbers.h"
#include "base/typed_text.h"
#include "loader/query.h"

#include <stdlib.h>
#include <string.h>

struct entry_point {
    const char *name;
    clatch_cl_group group;
    size_t offset;
    /* Unused for extensions. */
    size_t dispatch_offset;
};

#define CORE_ENTRY(name, group) \
    {#name, group, offsetof(clatch_cl_api, name), offsetof(cl_icd_dispatch, name)},
#define EXTENSION_ENTRY(name, group, type) {#name, group, offsetof(clatch_cl_api, name), 0},
static const struct entry_point entry_points[] = {
    CLATCH_CL_ENTRY_POINTS(CORE_ENTRY, EXTENSION_ENTRY)};

/* The version or the extension that defines some groups. */
struct provider {
    uint32_t groups;
    uint32_t version;
    const char *name;
};

static const struct provider providers[] = {
    {CLATCH_CL_GROUP_REQUIRED | CLATCH_CL_GROUP_IMAGES | CLATCH_CL_GROUP_SUB_DEVICES |
         CLATCH_CL_GROUP_LINKER | CLATCH_CL_GROUP_MIGRATION | CLATCH_CL_GROUP_TASKS,
     CLATCH_CL_VERSION(1, 2), "OpenCL 1.2"},
    {CLATCH_CL_GROUP_2_0 | CLATCH_CL_GROUP_SVM | CLATCH_CL_GROUP_PIPES, CLATCH_CL_VERSION(2, 0),
     "OpenCL 2.0"},
    {CLATCH_CL_GROUP_2_1 | CLATCH_CL_GROUP_IL | CLATCH_CL_GROUP_SUB_GROUPS, CLATCH_CL_VERSION(2, 1),
     "OpenCL 2.1"},
    {CLATCH_CL_GROUP_2_2, CLATCH_CL_VERSION(2, 2), "OpenCL 2.2"},
    {CLATCH_CL_GROUP_3_0, CLATCH_CL_VERSION(3, 0), "OpenCL 3.0"},
    {CLATCH_CL_GROUP_KHR_IL, 0, "cl_khr_il_program"},
    {CLATCH_CL_GROUP_KHR_SUB_GROUPS, 0, "cl_khr_subgroups"},
    {CLATCH_CL_GROUP_INTEL_USM, 0, "cl_intel_unified_shared_memory"},
};

struct source {
    cl_platform_id platform;
    clatch_cl_resolver resolve;
    void *user_data;
};

static void *pointer_at(const void *table, size_t offset)
{
    void *pointer;
    memcpy(&pointer, (const char *)table + offset, sizeof pointer);
    return pointer;
}

static void set_pointer_at(void *table, size_t offset, void *pointer)
{
    memcpy((char *)table + offset, &pointer, sizeof pointer);
}

static const struct entry_point *find_entry_point(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(entry_points); i++)
        if (strcmp(entry_points[i].name, name) == 0)
            return &entry_points[i];
    return NULL;
}

static const struct provider *provider_of(const struct entry_point *entry)
{
    const struct provider *provider = providers;
    while (!(provider->groups & entry->group))
        provider++;
    return provider;
}

static void *resolve_core(const struct source *source, const struct entry_point *entry)
{
    if (source->resolve)
        return source->resolve(source->user_data, entry->name);
    const cl_icd_dispatch *dispatch = pointer_at(source->platform, 0);
    return dispatch ? pointer_at(dispatch, entry->dispatch_offset) : NULL;
}

/* An old driver's dispatch table ends early, so only what the platform claims is looked up. */
static clatch_status fill_groups(const struct source *source, uint32_t groups, clatch_cl_api *api)
{
    api->claimed_groups |= groups;
    api->groups |= groups;
    for (const struct entry_point *entry = entry_points;
         entry < entry_points + COUNT_OF(entry_points); entry++) {
        if (!(groups & entry->group))
            continue;
        void *address =
            provider_of(entry)->version
                ? resolve_core(source, entry)
                : api->clGetExtensionFunctionAddressForPlatform(source->platform, entry->name);
        if (!address && entry->group == CLATCH_CL_GROUP_REQUIRED)
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the driver lacks %s, which is part of %s",
                        entry->name, provider_of(entry)->name);
        if (!address)
            api->groups &= ~(uint32_t)entry->group;
        set_pointer_at(api, entry->offset, address);
    }
    return CLATCH_OK;
}

static clatch_status read_version(const struct source *source, clatch_cl_api *api)
{
    const struct entry_point *get_info = find_entry_point("clGetPlatformInfo");
    set_pointer_at(api, get_info->offset, resolve_core(source, get_info));
    if (!api->clGetPlatformInfo)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the driver lacks %s", get_info->name);
    char *text;
    TRY(query_text(api, source->platform, NULL, CL_PLATFORM_VERSION, &text));
    api->version = version_from_text(text);
    const clatch_status status = require_version_1_2(text);
    free(text);
    return status;
}

static uint32_t groups_of_version(uint32_t version)
{
    uint32_t groups = 0;
    for (size_t i = 0; i < COUNT_OF(providers); i++)
        if (providers[i].version && providers[i].version <= version)
            groups |= providers[i].groups;
    return groups;
}

/* Adds the groups of a device's extensions, or if that is NULL of the platform's. A question that
 * the driver does not answer adds none. */
static clatch_status add_extensions(const clatch_cl_api *api, cl_platform_id platform,
                                    cl_device_id device, uint32_t *groups)
{
    char *list;
    const clatch_status status = query_text(
        api, platform, device, device ? CL_DEVICE_EXTENSIONS : CL_PLATFORM_EXTENSIONS, &list);
    for (char *rest = list; rest;) {
        const char *extension = cut_word(&rest, ' ');
        for (size_t i = 0; i < COUNT_OF(providers); i++)
            if (strcmp(extension, providers[i].name) == 0)
                *groups |= providers[i].groups;
    }
    free(list);
    return status == CLATCH_ERROR_OUT_OF_MEMORY ? status : CLATCH_OK;
}

/* A platform lists only the extensions that all of its devices have, so devices are asked too. */
static clatch_status fill_extensions(const struct source *source, clatch_cl_api *api)
{
    uint32_t groups = 0;
    struct device_list devices;
    TRY(add_extensions(api, source->platform, NULL, &groups));
    query_devices(api, source->platform, &devices);
    for (size_t i = 0; i < devices.count; i++)
        TRY(add_extensions(api, source->platform, devices.ids[i], &groups));
    return fill_groups(source, groups, api);
}

/* A group is absent if the driver lacks part of it, or if a caller's older table ends too soon. */
static void clear_absent_groups(clatch_cl_api *api)
{
    for (size_t i = 0; i < COUNT_OF(entry_points); i++)
        if (entry_points[i].offset + sizeof(void *) > api->size)
            api->groups &= ~(uint32_t)entry_points[i].group;
    for (size_t i = 0; i < COUNT_OF(entry_points); i++)
        if (!(api->groups & entry_points[i].group))
            set_pointer_at(api, entry_points[i].offset, NULL);
}

clatch_status clatch_cl_api_load(cl_platform_id platform, clatch_cl_resolver resolve,
                                 void *user_data, clatch_cl_api *api, size_t size)
{
    if (!platform || !api)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "clatch_cl_api_load: %s is NULL",
                    platform ? "api" : "platform");
    if (size < offsetof(clatch_cl_api, clCreateImage))
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "clatch_cl_api_load: size is %zu; pass sizeof(clatch_cl_api)", size);
    const struct source source = {platform, resolve, user_data};
    clatch_cl_api table = {.size = size < sizeof table ? size : sizeof table};
    TRY(read_version(&source, &table));
    TRY(fill_groups(&source, groups_of_version(table.version), &table));
    TRY(fill_extensions(&source, &table));
    clear_absent_groups(&table);
    memset(api, 0, size);
    memcpy(api, &table, table.size);
    return CLATCH_OK;
}

clatch_status clatch_cl_api_require(const clatch_cl_api *api, const char *name)
{
    if (!api || !name)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "clatch_cl_api_require: %s is NULL",
                    api ? "name" : "api");
    const struct entry_point *entry = find_entry_point(name);
    if (!entry)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "\"%s\" is not a member of clatch_cl_api", name);
    if (api->groups & entry->group)
        return CLATCH_OK;
    const struct provider *provider = provider_of(entry);
    if (api->claimed_groups & entry->group)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "%s is part of %s, which the platform claims, but the driver or the OpenCL "
                    "library lacks it or a function that goes with it",
                    name, provider->name);
    if (provider->version)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s needs %s, and the platform has OpenCL %u.%u",
                    name, provider->name, api->version / 100, api->version / 10 % 10);
    return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s needs the extension %s, which the platform lacks",
                name, provider->name);
}
