/* GroupQueryAttention: a decoder's attention with its rotation and its KV cache. */
#include "grouped_attention.h"

#include "heads.h"

#include <math.h>
#include <string.h>

struct tokens {
    clatch_tensor *q, *k, *v;
};

static struct tokens split_tokens(struct recorder *recorder)
{
    const int64_t heads = integer_attribute(recorder->node, "num_heads", 0),
                  groups = integer_attribute(recorder->node, "kv_num_heads", 0);
    clatch_tensor *query = product_input(recorder, GROUPED_QUERY);
    if (input(recorder, GROUPED_KEY))
        return (struct tokens){
            split_heads(recorder, query, heads),
            split_heads(recorder, product_input(recorder, GROUPED_KEY), groups),
            split_heads(recorder, product_input(recorder, GROUPED_VALUE), groups)};
    const clatch_tensor *all = split_heads(recorder, query, heads + 2 * groups);
    return (struct tokens){slice(recorder, all, HEAD_AXIS, 0, heads, 1),
                           slice(recorder, all, HEAD_AXIS, heads, groups, 1),
                           slice(recorder, all, HEAD_AXIS, heads + groups, groups, 1)};
}

/* Where the new tokens go, as [B, T]. A first prompt is padded at its end, and starts at 0. */
static clatch_tensor *places_of_tokens(struct recorder *recorder, int64_t count)
{
    clatch_tensor *last_keys = input(recorder, GROUPED_LAST_KEYS);
    clatch_tensor **places =
        remembered(recorder, (struct question){"places", {last_keys}, {count}});
    if (!places || *places)
        return places ? *places : NULL;
    const struct shape rows = lengths_of(last_keys);
    clatch_tensor *last = cast(
        recorder, reshape(recorder, last_keys, (struct shape){2, {span(rows, 0, rows.rank), 1}}),
        CLATCH_I64);
    if (count == 1)
        return *places = last;
    const clatch_tensor *first =
        APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(last),
              length_input(recorder, computed(recorder, CLATCH_OP_ADD, count, -1)));
    return *places = binary(recorder, CLATCH_OP_ADD, unary(recorder, CLATCH_OP_RELU, first),
                            counting(recorder, count));
}

static clatch_tensor *causal_mask(struct recorder *recorder, const clatch_tensor *places,
                                  int64_t keys)
{
    const int64_t window = integer_attribute(recorder->node, "local_window_size", -1);
    clatch_tensor **mask =
        remembered(recorder, (struct question){"mask", {places}, {keys, window}});
    if (!mask || *mask)
        return mask ? *mask : NULL;
    const clatch_tensor *is_seen =
        is_within(recorder, places, keys, window > 0 ? window - 1 : -1, 0);
    return *mask = insert_axis(recorder, mask_where(recorder, is_seen, -INFINITY), HEAD_AXIS);
}

/* The bias has a column for each real key. */
static clatch_tensor *with_bias(struct recorder *recorder, clatch_tensor *mask, int64_t keys)
{
    const clatch_tensor *bias = input(recorder, GROUPED_BIAS);
    if (!bias)
        return mask;
    struct shape shape = lengths_of(bias);
    const int64_t given = computed(recorder, CLATCH_OP_MINIMUM, shape.lengths[3], keys);
    shape.lengths[3] = keys;
    clatch_tensor *padded = filled(recorder, CLATCH_F32, shape, 0);
    check(recorder, clatch_copy(recorder->stream, slice(recorder, padded, 3, 0, given, 1),
                                slice(recorder, bias, 3, 0, given, 1)));
    return add_masks(recorder, padded, mask);
}

static clatch_tensor *normalise_heads(struct recorder *recorder, clatch_tensor *heads, int gain,
                                      const char *own_epsilon)
{
    const struct node *node = recorder->node;
    if (!input(recorder, gain))
        return heads;
    const double epsilon =
        real_attribute(node, own_epsilon, real_attribute(node, "qk_norm_epsilon", 1e-6));
    clatch_tensor *out = new_like(recorder, CLATCH_F32, lengths_of(heads), heads);
    return result(recorder,
                  clatch_rms_norm(recorder->stream, out, heads, input(recorder, gain), epsilon),
                  out);
}

/* Without rooms, the present is a new tensor. */
static clatch_tensor *open_cache(struct recorder *recorder, int side, const clatch_tensor *heads,
                                 int64_t total)
{
    clatch_tensor *past = input(recorder, GROUPED_PAST_KEYS + side);
    if (recorder->node->has_rooms)
        return past;
    struct shape shape = lengths_of(heads);
    const int64_t known = past ? lengths_of(past).lengths[TOKEN_AXIS] : 0;
    shape.lengths[TOKEN_AXIS] =
        as_length(recorder, computed(recorder, CLATCH_OP_MAXIMUM, known, total));
    clatch_tensor *present = filled(recorder, recorder->node->inputs.items[0]->dtype, shape, 0);
    if (past)
        check(recorder, clatch_copy(recorder->stream,
                                    slice(recorder, present, TOKEN_AXIS, 0, known, 1), past));
    set_output(recorder, GROUPED_PRESENT_KEYS + side, present);
    return present;
}

