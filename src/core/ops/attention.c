/* Fused attention. */
#include "core/ops/call.h"

#include <inttypes.h>
#include <math.h>

struct attention_sizes {
    int64_t heads, groups, queries, keys, key_size, value_size;
};

static clatch_status check_input(const clatch_stream *stream, const clatch_tensor *tensor,
                                 const char *name)
{
    TRY(check_tensor(stream, tensor, name, FLOAT_TYPE));
    return check_rank(tensor, name, 2);
}

static int64_t head_count(const clatch_operand *view)
{
    return view->rank > 2 ? inner_length(view, 2) : 1;
}

static clatch_status measure(const clatch_operand *out, const clatch_operand *q,
                             const clatch_operand *k, const clatch_operand *v,
                             struct attention_sizes *sizes)
{
    *sizes = (struct attention_sizes){
        .heads = head_count(out),
        .groups = head_count(k) == 1 ? head_count(v) : head_count(k),
        .queries = inner_length(out, 1),
        .keys = inner_length(k, 1),
        .key_size = inner_length(k, 0),
        .value_size = inner_length(out, 0),
    };
    if (inner_length(q, 1) != sizes->queries || inner_length(q, 0) != sizes->key_size ||
        inner_length(v, 1) != sizes->keys || inner_length(v, 0) != sizes->value_size)
        return REFUSE("out %s, q %s, k %s and v %s are not [H, T, E], [H, T, D], [G, S, D] and "
                      "[G, S, E]",
                      SHAPE_TEXT(out), SHAPE_TEXT(q), SHAPE_TEXT(k), SHAPE_TEXT(v));
    if (sizes->groups ? sizes->heads % sizes->groups : sizes->heads)
        return REFUSE("k and v have %" PRId64 " heads, which does not divide the %" PRId64
                      " heads of out",
                      sizes->groups, sizes->heads);
    if (sizes->key_size > CLATCH_MAX_HEAD_SIZE || sizes->value_size > CLATCH_MAX_HEAD_SIZE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "k has shape %s and v has shape %s, but the head size can be at most %d",
                    SHAPE_TEXT(k), SHAPE_TEXT(v), CLATCH_MAX_HEAD_SIZE);
    return CLATCH_OK;
}

static clatch_status bind_heads(struct call *call, int place, const clatch_tensor *tensor,
                                const char *name, int64_t heads, int64_t rows, int64_t columns)
{
    return call_bind(call, place, tensor, name, 3, (const int64_t[]){heads, rows, columns});
}

static float scale_of(const clatch_attention_options *options, int64_t key_size)
{
    if (!isnan(options->scale))
        return (float)options->scale;
    return key_size ? (float)(1 / sqrt((double)key_size)) : 1;
}

static clatch_status attention(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *q,
                               const clatch_tensor *k, const clatch_tensor *v,
                               const clatch_attention_options *given)
{
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    TRY(options_read(&options, sizeof options, given));
    TRY(check_precision(options.precision));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_ATTENTION, out, "out", FLOAT_TYPE, 3));
    TRY(check_input(stream, q, "q"));
    TRY(check_input(stream, k, "k"));
    TRY(check_input(stream, v, "v"));
    struct attention_sizes size;
    TRY(measure(&out->view, &q->view, &k->view, &v->view, &size));
    TRY(bind_heads(&call, CLATCH_OPERAND_IN, q, "q", size.heads, size.queries, size.key_size));
    TRY(bind_heads(&call, CLATCH_ATTENTION_K, k, "k", size.groups, size.keys, size.key_size));
    TRY(bind_heads(&call, CLATCH_ATTENTION_V, v, "v", size.groups, size.keys, size.value_size));
    if (options.mask) {
        TRY(check_tensor(stream, options.mask, "mask", FLOAT_TYPE));
        TRY(bind_heads(&call, CLATCH_ATTENTION_MASK, options.mask, "mask", size.heads, size.queries,
                       size.keys));
    }
    call.op.task.params.attention =
        (clatch_attention_params){.scale = scale_of(&options, size.key_size),
                                  .causal = options.causal != 0,
                                  .precision = options.precision};
    return call_submit(&call);
}

clatch_status clatch_attention(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *q,
                               const clatch_tensor *k, const clatch_tensor *v,
                               const clatch_attention_options *options)
{
    return API_RESULT(attention(stream, out, q, k, v, options));
}
