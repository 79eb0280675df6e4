/* Usage: against-clblast [SIDE]
 * f32 GEMM beside CLBlast: a cube of SIDE (4096 by default), and small shapes in all transposes. */
#include "rivals.h"

#include <clblast_c.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct product {
    size_t m, n, k;
    clatch_gemm_options options;
    /* In the order c, a, b. */
    float *host[3];
    clatch_tensor *tensors[3];
    cl_mem buffers[3];
};

static void with_clatch(const struct rivals *rivals, void *argument)
{
    struct product *p = argument;
    require_ok(
        clatch_gemm(rivals->stream, p->tensors[0], p->tensors[1], p->tensors[2], &p->options));
}

static void with_clblast(const struct rivals *rivals, void *argument)
{
    const struct product *p = argument;
    const bool flip_a = p->options.transpose_a, flip_b = p->options.transpose_b;
    cl_command_queue queue = rivals->cl_queue;
    require(CLBlastSgemm(CLBlastLayoutRowMajor, flip_a ? CLBlastTransposeYes : CLBlastTransposeNo,
                         flip_b ? CLBlastTransposeYes : CLBlastTransposeNo, p->m, p->n, p->k, 1,
                         p->buffers[1], 0, flip_a ? p->m : p->k, p->buffers[2], 0,
                         flip_b ? p->k : p->n, 0, p->buffers[0], 0, p->n, &queue, NULL) == 0,
            "CLBlastSgemm");
}

static void require_right(const struct product *p)
{
    for (size_t index = 0; index < p->m * p->n; index += p->m * p->n / 997) {
        const size_t row = index / p->n, column = index % p->n;
        double sum = 0;
        for (size_t i = 0; i < p->k; i++)
            sum += (double)p->host[1][p->options.transpose_a ? i * p->m + row : row * p->k + i] *
                   p->host[2][p->options.transpose_b ? column * p->k + i : i * p->n + column];
        require(fabs(p->host[0][index] - sum) < 1e-6 * (double)p->k, "the result is right");
    }
}

static void measure(const struct rivals *rivals, size_t m, size_t n, size_t k, int transposes)
{
    struct product p = {.m = m, .n = n, .k = k, .options = CLATCH_GEMM_OPTIONS_INIT};
    p.options.transpose_a = transposes / 2;
    p.options.transpose_b = transposes % 2;
    const size_t sides[3][2] = {{m, n}, {m, k}, {k, n}};
    for (int i = 0; i < 3; i++) {
        const bool flip = i == 1 ? p.options.transpose_a : i == 2 && p.options.transpose_b;
        const int64_t shape[2] = {(int64_t)sides[i][flip], (int64_t)sides[i][!flip]};
        const size_t count = sides[i][0] * sides[i][1];
        p.host[i] = random_floats(count);
        p.buffers[i] = plain_buffer(rivals, p.host[i], count);
        require_ok(clatch_tensor_create(rivals->device, CLATCH_F32, 2, shape, &p.tensors[i]));
        require_ok(
            clatch_tensor_write(rivals->stream, p.tensors[i], p.host[i], count * sizeof(float)));
    }
    double seconds[2];
    race(rivals, with_clatch, with_clblast, &p, m < 100 ? 20 : 2, false, seconds);
    printf("f32 %zux%zux%zu %c%c: Clatch %.1f us, CLBlast %.1f us, speed %.2f\n", m, n, k,
           "NT"[transposes / 2], "NT"[transposes % 2], seconds[0] * 1e6, seconds[1] * 1e6,
           seconds[1] / seconds[0]);

    const size_t bytes = m * n * sizeof(float);
    require_ok(clatch_tensor_read(rivals->stream, p.tensors[0], p.host[0], bytes));
    require_right(&p);
    require(!rivals->cl->clEnqueueReadBuffer(rivals->cl_queue, p.buffers[0], CL_TRUE, 0, bytes,
                                             p.host[0], 0, NULL, NULL),
            "clEnqueueReadBuffer");
    require_right(&p);
    for (int i = 0; i < 3; i++) {
        rivals->cl->clReleaseMemObject(p.buffers[i]);
        clatch_tensor_release(p.tensors[i]);
        free(p.host[i]);
    }
}

int main(int argc, char **argv)
{
    const size_t side = argc > 1 ? strtoul(argv[1], NULL, 10) : 4096;
    require(side >= 64 && side <= 16384, "SIDE is from 64 to 16384");
    const struct rivals rivals = rivals_open();
    measure(&rivals, side, side, side, 0);
    for (size_t n = 1024; n <= 2048; n *= 2)
        for (int transposes = 0; transposes < 4; transposes++)
            measure(&rivals, 50, n, 768, transposes);
    return 0;
}
