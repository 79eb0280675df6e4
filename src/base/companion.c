#include "base/companion.h"

#include "base/error.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char library_folder[PATH_MAX];

/* At load time, because the library's name may be relative to a working folder that changes. */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info library;
    const bool found =
        dladdr(library_folder, &library) && realpath(library.dli_fname, library_folder);
    *(found ? strrchr(library_folder, '/') : library_folder) = '\0';
}

/* They are in a folder of their own once installed, and beside the library in a build tree. */
clatch_status companion_find(const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"/clatch", ""};
    for (size_t index = 0; index < COUNT_OF(folders) && library_folder[0]; index++)
        if (snprintf(path, PATH_MAX, "%s%s/%s", library_folder, folders[index], name) < PATH_MAX &&
            access(path, F_OK) == 0)
            return CLATCH_OK;
    snprintf(path, PATH_MAX, "%s", name);
    return FAIL(CLATCH_ERROR_IO, "it is not in %s/clatch; install Clatch again", library_folder);
}
