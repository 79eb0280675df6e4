#include "base/numbers.h"
#include "steps.h"

#include <math.h>

/* A time, a row, a column and one more, in the modes that have sections. */
#define COMPONENT_COUNT 4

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
    /* How many pairs each component turns. */
    ROPE_SECTIONS,
    ROPE_OFFSET = ROPE_SECTIONS + COMPONENT_COUNT,
    ROPE_PARAMETERS = WORDS(ROPE_DIMENSIONS, ROPE_OFFSET),
};

static bool has_mode(const struct ggml_tensor *node, int32_t mode)
{
    return node->op_params[ROPE_MODE] == mode;
}

static bool has_sections(const struct ggml_tensor *node)
{
    return has_mode(node, GGML_ROPE_TYPE_MROPE) || has_mode(node, GGML_ROPE_TYPE_IMROPE) ||
           has_mode(node, GGML_ROPE_TYPE_VISION);
}

/* The pairs in the first `count` sections. */
static int64_t section_start(const struct ggml_tensor *node, int count)
{
    int64_t pairs = 0;
    for (int section = 0; section < count; section++)
        pairs += node->op_params[ROPE_SECTIONS + section];
    return pairs;
}

/* In vision mode, the dimensions count pairs. */
static int64_t rotated_length(const struct ggml_tensor *node)
{
    return (int64_t)node->op_params[ROPE_DIMENSIONS] *
           (has_mode(node, GGML_ROPE_TYPE_VISION) ? 2 : 1);
}

static bool sections_fit(const struct ggml_tensor *node)
{
    for (int section = 0; section < COMPONENT_COUNT; section++)
        if (node->op_params[ROPE_SECTIONS + section] < 0)
            return false;
    return section_start(node, COMPONENT_COUNT) > 0 && host.ggml_is_contiguous(node->src[1]) &&
           node->src[1]->ne[0] == COMPONENT_COUNT * node->ne[2];
}

/* llama.cpp decides where the frequency factors go by asking about a node of 0 dimensions. */
static bool claims_rope(const struct ggml_tensor *node)
{
    const struct ggml_tensor *factors = node->src[2];
    const int64_t length = rotated_length(node), offset = node->op_params[ROPE_OFFSET];
    const bool is_known = has_sections(node) ? sections_fit(node)
                                             : has_mode(node, GGML_ROPE_TYPE_NORMAL) ||
                                                   has_mode(node, GGML_ROPE_TYPE_NEOX);
    return is_known && is_float(node) && is_float(node->src[0]) && is_index(node->src[1]) &&
           length >= 0 && length % 2 == 0 && offset >= 0 && offset % 2 == 0 &&
           offset + length <= node->ne[0] && (!factors || factors->ne[0] >= length / 2);
}

/* The sections repeat along a row. They follow each other, or the first three take turns. */
static double component_of(const struct ggml_tensor *node, int64_t pair)
{
    const int64_t place = pair % section_start(node, COMPONENT_COUNT);
    int component = 0;
    if (has_mode(node, GGML_ROPE_TYPE_IMROPE)) {
        component = (int)(place % 3);
        return place / 3 < node->op_params[ROPE_SECTIONS + component] ? component
                                                                      : COMPONENT_COUNT - 1;
    }
    while (place >= section_start(node, component + 1))
        component++;
    return component;
}

/* How often a pair's speed has been divided by the base's root. In vision mode that starts again
 * with each section, unless it begins where an empty one does. */
