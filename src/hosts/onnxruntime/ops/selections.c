/* Operators whose results have a length that depends on data. */
#include "tensors.h"

enum {
    UNIQUE_PLACES = 1,
    UNIQUE_CLASSES,
    UNIQUE_SIZES,
};

static clatch_tensor *new_places(struct recorder *recorder)
{
    return new_result(recorder, CLATCH_I64, CLATCH_ORDER_ROW_MAJOR);
}

static clatch_tensor *flattened(struct recorder *recorder, const clatch_tensor *x)
{
    const struct shape shape = lengths_of(x);
    return reshape(recorder, x, (struct shape){1, {span(shape, 0, shape.rank)}});
}

/* It also sets the node's count. */
static clatch_tensor *places_of_true(struct recorder *recorder, const clatch_tensor *list)
{
    clatch_tensor *places = new_places(recorder), *count = new_places(recorder);
    check(recorder, clatch_nonzero(recorder->stream, places, count, list));
    set_output(recorder, COUNT_OUTPUT, count);
    return places;
}

/* Writes the indices of flat places in `shape` along one axis of `out`, which has two. */
static void write_indices(struct recorder *recorder, clatch_tensor *out, int along,
                          const clatch_tensor *places, struct shape shape, int axis_count)
{
    for (int axis = 0; axis < axis_count; axis++) {
        const clatch_input whole[] = {
            TENSOR(APPLY(recorder, CLATCH_OP_FLOOR_DIVIDE, TENSOR(places),
                         length_input(recorder, span(shape, axis + 1, shape.rank)))),
            length_input(recorder, shape.lengths[axis])};
        clatch_tensor *indices =
            remove_axis(recorder, slice(recorder, out, along, axis, 1, 1), along);
        check(recorder, clatch_elementwise(recorder->stream, CLATCH_OP_REMAINDER, indices,
                                           COUNT_OF(whole), whole));
    }
}

/* Like the CPU provider, it takes a scalar for a list of one. */
static clatch_tensor *record_nonzero(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct shape shape = clatch_tensor_rank(x) ? lengths_of(x) : (struct shape){1, {1}};
    const clatch_tensor *places =
        places_of_true(recorder, flattened(recorder, cast(recorder, x, CLATCH_BOOL)));
    clatch_tensor *out = new_like(
        recorder, CLATCH_I64, (struct shape){2, {shape.rank, span(shape, 0, shape.rank)}}, NULL);
    write_indices(recorder, out, 0, places, shape, shape.rank);
    return out;
}

static int second_axis(const struct node *node, int output)
{
    (void)node;
    return output == 0 ? 1 : NOT_COUNTED;
}

static int first_axis(const struct node *node, int output)
{
    (void)node;
    return output == 0 ? 0 : NOT_COUNTED;
}

static int named_axis(const struct node *node, int output)
{
    if (output == 0)
        return (int)integer_attribute(node, "axis", 0);
    return output == UNIQUE_CLASSES ? NOT_COUNTED : 0;
}

static bool has_a_possible_axis(const struct node *node)
{
    const int64_t axis = integer_attribute(node, "axis", 0);
    return axis >= -CLATCH_MAX_RANK && axis < CLATCH_MAX_RANK;
}

/* The first input, which without an `axis` attribute is a list. */
static const clatch_tensor *input_along(struct recorder *recorder, int *axis)
{
    const bool has_axis = find_attribute(recorder->node, "axis");
    *axis = has_axis ? axis_attribute(recorder, 0) : 0;
    return has_axis ? input(recorder, 0) : flattened(recorder, input(recorder, 0));
}

static clatch_tensor *take_along(struct recorder *recorder, const clatch_tensor *x, int axis,
                                 const clatch_tensor *places)
{
    struct shape shape = lengths_of(x);
    const struct shape table = {
        3, {span(shape, 0, axis), shape.lengths[axis], span(shape, axis + 1, shape.rank)}};
    shape.lengths[axis] = lengths_of(places).lengths[0];
    return reshape(recorder, gather_rows(recorder, reshape(recorder, x, table), places), shape);
}

static clatch_tensor *record_compress(struct recorder *recorder)
{
    int axis;
    const clatch_tensor *x = input_along(recorder, &axis),
                        *condition = flattened(recorder, input(recorder, 1));
    const int64_t length = computed(recorder, CLATCH_OP_MINIMUM, lengths_of(x).lengths[axis],
                                    lengths_of(condition).lengths[0]);
    return take_along(recorder, x, axis,
                      places_of_true(recorder, slice(recorder, condition, 0, 0, length, 1)));
}

