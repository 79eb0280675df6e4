/* The order of the search, and its verdict. */
#include "base/numbers.h"
#include "base/typed_text.h"
#include "loader/library.h"
#include "loader/registry.h"

#include <pthread.h>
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

/* Some drivers break when two threads make their first calls at once. */
static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;

/* A library's symbols are bound by whoever opens it first. The findings are dropped, so that the
 * platforms keep the system loader's order. */
static void open_drivers_before_system_loader(clatch_loader *loader)
{
    clatch_loader *rehearsal = calloc(1, sizeof *rehearsal);
    if (rehearsal)
        registry_examine(rehearsal);
    loader->out_of_memory |= !rehearsal || rehearsal->out_of_memory;
    clatch_loader_close(rehearsal);
}

static void search_machine(clatch_loader *loader)
{
    for (size_t i = 0; i < COUNT_OF(system_loaders); i++)
        if (library_examine(loader, LIBRARY_SYSTEM_LOADER, system_loaders[i], system_loaders[i]))
            break;
    registry_examine(loader);
    if (registry_selection()) {
        findings_note(loader, VERDICT_ABSENT, "unregistered drivers",
                      "not looked for, because OCL_ICD_VENDORS chooses the drivers");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(vendor_drivers); i++)
        library_examine(loader, LIBRARY_UNREGISTERED_DRIVER, vendor_drivers[i], vendor_drivers[i]);
}

static const char *advice(clatch_loader *loader, const char *named_library)
{
    if (named_library)
        return "Only the library named by CLATCH_OPENCL_LIBRARY or the host's options was tried: "
               "correct that name, or leave it out to search.";
    if (registry_selection())
        return findings_format(loader,
                               "OCL_ICD_VENDORS is \"%s\", which hides all other drivers: "
                               "correct it or unset it.",
                               registry_selection());
    if (loader->seen_platforms.count > 0)
        return "Check that the GPU is visible to this user or container, and that its driver is "
               "current.";
    if (loader->faults)
        return "Repair or reinstall the OpenCL driver, and check that the GPU is visible to this "
               "user or container.";
    return "Install the OpenCL driver for your GPU (on Debian: nvidia-opencl-icd, "
           "intel-opencl-icd or mesa-opencl-icd), or give the container access to it.";
}

static const char *explain(clatch_loader *loader, const char *named_library)
{
    const char *missing = "OpenCL library";
    if (loader->seen_platforms.count > 0)
        missing = "usable OpenCL device";
    else if (loader->has_library)
        missing = "OpenCL platform";
    const char *faults = loader->faults ? findings_format(loader, " (%s)", loader->faults) : "";
    return findings_format(loader, "No %s was found%s. %s", missing, faults,
                           advice(loader, named_library));
}

/* NULL if neither the options nor the environment name one. */
static const char *named_library(clatch_loader *loader, const clatch_loader_options *options)
{
    const struct typed_text name =
        typed_option(options ? options->library : NULL, "CLATCH_OPENCL_LIBRARY");
    return name.length ? findings_keep(loader, strndup(name.start, name.length)) : NULL;
}

static void search(clatch_loader *loader, const clatch_loader_options *options)
{
    const char *library = named_library(loader, options);
    if (loader->out_of_memory)
        return;
    pthread_mutex_lock(&search_lock);
    if ((!library || strstr(library, "libOpenCL.so")) && library_must_be_kept_apart())
        open_drivers_before_system_loader(loader);
    if (library)
        library_examine(loader, LIBRARY_NAMED, library, library);
    else
        search_machine(loader);
    pthread_mutex_unlock(&search_lock);
    if (loader->platforms.count == 0)
        loader->reason = explain(loader, library);
}

clatch_status clatch_loader_open(const clatch_loader_options *options, clatch_loader **loader)
{
    if (!loader)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "clatch_loader_open: loader is NULL");
    if (options && options->size < sizeof *options)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "clatch_loader_open: options->size is %zu; start from "
                    "CLATCH_LOADER_OPTIONS_INIT",
                    options->size);
    clatch_loader *result = calloc(1, sizeof *result);
    if (!result)
        return FAIL_NO_HOST_MEMORY();
    search(result, options);
    if (result->out_of_memory) {
        clatch_loader_close(result);
        return FAIL_NO_HOST_MEMORY();
    }
    *loader = result;
    return CLATCH_OK;
}
