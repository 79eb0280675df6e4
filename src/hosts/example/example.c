/* A small host for Clatch. It links neither Clatch nor OpenCL, so it starts on any machine.
 *
 * It runs a transformer's feed-forward block on every device and checks each result:
 *
 *     n = rms_norm(x) * norm,    y = x + down swiglu(gate n, up n)
 *
 * Usage: clatch-example [PATH_OF_LIBCLATCH] */
#include "base/os/clocks.h"
#include "base/os/libraries.h"
#include "block.h"

#include <clatch/clatch.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The functions that this host calls, as pointers with the types that the headers declare. */
#define FUNCTIONS(X)                  \
    X(clatch_last_error)              \
    X(clatch_context_create)          \
    X(clatch_context_release)         \
    X(clatch_context_default_device)  \
    X(clatch_context_fallback_reason) \
    X(clatch_context_device_count)    \
    X(clatch_context_device)          \
    X(clatch_device_get_info)         \
    X(clatch_device_counter)          \
    X(clatch_stream_create)           \
    X(clatch_stream_synchronize)      \
    X(clatch_stream_release)          \
    X(clatch_tensor_create)           \
    X(clatch_tensor_write)            \
    X(clatch_tensor_read)             \
    X(clatch_tensor_release)          \
    X(clatch_copy)                    \
    X(clatch_rms_norm)                \
    X(clatch_gemm)                    \
    X(clatch_binary)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(DECLARE)
} api;

static void *require(void *pointer)
{
    if (!pointer) {
        fprintf(stderr, "clatch-example: %s\n", library_error());
        exit(EXIT_FAILURE);
    }
    return pointer;
}

static void load_clatch(const char *path)
{
    void *library = require(library_open(path, false));
#define RESOLVE(name) api.name = require(library_find(library, #name));
    FUNCTIONS(RESOLVE)
}

/* Clatch reports every failure as a status. What follows is the host's choice: this one stops. */
static void must(clatch_status status)
{
    if (status != CLATCH_OK) {
        fprintf(stderr, "clatch-example: %s\n", api.clatch_last_error());
        exit(EXIT_FAILURE);
    }
}

static clatch_tensor *matrix(clatch_device *device, clatch_dtype dtype, int rows, int columns)
{
    clatch_tensor *tensor;
    must(api.clatch_tensor_create(device, dtype, 2, (int64_t[]){rows, columns}, &tensor));
    return tensor;
}

/* Uploads floats, and casts them to `dtype` on the device. */
static clatch_tensor *upload(clatch_device *device, clatch_stream *stream, clatch_dtype dtype,
                             int rows, int columns, const void *floats)
{
    clatch_tensor *staged = matrix(device, CLATCH_F32, rows, columns);
    clatch_tensor *tensor = matrix(device, dtype, rows, columns);
    must(api.clatch_tensor_write(stream, staged, floats, sizeof(float) * rows * columns));
    must(api.clatch_copy(stream, tensor, staged));
    api.clatch_tensor_release(staged); /* Safe, although the copy may not have run yet. */
    return tensor;
}

enum {
    X,
    NORM,
    GATE,
    UP,
    DOWN,
    NORMED,
    GATED,
    RAISED,
    Y,
    TENSOR_COUNT
};

/* Each op takes its output first. The calls only enqueue work. */
static void feed_forward(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_gemm_options by_rows = CLATCH_GEMM_OPTIONS_INIT;
    by_rows.transpose_b = 1;
    must(api.clatch_rms_norm(stream, t[NORMED], t[X], t[NORM], EPSILON));
    must(api.clatch_gemm(stream, t[GATED], t[NORMED], t[GATE], &by_rows));
    must(api.clatch_gemm(stream, t[RAISED], t[NORMED], t[UP], &by_rows));
    must(api.clatch_binary(stream, CLATCH_OP_SWIGLU, t[GATED], t[GATED], t[RAISED]));
    must(api.clatch_gemm(stream, t[Y], t[GATED], t[DOWN], &by_rows));
    must(api.clatch_binary(stream, CLATCH_OP_ADD, t[Y], t[Y], t[X]));
}

static double milliseconds_for(int runs, clatch_stream *stream, clatch_tensor *const *tensors)
{
    const int64_t start = clock_nanoseconds();
    for (int i = 0; i < runs; i++)
        feed_forward(stream, tensors);
    must(api.clatch_stream_synchronize(stream));
    return (double)(clock_nanoseconds() - start) / 1e6;
}

/* Prints the device's row of the table, and returns whether its result is right. */
static bool run_on(clatch_device *device, const struct block *block)
{
    clatch_stream *stream;
    must(api.clatch_stream_create(device, &stream));
    clatch_tensor *tensors[TENSOR_COUNT] = {
        [X] = upload(device, stream, CLATCH_F32, TOKENS, WIDTH, block->x),
        [NORM] = upload(device, stream, CLATCH_F32, 1, WIDTH, block->norm),
        [GATE] = upload(device, stream, CLATCH_F16, HIDDEN, WIDTH, block->gate),
        [UP] = upload(device, stream, CLATCH_F16, HIDDEN, WIDTH, block->up),
        [DOWN] = upload(device, stream, CLATCH_F16, WIDTH, HIDDEN, block->down),
        [NORMED] = matrix(device, CLATCH_F32, TOKENS, WIDTH),
        [GATED] = matrix(device, CLATCH_F32, TOKENS, HIDDEN),
        [RAISED] = matrix(device, CLATCH_F32, TOKENS, HIDDEN),
        [Y] = matrix(device, CLATCH_F32, TOKENS, WIDTH),
    };
    const double first = milliseconds_for(1, stream, tensors);
    const double later = milliseconds_for(10, stream, tensors) / 10;
    static float y[TOKENS * WIDTH];
    must(api.clatch_tensor_read(stream, tensors[Y], y, sizeof y));
    for (int i = 0; i < TENSOR_COUNT; i++)
        api.clatch_tensor_release(tensors[i]);
    api.clatch_stream_release(stream);

    const clatch_device_info *info = api.clatch_device_get_info(device);
    const double error = block_error(block, y);
    const bool right = error < 1e-4;
    const bool fell_back = api.clatch_device_counter(device, CLATCH_COUNTER_FALLBACK_OPS) > 0;
    printf("%-9s  %7.1e  %-6s  %9.1f ms  %8.3f ms  %s%s\n", info->id, error, right ? "ok" : "WRONG",
           first, later, info->name, fell_back ? " (some ops fell back to the CPU)" : "");
    fflush(stdout);
    return right;
}

int main(int argc, char **argv)
{
    load_clatch(argc > 1 ? argv[1] : "libclatch" LIBRARY_SUFFIX);
    clatch_context *context;
    must(api.clatch_context_create(NULL, &context));

    static struct block block;
    block_init(&block);
    printf("A feed-forward block: %d tokens, width %d, hidden size %d, f16 weights.\n"
           "Errors are against float64. The first run includes compiling the kernels.\n\n",
           TOKENS, WIDTH, HIDDEN);
    printf("%-9s  %7s  %-6s  %12s  %11s  %s\n", "device", "error", "result", "first run",
           "later runs", "name");
    bool all_right = true;
    for (size_t i = 0; i < api.clatch_context_device_count(context); i++)
        all_right &= run_on(api.clatch_context_device(context, i), &block);

    const char *reason = api.clatch_context_fallback_reason(context);
    printf("\nThe default device is %s%s%s\n",
           api.clatch_device_get_info(api.clatch_context_default_device(context))->id,
           reason ? ": " : ".", reason ? reason : "");
    api.clatch_context_release(context);
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
