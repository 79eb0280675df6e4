/* Images that are read at given points. Coordinates are eighths, so that places are exact. */
#include "ops/groups.h"

/* Of a sample of elements up to 1 in size. */
#define SAMPLE_ERROR (64 * F32_ROUNDING)

enum {
    IMAGES = 2,
    PLANES = 4,
};

static struct test_tensor *case_eighths(const char *name, struct form form, struct shape shape,
                                        int64_t low, int64_t high)
{
    struct test_tensor *tensor = case_output(name, form, shape);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set(tensor, i,
                   (double)(8 * low + random_below(case_random(), 8 * (high - low))) / 8);
    return tensor;
}

/* Outside the image for the constant. */
static int64_t padded(const clatch_sample_options *options, int64_t index, int64_t length)
{
    const int64_t repeats = options->coordinates == CLATCH_COORDINATES_EDGES;
    while (options->padding != CLATCH_PAD_CONSTANT && (index < 0 || index >= length))
        if (options->padding == CLATCH_PAD_EDGE || length == 1)
            index = index < 0 ? 0 : length - 1;
        else if (options->padding == CLATCH_PAD_WRAP)
            index += index < 0 ? length : -length;
        else
            index = index < 0 ? -repeats - index : 2 * (length - 1) + repeats - index;
    return index;
}

