/* UPSCALE. Every mode takes the nearest element along the outer two axes. */
#include "steps.h"

enum {
    UPSCALE_MODE,
    UPSCALE_PARAMETERS = WORD(UPSCALE_MODE),
    /* The rest of the word holds flags. */
    MODE_BITS = 0xff,
    KNOWN_BITS = MODE_BITS | GGML_SCALE_FLAG_ALIGN_CORNERS | GGML_SCALE_FLAG_ANTIALIAS,
    LONGEST_SIDE = 1 << 24,
};

static int32_t mode_of(const struct ggml_tensor *node)
{
    return node->op_params[UPSCALE_MODE] & MODE_BITS;
}

static bool aligns_corners(const struct ggml_tensor *node)
{
    return node->op_params[UPSCALE_MODE] & GGML_SCALE_FLAG_ALIGN_CORNERS;
}

static bool smooths(const struct ggml_tensor *node)
{
    return mode_of(node) == GGML_SCALE_MODE_BILINEAR &&
           node->op_params[UPSCALE_MODE] & GGML_SCALE_FLAG_ANTIALIAS;
}

/* With aligned corners, ggml's smoothing filter loses its last tap, which Clatch cannot imitate. */
static bool claims_upscale(const struct ggml_tensor *node)
{
    for (int dimension = 0; dimension < GGML_MAX_DIMS; dimension++)
        if (MAX(node->ne[dimension], node->src[0]->ne[dimension]) > LONGEST_SIDE)
            return false;
    return claims_floats(node) && !host.ggml_is_empty(node->src[0]) &&
           !(node->op_params[UPSCALE_MODE] & ~KNOWN_BITS) &&
           mode_of(node) <= GGML_SCALE_MODE_BICUBIC && !(smooths(node) && aligns_corners(node));
}

/* In f32, as in ggml, so that both find the same nearest element. */
static float factor_of(const struct ggml_tensor *node, int dimension)
{
    const int64_t to = node->ne[dimension], from = node->src[0]->ne[dimension];
    const bool aligns = aligns_corners(node) && dimension < 2 && to > 1 && from > 1;
    return (float)(to - aligns) / (float)(from - aligns);
}

/* One table has the nearest elements of each dimension in turn. */
static double nearest_element(const struct ggml_tensor *node, int64_t place)
{
    int dimension = 0;
    while (place >= node->ne[dimension])
        place -= node->ne[dimension++];
    const int64_t element = (int64_t)((float)place / factor_of(node, dimension));
    return (double)MIN(element, node->src[0]->ne[dimension] - 1);
}

/* A view of some tensor of the recorder's. */
struct image {
    const clatch_tensor *base;
    struct layout layout;
};

static void pick_nearest(struct recorder *recorder, const struct ggml_tensor *node, int dimension,
                         struct image *image)
{
    const int axis = AXIS_COLUMN - dimension;
    struct layout places = {.dtype = CLATCH_I32, .rank = 1, .strides = {1}};
    int64_t first = 0;
    for (int earlier = 0; earlier < dimension; earlier++)
        first += node->ne[earlier];
    layout_narrow(&places, 0, first, node->ne[dimension]);
    const clatch_tensor *table =
        recorder_table(recorder, CLATCH_I32, first + node->ne[dimension], nearest_element);

    struct layout rows = image->layout;
    layout_swap(&rows, axis, AXIS_ROW);
    clatch_tensor *picked = recorder_result(recorder, rows.dtype);
    recorder_check(recorder, clatch_gather_rows(recorder->stream, picked,
                                                recorder_view_of(recorder, image->base, rows),
                                                recorder_view_of(recorder, table, places)));
    rows.shape[AXIS_ROW] = node->ne[dimension];
    layout_reshape_like(&image->layout, &rows);
    layout_swap(&image->layout, axis, AXIS_ROW);
    image->base = picked;
}

/* Each element repeats a whole number of times along each axis. */
static clatch_status repeat_elements(struct recorder *recorder, const struct ggml_tensor *node,
                                     struct image image)
{
    struct layout out = layout_of(node);
    for (int axis = AXIS_COLUMN; axis >= AXIS_BATCH; axis--) {
        layout_split(&out, axis, out.shape[axis] / image.layout.shape[axis]);
        layout_insert(&image.layout, axis + 1);
    }
    return store_in(recorder, out,
                    clatch_input_tensor(recorder_view_of(recorder, image.base, image.layout)));
}

static clatch_status interpolate(struct recorder *recorder, const struct ggml_tensor *node,
                                 struct image image)
{
    clatch_resize2d_options options = CLATCH_RESIZE2D_OPTIONS_INIT;
    if (mode_of(node) == GGML_SCALE_MODE_BICUBIC)
        options.filter = CLATCH_FILTER_CUBIC;
    options.antialias = options.skips_outside = smooths(node);
    for (int axis = 0; aligns_corners(node) && axis < 2; axis++)
        options.step[axis] = 1.0 / factor_of(node, 1 - axis);
    return clatch_resize2d(recorder->stream, recorder_whole(recorder, node),
                           recorder_view_of(recorder, image.base, image.layout), node->ne[1],
                           node->ne[0], &options);
}

static clatch_status record_upscale(struct recorder *recorder, const struct ggml_tensor *node)
{
    const bool is_nearest = mode_of(node) == GGML_SCALE_MODE_NEAREST;
    struct image image = {recorder_whole(recorder, node->src[0]), layout_of(node->src[0])};
    for (int dimension = is_nearest ? 0 : 2; dimension < GGML_MAX_DIMS; dimension++) {
        const int64_t to = node->ne[dimension], from = node->src[0]->ne[dimension];
        const bool repeats = is_nearest && !aligns_corners(node) && to % from == 0;
        if (to != from && !repeats)
            pick_nearest(recorder, node, dimension, &image);
    }
    return is_nearest ? repeat_elements(recorder, node, image) : interpolate(recorder, node, image);
}

const struct translation upscale_translations[] = {
    {"UPSCALE", 1, UPSCALE_PARAMETERS, claims_upscale, record_upscale, CLATCH_OP_NONE},
    {0},
};