static int64_t slowdowns_of(const struct ggml_tensor *node, int64_t pair)
{
    const int component = (int)component_of(node, pair);
    if (component > 0 && node->op_params[ROPE_SECTIONS + component - 1] == 0)
        return pair;
    return pair % section_start(node, COMPONENT_COUNT) - section_start(node, component);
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
static double yarn_scale(const struct ggml_tensor *node, int64_t pair)
{
    float first = pair_that_turns(node, float_parameter(node, ROPE_YARN_FAST_TURNS));
    float last = pair_that_turns(node, float_parameter(node, ROPE_YARN_SLOW_TURNS));
    if (!node->op_params[ROPE_YARN_KEEPS_FRACTIONS]) {
        first = floorf(first);
        last = ceilf(last);
    }
    first = fmaxf(first, 0);
    last = fminf(last, (float)(node->op_params[ROPE_DIMENSIONS] - 1));
    const double slowness = ((double)pair - first) / fmax(last - first, 0.001);
    const double unscaled = (1 - fmin(fmax(slowness, 0), 1)) * float_parameter(node, ROPE_YARN_MIX);
    return unscaled + (1 - unscaled) * float_parameter(node, ROPE_POSITION_SCALE);
}

static bool has_yarn(const struct ggml_tensor *node)
{
    return float_parameter(node, ROPE_YARN_MIX) != 0.0F;
}

/* In vision mode the base is left at 1, and these make all the speeds. */
static double divisor_of(const struct ggml_tensor *node, int64_t pair)
{
    const double divisor = has_yarn(node) ? 1 / yarn_scale(node, pair) : 1;
    if (!has_mode(node, GGML_ROPE_TYPE_VISION))
        return divisor;
    return divisor * pow(float_parameter(node, ROPE_BASE),
                         2.0 * (double)slowdowns_of(node, pair) / node->op_params[ROPE_DIMENSIONS]);
}

static const clatch_tensor *divisors_of(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int64_t pairs = rotated_length(node) / 2;
    const struct layout vector = {node->src[2], 0, CLATCH_F32, 1, {pairs}, {1}};
    const clatch_tensor *factors = node->src[2] ? recorder_view(recorder, vector) : NULL;
    if (!has_yarn(node) && !has_mode(node, GGML_ROPE_TYPE_VISION))
        return factors;
    const clatch_tensor *own = recorder_table(recorder, CLATCH_F32, pairs, divisor_of);
    return factors ? TIMES(clatch_input_tensor(own), clatch_input_tensor(factors)).tensor : own;
}

/* x is [batch, token, head, D], so the positions become [token, 1], or [token, 1, component]. */
static struct layout positions_of(const struct ggml_tensor *node)
{
    struct layout positions = layout_of(node->src[1]);
    while (positions.rank > 1)
        layout_drop_outer(&positions);
    if (has_sections(node)) {
        layout_split(&positions, 0, node->ne[2]);
        layout_swap(&positions, 0, 1);
    }
    layout_insert(&positions, 1);
    return positions;
}

static clatch_status rotate(struct recorder *recorder, const struct ggml_tensor *node,
                            int direction)
{
    if (rotated_length(node) == 0)
        return record_copy(recorder, node);
    const double scale = float_parameter(node, ROPE_POSITION_SCALE);
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.dimensions = rotated_length(node);
    options.offset = node->op_params[ROPE_OFFSET];
    options.base = has_mode(node, GGML_ROPE_TYPE_VISION) ? 1 : float_parameter(node, ROPE_BASE);
    options.position_scale = direction * (has_yarn(node) ? 1 : scale);
    options.magnitude =
        float_parameter(node, ROPE_MAGNITUDE) * (has_yarn(node) ? 1 - 0.1 * log(scale) : 1);
    options.divisors = divisors_of(recorder, node);
    if (!has_mode(node, GGML_ROPE_TYPE_NORMAL))
        options.layout = CLATCH_ROPE_HALVES;
    if (has_sections(node))
        options.components =
            recorder_table(recorder, CLATCH_I32, options.dimensions / 2, component_of);
    return clatch_rope(recorder->stream, recorder_whole(recorder, node),
                       recorder_whole(recorder, node->src[0]),
                       recorder_view(recorder, positions_of(node)), &options);
}

static clatch_status record_rope(struct recorder *recorder, const struct ggml_tensor *node)
{
    return rotate(recorder, node, 1);
}

static clatch_status record_rope_back(struct recorder *recorder, const struct ggml_tensor *node)
{
    return rotate(recorder, node, -1);
}

const struct translation rope_translations[] = {
    {"ROPE", 3, ROPE_PARAMETERS, claims_rope, record_rope, CLATCH_OP_NONE},
    {"ROPE_BACK", 3, ROPE_PARAMETERS, claims_rope, record_rope_back, CLATCH_OP_NONE},
    {0},
};
