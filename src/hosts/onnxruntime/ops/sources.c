/* Operators that make elements from their places. */
#include "tensors.h"

#include <math.h>

static clatch_tensor *record_constant_of_shape(struct recorder *recorder)
{
    static const uint64_t zero;
    const struct attribute *value = find_attribute(recorder->node, "value");
    const clatch_dtype dtype = recorder->node->outputs.items[0]->dtype;
    if (value && value->bytes != clatch_dtype_block_bytes(dtype))
        refuse(recorder, "its value must have one element");
    const clatch_tensor *element = literal(recorder, dtype, 0, NULL, value ? value->data : &zero);
    return expand(recorder, element, shape_from(recorder, host_lengths(recorder, 0)));
}

static int64_t range_length(struct recorder *recorder, clatch_input start, clatch_input limit,
                            clatch_input step)
{
    /* A long double holds every i64 and their differences exactly. */
    const bool is_real = start.type == CLATCH_F64;
    const long double distance = is_real ? limit.value.f64 - start.value.f64
                                         : (long double)limit.value.i64 - start.value.i64;
    const long double steps = is_real ? ceil((double)distance / step.value.f64)
                                      : ceill(distance / (long double)step.value.i64);
    if (isfinite(steps) && steps < (long double)INT64_MAX)
        return steps > 0 ? (int64_t)steps : 0;
    refuse(recorder, "the range has no end");
    return 0;
}

/* ONNX leaves sums in 16 bits open. */
static bool sums_in_f32(const struct node *node)
{
    return !has_type(node->inputs.items[0], 1 << CLATCH_F16 | 1 << CLATCH_BF16) ||
           integer_attribute(node, "stash_type", 1) == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static clatch_tensor *record_range(struct recorder *recorder)
{
    const struct value_list *inputs = &recorder->node->inputs;
    clatch_input start = host_length(recorder, 0);
    const clatch_input limit = host_length(recorder, 1), step = host_scalar(recorder, 2);
    const bool has_symbols = inputs->items[0]->has_symbols || inputs->items[1]->has_symbols;
    const int64_t count =
        has_symbols && step.value.i64
            ? count_steps(recorder, start.value.i64, limit.value.i64, step.value.i64)
            : range_length(recorder, start, limit, step);
    if (has_symbols)
        start = length_input(recorder, start.value.i64);
    const clatch_dtype dtype =
        has_type(inputs->items[0], FLOAT_TYPES) ? CLATCH_F32 : output_type(recorder, 0);
    const clatch_tensor *places = cast(recorder, counting(recorder, count), dtype);
    const clatch_tensor *offsets = APPLY(recorder, CLATCH_OP_MULTIPLY, TENSOR(places), step);
    return cast(recorder, APPLY(recorder, CLATCH_OP_ADD, TENSOR(offsets), start),
                inputs->items[0]->dtype);
}

/* For each element of the matrices of x, how far it lies above the main diagonal. */
static clatch_tensor *diagonals_of(struct recorder *recorder, const clatch_tensor *x)
{
    const struct shape shape = lengths_of(x);
    const int64_t rows = shape.lengths[resolve_axis(recorder, -2, shape.rank)],
                  columns = shape.lengths[resolve_axis(recorder, -1, shape.rank)];
    return binary(recorder, CLATCH_OP_SUBTRACT, counting(recorder, columns),
                  insert_axis(recorder, counting(recorder, rows), 1));
}

static clatch_tensor *record_eye(struct recorder *recorder)
{
    const clatch_tensor *x = input_anywhere(recorder, 0);
    if (clatch_tensor_rank(x) != 2)
        return refuse(recorder, "its input has %d axes, and not 2", clatch_tensor_rank(x));
    clatch_tensor *ones = APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(diagonals_of(recorder, x)),
                                INTEGER(integer_attribute(recorder->node, "k", 0)));
    return cast(recorder, ones, output_type(recorder, 0));
}

static clatch_tensor *record_triangle(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const clatch_tensor *diagonals = diagonals_of(recorder, x);
    const clatch_op test = integer_attribute(recorder->node, "upper", 1) ? CLATCH_OP_GREATER_EQUAL
                                                                         : CLATCH_OP_LESS_EQUAL;
    const clatch_tensor *is_kept = APPLY(
        recorder, test, TENSOR(diagonals),
        input_anywhere(recorder, 1) ? length_input(recorder, host_length(recorder, 1).value.i64)
                                    : INTEGER(0));
    const clatch_input zero = {.type = CLATCH_BOOL};
    return APPLY(recorder, CLATCH_OP_WHERE, TENSOR(is_kept), TENSOR(x), zero);
}

const struct operation source_operations[] = {
    {"ConstantOfShape", 9, ALL_TYPES, record_constant_of_shape, .host_inputs = INPUT(0)},
    {"EyeLike", 9, ALL_TYPES, record_eye, .growth = SATURATES},
    {"Range", 11, NUMBER_TYPES, record_range, .host_inputs = INPUT(0) | INPUT(1) | INPUT(2),
     .accepts = sums_in_f32},
    {"Trilu", 14, ALL_TYPES, record_triangle, .host_inputs = INPUT(1)},
    {0},
};
