/* The tasks of trials, each with its reference in float64. */
#include "opencl/targets/trial.h"

#include <math.h>

static void add_term(struct expected *sum, double term)
{
    sum->value += term;
    sum->magnitude += fabs(term);
}

static struct expected dot(const float *a, const float *b, int64_t length)
{
    struct expected sum = {0};
    for (int64_t i = 0; i < length; i++)
        add_term(&sum, (double)a[i] * b[i]);
    return sum;
}

static clatch_operand matrix(clatch_dtype dtype, int64_t rows, int64_t columns)
{
    return (clatch_operand){
        .dtype = dtype, .rank = 2, .shape = {rows, columns}, .strides = {columns, 1}};
}

static clatch_task sum_task(const struct trial_shape *shape)
{
    const clatch_operand all = {
        .dtype = shape->input, .rank = 1, .shape = {shape->m * shape->n}, .strides = {1}};
    return (clatch_task){
        .kind = CLATCH_TASK_MAP,
        .batch_rank = 1,
        .operand_count = 3,
        .params.map = {.step_count = 1, .steps = {{CLATCH_OP_ADD, 1, 2, 1, CLATCH_F32}}},
        .operands = {all, all, all}};
}

static struct expected sum_at(const struct trial_shape *shape, float *const *values, int64_t index)
{
    (void)shape;
    return dot((const float[]){values[1][index], values[2][index]}, (const float[]){1, 1}, 2);
}

static clatch_task product_task(const struct trial_shape *shape)
{
    return (clatch_task){.kind = CLATCH_TASK_MATMUL,
                         .operand_count = CLATCH_MATMUL_B + 1,
                         .params.matmul = {.alpha = 1, .precision = CLATCH_PRECISION_NARROW},
                         .operands = {matrix(CLATCH_F32, shape->m, shape->n),
                                      matrix(shape->input, shape->m, shape->k),
                                      matrix(shape->weights, shape->n, shape->k)}};
}

static struct expected product_at(const struct trial_shape *shape, float *const *values,
                                  int64_t index)
{
    return dot(values[CLATCH_OPERAND_IN] + index / shape->n * shape->k,
               values[CLATCH_MATMUL_B] + index % shape->n * shape->k, shape->k);
}

static clatch_task norm_task(const struct trial_shape *shape)
{
    const clatch_operand rows = matrix(shape->input, shape->m, shape->n);
    return (clatch_task){.kind = CLATCH_TASK_RMS_NORM,
                         .batch_rank = 1,
                         .operand_count = 2,
                         .operands = {rows, rows}};
}

static struct expected norm_at(const struct trial_shape *shape, float *const *values, int64_t index)
{
    const float *x = values[CLATCH_OPERAND_IN], *row = x + index / shape->n * shape->n;
    const double value = x[index] / sqrt(dot(row, row, shape->n).value / (double)shape->n);
    /* Below its least normal number, f16 keeps fewer digits. */
    return (struct expected){value, fmax(fabs(value), 0x1p-14)};
}

static clatch_operand heads(clatch_dtype dtype, int64_t count, int64_t rows, int64_t size)
{
    return (clatch_operand){
        .dtype = dtype, .rank = 3, .shape = {count, rows, size}, .strides = {rows * size, size, 1}};
}

static clatch_task attention_task(const struct trial_shape *shape)
{
    const clatch_operand cache = heads(shape->weights, 1, shape->n, shape->k);
    return (clatch_task){.kind = CLATCH_TASK_ATTENTION,
                         .operand_count = CLATCH_ATTENTION_V + 1,
                         .params.attention = {.scale = 1, .causal = 1},
                         .operands = {heads(CLATCH_F32, 2, shape->m, shape->k),
                                      heads(shape->input, 2, shape->m, shape->k), cache, cache}};
}

static struct expected attention_at(const struct trial_shape *shape, float *const *values,
                                    int64_t index)
{
    const int64_t size = shape->k, query = index / size;
    const float *q = values[CLATCH_OPERAND_IN] + query * size;
    struct expected sum = {0};
    double total = 0;
    for (int64_t key = 0; key <= query % shape->m + shape->n - shape->m; key++) {
        const double weight = exp(dot(q, values[CLATCH_ATTENTION_K] + key * size, size).value);
        add_term(&sum, weight * values[CLATCH_ATTENTION_V][key * size + index % size]);
        total += weight;
    }
    return (struct expected){sum.value / total, sum.magnitude / total};
}

static clatch_task experts_task(const struct trial_shape *shape)
{
    return (clatch_task){.kind = CLATCH_TASK_EXPERTS,
                         .operand_count = CLATCH_EXPERTS_CHOICES + 1,
                         .operands = {heads(CLATCH_F32, shape->m, 2, shape->n),
                                      heads(shape->input, shape->m, 2, shape->k),
                                      heads(shape->weights, TRIAL_CHOICES, shape->n, shape->k),
                                      matrix(CLATCH_I32, shape->m, 2)}};
}

static struct expected experts_at(const struct trial_shape *shape, float *const *values,
                                  int64_t index)
{
    const int64_t choice = index / shape->n,
                  expert = (int64_t)values[CLATCH_EXPERTS_CHOICES][choice];
    return dot(values[CLATCH_OPERAND_IN] + choice * shape->k,
               values[CLATCH_EXPERTS_WEIGHTS] + (expert * shape->n + index % shape->n) * shape->k,
               shape->k);
}

