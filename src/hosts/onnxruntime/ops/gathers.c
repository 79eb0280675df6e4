/* Operators that pick by index. */
#include "gathers.h"

clatch_tensor *counted_from_start(struct recorder *recorder, clatch_tensor *indices, int64_t length)
{
    indices = cast(recorder, indices, CLATCH_I64);
    const clatch_tensor *is_negative = unary(recorder, CLATCH_OP_SIGNBIT, indices),
                        *wrapped = APPLY(recorder, CLATCH_OP_ADD, TENSOR(indices),
                                         length_input(recorder, length));
    clatch_tensor *places =
        APPLY(recorder, CLATCH_OP_WHERE, TENSOR(is_negative), TENSOR(wrapped), TENSOR(indices));
    watch_places(recorder, places, length);
    return places;
}

clatch_tensor *gather_rows(struct recorder *recorder, const clatch_tensor *table,
                           const clatch_tensor *rows)
{
    clatch_tensor *out = new_result(recorder, clatch_tensor_dtype(table), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_gather_rows(recorder->stream, out, table, rows), out);
}

static clatch_tensor *record_gather(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const int axis = axis_attribute(recorder, 0);
    const struct shape old = lengths_of(x), listed = lengths_of(input_anywhere(recorder, 1));
    struct shape shape = old;
    shape.rank = axis;
    for (int place = 0; place < listed.rank; place++)
        append_axis(recorder, &shape, listed.lengths[place]);
    for (int place = axis + 1; place < old.rank; place++)
        append_axis(recorder, &shape, old.lengths[place]);

    const int64_t length = old.lengths[axis], count = span(listed, 0, listed.rank);
    const clatch_tensor *picked;
    if (count == 1 && recorder->node->inputs.items[1]->on_host) {
        int64_t place = host_length(recorder, 1).value.i64;
        if (is_less(recorder, place, 0))
            place = computed(recorder, CLATCH_OP_ADD, place, length);
        if ((is_less(recorder, place, 0) || !is_less(recorder, place, length)) &&
            !recorder->failure)
            recorder->failure =
                judge_place(recorder->node, clatch_length_fix(place), clatch_length_fix(length));
        picked = slice(recorder, x, axis, place, 1, 1);
    } else {
        const int64_t outer = span(old, 0, axis), inner = span(old, axis + 1, old.rank);
        const clatch_tensor *places = counted_from_start(recorder, input(recorder, 1), length);
        picked =
            gather_rows(recorder, reshape(recorder, x, (struct shape){3, {outer, length, inner}}),
                        reshape(recorder, places, (struct shape){1, {count}}));
    }
    return reshape(recorder, picked, shape);
}

static bool has_a_spare_axis(const struct node *node)
{
    return node->inputs.items[0]->rank < CLATCH_MAX_RANK;
}

/* Each element is a row of length 1, and the other axes are the batch. */
static clatch_tensor *record_gather_elements(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *listed = input(recorder, 1);
    const int axis = axis_attribute(recorder, 0), last = clatch_tensor_rank(x) - 1;
    if (clatch_tensor_rank(listed) != last + 1)
        refuse(recorder, "the indices and the data differ in their number of axes");
    for (int other = 0; other <= last; other++)
        if (other != axis)
            x = slice(recorder, x, other, 0, lengths_of(listed).lengths[other], 1);
    const clatch_tensor *indices = counted_from_start(
        recorder, move_axis(recorder, listed, axis, last), lengths_of(x).lengths[axis]);
    const clatch_tensor *table =
                            insert_axis(recorder, move_axis(recorder, x, axis, last), last + 1),
                        *rows = gather_rows(recorder, table, indices);
    return move_axis(recorder, remove_axis(recorder, rows, last + 1), last, axis);
}

clatch_tensor *rows_at(struct recorder *recorder, const clatch_tensor *listed, struct shape shape,
                       int first, int end)
{
    const int last = clatch_tensor_rank(listed) - 1;
    clatch_tensor *rows = NULL;
    for (int axis = first; axis < end; axis++) {
        clatch_tensor *places = counted_from_start(
            recorder, slice(recorder, listed, last, axis - first, 1, 1), shape.lengths[axis]);
        if (rows)
            rows = APPLY(recorder, CLATCH_OP_MULTIPLY, TENSOR(rows),
                         length_input(recorder, shape.lengths[axis]));
        rows = rows ? binary(recorder, CLATCH_OP_ADD, rows, places) : places;
    }
    return rows;
}

/* The indexed axes become one, whose rows are gathered. */
static clatch_tensor *record_gather_nd(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *listed = input(recorder, 1);
    const struct shape old = lengths_of(x);
    struct shape shape = lengths_of(listed);
    const int last = resolve_axis(recorder, -1, shape.rank),
              batch = resolve_axis(recorder, integer_attribute(recorder->node, "batch_dims", 0),
                                   shape.rank);
    shape.lengths[last] = clatch_length_fix(shape.lengths[last]);
    if (recorder->failure || shape.lengths[last] < 1 || shape.lengths[last] > old.rank - batch)
        return refuse(recorder, "the indices do not fit the axes of the data");
    const int end = batch + (int)shape.lengths[last];
    const clatch_tensor *rows = rows_at(recorder, listed, old, batch, end);
    const int64_t outer = span(old, 0, batch), count = span(shape, batch, last),
                  inner = span(old, end, old.rank);
    const clatch_tensor *picked = gather_rows(
        recorder, reshape(recorder, x, (struct shape){3, {outer, span(old, batch, end), inner}}),
        reshape(recorder, rows, (struct shape){2, {outer, count}}));
    shape.rank = last;
    for (int axis = end; axis < old.rank; axis++)
        append_axis(recorder, &shape, old.lengths[axis]);
    return reshape(recorder, picked, shape);
}

const struct operation gather_operations[] = {
    {"Gather", 1, ALL_TYPES, .record = record_gather, .moved_inputs = INPUT(0)},
    {"GatherElements", 11, ALL_TYPES, record_gather_elements, .accepts = has_a_spare_axis},
    {"GatherND", 11, ALL_TYPES, .record = record_gather_nd},
    {0},
};
