#include "opencl/targets/trial.h"

#include "backend/formats.h"
#include "base/dtype.h"
#include "base/half.h"
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "base/task.h"
#include "opencl/ops/chains.h"
#include "opencl/ops/dispatch.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/workshop.h"
#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Every output must have been written. At most this many are also recomputed. */
    SAMPLES = 4096,
    ROUNDS = 5,
    /* An operand that is only timed repeats itself after so many elements. */
    MOST_TIMED_VALUES = 1 << 20,
};

struct trial {
    clatch_queue *queue;
    struct trial_shape shape;
    clatch_task task;
    int64_t copies, next_copy;
    /* Each operand as the device has it, and its values. */
    char *data[CLATCH_TASK_MAX_OPERANDS];
    float *values[CLATCH_TASK_MAX_OPERANDS];
};

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static size_t bytes_of(const clatch_operand *operand)
{
    return (size_t)dtype_bytes(operand->dtype, layout_count(operand));
}

static void decode(const clatch_operand *operand, float *values, const void *data)
{
    const uint16_t *halves = data;
    if (dtype_is_quantised(operand->dtype))
        decode_weights(operand->dtype, values, data, layout_count(operand));
    else if (operand->dtype == CLATCH_F32)
        memcpy(values, data, bytes_of(operand));
    else
        for (int64_t i = layout_count(operand); i-- > 0;)
            values[i] = (operand->dtype == CLATCH_F16 ? f16_to_f32 : bf16_to_f32)(halves[i]);
}

static uint16_t narrowed(clatch_dtype dtype, float value)
{
    return (dtype == CLATCH_F16 ? f32_to_f16 : f32_to_bf16)(value);
}

/* Values lie within 1 of 0, but rows of f32 grow past the range of f16. */
static void randomise(const clatch_operand *operand, float *values, void *data, uint64_t seed)
{
    const int64_t count = layout_count(operand), length = inner_length(operand, 0);
    if (operand->dtype == CLATCH_I32) {
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)(((uint32_t *)data)[i] = next_random(&seed) % TRIAL_CHOICES);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)next_random(&seed) * 0x1p-31f - 1;
        if (operand->dtype == CLATCH_F32)
            ((float *)data)[i] = values[i] * (float)(1 << 4 * (i / length % 6));
        else if (!dtype_is_quantised(operand->dtype))
            ((uint16_t *)data)[i] = narrowed(operand->dtype, values[i]);
    }
    if (dtype_is_quantised(operand->dtype))
        encode_weights(operand->dtype, data, values, count);
    decode(operand, values, data);
}

static void derive(struct trial *trial, int place)
{
    const clatch_operand *operand = &trial->task.operands[place];
    uint16_t *halves = (void *)trial->data[place];
    for (int64_t i = layout_count(operand); i-- > 0;) {
        const double value = trial->shape.kind->derive(&trial->shape, trial->values, i).value;
        halves[i] = narrowed(operand->dtype, (float)value);
    }
    decode(operand, trial->values[place], halves);
}

static clatch_status fill_operand(struct trial *trial, int place)
{
    clatch_operand *operand = &trial->task.operands[place], drawn = *operand;
    const size_t copies = place == trial->task.operand_count - 1 ? (size_t)trial->copies : 1;
    const size_t total = copies * bytes_of(operand);
    if (trial->shape.tolerance == ONLY_TIMED && layout_count(operand) > MOST_TIMED_VALUES)
        drawn = (clatch_operand){.dtype = drawn.dtype, .rank = 1, .shape = {MOST_TIMED_VALUES}};
    const size_t bytes = bytes_of(&drawn);
    trial->data[place] = malloc(bytes);
    trial->values[place] = malloc((size_t)layout_count(&drawn) * sizeof(float));
    REQUIRE_MEMORY(trial->data[place] && trial->values[place]);
    TRY(memory_create(trial->queue->device, total, &operand->memory));
    if (place == CLATCH_OPERAND_OUT)
        return CLATCH_OK;
    if (place == trial->shape.kind->derived_place)
        derive(trial, place);
    else
        randomise(&drawn, trial->values[place], trial->data[place], (uint64_t)place);
    for (size_t done = 0; done < total; done += bytes)
        TRY(transfer_write(trial->queue, operand->memory, done, trial->data[place],
                           bytes < total - done ? bytes : total - done));
    return CLATCH_OK;
}

