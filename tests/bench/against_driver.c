/* The host's cost of an op beside a bare launch, and an upload beside a plain write. */
#include "rivals.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SMALL = 1024,
    LARGE = 64 << 20,
};

struct state {
    clatch_tensor *tensors[3];
    cl_kernel kernel;
    cl_mem buffer;
    float *host;
};

static void add_with_clatch(const struct rivals *rivals, void *argument)
{
    clatch_tensor **tensors = ((struct state *)argument)->tensors;
    require_ok(clatch_binary(rivals->stream, CLATCH_OP_ADD, tensors[0], tensors[1], tensors[2]));
}

static void add_bare(const struct rivals *rivals, void *argument)
{
    const size_t items = SMALL;
    require(!rivals->cl->clEnqueueNDRangeKernel(rivals->cl_queue,
                                                ((struct state *)argument)->kernel, 1, NULL, &items,
                                                NULL, 0, NULL, NULL),
            "clEnqueueNDRangeKernel");
}

static void require_contents(const struct rivals *rivals, const clatch_tensor *tensor,
                             const float *values, float factor, size_t count)
{
    float *read = random_floats(count);
    require_ok(clatch_tensor_read(rivals->stream, tensor, read, count * sizeof *read));
    for (size_t i = 0; i < count; i++)
        require(read[i] == factor * values[i], "the result is right");
    free(read);
}

static void measure_launch(const struct rivals *rivals)
{
    const char *source =
        "__kernel void add(__global float *c, __global float *a, __global float *b)"
        "{ size_t i = get_global_id(0); c[i] = a[i] + b[i]; }";
    const clatch_cl_api *cl = rivals->cl;
    cl_program program = cl->clCreateProgramWithSource(rivals->cl_context, 1, &source, NULL, NULL);
    require(!cl->clBuildProgram(program, 0, NULL, "", NULL, NULL), "clBuildProgram");
    struct state state = {.kernel = cl->clCreateKernel(program, "add", NULL),
                          .host = random_floats(SMALL)};
    for (cl_uint i = 0; i < 3; i++) {
        cl_mem buffer = plain_buffer(rivals, state.host, SMALL);
        require(!cl->clSetKernelArg(state.kernel, i, sizeof(cl_mem), &buffer), "clSetKernelArg");
        require_ok(clatch_tensor_create(rivals->device, CLATCH_F32, 1, (int64_t[]){SMALL},
                                        &state.tensors[i]));
        require_ok(clatch_tensor_write(rivals->stream, state.tensors[i], state.host,
                                       SMALL * sizeof(float)));
    }
    for (int finished = 0; finished < 2; finished++) {
        double seconds[2];
        race(rivals, add_with_clatch, add_bare, &state, 500, !finished, seconds);
        printf("small add, %s: Clatch %.2f us, bare launch %.2f us\n",
               finished ? "until done" : "host's time", seconds[0] * 1e6, seconds[1] * 1e6);
    }
    require_contents(rivals, state.tensors[0], state.host, 2, SMALL);
    free(state.host);
}

static void upload_with_clatch(const struct rivals *rivals, void *argument)
{
    struct state *state = argument;
    require_ok(
        clatch_tensor_write(rivals->stream, state->tensors[0], state->host, LARGE * sizeof(float)));
}

static void upload_plain(const struct rivals *rivals, void *argument)
{
    const struct state *state = argument;
    require(!rivals->cl->clEnqueueWriteBuffer(rivals->cl_queue, state->buffer, CL_TRUE, 0,
                                              LARGE * sizeof(float), state->host, 0, NULL, NULL),
            "clEnqueueWriteBuffer");
}

static void measure_upload(const struct rivals *rivals)
{
    struct state state = {.host = random_floats(LARGE)};
    state.buffer = plain_buffer(rivals, state.host, LARGE);
    require_ok(
        clatch_tensor_create(rivals->device, CLATCH_F32, 1, (int64_t[]){LARGE}, state.tensors));
    double seconds[2];
    race(rivals, upload_with_clatch, upload_plain, &state, 1, false, seconds);
    const double gigabytes = LARGE * sizeof(float) * 1e-9;
    printf("upload of 256 MiB: Clatch %.1f GB/s, plain write %.1f GB/s, speed %.2f\n",
           gigabytes / seconds[0], gigabytes / seconds[1], seconds[1] / seconds[0]);
    require_contents(rivals, state.tensors[0], state.host, 1, LARGE);
    free(state.host);
}

int main(void)
{
    const struct rivals rivals = rivals_open();
    measure_launch(&rivals);
    measure_upload(&rivals);
    return 0;
}