static clatch_tensor *record_unique(struct recorder *recorder)
{
    int axis;
    const clatch_tensor *x = input_along(recorder, &axis);
    /* Values are equal as the model's type has them. */
    x = cast(recorder, (clatch_tensor *)x, recorder->node->inputs.items[0]->dtype);
    const clatch_tensor *slices = move_axis(recorder, x, axis, 0);
    const struct shape shape = lengths_of(slices);
    clatch_unique_options options = CLATCH_UNIQUE_OPTIONS_INIT;
    options.keeps_order = !integer_attribute(recorder->node, "sorted", 1);
    options.classes = output_type(recorder, UNIQUE_CLASSES) ? new_places(recorder) : NULL;
    options.sizes = output_type(recorder, UNIQUE_SIZES) ? new_places(recorder) : NULL;
    clatch_tensor *places = new_places(recorder), *count = new_places(recorder);
    const struct shape rows = {2, {shape.lengths[0], span(shape, 1, shape.rank)}};
    check(recorder, clatch_unique_rows(recorder->stream, places, count,
                                       reshape(recorder, slices, rows), &options));
    set_output(recorder, UNIQUE_PLACES, places);
    set_output(recorder, UNIQUE_CLASSES, options.classes);
    set_output(recorder, UNIQUE_SIZES, options.sizes);
    set_output(recorder, COUNT_OUTPUT, count);
    return take_along(recorder, x, axis, places);
}

enum {
    BOXES,
    SCORES,
    MOST_BOXES,
    MOST_OVERLAP,
    SCORE_BOUND,
};

static clatch_suppression_options suppression_options(struct recorder *recorder)
{
    clatch_suppression_options options = CLATCH_SUPPRESSION_OPTIONS_INIT;
    options.has_centres = integer_attribute(recorder->node, "center_point_box", 0) != 0;
    options.most_overlap =
        input_anywhere(recorder, MOST_OVERLAP) ? host_scalar(recorder, MOST_OVERLAP).value.f64 : 0;
    options.has_score_bound = input_anywhere(recorder, SCORE_BOUND) != NULL;
    if (options.has_score_bound)
        options.score_bound = host_scalar(recorder, SCORE_BOUND).value.f64;
    return options;
}

/* Each result is an image, a class and a box. */
static clatch_tensor *record_suppression(struct recorder *recorder)
{
    const clatch_tensor *boxes = input(recorder, BOXES), *scores = input(recorder, SCORES);
    struct shape shape = lengths_of(scores);
    if (clatch_tensor_rank(boxes) != 3 || shape.rank != 3 ||
        !clatch_length_fix(
            computed(recorder, CLATCH_OP_EQUAL, lengths_of(boxes).lengths[0], shape.lengths[0])))
        return refuse(recorder, "its boxes and scores must have 3 axes, and the same batch");
    const int64_t most =
        input_anywhere(recorder, MOST_BOXES) ? host_scalar(recorder, MOST_BOXES).value.i64 : 0;
    shape.lengths[2] = as_length(
        recorder, computed(recorder, CLATCH_OP_MINIMUM, shape.lengths[2], max_i64(most, 0)));
    const clatch_suppression_options options = suppression_options(recorder);
    clatch_tensor *kept = new_like(recorder, CLATCH_I64, shape, NULL);
    check(recorder, clatch_suppress_boxes(recorder->stream, kept, insert_axis(recorder, boxes, 1),
                                          scores, &options));
    kept = flattened(recorder, kept);
    const clatch_tensor *places = places_of_true(
        recorder, APPLY(recorder, CLATCH_OP_GREATER_EQUAL, TENSOR(kept), INTEGER(0)));
    clatch_tensor *out =
        new_like(recorder, CLATCH_I64, (struct shape){2, {span(shape, 0, 3), 3}}, NULL);
    write_indices(recorder, out, 1, places, shape, 2);
    check(recorder, clatch_gather_rows(recorder->stream, slice(recorder, out, 1, 2, 1, 1),
                                       insert_axis(recorder, kept, 1), places));
    return out;
}

static bool knows_box_format(const struct node *node)
{
    return (uint64_t)integer_attribute(node, "center_point_box", 0) <= 1;
}

const struct operation selection_operations[] = {
    {"Compress", 9, ALL_TYPES, record_compress, .accepts = has_a_possible_axis,
     .counted_axis = named_axis},
    {"NonMaxSuppression", 10, FLOAT_TYPES, record_suppression,
     .host_inputs = INPUT(MOST_BOXES) | INPUT(MOST_OVERLAP) | INPUT(SCORE_BOUND),
     .accepts = knows_box_format, .counted_axis = first_axis},
    {"NonZero", 9, ALL_TYPES, record_nonzero, .counted_axis = second_axis},
    {"Unique", 11, ALL_TYPES, record_unique, .accepts = has_a_possible_axis,
     .counted_axis = named_axis},
    {0},
};
