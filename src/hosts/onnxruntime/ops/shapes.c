/* Operators that read or change a shape. They are views wherever strides allow. */
#include "channels.h"

static int64_t clamp_axis(int64_t axis, int rank)
{
    return axis < 0 ? max_i64(axis + rank, 0) : min_i64(axis, rank);
}

static clatch_tensor *record_shape(struct recorder *recorder)
{
    const struct shape shape = lengths_of(input_anywhere(recorder, 0));
    const int64_t start = clamp_axis(integer_attribute(recorder->node, "start", 0), shape.rank),
                  end = clamp_axis(integer_attribute(recorder->node, "end", INT64_MAX), shape.rank),
                  count = end > start ? end - start : 0;
    return literal(recorder, CLATCH_I64, 1, &count, shape.lengths + start);
}

static clatch_tensor *record_size(struct recorder *recorder)
{
    const struct shape shape = lengths_of(input_anywhere(recorder, 0));
    const int64_t count = span(shape, 0, shape.rank);
    return literal(recorder, CLATCH_I64, 0, NULL, &count);
}

/* The node's new shape for a tensor of that one. */
static struct shape wanted_shape(struct recorder *recorder, struct shape old)
{
    struct shape shape = shape_from(recorder, host_lengths(recorder, 1));
    int64_t known = 1, *inferred = NULL;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t *length = &shape.lengths[axis];
        if (*length == 0 && !integer_attribute(recorder->node, "allowzero", 0))
            *length = old.lengths[resolve_axis(recorder, axis, old.rank)];
        if (*length == -1 && !inferred)
            inferred = length;
        else
            known = computed(recorder, CLATCH_OP_MULTIPLY, known, *length);
    }
    if (inferred)
        *inferred = is_less(recorder, 0, known)
                        ? computed(recorder, CLATCH_OP_FLOOR_DIVIDE, span(old, 0, old.rank), known)
                        : 0;
    return shape;
}

static struct shape in_groups(struct recorder *recorder, struct shape image, int64_t groups)
{
    const int64_t each =
        computed(recorder, CLATCH_OP_FLOOR_DIVIDE, span(image, 1, image.rank), groups);
    return (struct shape){3, {image.lengths[0], groups, as_length(recorder, each)}};
}

static bool is_same_shape(struct recorder *recorder, struct shape a, struct shape b)
{
    bool is_same = a.rank == b.rank;
    for (int axis = 0; is_same && axis < a.rank; axis++)
        is_same = clatch_length_fix(
            computed(recorder, CLATCH_OP_EQUAL, a.lengths[axis], b.lengths[axis]));
    return is_same;
}

/* channels.h tells why one may be left out. */
static clatch_tensor *record_reshape(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    clatch_tensor *x = input(recorder, 0);
    const struct shape old = lengths_of(x);
    const int64_t normalised = groups_between_reshapes(node->inputs.items[0]->producer),
                  groups = groups_between_reshapes(only_reader(node->outputs.items[0]));
    const struct shape shape =
        wanted_shape(recorder, normalised ? in_groups(recorder, old, normalised) : old);
    if (groups && clatch_length_fix(shape.lengths[1]) != groups)
        return refuse(recorder, "its channels are not those of the norm that follows");
    const bool stays = groups && old.rank > 2 && old.rank < CLATCH_MAX_RANK &&
                       clatch_length_fix(old.lengths[1]) % groups == 0 &&
                       is_same_shape(recorder, shape, in_groups(recorder, old, groups));
    return stays ? x : reshape(recorder, x, shape);
}

static clatch_tensor *record_flatten(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct shape old = lengths_of(x);
    const int axis = integer_attribute(recorder->node, "axis", 1) == old.rank
                         ? old.rank
                         : axis_attribute(recorder, 1);
    const struct shape matrix = {2, {span(old, 0, axis), span(old, axis, old.rank)}};
    return reshape(recorder, x, matrix);
}

static clatch_tensor *record_squeeze(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct shape old = lengths_of(x);
    const unsigned axes = resolve_axes(recorder, listed_integers(recorder, "axes", 1), old.rank);
    struct shape shape = {0};
    for (int axis = 0; axis < old.rank; axis++) {
        if (axes ? !(axes >> axis & 1) : old.lengths[axis] != 1)
            append_axis(recorder, &shape, old.lengths[axis]);
        else if (old.lengths[axis] != 1)
            refuse(recorder, "the length of axis %d is not 1", axis);
    }
    return reshape(recorder, x, shape);
}

static clatch_tensor *record_unsqueeze(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct integers listed = listed_integers(recorder, "axes", 1);
    const unsigned axes = resolve_axes(recorder, listed, clatch_tensor_rank(x) + listed.count);
    if (__builtin_popcount(axes) != listed.count)
        refuse(recorder, "an axis is named twice");
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++)
        if (axes >> axis & 1)
            x = insert_axis(recorder, x, axis);
    return x;
}

static clatch_tensor *record_transpose(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const int rank = clatch_tensor_rank(x);
    const struct integers order = integers_attribute(recorder->node, "perm");
    if (order.count && order.count != rank)
        refuse(recorder, "perm names %d axes of %d", order.count, rank);
    int axes[CLATCH_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        axes[axis] =
            axis < order.count ? resolve_axis(recorder, order.items[axis], rank) : rank - 1 - axis;
    return permute(recorder, x, axes);
}

static clatch_tensor *record_expand(struct recorder *recorder)
{
    const struct shape shape = shape_from(recorder, host_lengths(recorder, 1));
    return expand(recorder, input(recorder, 0), shape);
}

static clatch_tensor *record_tile(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    struct shape shape = lengths_of(x);
    const struct shape repeats = shape_from(recorder, host_lengths(recorder, 1));
    if (repeats.rank != shape.rank)
        refuse(recorder, "it has %d repeats for %d axes", repeats.rank, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        struct shape copies = {3, {span(shape, 0, axis), 1, span(shape, axis, shape.rank)}};
        x = reshape(recorder, x, copies);
        copies.lengths[1] = repeats.lengths[axis];
        shape.lengths[axis] =
            computed(recorder, CLATCH_OP_MULTIPLY, shape.lengths[axis], repeats.lengths[axis]);
        x = reshape(recorder, expand(recorder, x, copies), shape);
    }
    return x;
}

const struct operation shape_operations[] = {
    {"Expand", 8, ALL_TYPES, record_expand, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {"Flatten", 1, ALL_TYPES, .record = record_flatten, .moved_inputs = INPUT(0)},
    {"Reshape", 5, ALL_TYPES, record_reshape, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {"Shape", 1, ALL_TYPES, record_shape, .reads_only_shape = true},
    {"Size", 1, ALL_TYPES, record_size, .reads_only_shape = true},
    {"Squeeze", 1, ALL_TYPES, record_squeeze, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {"Tile", 6, ALL_TYPES, record_tile, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {"Transpose", 1, ALL_TYPES, .record = record_transpose, .moved_inputs = INPUT(0)},
    {"Unsqueeze", 1, ALL_TYPES, record_unsqueeze, .host_inputs = INPUT(1),
     .moved_inputs = INPUT(0)},
    {0},
};
