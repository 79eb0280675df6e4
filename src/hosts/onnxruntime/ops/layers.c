/* The norms and activations that ONNX Runtime's optimiser makes of a transformer's layers. */
#include "tensors.h"

enum {
    SUM_OUTPUT = 3,
};

static clatch_tensor *plus(struct recorder *recorder, clatch_tensor *x, const clatch_tensor *term)
{
    return term ? binary(recorder, CLATCH_OP_ADD, x, term) : x;
}

/* With that input as the weight, and the next as the bias of a norm that centres. */
static clatch_tensor *normalise(struct recorder *recorder, const clatch_tensor *x, int weight)
{
    const double epsilon = real_attribute(recorder->node, "epsilon", 1e-12);
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder,
                  recorder->node->operation->variant == CENTRES
                      ? clatch_layer_norm(recorder->stream, out, x, input(recorder, weight),
                                          input(recorder, weight + 1), epsilon)
                      : clatch_rms_norm(recorder->stream, out, x, input(recorder, weight), epsilon),
                  out);
}

/* A sum that goes on is a model's residual stream, which often outgrows f16. */
static clatch_tensor *record_skip_norm(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *x = plus(recorder, input(recorder, 0),
                                  input(recorder, node->operation->variant == CENTRES ? 4 : 3));
    clatch_tensor *sum = new_result(
        recorder, value_at(&node->outputs, SUM_OUTPUT) ? CLATCH_F32 : output_type(recorder, 0),
        CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_binary(recorder->stream, CLATCH_OP_ADD, sum, x, input(recorder, 1)));
    if (value_at(&node->outputs, SUM_OUTPUT))
        set_output(recorder, SUM_OUTPUT, as_output(recorder, sum, SUM_OUTPUT));
    return normalise(recorder, sum, 2);
}

static bool gives_no_statistics(const struct node *node)
{
    return !value_at(&node->outputs, 1) && !value_at(&node->outputs, 2);
}

static clatch_tensor *look_up(struct recorder *recorder, int table, clatch_tensor *ids)
{
    const clatch_tensor *rows = input(recorder, table);
    if (!rows || !ids)
        return NULL;
    clatch_tensor *places = cast(recorder, ids, CLATCH_I64);
    watch_places(recorder, places, lengths_of(rows).lengths[0]);
    return gather_rows(recorder, rows, places);
}

static clatch_tensor *record_embedding(struct recorder *recorder)
{
    enum {
        WORDS,
        SEGMENTS,
        WORD_TABLE,
        PLACE_TABLE,
        SEGMENT_TABLE,
        WEIGHT,
        MASK = WEIGHT + 2,
        PLACES
    };
    const struct shape shape = lengths_of(input(recorder, WORDS));
    clatch_tensor *places =
        input(recorder, PLACES) ? input(recorder, PLACES) : counting(recorder, shape.lengths[1]);
    clatch_tensor *sum = look_up(recorder, WORD_TABLE, input(recorder, WORDS));
    sum = plus(recorder, sum, look_up(recorder, PLACE_TABLE, places));
    sum = plus(recorder, sum, look_up(recorder, SEGMENT_TABLE, input(recorder, SEGMENTS)));
    set_output(recorder, 2, sum);
    const struct shape batch = {1, {shape.lengths[0]}};
    if (value_at(&recorder->node->outputs, 1) && input(recorder, MASK)) {
        const clatch_tensor *is_token =
            APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(input(recorder, MASK)), INTEGER(1));
        set_output(
            recorder, 1,
            reshape(recorder, reduce(recorder, CLATCH_REDUCE_SUM, CLATCH_I32, is_token, 2), batch));
    } else if (value_at(&recorder->node->outputs, 1)) {
        set_output(recorder, 1, filled(recorder, CLATCH_I32, batch, 0));
    }
    return normalise(recorder, sum, WEIGHT);
}

static clatch_tensor *record_gelu(struct recorder *recorder)
{
    return unary(recorder, (clatch_op)recorder->node->operation->variant,
                 plus(recorder, input(recorder, 0), input(recorder, 1)));
}

static clatch_tensor *record_quick_gelu(struct recorder *recorder)
{
    const double alpha = real_attribute(recorder->node, "alpha", 1.702);
    const clatch_tensor *x = input(recorder, 0);
    return alpha == 1 ? unary(recorder, CLATCH_OP_SILU, x)
                      : binary(recorder, CLATCH_OP_MULTIPLY, x,
                               unary(recorder, CLATCH_OP_SIGMOID, scale(recorder, x, alpha, 0)));
}

const struct operation layer_operations[] = {
    {MICROSOFT "BiasGelu", 1, FLOAT_TYPES, record_gelu, CLATCH_OP_GELU, KNOWS("", 2, 1)},
    {MICROSOFT "EmbedLayerNormalization", 1, INTEGER_TYPES, record_embedding, CENTRES,
     .growth = NORMALISES, KNOWS("epsilon mask_index_type", 9, 3)},
    {MICROSOFT "FastGelu", 1, FLOAT_TYPES, record_gelu, CLATCH_OP_GELU_TANH, KNOWS("", 2, 1)},
    {MICROSOFT "Gelu", 1, FLOAT_TYPES, record_gelu, CLATCH_OP_GELU, KNOWS("", 1, 1)},
    {MICROSOFT "QuickGelu", 1, FLOAT_TYPES, record_quick_gelu, KNOWS("alpha", 1, 1)},
    {MICROSOFT "SkipLayerNormalization", 1, FLOAT_TYPES, record_skip_norm, CENTRES,
     .growth = NORMALISES, .accepts = gives_no_statistics, KNOWS("epsilon", 5, 4)},
    {MICROSOFT "SkipSimplifiedLayerNormalization", 1, FLOAT_TYPES, record_skip_norm,
     .growth = NORMALISES, .accepts = gives_no_statistics, KNOWS("epsilon", 4, 4)},
    {0},
};
