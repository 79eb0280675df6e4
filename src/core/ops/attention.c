/* Fused attention, and its gradients. */
#include "core/ops/call.h"

#include <clatch/training.h>

#include <inttypes.h>
#include <math.h>

static clatch_status check_heads(const clatch_task *task)
{
    const clatch_operand *k = &task->operands[CLATCH_ATTENTION_K],
                         *v = &task->operands[CLATCH_ATTENTION_V];
    const int64_t heads = inner_length(&task->operands[CLATCH_OPERAND_OUT], 2),
                  groups = inner_length(k, 2),
                  size = max_i64(inner_length(k, 0), inner_length(v, 0));
    if (groups ? heads % groups : heads)
        return REFUSE("k and v have %" PRId64 " heads, which does not divide the %" PRId64
                      " heads of out",
                      groups, heads);
    if (size > CLATCH_MAX_HEAD_SIZE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "k or v has heads of size %" PRId64 ", but that can be at most %d", size,
                    CLATCH_MAX_HEAD_SIZE);
    return CLATCH_OK;
}

static clatch_status check_options(const clatch_attention_options *options)
{
    const float cap = (float)options->soft_cap;
    if (options->soft_cap != 0 && !(cap > 0 && isnormal(cap)))
        return REFUSE("soft_cap is %g, but must be 0 or a positive number in the range of f32",
                      options->soft_cap);
    if (options->slopes && !options->mask)
        return REFUSE("slopes multiply the mask, which is NULL");
    if (options->slopes && options->slopes->view.rank > 1)
        return REFUSE("slopes has shape %s, but can have only one axis",
                      SHAPE_TEXT(&options->slopes->view));
    if (!(options->dropout >= 0 && options->dropout < 1))
        return REFUSE("dropout is %g, but must be from 0 to below 1", options->dropout);
    if (options->dropout > 0 && !options->noise)
        return REFUSE("dropout takes noise, which is NULL");
    return check_precision(options->precision);
}

static clatch_status check_caches(const struct call *call)
{
    for (int place = CLATCH_ATTENTION_K; place <= CLATCH_ATTENTION_V; place++) {
        const clatch_operand *cache = &call->op.task.operands[place];
        if (task_operand(&call->op.task, CLATCH_ATTENTION_KEY_ROWS) && inner_length(cache, 1) == 0)
            return REFUSE("%s has no rows for key_rows to name", call->names[place]);
    }
    return CLATCH_OK;
}

static float scale_of(const clatch_attention_options *options, int64_t key_size)
{
    if (!isnan(options->scale))
        return (float)options->scale;
    return key_size ? (float)(1 / sqrt((double)key_size)) : 1;
}

static clatch_attention_params params_of(const clatch_attention_options *options,
                                         const clatch_tensor *k)
{
    return (clatch_attention_params){.scale = scale_of(options, inner_length(&k->view, 0)),
                                     .causal = options->causal != 0,
                                     .precision = options->precision,
                                     .soft_cap = (float)options->soft_cap,
                                     .least_kept = (uint32_t)(options->dropout * 0x1p32),
                                     .kept_gain = (float)(1 / (1 - options->dropout))};
}

/* For the two kinds that training needs. */
static clatch_status fit_for_training(struct call *call, const clatch_attention_options *options)
{
    if (options->soft_cap != 0 || options->sinks || options->slopes || options->key_rows)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "dropout and gradients take no soft_cap, sinks, slopes or key_rows");
    TRY(call_fit(call));
    TRY(check_heads(&call->op.task));
    const clatch_tensor *k = call->tensors[CLATCH_ATTENTION_K];
    if (inner_length(&k->view, 0) == 0)
        return REFUSE("k has shape %s, but its rows must not be empty", SHAPE_TEXT(&k->view));
    call->op.task.params.attention = params_of(options, k);
    return call_check_memory(call);
}

/* Without keys, queries or values, all outputs are zeros. */
static clatch_status send_for_training(struct call *call)
{
    const clatch_task *task = &call->op.task;
    if (!layout_is_empty(&task->operands[CLATCH_OPERAND_IN]) &&
        !layout_is_empty(&task->operands[CLATCH_ATTENTION_V]))
        return call_send(call);
    for (int place = 0; place < task->operand_count; place++)
        if (operand_has(task, place, IS_WRITTEN))
            /* Every op takes its outputs without const. */
            TRY(clatch_fill(call->stream, (clatch_tensor *)call->tensors[place], 0));
    return CLATCH_OK;
}

clatch_status clatch_attention(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *q,
                               const clatch_tensor *k, const clatch_tensor *v,
                               const clatch_attention_options *options)
{
    API_CALL;
    clatch_attention_options chosen = CLATCH_ATTENTION_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_options(&chosen));
    struct call call;
    if (chosen.dropout > 0) {
        TRY(call_begin(&call, stream, CLATCH_TASK_DROPOUT_ATTENTION,
                       TENSORS(out, q, k, v, chosen.mask, chosen.noise), NULL));
        TRY(fit_for_training(&call, &chosen));
        return send_for_training(&call);
    }
    TRY(call_begin(&call, stream, CLATCH_TASK_ATTENTION,
                   TENSORS(out, q, k, v, chosen.mask, chosen.key_rows, chosen.sinks, chosen.slopes),
                   NULL));
    if (chosen.key_rows) {
        call.axes[CLATCH_ATTENTION_K] = "gRD";
        call.axes[CLATCH_ATTENTION_V] = "gRE";
    }
    TRY(call_fit(&call));
    TRY(check_heads(&call.op.task));
    TRY(check_caches(&call));
    call.op.task.params.attention = params_of(&chosen, k);
    return call_submit(&call);
}

clatch_status clatch_attention_gradient(clatch_stream *stream, clatch_tensor *of_q,
                                        clatch_tensor *of_k, clatch_tensor *of_v,
                                        const clatch_tensor *q, const clatch_tensor *k,
                                        const clatch_tensor *v, const clatch_tensor *out,
                                        const clatch_tensor *gradient,
                                        const clatch_attention_options *options)
{
    API_CALL;
    clatch_attention_options chosen = CLATCH_ATTENTION_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_options(&chosen));
    const clatch_tensor *noise = chosen.dropout > 0 ? chosen.noise : NULL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_ATTENTION_GRADIENT,
                   TENSORS(of_q, q, k, v, chosen.mask, noise, gradient, out, of_k, of_v), NULL));
    TRY(fit_for_training(&call, &chosen));
    return send_for_training(&call);
}
