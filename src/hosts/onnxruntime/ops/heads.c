#include "heads.h"

#include <inttypes.h>
#include <math.h>

clatch_tensor *split_heads(struct recorder *recorder, clatch_tensor *x, int64_t count)
{
    const struct shape shape = lengths_of(x);
    if (shape.rank == HEADS_RANK)
        return x;
    const int64_t width = clatch_length_fix(shape.lengths[2]);
    if (shape.rank != HEADS_RANK - 1 || count < 1 || width % count)
        return refuse(recorder, "an input cannot be split into %" PRId64 " heads", count);
    const struct shape split = {4, {shape.lengths[0], shape.lengths[1], count, width / count}};
    return move_axis(recorder, reshape(recorder, x, split), TOKEN_AXIS, HEAD_AXIS);
}

clatch_tensor *merge_heads(struct recorder *recorder, const clatch_tensor *heads)
{
    const clatch_tensor *tokens = move_axis(recorder, heads, TOKEN_AXIS, HEAD_AXIS);
    const struct shape shape = lengths_of(tokens);
    return reshape(recorder, tokens,
                   (struct shape){3, {shape.lengths[0], shape.lengths[1], span(shape, 2, 4)}});
}

clatch_tensor *append_tokens(struct recorder *recorder, const clatch_tensor *past,
                             clatch_tensor *heads)
{
    if (!past)
        return heads;
    const clatch_tensor *parts[] = {past, heads};
    clatch_tensor *out = new_result(recorder, clatch_tensor_dtype(past), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_concat(recorder->stream, out, 2, parts, TOKEN_AXIS), out);
}

