/* Nodes that make a sequence of numbers from their parameters. */
#include "steps.h"

#include <math.h>

enum {
    RANGE_START,
    RANGE_STOP,
    RANGE_STEP,
    RANGE_PARAMETERS = WORDS(RANGE_START, RANGE_STEP),
};

enum {
    TIMESTEP_LENGTH,
    TIMESTEP_LONGEST_PERIOD,
    TIMESTEP_PARAMETERS = WORDS(TIMESTEP_LENGTH, TIMESTEP_LONGEST_PERIOD),
};

static double range_entry(const struct ggml_tensor *node, int64_t place)
{
    return float_parameter(node, RANGE_START) + float_parameter(node, RANGE_STEP) * (double)place;
}

static clatch_status record_range(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_tensor *range = recorder_table(recorder, CLATCH_F32, node->ne[0], range_entry);
    return store_result(recorder, clatch_input_tensor(range));
}

static double timestep_frequency(const struct ggml_tensor *node, int64_t place)
{
    const int32_t count = node->op_params[TIMESTEP_LENGTH] / 2;
    return pow(node->op_params[TIMESTEP_LONGEST_PERIOD], -(double)place / count);
}

/* A row has the cosines, then the sines, and a zero if its length is odd. */
static clatch_status record_timesteps(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int64_t count = node->op_params[TIMESTEP_LENGTH] / 2;
    struct layout times = layout_of(node->src[0]), rest = layout_of(node);
    layout_swap(&times, AXIS_ROW, AXIS_COLUMN);
    for (int half = 0; count > 0 && half < 2; half++) {
        const clatch_tensor *frequencies =
            recorder_table(recorder, CLATCH_F32, count, timestep_frequency);
        const clatch_input angles =
            TIMES(value_of(recorder, times), clatch_input_tensor(frequencies));
        struct layout part = layout_of(node);
        layout_narrow(&part, AXIS_COLUMN, half * count, count);
        TRY(store_in(recorder, part, STEP(half ? CLATCH_OP_SIN : CLATCH_OP_COS, angles)));
    }
    if (node->ne[0] == 2 * count)
        return CLATCH_OK;
    layout_narrow(&rest, AXIS_COLUMN, 2 * count, node->ne[0] - 2 * count);
    return clatch_fill(recorder->stream, recorder_view(recorder, rest), 0);
}

static bool claims_timesteps(const struct ggml_tensor *node)
{
    return claims_floats(node) && host.ggml_nelements(node->src[0]) == node->src[0]->ne[0];
}

const struct translation sequence_translations[] = {
    {"ARANGE", 0, RANGE_PARAMETERS, claims_floats, record_range, CLATCH_OP_NONE},
    {"TIMESTEP_EMBEDDING", 1, TIMESTEP_PARAMETERS, claims_timesteps, record_timesteps,
     CLATCH_OP_NONE},
    {0},
};