static double weight_of(clatch_filter filter, double place, int64_t index)
{
    const double d = fabs(place - (double)index), a = -0.75;
    if (filter != CLATCH_FILTER_CUBIC)
        return filter == CLATCH_FILTER_LINEAR ? fmax(1 - d, 0) : rint(place) == (double)index;
    return d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? a * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

/* The last `axes` axes of x, from `image` on. */
static double sampled(const clatch_sample_options *options, const struct test_tensor *x,
                      const struct bounded *image, const double *point, int axes)
{
    double sum = 0;
    for (int taps = 0; taps < 1 << 2 * axes; taps++) {
        double weight = 1;
        int64_t flat = 0;
        for (int axis = axes - 1; axis >= 0; axis--) {
            const int64_t length = tensor_length(x, axis);
            const double share = (point[axis] + 1) / 2,
                         places[] = {point[axis], share * (double)(length - 1),
                                     share * (double)length - 0.5},
                         place = places[options->coordinates];
            const int64_t tap = (int64_t)floor(place) - 1 + (taps >> 2 * axis) % 4,
                          index = padded(options, tap, length);
            weight *= index >= 0 && index < length ? weight_of(options->filter, place, tap) : 0;
            flat = flat * length + index;
        }
        sum += weight != 0 ? weight * image[flat].value : 0;
    }
    return sum;
}

static void check_sample(struct form form, int axes, const clatch_sample_options *options)
{
    enum {
        POINTS = 35
    };
    if (!case_begin(20000, "sample %d axes by filter %d, padding %d, coordinates %d", axes,
                    options->filter, options->padding, options->coordinates))
        return;
    struct shape shape = SHAPE(IMAGES, PLANES, 1);
    for (int axis = 0; axis < axes; axis++)
        shape = shape_with(shape, 1 + random_below(case_random(), 5));
    const int64_t reach = options->coordinates ? 3 : 8;
    struct test_tensor *x = case_input("x", form, shape, 1),
                       *points = case_eighths("points", form, SHAPE(IMAGES, 1, POINTS, axes),
                                              -reach, reach),
                       *out = case_output("out", form, SHAPE(IMAGES, PLANES, POINTS));
    for (int64_t i = 0; i < out->count; i++) {
        double point[3];
        for (int axis = 0; axis < axes; axis++)
            point[axis] = tensor_part(points, 1, &out->shape, i)[axis].value;
        tensor_expect(
            out, i,
            (struct bounded){sampled(options, x, tensor_part(x, axes, &out->shape, i), point, axes),
                             SAMPLE_ERROR});
    }
    CASE_RUN(clatch_sample(test_stream(), out->view, x->view, points->view, options));
}

START_TEST(filters_paddings_and_coordinates)
{
    static const struct {
        struct form form;
        int axes;
        clatch_filter filter;
    } variants[] = {{F32(DENSE), 2, CLATCH_FILTER_LINEAR},
                    {F16(REVERSED), 1, CLATCH_FILTER_NEAREST},
                    {F32(CHANNELS_LAST), 2, CLATCH_FILTER_CUBIC},
                    {BF16(TRANSPOSED), 3, CLATCH_FILTER_LINEAR}};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (int i = 0; i < 12; i++)
            check_sample(variants[v].form, variants[v].axes,
                         &(clatch_sample_options){sizeof(clatch_sample_options), variants[v].filter,
                                                  (clatch_padding)(i / 3),
                                                  (clatch_coordinates)(i % 3)});
}
END_TEST

START_TEST(absurd_points_read_the_edge)
{
    if (!case_begin(100, "absurd points"))
        return;
    struct test_tensor *x = case_values("x", CLATCH_F32, SHAPE(3), (double[]){1, 2, 3}),
                       *points = case_values("points", CLATCH_F32, SHAPE(4, 1),
                                             (double[]){NAN, -INFINITY, INFINITY, 0x1p100}),
                       *out = case_output("out", FORM(F32(DENSE)), SHAPE(4));
    tensor_expect_values(out, (double[]){1, 1, 3, 3}, 0);
    clatch_sample_options options = CLATCH_SAMPLE_OPTIONS_INIT;
    options.padding = CLATCH_PAD_EDGE;
    CASE_RUN(clatch_sample(test_stream(), out->view, x->view, points->view, &options));
}
END_TEST

/* Takes the four terms of one sample into the sum, or the largest. */
static double take_sample(const struct test_tensor *x, const struct bounded *plane, double *point,
                          bool takes_largest, double result)
{
    bool is_inside = true;
    for (int axis = 0; axis < 2; axis++) {
        is_inside &= point[axis] >= -1 && point[axis] <= (double)tensor_length(x, axis);
        point[axis] = fmin(fmax(point[axis], 0), (double)tensor_length(x, axis) - 1);
    }
    for (int corner = 0; corner < 4; corner++) {
        const int64_t column = (int64_t)point[0] + corner % 2, row = (int64_t)point[1] + corner / 2;
        const double weight = weight_of(CLATCH_FILTER_LINEAR, point[0], column) *
                              weight_of(CLATCH_FILTER_LINEAR, point[1], row),
                     term = is_inside && weight != 0
                                ? weight * plane[row * tensor_length(x, 0) + column].value
                                : 0;
        result = takes_largest ? fmax(result, term) : result + term;
    }
    return result;
}

static double pooled(const struct test_tensor *x, const struct bounded *plane,
                     const struct bounded *box, const int64_t *bin, const int64_t *bins,
                     const clatch_region_options *options)
{
    double start[2], side[2];
    int64_t samples[2];
    for (int axis = 0; axis < 2; axis++) {
        const double extent = (box[2 + axis].value - box[axis].value) * options->scale;
        side[axis] = (options->is_aligned ? extent : fmax(extent, 1)) / (double)bins[axis];
        start[axis] = box[axis].value * options->scale - 0.5 * options->is_aligned +
                      (double)bin[axis] * side[axis];
        samples[axis] = options->samples ? options->samples : (int64_t)fmax(ceil(side[axis]), 0);
    }
    const int64_t count = samples[0] * samples[1];
    double result = options->takes_largest && count ? -INFINITY : 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t numbers[] = {i % samples[0], i / samples[0]};
        double point[2];
        for (int axis = 0; axis < 2; axis++)
            point[axis] =
                start[axis] + ((double)numbers[axis] + 0.5) * side[axis] / (double)samples[axis];
        result = take_sample(x, plane, point, options->takes_largest, result);
    }
    return options->takes_largest || !count ? result : result / (double)count;
}

/* A place is off by a rounding of the box's reach, and the image's slope is at most 2 each way. */
static void check_regions(struct form form, struct form index_form, int64_t reach,
                          const clatch_region_options *options)
{
    enum {
        BOXES = 9,
        HEIGHT = 5,
        WIDTH = 6
    };
    static const int64_t bins[] = {4, 2};
    if (!case_begin(500 * reach, "regions within %" PRId64 ", %d samples, aligned %d, largest %d",
                    reach, options->samples, options->is_aligned, options->takes_largest))
        return;
    struct test_tensor *x = case_input("x", form, SHAPE(IMAGES, PLANES, HEIGHT, WIDTH), 1),
                       *boxes = case_eighths("boxes", FORM(F32(TRANSPOSED)), SHAPE(BOXES, 4),
                                             -reach, reach),
                       *images = case_whole_numbers("images", index_form, SHAPE(BOXES), -1, IMAGES),
                       *out = case_output("out", form, SHAPE(BOXES, PLANES, bins[1], bins[0]));
    /* Most boxes then have an area, and meet the image. */
    for (int64_t i = 8; i < boxes->count; i++)
        tensor_set(boxes, i, fabs(boxes->values[i].value) * (i & 2 ? 1 : -0.25));
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t plane = i / (bins[0] * bins[1]), box = plane / PLANES,
                      image = (int64_t)tensor_get(images, box);
        const double value =
            image < 0 || image >= IMAGES
                ? 0
                : pooled(x, x->values + (image * PLANES + plane % PLANES) * HEIGHT * WIDTH,
                         boxes->values + 4 * box, (int64_t[]){i % bins[0], i / bins[0] % bins[1]},
                         bins, options);
        tensor_expect(out, i,
                      (struct bounded){value, SAMPLE_ERROR + 4 * F32_ROUNDING * (double)reach});
    }
    CASE_RUN(clatch_pool_regions(test_stream(), out->view, x->view, boxes->view, images->view,
                                 bins[1], bins[0], options));
}

