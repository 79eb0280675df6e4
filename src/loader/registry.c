#include "loader/registry.h"

#include "base/os/environment.h"
#include "base/os/files.h"
#include "base/typed_text.h"
#include "loader/candidates.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

/* Its objection is the error message. */
static void add_barren_place(clatch_loader *loader, const char *path, enum verdict verdict)
{
    candidates_add(loader, (struct candidate){
                               LIBRARY_REGISTERED_DRIVER, NULL, findings_format(loader, "%s", path),
                               findings_format(loader, "%s", error_message()), verdict});
}

static void list_icd_file(clatch_loader *loader, const char *path)
{
    char line[PATH_BYTES];
    const char *library = NULL;
    if (read_icd_file(path, line, &library) == CLATCH_OK)
        add_driver(loader, library, path);
    else
        add_barren_place(loader, path, VERDICT_FAULT);
}

struct listing {
    clatch_loader *loader;
    const char *folder;
};

static void list_entry(void *user_data, const char *name)
{
    const struct listing *listing = user_data;
    if (is_icd_name(name))
        list_icd_file(listing->loader,
                      findings_format(listing->loader, "%s/%s", listing->folder, name));
}

static void list_folder(clatch_loader *loader, const char *folder)
{
    const size_t count = loader->candidates.count;
    if (!folder_list(folder, list_entry, &(struct listing){loader, folder}) && errno != ENOENT) {
        loader->out_of_memory |= errno == ENOMEM;
        error_set("it cannot be read: %s", strerror(errno));
        add_barren_place(loader, folder, VERDICT_FAULT);
    } else if (loader->candidates.count == count) {
        error_set("no driver is registered here");
        add_barren_place(loader, folder, VERDICT_ABSENT);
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

static void list_file_names(clatch_loader *loader, const char *list)
{
    for (char *rest = findings_keep(loader, strdup(list)); rest;) {
        const char *name = cut_word(&rest, ':');
        if (*name)
            add_driver(loader, name, "OCL_ICD_FILENAMES");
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
    if (file_names)
        list_file_names(loader, file_names);
    if (registry_selection())
        list_selection(loader, registry_selection());
    else
        list_folder(loader, registry_folder());
}
