/* ONNX Runtime's Attention and MultiHeadAttention, whose masks tell padding from tokens. */
#include "heads.h"

#include <math.h>

/* The inputs of MultiHeadAttention. */
enum {
    QUERY,
    KEY,
    VALUE,
    BIAS,
    PADDING,
    SCORE_BIAS,
    PAST_KEYS,
    PAST_VALUES,
    INPUT_COUNT,
};

/* Those of Attention, which also projects. */
enum {
    PROJECTED_WEIGHTS = 1,
    PROJECTED_BIAS,
    PROJECTED_PADDING,
    PROJECTED_PAST,
    PROJECTED_SCORE_BIAS,
    PROJECTED_INPUT_COUNT,
};

/* A list has each row's end, and then perhaps each row's start. */
static clatch_tensor *is_between_bounds(struct recorder *recorder, clatch_tensor *list,
                                        int64_t batch, int64_t keys)
{
    const clatch_tensor *places = counting(recorder, keys);
    const clatch_tensor *bounds = insert_axis(recorder, list, 1);
    clatch_tensor *is_seen =
        binary(recorder, CLATCH_OP_LESS, places, slice(recorder, bounds, 0, 0, batch, 1));
    if (!is_same(recorder, lengths_of(list).lengths[0],
                 computed(recorder, CLATCH_OP_MULTIPLY, batch, 2)))
        return is_seen;
    return binary(recorder, CLATCH_OP_LOGICAL_AND, is_seen,
                  binary(recorder, CLATCH_OP_GREATER_EQUAL, places,
                         slice(recorder, bounds, 0, batch, batch, 1)));
}

static clatch_tensor *padding_mask(struct recorder *recorder, int index, int64_t batch,
                                   int64_t keys)
{
    clatch_tensor *given = input(recorder, index);
    const double hidden = real_attribute(recorder->node, "mask_filter_value", -10000);
    const union {
        double real;
        int64_t bits;
    } topic = {hidden};
    clatch_tensor **mask =
        given ? remembered(recorder, (struct question){"padding", {given}, {keys, topic.bits}})
              : NULL;
    if (!mask || *mask)
        return mask ? *mask : NULL;
    const int rank = clatch_tensor_rank(given);
    if (rank < 1 || rank >= HEADS_RANK)
        return refuse(recorder, "its mask has %d axes", rank);
    clatch_tensor *is_seen = rank == 1
                                 ? is_between_bounds(recorder, given, batch, keys)
                                 : APPLY(recorder, CLATCH_OP_GREATER, TENSOR(given), INTEGER(0));
    *mask = insert_axis(recorder, mask_where(recorder, is_seen, hidden), HEAD_AXIS);
    return *mask = rank == 3 ? *mask : insert_axis(recorder, *mask, HEAD_AXIS);
}

/* `k` and `v` begin with `past` earlier tokens. */
static clatch_tensor *attend_padded(struct recorder *recorder, const clatch_tensor *q,
                                    const clatch_tensor *k, const clatch_tensor *v, int64_t past,
                                    int padding, int score_bias)
{
    const struct shape queries = lengths_of(q);
    const int64_t keys = lengths_of(k).lengths[TOKEN_AXIS], count = queries.lengths[TOKEN_AXIS];
    clatch_attention_options options = attention_options(recorder);
    clatch_tensor *mask = padding_mask(recorder, padding, queries.lengths[0], keys);
    mask = add_masks(recorder, mask, input(recorder, score_bias));
    if (integer_attribute(recorder->node, "unidirectional", 0) && count != 1)
        mask = add_masks(recorder, mask,
                         mask_after(recorder, past, count, keys, -1, 0, &options.causal));
    options.mask = mask;
    return merge_heads(recorder, attend(recorder, q, k, v, &options));
}

