#include "rivals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ROUNDS = 9
};

void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

void require_ok(clatch_status status)
{
    require(status == CLATCH_OK, clatch_last_error());
}

struct rivals rivals_open(void)
{
    struct rivals rivals = {0};
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = getenv("CLATCH_DEVICE") ? NULL : "opencl";
    options.strict = 1;
    clatch_context *context;
    require_ok(clatch_context_create(&options, &context));
    rivals.device = clatch_context_default_device(context);
    require_ok(clatch_stream_create(rivals.device, &rivals.stream));
    const char *wanted = clatch_device_get_info(rivals.device)->name;

    clatch_loader *loader;
    require(clatch_loader_create(NULL, &loader) == CLATCH_OK, "the search for drivers");
    for (size_t i = 0; i < clatch_loader_platform_count(loader); i++) {
        const clatch_cl_platform *platform = clatch_loader_platform(loader, i);
        for (size_t j = 0; j < platform->device_count && !rivals.cl; j++) {
            char name[256] = "";
            platform->api->clGetDeviceInfo(platform->devices[j], CL_DEVICE_NAME, sizeof name, name,
                                           NULL);
            rivals.cl = strstr(name, wanted) ? platform->api : NULL;
            rivals.cl_device = platform->devices[j];
        }
    }
    require(rivals.cl, "finding the same device through the loader");
    rivals.cl_context = rivals.cl->clCreateContext(NULL, 1, &rivals.cl_device, NULL, NULL, NULL);
    rivals.cl_queue = rivals.cl->clCreateCommandQueue(rivals.cl_context, rivals.cl_device, 0, NULL);
    require(rivals.cl_queue, "clCreateCommandQueue");
    puts(wanted);
    return rivals;
}

float *random_floats(size_t count)
{
    static unsigned short seed[3] = {1, 2, 3};
    float *values = malloc(count * sizeof *values);
    require(values, "malloc");
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * erand48(seed) - 1);
    return values;
}

cl_mem plain_buffer(const struct rivals *rivals, float *values, size_t count)
{
    cl_mem buffer = rivals->cl->clCreateBuffer(rivals->cl_context, CL_MEM_COPY_HOST_PTR,
                                               count * sizeof *values, values, NULL);
    require(buffer, "clCreateBuffer");
    return buffer;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(const struct rivals *rivals, work_fn *ours, work_fn *theirs, void *state, int count,
          bool host_only, double seconds[2])
{
    /* Round 0 warms up. */
    double times[2][1 + ROUNDS];
    for (int round = 0; round <= ROUNDS; round++)
        for (int side = 0; side < 2; side++) {
            const double start = now();
            for (int i = 0; i < count; i++)
                (side ? theirs : ours)(rivals, state);
            const double enqueued = now();
            if (side)
                require(rivals->cl->clFinish(rivals->cl_queue) == CL_SUCCESS, "clFinish");
            else
                require_ok(clatch_stream_synchronize(rivals->stream));
            times[side][round] = ((host_only ? enqueued : now()) - start) / count;
        }
    for (int side = 0; side < 2; side++) {
        qsort(times[side] + 1, ROUNDS, sizeof(double), by_value);
        seconds[side] = times[side][1 + ROUNDS / 2];
    }
}
