#include "faults/rig.h"

#include "support/suite.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct wrapper *driver;

void require_pocl(void)
{
    int status = -1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!dlopen("libpocl.so.2", RTLD_LAZY));
    if (waitpid(child, &status, 0) != child || status != 0)
        skip_or_fail("the fake driver wraps PoCL, which is missing (Debian: pocl-opencl-icd)");
}

void driver_load(const char *pose)
{
    setenv("FAKE_OPENCL", pose, true);
    setenv("CLATCH_OPENCL_LIBRARY", WRAPPER_LIBRARY, true);
    void *library = dlopen(WRAPPER_LIBRARY, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    driver = dlsym(library, "wrapper");
}

clatch_context_options rig_options(const char *device)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = device;
    options.cache_dir = scratch_path("cache");
    options.strict = true;
    options.cpu_threads = 2;
    options.probe_seconds = -1;
    return options;
}

clatch_status rig_open(struct rig *rig, clatch_context_options options)
{
    *rig = (struct rig){.options = options};
    TRY(clatch_context_create(&options, &rig->context));
    rig->device = clatch_context_default_device(rig->context);
    return clatch_stream_create(rig->device, &rig->stream);
}

void rig_release_kept(struct rig *rig)
{
    for (; rig->kept_count > 0; rig->kept_count--)
        if (rig_last(rig))
            rig->kept[rig->kept_count - 1].release(rig_last(rig));
    rig->seed++;
}

void rig_close(struct rig *rig)
{
    rig_release_kept(rig);
    clatch_stream_release(rig->stream);
    clatch_context_release(rig->context);
}

void **rig_keep(struct rig *rig, void (*release)(void *))
{
    if (rig->kept_count == COUNT_OF(rig->kept))
        ck_abort_msg("the rig is full");
    rig->kept[rig->kept_count].object = NULL;
    rig->kept[rig->kept_count].release = release;
    return &rig->kept[rig->kept_count++].object;
}

void *rig_last(const struct rig *rig)
{
    return rig->kept[rig->kept_count - 1].object;
}

float rig_value(const struct rig *rig, int64_t index)
{
    return (float)((index * 7 + rig->seed) % 23 - 11);
}

static clatch_status make(struct rig *rig, clatch_stream *stream, int64_t rows, int64_t columns,
                          bool is_input, clatch_tensor **tensor)
{
    TRY(clatch_tensor_create(clatch_stream_device(stream), CLATCH_F32, 2,
                             (int64_t[]){rows, columns}, KEPT(rig, tensor)));
    *tensor = rig_last(rig);
    const size_t bytes = clatch_tensor_byte_count(*tensor);
    float *values = malloc(bytes);
    for (int64_t i = 0; values && i < rows * columns; i++)
        values[i] = is_input ? rig_value(rig, i) : NAN;
    const clatch_status status = clatch_tensor_write(stream, *tensor, values, bytes);
    free(values);
    return status;
}

clatch_status rig_input(struct rig *rig, clatch_stream *stream, int64_t rows, int64_t columns,
                        clatch_tensor **tensor)
{
    return make(rig, stream, rows, columns, true, tensor);
}

clatch_status rig_output(struct rig *rig, clatch_stream *stream, int64_t rows, int64_t columns,
                         clatch_tensor **tensor)
{
    return make(rig, stream, rows, columns, false, tensor);
}

clatch_status rig_check(const struct rig *rig, clatch_stream *stream, const clatch_tensor *tensor,
                        double factor)
{
    const size_t bytes = clatch_tensor_byte_count(tensor);
    float *values = calloc(1, bytes);
    const clatch_status status = clatch_tensor_read(stream, tensor, values, bytes);
    for (size_t i = 0; values && status == CLATCH_OK && i < bytes / sizeof *values; i++)
        if (values[i] != factor * rig_value(rig, (int64_t)i))
            ck_abort_msg("element %zu is %g, not %g", i, values[i],
                         factor * rig_value(rig, (int64_t)i));
    free(values);
    return status;
}
