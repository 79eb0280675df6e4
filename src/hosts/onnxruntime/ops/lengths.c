/* Arithmetic on axes, and on lengths that may be symbols. What is not done here fixes those, which
 * is always right but costs a recording for each length. */
#include "tensors.h"

#include <inttypes.h>

struct shape shape_of(const clatch_tensor *tensor)
{
    struct shape shape = {.rank = clatch_tensor_rank(tensor)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] = clatch_tensor_shape(tensor)[axis];
    return shape;
}

void append_axis(struct recorder *recorder, struct shape *shape, int64_t length)
{
    if (shape->rank == CLATCH_MAX_RANK)
        refuse(recorder, "a tensor would have more than %d axes", CLATCH_MAX_RANK);
    else
        shape->lengths[shape->rank++] = length;
}

struct shape shape_from(struct recorder *recorder, struct integers lengths)
{
    struct shape shape = {0};
    for (int axis = 0; axis < lengths.count; axis++)
        append_axis(recorder, &shape, as_length(recorder, lengths.items[axis]));
    return shape;
}

int64_t span(struct shape shape, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        if (clatch_length_compute(CLATCH_OP_MULTIPLY, product, shape.lengths[axis], &product) !=
            CLATCH_OK)
            return -1;
    return product;
}

int resolve_axis(struct recorder *recorder, int64_t axis, int rank)
{
    if (rank <= CLATCH_MAX_RANK && axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    if (rank > CLATCH_MAX_RANK)
        refuse(recorder, "a tensor would have more than %d axes", CLATCH_MAX_RANK);
    refuse(recorder, "there is no axis %" PRId64 " among %d", axis, rank);
    return 0;
}

unsigned resolve_axes(struct recorder *recorder, struct integers axes, int rank)
{
    unsigned mask = 0;
    for (int index = 0; index < axes.count; index++)
        mask |= 1u << resolve_axis(recorder, axes.items[index], rank);
    return mask;
}

int axis_attribute(struct recorder *recorder, int64_t absent)
{
    return resolve_axis(recorder, integer_attribute(recorder->node, "axis", absent),
                        clatch_tensor_rank(input_anywhere(recorder, 0)));
}

struct shape lengths_of(const clatch_tensor *tensor)
{
    struct shape shape = {.rank = clatch_tensor_rank(tensor)};
    clatch_tensor_lengths(tensor, shape.lengths);
    return shape;
}

bool is_empty(const clatch_tensor *tensor)
{
    const struct shape shape = lengths_of(tensor);
    bool has_zero = !tensor;
    for (int axis = 0; axis < shape.rank; axis++)
        has_zero |= shape.lengths[axis] == 0;
    return has_zero;
}

int64_t computed(struct recorder *recorder, clatch_op op, int64_t a, int64_t b)
{
    int64_t result;
    return check(recorder, clatch_length_compute(op, a, b, &result)) ? result : 0;
}

bool is_same(struct recorder *recorder, int64_t a, int64_t b)
{
    return a == b || clatch_length_fix(computed(recorder, CLATCH_OP_EQUAL, a, b));
}

bool is_less(struct recorder *recorder, int64_t a, int64_t b)
{
    return clatch_length_fix(computed(recorder, CLATCH_OP_LESS, a, b));
}

int64_t as_length(struct recorder *recorder, int64_t number)
{
    return !clatch_length_is_symbol(number) || is_less(recorder, 1, number)
               ? number
               : clatch_length_fix(number);
}

int64_t count_steps(struct recorder *recorder, int64_t start, int64_t end, int64_t step)
{
    const int64_t distance = step < 0 ? computed(recorder, CLATCH_OP_SUBTRACT, start, end)
                                      : computed(recorder, CLATCH_OP_SUBTRACT, end, start);
    if (!is_less(recorder, 0, distance))
        return 0;
    const int64_t further =
        computed(recorder, CLATCH_OP_FLOOR_DIVIDE, computed(recorder, CLATCH_OP_ADD, distance, -1),
                 step == INT64_MIN ? INT64_MAX
                 : step < 0        ? -step
                                   : step);
    return as_length(recorder, computed(recorder, CLATCH_OP_ADD, further, 1));
}

clatch_input length_input(struct recorder *recorder, int64_t length)
{
    if (!clatch_length_is_symbol(length))
        return INTEGER(length);
    clatch_tensor *scalar = new_like(recorder, CLATCH_I64, (struct shape){0}, NULL);
    check(recorder, clatch_length_fill(recorder->stream, scalar, length));
    return TENSOR(scalar);
}

static bool combine(struct recorder *recorder, clatch_op op, int64_t *a, int64_t b)
{
    switch (op) {
    case CLATCH_OP_NEGATIVE:
        *a = computed(recorder, CLATCH_OP_SUBTRACT, 0, *a);
        return true;
    case CLATCH_OP_GREATER:
        *a = is_less(recorder, b, *a);
        return true;
    case CLATCH_OP_EQUAL:
    case CLATCH_OP_LESS:
        *a = clatch_length_fix(computed(recorder, op, *a, b));
        return true;
    default:
        /* ONNX cuts a quotient toward zero, and lets other results wrap. */
        return (op != CLATCH_OP_FLOOR_DIVIDE || !is_less(recorder, *a, 0)) &&
               clatch_length_compute(op, *a, b, a) == CLATCH_OK;
    }
}

clatch_tensor *apply_to_lengths(struct recorder *recorder, clatch_op op)
{
    const struct value_list *inputs = &recorder->node->inputs;
    const struct value *first = inputs->items[0], *last = inputs->items[inputs->count - 1];
    if (!recorder->node->runs_on_host || inputs->count != clatch_op_arity(op) ||
        !(first->has_symbols || last->has_symbols))
        return NULL;
    const clatch_tensor *widest = expand(recorder, first->on_host, shape_of(last->on_host));
    const struct shape shape = shape_of(widest);
    int64_t *results = host_elements(recorder, widest, CLATCH_I64);
    const int64_t *others =
        host_elements(recorder, expand(recorder, last->on_host, shape), CLATCH_I64);
    for (int64_t at = 0; !recorder->failure && at < clatch_tensor_element_count(widest); at++)
        if (!combine(recorder, op, &results[at], others[at]))
            return NULL;
    clatch_tensor *numbers = literal(recorder, CLATCH_I64, shape.rank, shape.lengths, results);
    return cast(recorder, numbers, output_type(recorder, 0));
}
