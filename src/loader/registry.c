#include "loader/registry.h"

#include "base/typed_text.h"
#include "loader/candidates.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The ICD loaders take their variables as they are, spaces included, and so does this file. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static bool is_icd_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".icd") == 0;
}

static int is_icd_entry(const struct dirent *entry)
{
    return is_icd_name(entry->d_name);
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* An .icd file holds one line, the name of a library. */
static clatch_status read_icd_file(const char *path, char line[PATH_MAX], const char **library)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t length = file < 0 ? -1 : read(file, line, PATH_MAX - 1);
    if (length < 0)
        error_set("it cannot be read: %m");
    if (file >= 0)
        close(file);
    if (length < 0)
        return CLATCH_ERROR_IO;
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
    char line[PATH_MAX];
    const char *library = NULL;
    if (read_icd_file(path, line, &library) == CLATCH_OK)
        add_driver(loader, library, path);
    else
        add_barren_place(loader, path, VERDICT_FAULT);
}

static void list_folder(clatch_loader *loader, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_icd_entry, compare_names);
    if (count == 0 || (count < 0 && errno == ENOENT)) {
        error_set("no driver is registered here");
        add_barren_place(loader, folder, VERDICT_ABSENT);
    } else if (count < 0) {
        loader->out_of_memory |= errno == ENOMEM;
        error_set("it cannot be read: %m");
        add_barren_place(loader, folder, VERDICT_FAULT);
    }
    for (int i = 0; i < count; i++) {
        list_icd_file(loader, findings_format(loader, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

/* The value is a folder, an .icd file (by itself, one in the usual folder) or a library. */
static void list_selection(clatch_loader *loader, const char *selection)
{
    struct stat status;
    if (stat(selection, &status) == 0 && S_ISDIR(status.st_mode)) {
        list_folder(loader, selection);
    } else if (is_icd_name(selection)) {
        const char *path = findings_format(loader, "%s/%s", registry_folder(), selection);
        const bool is_in_folder = !strchr(selection, '/') && access(path, F_OK) == 0;
        list_icd_file(loader, is_in_folder ? path : selection);
    } else {
        add_driver(loader, selection, "OCL_ICD_VENDORS");
    }
}

static void list_file_names(clatch_loader *loader, const char *list)
{
    for (char *rest = findings_keep(loader, strdup(list)); rest;) {
        const char *name = strsep(&rest, ":");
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
