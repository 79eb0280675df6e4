/* Recurrent layers. The batch axes of the cells are the direction and then the sample. */
#include "tensors.h"

#include <string.h>

enum {
    X,
    INPUT_WEIGHTS,
    STATE_WEIGHTS,
    BIASES,
    LENGTHS,
    FIRST_STATE,
    PEEPHOLES = FIRST_STATE + 2,
};

struct layer {
    struct recorder *recorder;
    int64_t directions, batch, steps, size;
    int gates, states;
    bool has_batch_first;
};

static bool has_direction(const struct node *node, const char *direction)
{
    return strcmp(text_attribute(node, "direction", "forward"), direction) == 0;
}

static int direction_count(const struct node *node)
{
    return has_direction(node, "bidirectional") ? 2 : 1;
}

static clatch_op activation_named(const char *name)
{
    return strcmp(name, "Sigmoid") == 0 ? CLATCH_OP_SIGMOID
           : strcmp(name, "Tanh") == 0  ? CLATCH_OP_TANH
           : strcmp(name, "Relu") == 0  ? CLATCH_OP_RELU
                                        : CLATCH_OP_NONE;
}

/* False unless the core has them, and both directions have the same. */
static bool read_activations(const struct node *node, clatch_op *ops)
{
    const struct attribute *names = node->attributes, *const end = names + node->attribute_count;
    while (names < end && strcmp(names->name, "activations") != 0)
        names++;
    if (names == end)
        return true;
    const clatch_cell cell = (clatch_cell)node->operation->variant;
    const int count = cell == CLATCH_CELL_PLAIN ? 1 : cell == CLATCH_CELL_GRU ? 2 : 3;
    const char *text = names->data;
    size_t offset = 0;
    for (int at = 0; at < count * direction_count(node); at++) {
        const clatch_op op =
            text && offset < names->bytes ? activation_named(text + offset) : CLATCH_OP_NONE;
        if (!op || (at >= count && op != ops[at - count]))
            return false;
        ops[at % count] = op;
        offset += strlen(text + offset) + 1;
    }
    return true;
}

static bool accepts_layer(const struct node *node)
{
    clatch_op activations[3] = {CLATCH_OP_NONE};
    return read_activations(node, activations) && real_attribute(node, "clip", 1) > 0 &&
           (uint64_t)integer_attribute(node, "layout", 0) <= 1 &&
           (has_direction(node, "forward") || has_direction(node, "reverse") ||
            has_direction(node, "bidirectional"));
}

/* An input, or NULL if it is absent. */
static clatch_tensor *input_of_shape(struct recorder *recorder, int index, struct shape wanted)
{
    clatch_tensor *tensor = input(recorder, index);
    const struct shape shape = lengths_of(tensor);
    bool fits = shape.rank == wanted.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = clatch_length_fix(
            computed(recorder, CLATCH_OP_EQUAL, shape.lengths[axis], wanted.lengths[axis]));
    if (tensor && !fits)
        refuse(recorder, "the shape of input %d does not fit the others", index);
    return tensor;
}

static clatch_cell cell_of(const struct node *node)
{
    if (integer_attribute(node, "linear_before_reset", 0))
        return CLATCH_CELL_GRU_LATE_RESET;
    return integer_attribute(node, "input_forget", 0) ? CLATCH_CELL_LSTM_COUPLED
                                                      : (clatch_cell)node->operation->variant;
}

