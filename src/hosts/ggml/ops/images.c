/* Convolution, pooling, and windows as columns. The first source of a convolution is the filters,
 * and its parameters list the width before the height and the depth. */
#include "steps.h"

#include <float.h>

/* The strides, the paddings and the dilations come first, with a word for each dimension. */
enum {
    PLANE_PARAMETERS = WORDS(0, 3 * 2 - 1),
    COLUMNS_HAVE_HEIGHT = 3 * 2,
    COLUMNS_PARAMETERS = WORDS(0, COLUMNS_HAVE_HEIGHT),
    VOLUME_CHANNELS = 3 * 3,
    VOLUME_BATCH,
    VOLUME_FILTERS,
    VOLUME_COLUMNS_PARAMETERS = WORDS(0, VOLUME_CHANNELS),
    VOLUME_PARAMETERS = WORDS(0, VOLUME_FILTERS),
};

/* Along a line, words 1 and 2 are a padding and a dilation that ggml does not implement. */
enum {
    TRANSPOSED_STRIDE,
    TRANSPOSED_DILATION = 2,
    TRANSPOSED_PLANE_PARAMETERS = WORD(TRANSPOSED_STRIDE),
    TRANSPOSED_LINE_PARAMETERS = WORD(TRANSPOSED_STRIDE) | WORD(TRANSPOSED_DILATION),
};

enum {
    FOLD_STRIDE,
    FOLD_CHANNELS,
    FOLD_PADDING,
    FOLD_PARAMETERS = WORDS(FOLD_STRIDE, FOLD_PADDING),
};

/* Then the windows' lengths, the strides and the paddings, with a word for each dimension. */
enum {
    POOL_KIND,
    POOL_LINE_PARAMETERS = WORDS(POOL_KIND, 3),
    POOL_PLANE_PARAMETERS = WORDS(POOL_KIND, 3 * 2),
};

/* ggml rounds the number of windows in its own ways, so the padding after follows from that. */
static clatch_slide fitted(clatch_slide slide, int64_t length, int64_t taps, int64_t windows)
{
    const int64_t reach = (windows - 1) * slide.stride + (taps - 1) * slide.dilation + 1;
    slide.padding_after = (int32_t)MAX(slide.padding_before, reach - slide.padding_before - length);
    return slide;
}

/* For parameters that have `dimensions` words of each kind. */
static clatch_slide slide_of(const struct ggml_tensor *node, int dimensions, int dimension,
                             int64_t windows)
{
    const int32_t *words = node->op_params + dimension;
    return fitted((clatch_slide){words[0], words[2 * dimensions], words[dimensions], 0},
                  node->src[1]->ne[dimension], node->src[0]->ne[dimension], windows);
}

static clatch_window window_of(clatch_slide down, clatch_slide across)
{
    return (clatch_window){{down.stride, across.stride},
                           {down.dilation, across.dilation},
                           {down.padding_before, across.padding_before},
                           {down.padding_after, across.padding_after}};
}

/* Whether the first `used` of the dimensions have parameters that Clatch takes. */
static bool slides_fit(const struct ggml_tensor *node, int dimensions, int used)
{
    for (int dimension = 0; dimension < used; dimension++) {
        const clatch_slide slide = slide_of(node, dimensions, dimension, 1);
        if (slide.stride < 1 || slide.dilation < 1 || slide.padding_before < 0 ||
            node->src[1]->ne[dimension] + 2 * (int64_t)slide.padding_before > INT32_MAX / 2)
            return false;
    }
    return true;
}

/* ggml's own backends round the image to the type of the filters. */
static clatch_conv2d_options convolution_of(clatch_window window)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = window;
    options.precision = CLATCH_PRECISION_NARROW;
    return options;
}

static clatch_conv2d_options sliding_convolution(const struct ggml_tensor *node, int dimensions)
{
    return convolution_of(window_of(slide_of(node, dimensions, 1, node->ne[1]),
                                    slide_of(node, dimensions, 0, node->ne[0])));
}

