#include "base/numbers.h"
#include "ops.h"

#include <math.h>
#include <stdlib.h>

/* Words 11 to 14 are the sections of other modes, and word 15 moves the rotated part of a row. */
enum {
    ROPE_DIMENSIONS = 1,
    ROPE_MODE,
    ROPE_YARN_KEEPS_FRACTIONS,
    ROPE_TRAINED_CONTEXT,
    ROPE_BASE,
    ROPE_POSITION_SCALE,
    ROPE_YARN_MIX,
    ROPE_MAGNITUDE,
    ROPE_YARN_FAST_TURNS,
    ROPE_YARN_SLOW_TURNS,
    ROPE_PARAMETERS = WORDS(ROPE_DIMENSIONS, ROPE_YARN_SLOW_TURNS),
};

/* llama.cpp decides where the frequency factors go by asking about a node of 0 dimensions. */
static bool claims_rope(const struct ggml_tensor *node)
{
    const int32_t mode = node->op_params[ROPE_MODE];
    const int32_t dimensions = node->op_params[ROPE_DIMENSIONS];
    return is_float(node) && is_float(node->src[0]) && is_index(node->src[1]) &&
           (mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX) && dimensions >= 0 &&
           dimensions % 2 == 0 && dimensions <= node->ne[0];
}

/* The pair that makes so many turns over the trained context. This is in f32, as in ggml, so that
 * both round it to the same pair. */
static float pair_that_turns(const struct ggml_tensor *node, float turns)
{
    const float context = (float)node->op_params[ROPE_TRAINED_CONTEXT];
    return (float)node->op_params[ROPE_DIMENSIONS] * logf(context / (turns * 2 * (float)PI)) /
           (2 * logf(float_parameter(node, ROPE_BASE)));
}

/* YaRN leaves the fast pairs unscaled, scales the slow ones, and blends linearly between them. */
static const clatch_tensor *yarn_divisors(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int32_t pairs = node->op_params[ROPE_DIMENSIONS] / 2;
    float *divisors = malloc((size_t)pairs * sizeof *divisors);
    if (!divisors) {
        recorder_fail(recorder, CLATCH_ERROR_OUT_OF_MEMORY, "out of host memory");
        return NULL;
    }
    float first = pair_that_turns(node, float_parameter(node, ROPE_YARN_FAST_TURNS));
    float last = pair_that_turns(node, float_parameter(node, ROPE_YARN_SLOW_TURNS));
    if (!node->op_params[ROPE_YARN_KEEPS_FRACTIONS]) {
        first = floorf(first);
        last = ceilf(last);
    }
    first = fmaxf(first, 0);
    last = fminf(last, (float)(2 * pairs - 1));
    const double scale = float_parameter(node, ROPE_POSITION_SCALE);
    for (int32_t pair = 0; pair < pairs; pair++) {
        const double slowness = (pair - (double)first) / fmax(last - first, 0.001);
        const double unscaled =
            (1 - fmin(fmax(slowness, 0), 1)) * float_parameter(node, ROPE_YARN_MIX);
        divisors[pair] = (float)(1 / (unscaled + (1 - unscaled) * scale));
    }
    const clatch_tensor *constant = recorder_constant(recorder, divisors, pairs);
    free(divisors);
    return constant;
}

static void add_yarn(struct recorder *recorder, const struct ggml_tensor *node,
                     clatch_rope_options *options)
{
    const clatch_tensor *divisors = yarn_divisors(recorder, node);
    if (options->divisors) {
        const struct layout vector = {.rank = 1, .shape = {options->dimensions / 2}};
        clatch_tensor *product = recorder_scratch(recorder, CLATCH_F32, &vector);
        recorder_check(recorder, clatch_binary(recorder->stream, CLATCH_OP_MULTIPLY, product,
                                               divisors, options->divisors));
        divisors = product;
    }
    options->divisors = divisors;
    options->magnitude *= 1 - 0.1 * log(options->position_scale);
    options->position_scale = 1;
}

static clatch_status record_rope(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (node->op_params[ROPE_DIMENSIONS] == 0)
        return record_copy(recorder, node);
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.dimensions = node->op_params[ROPE_DIMENSIONS];
    options.base = float_parameter(node, ROPE_BASE);
    options.position_scale = float_parameter(node, ROPE_POSITION_SCALE);
    options.magnitude = float_parameter(node, ROPE_MAGNITUDE);
    if (node->op_params[ROPE_MODE] == GGML_ROPE_TYPE_NEOX)
        options.layout = CLATCH_ROPE_HALVES;
    if (node->src[2]) {
        const struct layout factors = {
            node->src[2], 0, CLATCH_F32, 1, {options.dimensions / 2}, {1},
        };
        options.divisors = recorder_view(recorder, factors);
    }
    if (float_parameter(node, ROPE_YARN_MIX) != 0.0F)
        add_yarn(recorder, node, &options);

    /* x is [batch, token, head, D], so the positions become [1, token, 1]. */
    struct layout positions = layout_of(node->src[1]);
    layout_swap(&positions, AXIS_ROW, AXIS_COLUMN);
    layout_drop_outer(&positions);
    return clatch_rope(recorder->stream, recorder_whole(recorder, node),
                       recorder_whole(recorder, node->src[0]), recorder_view(recorder, positions),
                       &options);
}

const struct translation rope_translations[] = {
    {"ROPE", 3, ROPE_PARAMETERS, claims_rope, record_rope, CLATCH_OP_NONE},
    {0},
};