/* Keys and values that come as heads have had their bias. */
static clatch_tensor *record_heads(struct recorder *recorder)
{
    const int64_t count = integer_attribute(recorder->node, "num_heads", 0);
    clatch_tensor *heads[3];
    int64_t start = 0;
    for (int part = QUERY; part <= VALUE; part++) {
        clatch_tensor *x = product_input(recorder, part);
        if (input(recorder, BIAS) && clatch_tensor_rank(x) != HEADS_RANK) {
            const int64_t width = clatch_length_fix(lengths_of(x).lengths[2]);
            x = binary(recorder, CLATCH_OP_ADD, x,
                       slice(recorder, input(recorder, BIAS), 0, start, width, 1));
            start += width;
        }
        heads[part] = split_heads(recorder, x, count);
    }
    for (int part = KEY; part <= VALUE; part++) {
        heads[part] = append_tokens(recorder, input(recorder, PAST_KEYS + part - KEY), heads[part]);
        set_output(recorder, part, heads[part]);
    }
    return attend_padded(recorder, heads[QUERY], heads[KEY], heads[VALUE],
                         lengths_of(input(recorder, PAST_KEYS)).lengths[TOKEN_AXIS], PADDING,
                         SCORE_BIAS);
}

static bool has_separate_parts(const struct node *node)
{
    const struct value *padding = value_at(&node->inputs, PADDING);
    return value_at(&node->inputs, VALUE) && (!padding || padding->rank < HEADS_RANK);
}

static void project(struct recorder *recorder, clatch_tensor **heads)
{
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    options.bias = input(recorder, PROJECTED_BIAS);
    clatch_tensor *all = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_gemm(recorder->stream, all, product_input(recorder, 0),
                                product_input(recorder, PROJECTED_WEIGHTS), &options));
    const struct integers widths = integers_attribute(recorder->node, "qkv_hidden_sizes");
    const int64_t third = clatch_length_fix(lengths_of(all).lengths[2]) / 3;
    int64_t start = 0;
    for (int part = QUERY; part <= VALUE; part++) {
        const int64_t width = part < widths.count ? widths.items[part] : third;
        heads[part] = split_heads(recorder, slice(recorder, all, 2, start, width, 1),
                                  integer_attribute(recorder->node, "num_heads", 0));
        start = computed(recorder, CLATCH_OP_ADD, start, width);
    }
}

/* Its past and its present are keys and values along a first axis. */
static clatch_tensor *record_projection(struct recorder *recorder)
{
    clatch_tensor *heads[3];
    project(recorder, heads);
    const clatch_tensor *past = input(recorder, PROJECTED_PAST), *present[2];
    for (int side = 0; side < 2; side++) {
        if (past)
            heads[KEY + side] = append_tokens(
                recorder, remove_axis(recorder, slice(recorder, past, 0, side, 1, 1), 0),
                heads[KEY + side]);
        present[side] = insert_axis(recorder, heads[KEY + side], 0);
    }
    if (value_at(&recorder->node->outputs, 1)) {
        clatch_tensor *joined =
            new_result(recorder, recorder->node->outputs.items[1]->dtype, CLATCH_ORDER_ROW_MAJOR);
        check(recorder, clatch_concat(recorder->stream, joined, 2, present, 0));
        set_output(recorder, 1, joined);
    }
    return attend_padded(recorder, heads[QUERY], heads[KEY], heads[VALUE],
                         lengths_of(past).lengths[TOKEN_AXIS + 1], PROJECTED_PADDING,
                         PROJECTED_SCORE_BIAS);
}

static bool projects_plainly(const struct node *node)
{
    const struct value *padding = value_at(&node->inputs, PROJECTED_PADDING);
    return !integer_attribute(node, "do_rotary", 0) &&
           !integer_attribute(node, "past_present_share_buffer", 0) &&
           (!padding || padding->rank < HEADS_RANK);
}

const struct operation padded_attention_operations[] = {
    {MICROSOFT "Attention", 1, FLOAT_TYPES, record_projection, .growth = SUMS_PRODUCTS,
     .summed_axis = -2, .accepts = projects_plainly,
     KNOWS("do_rotary mask_filter_value num_heads past_present_share_buffer "
           "qkv_hidden_sizes rotary_embedding_dim scale unidirectional",
           PROJECTED_INPUT_COUNT, 2)},
    {MICROSOFT "MultiHeadAttention", 1, FLOAT_TYPES, record_heads, .growth = ATTENDS,
     .accepts = has_separate_parts,
     KNOWS("mask_filter_value num_heads scale unidirectional", INPUT_COUNT, 3)},
    {0},
};
