#include "ops.h"

enum {
    NORM_EPSILON,
    NORM_PARAMETERS = WORD(NORM_EPSILON),
};

/* Word 1 is ALiBi's bias. */
enum {
    SOFTMAX_SCALE,
    SOFTMAX_PARAMETERS = WORD(SOFTMAX_SCALE),
};

static clatch_status record_softmax(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout out = layout_of(node);
    struct layout x = layout_of(node->src[0]);
    const clatch_tensor *mask_view = NULL;
    if (node->src[1]) {
        /* The mask may have spare rows, and it repeats over heads and batches. */
        struct layout mask = layout_of(node->src[1]);
        mask.shape[AXIS_ROW] = x.shape[AXIS_ROW];
        for (int axis = AXIS_HEAD; axis >= AXIS_BATCH; axis--) {
            const int64_t period = mask.shape[axis];
            layout_split(&out, axis, period);
            layout_split(&x, axis, period);
            layout_split(&mask, axis, period);
        }
        mask_view = recorder_view(recorder, mask);
    }
    return clatch_softmax(recorder->stream, recorder_view(recorder, out),
                          recorder_view(recorder, x), mask_view,
                          float_parameter(node, SOFTMAX_SCALE));
}

static clatch_status record_rms_norm(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_rms_norm(recorder->stream, recorder_whole(recorder, node),
                           recorder_whole(recorder, node->src[0]), NULL,
                           float_parameter(node, NORM_EPSILON));
}

const struct translation normalise_translations[] = {
    {"RMS_NORM", 1, NORM_PARAMETERS, claims_floats, record_rms_norm, CLATCH_OP_NONE},
    {"SOFT_MAX", 2, SOFTMAX_PARAMETERS, claims_floats, record_softmax, CLATCH_OP_NONE},
    {0},
};