/* ggml allows filters without taps, which give sums of nothing. */
static bool claims_empty_filters(const struct ggml_tensor *node)
{
    return is_float(node) && host.ggml_is_empty(node->src[0]);
}

static clatch_status record_zeros(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_fill(recorder->stream, recorder_whole(recorder, node), 0);
}

static bool claims_filtering(const struct ggml_tensor *node)
{
    return claims_floats(node) && !host.ggml_is_empty(node->src[0]);
}

static bool claims_plane(const struct ggml_tensor *node)
{
    return claims_filtering(node) && slides_fit(node, 2, 2);
}

/* A depthwise node's filters have one channel each. */
static clatch_status record_convolution(struct recorder *recorder, const struct ggml_tensor *node)
{
    clatch_conv2d_options options = sliding_convolution(node, 2);
    if (is_op(node, "CONV_2D_DW")) {
        options.groups = node->ne[2];
        options.precision = CLATCH_PRECISION_EXACT;
    }
    return clatch_conv2d(recorder->stream, recorder_whole(recorder, node),
                         recorder_whole(recorder, node->src[1]),
                         recorder_whole(recorder, node->src[0]), &options);
}

static bool claims_volume(const struct ggml_tensor *node)
{
    return claims_floats(node) && slides_fit(node, 3, 3) && node->op_params[VOLUME_CHANNELS] > 0 &&
           node->op_params[VOLUME_FILTERS] > 0;
}

/* A volume's channels share the outermost dimension with the batch. */
static struct layout volume_of(const struct ggml_tensor *tensor, int64_t channels)
{
    struct layout volume = layout_of(tensor);
    layout_split(&volume, AXIS_BATCH, channels);
    return volume;
}

static clatch_status record_volume(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int64_t channels = node->op_params[VOLUME_CHANNELS];
    const clatch_conv2d_options options = sliding_convolution(node, 3);
    const clatch_slide depth = slide_of(node, 3, 2, node->ne[2]);
    return clatch_conv3d(
        recorder->stream, recorder_view(recorder, volume_of(node, node->op_params[VOLUME_FILTERS])),
        recorder_view(recorder, volume_of(node->src[1], channels)),
        recorder_view(recorder, volume_of(node->src[0], channels)), &depth, &options);
}

static int column_dimensions(const struct ggml_tensor *node)
{
    return is_op(node, "IM2COL_3D") ? 3 : node->op_params[COLUMNS_HAVE_HEIGHT] == 1 ? 2 : 1;
}

/* The first source only gives the size of a window. */
static bool claims_columns(const struct ggml_tensor *node)
{
    const int dimensions = column_dimensions(node);
    return is_float(node) && is_float(node->src[1]) && host.ggml_is_contiguous(node) &&
           slides_fit(node, MAX(dimensions, 2), dimensions) &&
           (dimensions < 3 || node->op_params[VOLUME_CHANNELS] > 0);
}

/* The node is [N, windows..., C, taps...], and unfolding gives [N, C, windows..., taps...]. */
static clatch_status record_columns(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int dimensions = column_dimensions(node);
    struct layout x = dimensions == 3 ? volume_of(node->src[1], node->op_params[VOLUME_CHANNELS])
                                      : layout_of(node->src[1]);
    if (dimensions == 1)
        layout_drop_outer(&x);
    struct layout shape = {.rank = 2 + 2 * dimensions, .shape = {x.shape[0]}},
                  out = layout_of(node);
    int64_t *taps = &shape.shape[2 + dimensions];
    clatch_slide slides[3];
    shape.shape[1 + dimensions] = x.shape[1];
    for (int axis = 0; axis < dimensions; axis++) {
        const int dimension = dimensions - 1 - axis;
        shape.shape[1 + axis] = dimension == 2 ? node->ne[3] / x.shape[0] : node->ne[1 + dimension];
        taps[axis] = node->src[0]->ne[dimension];
        slides[axis] = slide_of(node, MAX(dimensions, 2), dimension, shape.shape[1 + axis]);
    }
    layout_reshape_like(&out, &shape);
    for (int axis = 1 + dimensions; axis > 1; axis--)
        layout_swap(&out, axis, axis - 1);
    return clatch_unfold(recorder->stream, recorder_view(recorder, out), recorder_view(recorder, x),
                         dimensions, taps, slides);
}

