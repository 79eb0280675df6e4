/* Operators that read images at places which tensors give. */
#include "images.h"

#include <string.h>

enum {
    IMAGE_RANK = FIRST_SPATIAL + 2,
};

static bool read_sampling(const struct node *node, clatch_sample_options *options)
{
    static const clatch_filter filters[] = {CLATCH_FILTER_LINEAR, CLATCH_FILTER_NEAREST,
                                            CLATCH_FILTER_CUBIC};
    static const clatch_padding paddings[] = {CLATCH_PAD_CONSTANT, CLATCH_PAD_EDGE,
                                              CLATCH_PAD_REFLECT};
    const int filter = node->version < 20 ? CHOICE(node, "mode", "bilinear", "nearest", "bicubic")
                                          : CHOICE(node, "mode", "linear", "nearest", "cubic"),
              padding = CHOICE(node, "padding_mode", "zeros", "border", "reflection");
    if (filter < 0 || padding < 0)
        return false;
    *options = (clatch_sample_options){sizeof *options, filters[filter], paddings[padding],
                                       integer_attribute(node, "align_corners", 0)
                                           ? CLATCH_COORDINATES_CENTRES
                                           : CLATCH_COORDINATES_EDGES};
    return true;
}

static bool accepts_grid_sample(const struct node *node)
{
    return read_sampling(node, &(clatch_sample_options){0}) &&
           has_type(node->inputs.items[1], FLOAT_TYPES) &&
           node->inputs.items[0]->rank <= FIRST_SPATIAL + MOST_SIDES;
}

static clatch_tensor *record_grid_sample(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *grid = input(recorder, 1);
    const struct shape image = lengths_of(x), places = lengths_of(grid);
    const int axes = image.rank - FIRST_SPATIAL;
    if (axes < 1 || places.rank != image.rank ||
        clatch_length_fix(places.lengths[1 + axes]) != axes ||
        !clatch_length_fix(
            computed(recorder, CLATCH_OP_EQUAL, places.lengths[BATCH], image.lengths[BATCH])))
        return refuse(recorder, "the grid does not fit the axes of the input");
    struct shape shape = image;
    memcpy(shape.lengths + FIRST_SPATIAL, places.lengths + 1, (size_t)axes * sizeof(int64_t));
    clatch_sample_options options;
    read_sampling(recorder->node, &options);
    const struct shape points = {4, {places.lengths[BATCH], 1, span(places, 1, 1 + axes), axes}};
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_OF_INPUT);
    check(recorder, clatch_sample(recorder->stream, out, insert_axis(recorder, x, FIRST_SPATIAL),
                                  reshape(recorder, grid, points), &options));
    return reshape(recorder, out, shape);
}

/* Each coordinate of a point is theta's last column, plus each other one times that of its place.
 */
static clatch_tensor *record_affine_grid(struct recorder *recorder)
{
    const struct shape size = shape_from(recorder, host_integers(recorder, 1));
    const int axes = size.rank - FIRST_SPATIAL;
    clatch_tensor *theta = input(recorder, 0);
    const struct shape given = shape_of(theta);
    if ((axes != 2 && axes != 3) || given.rank != 3 || given.lengths[0] != size.lengths[BATCH] ||
        given.lengths[1] != axes || given.lengths[2] != axes + 1)
        return refuse(recorder, "theta does not fit the size");
    const clatch_dtype dtype = clatch_promote_types(clatch_tensor_dtype(theta), CLATCH_F32);
    theta = cast(recorder, theta, dtype);
    for (int axis = 0; axis < axes; axis++)
        theta = insert_axis(recorder, theta, 1);
    const int last = axes + 2;
    const bool is_aligned = integer_attribute(recorder->node, "align_corners", 0);
    clatch_tensor *grid = slice(recorder, theta, last, axes, 1, 1);
    for (int column = 0; column < axes; column++) {
        const int64_t length = size.lengths[size.rank - 1 - column];
        const double step = 2 / (double)max_i64(length - is_aligned, 1);
        /* The CPU provider aligns a lone element with the far corner. */
        const double start = !is_aligned ? step / 2 - 1 : length > 1 ? -1 : 1;
        clatch_tensor *places =
            scale(recorder, cast(recorder, counting(recorder, length), dtype), step, start);
        for (int axis = 0; axis < column + 2; axis++)
            places = insert_axis(recorder, places, 1);
        grid = binary(recorder, CLATCH_OP_ADD, grid,
                      binary(recorder, CLATCH_OP_MULTIPLY, places,
                             slice(recorder, theta, last, column, 1, 1)));
    }
    return as_output(recorder, remove_axis(recorder, grid, last), 0);
}

