#include "ops.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROPE_DIMENSIONS = 1,
    ROPE_MODE = 2,
    ROPE_TRAINED_CONTEXT = 4,
    ROPE_BASE = 5,
    ROPE_POSITION_SCALE = 6,
    ROPE_YARN_MIX = 7,
    ROPE_MAGNITUDE = 8,
    ROPE_YARN_FAST_TURNS = 9,
    ROPE_YARN_SLOW_TURNS = 10,
    /* Where the rotated part of a row starts, in hosts that have this. */
    ROPE_OFFSET = 15,
};

bool claims_rope(const struct ggml_tensor *node)
{
    const int32_t mode = node->op_params[ROPE_MODE];
    const int32_t dimensions = node->op_params[ROPE_DIMENSIONS];
    return is_float(node) && is_float(node->src[0]) && is_index(node->src[1]) &&
           (mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX) && dimensions > 0 &&
           dimensions % 2 == 0 && dimensions <= node->ne[0] && node->op_params[ROPE_OFFSET] == 0;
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
    float ends[2];
    host.ggml_rope_yarn_corr_dims(2 * pairs, node->op_params[ROPE_TRAINED_CONTEXT],
                                  float_parameter(node, ROPE_BASE),
                                  float_parameter(node, ROPE_YARN_FAST_TURNS),
                                  float_parameter(node, ROPE_YARN_SLOW_TURNS), ends);
    const double scale = float_parameter(node, ROPE_POSITION_SCALE);
    for (int32_t pair = 0; pair < pairs; pair++) {
        const double slowness = (pair - (double)ends[0]) / fmax(ends[1] - ends[0], 0.001);
        const double unscaled =
            (1 - fmin(fmax(slowness, 0), 1)) * float_parameter(node, ROPE_YARN_MIX);
        divisors[pair] = (float)(1 / (unscaled + (1 - unscaled) * scale));
    }
    return recorder_constant(recorder, divisors, pairs);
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

void record_rope(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op)
{
    (void)op;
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
        options.divisors = recorder_view(recorder, &factors);
    }
    if (float_parameter(node, ROPE_YARN_MIX) != 0.0F)
        add_yarn(recorder, node, &options);

    /* x is [batch, token, head, D], so the positions become [1, token, 1]. */
    struct layout positions = layout_of(node->src[1]);
    layout_swap(&positions, AXIS_ROW, AXIS_COLUMN);
    layout_drop_outer(&positions);
    recorder_check(recorder, clatch_rope(recorder->stream, recorder_whole(recorder, node),
                                         recorder_whole(recorder, node->src[0]),
                                         recorder_view(recorder, &positions), &options));
}