START_TEST(regions)
{
    for (int i = 0; i < 8; i++) {
        const clatch_region_options options = {sizeof options, 0.5, i & 2, i & 1, i / 4};
        check_regions(FORM(F32(DENSE)), FORM(I64(DENSE)), 16, &options);
        check_regions(FORM(F16(CHANNELS_LAST)), FORM(I32(REVERSED)), 300, &options);
    }
}
END_TEST

static void check_deformation(struct form form, struct form mask_form, int64_t groups)
{
    enum {
        FILTERS = 2,
        HEIGHT = 4,
        WIDTH = 5,
        TAPS = 2 * 3,
        ROWS = 2,
        COLUMNS = 3,
        OUTPUTS = ROWS * COLUMNS,
    };
    if (!case_begin(20000, "deformed convolution of %" PRId64 " groups", groups))
        return;
    struct test_tensor *x = case_input("x", form, SHAPE(IMAGES, PLANES, HEIGHT, WIDTH), 1),
                       *filters = case_input("filters", form, SHAPE(FILTERS, PLANES, 2, 3), 1),
                       *offsets = case_eighths(
                           "offsets", form, SHAPE(IMAGES, groups * TAPS * 2, ROWS, COLUMNS), -2, 2),
                       *mask = case_input("mask", mask_form,
                                          SHAPE(IMAGES, groups * TAPS, ROWS, COLUMNS), 1),
                       *out = case_output("out", form, SHAPE(IMAGES, FILTERS, ROWS, COLUMNS));
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t image = i / OUTPUTS / FILTERS, filter = i / OUTPUTS % FILTERS,
                      at = i % OUTPUTS;
        struct bounded_sum sum = {0};
        for (int64_t k = 0; k < (int64_t)PLANES * TAPS; k++) {
            const int64_t plane = k / TAPS, tap = k % TAPS,
                          moved = (image * groups + plane * groups / PLANES) * TAPS + tap,
                          row = at / COLUMNS * 2 + tap / 3 - 1, column = at % COLUMNS + tap % 3 * 2;
            const double point[] = {(double)column +
                                        offsets->values[(2 * moved + 1) * OUTPUTS + at].value,
                                    (double)row + offsets->values[2 * moved * OUTPUTS + at].value};
            const double value =
                sampled(&(clatch_sample_options)CLATCH_SAMPLE_OPTIONS_INIT, x,
                        x->values + (image * PLANES + plane) * HEIGHT * WIDTH, point, 2) *
                (mask ? mask->values[moved * OUTPUTS + at].value : 1);
            bounded_sum_add(&sum,
                            bounded_multiply((struct bounded){value, SAMPLE_ERROR},
                                             filters->values[filter * PLANES * TAPS + k]),
                            0);
        }
        tensor_expect(out, i, bounded_sum_total(&sum));
    }
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = (clatch_window){{2, 1}, {1, 2}, {1, 0}, {0, 2}};
    CASE_RUN(clatch_deform_conv2d(test_stream(), out->view, x->view, filters->view, offsets->view,
                                  view_of(mask), &options));
}

START_TEST(deformed_convolutions)
{
    check_deformation(FORM(F32(DENSE)), FORM(ABSENT), 1);
    check_deformation(FORM(F16(CHANNELS_LAST)), FORM(F32(TRANSPOSED)), 2);
}
END_TEST

void add_sampling_tests(Suite *suite)
{
    ADD_TEST(suite, filters_paddings_and_coordinates);
    ADD_TEST(suite, absurd_points_read_the_edge);
    ADD_TEST(suite, regions);
    ADD_TEST(suite, deformed_convolutions);
}
