/* Operators that write by index. */
#include "gathers.h"

#include <string.h>

/* -1 for a reduction that Clatch does not know. */
static int combining_op(const struct node *node)
{
    static const struct {
        const char *name;
        clatch_op op;
    } reductions[] = {{"none", CLATCH_OP_NONE},
                      {"add", CLATCH_OP_ADD},
                      {"mul", CLATCH_OP_MULTIPLY},
                      {"max", CLATCH_OP_MAXIMUM},
                      {"min", CLATCH_OP_MINIMUM}};
    for (size_t at = 0; at < COUNT_OF(reductions); at++)
        if (strcmp(text_attribute(node, "reduction", "none"), reductions[at].name) == 0)
            return (int)reductions[at].op;
    return -1;
}

static bool knows_reduction(const struct node *node)
{
    return combining_op(node) >= 0;
}

static bool accepts_elements(const struct node *node)
{
    return knows_reduction(node) && node->inputs.items[0]->rank < CLATCH_MAX_RANK;
}

static void combine(struct recorder *recorder, clatch_tensor *out, const clatch_tensor *table,
                    const clatch_tensor *rows, const clatch_tensor *indices)
{
    check(recorder, clatch_combine_rows(recorder->stream, (clatch_op)combining_op(recorder->node),
                                        out, table, rows, indices));
}

static void require_shape(struct recorder *recorder, const clatch_tensor *x, struct shape wanted,
                          const char *complaint)
{
    const struct shape shape = lengths_of(x);
    bool fits = shape.rank == wanted.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = is_same(recorder, shape.lengths[axis], wanted.lengths[axis]);
    if (!fits)
        refuse_for(recorder, complaint);
}

/* Each element is a row of length 1, and the other axes are the batch. */
static clatch_tensor *as_rows(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const int rank = clatch_tensor_rank(x);
    return insert_axis(recorder, move_axis(recorder, x, axis, rank - 1), rank);
}

static clatch_tensor *record_scatter_elements(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *listed = input(recorder, 1);
    const int axis = axis_attribute(recorder, 0);
    const struct shape shape = lengths_of(x), reached = lengths_of(listed);
    if (reached.rank != shape.rank)
        refuse(recorder, "the indices and the data differ in their number of axes");
    require_shape(recorder, input(recorder, 2), reached,
                  "the indices and the updates differ in their shape");
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), shape, NULL), *part = out;
    for (int other = 0; other < shape.rank; other++) {
        if (other == axis || is_same(recorder, reached.lengths[other], shape.lengths[other]))
            continue;
        if (is_less(recorder, shape.lengths[other], reached.lengths[other]))
            refuse(recorder, "the indices are longer than the data along axis %d", other);
        part = slice(recorder, part, other, 0, reached.lengths[other], 1);
    }
    if (part != out)
        check(recorder, clatch_copy(recorder->stream, out, x));
    combine(recorder, as_rows(recorder, part, axis),
            as_rows(recorder, part != out ? part : x, axis),
            as_rows(recorder, input(recorder, 2), axis),
            counted_from_start(recorder, move_axis(recorder, listed, axis, shape.rank - 1),
                               shape.lengths[axis]));
    return out;
}

static clatch_tensor *record_scatter_nd(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *listed = input(recorder, 1);
    const struct shape shape = lengths_of(x);
    struct shape updates = lengths_of(listed);
    const int last = resolve_axis(recorder, -1, updates.rank);
    const int64_t depth = clatch_length_fix(updates.lengths[last]), count = span(updates, 0, last);
    if (recorder->failure || depth > shape.rank)
        return refuse(recorder, "the indices do not fit the axes of the data");
    updates.rank = last;
    for (int axis = (int)depth; axis < shape.rank; axis++)
        append_axis(recorder, &updates, shape.lengths[axis]);
    require_shape(recorder, input(recorder, 2), updates,
                  "the updates do not fit the indices and the data");
    const struct shape list = {1, {count}},
                       table = {2,
                                {span(shape, 0, (int)depth), span(shape, (int)depth, shape.rank)}};
    const clatch_tensor *rows = depth ? rows_at(recorder, listed, shape, 0, (int)depth)
                                      : filled(recorder, CLATCH_I64, list, 0);
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), shape, NULL);
    combine(recorder, reshape(recorder, out, table), reshape(recorder, x, table),
            reshape(recorder, input(recorder, 2), (struct shape){2, {count, table.lengths[1]}}),
            reshape(recorder, rows, list));
    return out;
}

static bool is_circular(const struct node *node)
{
    return strcmp(text_attribute(node, "mode", "linear"), "circular") == 0;
}

