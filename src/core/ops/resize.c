/* Resampling images. */
#include "core/ops/call.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* So that a place, with the reach of the widest filter, fits the kernels' 32 bits. */
    PLACE_LIMIT = 1 << 28,
    FRACTION_BITS = 32,
};

static int64_t to_fixed_point(double value)
{
    return (int64_t)ceil(ldexp(value, FRACTION_BITS));
}

static clatch_status place_outputs(const clatch_resize2d_options *options, int axis, int64_t length,
                                   int64_t outputs, clatch_resize_params *params)
{
    const char *name = axis ? "width" : "height";
    if (outputs < 0 || outputs >= PLACE_LIMIT || length < (outputs > 0) || length >= PLACE_LIMIT)
        return REFUSE("a %s of %" PRId64 " cannot become %" PRId64
                      ": both must be below 2^28, and only 0 comes of 0",
                      name, length, outputs);
    double start = options->start[axis], step = options->step[axis];
    if (step == 0) {
        step = (double)length / (double)max_i64(outputs, 1);
        start = (step - 1) / 2;
    }
    const double end = start + step * (double)max_i64(outputs - 1, 0);
    if (!(fabs(start) < PLACE_LIMIT && fabs(step) < PLACE_LIMIT && fabs(end) < PLACE_LIMIT))
        return REFUSE("along the %s, start is %g and step is %g, but they and every place must lie "
                      "within 2^28 of 0",
                      name, start, step);
    params->start[axis] = to_fixed_point(start);
    params->step[axis] = to_fixed_point(step);
    params->widening[axis] =
        options->antialias ? (float)fmax(1, fmin(fabs(step), (double)length)) : 1;
    return CLATCH_OK;
}

clatch_status clatch_resize2d(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              int64_t height, int64_t width, const clatch_resize2d_options *options)
{
    API_CALL;
    clatch_resize2d_options chosen = CLATCH_RESIZE2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if ((unsigned)chosen.filter > CLATCH_FILTER_CUBIC)
        return REFUSE("filter is %d, which is no filter", (int)chosen.filter);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_RESIZE, TENSORS(out, x), NULL));
    TRY(check_rank(x, "x", 2));
    clatch_resize_params *params = &call.op.task.params.resize;
    *params = (clatch_resize_params){.cubic_slope = (float)chosen.cubic_slope,
                                     .filter = chosen.filter,
                                     .skips_outside = chosen.skips_outside != 0};
    clatch_operand wanted = x->view;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *length = &wanted.shape[wanted.rank - 2 + axis];
        TRY(place_outputs(&chosen, axis, *length, axis ? width : height, params));
        *length = axis ? width : height;
    }
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &wanted));
    TRY(call_fit(&call));
    return call_submit(&call);
}