/* Gives the keys or values that the queries may see. */
static clatch_tensor *store(struct recorder *recorder, int side, const clatch_tensor *heads,
                            const clatch_tensor *places, int64_t keys)
{
    clatch_tensor *cache = open_cache(recorder, side, heads, keys);
    check(recorder, clatch_scatter_rows(recorder->stream, cache, heads,
                                        insert_axis(recorder, places, HEAD_AXIS)));
    const int64_t capacity = lengths_of(cache).lengths[TOKEN_AXIS];
    return slice(recorder, cache, TOKEN_AXIS, 0,
                 computed(recorder, CLATCH_OP_MINIMUM, keys, capacity), 1);
}

static clatch_tensor *sinks(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    if (input(recorder, GROUPED_SINKS))
        return cast(recorder, input(recorder, GROUPED_SINKS), CLATCH_F32);
    return integer_attribute(node, "smooth_softmax", 0) == 1
               ? literal(recorder, CLATCH_F32, 1, &(int64_t){1}, &(float){0})
               : NULL;
}

static clatch_tensor *record_grouped_attention(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    struct tokens tokens = split_tokens(recorder);
    const int64_t keys = as_length(recorder, host_length(recorder, GROUPED_TOTAL).value.i64);
    clatch_tensor *places = places_of_tokens(recorder, lengths_of(tokens.q).lengths[TOKEN_AXIS]),
                  *mask = causal_mask(recorder, places, keys);
    clatch_tensor *given = input(recorder, GROUPED_POSITIONS);
    const clatch_tensor *turns = integer_attribute(node, "do_rotary", 0) == 1
                                     ? turns_at(recorder, GROUPED_COSINES, given ? given : places)
                                     : NULL;
    tokens.q = normalise_heads(recorder, tokens.q, GROUPED_QUERY_GAIN, "q_norm_epsilon");
    tokens.k = normalise_heads(recorder, tokens.k, GROUPED_KEY_GAIN, "k_norm_epsilon");
    if (turns) {
        const bool is_interleaved = integer_attribute(node, "rotary_interleaved", 0) == 1;
        tokens.q = rotate(recorder, tokens.q, turns, is_interleaved);
        tokens.k = rotate(recorder, tokens.k, turns, is_interleaved);
    }
    const clatch_tensor *k = store(recorder, 0, tokens.k, places, keys),
                        *v = store(recorder, 1, tokens.v, places, keys);
    const int64_t seen = lengths_of(k).lengths[TOKEN_AXIS];
    clatch_attention_options options = attention_options(recorder);
    options.mask = with_bias(recorder, slice(recorder, mask, 3, 0, seen, 1), seen);
    options.sinks = sinks(recorder);
    return merge_heads(recorder, attend(recorder, tokens.q, k,
                                        slice(recorder, v, TOKEN_AXIS, 0, seen, 1), &options));
}

static bool has_a_plain_cache(const struct node *node)
{
    const struct value *past = value_at(&node->inputs, GROUPED_PAST_KEYS);
    return (!past || past->dtype == node->inputs.items[0]->dtype) &&
           !value_at(&node->inputs, GROUPED_KEY_SCALE) &&
           !value_at(&node->inputs, GROUPED_VALUE_SCALE) &&
           strcmp(text_attribute(node, "k_quant_type", "NONE"), "NONE") == 0 &&
           strcmp(text_attribute(node, "v_quant_type", "NONE"), "NONE") == 0 &&
           !integer_attribute(node, "sliding_window_cache", 0) &&
           integer_attribute(node, "causal", 1) &&
           integer_attribute(node, "local_window_size", -1) != 0;
}

const struct operation grouped_attention_operations[] = {
    {MICROSOFT "GroupQueryAttention", 1, FLOAT_TYPES, record_grouped_attention,
     .host_inputs = INPUT(GROUPED_TOTAL),
     .settled_inputs = INPUT(GROUPED_LAST_KEYS) | INPUT(GROUPED_TOTAL), .growth = ATTENDS,
     .accepts = has_a_plain_cache,
     KNOWS("num_heads kv_num_heads scale softcap local_window_size do_rotary "
           "rotary_interleaved smooth_softmax qk_output causal sliding_window_cache "
           "k_quant_type v_quant_type kv_cache_bit_width qk_norm_epsilon q_norm_epsilon "
           "k_norm_epsilon",
           GROUPED_INPUT_COUNT, GROUPED_OUTPUT_COUNT)},
    {0},
};
