/* The layers of hybrid language models that carry a state of fixed size from token to token. */
#include "heads.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_STATE,
    DECAY,
    BETA,
};

enum {
    FILTERS = 1,
    BIAS,
    PAST_SIGNAL,
    TIME_AXIS = 2,
    /* Each is a term of an expression. */
    MOST_TAPS = 16,
};

static bool accepts_linear_attention(const struct node *node)
{
    static const char *const rules[] = {"linear", "gated", "delta", "gated_delta"};
    const int rule = !!value_at(&node->inputs, DECAY) + 2 * !!value_at(&node->inputs, BETA);
    const struct value *query = node->inputs.items[QUERY];
    const int64_t heads = integer_attribute(node, "q_num_heads", 0);
    return !strcmp(text_attribute(node, "update_rule", "gated_delta"), rules[rule]) && heads > 0 &&
           !integer_attribute(node, "state_window", 0) &&
           (query->rank != HEADS_RANK - 1 || query->shape[2] / heads <= CLATCH_MAX_STATE_SIZE);
}

/* Neighbours among `count` heads share each head of x. */
static clatch_tensor *repeat_heads(struct recorder *recorder, clatch_tensor *x, int64_t count)
{
    const struct shape shape = lengths_of(x);
    const int64_t own = clatch_length_fix(shape.lengths[HEAD_AXIS]);
    if (own == count)
        return x;
    if (own < 1 || count % own)
        return refuse(recorder, "%" PRId64 " heads cannot share %" PRId64, count, own);
    const int64_t *lengths = shape.lengths;
    x = expand(recorder, insert_axis(recorder, x, HEAD_AXIS + 1),
               (struct shape){5, {lengths[0], own, count / own, lengths[2], lengths[3]}});
    return reshape(recorder, x, (struct shape){4, {lengths[0], count, lengths[2], lengths[3]}});
}

static int64_t width_of(const clatch_tensor *x)
{
    const struct shape shape = lengths_of(x);
    return shape.rank ? clatch_length_fix(shape.lengths[shape.rank - 1]) : 0;
}

/* The core's state is [V, K], and ONNX's [K, V]. */
static clatch_tensor *record_linear_attention(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const int64_t query_heads = integer_attribute(node, "q_num_heads", 0),
                  state_heads = integer_attribute(node, "kv_num_heads", 0),
                  heads = max_i64(query_heads, state_heads);
    clatch_tensor *q = split_heads(recorder, input(recorder, QUERY), query_heads),
                  *v = split_heads(recorder, input(recorder, VALUE), state_heads),
                  *k = input(recorder, KEY), *past = input(recorder, PAST_STATE),
                  *decay = input(recorder, DECAY), *beta = input(recorder, BETA);
    k = split_heads(recorder, k, width_of(k) / max_i64(width_of(q), 1));
    q = repeat_heads(recorder, q, heads);
    if (!past)
        past = filled(
            recorder, CLATCH_F32,
            (struct shape){4, {lengths_of(q).lengths[0], state_heads, width_of(q), width_of(v)}},
            0);
    const clatch_tensor *state = move_axis(recorder, repeat_heads(recorder, past, heads), 2, 3);

    clatch_recurrence_options options = CLATCH_RECURRENCE_OPTIONS_INIT;
    const double factor = real_attribute(node, "scale", 0);
    options.scale = factor ? factor : 1 / sqrt((double)width_of(q));
    clatch_tensor *gates =
        decay ? repeat_heads(recorder, split_heads(recorder, decay, state_heads), heads)
              : filled(recorder, CLATCH_F32, (struct shape){0}, 0);
    if (beta) {
        options.rule = CLATCH_RECURRENCE_DELTA;
        beta = repeat_heads(recorder, split_heads(recorder, beta, width_of(beta)), heads);
        options.terms = remove_axis(recorder, beta, HEADS_RANK - 1);
    } else {
        gates = unary(recorder, CLATCH_OP_EXP, widened(recorder, gates));
    }
    gates = expand(recorder, gates, lengths_of(q));
    k = repeat_heads(recorder, k, heads);
    v = repeat_heads(recorder, v, heads);
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), lengths_of(v), v),
                  *next = new_like(recorder, output_type(recorder, 1), lengths_of(state), state);
    if (!check(recorder,
               clatch_recurrence(recorder->stream, out, next, state, q, k, v, gates, &options)))
        return NULL;
    next = slice(recorder, next, HEAD_AXIS, 0, state_heads, heads / state_heads);
    set_output(recorder, 1, move_axis(recorder, next, 2, 3));
    return merge_heads(recorder, out);
}

