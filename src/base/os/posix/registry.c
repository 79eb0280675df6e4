/* Drivers are registered by .icd files. */
#include "base/error.h"
#include "base/os/drivers.h"
#include "base/os/environment.h"
#include "base/os/files.h"
#include "base/typed_text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct visitor {
    registration_fn *visit;
    void *user_data;
};

/* The ICD loaders take their variables as they are, spaces included. */
static const char *variable(const char *name)
{
    const char *value = environment_get(name);
    return value && *value ? value : NULL;
}

const char *registry_selection(void)
{
    return variable("OCL_ICD_VENDORS");
}

static const char *usual_folder(void)
{
    const char *folder = variable("OPENCL_VENDOR_PATH");
    return folder ? folder : "/etc/OpenCL/vendors";
}

uint64_t registry_stamp(void)
{
    struct file_facts facts;
    file_examine(registry_selection() ? registry_selection() : usual_folder(), &facts);
    return facts.stamp;
}

/* It does not wait for a pipe. */
static int64_t read_start(const char *path, char *bytes, size_t room)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return -1;
    const ssize_t length = read(file, bytes, room);
    close(file);
    return length;
}

static bool is_icd_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".icd") == 0;
}

/* An .icd file holds one line, the name of a library. */
static clatch_status read_icd_file(const char *path, char line[PATH_BYTES], const char **library)
{
    const int64_t length = read_start(path, line, PATH_BYTES - 1);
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

static void list_icd_file(struct visitor visitor, const char *path)
{
    char line[PATH_BYTES];
    struct registration registration = {.place = path};
    if (read_icd_file(path, line, &registration.library) != CLATCH_OK)
        registration = (struct registration){path, NULL, error_message()};
    visitor.visit(visitor.user_data, registration);
}

static int is_icd_entry(const struct dirent *entry)
{
    return is_icd_name(entry->d_name);
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool list_folder(struct visitor visitor, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_icd_entry, compare_names);
    if (count < 0 && errno == ENOMEM)
        return false;
    const bool is_fault = count < 0 && errno != ENOENT;
    if (count <= 0)
        visitor.visit(
            visitor.user_data,
            (struct registration){
                folder, NULL, is_fault ? MESSAGE("it cannot be read: %s", strerror(errno)) : NULL});
    for (int i = 0; i < count; i++) {
        char path[PATH_BYTES + sizeof entries[i]->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        list_icd_file(visitor, path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

/* A selection is a folder, an .icd file (by itself, one in the usual folder) or a library. */
bool registry_visit(registration_fn *visit, void *user_data)
{
    const struct visitor visitor = {visit, user_data};
    const char *selection = registry_selection();
    struct file_facts facts;
    if (!selection || (file_examine(selection, &facts) && facts.is_folder))
        return list_folder(visitor, selection ? selection : usual_folder());
    if (is_icd_name(selection)) {
        char path[PATH_BYTES];
        snprintf(path, sizeof path, "%s/%s", usual_folder(), selection);
        const bool is_in_folder = !strchr(selection, '/') && file_examine(path, &facts);
        list_icd_file(visitor, is_in_folder ? path : selection);
    } else {
        visit(user_data, (struct registration){"OCL_ICD_VENDORS", selection, NULL});
    }
    return true;
}
