#include "opencl/targets/race.h"

#include "opencl/runtime/disk_cache.h"
#include "opencl/targets/targets.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The task starts this much smaller, and grows only on a device that is fast enough. */
    FIRST_SHRINK = 16,
    GROWTH = 4,
    /* Of the weights that a product of few rows takes in turn. */
    ROTATED_BYTES = 64 << 20,
};

/* A shorter run says more about the launch than about the kernel. */
#define LONG_ENOUGH_SECONDS 5e-4

static struct trial_shape shrunk(struct trial_shape shape, int64_t factor)
{
    const int64_t longer = shape.m > shape.n ? shape.m : shape.n;
    shape.m /= shape.m == longer ? factor : 1;
    shape.n /= shape.n == longer ? factor : 1;
    return shape;
}

/* The contender runs before and after the others, since a device's clock may still be rising. */
static clatch_status compare(struct trial *trial, const struct forced *contender, double seconds,
                             double *gain)
{
    double best = INFINITY, again;
    for (enum tier tier = contender->tested->tier; tier != TIER_PORTABLE;) {
        tier = tiers[tier].base;
        const struct forced below = {.tiers = tier_with_bases(tier), .problem = PROBLEM_COUNT};
        double theirs;
        if (trial_time(trial, &below, &theirs) == CLATCH_OK)
            best = fmin(best, theirs);
    }
    if (isinf(best))
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "no tier below can run it: %s", error_message());
    TRY(trial_time(trial, contender, &again));
    *gain = best / fmin(seconds, again);
    return CLATCH_OK;
}

static clatch_status measure(clatch_backend_device *device, const struct trial_shape *whole,
                             const struct forced *contender, double *gain)
{
    for (int64_t factor = FIRST_SHRINK;; factor /= GROWTH) {
        const struct trial_shape shape = shrunk(*whole, factor);
        struct trial *trial;
        double seconds;
        TRY(trial_create(device, &shape, ROTATED_BYTES, &trial));
        clatch_status status = trial_time(trial, contender, &seconds);
        const bool is_final = status != CLATCH_OK || factor == 1 || seconds >= LONG_ENOUGH_SECONDS;
        if (status == CLATCH_OK && is_final)
            status = compare(trial, contender, seconds, gain);
        trial_release(trial);
        if (is_final)
            return status;
    }
}

struct subject {
    char text[128];
};

static struct subject subject_of(const char *contender)
{
    struct subject subject;
    snprintf(subject.text, sizeof subject.text, "the trial of %s, among kernels %016" PRIx64,
             contender, hash_of_kernels());
    return subject;
}

bool recall_gain(const clatch_backend_device *device, const char *contender, double *gain)
{
    const struct subject subject = subject_of(contender);
    const char *const key[] = {device->text.identity, subject.text};
    unsigned char *kept = NULL;
    size_t size = 0;
    const bool is_known =
        disk_cache_load(device->config->cache_dir, key, 2, &kept, &size) && size == sizeof *gain;
    if (is_known)
        memcpy(gain, kept, size);
    free(kept);
    return is_known;
}

void remember_gain(const clatch_backend_device *device, const char *contender, double gain)
{
    const struct subject subject = subject_of(contender);
    const char *const key[] = {device->text.identity, subject.text};
    const char *folder = device->config->cache_dir;
    if (folder && disk_cache_store(folder, key, 2, (unsigned char *)&gain, sizeof gain))
        device_log(device, CLATCH_LOG_INFO, "%s was not cached: %s", subject.text, error_message());
}

clatch_status race(clatch_backend_device *device, const struct trial_shape *shape,
                   const struct forced *contender, double *gain)
{
    if (recall_gain(device, contender->tested->name, gain))
        return CLATCH_OK;
    TRY(measure(device, shape, contender, gain));
    remember_gain(device, contender->tested->name, *gain);
    return CLATCH_OK;
}
