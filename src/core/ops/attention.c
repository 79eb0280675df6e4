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
    TRY(check_precision(chosen.precision));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_ATTENTION, TENSORS(out, q, k, v, chosen.mask), NULL));
    TRY(call_fit(&call));
    TRY(check_heads(&call.op.task));
    call.op.task.params.attention =
        (clatch_attention_params){.scale = scale_of(&chosen, inner_length(&k->view, 0)),
                                  .causal = chosen.causal != 0,
                                  .precision = chosen.precision};
    return call_submit(&call);
}
