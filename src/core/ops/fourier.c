/* Fourier transforms as matrix products. A long one is made of shorter ones. Signals are
 * [batch, points, parts], with a real part and perhaps an imaginary one. */
#include "core/graph/script.h"
#include "core/ops/steps.h"

#include <clatch/fourier.h>
#include <clatch/graph.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* Its basis takes 4 MB. */
    LONGEST_PRODUCT = 512,
    LONGEST = 1 << 26,
    FORWARD = -1,
    BACKWARD = 1,
};

struct fourier {
    struct composite *steps;
    /* f32 or f64. */
    clatch_dtype dtype;
};

/* Numbers that the CPU works out. */
struct table {
    const struct fourier *fourier;
    struct dimensions shape;
    void *items;
};

static struct table new_table(const struct fourier *fourier, struct dimensions shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.lengths[axis];
    void *items = fourier->steps->status == CLATCH_OK
                      ? calloc((size_t)count + 1, clatch_dtype_block_bytes(fourier->dtype))
                      : NULL;
    if (!items)
        STEP(fourier->steps, FAIL_NO_HOST_MEMORY());
    return (struct table){fourier, shape, items};
}

static void set_item(const struct table *table, int64_t at, double value)
{
    if (table->fourier->dtype == CLATCH_F64)
        ((double *)table->items)[at] = value;
    else
        ((float *)table->items)[at] = (float)value;
}

/* Sets a pair to the point of the unit circle at `part / whole` of a turn. It is exact on the axes.
 */
static void set_turn(const struct table *table, int64_t pair, int64_t part, int64_t whole)
{
    const int64_t quarters = 4 * ((part % whole + whole) % whole);
    const double angle = PI / 2 * (double)(quarters % whole) / (double)whole;
    const double circle[] = {cos(angle), -sin(angle), -cos(angle), sin(angle)};
    set_item(table, 2 * pair, circle[quarters / whole]);
    set_item(table, 2 * pair + 1, circle[(quarters / whole + 3) % 4]);
}

/* Frees the table. */
static clatch_tensor *upload(const struct table *table)
{
    clatch_tensor *tensor =
        step_constant(table->fourier->steps, table->fourier->dtype, table->shape, table->items);
    free(table->items);
    return tensor;
}

/* The product of real or complex `a` and complex `b`, which broadcast. */
static clatch_tensor *times(const struct fourier *fourier, const clatch_tensor *a,
                            const clatch_tensor *b)
{
    struct composite *steps = fourier->steps;
    const clatch_dtype dtype = fourier->dtype;
    clatch_tensor *by_real =
        step_apply(steps, CLATCH_OP_MULTIPLY, dtype, step_slice(steps, a, -1, 0, 1, 1), b);
    if (steps->status != CLATCH_OK || inner_length(&a->view, 0) == 1)
        return by_real;
    const clatch_tensor *signs =
        step_constant(steps, CLATCH_F32, DIMENSIONS(2), (const float[]){-1, 1});
    const clatch_tensor *turned =
        step_apply(steps, CLATCH_OP_MULTIPLY, dtype, step_slice(steps, b, -1, 1, 2, -1), signs);
    return step_apply(
        steps, CLATCH_OP_ADD, dtype, by_real,
        step_apply(steps, CLATCH_OP_MULTIPLY, dtype, step_slice(steps, a, -1, 1, 1, 1), turned));
}

static clatch_tensor *extended(const struct fourier *fourier, clatch_tensor *x, int64_t length)
{
    struct composite *steps = fourier->steps;
    struct dimensions shape = dimensions_of(x);
    const int64_t points = shape.lengths[1];
    if (points == length)
        return x;
    shape.lengths[1] = length;
    clatch_tensor *longer = step_new(steps, fourier->dtype, shape, NULL),
                  *start = step_slice(steps, longer, 1, 0, points, 1),
                  *rest = step_slice(steps, longer, 1, points, length - points, 1);
    STEP(steps, clatch_copy(steps->stream, start, x));
    STEP(steps, clatch_fill(steps->stream, rest, 0));
    return longer;
}

/* Gives the first `bins` frequencies, unscaled. `x` has at most `length` points. */
static clatch_tensor *transform(const struct fourier *fourier, clatch_tensor *x, int64_t length,
                                int64_t bins, int way);