/* [..., W] as [..., 1, W], in place of the outermost axis. */
static struct layout line_of(const struct ggml_tensor *tensor)
{
    struct layout line = layout_of(tensor);
    layout_drop_outer(&line);
    layout_insert(&line, AXIS_ROW);
    return line;
}

static bool claims_transposed_plane(const struct ggml_tensor *node)
{
    return claims_filtering(node) && !host.ggml_is_empty(node->src[1]) &&
           node->op_params[TRANSPOSED_STRIDE] > 0;
}

static bool claims_transposed_line(const struct ggml_tensor *node)
{
    return claims_transposed_plane(node) && node->op_params[TRANSPOSED_DILATION] == 1 &&
           node->ne[2] * node->ne[3] * node->src[0]->ne[3] == 1;
}

static clatch_status record_transposed(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout (*const lay_out)(const struct ggml_tensor *) =
        is_op(node, "CONV_TRANSPOSE_1D") ? line_of : layout_of;
    const clatch_slide slide = {node->op_params[TRANSPOSED_STRIDE], 1, 0, 0};
    const clatch_conv2d_options options = convolution_of(window_of(slide, slide));
    return clatch_conv_transpose2d(recorder->stream, recorder_view(recorder, lay_out(node)),
                                   recorder_view(recorder, lay_out(node->src[1])),
                                   recorder_view(recorder, lay_out(node->src[0])), &options);
}

static bool claims_fold(const struct ggml_tensor *node)
{
    const struct ggml_tensor *columns = node->src[0];
    return claims_filtering(node) && node->op_params[FOLD_STRIDE] > 0 &&
           node->op_params[FOLD_CHANNELS] > 0 && columns->ne[2] * columns->ne[3] == 1;
}

/* The source is [windows, C * taps], and becomes [1, C, 1, windows, 1, taps]. */
static clatch_status record_fold(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout windows = layout_of(node->src[0]);
    layout_split(&windows, AXIS_COLUMN, node->src[0]->ne[0] / node->op_params[FOLD_CHANNELS]);
    layout_insert(&windows, AXIS_ROW);
    layout_swap(&windows, 1, windows.rank - 2);
    const int32_t padding = node->op_params[FOLD_PADDING];
    const clatch_window window =
        window_of((clatch_slide)CLATCH_SLIDE_INIT,
                  (clatch_slide){node->op_params[FOLD_STRIDE], 1, padding, padding});
    return clatch_fold2d(recorder->stream, recorder_view(recorder, line_of(node)),
                         recorder_view(recorder, windows), &window);
}

static int pool_dimensions(const struct ggml_tensor *node)
{
    return is_op(node, "POOL_1D") ? 1 : 2;
}

static int32_t pool_taps(const struct ggml_tensor *node, int dimension)
{
    return dimension < pool_dimensions(node) ? node->op_params[POOL_KIND + 1 + dimension] : 1;
}

static clatch_slide pool_slide(const struct ggml_tensor *node, int dimension)
{
    const int dimensions = pool_dimensions(node);
    if (dimension >= dimensions)
        return (clatch_slide)CLATCH_SLIDE_INIT;
    const int32_t *words = node->op_params + POOL_KIND + 1 + dimension;
    return fitted((clatch_slide){words[dimensions], 1, words[2 * dimensions], 0},
                  node->src[0]->ne[dimension], words[0], node->ne[dimension]);
}

static bool claims_pool(const struct ggml_tensor *node)
{
    for (int dimension = 0; dimension < 2; dimension++) {
        const clatch_slide slide = pool_slide(node, dimension);
        if (pool_taps(node, dimension) < 1 || slide.stride < 1 || slide.padding_before < 0)
            return false;
    }
    const int32_t kind = node->op_params[POOL_KIND];
    return claims_floats(node) && (kind == GGML_OP_POOL_MAX || kind == GGML_OP_POOL_AVG);
}

