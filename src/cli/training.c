/* The cases of `check` for the ops of <clatch/training.h>, and their calls. A case is judged by its
 * first operand, so an op with several outputs has its most telling one there. */
#include "cli/training.h"

#include "base/error.h"

#include <clatch/training.h>

#define DROPOUT 0.25

static const clatch_window halving_window = {{2, 2}, {1, 1}, {1, 1}, {1, 1}};

static clatch_status attention_gradient(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_tensor *of_k = t[0], *q = t[1], *k = t[2], *v = t[3], *gradient = t[4], *out = t[6];
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.causal = 1;
    options.dropout = DROPOUT;
    options.noise = t[5];
    TRY(clatch_attention(stream, out, q, k, v, &options));
    return clatch_attention_gradient(stream, t[7], of_k, t[8], q, k, v, out, gradient, &options);
}

static clatch_status adam(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_adam_options options = CLATCH_ADAM_OPTIONS_INIT;
    options.rate = 1;
    TRY(clatch_copy(stream, t[0], t[1]));
    TRY(clatch_fill(stream, t[3], 0.5));
    TRY(clatch_fill(stream, t[4], 0.5));
    return clatch_adam(stream, t[0], t[3], t[4], t[1], t[2], &options);
}

clatch_status call_training_op(enum call call, clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_conv2d_options conv = CLATCH_CONV2D_OPTIONS_INIT;
    const clatch_pool2d_options pool = {sizeof pool, halving_window, 0};
    switch (call) {
    case CALL_MOMENTS:
        return clatch_moments(stream, t[2], t[0], t[1]);
    case CALL_NORM_SUMS:
        return clatch_norm_sums(stream, t[5], t[0], t[1], t[2], t[3], t[4], NULL);
    case CALL_CROSS_ENTROPY:
        return clatch_cross_entropy(stream, t[4], t[0], t[1], t[2], t[3]);
    case CALL_FILTER_GRADIENT:
        conv.window = halving_window;
        conv.groups = clatch_tensor_shape(t[1])[1] / clatch_tensor_shape(t[0])[1];
        return clatch_filter_gradient(stream, t[0], t[1], t[2], &conv);
    case CALL_POOL2D_GRADIENT:
        TRY(clatch_max_pool2d(stream, t[2], t[3], t[1], 3, 3, &pool));
        return clatch_pool2d_gradient(stream, CLATCH_POOL_MAX, t[0], t[2], t[3], 3, 3, &pool);
    case CALL_ATTENTION_GRADIENT:
        return attention_gradient(stream, t);
    case CALL_ADAM:
        return adam(stream, t);
    default:
        return CLATCH_ERROR_UNSUPPORTED;
    }
}

static struct operand written(struct operand operand)
{
    return holding(CONTENT_POISON, 0, operand);
}

static struct operand channels_last(struct operand operand)
{
    return laid_out(LAYOUT_CHANNELS_LAST, operand);
}

static struct workload attention_gradient_workload(clatch_dtype type)
{
    const struct operand queries = TENSOR(type, 4, 101, 64), keys = TENSOR(type, 2, 133, 64);
    struct workload workload =
        WORKLOAD(CALL_ATTENTION_GRADIENT, keys, queries, keys, keys, queries, TENSOR(F32, 4, 101),
                 written(queries), written(queries), written(keys));
    workload.tolerance += ROUNDING_GROWTH * rounding_step(type);
    return workload;
}

void add_training_cases(struct suite *suite)
{
    const struct operand terms = channels_last(TENSOR(BF16, 24, 9, 301)), sums = TENSOR(F32, 24),
                         statistics = TENSOR(F32, 24, 1, 1);
    suite_add(suite, "moments.bf16.across", WORKLOAD(CALL_MOMENTS, sums, terms, written(sums)));
    suite_add(suite, "norm_sums.bf16.across",
              WORKLOAD(CALL_NORM_SUMS, sums, terms, terms, statistics, statistics, written(sums)));
    const struct operand scores = holding(CONTENT_SIGNED, 9, TENSOR(F32, 24, 1003));
    suite_add(suite, "cross_entropy.f32.gradient",
              WORKLOAD(CALL_CROSS_ENTROPY, scores, scores,
                       holding(CONTENT_INDICES, 1003, TENSOR(CLATCH_I32, 24)), sums,
                       written(sums)));
    const struct operand image = channels_last(TENSOR(F16, 3, 16, 19, 23)),
                         halved = channels_last(TENSOR(F16, 3, 16, 10, 12));
    suite_add(suite, "filter_gradient.f16.strided",
              WORKLOAD(CALL_FILTER_GRADIENT, TENSOR(F32, 16, 16, 3, 3), image, halved));
    suite_add(suite, "filter_gradient.f16.depthwise",
              WORKLOAD(CALL_FILTER_GRADIENT, TENSOR(F32, 16, 1, 3, 3), image, halved));
    suite_add(suite, "pool2d_gradient.f16.maxima",
              WORKLOAD(CALL_POOL2D_GRADIENT, image, image, written(halved),
                       written(channels_last(TENSOR(CLATCH_I32, 3, 16, 10, 12)))));
    suite_add(suite, "attention_gradient.f32.dropout", attention_gradient_workload(F32));
    suite_add(suite, "attention_gradient.f16.dropout", attention_gradient_workload(F16));
    const struct operand weights = TENSOR(F32, 19, 52);
    suite_add(suite, "adam.f32.step",
              WORKLOAD(CALL_ADAM, weights, weights, holding(CONTENT_POSITIVE, 9, TENSOR(F32, 0)),
                       written(weights), written(weights)));
}
