#include "core/context/system.h"

#include "base/error.h"
#include "base/os/threads.h"

#include <stdatomic.h>
#include <stdint.h>

bool opencl_lost_to_fork;

static _Atomic int64_t watch_count;

static void note_fork(void)
{
    opencl_lost_to_fork = watch_count > 0;
}

clatch_status watch_for_fork(void)
{
    /* Threads that race here register the handler twice, which does no harm. */
    static atomic_bool is_registered;
    if (!is_registered && !call_after_fork(note_fork))
        return FAIL_NO_HOST_MEMORY();
    is_registered = true;
    watch_count++;
    return CLATCH_OK;
}

void end_watch_for_fork(void)
{
    watch_count--;
}