/* In 16 bits, which hold the two numbers, it costs attention less to read. */
clatch_tensor *mask_where(struct recorder *recorder, const clatch_tensor *is_seen, double hidden)
{
    const bool fits_f16 = isinf(hidden) || (fabs(hidden) <= 0x1p14 && fmod(hidden, 16) == 0);
    clatch_tensor *out =
        new_result(recorder, fits_f16 ? CLATCH_F16 : CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    const clatch_input inputs[] = {
        TENSOR(is_seen), TENSOR(literal(recorder, CLATCH_F32, 0, NULL, &(float){0})), REAL(hidden)};
    return result(recorder, clatch_elementwise(recorder->stream, CLATCH_OP_WHERE, out, 3, inputs),
                  out);
}

clatch_tensor *add_masks(struct recorder *recorder, clatch_tensor *a, clatch_tensor *b)
{
    return a && b ? binary(recorder, CLATCH_OP_ADD, cast(recorder, a, CLATCH_F32), b) : a ? a : b;
}

clatch_tensor *is_within(struct recorder *recorder, const clatch_tensor *places, int64_t keys,
                         int64_t before, int64_t after)
{
    const clatch_tensor *ahead = binary(recorder, CLATCH_OP_SUBTRACT, counting(recorder, keys),
                                        insert_axis(recorder, places, clatch_tensor_rank(places)));
    if (before < 0)
        return APPLY(recorder, CLATCH_OP_LESS_EQUAL, TENSOR(ahead),
                     INTEGER(after < 0 ? INT64_MAX : after));
    const clatch_tensor *nearest = APPLY(recorder, CLATCH_OP_CLIP, TENSOR(ahead), INTEGER(-before),
                                         INTEGER(after < 0 ? INT64_MAX : after));
    return binary(recorder, CLATCH_OP_EQUAL, ahead, nearest);
}

clatch_tensor *mask_after(struct recorder *recorder, int64_t past, int64_t queries, int64_t keys,
                          int64_t before, int64_t after, int32_t *is_causal)
{
    if (before < 0 && after < 0)
        return NULL;
    if (is_causal && before < 0 && after == 0 &&
        is_same(recorder, computed(recorder, CLATCH_OP_ADD, past, queries), keys)) {
        *is_causal = true;
        return NULL;
    }
    const clatch_tensor *places = APPLY(
        recorder, CLATCH_OP_ADD, TENSOR(counting(recorder, queries)), length_input(recorder, past));
    return mask_where(recorder, is_within(recorder, places, keys, before, after), -INFINITY);
}

/* ONNX Runtime takes a scale of 0 for none. */
clatch_attention_options attention_options(const struct recorder *recorder)
{
    const struct node *node = recorder->node;
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.scale = real_attribute(node, "scale", NAN);
    if (options.scale == 0 && !node->is_onnx)
        options.scale = NAN;
    options.soft_cap = fmax(real_attribute(node, "softcap", 0), 0);
    options.precision = product_precision(recorder);
    return options;
}

/* Heads of keys or values, repeated for each of the query heads that share them. */
static clatch_tensor *repeat_heads(struct recorder *recorder, const clatch_tensor *x, int64_t count)
{
    struct shape shape = lengths_of(x);
    const int64_t own = clatch_length_fix(shape.lengths[HEAD_AXIS]);
    const struct shape repeats = {3, {own ? count / own : 0, 1, 1}};
    shape.lengths[HEAD_AXIS] = count;
    return reshape(recorder, expand(recorder, insert_axis(recorder, x, TOKEN_AXIS), repeats),
                   shape);
}

static clatch_tensor *multiply_heads(struct recorder *recorder, const clatch_tensor *a,
                                     const clatch_tensor *b, const clatch_gemm_options *options)
{
    const int64_t heads = clatch_length_fix(lengths_of(a).lengths[HEAD_AXIS]);
    clatch_tensor *out = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    return result(recorder,
                  clatch_gemm(recorder->stream, out, a, repeat_heads(recorder, b, heads), options),
                  out);
}

clatch_tensor *scores_of(struct recorder *recorder, const clatch_tensor *q, const clatch_tensor *k,
                         double factor)
{
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = true;
    options.alpha =
        isnan(factor) ? 1 / sqrt((double)clatch_length_fix(lengths_of(q).lengths[3])) : factor;
    return multiply_heads(recorder, q, k, &options);
}

clatch_tensor *cap_scores(struct recorder *recorder, clatch_tensor *scores, double cap)
{
    return cap > 0
               ? scale(recorder,
                       unary(recorder, CLATCH_OP_TANH, scale(recorder, scores, 1 / cap, 0)), cap, 0)
               : scores;
}

/* For heads that are too long for clatch_attention. */
static clatch_tensor *attend_in_steps(struct recorder *recorder, const clatch_tensor *q,
                                      const clatch_tensor *k, const clatch_tensor *v,
                                      const clatch_attention_options *options)
{
    if (options->sinks)
        return refuse(recorder, "heads with a sink must have at most %d elements",
                      CLATCH_MAX_HEAD_SIZE);
    clatch_tensor *scores =
        cap_scores(recorder, scores_of(recorder, q, k, options->scale), options->soft_cap);
    const int64_t keys = lengths_of(k).lengths[TOKEN_AXIS],
                  queries = lengths_of(q).lengths[TOKEN_AXIS];
    if (options->causal)
        scores = binary(recorder, CLATCH_OP_ADD, scores,
                        mask_after(recorder, computed(recorder, CLATCH_OP_SUBTRACT, keys, queries),
                                   queries, keys, -1, 0, NULL));
    check(recorder, clatch_softmax(recorder->stream, scores, scores, options->mask, 1));
    return multiply_heads(recorder, scores, v, NULL);
}

clatch_tensor *attend(struct recorder *recorder, const clatch_tensor *q, const clatch_tensor *k,
                      const clatch_tensor *v, const clatch_attention_options *options)
{
    const struct shape queries = lengths_of(q), values = lengths_of(v);
    if (queries.rank != HEADS_RANK || values.rank != HEADS_RANK)
        return refuse(recorder, "its heads do not have %d axes", HEADS_RANK);
    const int64_t value_size = clatch_length_fix(values.lengths[3]);
    if (max_i64(clatch_length_fix(queries.lengths[3]), value_size) > CLATCH_MAX_HEAD_SIZE)
        return attend_in_steps(recorder, q, k, v, options);
    const struct shape stored = {
        4,
        {queries.lengths[0], queries.lengths[TOKEN_AXIS], queries.lengths[HEAD_AXIS], value_size}};
    clatch_tensor *out =
        move_axis(recorder, new_like(recorder, output_type(recorder, 0), stored, NULL), HEAD_AXIS,
                  TOKEN_AXIS);
    return result(recorder, clatch_attention(recorder->stream, out, q, k, v, options), out);
}

clatch_tensor *turns_at(struct recorder *recorder, int cosines, clatch_tensor *positions)
{
    const clatch_tensor *parts[] = {input(recorder, cosines), input(recorder, cosines + 1)};
    clatch_tensor **turns = remembered(
        recorder, (struct question){"turns", .tensors = {parts[0], parts[1], positions}});
    if (!turns || *turns)
        return turns ? *turns : NULL;
    if (positions)
        watch_places(recorder, positions, lengths_of(parts[0]).lengths[0]);
    for (int side = 0; positions && side < 2; side++)
        parts[side] = gather_rows(recorder, parts[side], positions);
    clatch_tensor *joined = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_concat(recorder->stream, joined, 2, parts, -1));
    return *turns = insert_axis(recorder, joined, HEAD_AXIS);
}

clatch_tensor *rotate(struct recorder *recorder, const clatch_tensor *heads,
                      const clatch_tensor *turns, bool is_interleaved)
{
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.layout = is_interleaved ? CLATCH_ROPE_INTERLEAVED : CLATCH_ROPE_HALVES;
    options.dimensions = clatch_length_fix(lengths_of(turns).lengths[3]);
    clatch_tensor *out = new_like(recorder, held_type(recorder, clatch_tensor_dtype(heads)),
                                  lengths_of(heads), heads);
    return result(recorder, clatch_rotate(recorder->stream, out, heads, turns, &options), out);
}
