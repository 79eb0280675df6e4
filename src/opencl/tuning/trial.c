#include "opencl/tuning/trial.h"

#include "base/dtype.h"
#include "base/half.h"
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "opencl/ops/dispatch.h"
#include "opencl/runtime/launch.h"
#include "opencl/runtime/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERANDS = 3,
    /* Every output must have been written. This many are also recomputed. */
    SAMPLES = 4096,
    ROUNDS = 5,
};

struct trial {
    clatch_queue *queue;
    struct trial_shape shape;
    clatch_task task;
    int64_t copies, next_copy;
    /* The host's copy of each operand. */
    unsigned char *data[OPERANDS];
    size_t bytes[OPERANDS];
};

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* Quantised blocks are random bytes behind sane f16 scales: q4_K has two and q4_0 one. */
static void randomise(unsigned char *data, size_t bytes, clatch_dtype dtype, uint64_t seed)
{
    const size_t block = (size_t)dtype_traits(dtype)->block_bytes;
    const size_t halves = dtype == CLATCH_Q4_K ? 2 : 1;
    for (size_t at = 0; at < bytes; at += 2) {
        const float value = (float)next_random(&seed) * 0x1p-31f - 1;
        uint16_t word = at % block < 2 * halves ? f32_to_f16(value) : (uint16_t)next_random(&seed);
        if (dtype == CLATCH_F32 && at % block)
            word = f32_to_bf16(value);
        memcpy(data + at, &word, sizeof word);
    }
}

static double half_at(const unsigned char *at)
{
    uint16_t bits;
    memcpy(&bits, at, sizeof bits);
    return f16_to_f32(bits);
}

static double q4_k_at(const unsigned char *block, int index)
{
    const unsigned char *packed = block + 4;
    const int run = index / 32, code = block[16 + run / 2 * 32 + index % 32] >> run % 2 * 4 & 15;
    const int scale =
        run < 4 ? packed[run] & 63 : (packed[run + 4] & 15) | packed[run - 4] >> 6 << 4;
    const int minimum =
        run < 4 ? packed[run + 4] & 63 : packed[run + 4] >> 4 | packed[run] >> 6 << 4;
    return half_at(block) * scale * code - half_at(block + 2) * minimum;
}

static double value_at(const struct trial *trial, int place, int64_t index)
{
    const clatch_dtype dtype = trial->task.operands[place].dtype;
    const unsigned char *block = trial->data[place] + dtype_bytes(dtype, index);
    if (dtype == CLATCH_Q4_K)
        return q4_k_at(block, (int)(index % 256));
    if (dtype == CLATCH_Q4_0)
        return half_at(block) * ((block[2 + index % 16] >> index % 32 / 16 * 4 & 15) - 8);
    if (dtype == CLATCH_F16)
        return half_at(block);
    float value;
    memcpy(&value, block, sizeof value);
    return value;
}

static clatch_operand matrix(clatch_dtype dtype, int64_t rows, int64_t columns)
{
    return (clatch_operand){
        .dtype = dtype, .rank = 2, .shape = {rows, columns}, .strides = {columns, 1}};
}

static clatch_task task_of(struct trial_shape shape)
{
    const clatch_operand sum = {
        .dtype = CLATCH_F32, .rank = 1, .shape = {shape.m * shape.n}, .strides = {1}};
    if (shape.k == 0)
        return (clatch_task){
            .kind = CLATCH_TASK_MAP,
            .batch_rank = 1,
            .operand_count = OPERANDS,
            .params.map = {.step_count = 1, .steps = {{CLATCH_OP_ADD, 1, 2, 1, CLATCH_F32}}},
            .operands = {sum, sum, sum}};
    const clatch_dtype a = dtype_is_quantised(shape.weights) ? CLATCH_F32 : shape.weights;
    return (clatch_task){.kind = CLATCH_TASK_MATMUL,
                         .operand_count = OPERANDS,
                         .params.matmul = {.alpha = 1},
                         .operands = {matrix(CLATCH_F32, shape.m, shape.n),
                                      matrix(a, shape.m, shape.k),
                                      matrix(shape.weights, shape.n, shape.k)}};
}

