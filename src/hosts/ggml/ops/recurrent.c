/* State-space, delta-net and RWKV layers. A node's result holds the tokens' outputs, and then one
 * or more snapshots of the state, the latest first. */
#include "ops.h"

#include <math.h>

enum {
    /* Older hosts leave this 0, and have one snapshot. */
    SNAPSHOT_COUNT,
    SNAPSHOT_PARAMETERS = WORD(SNAPSHOT_COUNT),
    LINEAR_SCALE = 0,
    LINEAR_PARAMETERS = WORD(LINEAR_SCALE),
};

/* The axes of the operands here. ggml's heads are split in two, as its keys are shared. */
enum {
    SEQUENCES,
    OUTER_HEADS,
    INNER_HEADS,
    TOKENS,
    ELEMENTS,
};

/* An operand, in one of ggml's tensors or else in `scratch`. */
struct operand {
    struct layout layout;
    const clatch_tensor *scratch;
};

struct layer {
    clatch_recurrence_options options;
    struct operand out, q, k, v, gates, terms, state;
    /* The axis of the terms that counts tokens, or 0. */
    int terms_token_axis;
};

static clatch_tensor *view_of(struct recorder *recorder, struct operand operand)
{
    return operand.scratch ? recorder_view_of(recorder, operand.scratch, operand.layout)
                           : recorder_view(recorder, operand.layout);
}

static clatch_tensor *tokens_of(struct recorder *recorder, struct operand operand, int axis,
                                int64_t first, int64_t count)
{
    if (axis && operand.layout.shape[axis] > 1)
        layout_narrow(&operand.layout, axis, first, count);
    return view_of(recorder, operand);
}

/* A contiguous f32 tensor's elements from `first` on, in that shape. */
static struct layout packed(const struct ggml_tensor *tensor, int64_t first, int64_t sequences,
                            int64_t heads, int64_t rows, int64_t columns)
{
    struct layout layout = layout_of(tensor);
    layout_reshape_like(&layout,
                        &(struct layout){.rank = 4, .shape = {sequences, heads, rows, columns}});
    layout.byte_offset = first * (int64_t)sizeof(float);
    return layout;
}

/* From [sequences, heads, ...]. With one head, all share it. */
static struct operand split_heads(struct layout layout, int64_t inner_heads)
{
    layout_split(&layout, OUTER_HEADS, layout.shape[OUTER_HEADS] > 1 ? inner_heads : 1);
    return (struct operand){layout, NULL};
}

/* From ggml's [sequences, tokens, heads, elements]. */
static struct operand by_head(struct layout layout, int64_t inner_heads)
{
    layout_swap(&layout, AXIS_HEAD, AXIS_ROW);
    return split_heads(layout, inner_heads);
}

static int64_t count_of(const struct layout *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        count *= layout->shape[axis];
    return count;
}

/* The snapshots lie like the first state. Each after the oldest takes a call for its one token. */
static clatch_status record_layer(struct recorder *recorder, const struct ggml_tensor *node,
                                  struct layer *layer)
{
    const int64_t tokens = layer->v.layout.shape[TOKENS], outputs = count_of(&layer->out.layout);
    const int64_t state_count = count_of(&layer->state.layout);
    const int64_t snapshots = MIN(tokens, (host.ggml_nelements(node) - outputs) / state_count);
    const int kept_tensors = recorder->node_tensor_count;
    for (int64_t slot = snapshots - 1, first = 0; slot >= 0; first = tokens - slot--) {
        const int64_t count = tokens - slot - first;
        struct operand next = {layer->state.layout, NULL};
        next.layout.tensor = node;
        next.layout.byte_offset = (outputs + slot * state_count) * (int64_t)sizeof(float);
        if (layer->terms.layout.rank)
            layer->options.terms =
                tokens_of(recorder, layer->terms, layer->terms_token_axis, first, count);
        recorder_check(recorder,
                       clatch_recurrence(recorder->stream,
                                         tokens_of(recorder, layer->out, TOKENS, first, count),
                                         view_of(recorder, next), view_of(recorder, layer->state),
                                         tokens_of(recorder, layer->q, TOKENS, first, count),
                                         tokens_of(recorder, layer->k, TOKENS, first, count),
                                         tokens_of(recorder, layer->v, TOKENS, first, count),
                                         tokens_of(recorder, layer->gates, TOKENS, first, count),
                                         &layer->options));
        recorder_release_from(recorder, kept_tensors);
        layer->state = next;
    }
    return recorder->status;
}

