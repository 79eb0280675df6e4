/* Operators that find the largest elements, or mark places. */
#include "tensors.h"

static clatch_tensor *record_top_k(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *x = input(recorder, 0);
    const int64_t k = value_at(&node->inputs, 1) ? host_scalar(recorder, 1).value.i64
                                                 : integer_attribute(node, "k", 0);
    const clatch_top_k_options options = {sizeof options, axis_attribute(recorder, -1),
                                          !integer_attribute(node, "largest", 1)};
    clatch_tensor *values = new_result(recorder, clatch_tensor_dtype(x), CLATCH_ORDER_ROW_MAJOR),
                  *places = new_result(recorder, CLATCH_I64, CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_top_k(recorder->stream, values, places, x, k, &options));
    set_output(recorder, 1, places);
    return values;
}

/* `places` has the length 1 along the axis, and the result is true where they point. */
static clatch_tensor *marked(struct recorder *recorder, const clatch_tensor *places, int axis,
                             int64_t length)
{
    clatch_tensor *steps = counting(recorder, length);
    for (int later = axis + 1; later < clatch_tensor_rank(places); later++)
        steps = insert_axis(recorder, steps, 1);
    return binary(recorder, CLATCH_OP_EQUAL, places, steps);
}

static clatch_tensor *record_hardmax(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const bool merges = recorder->node->version < ONE_AXIS_OPSET;
    const int axis = axis_attribute(recorder, merges ? 1 : -1);
    if (is_empty(x))
        return x;
    const clatch_tensor *rows = merges ? merge_from(recorder, x, axis) : x,
                        *places =
                            reduce(recorder, CLATCH_REDUCE_ARGMAX, CLATCH_I64, rows, 1u << axis);
    clatch_tensor *marks = marked(recorder, places, axis, lengths_of(rows).lengths[axis]);
    return reshape(recorder, cast(recorder, marks, output_type(recorder, 0)), lengths_of(x));
}

/* An index outside the depth marks nothing. */
static clatch_tensor *record_one_hot(struct recorder *recorder)
{
    const clatch_tensor *indices = cast(recorder, input(recorder, 0), CLATCH_I64),
                        *values = reshape(recorder, input(recorder, 2), (struct shape){1, {2}});
    const int axis = resolve_axis(recorder, integer_attribute(recorder->node, "axis", -1),
                                  clatch_tensor_rank(indices) + 1);
    const struct integers depth = host_integers(recorder, 1);
    if (depth.count != 1 || depth.items[0] < 1)
        return refuse(recorder, "its depth must be one positive number");
    indices =
        APPLY(recorder, CLATCH_OP_WHERE, TENSOR(unary(recorder, CLATCH_OP_SIGNBIT, indices)),
              TENSOR(APPLY(recorder, CLATCH_OP_ADD, TENSOR(indices), INTEGER(depth.items[0]))),
              TENSOR(indices));
    const clatch_tensor *marks =
        marked(recorder, insert_axis(recorder, indices, axis), axis, depth.items[0]);
    return APPLY(recorder, CLATCH_OP_WHERE, TENSOR(marks),
                 TENSOR(slice(recorder, values, 0, 1, 1, 1)),
                 TENSOR(slice(recorder, values, 0, 0, 1, 1)));
}

const struct operation ranking_operations[] = {
    {"Hardmax", 1, REAL_TYPES, record_hardmax, .growth = SATURATES},
    {"OneHot", 9, NUMBER_TYPES, record_one_hot, .host_inputs = INPUT(1)},
    {"TopK", 1, NUMBER_TYPES, record_top_k, .host_inputs = INPUT(1)},
    {0},
};