static clatch_status fill_operand(struct trial *trial, int place)
{
    clatch_operand *operand = &trial->task.operands[place];
    const size_t copies = place == CLATCH_MATMUL_B ? (size_t)trial->copies : 1;
    const size_t bytes =
        (size_t)dtype_bytes(operand->dtype, operand->shape[0] * operand->strides[0]);
    trial->bytes[place] = bytes;
    trial->data[place] = malloc(bytes);
    if (!trial->data[place])
        return FAIL_NO_HOST_MEMORY();
    TRY(memory_create(trial->queue->device, copies * bytes, &operand->memory));
    if (place == CLATCH_OPERAND_OUT)
        return CLATCH_OK;
    randomise(trial->data[place], bytes, operand->dtype, (uint64_t)place);
    for (size_t copy = 0; copy < copies; copy++)
        TRY(transfer_write(trial->queue, operand->memory, copy * bytes, trial->data[place], bytes));
    return CLATCH_OK;
}

clatch_status trial_create(clatch_backend_device *device, struct trial_shape shape, int64_t copies,
                           struct trial **trial)
{
    struct trial *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    *made = (struct trial){.shape = shape, .task = task_of(shape), .copies = copies};
    clatch_status status = queue_create(device, &made->queue);
    for (int place = 0; place < OPERANDS && status == CLATCH_OK; place++)
        status = fill_operand(made, place);
    if (status == CLATCH_OK)
        *trial = made;
    else
        trial_release(made);
    return status;
}

void trial_release(struct trial *trial)
{
    if (trial->queue) {
        for (int place = 0; place < OPERANDS; place++) {
            memory_release(trial->queue->device, trial->task.operands[place].memory);
            free(trial->data[place]);
        }
        queue_release(trial->queue);
    }
    free(trial);
}

static clatch_status run(struct trial *trial, const struct forced *forced)
{
    struct recipe *recipe = &trial->queue->recipe;
    trial->task.operands[CLATCH_MATMUL_B].byte_offset =
        trial->next_copy++ % trial->copies * (int64_t)trial->bytes[CLATCH_MATMUL_B];
    recipe_reset(recipe, trial->queue);
    recipe->forced = forced;
    TRY(dispatch(recipe, &trial->task));
    return launch_recipe(trial->queue, recipe);
}

static clatch_status check_output(const struct trial *trial, int64_t index)
{
    const int64_t k = trial->shape.k, row = index / trial->shape.n, column = index % trial->shape.n;
    double expected = 0, magnitude = 0;
    for (int64_t i = 0; i < (k ? k : 2); i++) {
        const double term = k ? value_at(trial, 1, row * k + i) * value_at(trial, 2, column * k + i)
                              : value_at(trial, 1 + (int)i, index);
        expected += term;
        magnitude += fabs(term);
    }
    const double got = value_at(trial, CLATCH_OPERAND_OUT, index);
    if (fabs(got - expected) <= 1e-5 * magnitude)
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_DEVICE, "wrong result: %g at [%" PRId64 ", %" PRId64 "] should be %g",
                got, row, column, expected);
}

clatch_status trial_check(struct trial *trial, const struct forced *forced)
{
    clatch_memory *out = trial->task.operands[CLATCH_OPERAND_OUT].memory;
    memset(trial->data[0], 0xff, trial->bytes[0]);
    TRY(transfer_write(trial->queue, out, 0, trial->data[0], trial->bytes[0]));
    TRY(run(trial, forced));
    TRY(transfer_read(trial->queue, out, 0, trial->data[0], trial->bytes[0]));

    const int64_t count = trial->shape.m * trial->shape.n;
    for (int64_t i = 0; i < count; i++)
        if (isnan(value_at(trial, CLATCH_OPERAND_OUT, i)))
            return check_output(trial, i);
    uint64_t seed = 1;
    for (int64_t i = 0; i < min_i64(SAMPLES, count / 8 + 64); i++)
        TRY(check_output(trial, next_random(&seed) % count));
    return CLATCH_OK;
}

static clatch_status time_runs(struct trial *trial, const struct forced *forced, int runs,
                               double *seconds)
{
    const int64_t start = clock_nanoseconds();
    for (int i = 0; i < runs; i++)
        TRY(run(trial, forced));
    TRY(queue_finish(trial->queue));
    *seconds = (double)(clock_nanoseconds() - start) * 1e-9 / runs;
    return CLATCH_OK;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

clatch_status trial_time(struct trial *trial, const struct forced *forced, double *seconds)
{
    double rounds[ROUNDS];
    TRY(time_runs(trial, forced, 1, rounds));
    const int runs = (int)fmin(500, ceil(0.01 / rounds[0]));
    for (int i = 0; i < ROUNDS; i++)
        TRY(time_runs(trial, forced, runs, &rounds[i]));
    qsort(rounds, ROUNDS, sizeof *rounds, by_value);
    *seconds = rounds[ROUNDS / 2];
    return CLATCH_OK;
}