const struct trial_kind experts_trial = {experts_task, .reference = experts_at};

static clatch_operand images(clatch_dtype dtype, int64_t count, int64_t channels, int64_t side)
{
    return (clatch_operand){.dtype = dtype,
                            .rank = 4,
                            .shape = {count, channels, side, side},
                            .strides = {side * side * channels, 1, side * channels, channels}};
}

static clatch_task convolution_task(const struct trial_shape *shape)
{
    return (clatch_task){.kind = CLATCH_TASK_CONV,
                         .operand_count = CLATCH_CONV_FILTERS + 1,
                         .params.conv = {.window = {{1, 1}, {1, 1}, {1, 1}, {1, 1}}, .groups = 1},
                         .operands = {images(CLATCH_F32, 1, shape->n, shape->m),
                                      images(shape->input, 1, shape->k, shape->m),
                                      images(shape->weights, shape->n, shape->k, 3)}};
}

static struct expected convolution_at(const struct trial_shape *shape, float *const *values,
                                      int64_t index)
{
    const int64_t side = shape->m, channels = shape->k, pixel = index / shape->n;
    const float *filter = values[CLATCH_CONV_FILTERS] + index % shape->n * 9 * channels;
    struct expected sum = {0};
    for (int64_t i = 0; i < 9 * channels; i++) {
        const int64_t tap = i / channels;
        const int64_t row = pixel / side + tap / 3 - 1, column = pixel % side + tap % 3 - 1;
        const int64_t at = (row * side + column) * channels + i % channels;
        if (row >= 0 && row < side && column >= 0 && column < side)
            add_term(&sum, (double)filter[i] * values[CLATCH_OPERAND_IN][at]);
    }
    return sum;
}

static clatch_task attention_gradient_task(const struct trial_shape *shape)
{
    clatch_task task = attention_task(shape);
    clatch_operand *operands = task.operands;
    task.kind = CLATCH_TASK_ATTENTION_GRADIENT;
    task.operand_count = CLATCH_ATTENTION_OF_V + 1;
    task.params.attention.kept_gain = 1;
    operands[CLATCH_ATTENTION_GRADIENT] = operands[CLATCH_ATTENTION_RESULT] =
        operands[CLATCH_OPERAND_IN];
    operands[CLATCH_ATTENTION_OF_K] = operands[CLATCH_ATTENTION_OF_V] =
        operands[CLATCH_ATTENTION_K];
    return task;
}

static struct expected attention_gradient_at(const struct trial_shape *shape, float *const *values,
                                             int64_t index)
{
    const int64_t size = shape->k, query = index / size;
    const float *q = values[CLATCH_OPERAND_IN] + query * size,
                *gradient = values[CLATCH_ATTENTION_GRADIENT] + query * size;
    const struct expected mean =
        dot(gradient, values[CLATCH_ATTENTION_RESULT] + query * size, size);
    struct expected sum = {0};
    double total = 0;
    for (int64_t key = 0; key <= query % shape->m + shape->n - shape->m; key++) {
        const float *k = values[CLATCH_ATTENTION_K] + key * size;
        const double weight = exp(dot(q, k, size).value),
                     change = dot(gradient, values[CLATCH_ATTENTION_V] + key * size, size).value;
        add_term(&sum, weight * (change - mean.value) * k[index % size]);
        /* A kernel may take the mean from the rounded result, or from the weights. */
        sum.magnitude += weight * mean.magnitude * fabsf(k[index % size]);
        total += weight;
    }
    return (struct expected){sum.value / total, sum.magnitude / total};
}

static clatch_task filter_gradient_task(const struct trial_shape *shape)
{
    clatch_task task = convolution_task(shape);
    task.kind = CLATCH_TASK_FILTER_GRADIENT;
    task.operands[CLATCH_OPERAND_OUT] = images(CLATCH_F32, shape->n, shape->k, 3);
    task.operands[CLATCH_CONV_GRADIENT] = images(shape->weights, 1, shape->n, shape->m);
    return task;
}

static struct expected filter_gradient_at(const struct trial_shape *shape, float *const *values,
                                          int64_t index)
{
    const int64_t side = shape->m, channels = shape->k, tap = index / channels % 9;
    const float *gradient = values[CLATCH_CONV_GRADIENT] + index / channels / 9;
    struct expected sum = {0};
    for (int64_t pixel = 0; pixel < side * side; pixel++) {
        const int64_t row = pixel / side + tap / 3 - 1, column = pixel % side + tap % 3 - 1;
        const int64_t at = (row * side + column) * channels + index % channels;
        if (row >= 0 && row < side && column >= 0 && column < side)
            add_term(&sum, (double)gradient[pixel * shape->n] * values[CLATCH_OPERAND_IN][at]);
    }
    return sum;
}

const struct trial_kind attention_gradient_trial = {attention_gradient_task, attention_gradient_at,
                                                    CLATCH_ATTENTION_RESULT, attention_at},
                        filter_gradient_trial = {filter_gradient_task,
                                                 .reference = filter_gradient_at};

const struct trial_kind sum_trial = {sum_task, .reference = sum_at},
                        product_trial = {product_task, .reference = product_at},
                        norm_trial = {norm_task, .reference = norm_at},
                        attention_trial = {attention_task, .reference = attention_at},
                        convolution_trial = {convolution_task, .reference = convolution_at};
