/* ONNX's Attention, and the RotaryEmbedding of both domains. */
#include "heads.h"

#include <math.h>

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    PAST_KEYS,
    PAST_VALUES,
    KEY_COUNTS,
};

enum {
    PRESENT_KEYS = 1,
    PRESENT_VALUES,
    SCORES,
};

/* The step after which the scores are given out. */
enum {
    SCALED,
    CAPPED,
    MASKED,
    WEIGHED,
};

/* One that is too short hides the remaining keys. */
static clatch_tensor *make_mask(struct recorder *recorder, clatch_tensor *given, int64_t keys)
{
    const clatch_dtype dtype = clatch_tensor_dtype(given);
    clatch_tensor *mask = dtype == CLATCH_BOOL       ? mask_where(recorder, given, -INFINITY)
                          : FLOAT_TYPES >> dtype & 1 ? given
                                                     : cast(recorder, given, CLATCH_F32);
    struct shape shape = lengths_of(mask);
    const int last = resolve_axis(recorder, -1, shape.rank);
    const int64_t length = shape.lengths[last];
    if (!is_less(recorder, length, keys))
        return mask;
    shape.lengths[last] = keys;
    clatch_tensor *padded = filled(recorder, clatch_tensor_dtype(mask), shape, -INFINITY);
    return result(recorder,
                  clatch_copy(recorder->stream, slice(recorder, padded, last, 0, length, 1), mask),
                  padded);
}

static clatch_tensor *given_mask(struct recorder *recorder, int64_t keys)
{
    clatch_tensor *given = input(recorder, MASK);
    clatch_tensor **mask =
        given ? remembered(recorder, (struct question){"given mask", {given}, {keys}}) : NULL;
    return !mask ? NULL : *mask ? *mask : (*mask = make_mask(recorder, given, keys));
}

/* What the node hides by the places of queries and keys. Where it is plainly causal, and
 * `is_causal` is not NULL, that is set instead. */
static clatch_tensor *mask_by_places(struct recorder *recorder, int64_t queries, int64_t keys,
                                     int32_t *is_causal)
{
    const struct node *node = recorder->node;
    const int64_t before = integer_attribute(node, "left_window_size", -1),
                  after = integer_attribute(node, "is_causal", 0)
                              ? 0
                              : integer_attribute(node, "right_window_size", -1),
                  past = lengths_of(input(recorder, PAST_KEYS)).lengths[TOKEN_AXIS];
    if (!input(recorder, KEY_COUNTS))
        return mask_after(recorder, past, queries, keys, before, after, is_causal);
    const clatch_tensor *counts = input(recorder, KEY_COUNTS);
    counts = reshape(recorder, counts, (struct shape){3, {lengths_of(counts).lengths[0], 1, 1}});
    const clatch_tensor *first =
        APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(counts), length_input(recorder, queries));
    const clatch_tensor *places =
        binary(recorder, CLATCH_OP_ADD, first, counting(recorder, queries));
    const clatch_tensor *is_real = binary(recorder, CLATCH_OP_LESS, counting(recorder, keys),
                                          insert_axis(recorder, counts, 3));
    return mask_where(recorder,
                      binary(recorder, CLATCH_OP_LOGICAL_AND, is_real,
                             is_within(recorder, places, keys, before, after)),
                      -INFINITY);
}

static clatch_tensor *scores_after(struct recorder *recorder, int64_t step, const clatch_tensor *q,
                                   const clatch_tensor *k, const clatch_attention_options *options)
{
    clatch_tensor *scores = scores_of(recorder, q, k, options->scale);
    if (step >= CAPPED)
        scores = cap_scores(recorder, scores, options->soft_cap);
    if (step >= MASKED && options->mask)
        scores = binary(recorder, CLATCH_OP_ADD, scores, options->mask);
    if (step >= WEIGHED)
        check(recorder, clatch_softmax(recorder->stream, scores, scores, NULL, 1));
    return as_output(recorder, scores, SCORES);
}

