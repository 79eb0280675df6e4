#include "base/os/libraries.h"

#include "base/error.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

void *library_find(void *handle, const char *name)
{
    return dlsym(handle, name);
}

const char *library_error(void)
{
    return dlerror();
}

void *library_if_loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

bool library_name_is_relative(const char *name)
{
    return name[0] != '/' && strchr(name, '/');
}

static const char *without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *library_name_at(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) && library.dli_fname ? without_folder(library.dli_fname) : "";
}

struct listing {
    path_fn *visit;
    void *user_data;
};

static int list_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    const struct listing *listing = argument;
    if (library->dlpi_name && strchr(library->dlpi_name, '/'))
        listing->visit(listing->user_data, library->dlpi_name);
    return 0;
}

void library_list_loaded(path_fn *visit, void *user_data)
{
    dl_iterate_phdr(list_library, &(struct listing){visit, user_data});
}

struct library_search {
    const char *prefix;
    int libraries_to_skip;
    const char *path;
};

static int match_library(struct dl_phdr_info *library, size_t size, void *user_data)
{
    (void)size;
    struct library_search *search = user_data;
    const char *name = library->dlpi_name ? without_folder(library->dlpi_name) : "";
    search->path = library->dlpi_name;
    return strncmp(name, search->prefix, strlen(search->prefix)) == 0 &&
           search->libraries_to_skip-- == 0;
}

void *loaded_function(const char *prefix, const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    for (int index = 0; !function; index++) {
        struct library_search search = {prefix, index, NULL};
        if (!dl_iterate_phdr(match_library, &search))
            break;
        void *library = library_if_loaded(search.path);
        if (library) {
            function = dlsym(library, name);
            dlclose(library);
        }
    }
    return function;
}

void *function_for_caller(const void *caller, const char *name)
{
    Dl_info place, program;
    /* The program's own search would begin with this library. */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const bool is_library = dladdr((void *)getauxval(AT_PHDR), &program) &&
                            dladdr(caller, &place) && place.dli_fbase != program.dli_fbase;
    void *library = is_library ? library_if_loaded(place.dli_fname) : NULL;
    void *function = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return function ? function : dlsym(RTLD_NEXT, name);
}

static void find_folder_of(const void *address, char folder[PATH_BYTES])
{
    Dl_info library;
    const bool found = dladdr(address, &library) && realpath(library.dli_fname, folder);
    *(found ? strrchr(folder, '/') : folder) = '\0';
}

static char library_folder[PATH_BYTES];

/* At load time, because the library's name may be relative to a working folder that changes. */
__attribute__((constructor)) static void find_library_folder(void)
{
    find_folder_of(library_folder, library_folder);
}

/* They are in a folder of their own once installed, and beside the library in a build tree. */
static clatch_status find_in(const char *folder, const char *name, char path[PATH_BYTES])
{
    static const char *const below[] = {"/clatch", ""};
    for (size_t index = 0; index < COUNT_OF(below) && folder[0]; index++)
        if (snprintf(path, PATH_BYTES, "%s%s/%s", folder, below[index], name) < PATH_BYTES &&
            access(path, F_OK) == 0)
            return CLATCH_OK;
    snprintf(path, PATH_BYTES, "%s", name);
    return FAIL(CLATCH_ERROR_IO, "it is not in %s/clatch; install Clatch again", folder);
}

clatch_status companion_find(const char *name, char path[PATH_BYTES])
{
    return find_in(library_folder, name, path);
}

clatch_status companion_find_beside(const void *address, const char *name, char path[PATH_BYTES])
{
    char folder[PATH_BYTES];
    find_folder_of(address, folder);
    return find_in(folder, name, path);
}