static bool is_f32(const struct ggml_tensor *tensor)
{
    return tensor->type == GGML_TYPE_F32 && is_float(tensor) && !host.ggml_is_empty(tensor);
}

/* The node and its first sources are f32. Bit i of `contiguous` asks that of source i too. */
static bool has_f32_sources(const struct ggml_tensor *node, int count, unsigned contiguous)
{
    for (int place = 0; place < count; place++)
        if (!node->src[place] || !is_f32(node->src[place]) ||
            (contiguous >> place & 1 && !host.ggml_is_contiguous(node->src[place])))
            return false;
    return is_f32(node);
}

enum {
    DELTA_Q,
    DELTA_K,
    DELTA_V,
    DELTA_GATES,
    DELTA_STRENGTHS,
    DELTA_STATE,
    DELTA_SOURCES
};

static bool claims_delta_net(const struct ggml_tensor *node)
{
    if (!has_f32_sources(node, DELTA_SOURCES, WORD(DELTA_STATE)))
        return false;
    const int64_t *q = node->src[DELTA_Q]->ne, *k = node->src[DELTA_K]->ne,
                  *v = node->src[DELTA_V]->ne;
    /* Before the count was a parameter, several snapshots came in another order. */
    const int64_t snapshots = MAX(1, node->op_params[SNAPSHOT_COUNT]),
                  state = v[0] * v[0] * v[1] * v[3];
    return memcmp(q, k, sizeof node->ne) == 0 && q[0] == v[0] && v[0] <= CLATCH_MAX_STATE_SIZE &&
           v[1] % q[1] == 0 && (q[3] == 1 || q[3] == v[3]) &&
           host.ggml_nelements(node->src[DELTA_STATE]) == state &&
           host.ggml_nelements(node) == host.ggml_nelements(node->src[DELTA_V]) + snapshots * state;
}

/* The heads of the keys repeat as a whole. */
static clatch_status record_delta_net(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct ggml_tensor *const *sources = node->src;
    const int64_t *v = sources[DELTA_V]->ne, key_heads = sources[DELTA_K]->ne[1];
    struct layer layer = {
        .options = {sizeof layer.options, 1 / sqrt((double)v[0]), NULL, CLATCH_RECURRENCE_DELTA},
        .out = by_head(packed(node, 0, v[3], v[2], v[1], v[0]), key_heads),
        .q = by_head(layout_of(sources[DELTA_Q]), key_heads),
        .k = by_head(layout_of(sources[DELTA_K]), key_heads),
        .v = by_head(layout_of(sources[DELTA_V]), key_heads),
        .gates = by_head(layout_of(sources[DELTA_GATES]), key_heads),
        .terms = by_head(layout_of(sources[DELTA_STRENGTHS]), key_heads),
        .state = split_heads(packed(sources[DELTA_STATE], 0, v[3], v[1], v[0], v[0]), key_heads),
        .terms_token_axis = TOKENS};
    layer.terms.layout.rank = ELEMENTS;
    return record_layer(recorder, node, &layer);
}

enum {
    SCAN_STATES,
    SCAN_X,
    SCAN_STEPS,
    SCAN_RATES,
    SCAN_KEYS,
    SCAN_QUERIES,
    SCAN_IDS,
    SCAN_SOURCES
};

static bool claims_scan(const struct ggml_tensor *node)
{
    return has_f32_sources(node, SCAN_IDS,
                           WORD(SCAN_STATES) | WORD(SCAN_STEPS) | WORD(SCAN_RATES)) &&
           node->src[SCAN_IDS] && is_index(node->src[SCAN_IDS]) &&
           node->src[SCAN_STATES]->ne[0] <= CLATCH_MAX_STATE_SIZE &&
           node->src[SCAN_X]->ne[1] % node->src[SCAN_KEYS]->ne[1] == 0;
}

/* Mamba-1's heads have one row each. Together they are the rows of one state. */
static void heads_as_rows(struct operand *operand, int row_axis)
{
    layout_swap(&operand->layout, INNER_HEADS, row_axis);
}

