#include "steps.h"

clatch_input value_of(struct recorder *recorder, struct layout layout)
{
    const clatch_tensor *view = recorder_view(recorder, layout);
    if (layout.dtype != CLATCH_F16 && layout.dtype != CLATCH_BF16)
        return clatch_input_tensor(view);
    clatch_tensor *widened = recorder_result(recorder, CLATCH_F32);
    recorder_check(recorder, clatch_copy(recorder->stream, widened, view));
    return clatch_input_tensor(widened);
}

clatch_input take_step(struct recorder *recorder, clatch_op op, const clatch_input *inputs)
{
    const int arity = clatch_op_arity(op);
    clatch_dtype dtype;
    if (!recorder_check(recorder, clatch_result_type(op, arity, inputs, &dtype)))
        return clatch_input_tensor(NULL);
    clatch_tensor *result = recorder_result(recorder, dtype);
    recorder_check(recorder, clatch_elementwise(recorder->stream, op, result, arity, inputs));
    return clatch_input_tensor(result);
}

clatch_input reduced(struct recorder *recorder, clatch_reduction reduction, clatch_input x,
                     int axis)
{
    clatch_tensor *result = recorder_result(recorder, CLATCH_F32);
    recorder_check(recorder,
                   clatch_reduce(recorder->stream, reduction, result, x.tensor, 1, &axis));
    return clatch_input_tensor(result);
}

static double own_place(const struct ggml_tensor *node, int64_t place)
{
    (void)node;
    return (double)place;
}

clatch_input counting(struct recorder *recorder, int64_t count, int inner_axes)
{
    struct layout shape = {.rank = 1, .shape = {count}};
    while (shape.rank <= inner_axes)
        layout_insert(&shape, shape.rank);
    const clatch_tensor *numbers = recorder_table(recorder, CLATCH_I32, count, own_place);
    return clatch_input_tensor(recorder_reshape(recorder, numbers, &shape));
}

clatch_status store_in(struct recorder *recorder, struct layout layout, clatch_input value)
{
    return clatch_copy(recorder->stream, recorder_view(recorder, layout), value.tensor);
}