/* Both halves of the biases go to the inputs, but for a GRU's last, which becomes its terms. */
static clatch_tensor *joined_biases(const struct layer *layer, clatch_cell_options *options)
{
    struct recorder *recorder = layer->recorder;
    const int64_t rows = layer->gates * layer->size;
    clatch_tensor *both =
        input_of_shape(recorder, BIASES, (struct shape){2, {layer->directions, 2 * rows}});
    if (!both)
        return NULL;
    both = cast(recorder, both, CLATCH_F32);
    const clatch_tensor *of_inputs = slice(recorder, both, 1, 0, rows, 1),
                        *of_state = slice(recorder, both, 1, rows, rows, 1);
    if (options->cell == CLATCH_CELL_GRU_LATE_RESET) {
        clatch_tensor *early = filled(recorder, CLATCH_F32, lengths_of(of_state), 0);
        check(recorder,
              clatch_copy(recorder->stream, slice(recorder, early, 1, 0, 2 * layer->size, 1),
                          slice(recorder, of_state, 1, 0, 2 * layer->size, 1)));
        options->terms =
            insert_axis(recorder, slice(recorder, of_state, 1, 2 * layer->size, layer->size, 1), 1);
        of_state = early;
    }
    return reshape(recorder, binary(recorder, CLATCH_OP_ADD, of_inputs, of_state),
                   (struct shape){1, {layer->directions * rows}});
}

/* One product for all steps and both directions, as [directions, batch, steps, rows]. */
static clatch_tensor *projected_inputs(const struct layer *layer, const clatch_tensor *biases)
{
    struct recorder *recorder = layer->recorder;
    const clatch_tensor *x = input(recorder, X);
    const struct shape shape = lengths_of(x);
    const int64_t rows = layer->gates * layer->size;
    const clatch_tensor *weights = input_of_shape(
        recorder, INPUT_WEIGHTS, (struct shape){3, {layer->directions, rows, shape.lengths[2]}});
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    options.bias = biases;
    options.precision = product_precision(recorder);
    clatch_tensor *out = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    weights =
        reshape(recorder, weights, (struct shape){2, {layer->directions * rows, shape.lengths[2]}});
    check(recorder, clatch_gemm(recorder->stream, out, x, weights, &options));
    out = reshape(recorder, out,
                  (struct shape){4, {shape.lengths[0], shape.lengths[1], layer->directions, rows}});
    return permute(recorder, out,
                   (const int[]){2, !layer->has_batch_first, layer->has_batch_first, 3});
}

/* Between ONNX's order of a state's axes and [directions, batch, size], either way. */
static clatch_tensor *reordered(const struct layer *layer, clatch_tensor *state)
{
    return layer->has_batch_first ? move_axis(layer->recorder, state, 0, 1) : state;
}

static clatch_tensor *state_number(const struct layer *layer, const clatch_tensor *states,
                                   int number)
{
    return reordered(
        layer, remove_axis(layer->recorder, slice(layer->recorder, states, 2, number, 1, 1), 2));
}

static clatch_tensor *first_states(const struct layer *layer)
{
    struct recorder *recorder = layer->recorder;
    clatch_tensor *states =
        filled(recorder, CLATCH_F32,
               (struct shape){4, {layer->directions, layer->batch, layer->states, layer->size}}, 0);
    for (int number = 0; number < layer->states; number++) {
        clatch_tensor *state = state_number(layer, states, number);
        const clatch_tensor *given =
            input_of_shape(recorder, FIRST_STATE + number, lengths_of(state));
        if (given)
            check(recorder, clatch_copy(recorder->stream, state, given));
    }
    return states;
}

/* The second direction, or a reversed only one, has negative counts. */
static clatch_tensor *counts_of_steps(const struct layer *layer, clatch_tensor *lengths)
{
    struct recorder *recorder = layer->recorder;
    const int64_t all = lengths ? 1 : INT64_MAX, ways[] = {all, -all};
    const clatch_tensor *counts =
        literal(recorder, CLATCH_I64, 2, (const int64_t[]){layer->directions, 1},
                ways + has_direction(recorder->node, "reverse"));
    if (!lengths)
        return (clatch_tensor *)counts;
    lengths = cast(recorder, lengths, CLATCH_I64);
    watch_places(recorder, lengths, computed(recorder, CLATCH_OP_ADD, layer->steps, 1));
    return binary(recorder, CLATCH_OP_MULTIPLY, counts, lengths);
}

