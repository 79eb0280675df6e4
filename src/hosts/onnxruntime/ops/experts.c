/* ONNX Runtime's mixture of experts. */
#include "tensors.h"

#include <math.h>
#include <string.h>

/* Each layer's weights are followed by its bias. */
enum {
    TOKENS,
    LOGITS,
    FIRST_LAYER,
    LAST_LAYER = FIRST_LAYER + 2,
    UP_LAYER = LAST_LAYER + 2,
    INPUT_COUNT = UP_LAYER + 2,
};

/* Where SwiGLU's linear half is. */
enum {
    IN_UP_LAYER,
    IN_ODD_ROWS,
    IN_SECOND_HALF,
};

static const struct activation {
    const char *name;
    clatch_op op;
} activations[] = {{"relu", CLATCH_OP_RELU},
                   {"gelu", CLATCH_OP_GELU_TANH},
                   {"silu", CLATCH_OP_SILU},
                   {"identity", CLATCH_OP_POSITIVE},
                   {"swiglu", CLATCH_OP_SWIGLU}};

static clatch_op activation_of(const struct node *node)
{
    for (size_t index = 0; index < COUNT_OF(activations); index++)
        if (strcmp(text_attribute(node, "activation_type", "relu"), activations[index].name) == 0)
            return activations[index].op;
    return CLATCH_OP_NONE;
}

/* Older models state the weights' last two lengths the other way round, for the same bytes. */
static clatch_tensor *apply_layer(struct recorder *recorder, int layer, const clatch_tensor *x,
                                  const clatch_tensor *choices, const clatch_tensor *shares)
{
    const struct shape stated = shape_of(input(recorder, layer));
    const int64_t width = clatch_length_fix(lengths_of(x).lengths[2]);
    if (stated.rank != 3 || !width)
        return refuse(recorder, "its weights do not have 3 axes that are not empty");
    const struct shape shape = {3, {stated.lengths[0], span(stated, 1, 3) / width, width}};
    clatch_experts_options options = CLATCH_EXPERTS_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    options.bias = input(recorder, layer + 1);
    options.shares = shares;
    clatch_tensor *out = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    return result(recorder,
                  clatch_experts(recorder->stream, out, x,
                                 reshape(recorder, input(recorder, layer), shape), choices,
                                 &options),
                  out);
}

static clatch_tensor *swiglu(struct recorder *recorder, const clatch_tensor *gate,
                             const clatch_tensor *up)
{
    const struct node *node = recorder->node;
    const double limit = real_attribute(node, "swiglu_limit", INFINITY),
                 alpha = real_attribute(node, "activation_alpha", 1),
                 beta = real_attribute(node, "activation_beta", 0);
    if (!up) {
        const int64_t half = clatch_length_fix(lengths_of(gate).lengths[2]) / 2;
        const bool alternates = integer_attribute(node, "swiglu_fusion", 0) == IN_ODD_ROWS;
        up = slice(recorder, gate, 2, alternates ? 1 : half, half, 1 + alternates);
        gate = slice(recorder, gate, 2, 0, half, 1 + alternates);
    }
    if (isinf(limit) && alpha == 1 && beta == 0)
        return binary(recorder, CLATCH_OP_SWIGLU, gate, up);
    gate = APPLY(recorder, CLATCH_OP_MINIMUM, TENSOR(gate), REAL(limit));
    up = APPLY(recorder, CLATCH_OP_CLIP, TENSOR(up), REAL(-limit), REAL(limit));
    gate = binary(recorder, CLATCH_OP_MULTIPLY, gate,
                  unary(recorder, CLATCH_OP_SIGMOID, scale(recorder, gate, alpha, 0)));
    return binary(recorder, CLATCH_OP_MULTIPLY, gate, scale(recorder, up, 1, beta));
}

static clatch_tensor *choose(struct recorder *recorder, clatch_tensor *choices)
{
    clatch_tensor *scores = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR),
                  *shares = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_softmax(recorder->stream, scores, input(recorder, LOGITS), NULL, 1));
    check(recorder, clatch_top_k(recorder->stream, shares, choices, scores,
                                 integer_attribute(recorder->node, "k", 1), NULL));
    if (!integer_attribute(recorder->node, "normalize_routing_weights", 0))
        return shares;
    return binary(recorder, CLATCH_OP_DIVIDE, shares,
                  reduce(recorder, CLATCH_REDUCE_SUM, CLATCH_F32, shares, 2));
}

static clatch_tensor *record_experts(struct recorder *recorder)
{
    const struct shape shape = lengths_of(input(recorder, TOKENS));
    const int last = resolve_axis(recorder, -1, shape.rank);
    const clatch_tensor *x =
        reshape(recorder, product_input(recorder, TOKENS),
                (struct shape){3, {span(shape, 0, last), 1, shape.lengths[last]}});
    clatch_tensor *choices = new_result(recorder, CLATCH_I32, CLATCH_ORDER_ROW_MAJOR);
    const clatch_tensor *shares = choose(recorder, choices),
                        *hidden = apply_layer(recorder, FIRST_LAYER, x, choices, NULL),
                        *up = input(recorder, UP_LAYER)
                                  ? apply_layer(recorder, UP_LAYER, x, choices, NULL)
                                  : NULL;
    const clatch_op op = activation_of(recorder->node);
    hidden = op == CLATCH_OP_SWIGLU ? swiglu(recorder, hidden, up) : unary(recorder, op, hidden);
    if (up && op != CLATCH_OP_SWIGLU)
        hidden = binary(recorder, CLATCH_OP_MULTIPLY, hidden, up);
    clatch_tensor *mixed = apply_layer(recorder, LAST_LAYER, hidden, choices, shares);
    return as_output(recorder, reshape(recorder, mixed, shape), 0);
}

static bool mixes_plainly(const struct node *node)
{
    const clatch_op op = activation_of(node);
    const int64_t fusion = integer_attribute(node, "swiglu_fusion", IN_UP_LAYER);
    return op != CLATCH_OP_NONE && !integer_attribute(node, "use_sparse_mixer", 0) &&
           !integer_attribute(node, "swiglu_limit_after_activation", 0) &&
           (op != CLATCH_OP_SWIGLU || (value_at(&node->inputs, UP_LAYER)
                                           ? fusion == IN_UP_LAYER
                                           : fusion == IN_ODD_ROWS || fusion == IN_SECOND_HALF));
}

const struct operation expert_operations[] = {
    {MICROSOFT "MoE", 1, FLOAT_TYPES, record_experts, .growth = NORMALISES, .is_heavy = true,
     .accepts = mixes_plainly,
     KNOWS("activation_alpha activation_beta activation_type k normalize_routing_weights "
           "swiglu_fusion swiglu_limit swiglu_limit_after_activation use_sparse_mixer",
           INPUT_COUNT, 1)},
    {0},
};