/* Neighbouring heads share their keys. */
static clatch_status record_scan(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct ggml_tensor *const *sources = node->src;
    const int64_t *x = sources[SCAN_X]->ne, *states = sources[SCAN_STATES]->ne;
    const int64_t sharing = x[1] / sources[SCAN_KEYS]->ne[1], state_count = states[0] * x[0] * x[1];
    struct layer layer = {
        .options = {sizeof layer.options, 1, NULL, CLATCH_RECURRENCE_SELECTIVE},
        .out = by_head(packed(node, 0, x[3], x[2], x[1], x[0]), sharing),
        .q = by_head(layout_of(sources[SCAN_QUERIES]), 1),
        .k = by_head(layout_of(sources[SCAN_KEYS]), 1),
        .v = by_head(layout_of(sources[SCAN_X]), sharing),
        .gates = by_head(packed(sources[SCAN_STEPS], 0, x[3], x[2], x[1], 1), sharing),
        .terms = split_heads(packed(sources[SCAN_RATES], 0, 1, x[1], 1, sources[SCAN_RATES]->ne[0]),
                             sharing),
        .state =
            split_heads(packed(sources[SCAN_STATES], 0, x[3], x[1], x[0], states[0]), sharing)};

    const struct layout steps = layout_of(sources[SCAN_STEPS]);
    clatch_tensor *gates = recorder_scratch(recorder, CLATCH_F32, &steps);
    const clatch_input softplus[] = {clatch_input_tensor(recorder_view(recorder, steps)),
                                     clatch_input_real(0)};
    recorder_check(recorder,
                   clatch_elementwise(recorder->stream, CLATCH_OP_LOGADDEXP, gates, 2, softplus));
    layer.gates.scratch = gates;

    const struct layout chosen = packed(node, 0, 1, 1, x[3], state_count);
    clatch_tensor *state = recorder_scratch(recorder, CLATCH_F32, &chosen);
    struct layout ids = layout_of(sources[SCAN_IDS]);
    layout_drop_outer(&ids);
    recorder_check(recorder,
                   clatch_gather_rows(recorder->stream, state,
                                      recorder_view(recorder, packed(sources[SCAN_STATES], 0, 1, 1,
                                                                     states[3], state_count)),
                                      recorder_view(recorder, ids)));
    layer.state.scratch = state;

    if (x[0] == 1) {
        heads_as_rows(&layer.out, ELEMENTS);
        heads_as_rows(&layer.v, ELEMENTS);
        heads_as_rows(&layer.gates, ELEMENTS);
        heads_as_rows(&layer.terms, TOKENS);
        heads_as_rows(&layer.state, TOKENS);
    }
    return record_layer(recorder, node, &layer);
}

/* RWKV's nodes and gated linear attention have the tokens of all sequences along one axis, and the
 * state as their last source. */
static int state_place(const struct ggml_tensor *node)
{
    int place = 0;
    while (place + 1 < GGML_MAX_SRC && node->src[place + 1])
        place++;
    return place;
}

static bool claims_linear(const struct ggml_tensor *node)
{
    const int last = state_place(node);
    if (!has_f32_sources(node, last + 1, UINT32_MAX))
        return false;
    const int64_t *k = node->src[0]->ne, sequences = node->src[last]->ne[1];
    return k[0] <= CLATCH_MAX_STATE_SIZE && k[2] % sequences == 0;
}

static struct operand linear_operand(const struct ggml_tensor *node,
                                     const struct ggml_tensor *tensor)
{
    const int64_t *k = node->src[0]->ne, sequences = node->src[state_place(node)]->ne[1];
    return by_head(packed(tensor, 0, sequences, k[2] / sequences, k[1], k[0]), 1);
}

/* `places` are those of q, k, v and the gates among the sources. */
static struct layer linear_layer(const struct ggml_tensor *node, clatch_recurrence_rule rule,
                                 const int places[4])
{
    const struct ggml_tensor *state = node->src[state_place(node)];
    const int64_t *k = node->src[0]->ne;
    struct layer layer = {.options = {sizeof layer.options, 1, NULL, rule},
                          .out = linear_operand(node, node),
                          .q = linear_operand(node, node->src[places[0]]),
                          .k = linear_operand(node, node->src[places[1]]),
                          .v = linear_operand(node, node->src[places[2]]),
                          .gates = linear_operand(node, node->src[places[3]]),
                          .state =
                              split_heads(packed(state, 0, state->ne[1], k[1], k[0], k[0]), 1)};
    /* Only RWKV-7 has the keys innermost. */
    if (rule != CLATCH_RECURRENCE_LOW_RANK)
        layout_swap(&layer.state.layout, TOKENS, ELEMENTS);
    return layer;
}

