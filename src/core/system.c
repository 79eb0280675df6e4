#include "core/system.h"

#include "base/error.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

bool opencl_lost_to_fork;

static char folder[PATH_MAX];

static void note_fork(void)
{
    opencl_lost_to_fork = true;
}

clatch_status watch_for_fork(void)
{
    /* Threads that race here register the handler twice, which does no harm. */
    static atomic_bool watching;
    if (!watching && pthread_atfork(NULL, NULL, note_fork) != 0)
        return FAIL_NO_HOST_MEMORY();
    watching = true;
    return CLATCH_OK;
}

/* At load time, because the library's name may be relative to a working folder that changes. */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info library;
    const bool found = dladdr(folder, &library) && realpath(library.dli_fname, folder);
    *(found ? strrchr(folder, '/') : folder) = '\0';
}

const char *library_folder(void)
{
    return folder;
}