static struct layer measure_layer(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const struct shape x = lengths_of(input(recorder, X)),
                       weights = shape_of(input(recorder, STATE_WEIGHTS));
    const clatch_cell cell = (clatch_cell)node->operation->variant;
    const bool has_batch_first = integer_attribute(node, "layout", 0);
    const struct layer layer = {.recorder = recorder,
                                .directions = direction_count(node),
                                .batch = x.lengths[!has_batch_first],
                                .steps = x.lengths[has_batch_first],
                                .size = weights.lengths[2],
                                .gates = cell == CLATCH_CELL_PLAIN ? 1
                                         : cell == CLATCH_CELL_GRU ? 3
                                                                   : 4,
                                .states = cell == CLATCH_CELL_LSTM ? 2 : 1,
                                .has_batch_first = has_batch_first};
    if (x.rank != 3 || integer_attribute(node, "hidden_size", layer.size) != layer.size)
        refuse(recorder, "its input must have 3 axes, and its weights its hidden_size");
    return layer;
}

static clatch_tensor *record_layer(struct recorder *recorder)
{
    const struct layer layer = measure_layer(recorder);
    const int64_t directions = layer.directions, size = layer.size;
    clatch_cell_options options = CLATCH_CELL_OPTIONS_INIT;
    options.cell = cell_of(recorder->node);
    options.clip = real_attribute(recorder->node, "clip", 0);
    read_activations(recorder->node, options.activations);
    const clatch_tensor *weights = input_of_shape(
                            recorder, STATE_WEIGHTS,
                            (struct shape){3, {directions, layer.gates * size, size}}),
                        *peepholes = input_of_shape(recorder, PEEPHOLES,
                                                    (struct shape){2, {directions, 3 * size}});
    if (peepholes)
        options.terms = insert_axis(recorder, peepholes, 1);
    clatch_tensor *lengths = input_of_shape(recorder, LENGTHS, (struct shape){1, {layer.batch}});
    if (recorder->failure)
        return NULL;
    options.steps = counts_of_steps(&layer, lengths);
    const clatch_tensor *inputs = projected_inputs(&layer, joined_biases(&layer, &options));

    const struct shape shape =
        layer.has_batch_first ? (struct shape){4, {layer.batch, layer.steps, directions, size}}
                              : (struct shape){4, {layer.steps, directions, layer.batch, size}};
    clatch_tensor *out = new_like(recorder,
                                  held_type(recorder, recorder->node->inputs.items[X]->dtype),
                                  shape, NULL),
                  *states = first_states(&layer);
    check(recorder,
          clatch_run_cells(recorder->stream,
                           permute(recorder, out,
                                   layer.has_batch_first ? (const int[]){2, 0, 1, 3}
                                                         : (const int[]){1, 2, 0, 3}),
                           states, states, inputs, insert_axis(recorder, weights, 1), &options));
    /* As on the CPU provider, a sequence of no steps ends with zeros. */
    if (lengths)
        states =
            APPLY(recorder, CLATCH_OP_WHERE,
                  TENSOR(cast(recorder,
                              reshape(recorder, lengths, (struct shape){3, {layer.batch, 1, 1}}),
                              CLATCH_BOOL)),
                  TENSOR(states), REAL(0));
    for (int number = 0; number < layer.states; number++)
        if (output_type(recorder, 1 + number))
            set_output(recorder, 1 + number,
                       as_output(recorder, state_number(&layer, states, number), 1 + number));
    return out;
}

#define LAYER(type, cell)                                                                \
    {                                                                                    \
        type, 7, FLOAT_TYPES, record_layer, cell, .is_heavy = true, .growth = SATURATES, \
                                                  .accepts = accepts_layer               \
    }

const struct operation cell_operations[] = {
    LAYER("GRU", CLATCH_CELL_GRU),
    LAYER("LSTM", CLATCH_CELL_LSTM),
    LAYER("RNN", CLATCH_CELL_PLAIN),
    {0},
};
