/* What libraries.h needs of glibc's dynamic linker, beyond POSIX. */
#include "base/os/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

void *library_open(const char *name, bool keep_apart)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | (keep_apart ? RTLD_DEEPBIND : 0));
}

bool library_has_own_export(void *handle, const char *name)
{
    struct link_map *library = NULL;
    void *owner = NULL;
    Dl_info unused;
    const void *address = dlsym(handle, name);
    return address && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 &&
           dladdr1(address, &unused, &owner, RTLD_DL_LINKMAP) && owner == library;
}

/* When only a dependency is missing, the message begins with the dependency's name. */
bool library_is_not_installed(const char *message, const char *name)
{
    char buffer[256];
    return strncmp(message, name, strlen(name)) == 0 &&
           strstr(message, strerror_r(ENOENT, buffer, sizeof buffer));
}

/* A driver that is kept apart also misses a replacement for malloc, such as a sanitiser's, and
 * would then free memory to the wrong heap. */
bool library_must_be_kept_apart(void)
{
    if (!dlsym(RTLD_DEFAULT, "LLVMContextCreate"))
        return false;
    void *libc = library_if_loaded(LIBC_SO);
    return libc && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc");
}

void library_list_places(const char *name, path_fn *visit, void *user_data)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    visit(user_data, "/etc/ld.so.cache");
    if (strchr(name, '/') || dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
        visit(user_data, name);
        return;
    }
    Dl_serinfo *search = malloc(sizes.dls_size);
    if (!search)
        return;
    *search = sizes;
    if (dlinfo(self, RTLD_DI_SERINFO, search) == 0)
        for (const Dl_serpath *folder = search->dls_serpath;
             folder < search->dls_serpath + search->dls_cnt; folder++) {
            char path[PATH_BYTES];
            snprintf(path, sizeof path, "%s/%s", folder->dls_name, name);
            visit(user_data, path);
        }
    free(search);
}