static double covers_the_line(const struct ggml_tensor *node, int64_t window)
{
    const clatch_slide slide = pool_slide(node, 0);
    const int64_t first = window * slide.stride - slide.padding_before;
    return first + pool_taps(node, 0) > 0 && first < node->src[0]->ne[0];
}

/* Only a plane's mean counts the padding. In ggml, a window with nothing else has a mean of 0, and
 * the lowest finite number as its maximum. */
static clatch_status record_pool(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_pooling pooling = node->op_params[POOL_KIND] == GGML_OP_POOL_MAX ? CLATCH_POOL_MAX
                                   : pool_dimensions(node) == 1                   ? CLATCH_POOL_MEAN
                                                                : CLATCH_POOL_MEAN_WITH_PADDING;
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.window = window_of(pool_slide(node, 1), pool_slide(node, 0));
    clatch_tensor *pooled = recorder_result(recorder, CLATCH_F32);
    TRY(clatch_pool2d(recorder->stream, pooling, pooled, recorder_whole(recorder, node->src[0]),
                      pool_taps(node, 1), pool_taps(node, 0), &options));
    clatch_input result = clatch_input_tensor(pooled);
    const bool has_empty_windows = MAX(options.window.padding_before[0],
                                       options.window.padding_after[0]) >= pool_taps(node, 1) ||
                                   MAX(options.window.padding_before[1],
                                       options.window.padding_after[1]) >= pool_taps(node, 0);
    if (has_empty_windows && pooling == CLATCH_POOL_MAX) {
        result = STEP(CLATCH_OP_MAXIMUM, result, number(-FLT_MAX));
    } else if (has_empty_windows && pooling == CLATCH_POOL_MEAN) {
        const clatch_tensor *covers =
            recorder_table(recorder, CLATCH_F32, node->ne[0], covers_the_line);
        result =
            STEP(CLATCH_OP_WHERE, STEP(CLATCH_OP_GREATER, clatch_input_tensor(covers), number(0)),
                 result, number(0));
    }
    return store_result(recorder, result);
}

const struct translation image_translations[] = {
    {"CONV_2D", 2, PLANE_PARAMETERS, claims_empty_filters, record_zeros, CLATCH_OP_NONE},
    {"CONV_3D", 2, VOLUME_PARAMETERS, claims_empty_filters, record_zeros, CLATCH_OP_NONE},
    {"CONV_2D", 2, PLANE_PARAMETERS, claims_plane, record_convolution, CLATCH_OP_NONE},
    {"CONV_2D_DW", 2, PLANE_PARAMETERS, claims_plane, record_convolution, CLATCH_OP_NONE},
    {"CONV_3D", 2, VOLUME_PARAMETERS, claims_volume, record_volume, CLATCH_OP_NONE},
    {"IM2COL", 2, COLUMNS_PARAMETERS, claims_columns, record_columns, CLATCH_OP_NONE},
    {"IM2COL_3D", 2, VOLUME_COLUMNS_PARAMETERS, claims_columns, record_columns, CLATCH_OP_NONE},
    {"CONV_TRANSPOSE_1D", 2, TRANSPOSED_LINE_PARAMETERS, claims_transposed_line, record_transposed,
     CLATCH_OP_NONE},
    {"CONV_TRANSPOSE_2D", 2, TRANSPOSED_PLANE_PARAMETERS, claims_transposed_plane,
     record_transposed, CLATCH_OP_NONE},
    {"COL2IM_1D", 1, FOLD_PARAMETERS, claims_fold, record_fold, CLATCH_OP_NONE},
    {"POOL_1D", 1, POOL_LINE_PARAMETERS, claims_pool, record_pool, CLATCH_OP_NONE},
    {"POOL_2D", 1, POOL_PLANE_PARAMETERS, claims_pool, record_pool, CLATCH_OP_NONE},
    {0},
};