static clatch_tensor *multiply_by_basis(const struct fourier *fourier, const clatch_tensor *x,
                                        int64_t length, int64_t bins, int way)
{
    struct composite *steps = fourier->steps;
    const struct dimensions shape = dimensions_of(x);
    const int64_t batch = shape.lengths[0], parts = shape.lengths[2],
                  terms = shape.lengths[1] * parts;
    const struct table table = new_table(fourier, DIMENSIONS(terms, 2 * bins));
    /* An imaginary part is a quarter of a turn further on. */
    for (int64_t term = 0; table.items && term < terms; term++)
        for (int64_t bin = 0; bin < bins; bin++)
            set_turn(&table, term * bins + bin,
                     4 * way * (term / parts) * bin + term % parts * length, 4 * length);
    const clatch_tensor *basis = upload(&table),
                        *rows = step_reshape(steps, x, DIMENSIONS(batch, terms));
    clatch_tensor *out = step_new(steps, fourier->dtype, DIMENSIONS(batch, 2 * bins), NULL);
    STEP(steps, clatch_gemm(steps->stream, out, rows, basis, NULL));
    return step_reshape(steps, out, DIMENSIONS(batch, bins, 2));
}

/* Transforms the columns of x[batch, rows, columns, parts], and gives them as its rows. */
static clatch_tensor *transform_columns(const struct fourier *fourier, const clatch_tensor *x,
                                        int way)
{
    struct composite *steps = fourier->steps;
    const struct dimensions shape = dimensions_of(x);
    const int64_t batch = shape.lengths[0], rows = shape.lengths[1], columns = shape.lengths[2];
    clatch_tensor *signals =
        step_reshape(steps, step_move_axis(steps, x, 2, 1),
                     DIMENSIONS(step_product(steps, batch, columns), rows, shape.lengths[3]));
    return step_reshape(steps, transform(fourier, signals, rows, rows, way),
                        DIMENSIONS(batch, columns, rows, 2));
}

/* Cooley and Tukey's method. */
static clatch_tensor *split(const struct fourier *fourier, clatch_tensor *x, int64_t rows,
                            int64_t columns, int way)
{
    struct composite *steps = fourier->steps;
    const struct dimensions shape = dimensions_of(x);
    const int64_t batch = shape.lengths[0], length = rows * columns;
    x = step_reshape(steps, extended(fourier, x, length),
                     DIMENSIONS(batch, rows, columns, shape.lengths[2]));
    x = transform_columns(fourier, x, way);
    const struct table twiddles = new_table(fourier, DIMENSIONS(columns, rows, 2));
    for (int64_t at = 0; twiddles.items && at < length; at++)
        set_turn(&twiddles, at, way * (at / rows) * (at % rows), length);
    x = transform_columns(fourier, times(fourier, x, upload(&twiddles)), way);
    return step_reshape(steps, step_move_axis(steps, x, 2, 1), DIMENSIONS(batch, length, 2));
}

/* Bluestein's method, for a prime length: a convolution with a chirp, at a length that splits. */
static clatch_tensor *convolve_with_chirp(const struct fourier *fourier, clatch_tensor *x,
                                          int64_t length, int way)
{
    struct composite *steps = fourier->steps;
    int64_t room = 1;
    while (room < 2 * length)
        room *= 2;
    const struct table turns = new_table(fourier, DIMENSIONS(length, 2)),
                       taps = new_table(fourier, DIMENSIONS(1, room, 2));
    for (int64_t at = 0; turns.items && taps.items && at < length; at++) {
        set_turn(&turns, at, way * at * at, 2 * length);
        set_turn(&taps, at, -way * at * at, 2 * length);
        set_turn(&taps, (room - at) % room, -way * at * at, 2 * length);
    }
    const clatch_tensor *chirp = upload(&turns);
    clatch_tensor *filter = transform(fourier, upload(&taps), room, room, FORWARD);
    STEP(steps, clatch_scale(steps->stream, filter, filter, 1 / (double)room, 0));
    x = times(fourier, extended(fourier, x, length), chirp);
    x = times(fourier, transform(fourier, x, room, room, FORWARD), filter);
    return times(fourier, transform(fourier, x, room, length, BACKWARD), chirp);
}