static int region_alignment(const struct node *node)
{
    return node->version < 16 ? 0
                              : 1 - CHOICE(node, "coordinate_transformation_mode", "half_pixel",
                                           "output_half_pixel");
}

static bool accepts_regions(const struct node *node)
{
    return CHOICE(node, "mode", "avg", "max") >= 0 && region_alignment(node) <= 1 &&
           (uint64_t)integer_attribute(node, "sampling_ratio", 0) <= CLATCH_MAX_BIN_SAMPLES;
}

static clatch_tensor *record_regions(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_region_options options = {sizeof options, real_attribute(node, "spatial_scale", 1),
                                           (int32_t)integer_attribute(node, "sampling_ratio", 0),
                                           region_alignment(node),
                                           CHOICE(node, "mode", "avg", "max")};
    const clatch_tensor *x = input(recorder, 0);
    clatch_tensor *images = input(recorder, 2),
                  *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    watch_places(recorder, images, lengths_of(x).lengths[BATCH]);
    return result(recorder,
                  clatch_pool_regions(recorder->stream, out, x, input(recorder, 1), images,
                                      integer_attribute(node, "output_height", 1),
                                      integer_attribute(node, "output_width", 1), &options),
                  out);
}

/* False unless the attribute is absent, or has that many numbers that fit. */
static bool read_sides(const struct node *node, const char *name, int count, int32_t *const *sides)
{
    const struct integers values = integers_attribute(node, name);
    for (int at = 0; at < values.count; at++) {
        if (values.count != count || (uint64_t)values.items[at] > INT32_MAX)
            return false;
        sides[at / 2][at % 2] = (int32_t)values.items[at];
    }
    return true;
}

static bool read_window(const struct node *node, clatch_window *window)
{
    return read_sides(node, "strides", 2, (int32_t *[]){window->stride}) &&
           read_sides(node, "dilations", 2, (int32_t *[]){window->dilation}) &&
           read_sides(node, "pads", 4,
                      (int32_t *[]){window->padding_before, window->padding_after});
}

static bool accepts_deformation(const struct node *node)
{
    return read_window(node, &(clatch_window){0}) &&
           (node->inputs.items[0]->rank == IMAGE_RANK || node->inputs.items[1]->rank == IMAGE_RANK);
}

static clatch_tensor *record_deformation(struct recorder *recorder)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    read_window(recorder->node, &options.window);
    options.groups = integer_attribute(recorder->node, "group", 1);
    options.bias = input(recorder, 3);
    options.precision = product_precision(recorder);
    const clatch_tensor *filters = product_input(recorder, 1), *offsets = input(recorder, 2);
    const int64_t pairs =
        computed(recorder, CLATCH_OP_MULTIPLY, span(shape_of(filters), FIRST_SPATIAL, IMAGE_RANK),
                 integer_attribute(recorder->node, "offset_group", 1));
    if (computed(recorder, CLATCH_OP_MULTIPLY, pairs, 2) != shape_of(offsets).lengths[CHANNELS])
        refuse(recorder, "its offsets do not fit its filters and its offset_group");
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_CHANNELS_LAST);
    return result(recorder,
                  clatch_deform_conv2d(recorder->stream, out, product_input(recorder, 0), filters,
                                       offsets, input(recorder, 4), &options),
                  out);
}

const struct operation sampling_operations[] = {
    {"AffineGrid", 20, REAL_TYPES, record_affine_grid, .host_inputs = INPUT(1)},
    {"DeformConv", 19, FLOAT_TYPES, record_deformation, .growth = SUMS_PRODUCTS,
     .accepts = accepts_deformation},
    {"GridSample", 16, FLOAT_TYPES, record_grid_sample, .accepts = accepts_grid_sample},
    {"RoiAlign", 10, FLOAT_TYPES, record_regions, .accepts = accepts_regions},
    {0},
};