clatch_status trial_create(clatch_backend_device *device, const struct trial_shape *shape,
                           int64_t rotated_bytes, struct trial **trial)
{
    struct trial *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    *made = (struct trial){.shape = *shape, .task = shape->kind->task(shape), .copies = 1};
    const int64_t room = min_i64(rotated_bytes, (int64_t)device->info.max_allocation_bytes / 4);
    if (shape->kind == &product_trial && shape->m <= 2)
        made->copies = max_i64(1, room / (int64_t)bytes_of(&made->task.operands[CLATCH_MATMUL_B]));
    clatch_status status = queue_create(device, &made->queue);
    for (int place = 0; place < made->task.operand_count && status == CLATCH_OK; place++)
        status = made->task.operands[place].dtype ? fill_operand(made, place) : CLATCH_OK;
    if (status == CLATCH_OK)
        *trial = made;
    else
        trial_release(made);
    return status;
}

void trial_release(struct trial *trial)
{
    for (int place = 0; trial->queue && place < trial->task.operand_count; place++) {
        memory_release(trial->queue->device, trial->task.operands[place].memory);
        free(trial->data[place]);
        free(trial->values[place]);
    }
    if (trial->queue)
        queue_release(trial->queue);
    free(trial);
}

static clatch_status run(struct trial *trial, const struct forced *forced)
{
    struct recipe *recipe = &trial->queue->recipe;
    clatch_operand *last = &trial->task.operands[trial->task.operand_count - 1];
    last->byte_offset = trial->next_copy++ % trial->copies * (int64_t)bytes_of(last);
    recipe_reset(recipe, trial->queue);
    recipe->forced = forced;
    TRY(dispatch(recipe, &trial->task));
    if (forced->tested && forced->tested->family == FAMILY_CHAINS) {
        TRY(form_chains(recipe));
        if (!recipe->launches[0].chain)
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the task makes no chain");
    }
    return launch_recipe(trial->queue, recipe);
}

static clatch_status check_output(const struct trial *trial, int64_t index)
{
    const struct trial_shape *shape = &trial->shape;
    const struct expected expected = shape->kind->reference(shape, trial->values, index);
    const double got = trial->values[CLATCH_OPERAND_OUT][index];
    if (fabs(got - expected.value) <= shape->tolerance * expected.magnitude)
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_UNSUPPORTED, "wrong result: %g at element %" PRId64 " should be %g",
                got, index, expected.value);
}

clatch_status trial_check(struct trial *trial, const struct forced *forced)
{
    const clatch_operand *out = &trial->task.operands[CLATCH_OPERAND_OUT];
    memset(trial->data[0], 0xff, bytes_of(out));
    TRY(transfer_write(trial->queue, out->memory, 0, trial->data[0], bytes_of(out)));
    TRY(run(trial, forced));
    TRY(transfer_read(trial->queue, out->memory, 0, trial->data[0], bytes_of(out)));
    decode(out, trial->values[0], trial->data[0]);

    const int64_t count = layout_count(out);
    for (int64_t i = 0; i < count; i++)
        if (isnan(trial->values[0][i]))
            return check_output(trial, i);
    uint64_t seed = 1;
    for (int64_t i = 0; i < min_i64(SAMPLES, count / 8 + 64); i++)
        TRY(check_output(trial, next_random(&seed) % count));
    return CLATCH_OK;
}

clatch_status trial_run(clatch_backend_device *device, const struct trial_shape *shape,
                        const struct forced *forced)
{
    struct trial *trial;
    TRY(trial_create(device, shape, 0, &trial));
    const clatch_status status = trial_check(trial, forced);
    trial_release(trial);
    return status;
}

void trial_order(struct workshop *workshop, const struct trial_shape *shape,
                 const struct forced *forced)
{
    clatch_task task = shape->kind->task(shape);
    for (int place = 0; place < task.operand_count; place++)
        task.operands[place].memory = task.operands[place].dtype ? scratch_memory : NULL;
    struct recipe recipe = {.device = workshop->device, .forced = forced, .workshop = workshop};
    dispatch(&recipe, &task);
    recipe_free(&recipe);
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

clatch_status trial_time(struct trial *trial, const struct forced *forced, double *seconds)
{
    double rounds[ROUNDS];
    /* The first run may compile. */
    for (int i = 0; i < 2; i++)
        TRY(time_runs(trial, forced, 1, rounds));
    const int runs = (int)fmin(500, ceil(0.01 / rounds[0]));
    for (int i = 0; i < ROUNDS; i++)
        TRY(time_runs(trial, forced, runs, &rounds[i]));
    qsort(rounds, ROUNDS, sizeof *rounds, compare_doubles);
    *seconds = rounds[ROUNDS / 2];
    return CLATCH_OK;
}
