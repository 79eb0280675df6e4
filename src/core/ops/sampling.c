/* Reading images at given points, and over given boxes. */
#include "core/ops/call.h"
#include "core/ops/windows.h"

enum {
    MOST_COORDINATES = 3,
    /* f32 tells all the elements of such a side apart. */
    LONGEST_REGION_SIDE = 1 << 24,
};

clatch_status clatch_sample(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                            const clatch_tensor *points, const clatch_sample_options *options)
{
    API_CALL;
    clatch_sample_options chosen = CLATCH_SAMPLE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if ((unsigned)chosen.filter > CLATCH_FILTER_CUBIC)
        return REFUSE("%d is not a clatch_filter", (int)chosen.filter);
    if ((unsigned)chosen.padding > CLATCH_PAD_WRAP)
        return REFUSE("%d is not a clatch_padding", (int)chosen.padding);
    if ((unsigned)chosen.coordinates > CLATCH_COORDINATES_EDGES)
        return REFUSE("%d is not a clatch_coordinates", (int)chosen.coordinates);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SAMPLE, TENSORS(out, points, x), NULL));
    TRY(check_rank(points, "points", 1));
    const int64_t axes = inner_length(&points->view, 0);
    if (axes < 1 || axes > MOST_COORDINATES)
        return REFUSE("points has shape %s, but a point has 1 to %d coordinates",
                      SHAPE_TEXT(&points->view), MOST_COORDINATES);
    call.axes[CLATCH_SAMPLE_IMAGE] += MOST_COORDINATES - axes;
    TRY(call_fit(&call));
    if (layout_is_empty(&x->view) && !layout_is_empty(&out->view))
        return REFUSE("x has shape %s, and so nothing to read", SHAPE_TEXT(&x->view));
    call.op.task.params.sample =
        (clatch_sample_params){chosen.filter, chosen.padding, chosen.coordinates};
    return call_submit(&call);
}

clatch_status clatch_pool_regions(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                                  const clatch_tensor *boxes, const clatch_tensor *images,
                                  int64_t rows, int64_t columns,
                                  const clatch_region_options *options)
{
    API_CALL;
    clatch_region_options chosen = CLATCH_REGION_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if (chosen.samples < 0 || chosen.samples > CLATCH_MAX_BIN_SAMPLES)
        return REFUSE("samples is %d, but must be from 0 to %d", chosen.samples,
                      CLATCH_MAX_BIN_SAMPLES);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_REGIONS, TENSORS(out, x, boxes, images), NULL));
    TRY(check_exact_rank(x, "x", IMAGE_RANK));
    TRY(check_exact_rank(boxes, "boxes", 2));
    if (boxes->view.shape[1] != 4)
        return REFUSE("boxes has shape %s, but must be [R, 4]", SHAPE_TEXT(&boxes->view));
    const int64_t sides[] = {inner_length(&x->view, 1), inner_length(&x->view, 0), rows, columns};
    for (size_t at = 0; at < COUNT_OF(sides); at++)
        if (sides[at] < 1 || sides[at] > LONGEST_REGION_SIDE)
            return REFUSE("H, W, rows and columns are %s, but must be from 1 to 2^24",
                          LIST_TEXT(COUNT_OF(sides), sides));
    const clatch_operand wanted = {
        .rank = IMAGE_RANK,
        .shape = {boxes->view.shape[0], x->view.shape[CHANNELS], rows, columns}};
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &wanted));
    TRY(call_fit(&call));
    call.op.task.params.regions = (clatch_region_params){
        (float)chosen.scale, chosen.samples, chosen.is_aligned != 0, chosen.takes_largest != 0};
    return call_submit(&call);
}
