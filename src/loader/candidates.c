#include "loader/candidates.h"

#include "base/numbers.h"
#include "base/os/environment.h"
#include "base/os/files.h"
#include "base/typed_text.h"

#include <errno.h>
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

/* The strings must last as long as the loader. */
static void candidates_add(clatch_loader *loader, struct candidate candidate)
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

/* The ICD loaders take their variables as they are, spaces included, and so does this file. */
static const char *variable(const char *name)
{
    const char *value = environment_get(name);
    return value && *value ? value : NULL;
}

static bool is_icd_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".icd") == 0;
}

/* An .icd file holds one line, the name of a library. */
static clatch_status read_icd_file(const char *path, char line[PATH_BYTES], const char **library)
{
    const int64_t length = file_read_start(path, line, PATH_BYTES - 1);
    if (length < 0)
        return FAIL(CLATCH_ERROR_IO, "it cannot be read: %s", strerror(errno));
    line[length] = '\0';
    /* In UTF-16, the first letter already has a NUL. */
    if (length > 4 && strlen(line) < 4)
        return FAIL(CLATCH_ERROR_IO, "it is not UTF-8 text; save it as that");
    line += byte_order_mark_length(line);
    line += strspn(line, " \t\r\n");
    size_t end = strcspn(line, "\r\n");
    while (end > 0 && strchr(" \t", line[end - 1]))
        end--;
    line[end] = '\0';
    *library = line;
    return end ? CLATCH_OK : FAIL(CLATCH_ERROR_IO, "it names no library");
}

static void add_driver(clatch_loader *loader, const char *name, const char *source)
{
    candidates_add(loader, (struct candidate){
                               .role = LIBRARY_REGISTERED_DRIVER,
                               .name = findings_format(loader, "%s", name),
                               .subject = findings_format(loader, "%s (from %s)", name, source),
                           });
}

static void add_barren_place(clatch_loader *loader, const char *path, const char *objection,
                             enum verdict verdict)
{
    candidates_add(loader, (struct candidate){LIBRARY_REGISTERED_DRIVER, NULL,
                                              findings_format(loader, "%s", path),
                                              findings_format(loader, "%s", objection), verdict});
}

static void list_icd_file(clatch_loader *loader, const char *path)
{
    char line[PATH_BYTES];
    const char *library = NULL;
    if (read_icd_file(path, line, &library) == CLATCH_OK)
        add_driver(loader, library, path);
    else
        add_barren_place(loader, path, error_message(), VERDICT_FAULT);
}

static void list_entry(void *loader, const char *path)
{
    if (is_icd_name(path))
        list_icd_file(loader, path);
}

static void list_folder(clatch_loader *loader, const char *folder)
{
    const size_t count = loader->candidates.count;
    if (!folder_list(folder, list_entry, loader) && errno != ENOENT) {
        loader->out_of_memory |= errno == ENOMEM;
        add_barren_place(loader, folder,
                         findings_format(loader, "it cannot be read: %s", strerror(errno)),
                         VERDICT_FAULT);
    } else if (loader->candidates.count == count) {
        add_barren_place(loader, folder, "no driver is registered here", VERDICT_ABSENT);
    }
}

/* The value is a folder, an .icd file (by itself, one in the usual folder) or a library. */
static void list_selection(clatch_loader *loader, const char *selection)
{
    struct file_facts facts;
    if (file_examine(selection, &facts) && facts.is_folder) {
        list_folder(loader, selection);
    } else if (is_icd_name(selection)) {
        const char *path = findings_format(loader, "%s/%s", registry_folder(), selection);
        const bool is_in_folder = !strchr(selection, '/') && file_examine(path, &facts);
        list_icd_file(loader, is_in_folder ? path : selection);
    } else {
        add_driver(loader, selection, "OCL_ICD_VENDORS");
    }
}

const char *registry_selection(void)
{
    return variable("OCL_ICD_VENDORS");
}

const char *registry_folder(void)
{
    const char *folder = variable("OPENCL_VENDOR_PATH");
    return folder ? folder : "/etc/OpenCL/vendors";
}

void registry_list(clatch_loader *loader)
{
    const char *file_names = variable("OCL_ICD_FILENAMES");
    for (char *rest = file_names ? findings_keep(loader, strdup(file_names)) : NULL; rest;) {
        const char *name = cut_word(&rest, ':');
        if (*name)
            add_driver(loader, name, "OCL_ICD_FILENAMES");
    }
    if (registry_selection())
        list_selection(loader, registry_selection());
    else
        list_folder(loader, registry_folder());
}

bool candidate_is_pocl(const struct candidate *candidate)
{
    return candidate->name && strstr(candidate->name, "libpocl.so");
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
    size_t pocl_count = 0;
    for (size_t i = 0; candidate_at(loader, i); i++)
        pocl_count += candidate_is_pocl(candidate_at(loader, i));
    if (pocl_count > 1)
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
