#include "opencl/guest.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* These run outside Check's tests too, so they report through the result. */
static struct guest_result failure(const char *message)
{
    struct guest_result result = {.status = CLATCH_ERROR_IO};
    snprintf(result.message, sizeof result.message, "%s", message);
    return result;
}

struct guest_result guest_run(struct guest_job job)
{
    void *guest = dlopen(TEST_LIBRARY_DIR "/test-guest.so", RTLD_NOW | RTLD_LOCAL);
    if (!guest)
        return failure(dlerror());
    const struct guest_result result = ((__typeof__(&guest_main))dlsym(guest, "guest_main"))(job);
    if (!job.leaks && dlclose(guest) != 0)
        return failure(dlerror());
    return result;
}

struct guest_result guest_run_in_child(struct guest_job job)
{
    struct guest_result *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return failure("mmap failed");
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        *shared = guest_run(job);
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    const bool is_clean = child > 0 && waitpid(child, &status, 0) == child && status == 0;
    const struct guest_result result =
        is_clean ? *shared : failure("the child did not exit cleanly");
    munmap(shared, sizeof *shared);
    return result;
}