static bool knows_mode(const struct node *node)
{
    return is_circular(node) || strcmp(text_attribute(node, "mode", "linear"), "linear") == 0;
}

/* No place repeats, so a copy and a plain scatter do. */
static clatch_tensor *record_tensor_scatter(struct recorder *recorder)
{
    const clatch_tensor *past = input(recorder, 0), *update = input(recorder, 1);
    const int axis = axis_attribute(recorder, -2);
    const struct shape shape = lengths_of(past);
    const int64_t batch = shape.lengths[0], room = shape.lengths[axis],
                  count = lengths_of(update).lengths[axis];
    struct shape wanted = shape;
    wanted.lengths[axis] = count;
    require_shape(recorder, update, wanted, "the update does not fit the cache");
    if (axis == 0 || is_less(recorder, room, count))
        refuse(recorder, "the update must lie along an axis after the first, and fit into it");
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), shape, NULL),
                  *places = counting(recorder, count);
    check(recorder, clatch_copy(recorder->stream, out, past));
    if (input(recorder, 2)) {
        require_shape(recorder, input(recorder, 2), (struct shape){1, {batch}},
                      "it needs one write index for each sample");
        places = binary(recorder, CLATCH_OP_ADD, places,
                        reshape(recorder, input(recorder, 2), (struct shape){3, {batch, 1, 1}}));
        if (is_circular(recorder->node))
            places =
                APPLY(recorder, CLATCH_OP_REMAINDER, TENSOR(places), length_input(recorder, room));
        else
            watch_places(recorder, places, room);
    }
    struct shape rows = {4,
                         {batch, span(shape, 1, axis), count, span(shape, axis + 1, shape.rank)}};
    update = reshape(recorder, update, rows);
    rows.lengths[2] = room;
    check(recorder,
          clatch_scatter_rows(recorder->stream, reshape(recorder, out, rows), update, places));
    return out;
}

static bool fits_unpooling(const struct node *node)
{
    const int axes = integers_attribute(node, "kernel_shape").count,
              strides = integers_attribute(node, "strides").count,
              pads = integers_attribute(node, "pads").count;
    return (!strides || strides == axes) && (!pads || pads == 2 * axes);
}

static struct shape unpooled_shape(struct recorder *recorder, struct shape shape)
{
    const struct integers taps = integers_attribute(recorder->node, "kernel_shape"),
                          strides = integers_attribute(recorder->node, "strides"),
                          pads = integers_attribute(recorder->node, "pads");
    if (shape.rank != 2 + taps.count)
        refuse(recorder, "its kernel_shape does not fit the axes of its input");
    if (input_anywhere(recorder, 2))
        return shape_from(recorder, host_lengths(recorder, 2));
    for (int side = 0; side < taps.count && !recorder->failure; side++) {
        int64_t length = computed(recorder, CLATCH_OP_ADD, shape.lengths[2 + side], -1);
        length =
            computed(recorder, CLATCH_OP_MULTIPLY, length, strides.count ? strides.items[side] : 1);
        length = computed(recorder, CLATCH_OP_ADD, length, taps.items[side]);
        for (int end = side; end < pads.count; end += taps.count)
            length = computed(recorder, CLATCH_OP_SUBTRACT, length, pads.items[end]);
        shape.lengths[2 + side] = as_length(recorder, length);
    }
    return shape;
}

/* The indices count through the whole output. */
static clatch_tensor *record_max_unpool(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct shape pooled = lengths_of(x), shape = unpooled_shape(recorder, pooled);
    require_shape(recorder, input(recorder, 1), pooled,
                  "the indices and the data differ in their shape");
    const int64_t count = span(pooled, 0, pooled.rank), size = span(shape, 0, shape.rank);
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), shape, NULL),
                  *places = reshape(recorder, input(recorder, 1), (struct shape){1, {count}});
    watch_places(recorder, places, size);
    combine(recorder, reshape(recorder, out, (struct shape){2, {size, 1}}),
            filled(recorder, output_type(recorder, 0), (struct shape){0}, 0),
            reshape(recorder, x, (struct shape){2, {count, 1}}), places);
    return out;
}

const struct operation scatter_operations[] = {
    {"MaxUnpool", 9, REAL_TYPES, record_max_unpool, .host_inputs = INPUT(2),
     .accepts = fits_unpooling},
    {"Scatter", 9, ALL_TYPES, record_scatter_elements, .accepts = accepts_elements},
    {"ScatterElements", 11, ALL_TYPES, record_scatter_elements, .accepts = accepts_elements},
    {"ScatterND", 11, ALL_TYPES, record_scatter_nd, .accepts = knows_reduction},
    {"TensorScatter", 24, ALL_TYPES, record_tensor_scatter, .accepts = knows_mode},
    {0},
};