static clatch_tensor *transform(const struct fourier *fourier, clatch_tensor *x, int64_t length,
                                int64_t bins, int way)
{
    if (fourier->steps->status != CLATCH_OK)
        return NULL;
    if (length <= LONGEST_PRODUCT)
        return multiply_by_basis(fourier, x, length, bins, way);
    int64_t rows = (int64_t)sqrt((double)length);
    while (length % rows)
        rows--;
    x = rows > 1 ? split(fourier, x, rows, length / rows, way)
                 : convolve_with_chirp(fourier, x, length, way);
    return step_slice(fourier->steps, x, 1, 0, bins, 1);
}

/* A frequency that has a mirror image in the missing half counts twice. */
static clatch_tensor *count_mirror_images(const struct fourier *fourier, const clatch_tensor *x,
                                          int64_t bins, int64_t length)
{
    const struct table counts = new_table(fourier, DIMENSIONS(bins, 1));
    for (int64_t bin = 0; counts.items && bin < bins; bin++)
        set_item(&counts, bin, 2 * bin % length ? 2 : 1);
    return step_apply(fourier->steps, CLATCH_OP_MULTIPLY, fourier->dtype, x, upload(&counts));
}

static clatch_status transform_along(clatch_stream *stream, clatch_tensor *out,
                                     const clatch_tensor *x, int axis,
                                     const clatch_dft_options *options)
{
    COMPOSITE(steps, stream);
    const bool is_wide = out->view.dtype == CLATCH_F64 || x->view.dtype == CLATCH_F64,
               reads_half = options->one_sided && options->inverse;
    const struct fourier fourier = {&steps, is_wide ? CLATCH_F64 : CLATCH_F32};
    const int last = x->view.rank - 1;
    const struct dimensions given = dimensions_of(x);
    const int64_t length = options->length, bins = out->view.shape[axis],
                  points = min_i64(clatch_length_fix(given.lengths[axis]),
                                   reads_half ? length / 2 + 1 : length),
                  parts = inner_length(&out->view, 0);
    int64_t batch = 1;
    for (int other = 0; other < last; other++)
        batch = other == axis ? batch : step_product(&steps, batch, given.lengths[other]);
    x = step_move_axis(&steps, step_slice(&steps, x, axis, 0, points, 1), axis, last - 1);
    clatch_tensor *signals =
        step_reshape(&steps, x, DIMENSIONS(batch, points, clatch_length_fix(given.lengths[last])));
    if (reads_half)
        signals = count_mirror_images(&fourier, signals, points, length);
    signals = transform(&fourier, signals, length, bins, options->inverse ? BACKWARD : FORWARD);
    out = step_move_axis(&steps, out, axis, last - 1);
    signals = step_reshape(&steps, step_slice(&steps, signals, 2, 0, parts, 1), dimensions_of(out));
    STEP(&steps, options->inverse ? clatch_scale(stream, out, signals, 1 / (double)length, 0)
                                  : clatch_copy(stream, out, signals));
    return steps.status;
}

clatch_status clatch_dft(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_dft_options *options)
{
    API_CALL;
    clatch_dft_options chosen = CLATCH_DFT_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_PAD, TENSORS(out, x), NULL));
    TRY(check_type(out->view.dtype, "out", FLOAT_OR_F64_TYPE));
    TRY(check_type(x->view.dtype, "x", FLOAT_OR_F64_TYPE));
    int axis;
    TRY(prefix_failure("x", tensor_resolve_axis(x, chosen.axis, &axis)));
    const int last = x->view.rank - 1;
    const int64_t parts = x->view.shape[last];
    const bool gives_half = chosen.one_sided && !chosen.inverse;
    if (axis == last || parts < 1 || parts > 2)
        return REFUSE("x has shape %s, but after axis %d it must end in a length of 1 or 2",
                      SHAPE_TEXT(&x->view), axis);
    if (chosen.length < 1 || chosen.length > LONGEST)
        return REFUSE("length is %" PRId64 ", but must be from 1 to 2^26", chosen.length);
    struct dimensions wanted = dimensions_of(x);
    wanted.lengths[axis] = gives_half ? chosen.length / 2 + 1 : chosen.length;
    wanted.lengths[last] = chosen.one_sided && chosen.inverse ? 1 : 2;
    TRY(steps_check(&call, wanted, NULL));
    if (!layout_is_empty(&x->view))
        return transform_along(stream, out, x, axis, &chosen);
    script_fix_shape(x);
    return clatch_fill(stream, out, 0);
}
