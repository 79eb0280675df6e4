#include "core/ops/steps.h"

#include "core/graph/script.h"

#include <clatch/graph.h>

/* The tensor that a call has put in `made`, which the composite then keeps. */
#define MAKE(steps, call) ((steps)->status == CLATCH_OK ? keep_made((steps), (call)) : NULL)

static clatch_tensor *keep_made(struct composite *steps, clatch_status status)
{
    steps->status = status == CLATCH_OK ? composite_keep(steps, steps->made) : status;
    return steps->status == CLATCH_OK ? steps->made : NULL;
}

struct dimensions dimensions_of(const clatch_tensor *tensor)
{
    struct dimensions shape = {.rank = clatch_tensor_rank(tensor)};
    clatch_tensor_lengths(tensor, shape.lengths);
    return shape;
}

struct dimensions dimensions_from(const clatch_operand *view)
{
    struct dimensions shape = {.rank = view->rank};
    memcpy(shape.lengths, view->shape, (size_t)view->rank * sizeof *view->shape);
    return shape;
}

static clatch_operand as_recorded(struct dimensions shape)
{
    clatch_operand view = {.rank = shape.rank};
    lengths_peek(shape.rank, shape.lengths, view.shape);
    return view;
}

clatch_status steps_check(struct call *call, struct dimensions wanted, const clatch_tensor *model)
{
    /* Every op takes its outputs without const. */
    clatch_tensor *out = (clatch_tensor *)call->tensors[CLATCH_OPERAND_OUT];
    clatch_operand shape = {.rank = wanted.rank};
    memcpy(shape.shape, wanted.lengths, sizeof shape.shape);
    if (out->awaits_shape) {
        TRY(result_take_shape(call->stream, out, &shape, model ? &model->view : NULL));
        *op_add_operand(&call->op, CLATCH_OPERAND_OUT, out->storage) = out->view;
    }
    shape = as_recorded(wanted);
    TRY(call_require_shape(call, CLATCH_OPERAND_OUT, &shape));
    return call_check_memory(call);
}

int64_t step_product(struct composite *steps, int64_t a, int64_t b)
{
    int64_t product = 0;
    STEP(steps, clatch_length_compute(CLATCH_OP_MULTIPLY, a, b, &product));
    return product;
}

clatch_tensor *step_new(struct composite *steps, clatch_dtype dtype, struct dimensions shape,
                        const clatch_tensor *model)
{
    return MAKE(steps, clatch_tensor_create_like(steps->stream, dtype, shape.rank, shape.lengths,
                                                 model, &steps->made));
}

static bool is_recording(clatch_stream *stream)
{
    LOCK_SCOPE(&stream->lock);
    return stream->recording;
}

clatch_tensor *step_constant(struct composite *steps, clatch_dtype dtype, struct dimensions shape,
                             const void *data)
{
    if (is_recording(steps->stream))
        return MAKE(steps, clatch_graph_constant(steps->stream, dtype, shape.rank, shape.lengths,
                                                 data, &steps->made));
    clatch_tensor *tensor = step_new(steps, dtype, shape, NULL);
    STEP(steps, clatch_tensor_write(steps->stream, tensor, data, clatch_tensor_byte_count(tensor)));
    return tensor;
}

clatch_tensor *step_packed(struct composite *steps, const clatch_tensor *x, clatch_dtype dtype)
{
    clatch_tensor *packed = step_new(steps, dtype, dimensions_of(x), NULL);
    STEP(steps, clatch_copy(steps->stream, packed, x));
    return packed;
}

bool can_be_seen_as(const clatch_tensor *x, struct dimensions shape)
{
    clatch_operand view = as_recorded(shape);
    return layout_count(&view) == layout_count(&x->view) &&
           (layout_is_empty(&view) || layout_reshape(&x->view, &view));
}

clatch_tensor *step_reshape(struct composite *steps, const clatch_tensor *x,
                            struct dimensions shape)
{
    const clatch_operand recorded = as_recorded(shape);
    STEP(steps, tensor_describe(CLATCH_U8, shape.rank, recorded.shape, &(clatch_operand){0}));
    if (steps->status == CLATCH_OK && !can_be_seen_as(x, shape))
        x = step_packed(steps, x, x->view.dtype);
    return MAKE(steps, clatch_tensor_reshape(x, shape.rank, shape.lengths, &steps->made));
}

clatch_tensor *step_permute(struct composite *steps, const clatch_tensor *x, const int *axes)
{
    return MAKE(steps, clatch_tensor_permute(x, axes, &steps->made));
}

clatch_tensor *step_move_axis(struct composite *steps, const clatch_tensor *x, int from, int to)
{
    int axes[CLATCH_MAX_RANK];
    for (int axis = 0, other = 0; axis < CLATCH_MAX_RANK; axis++) {
        other += other == from;
        axes[axis] = axis == to ? from : other++;
    }
    return step_permute(steps, x, axes);
}

clatch_tensor *step_slice(struct composite *steps, const clatch_tensor *x, int axis, int64_t start,
                          int64_t count, int64_t step)
{
    return MAKE(steps, clatch_tensor_slice(x, axis, start, count, step, &steps->made));
}

clatch_tensor *step_broadcast(struct composite *steps, const clatch_tensor *x,
                              struct dimensions shape)
{
    return MAKE(steps, clatch_tensor_broadcast(x, shape.rank, shape.lengths, &steps->made));
}

clatch_tensor *step_part(struct composite *steps, const clatch_tensor *x, clatch_part part)
{
    return MAKE(steps, clatch_tensor_part(x, part, &steps->made));
}

clatch_tensor *step_result(struct composite *steps, clatch_dtype dtype, clatch_order order)
{
    return MAKE(steps,
                clatch_tensor_create_result(steps->stream->device, dtype, order, &steps->made));
}

clatch_tensor *step_apply(struct composite *steps, clatch_op op, clatch_dtype dtype,
                          const clatch_tensor *a, const clatch_tensor *b)
{
    clatch_tensor *out = step_result(steps, dtype, CLATCH_ORDER_OF_INPUT);
    STEP(steps,
         b ? clatch_binary(steps->stream, op, out, a, b) : clatch_unary(steps->stream, op, out, a));
    return out;
}

clatch_tensor *step_reduce(struct composite *steps, clatch_reduction reduction, clatch_dtype dtype,
                           const clatch_tensor *x, int first)
{
    static const int axes[CLATCH_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    clatch_tensor *out = step_result(steps, dtype, CLATCH_ORDER_ROW_MAJOR);
    STEP(steps, clatch_reduce(steps->stream, reduction, out, x, clatch_tensor_rank(x) - first,
                              axes + first));
    return out;
}