static clatch_tensor *record_attention(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *q = split_heads(recorder, product_input(recorder, QUERY),
                                         integer_attribute(node, "q_num_heads", 0));
    clatch_tensor *pair[2];
    for (int side = 0; side < 2; side++) {
        pair[side] = append_tokens(recorder, input(recorder, PAST_KEYS + side),
                                   split_heads(recorder, product_input(recorder, KEY + side),
                                               integer_attribute(node, "kv_num_heads", 0)));
        set_output(recorder, PRESENT_KEYS + side, pair[side]);
    }
    const bool gives_scores = value_at(&node->outputs, SCORES);
    const int64_t keys = lengths_of(pair[0]).lengths[TOKEN_AXIS];
    clatch_attention_options options = attention_options(recorder);
    clatch_tensor *mask = given_mask(recorder, keys);
    options.mask = add_masks(recorder, mask,
                             mask_by_places(recorder, lengths_of(q).lengths[TOKEN_AXIS], keys,
                                            gives_scores ? NULL : &options.causal));
    if (gives_scores)
        set_output(recorder, SCORES,
                   scores_after(recorder, integer_attribute(node, "qk_matmul_output_mode", SCALED),
                                q, pair[0], &options));
    clatch_tensor *out = attend(recorder, q, pair[0], pair[1], &options);
    return clatch_tensor_rank(input(recorder, QUERY)) == HEADS_RANK ? out
                                                                    : merge_heads(recorder, out);
}

static bool attends_in_floats(const struct node *node)
{
    const struct value *mask = value_at(&node->inputs, MASK);
    return has_type(node->inputs.items[VALUE], FLOAT_TYPES) &&
           (!mask || (mask->rank != 0 && mask->dtype != CLATCH_F64)) &&
           !(value_at(&node->inputs, PAST_KEYS) && value_at(&node->inputs, KEY_COUNTS));
}

/* ONNX Runtime's form may give one position, from which the tokens count on. */
static clatch_tensor *positions_of(struct recorder *recorder, int index)
{
    clatch_tensor *positions = input(recorder, index);
    if (!positions || clatch_tensor_rank(positions) > 1)
        return positions;
    const struct shape shape = lengths_of(input(recorder, 0));
    const clatch_tensor *steps =
        counting(recorder, shape.lengths[shape.rank == HEADS_RANK ? TOKEN_AXIS : 1]);
    return insert_axis(recorder, binary(recorder, CLATCH_OP_ADD, positions, steps), 0);
}

static clatch_tensor *record_rotation(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *turns =
        turns_at(recorder, node->operation->variant, positions_of(recorder, node->is_onnx ? 3 : 1));
    clatch_tensor *x = input(recorder, 0);
    const int64_t dimensions = clatch_length_fix(lengths_of(turns).lengths[3]),
                  stated = integer_attribute(node, "rotary_embedding_dim", 0);
    if (!dimensions || (stated && stated != dimensions))
        return refuse(recorder, "its cosines do not fit its rotary_embedding_dim");
    int64_t heads = integer_attribute(node, "num_heads", 0);
    if (!heads && clatch_tensor_rank(x) != HEADS_RANK)
        heads = clatch_length_fix(lengths_of(x).lengths[2]) / dimensions;
    clatch_tensor *out = rotate(recorder, split_heads(recorder, x, heads), turns,
                                integer_attribute(node, "interleaved", 0));
    return clatch_tensor_rank(x) == HEADS_RANK ? out : merge_heads(recorder, out);
}

static bool rotates_plainly(const struct node *node)
{
    const struct value *cosines = node->inputs.items[node->operation->variant];
    const int64_t stated = integer_attribute(node, "rotary_embedding_dim", 0);
    return !integer_attribute(node, "is_packed_batching", 0) &&
           real_attribute(node, "scale", 1) == 1 &&
           (!stated || cosines->rank != 2 || cosines->shape[1] <= stated / 2);
}

/* A rotation's variant is the input of its cosines. */
const struct operation attention_operations[] = {
    {"Attention", 23, FLOAT_TYPES, record_attention, .growth = ATTENDS,
     .accepts = attends_in_floats},
    {"RotaryEmbedding", 23, FLOAT_TYPES, record_rotation, .variant = 1},
    {MICROSOFT "RotaryEmbedding", 1, FLOAT_TYPES, record_rotation, 2, .accepts = rotates_plainly,
     KNOWS("interleaved is_packed_batching num_heads rotary_embedding_dim scale", 4, 1)},
    {0},
};
