#include "loader/candidates.h"

#include "base/numbers.h"
#include "base/os/environment.h"
#include "loader/registry.h"

#include <stdlib.h>
#include <string.h>

/* The plain name comes only with a development package on most systems. */
static const char *const system_loaders[] = {"libOpenCL.so.1", "libOpenCL.so"};

/* Container runtimes mount these, or a package installs them, often with no .icd file. */
static const char *const vendor_drivers[] = {
    "libnvidia-opencl.so.1",
    "libamdocl64.so",
    "/opt/rocm/lib/libamdocl64.so",
    "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
};

void candidates_add(clatch_loader *loader, struct candidate candidate)
{
    struct candidate *kept = findings_keep(loader, malloc(sizeof *kept));
    if (!kept)
        return;
    *kept = candidate;
    findings_append(loader, &loader->candidates, kept);
}

static void add_all(clatch_loader *loader, enum library_role role, const char *const *names,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        candidates_add(loader,
                       (struct candidate){.role = role, .name = names[i], .subject = names[i]});
}

bool candidate_is_pocl(const struct candidate *candidate)
{
    return candidate->name && strstr(candidate->name, "libpocl.so");
}

static size_t count_pocls(const clatch_loader *loader)
{
    size_t count = 0;
    for (size_t i = 0; candidate_at(loader, i); i++)
        count += candidate_is_pocl(candidate_at(loader, i));
    return count;
}

void candidates_list(clatch_loader *loader, const char *named_library)
{
    if (named_library) {
        add_all(loader, LIBRARY_NAMED, &named_library, 1);
        return;
    }
    add_all(loader, LIBRARY_SYSTEM_LOADER, system_loaders, COUNT_OF(system_loaders));
    if (process_is_privileged())
        candidates_avoid_system_loader(
            loader, "not opened in a set-uid program, as variables can make it load any code");
    registry_list(loader);
    if (count_pocls(loader) > 1)
        candidates_avoid_system_loader(loader, "not opened, as it would open two versions of PoCL");
    if (registry_selection())
        candidates_add(loader, (struct candidate){
                                   LIBRARY_UNREGISTERED_DRIVER, NULL, "unregistered drivers",
                                   "not looked for, because OCL_ICD_VENDORS chooses the drivers",
                                   VERDICT_ABSENT});
    else
        add_all(loader, LIBRARY_UNREGISTERED_DRIVER, vendor_drivers, COUNT_OF(vendor_drivers));
}

void candidates_avoid_system_loader(clatch_loader *loader, const char *objection)
{
    struct candidate *candidate;
    for (size_t i = 0; (candidate = candidate_at(loader, i)); i++) {
        if (candidate->role == LIBRARY_SYSTEM_LOADER && !candidate->objection) {
            candidate->objection = objection;
            candidate->verdict = VERDICT_ABSENT;
        }
    }
}
