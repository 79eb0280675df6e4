#include "loader/library.h"

#include "base/os/libraries.h"
#include "loader/platform.h"
#include "loader/query.h"

enum {
    MAX_PLATFORMS = 64
};

typedef cl_int(CL_API_CALL *list_platforms_fn)(cl_uint, cl_platform_id *, cl_uint *);
typedef void *(CL_API_CALL *find_extension_fn)(const char *);

static list_platforms_fn find_driver_entry(void *handle)
{
    static const char name[] = "clIcdGetPlatformIDsKHR";
    const find_extension_fn find =
        (find_extension_fn)library_find(handle, "clGetExtensionFunctionAddress");
    void *address = find ? find(name) : NULL;
    return (list_platforms_fn)(address ? address : library_find(handle, name));
}

/* A driver's functions come from its platforms' dispatch tables, and an ICD loader's from its
 * exports. Some drivers depend on the system's loader. Returns NULL for a library that is neither.
 */
static list_platforms_fn find_entry(void *handle, enum library_role role,
                                    struct platform_origin *origin)
{
    const bool must_be_driver =
        role == LIBRARY_REGISTERED_DRIVER || role == LIBRARY_UNREGISTERED_DRIVER;
    if (must_be_driver || !library_has_own_export(handle, "clCreateContext")) {
        const list_platforms_fn entry = find_driver_entry(handle);
        if (entry || must_be_driver)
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
