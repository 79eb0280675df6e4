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

/* A clatch_padding, or -1. */
static int padding_of(const struct node *node)
{
    static const char *const modes[] = {[CLATCH_PAD_CONSTANT] = "constant",
                                        [CLATCH_PAD_EDGE] = "edge",
                                        [CLATCH_PAD_REFLECT] = "reflect",
                                        [CLATCH_PAD_WRAP] = "wrap"};
    for (int mode = 0; mode < (int)COUNT_OF(modes); mode++)
        if (strcmp(text_attribute(node, "mode", "constant"), modes[mode]) == 0)
            return mode;
    return -1;
}

static bool accepts_pad(const struct node *node)
{
    return padding_of(node) >= 0;
}

/* Only the constant is padded before it is cut, since the other modes repeat what is left. */
static clatch_tensor *padded(struct recorder *recorder, const clatch_tensor *x,
                             clatch_pad_options options)
{
    for (int axis = 0; options.padding != CLATCH_PAD_CONSTANT && axis < CLATCH_MAX_RANK; axis++) {
        const int64_t before = min_i64(options.before[axis], 0),
                      after = min_i64(options.after[axis], 0);
        if (!before && !after)
            continue;
        const int64_t left =
            computed(recorder, CLATCH_OP_ADD, shape_of(x).lengths[axis] + before, after);
        x = slice(recorder, x, axis, computed(recorder, CLATCH_OP_SUBTRACT, 0, before), left, 1);
        options.before[axis] -= before;
        options.after[axis] -= after;
    }
    clatch_tensor *out = new_result(recorder, clatch_tensor_dtype(x), CLATCH_ORDER_OF_INPUT);
    return result(recorder, clatch_pad(recorder->stream, out, x, &options), out);
}

/* The device may have computed the constant, so it cannot be an option. */
static clatch_tensor *padded_with(struct recorder *recorder, const clatch_tensor *x,
                                  const clatch_tensor *constant, const clatch_pad_options *options)
{
    const int64_t *before = options->before;
    struct shape shape = shape_of(x);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] =
            computed(recorder, CLATCH_OP_ADD,
                     computed(recorder, CLATCH_OP_ADD, shape.lengths[axis], before[axis]),
                     options->after[axis]);
    const clatch_dtype dtype = wider_type(clatch_tensor_dtype(x), constant);
    clatch_tensor *out = new_like(recorder, dtype, shape, x), *inside = out;
    check(recorder,
          clatch_copy(recorder->stream, out, reshape(recorder, constant, (struct shape){0})));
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

static clatch_tensor *record_pad(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct integers pads = listed_integers(recorder, "pads", 1),
                          axes = host_integers(recorder, 3);
    const int rank = clatch_tensor_rank(x), count = axes.count ? axes.count : rank;
    if (pads.count != 2 * count)
        return refuse(recorder, "it has %d pads for %d axes", pads.count, count);
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    options.padding = (clatch_padding)padding_of(recorder->node);
    options.value = real_attribute(recorder->node, "value", 0);
    for (int index = 0; index < count; index++) {
        const int axis = resolve_axis(recorder, axes.count ? axes.items[index] : index, rank);
        options.before[axis] = pads.items[index];
        options.after[axis] = pads.items[count + index];
    }
    return options.padding == CLATCH_PAD_CONSTANT && input_anywhere(recorder, 2)
               ? padded_with(recorder, x, input(recorder, 2), &options)
               : padded(recorder, x, options);
}

static clatch_tensor *record_centring(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct shape old = shape_of(x);
    const struct integers lengths = host_integers(recorder, 1),
                          axes = integers_attribute(recorder->node, "axes");
    const int count = axes.count ? axes.count : old.rank;
    if (lengths.count != count)
        return refuse(recorder, "it has %d lengths for %d axes", lengths.count, count);
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    for (int index = 0; index < count; index++) {
        const int axis = resolve_axis(recorder, axes.count ? axes.items[index] : index, old.rank);
        const int64_t gain =
            computed(recorder, CLATCH_OP_SUBTRACT, lengths.items[index], old.lengths[axis]);
        options.before[axis] = gain / 2;
        options.after[axis] = gain - gain / 2;
    }
    return padded(recorder, x, options);
}

static bool has_batch_and_time(const struct node *node)
{
    const int64_t batch = integer_attribute(node, "batch_axis", 1);
    return (batch == 0 || batch == 1) && integer_attribute(node, "time_axis", 0) == !batch;
}

static clatch_tensor *record_reversal(struct recorder *recorder)
{
    const int batch = (int)integer_attribute(recorder->node, "batch_axis", 1);
    const clatch_tensor *x = input(recorder, 0);
    if (clatch_tensor_rank(x) < 2)
        return refuse(recorder, "its input has fewer than 2 axes");
    x = move_axis(recorder, x, batch, 0);
    const struct shape shape = lengths_of(x);
    clatch_tensor *ends =
        reshape(recorder, input(recorder, 1), (struct shape){2, {shape.lengths[0], 1}});
    watch_places(recorder, ends, computed(recorder, CLATCH_OP_ADD, shape.lengths[1], 1));
    const clatch_tensor *times = counting(recorder, shape.lengths[1]),
                        *mirrored = APPLY(recorder, CLATCH_OP_SUBTRACT,
                                          TENSOR(binary(recorder, CLATCH_OP_SUBTRACT, ends, times)),
                                          INTEGER(1));
    const clatch_tensor *places =
        APPLY(recorder, CLATCH_OP_WHERE, TENSOR(binary(recorder, CLATCH_OP_LESS, times, ends)),
              TENSOR(mirrored), TENSOR(times));
    const struct shape rows = {3, {shape.lengths[0], shape.lengths[1], span(shape, 2, shape.rank)}};
    x = reshape(recorder, gather_rows(recorder, reshape(recorder, x, rows), places), shape);
    return move_axis(recorder, x, 0, batch);
}

const struct operation piece_operations[] = {
    {"CenterCropPad", 18, ALL_TYPES, record_centring, .host_inputs = INPUT(1)},
    {"Concat", 4, ALL_TYPES, .record = record_concat, .moved_inputs = ALL_INPUTS},
    {"Pad", 2, ALL_TYPES, record_pad, .host_inputs = INPUT(1) | INPUT(3), .accepts = accepts_pad},
    {"ReverseSequence", 10, ALL_TYPES, record_reversal, .accepts = has_batch_and_time},
    {"Slice", 1, ALL_TYPES, record_slice, .host_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4),
     .moved_inputs = INPUT(0)},
    {"Split", 2, ALL_TYPES, record_split, .host_inputs = INPUT(1), .moved_inputs = INPUT(0)},
    {0},
};
