/* Operators that cut, join and pad. */
#include "tensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t clamp_place(struct recorder *recorder, int64_t place, int64_t length, int64_t least,
                           int64_t most)
{
    if (is_less(recorder, place, 0))
        place = computed(recorder, CLATCH_OP_ADD, place, length);
    return computed(recorder, CLATCH_OP_MINIMUM,
                    computed(recorder, CLATCH_OP_MAXIMUM, place, least), most);
}

static clatch_tensor *slice_between(struct recorder *recorder, const clatch_tensor *x, int axis,
                                    int64_t start, int64_t end, int64_t step)
{
    const int backward = step < 0;
    const int64_t length = lengths_of(x).lengths[axis],
                  most = computed(recorder, CLATCH_OP_SUBTRACT, length, backward);
    start = clamp_place(recorder, start, length, 0, most);
    end = clamp_place(recorder, end, length, -backward, most);
    if (!step)
        refuse(recorder, "a step is 0");
    return slice(recorder, x, axis, start,
                 step && length ? count_steps(recorder, start, end, step) : 0, step);
}

static struct integers bounds(struct recorder *recorder, const char *attribute, int index)
{
    return value_at(&recorder->node->inputs, index) ? host_lengths(recorder, index)
                                                    : integers_attribute(recorder->node, attribute);
}

static clatch_tensor *record_slice(struct recorder *recorder)
{
    const struct integers starts = bounds(recorder, "starts", 1),
                          ends = bounds(recorder, "ends", 2),
                          axes = listed_integers(recorder, "axes", 3),
                          steps = host_integers(recorder, 4);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return refuse(recorder, "its starts, ends, axes and steps differ in number");
    clatch_tensor *x = input(recorder, 0);
    for (int index = 0; index < starts.count; index++) {
        const int axis =
            resolve_axis(recorder, axes.count ? axes.items[index] : index, clatch_tensor_rank(x));
        x = slice_between(recorder, x, axis, starts.items[index], ends.items[index],
                          steps.count ? steps.items[index] : 1);
    }
    return x;
}

static clatch_tensor *record_split(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const int axis = axis_attribute(recorder, 0), parts = recorder->node->outputs.count;
    const int64_t length = clatch_length_fix(lengths_of(x).lengths[axis]),
                  even = ceil_div(length, parts);
    const struct integers lengths = listed_integers(recorder, "split", 1);
    if (lengths.count && lengths.count != parts)
        return refuse(recorder, "it has %d lengths for %d outputs", lengths.count, parts);
    int64_t start = 0;
    clatch_tensor *first = NULL;
    for (int part = 0; part < parts; part++) {
        const int64_t count = lengths.count ? lengths.items[part] : min_i64(even, length - start);
        clatch_tensor *piece = slice(recorder, x, axis, start, count, 1);
        if (!piece)
            return NULL;
        if (part == 0)
            first = piece;
        else
            set_output(recorder, part, piece);
        start += count;
    }
    if (start != length)
        refuse(recorder, "its parts have %" PRId64 " of %" PRId64 " places", start, length);
    return first;
}

/* Where one input of a type is held in f32, all are. */
static clatch_dtype wider_type(clatch_dtype dtype, const clatch_tensor *other)
{
    return other ? clatch_promote_types(dtype, clatch_tensor_dtype(other)) : dtype;
}

/* Densely connected layers join ever longer lists, and each part costs a launch. This finds the
 * latest node that has joined the first of them. */
static const struct node *find_joined_start(const struct recorder *recorder)
{
    const struct node *node = recorder->node;
    if (node->inputs.count <= 2 || recorder->stream != recorder->device_stream)
        return NULL;
    for (ptrdiff_t index = node - recorder->model->nodes; index-- > 0;) {
        const struct node *earlier = &recorder->model->nodes[index];
        const struct value *joined = value_at(&earlier->outputs, 0);
        bool matches = earlier->operation == node->operation && joined && joined->on_device &&
                       earlier->inputs.count < node->inputs.count &&
                       integer_attribute(earlier, "axis", 0) == integer_attribute(node, "axis", 0);
        for (int part = 0; matches && part < earlier->inputs.count; part++)
            matches = earlier->inputs.items[part] == node->inputs.items[part];
        if (matches)
            return earlier;
    }
    return NULL;
}

static clatch_tensor *record_concat(struct recorder *recorder)
{
    const struct node *start = find_joined_start(recorder);
    const int skipped = start ? start->inputs.count - 1 : 0;
    const int count = recorder->node->inputs.count - skipped;
    const clatch_tensor **parts = allocated(recorder, calloc((size_t)count, sizeof(void *)));
    if (!parts)
        return NULL;
    parts[0] = start ? start->outputs.items[0]->on_device : input(recorder, 0);
    clatch_dtype dtype = clatch_tensor_dtype(parts[0]);
    for (int part = 1; part < count; part++)
        dtype = wider_type(dtype, parts[part] = input(recorder, skipped + part));
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_OF_INPUT);
    check(recorder,
          clatch_concat(recorder->stream, out, (size_t)count, parts, axis_attribute(recorder, 0)));
    free((void *)parts);
    return out;
}

static bool pads_with_a_constant(const struct node *node)
{
    return strcmp(text_attribute(node, "mode", "constant"), "constant") == 0;
}

static clatch_tensor *record_pad(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    struct shape shape = shape_of(x);
    const struct integers pads = host_integers(recorder, 1), axes = host_integers(recorder, 3);
    const int count = axes.count ? axes.count : shape.rank;
    if (pads.count != 2 * count)
        return refuse(recorder, "it has %d pads for %d axes", pads.count, count);
    int64_t before[CLATCH_MAX_RANK] = {0};
    for (int index = 0; index < count; index++) {
        const int axis = resolve_axis(recorder, axes.count ? axes.items[index] : index, shape.rank);
        before[axis] = pads.items[index];
        shape.lengths[axis] =
            computed(recorder, CLATCH_OP_ADD,
                     computed(recorder, CLATCH_OP_ADD, shape.lengths[axis], before[axis]),
                     pads.items[count + index]);
    }
    const clatch_dtype dtype = wider_type(clatch_tensor_dtype(x), input_anywhere(recorder, 2));
    clatch_tensor *out = new_like(recorder, dtype, shape, x), *inside = out;
    check(recorder, input_anywhere(recorder, 2)
                        ? clatch_copy(recorder->stream, out,
                                      reshape(recorder, input(recorder, 2), (struct shape){0}))
                        : clatch_fill(recorder->stream, out, 0));
    /* A negative pad cuts, so this copies what the input and the output have in common. */
    for (int axis = 0; axis < shape.rank && !recorder->failure; axis++) {
        const int64_t start = max_i64(before[axis], 0),
                      end = min_i64(before[axis] + shape_of(x).lengths[axis], shape.lengths[axis]),
                      common = end > start ? end - start : 0;
        x = slice(recorder, x, axis, common ? start - before[axis] : 0, common, 1);
        inside = slice(recorder, inside, axis, start, common, 1);
    }
    check(recorder, clatch_copy(recorder->stream, inside, x));
    return out;
}

const struct operation piece_operations[] = {
    {"Concat", 4, ALL_TYPES, .record = record_concat, .moved_inputs = ALL_INPUTS},
    {"Pad", 11, ALL_TYPES, record_pad, .host_inputs = INPUT(1) | INPUT(3),
     .accepts = pads_with_a_constant},
    {"Slice", 1, ALL_TYPES, record_slice, .host_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4),
     .moved_inputs = INPUT(0)},
    {"Split", 2, ALL_TYPES, record_split, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {0},
};