static clatch_status record_gated_linear(struct recorder *recorder, const struct ggml_tensor *node)
{
    enum {
        K,
        V,
        Q,
        GATES
    };
    struct layer layer = linear_layer(node, CLATCH_RECURRENCE_GATED, (const int[]){Q, K, V, GATES});
    layer.options.scale = float_parameter(node, LINEAR_SCALE);
    return record_layer(recorder, node, &layer);
}

static clatch_status record_rwkv6(struct recorder *recorder, const struct ggml_tensor *node)
{
    enum {
        K,
        V,
        Q,
        BONUS,
        GATES
    };
    struct layer layer = linear_layer(node, CLATCH_RECURRENCE_BONUS, (const int[]){Q, K, V, GATES});
    layer.terms =
        split_heads(packed(node->src[BONUS], 0, 1, node->src[K]->ne[1], 1, node->src[K]->ne[0]), 1);
    return record_layer(recorder, node, &layer);
}

static clatch_status record_rwkv7(struct recorder *recorder, const struct ggml_tensor *node)
{
    enum {
        Q,
        GATES,
        K,
        V,
        A,
        B
    };
    struct layer layer =
        linear_layer(node, CLATCH_RECURRENCE_LOW_RANK, (const int[]){Q, K, V, GATES});
    const clatch_tensor *parts[2];
    for (int side = 0; side < 2; side++) {
        layer.terms = linear_operand(node, node->src[side ? B : A]);
        layout_insert(&layer.terms.layout, TOKENS);
        parts[side] = view_of(recorder, layer.terms);
    }
    layer.terms.layout.shape[TOKENS] = 2;
    clatch_tensor *both = recorder_scratch(recorder, CLATCH_F32, &layer.terms.layout);
    recorder_check(recorder, clatch_concat(recorder->stream, both, 2, parts, TOKENS));
    layer.terms = (struct operand){0};
    layer.options.terms = both;
    return record_layer(recorder, node, &layer);
}

static bool claims_short_convolution(const struct ggml_tensor *node)
{
    return claims_floats(node) && node->src[0]->ne[0] <= INT32_MAX && node->src[1]->ne[0] > 0;
}

/* A filter for each channel, along the tokens. The result has its channels last. */
static clatch_status record_short_convolution(struct recorder *recorder,
                                              const struct ggml_tensor *node)
{
    struct layout out = layout_of(node), x = layout_of(node->src[0]),
                  filters = layout_of(node->src[1]);
    layout_swap(&out, AXIS_ROW, AXIS_COLUMN);
    struct layout *const images[] = {&out, &x};
    for (int i = 0; i < 2; i++) {
        layout_drop_outer(images[i]);
        layout_insert(images[i], AXIS_ROW);
    }
    layout_swap(&filters, AXIS_BATCH, AXIS_ROW);
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.groups = node->ne[0];
    return clatch_conv2d(recorder->stream, recorder_view(recorder, out), recorder_view(recorder, x),
                         recorder_view(recorder, filters), &options);
}

const struct translation recurrent_translations[] = {
    {"GATED_DELTA_NET", DELTA_SOURCES, SNAPSHOT_PARAMETERS, claims_delta_net, record_delta_net,
     CLATCH_OP_NONE},
    {"SSM_CONV", 2, 0, claims_short_convolution, record_short_convolution, CLATCH_OP_NONE},
    {"SSM_SCAN", SCAN_SOURCES, SNAPSHOT_PARAMETERS, claims_scan, record_scan, CLATCH_OP_NONE},
    {"GATED_LINEAR_ATTN", 5, LINEAR_PARAMETERS, claims_linear, record_gated_linear, CLATCH_OP_NONE},
    {"RWKV_WKV6", 6, 0, claims_linear, record_rwkv6, CLATCH_OP_NONE},
    {"RWKV_WKV7", 7, 0, claims_linear, record_rwkv7, CLATCH_OP_NONE},
    {0},
};
