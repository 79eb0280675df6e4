#include "opencl/guest.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

enum {
    LENGTH = 37
};

/* Static, so that a leak checker can tell the objects of a job that leaks from lost ones. */
static clatch_context *context;
static clatch_stream *stream;
static clatch_tensor *a, *b, *sum;

static clatch_status make_ramp(float step, clatch_tensor **tensor)
{
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = step * (float)(i + 1);
    TRY(clatch_tensor_create(clatch_stream_device(stream), CLATCH_F32, 1, &(int64_t){LENGTH},
                             tensor));
    return clatch_tensor_write(stream, *tensor, values, sizeof values);
}

static clatch_status add(const struct guest_job *job, struct guest_result *result)
{
    float sums[LENGTH];
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = job->device;
    options.cache_dir = job->cache_dir;
    options.strict = job->is_strict;
    TRY(clatch_context_create(&options, &context));
    clatch_device *device = clatch_context_default_device(context);
    TRY(clatch_stream_create(device, &stream));
    TRY(make_ramp(2, &a));
    TRY(make_ramp(0.5F, &b));
    TRY(make_ramp(-1, &sum));
    TRY(clatch_binary(stream, CLATCH_OP_ADD, sum, a, b));
    TRY(clatch_tensor_read(stream, sum, sums, sizeof sums));

    result->is_right = true;
    for (int i = 0; i < LENGTH; i++)
        result->is_right &= sums[i] == 2.5 * (i + 1);
    result->ran_on_opencl = strcmp(clatch_device_get_info(device)->backend, "opencl") == 0;
    result->programs_built = clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_BUILT);
    result->programs_loaded = clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_LOADED);
    return job->leaks ? clatch_binary(stream, CLATCH_OP_ADD, sum, a, b) : CLATCH_OK;
}

struct guest_result guest_main(struct guest_job job)
{
    struct guest_result result = {0};
    context = NULL;
    stream = NULL;
    a = b = sum = NULL;
    result.status = add(&job, &result);
    const char *message =
        result.status == CLATCH_OK ? clatch_context_fallback_reason(context) : clatch_last_error();
    snprintf(result.message, sizeof result.message, "%s", message ? message : "");
    if (job.leaks)
        return result;
    clatch_context_release(context);
    clatch_stream_release(stream);
    clatch_tensor_release(a);
    clatch_tensor_release(b);
    clatch_tensor_release(sum);
    return result;
}
