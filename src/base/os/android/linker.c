/* What libraries.h needs of bionic's dynamic linker, beyond POSIX. */
#include "base/os/environment.h"
#include "base/os/libraries.h"

#include <dlfcn.h>
#include <string.h>

/* There is no RTLD_DEEPBIND. A vendor's library gets a namespace of its own instead. */
bool library_must_be_kept_apart(void)
{
    return false;
}

void *library_open(const char *name, bool keep_apart)
{
    (void)keep_apart;
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

/* This linker does not say which library a handle stands for, so those that it needs count too. */
bool library_has_own_export(void *handle, const char *name)
{
    return dlsym(handle, name) != NULL;
}

/* When only a dependency is missing, the message has the dependency's name. */
bool library_is_not_installed(const char *message, const char *name)
{
    char missing[PATH_BYTES];
    snprintf(missing, sizeof missing, "library \"%s\" not found", name);
    return strstr(message, missing) != NULL;
}

static void list_in(const char *folders, const char *name, path_fn *visit, void *user_data)
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        char path[PATH_BYTES];
        length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, name);
        visit(user_data, path);
    }
}

void library_list_places(const char *name, path_fn *visit, void *user_data)
{
    if (strchr(name, '/')) {
        visit(user_data, name);
        return;
    }
    list_in(environment_get("LD_LIBRARY_PATH"), name, visit, user_data);
    list_in("/system/lib64:/odm/lib64:/vendor/lib64", name, visit, user_data);
}
