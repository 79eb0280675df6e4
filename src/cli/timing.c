#include "base/error.h"
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "cli/job.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROUNDS = 7,
    /* For calls so slow that the clock's noise does not matter. */
    FEW_ROUNDS = 3,
};

static const double round_seconds = 0.02, slow_call_seconds = 0.15;

size_t copies_past_cache(const struct workload *workload, const clatch_device *device)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    /* Drivers often report a GPU's first-level cache, or nothing. */
    const double at_least = (info->type == CLATCH_DEVICE_CPU ? 64 : 256) * 0x1p20;
    const double wanted = fmax(2 * (double)info->cache_bytes, at_least);
    const double bytes = workload_bytes(workload), room = (double)info->memory_bytes / 4;
    return (size_t)fmax(1, fmin(ceil(wanted / bytes), floor(room / bytes)));
}

struct rotation {
    const struct job *jobs;
    size_t count, next;
};

static clatch_status time_round(struct rotation *rotation, size_t calls, double *seconds)
{
    const int64_t start = clock_nanoseconds();
    for (size_t i = 0; i < calls; i++)
        TRY(job_run(&rotation->jobs[rotation->next++ % rotation->count]));
    TRY(clatch_stream_synchronize(rotation->jobs->stream));
    *seconds = 1e-9 * (double)(clock_nanoseconds() - start);
    return CLATCH_OK;
}

clatch_status time_jobs(const struct job *jobs, size_t count, struct timing *timing)
{
    struct rotation rotation = {jobs, count, 0};
    size_t calls = 1;
    double seconds, times[ROUNDS];
    /* The first call builds the kernels. Finding the length of a round then warms the device. */
    TRY(time_round(&rotation, calls, &seconds));
    for (;; calls *= 2) {
        TRY(time_round(&rotation, calls, &seconds));
        if (seconds >= round_seconds)
            break;
    }
    const size_t rounds = seconds > slow_call_seconds && calls == 1 ? FEW_ROUNDS : ROUNDS;
    for (size_t i = 0; i < rounds; i++) {
        TRY(time_round(&rotation, calls, &seconds));
        times[i] = seconds / (double)calls;
    }
    qsort(times, rounds, sizeof *times, compare_doubles);
    *timing = (struct timing){times[rounds / 2], times[0], times[rounds - 1], rounds, calls, count};
    return CLATCH_OK;
}
