/* The ops that compute each row of the output from one row of the input. */
#include "core/ops/call.h"

#include <clatch/training.h>

#include <inttypes.h>
#include <math.h>

static clatch_status norm(clatch_stream *stream, clatch_task_kind kind, clatch_tensor *out,
                          const clatch_tensor *x, const clatch_tensor *weight,
                          const clatch_tensor *bias, double epsilon)
{
    struct call call;
    TRY(call_begin(&call, stream, kind, TENSORS(out, x, weight), NULL));
    if (bias)
        TRY(call_add(&call, CLATCH_NORM_BIAS, bias, NULL));
    TRY(call_fit(&call));
    if (!(epsilon >= 0))
        return REFUSE("epsilon is %g, but must be 0 or more", epsilon);
    call.op.task.params.norm_epsilon = (float)epsilon;
    return call_submit(&call);
}

clatch_status clatch_rms_norm(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              const clatch_tensor *weight, double epsilon)
{
    API_CALL;
    return norm(stream, CLATCH_TASK_RMS_NORM, out, x, weight, NULL, epsilon);
}

clatch_status clatch_layer_norm(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                                const clatch_tensor *weight, const clatch_tensor *bias,
                                double epsilon)
{
    API_CALL;
    return norm(stream, CLATCH_TASK_LAYER_NORM, out, x, weight, bias, epsilon);
}

clatch_status clatch_softmax(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                             const clatch_tensor *mask, double scale)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SOFTMAX, TENSORS(out, x, mask), NULL));
    TRY(call_fit(&call));
    call.op.task.params.softmax_scale = (float)scale;
    return call_submit(&call);
}

clatch_status clatch_cross_entropy(clatch_stream *stream, clatch_tensor *losses,
                                   clatch_tensor *of_x, const clatch_tensor *x,
                                   const clatch_tensor *labels, const clatch_tensor *scales)
{
    API_CALL;
    if (!of_x != !scales)
        return REFUSE("of_x and scales go together, but one of them is NULL");
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_CROSS_ENTROPY,
                   TENSORS(losses, x, labels, scales, of_x), NULL));
    TRY(call_fit(&call));
    if (inner_length(&x->view, 0) == 0)
        return REFUSE("x has shape %s, and so no classes", SHAPE_TEXT(&x->view));
    return call_submit(&call);
}

static clatch_status read_rope_params(const clatch_rope_options *options, int64_t row_length,
                                      clatch_rope_params *params)
{
    if (options->offset < 0 || options->offset > row_length || options->offset % 2)
        return REFUSE("offset is %" PRId64
                      ", but must be even and within the row's length, %" PRId64,
                      options->offset, row_length);
    row_length -= options->offset;
    *params = (clatch_rope_params){
        .dimensions = options->dimensions ? options->dimensions : row_length,
        .offset = options->offset,
        .base = (float)options->base,
        .position_scale = (float)options->position_scale,
        .magnitude = (float)options->magnitude,
        .layout = options->layout,
    };
    if (params->dimensions < 0 || params->dimensions > row_length || params->dimensions % 2)
        return REFUSE("dimensions comes to %" PRId64
                      ", but must be even and at most the row's length%s, %" PRId64,
                      params->dimensions, options->offset ? " after the offset" : "", row_length);
    if (!(params->base > 0 && isfinite(params->base)))
        return REFUSE("base is %g, but must be a positive f32", options->base);
    if ((unsigned)params->layout > CLATCH_ROPE_HALVES)
        return REFUSE("layout is %d, which is no layout", (int)params->layout);
    return CLATCH_OK;
}

static clatch_status add_for_each_pair(struct call *call, int place, const clatch_tensor *tensor)
{
    if (!tensor)
        return CLATCH_OK;
    clatch_operand pairs = call->op.task.operands[CLATCH_OPERAND_OUT];
    pairs.shape[pairs.rank - 1] = call->op.task.params.rope.dimensions / 2;
    TRY(call_add(call, place, tensor, NULL));
    return call_broadcast(call, place, &pairs);
}

clatch_status clatch_rope(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                          const clatch_tensor *positions, const clatch_rope_options *options)
{
    API_CALL;
    clatch_rope_options chosen = CLATCH_ROPE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    clatch_rope_params *params = &call.op.task.params.rope;
    TRY(call_begin(&call, stream, CLATCH_TASK_ROPE, TENSORS(out, x, positions), NULL));
    REQUIRE(positions);
    if (!chosen.components)
        call.axes[CLATCH_ROPE_POSITIONS] = "";
    TRY(call_fit(&call));
    if (chosen.components && inner_length(&call.op.task.operands[CLATCH_ROPE_POSITIONS], 0) == 0)
        return REFUSE("positions has shape %s, and so no components", SHAPE_TEXT(&positions->view));
    TRY(read_rope_params(&chosen, inner_length(&out->view, 0), params));
    TRY(add_for_each_pair(&call, CLATCH_ROPE_DIVISORS, chosen.divisors));
    TRY(add_for_each_pair(&call, CLATCH_ROPE_COMPONENTS, chosen.components));
    return call_submit(&call);
}

clatch_status clatch_rotate(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                            const clatch_tensor *turns, const clatch_rope_options *options)
{
    API_CALL;
    clatch_rope_options chosen = CLATCH_ROPE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    clatch_rope_params *params = &call.op.task.params.rope;
    TRY(call_begin(&call, stream, CLATCH_TASK_ROPE, TENSORS(out, x), NULL));
    REQUIRE(turns);
    TRY(call_fit(&call));
    TRY(read_rope_params(&chosen, inner_length(&out->view, 0), params));
    clatch_operand wanted = call.op.task.operands[CLATCH_OPERAND_OUT];
    wanted.shape[wanted.rank - 1] = params->dimensions;
    TRY(call_add(&call, CLATCH_ROPE_TURNS, turns, "turns"));
    TRY(call_broadcast(&call, CLATCH_ROPE_TURNS, &wanted));
    return call_submit(&call);
}
