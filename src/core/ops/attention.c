/* Fused attention. */
#include "core/ops/call.h"

#include <inttypes.h>
#include <math.h>

static clatch_status check_heads(const clatch_task *task)
{
    const clatch_operand *k = &task->operands[CLATCH_ATTENTION_K],
                         *out = &task->operands[CLATCH_OPERAND_OUT];
    const int64_t heads = inner_length(out, 2), groups = inner_length(k, 2),
                  size = max_i64(inner_length(k, 0), inner_length(out, 0));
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

clatch_status clatch_attention(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *q,
                               const clatch_tensor *k, const clatch_tensor *v,
                               const clatch_attention_options *options)
{
    API_CALL;
    clatch_attention_options chosen = CLATCH_ATTENTION_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_options(&chosen));
    struct call call;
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
    call.op.task.params.attention =
        (clatch_attention_params){.scale = scale_of(&chosen, inner_length(&k->view, 0)),
                                  .causal = chosen.causal != 0,
                                  .precision = chosen.precision,
                                  .soft_cap = (float)chosen.soft_cap};
    return call_submit(&call);
}