static int activation_of(const struct node *node)
{
    return CHOICE(node, "activation", "none", "silu", "swish");
}

/* Those settings of ONNX Runtime's own operator that leave it the standard's. */
static bool has_the_plain_form(const struct node *node)
{
    static const char *const unset[] = {"channels_last", "input_channel_offset",  "input_channels",
                                        "state_length",  "state_update_capacity", "state_window"};
    for (size_t index = 0; index < COUNT_OF(unset); index++)
        if (integer_attribute(node, unset[index], 0))
            return false;
    return integer_attribute(node, "dilation", 1) == 1 &&
           integer_attribute(node, "state_channels_last", 0) <= 0;
}

static bool accepts_causal_filters(const struct node *node)
{
    const struct value *filters = node->inputs.items[FILTERS];
    return has_the_plain_form(node) && filters->rank == TIME_AXIS + 1 &&
           filters->shape[TIME_AXIS] <= MOST_TAPS && activation_of(node) >= 0;
}

/* As an expression, which the core fuses, and whose length may vary. */
static clatch_tensor *record_causal_filters(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0), *past = input(recorder, PAST_SIGNAL);
    const clatch_tensor *filters = remove_axis(recorder, input(recorder, FILTERS), 1);
    const struct shape shape = lengths_of(x);
    const int64_t taps = width_of(filters), length = shape.lengths[TIME_AXIS];
    if (!past)
        past = filled(recorder, clatch_tensor_dtype(x),
                      (struct shape){3, {shape.lengths[0], shape.lengths[1], taps - 1}}, 0);
    if (width_of(past) != taps - 1)
        return refuse(recorder, "its past must have %" PRId64 " steps", taps - 1);
    clatch_tensor *signal = append_tokens(recorder, widened(recorder, past), x),
                  *sum = input(recorder, BIAS);
    sum = sum ? insert_axis(recorder, sum, 1) : NULL;
    for (int64_t tap = 0; tap < taps; tap++) {
        clatch_tensor *term =
            binary(recorder, CLATCH_OP_MULTIPLY, slice(recorder, signal, TIME_AXIS, tap, length, 1),
                   slice(recorder, filters, 1, tap, 1, 1));
        sum = sum ? binary(recorder, CLATCH_OP_ADD, term, sum) : term;
    }
    set_output(recorder, 1,
               as_output(recorder, slice(recorder, signal, TIME_AXIS, length, taps - 1, 1), 1));
    return as_output(recorder,
                     activation_of(recorder->node) ? unary(recorder, CLATCH_OP_SILU, sum) : sum, 0);
}

const struct operation state_operations[] = {
    {"CausalConvWithState", 27, FLOAT_TYPES, record_causal_filters,
     .accepts = accepts_causal_filters},
    {"LinearAttention", 27, FLOAT_TYPES, record_linear_attention, .is_heavy = true,
     .growth = GROWS_FAST, .accepts = accepts_linear_attention},
    {MICROSOFT "CausalConvWithState", 1, FLOAT_TYPES, record_causal_filters,
     .accepts = accepts_causal_filters,
     KNOWS("activation channels_last dilation input_channel_offset input_channels ndim "
           "state_channels_last state_length state_update_capacity state_window",
           4, 2)},
    {MICROSOFT "LinearAttention", 1, FLOAT_TYPES, record_linear_attention, .is_heavy = true,
     .growth = GROWS_FAST, .accepts = accepts_linear_attention,
     KNOWS("chunk_size kv_num_heads q_num_heads scale state_window update_rule", 6, 2)},
    {0},
};
